/* Input: a JVM's memory and moments of a thread, as tests/unit/support/jvm_snapshot.h has them. */
#include "record/java/hotspot/counters.h"
#include "record/java/lock_watch.h"
#include "record/java/pauses.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/unit/support/jvm_snapshot.h"

static void touch_frames(const struct java_walk_result *walked)
{
    REQUIRE(walked->frames.count <= WALK_DEPTH_LIMIT);
    VECTOR_EACH (each, &walked->frames) {
        const struct frame_symbol *symbol = &each->frame->symbol;
        REQUIRE(symbol->levels.count > 0);
        for (size_t i = 0; i < symbol->levels.count; i++) {
            REQUIRE(*symbol->levels.items[i].function);
            fuzz_touch_string(symbol->levels.items[i].function);
            fuzz_touch_string(symbol->levels.items[i].file ?: "");
        }
    }
}

static void walk_moments(struct jvm_snapshot *snapshot, const struct hotspot *vm)
{
    CLEANUP(code_cache_deinit) struct code_cache cache = {{vm}};
    struct java_walk_result walked = {0};
    struct registers registers;
    uint64_t now_ns = 0;
    for (struct bytes stack; jvm_snapshot_next(snapshot, &registers, &stack);) {
        code_cache_begin(&cache, now_ns += 20 * NS_PER_MS, 0);
        struct java_walk_input input = walk_of_moment(&cache, &registers, stack);
        java_walk(&input, &walked);
        touch_frames(&walked);
        input.registers = NULL; /* as if native code had been called from there */
        java_walk(&input, &walked);
        touch_frames(&walked);
    }
    vector_deinit(&walked.frames);
}

static void name_threads(const struct hotspot *vm)
{
    CLEANUP(java_threads_deinit) struct java_threads threads = {vm};
    AUTO_BUFFER struct buffer name = {0};
    java_threads_append_name(&threads, UINT32_MAX, &name);
    for (size_t i = 0; i < MIN(threads.by_tid.capacity, 64); i++)
        if (threads.by_tid.entries[i].id)
            java_threads_append_name(&threads, (uint32_t)threads.by_tid.entries[i].key, &name);
    REQUIRE(strlen(buffer_string(&name)) == name.size);
}

static void find_blockers(const struct hotspot *vm)
{
    CLEANUP(java_threads_deinit) struct java_threads threads = {vm};
    CLEANUP(interner_deinit) struct interner names = {0};
    CLEANUP(java_blockers_deinit) struct java_blockers blockers = {&threads, &names};
    AUTO_VECTOR u64_vector all = {0};
    java_threads_list(vm, &all);
    for (size_t i = 0; i < MIN(all.count, 64); i++) {
        struct java_blocker blocker;
        if (!java_blocker_of(&blockers, all.items[i], &blocker))
            continue;
        fuzz_touch_string(blocker.name);
        java_blocker_is_held_by(&blockers, &blocker, all.items[0]);
    }
}

static void find_pauses(const struct hotspot *vm)
{
    struct gc_counters counters;
    struct gc_look look;
    CLEANUP(pause_finder_deinit) struct pause_finder finder = {counters.kinds};
    if (vm_has_started(vm) && fuzz_succeeded(gc_counters_init(&counters, vm)) &&
        gc_counters_look(&counters, &look))
        pause_finder_add(&finder, &look, NS_PER_S);
    VECTOR_EACH (pause, &finder.pauses)
        fuzz_touch_string(pause->cause);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(jvm_snapshot_deinit) struct jvm_snapshot snapshot;
    jvm_snapshot_load(&snapshot, (struct bytes){data, size});
    CLEANUP(hotspot_deinit) struct hotspot vm;
    if (!fuzz_succeeded(hotspot_init(&vm, &snapshot.memory, snapshot.arch, snapshot.exports)))
        return 0;
    walk_moments(&snapshot, &vm);
    name_threads(&vm);
    find_blockers(&vm);
    find_pauses(&vm);
    return 0;
}
