#include "record/java/hotspot/counters.h"

#define COUNTER_LIMIT 4096

void vm_counters_init(struct vm_tables *counters, const struct hotspot *vm)
{
    *counters = (struct vm_tables){0};
    const uint64_t start = vm_read_named(vm, 0, "PerfMemory::_start");
    const uint64_t count = start ? vm_read_named(vm, start, "PerfDataPrologue::num_entries") : 0;
    uint64_t entry = start + vm_read_named(vm, start, "PerfDataPrologue::entry_offset");
    for (uint64_t i = 0; i < MIN(count, COUNTER_LIMIT); i++) {
        char name[64];
        target_string(vm->memory, entry + vm_read_named(vm, entry, "PerfDataEntry::name_offset"),
                      name, sizeof(name));
        const uint64_t data = entry + vm_read_named(vm, entry, "PerfDataEntry::data_offset");
        if (interner_add(&counters->names, name, strlen(name)) > counters->entries.count)
            vector_push(&counters->entries, (struct vm_field){data, sizeof(uint64_t)});
        entry += vm_read_named(vm, entry, "PerfDataEntry::entry_length");
    }
}

uint64_t vm_counter_address(const struct hotspot *vm, const char *name)
{
    CLEANUP(vm_tables_deinit) struct vm_tables counters;
    vm_counters_init(&counters, vm);
    return vm_tables_find(&counters, name).place;
}

/* The JVM calls its start done a little before it adds its last counters. */
bool vm_has_started(const struct hotspot *vm)
{
    const uint64_t done = vm_counter_address(vm, "sun.rt.vmInitDoneTime");
    if (done)
        return target_word(vm->memory, done) && vm_counter_address(vm, "sun.rt.javaCommand");
    return vm_is_alive(vm) && !vm_flag(vm, "UsePerfData");
}

bool vm_is_alive(const struct hotspot *vm)
{
    return vm_read_named(vm, 0, "Universe::_collectedHeap");
}
