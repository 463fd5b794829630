#include "record/java/hotspot/collections.h"

#include "common/base/text.h"
#include "record/java/hotspot/counters.h"

#include <fnmatch.h>
#include <stdio.h>

#define SPAN_LIMIT_BYTES (32 * KIB)
#define EDEN 0

static const struct gc_collector_kind kinds[] = {
    {"Copy", "Serial young"},
    {"MSC", "Serial full", GC_PAUSE_FULL},
    {"Serial young*", "Serial young"},
    {"Serial full*", "Serial full", GC_PAUSE_FULL},
    {"PSScavenge", "Parallel young"},
    {"PSParallelCompact", "Parallel full", GC_PAUSE_FULL},
    {"PSMarkSweep", "Parallel full", GC_PAUSE_FULL},
    {"Parallel young*", "Parallel young"},
    {"Parallel full*", "Parallel full", GC_PAUSE_FULL},
    {"G1 incremental*", "G1 young"},
    {"G1 young*", "G1 young"},
    {"G1 *full*", "G1 full", GC_PAUSE_FULL},
    {"G1 *", "G1 cycle", GC_PAUSE_CONCURRENT, true},
    {"ZGC minor*", "ZGC minor", GC_PAUSE_CONCURRENT},
    {"ZGC major*", "ZGC major", GC_PAUSE_CONCURRENT},
    {"Z concurrent*", "ZGC cycle", GC_PAUSE_CONCURRENT},
    {"stop-the-world phases", "ZGC cycle", GC_PAUSE_CONCURRENT},
};

/* The address of a counter, which is then read with the others; or 0. */
static uint64_t include(struct gc_counters *counters, const struct vm_tables *all, const char *name)
{
    const uint64_t address = vm_tables_find(all, name).place;
    if (address) {
        counters->start = MIN(counters->start, address);
        counters->end = MAX(counters->end, address + GC_CAUSE_BYTES);
    }
    return address;
}

static struct error *find_collector(struct gc_counters *counters, const struct vm_tables *all,
                                    uint32_t index)
{
    static const char *const parts[] = {"invocations", "time", "lastEntryTime", "lastExitTime"};
    char key[64], name[64];
    snprintf(key, sizeof(key), "sun.gc.collector.%u.name", index);
    if (!target_string(counters->vm->memory, vm_tables_find(all, key).place, name, sizeof(name)))
        return NULL;
    for (size_t i = 0; i < ARRAY_COUNT(kinds) && !counters->kinds[index]; i++)
        if (fnmatch(kinds[i].counter_name, name, 0) == 0)
            counters->kinds[index] = &kinds[i];
    for (size_t i = 0; i < ARRAY_COUNT(parts); i++) {
        snprintf(key, sizeof(key), "sun.gc.collector.%u.%s", index, parts[i]);
        counters->collectors[index][i] = include(counters, all, key);
    }
    return counters->kinds[index]
               ? NULL
               : error_failed("its collector is not G1, Parallel, Serial or ZGC");
}

static uint64_t member_address(const struct hotspot *vm, uint64_t object, const char *names)
{
    const struct vm_field field = vm_tables_find(&vm->tables, names);
    return object && field.size ? object + field.place : 0;
}

/* These two collectors bring eden's counter up to date only now and then. */
static void find_eden(struct gc_counters *counters, const char *collector)
{
    const struct hotspot *vm = counters->vm;
    if (string_starts_with(collector, "Parallel")) {
        const uint64_t young = vm_read_named(vm, 0, "ParallelScavengeHeap::_young_gen");
        const uint64_t eden = vm_read_named(vm, young, "PSYoungGen::_eden_space");
        counters->eden_top = member_address(vm, eden, "MutableSpace::_top");
        counters->eden_bottom =
            member_address(vm, eden, "MutableSpace::_bottom|ImmutableSpace::_bottom");
    } else if (string_starts_with(collector, "Serial")) {
        const uint64_t heap = vm_read_named(vm, 0, "Universe::_collectedHeap");
        const struct vm_field field = vm_tables_find(
            &vm->tables,
            "SerialHeap::_young_gen|GenCollectedHeap::_young_gen|GenCollectedHeap::_gens");
        const uint64_t young = field.place ? target_word(vm->memory, heap + field.place) : 0;
        const uint64_t eden = vm_read_named(vm, young, "DefNewGeneration::_eden_space");
        counters->eden_top = member_address(vm, eden, "ContiguousSpace::_top");
        counters->eden_bottom = member_address(vm, eden, "ContiguousSpace::_bottom|Space::_bottom");
    }
}

struct error *gc_counters_init(struct gc_counters *counters, const struct hotspot *vm)
{
    static const char *const spaces[GC_SPACE_LIMIT] = {
        "sun.gc.generation.0.space.0.used", "sun.gc.generation.0.space.1.used",
        "sun.gc.generation.0.space.2.used", "sun.gc.generation.1.space.0.used"};
    *counters = (struct gc_counters){vm, .start = UINT64_MAX};
    CLEANUP(vm_tables_deinit) struct vm_tables all;
    vm_counters_init(&all, vm);
    if (!all.entries.count)
        return error_failed("it keeps no counters. Run it without -XX:-UsePerfData");
    for (uint32_t i = 0; i < GC_COLLECTOR_LIMIT; i++)
        TRY(find_collector(counters, &all, i));
    for (size_t i = 0; i < GC_SPACE_LIMIT; i++)
        counters->spaces[i] = include(counters, &all, spaces[i]);
    counters->cause = include(counters, &all, "sun.gc.cause");
    counters->last_cause = include(counters, &all, "sun.gc.lastCause");
    counters->clock = include(counters, &all, "sun.os.hrt.ticks");
    const struct gc_collector_kind *first = counters->kinds[0] ?: counters->kinds[2];
    if (!first || counters->end - counters->start > SPAN_LIMIT_BYTES ||
        target_word(vm->memory, vm_tables_find(&all, "sun.os.hrt.frequency").place) != NS_PER_S)
        return error_failed("its counters do not time its pauses");
    counters->misses_cycles = string_starts_with(first->name, "G1") && !counters->kinds[2];
    find_eden(counters, first->name);
    return NULL;
}

struct counter_copy {
    uint64_t start;
    struct bytes bytes;
};

static uint64_t value_at(struct counter_copy copy, uint64_t address)
{
    return address ? vm_member(copy.bytes, (struct vm_field){address - copy.start, 8}) : 0;
}

static void copy_cause(struct counter_copy copy, uint64_t address, char cause[GC_CAUSE_BYTES])
{
    if (address - copy.start < copy.bytes.size &&
        copy.bytes.size - (address - copy.start) >= GC_CAUSE_BYTES)
        memcpy(cause, copy.bytes.data + (address - copy.start), GC_CAUSE_BYTES - 1);
    if (string_equal(cause, "No GC"))
        *cause = '\0';
}

static void read_heap(const struct gc_counters *counters, struct counter_copy copy,
                      struct gc_look *look)
{
    const struct target_memory *memory = counters->vm->memory;
    for (size_t i = EDEN + 1; i < GC_SPACE_LIMIT; i++)
        look->left_bytes += value_at(copy, counters->spaces[i]);
    const uint64_t eden_bytes = value_at(copy, counters->spaces[EDEN]);
    look->used_bytes = look->left_bytes + eden_bytes;
    if (!counters->eden_top || !counters->eden_bottom)
        return;
    const uint64_t bottom = target_word(memory, counters->eden_bottom);
    const uint64_t top = target_word(memory, counters->eden_top);
    look->used_bytes = look->left_bytes + (bottom && top > bottom ? top - bottom : 0);
    look->left_bytes += eden_bytes; /* what did not fit into the old generation */
}

bool gc_counters_look(const struct gc_counters *counters, struct gc_look *look)
{
    uint8_t bytes[SPAN_LIMIT_BYTES];
    const struct counter_copy copy = {counters->start, {bytes, counters->end - counters->start}};
    if (!target_read(counters->vm->memory, copy.start, bytes, copy.bytes.size))
        return false;
    *look = (struct gc_look){.latest_ns = value_at(copy, counters->clock)};
    for (size_t i = 0; i < GC_COLLECTOR_LIMIT; i++) {
        const uint64_t *at = counters->collectors[i];
        struct gc_collector_state *state = &look->collectors[i];
        *state = (struct gc_collector_state){value_at(copy, at[0]), value_at(copy, at[1]),
                                             value_at(copy, at[2]), value_at(copy, at[3])};
        const bool is_pausing = state->entry_ns > state->exit_ns;
        state->count -= is_pausing && state->count;
        look->is_pausing |= is_pausing;
        look->latest_ns = MAX(look->latest_ns, MAX(state->entry_ns, state->exit_ns));
    }
    copy_cause(copy, counters->cause, look->cause);
    copy_cause(copy, counters->last_cause, look->last_cause);
    read_heap(counters, copy, look);
    return true;
}
