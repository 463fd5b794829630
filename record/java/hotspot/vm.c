#include "record/java/hotspot/vm.h"

#include "common/base/cursor.h"
#include "common/base/text.h"

#include <errno.h>
#include <inttypes.h>

#define FLAG_LIMIT 8192
#define EARLY_CODELET_COUNT 12
/* Up to JDK 8, HotSpot had version numbers of its own. */
#define HOTSPOT_OF_JDK_8 25

#define NEEDED(member, names)                                             \
    {                                                                     \
        offsetof(struct vm_layout, member), names, OLDEST_JDK, NEWEST_JDK \
    }
#define NEEDED_IN(first, last, member, names)                  \
    {                                                          \
        offsetof(struct vm_layout, member), names, first, last \
    }

/* Each is looked for in every version, and must be there in those that its row names. */
static const struct layout_row {
    size_t offset;
    const char *names;
    uint32_t first_jdk, last_jdk;
} layout_rows[] = {
    NEEDED(heap_block, "HeapBlock"),
    NEEDED(block_used, "HeapBlock::Header::_used"),
    NEEDED(blob_name, "CodeBlob::_name"),
    NEEDED(blob_size, "CodeBlob::_size"),
    NEEDED(blob_frame_words, "CodeBlob::_frame_size"),
    NEEDED_IN(9, 22, blob_code_begin, "CodeBlob::_code_begin"),
    NEEDED_IN(23, NEWEST_JDK, blob_code_offset, "CodeBlob::_code_offset"),
    NEEDED(blob_data_offset, "CodeBlob::_data_offset"),
    NEEDED_IN(25, NEWEST_JDK, blob_mutable_data, "CodeBlob::_mutable_data"),
    NEEDED_IN(25, NEWEST_JDK, blob_relocation_size, "CodeBlob::_relocation_size"),
    NEEDED(nmethod, "nmethod"),
    NEEDED(nmethod_method, "nmethod::_method|CompiledMethod::_method"),
    NEEDED(nmethod_compile_id, "nmethod::_compile_id"),
    NEEDED_IN(8, 22, nmethod_entry, "nmethod::_verified_entry_point"),
    NEEDED_IN(23, NEWEST_JDK, nmethod_entry_offset, "nmethod::_verified_entry_offset"),
    NEEDED(nmethod_stub_offset, "nmethod::_stub_offset"),
    NEEDED(nmethod_original_pc_offset, "nmethod::_orig_pc_offset"),
    NEEDED_IN(23, NEWEST_JDK, nmethod_immutable_data, "nmethod::_immutable_data"),
    NEEDED_IN(8, 24, nmethod_metadata_offset, "nmethod::_metadata_offset"),
    NEEDED_IN(9, 22, nmethod_scopes_begin, "CompiledMethod::_scopes_data_begin"),
    NEEDED_IN(23, NEWEST_JDK, nmethod_scopes_offset, "nmethod::_scopes_data_offset"),
    NEEDED(nmethod_places_offset, "nmethod::_scopes_pcs_offset"),
    NEEDED_IN(8, 22, nmethod_dependencies_offset, "nmethod::_dependencies_offset"),
    NEEDED(place, "PcDesc"),
    NEEDED(place_pc_offset, "PcDesc::_pc_offset"),
    NEEDED(place_scope_offset, "PcDesc::_scope_decode_offset"),
    NEEDED(method_constants, "Method::_constMethod"),
    NEEDED(constants, "ConstMethod"),
    NEEDED(constants_pool, "ConstMethod::_constants"),
    NEEDED(constants_words, "ConstMethod::_constMethod_size"),
    NEEDED(constants_flags, "ConstMethod::_flags._flags|ConstMethod::_flags"),
    NEEDED(constants_code_size, "ConstMethod::_code_size"),
    NEEDED(constants_name_index, "ConstMethod::_name_index"),
    NEEDED(has_lines,
           "ConstMethodFlags::_misc_has_linenumber_table|ConstMethod::_has_linenumber_table"),
    NEEDED(pool, "ConstantPool"),
    NEEDED(pool_holder, "ConstantPool::_pool_holder"),
    NEEDED(pool_length, "ConstantPool::_length"),
    NEEDED_IN(17, NEWEST_JDK, pool_source_index, "ConstantPool::_source_file_name_index"),
    NEEDED(class_name, "Klass::_name"),
    NEEDED(class_pool, "InstanceKlass::_constants"),
    NEEDED_IN(8, 11, class_source_index, "InstanceKlass::_source_file_name_index"),
    NEEDED(symbol_length, "Symbol::_length"),
    NEEDED(symbol_body, "Symbol::_body"),
};

uint64_t vm_read(const struct hotspot *vm, uint64_t address, struct vm_field field)
{
    return target_number(vm->memory, address + field.place, field.size);
}

uint64_t vm_read_named(const struct hotspot *vm, uint64_t address, const char *names)
{
    return vm_read(vm, address, vm_tables_find(&vm->tables, names));
}

uint64_t vm_member(struct bytes copy, struct vm_field field)
{
    struct cursor cursor = cursor_over(copy);
    cursor_bytes(&cursor, field.place);
    return cursor_fixed(&cursor, MIN(field.size, sizeof(uint64_t)));
}

bool vm_follows_call(const struct hotspot *vm, uint64_t address)
{
    uint8_t code[CALL_WINDOW_BYTES];
    return target_read(vm->memory, address - sizeof(code), code, sizeof(code)) &&
           vm->machine->arch->decode_call(code).found;
}

bool vm_flag(const struct hotspot *vm, const char *name)
{
    const uint64_t flags = vm_read_named(vm, 0, "JVMFlag::flags|Flag::flags");
    const uint64_t count = vm_read_named(vm, 0, "JVMFlag::numFlags|Flag::numFlags");
    const struct vm_field name_field = vm_tables_find(&vm->tables, "JVMFlag::_name|Flag::_name");
    const uint32_t stride = vm_tables_find(&vm->tables, "JVMFlag|Flag").size;
    for (uint64_t i = 0; i < MIN(count, FLAG_LIMIT); i++) {
        char found[64];
        const uint64_t flag = flags + i * stride;
        target_string(vm->memory, vm_read(vm, flag, name_field), found, sizeof(found));
        if (string_equal(found, name))
            return target_number(vm->memory, vm_read_named(vm, flag, "JVMFlag::_addr|Flag::_addr"),
                                 1);
    }
    return false;
}

const struct code_heap *vm_code_heap(const struct hotspot *vm, uint64_t address)
{
    for (const struct code_heap *heap = vm->heaps; heap < vm->heaps + vm->heap_count; heap++)
        if (address >= heap->start && address < heap->end)
            return heap;
    return NULL;
}

static struct error *not_started(void)
{
    struct error *error = error_failed("it did not finish starting");
    error->system_code = EAGAIN;
    return error;
}

static struct error *read_version(struct hotspot *vm)
{
    const struct vm_field major =
        vm_tables_find(&vm->tables, "Abstract_VM_Version::_vm_major_version");
    if (!major.size)
        return error_failed("it does not tell its version");
    const uint32_t number = (uint32_t)vm_read(vm, 0, major);
    if (!number)
        return not_started();
    const bool is_jdk_number =
        vm_tables_find(&vm->tables, "Abstract_VM_Version::_vm_security_version").size;
    vm->jdk = is_jdk_number ? number : number == HOTSPOT_OF_JDK_8 ? 8 : 0;
    if (vm->jdk < OLDEST_JDK || vm->jdk > NEWEST_JDK)
        return error_failed("it is %s %" PRIu32 ", and krecord knows JDK %d to %d",
                            is_jdk_number ? "JDK" : "HotSpot", number, OLDEST_JDK, NEWEST_JDK);
    return NULL;
}

static struct error *read_layout(struct hotspot *vm)
{
    for (const struct layout_row *row = layout_rows; row < layout_rows + ARRAY_COUNT(layout_rows);
         row++) {
        const struct vm_field field = vm_tables_find(&vm->tables, row->names);
        if (!field.size && vm->jdk >= row->first_jdk && vm->jdk <= row->last_jdk)
            return error_failed("this build of JDK %" PRIu32 " does not describe %.*s", vm->jdk,
                                (int)strcspn(row->names, "|"), row->names);
        memcpy((char *)&vm->layout + row->offset, &field, sizeof(field));
    }
    return NULL;
}

static void add_heap(struct hotspot *vm, uint64_t heap)
{
    const uint64_t code = heap + vm_tables_find(&vm->tables, "CodeHeap::_memory").place;
    const uint64_t map = heap + vm_tables_find(&vm->tables, "CodeHeap::_segmap").place;
    const struct code_heap found = {
        .start = vm_read_named(vm, code, "VirtualSpace::_low"),
        .end = vm_read_named(vm, code, "VirtualSpace::_high_boundary"),
        .segment_map = vm_read_named(vm, map, "VirtualSpace::_low"),
        .segment_bits = (uint32_t)vm_read_named(vm, heap, "CodeHeap::_log2_segment_size"),
    };
    if (found.start && found.segment_bits < 32)
        vm->heaps[vm->heap_count++] = found;
}

static void read_heaps(struct hotspot *vm)
{
    const uint64_t list = vm_read_named(vm, 0, "CodeCache::_heaps");
    if (!list) {
        add_heap(vm, vm_read_named(vm, 0, "CodeCache::_heap"));
        return;
    }
    const uint64_t count =
        vm_read_named(vm, list, "GrowableArrayBase::_len|GenericGrowableArray::_len");
    const uint64_t items = vm_read_named(vm, list, "GrowableArray<int>::_data");
    for (uint64_t i = 0; i < MIN(count, CODE_HEAP_LIMIT); i++)
        add_heap(vm, target_word(vm->memory, items + i * sizeof(uint64_t)));
}

/* The interpreter is a row of codelets, each with a header. */
static void find_returns(struct hotspot *vm)
{
    uint64_t codelet = vm->interpreter_start;
    for (uint32_t i = 0; i < EARLY_CODELET_COUNT; i++) {
        const uint64_t next = codelet + vm_read_named(vm, codelet, "InterpreterCodelet::_size");
        char description[64];
        target_string(vm->memory, vm_read_named(vm, codelet, "InterpreterCodelet::_description"),
                      description, sizeof(description));
        if (string_ends_with(description, "return entry points")) { /* two, side by side */
            vm->returns_start = vm->returns_start ?: codelet;
            vm->returns_end = next;
        }
        codelet = next;
    }
}

/* From JDK 11 on, the interpreter's room is cut to size once it has been generated. */
bool hotspot_has_interpreter(const struct hotspot *vm)
{
    const uint64_t queue = vm_read_named(vm, 0, "AbstractInterpreter::_code");
    const uint64_t thread_count = vm_read_named(vm, 0, "Threads::_number_of_threads");
    const uint64_t used_bytes = vm_read_named(vm, queue, "StubQueue::_queue_end");
    return thread_count > (vm->jdk == 8 ? 0 : 1) ||
           (used_bytes && used_bytes == vm_read_named(vm, queue, "StubQueue::_buffer_limit"));
}

static struct error *find_code(struct hotspot *vm)
{
    const uint64_t queue = vm_read_named(vm, 0, "AbstractInterpreter::_code");
    if (!hotspot_has_interpreter(vm))
        return not_started();
    vm->interpreter_start = vm_read_named(vm, queue, "StubQueue::_stub_buffer");
    vm->interpreter_end =
        vm->interpreter_start + vm_read_named(vm, queue, "StubQueue::_buffer_limit");
    vm->call_stub_return = vm_read_named(vm, 0, "StubRoutines::_call_stub_return_address");
    read_heaps(vm);
    find_returns(vm);
    if (!vm->interpreter_start || !vm->call_stub_return || !vm->heap_count)
        return error_failed("this build of JDK %" PRIu32 " does not say where its code is",
                            vm->jdk);
    return NULL;
}

struct error *hotspot_init(struct hotspot *vm, const struct target_memory *memory,
                           const struct arch *arch, const uint64_t exports[VM_EXPORT_COUNT])
{
    *vm = (struct hotspot){memory,
                           arch == &arch_aarch64 ? &java_machine_aarch64 : &java_machine_x86_64};
    if (!vm_tables_init(&vm->tables, memory, exports))
        return not_started();
    TRY(read_version(vm));
    /* The tables are filled in as libjvm is loaded, so until now they may have had gaps. */
    TRY(find_code(vm));
    vm->describes_all_code = vm_flag(vm, "DebugNonSafepoints");
    return read_layout(vm);
}

void hotspot_deinit(struct hotspot *vm)
{
    vm_tables_deinit(&vm->tables);
}
