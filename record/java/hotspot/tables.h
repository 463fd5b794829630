/*
 * libjvm describes its own structures to debuggers, in three exported tables: of fields, of types
 * and of constants. This is a copy of them, to look names up in.
 */
#pragma once

#include "common/base/interner.h"
#include "record/live/target_memory.h"

/* The exported variables that say where the tables are, and how their entries are laid out. */
#define VM_EXPORT_COUNT 15
extern const char *const vm_export_names[VM_EXPORT_COUNT];

/* A member's offset, a static member's address, or a constant's value; and its size in bytes. */
struct vm_field {
    uint64_t place;
    uint32_t size; /* 0 if this JVM does not have it */
};

struct vm_tables {
    struct interner names;
    VECTOR(struct vm_field) entries; /* by the names' numbers, less 1 */
};

/* `exports` has the run-time addresses of vm_export_names. False if there are no fields. */
bool vm_tables_init(struct vm_tables *tables, const struct target_memory *memory,
                    const uint64_t exports[VM_EXPORT_COUNT]);
void vm_tables_deinit(struct vm_tables *tables);

/* "Type::member", a constant's name, or a type's. Of "A|B", the first that there is. */
struct vm_field vm_tables_find(const struct vm_tables *tables, const char *names);
