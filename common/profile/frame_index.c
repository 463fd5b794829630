#include "common/profile/frame_index.h"

#include "common/base/id_map.h"

/* What makes two frames the same. */
struct frame_key {
    uint64_t place; /* the address; without one, a hash of all locations */
    uint32_t module, location_count;
    uint32_t function, line; /* of the innermost location */
};

/* It holds the whole key, so that a search waits for memory only once. */
struct frame_slot {
    struct frame_key key;
    uint32_t frame; /* 0 if free */
    uint32_t hash;
};

void frame_index_deinit(struct frame_index *index)
{
    free(index->slots);
    *index = (struct frame_index){0};
}

static struct frame_slot describe(const struct profile *profile, uint32_t index)
{
    const struct frame *frame = &profile->frames.items[index];
    const struct location *innermost = frame_innermost(profile, frame);
    const bool has_address =
        frame->address && profile->modules.items[frame->module].kind != MODULE_SYMBOLIC;
    uint64_t place = has_address ? frame->address : 0;
    for (const struct location *at = innermost;
         !has_address && at <= frame_outermost(profile, frame); at++)
        place = hash_number(hash_number(place + at->function) + key_pair(at->file, at->line));
    const uint64_t hash = hash_number(hash_number(place + key_pair(frame->module, 0)) +
                                      key_pair(innermost->function, innermost->line));
    return (struct frame_slot){
        {place, frame->module, frame->location_count, innermost->function, innermost->line},
        index,
        (uint32_t)hash};
}

static inline bool keys_equal(const struct frame_key *a, const struct frame_key *b)
{
    return a->place == b->place && a->module == b->module &&
           a->location_count == b->location_count && a->function == b->function &&
           a->line == b->line;
}

/* The slot with its key, or the free one where it belongs. */
static inline struct frame_slot *search(const struct frame_index *index,
                                        const struct frame_slot *wanted)
{
    for (size_t at = wanted->hash;; at++) {
        struct frame_slot *slot = &index->slots[at & (index->capacity - 1)];
        if (!slot->frame || keys_equal(&slot->key, &wanted->key))
            return slot;
    }
}

static void make_room(struct frame_index *index, size_t more)
{
    struct frame_index grown = {.capacity = MAX(index->capacity, 16), .count = index->count};
    while (3 * (index->count + more) > 2 * grown.capacity)
        grown.capacity *= 2;
    if (grown.capacity == index->capacity)
        return;
    grown.slots = NEW_ARRAY(struct frame_slot, grown.capacity);
    for (size_t i = 0; i < index->capacity; i++)
        if (index->slots[i].frame)
            *search(&grown, &index->slots[i]) = index->slots[i];
    free(index->slots);
    *index = grown;
}

/* Returns the first frame with its key. There must be room. */
static inline uint32_t intern(struct frame_index *index, const struct frame_slot *wanted)
{
    struct frame_slot *slot = search(index, wanted);
    if (!slot->frame) {
        *slot = *wanted;
        index->count++;
    }
    return slot->frame;
}

void frame_index_add_all(struct frame_index *index, const struct profile *profile)
{
    make_room(index, profile->frames.count);
    for (uint32_t i = FUNCTION_FIRST_REAL; i < profile->frames.count; i++) {
        const struct frame_slot wanted = describe(profile, i);
        intern(index, &wanted);
    }
}

/* The frame and its locations lie at or beyond the ends of their vectors. */
static void keep_frame(struct profile *profile, struct frame frame)
{
    memmove(profile->locations.items + profile->locations.count, frame_innermost(profile, &frame),
            frame.location_count * sizeof(struct location));
    frame.first_location = (uint32_t)profile->locations.count;
    profile->locations.count += frame.location_count;
    profile->frames.items[profile->frames.count++] = frame;
}

void frame_index_merge_last(struct frame_index *index, struct profile *profile, size_t count,
                            uint32_t *merged)
{
    if (!count)
        return;
    make_room(index, count);
    const uint32_t first = (uint32_t)(profile->frames.count - count);
    struct frame_slot wanted[FRAME_BLOCK];
    for (uint32_t i = 0; i < count; i++) {
        wanted[i] = describe(profile, first + i);
        __builtin_prefetch(&index->slots[wanted[i].hash & (index->capacity - 1)]);
    }
    profile->frames.count = first;
    profile->locations.count = profile->frames.items[first].first_location;
    for (uint32_t i = 0; i < count; i++) {
        wanted[i].frame = (uint32_t)profile->frames.count;
        merged[i] = intern(index, &wanted[i]);
        if (merged[i] == wanted[i].frame)
            keep_frame(profile, profile->frames.items[first + i]);
    }
}
