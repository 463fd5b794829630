/*
 * One HotSpot JVM, as far as it does not change once it has started: its version, its flags, where
 * its generated code lies, and how the structures that the other files read are laid out.
 */
#pragma once

#include "record/java/hotspot/machine.h"
#include "record/java/hotspot/tables.h"

#define OLDEST_JDK 8
#define NEWEST_JDK 25
#define CODE_HEAP_LIMIT 8

/* vm.c has the JVM's name for each. Of a type, only the size means anything. */
struct vm_layout {
    struct vm_field heap_block, block_used;
    struct vm_field blob_name, blob_size, blob_frame_words, blob_code_begin, blob_code_offset,
        blob_data_offset, blob_mutable_data, blob_relocation_size;
    struct vm_field nmethod, nmethod_method, nmethod_compile_id, nmethod_entry,
        nmethod_entry_offset, nmethod_stub_offset, nmethod_original_pc_offset,
        nmethod_immutable_data, nmethod_metadata_offset, nmethod_scopes_begin,
        nmethod_scopes_offset, nmethod_places_offset, nmethod_dependencies_offset;
    struct vm_field place, place_pc_offset, place_scope_offset;
    struct vm_field method_constants;
    struct vm_field constants, constants_pool, constants_words, constants_flags,
        constants_code_size, constants_name_index, has_lines;
    struct vm_field pool, pool_holder, pool_length, pool_source_index;
    struct vm_field class_name, class_pool, class_source_index;
    struct vm_field symbol_length, symbol_body;
};

struct code_heap {
    uint64_t start, end;
    uint64_t segment_map;
    uint32_t segment_bits;
};

struct hotspot {
    const struct target_memory *memory;
    const struct java_machine *machine;
    struct vm_tables tables;
    struct vm_layout layout;
    uint32_t jdk;            /* 8, 11, 17... */
    bool describes_all_code; /* its compilers tell the bytecode of more than calls and safepoints */
    struct code_heap heaps[CODE_HEAP_LIMIT];
    size_t heap_count;
    uint64_t interpreter_start, interpreter_end;
    uint64_t returns_start, returns_end; /* the part of it that methods return to */
    uint64_t call_stub_return; /* the return address of each Java method that native code called */
};

/*
 * The error says what is missing. Its system_code is EAGAIN if the JVM has not started yet. The
 * memory must outlive it. Deinit accepts one that failed.
 */
MUST_CHECK struct error *hotspot_init(struct hotspot *vm, const struct target_memory *memory,
                                      const struct arch *arch,
                                      const uint64_t exports[VM_EXPORT_COUNT]);
void hotspot_deinit(struct hotspot *vm);
/* After EAGAIN, a cheap sign that it is time to try again. */
bool hotspot_has_interpreter(const struct hotspot *vm);

/* A member of the structure at an address; 0 if it cannot be read or this JVM lacks it. */
uint64_t vm_read(const struct hotspot *vm, uint64_t address, struct vm_field field);
/* The same by name, as for vm_tables_find(). For a static member, the address is 0. */
uint64_t vm_read_named(const struct hotspot *vm, uint64_t address, const char *names);
/* The same in a copy of the structure's first bytes. */
uint64_t vm_member(struct bytes copy, struct vm_field field);
/* Whether a boolean -XX flag is on; false if this JVM has none of that name. It takes 1 ms. */
bool vm_flag(const struct hotspot *vm, const char *name);

/* Whether the instruction that ends at an address is a call. */
bool vm_follows_call(const struct hotspot *vm, uint64_t address);
/* The heap that holds an address; or NULL. */
const struct code_heap *vm_code_heap(const struct hotspot *vm, uint64_t address);
