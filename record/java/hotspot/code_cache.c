#include "record/java/hotspot/code_cache.h"

/*
 * A blob is looked up because it was on a stack a moment ago. Before another can run in its room,
 * it must leave all stacks, be swept, and a compiler must finish the other.
 */
#define RECHECK_NS (10 * NS_PER_MS)
/* To pass for a caller, the other would also need a call at that address, and a frame as large. */
#define CALLER_RECHECK_NS (100 * NS_PER_MS)
/* javac, compiling for a minute, takes a third of this. */
#define LIMIT_BYTES (64 * MIB)
#define MAP_ENTRY_BYTES 32

struct known_blob {
    const struct code_blob *blob; /* NULL once it has gone */
    uint64_t checked_ns;
    uint32_t checked_epoch;
};

struct known_site {
    struct java_frame *frame;
    uint32_t blob; /* its number */
    bool ends_place;
};

void code_cache_deinit(struct code_cache *cache)
{
    java_methods_deinit(&cache->methods);
    vector_deinit(&cache->blobs);
    id_map_deinit(&cache->blob_by_block);
    vector_deinit(&cache->sites);
    id_map_deinit(&cache->site_by_address);
    vector_deinit(&cache->scope_frames);
    id_map_deinit(&cache->frame_by_scope);
    id_map_deinit(&cache->frame_by_gap);
}

void code_cache_begin(struct code_cache *cache, uint64_t now_ns, uint64_t sample_ns)
{
    if (cache->methods.used_bytes > LIMIT_BYTES) {
        code_cache_deinit(cache);
        *cache = (struct code_cache){{cache->methods.vm, .unloading = cache->methods.unloading}};
    }
    cache->methods.now_ns = now_ns;
    cache->methods.sample_ns = sample_ns ?: now_ns;
    class_unloading_look(&cache->methods.unloading, cache->methods.vm, now_ns);
}

bool code_cache_is_full(const struct code_cache *cache)
{
    return cache->methods.used_bytes > 2 * LIMIT_BYTES;
}

static const struct code_blob *checked_blob(struct code_cache *cache, uint32_t number,
                                            uint64_t age_limit_ns)
{
    const struct hotspot *vm = cache->methods.vm;
    struct known_blob *known = number ? &cache->blobs.items[number - 1] : NULL;
    if (known && known->blob &&
        (cache->methods.now_ns - known->checked_ns >= age_limit_ns ||
         known->checked_epoch != cache->methods.unloading.epoch)) {
        known->checked_epoch =
            class_unloading_epoch_at(&cache->methods.unloading, cache->methods.sample_ns);
        known->checked_ns = cache->methods.now_ns;
        if (!blob_is_present(known->blob, vm) && !vm->memory->is_gone)
            known->blob = NULL;
    }
    return known ? known->blob : NULL;
}

static bool blob_holds(const struct code_blob *blob, uint64_t address)
{
    return blob && address >= blob->code_start && address < blob->end;
}

/* The last samples are read after the JVM has gone. Most are in blobs that were seen before. */
static uint32_t remembered_blob_at(const struct code_cache *cache, uint64_t address)
{
    size_t number = cache->blobs.count;
    while (number && !blob_holds(cache->blobs.items[number - 1].blob, address))
        number--;
    return (uint32_t)number;
}

/* Its number; or 0. */
static uint32_t blob_at(struct code_cache *cache, uint64_t address)
{
    struct java_methods *methods = &cache->methods;
    const uint64_t block = blob_find_block(methods->vm, address);
    if (!block)
        return methods->vm->memory->is_gone ? remembered_blob_at(cache, address) : 0;
    uint32_t number = id_map_get(&cache->blob_by_block, block);
    if (!checked_blob(cache, number, RECHECK_NS)) {
        struct code_blob blob;
        if (!blob_read(&blob, methods, block))
            return 0;
        methods->used_bytes += sizeof(blob) + sizeof(struct known_blob) + MAP_ENTRY_BYTES;
        vector_push(
            &cache->blobs,
            (struct known_blob){arena_copy(&methods->arena, &blob, sizeof(blob)), methods->now_ns,
                                class_unloading_epoch_at(&methods->unloading, methods->sample_ns)});
        number = (uint32_t)cache->blobs.count;
        id_map_set(&cache->blob_by_block, block, number);
    }
    return blob_holds(cache->blobs.items[number - 1].blob, address) ? number : 0;
}

static struct java_frame *frame_of_scope(struct code_cache *cache, uint32_t blob_number,
                                         uint32_t scope_offset)
{
    const struct code_blob *blob = cache->blobs.items[blob_number - 1].blob;
    const uint32_t number =
        id_map_intern(&cache->frame_by_scope, key_pair(blob_number, scope_offset),
                      (uint32_t)cache->scope_frames.count + 1);
    if (number > cache->scope_frames.count)
        vector_push(&cache->scope_frames, blob_frame_of_scope(blob, &cache->methods, scope_offset));
    return cache->scope_frames.items[number - 1];
}

static bool is_same_call(struct symbol_level a, struct symbol_level b)
{
    return a.function == b.function && a.line == b.line;
}

/* The inlined calls that both frames are in, and of the innermost, the line that `after` has. */
static struct java_frame *shared_frame(struct code_cache *cache, const struct java_frame *before,
                                       struct java_frame *after)
{
    const struct symbol_level *a = before->symbol.levels.items + before->symbol.levels.count;
    const struct symbol_level *b = after->symbol.levels.items + after->symbol.levels.count;
    const size_t most = MIN(before->symbol.levels.count, after->symbol.levels.count);
    size_t count = 1;
    while (count < most && is_same_call(*(a - count), *(b - count)) &&
           (a - count - 1)->function == (b - count - 1)->function)
        count++;
    return count == after->symbol.levels.count
               ? after
               : java_frame_of_levels(&cache->methods, LANGUAGE_JAVA, b - count, count,
                                      after->certain_from_ns);
}

/*
 * Unless asked for more, the compilers describe only calls and safepoints. The next safepoint is
 * usually that of the loop that the address is in. But the next call may be in a method that was
 * inlined after a hot loop, and must not get that loop's time.
 */
static struct java_frame *frame_before_place(struct code_cache *cache, uint32_t blob_number,
                                             const struct blob_place *place)
{
    const struct hotspot *vm = cache->methods.vm;
    const struct code_blob *blob = cache->blobs.items[blob_number - 1].blob;
    struct java_frame *after = frame_of_scope(cache, blob_number, place->scope_offset);
    if (!after || after->symbol.levels.count == 1 || vm->describes_all_code)
        return after;
    const uint64_t key = key_pair(blob_number, place->end_offset);
    if (!id_map_get(&cache->frame_by_gap, key)) {
        const struct java_frame *before =
            place > blob->places ? frame_of_scope(cache, blob_number, place[-1].scope_offset)
                                 : NULL;
        vector_push(&cache->scope_frames, vm_follows_call(vm, blob->code_start + place->end_offset)
                                              ? shared_frame(cache, before ?: blob->frame, after)
                                              : after);
        id_map_set(&cache->frame_by_gap, key, (uint32_t)cache->scope_frames.count);
    }
    return cache->scope_frames.items[id_map_get(&cache->frame_by_gap, key) - 1];
}

static uint32_t add_site(struct code_cache *cache, uint64_t address)
{
    const uint32_t number = code_cache_is_full(cache) ? 0 : blob_at(cache, address);
    if (!number)
        return 0;
    const struct code_blob *blob = cache->blobs.items[number - 1].blob;
    const struct blob_place *place = blob_place_after(blob, address);
    const bool ends_place = place && blob->code_start + place->end_offset == address + 1;
    struct java_frame *frame = ends_place ? frame_of_scope(cache, number, place->scope_offset)
                               : place    ? frame_before_place(cache, number, place)
                                          : NULL;
    vector_push(&cache->sites, (struct known_site){frame ?: blob->frame, number, ends_place});
    cache->methods.used_bytes += sizeof(struct known_site) + MAP_ENTRY_BYTES;
    id_map_set(&cache->site_by_address, address, (uint32_t)cache->sites.count);
    return (uint32_t)cache->sites.count;
}

bool code_cache_find(struct code_cache *cache, uint64_t address, struct java_site *site)
{
    if (vm_interprets_at(cache->methods.vm, address))
        return false;
    uint32_t number = id_map_get(&cache->site_by_address, address);
    const struct known_site *known = number ? &cache->sites.items[number - 1] : NULL;
    const bool is_lenient = known && known->ends_place && cache->trusts_callers;
    if (!known || !checked_blob(cache, known->blob, is_lenient ? CALLER_RECHECK_NS : RECHECK_NS))
        number = add_site(cache, address);
    if (!number)
        return false;
    known = &cache->sites.items[number - 1];
    *site = (struct java_site){cache->blobs.items[known->blob - 1].blob, known->frame,
                               known->ends_place};
    return true;
}

struct java_frame *code_cache_interpreter_frame(struct code_cache *cache)
{
    if (!cache->interpreter_frame)
        cache->interpreter_frame = java_frame_of_stub(&cache->methods, "Interpreter");
    return cache->interpreter_frame;
}
