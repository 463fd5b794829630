/* Input: a JVM's memory and moments of a thread, as tests/unit/support/jvm_snapshot.h has them. */
#include "record/java/hotspot/threads.h"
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(jvm_snapshot_deinit) struct jvm_snapshot snapshot;
    jvm_snapshot_load(&snapshot, (struct bytes){data, size});
    CLEANUP(hotspot_deinit) struct hotspot vm;
    if (!fuzz_succeeded(hotspot_init(&vm, &snapshot.memory, snapshot.arch, snapshot.exports)))
        return 0;
    walk_moments(&snapshot, &vm);
    name_threads(&vm);
    return 0;
}
