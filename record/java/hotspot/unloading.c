#include "record/java/hotspot/unloading.h"

#include "record/java/hotspot/counters.h"

#define RECENT_NS NS_PER_S

static void choose_counter(struct class_unloading *unloading, const struct hotspot *vm)
{
    const uint64_t classes = vm_counter_address(vm, "java.cls.unloadedClasses");
    const uint64_t collections =
        vm_read_named(vm, 0, "Universe::_collectedHeap") +
        vm_tables_find(&vm->tables, "CollectedHeap::_total_collections").place;
    unloading->counts_classes = classes;
    unloading->counter = (struct vm_field){classes ?: collections, sizeof(uint32_t)};
    unloading->count = vm_read(vm, 0, unloading->counter);
}

void class_unloading_look(struct class_unloading *unloading, const struct hotspot *vm,
                          uint64_t now_ns)
{
    if (!unloading->counter.size)
        choose_counter(unloading, vm);
    target_reread(vm->memory, unloading->counter.place);
    const uint64_t count = vm_read(vm, 0, unloading->counter);
    /* Once the JVM has gone the count is 0. If it was unloading classes, it may have gone on. */
    if (count == unloading->count ||
        (vm->memory->is_gone && now_ns - unloading->latest_ns > RECENT_NS))
        return;
    unloading->count = count;
    unloading->epoch++;
    unloading->epoch_start_ns = now_ns;
    if (unloading->counts_classes)
        unloading->latest_ns = now_ns;
}
