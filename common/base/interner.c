#include "common/base/interner.h"

uint64_t hash_bytes(const void *bytes, size_t size)
{
    const uint8_t *next = bytes;
    uint64_t hash = hash_number(size + 1);
    uint64_t word = 0;
    for (; size >= sizeof(word); next += sizeof(word), size -= sizeof(word)) {
        memcpy(&word, next, sizeof(word));
        hash = hash_number(hash ^ word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *next++;
    return hash_number(hash ^ word);
}

void interner_deinit(struct interner *interner)
{
    arena_deinit(&interner->arena);
    id_map_deinit(&interner->by_hash);
    vector_deinit(&interner->keys);
}

void interner_reserve(struct interner *interner, size_t count)
{
    id_map_reserve(&interner->by_hash, count);
    vector_reserve(&interner->keys, count);
}

/* Keys whose hashes collide take the following hash values; *slot is left at the first free one. */
static uint32_t search(const struct interner *interner, struct bytes key, uint64_t *slot)
{
    for (*slot = hash_bytes(key.data, key.size);; ++*slot) {
        const uint32_t number = id_map_get(&interner->by_hash, *slot);
        if (!number || bytes_equal(interner->keys.items[number - 1], key))
            return number;
    }
}

uint32_t interner_find(const struct interner *interner, const void *key, size_t size)
{
    uint64_t slot = 0;
    return search(interner, (struct bytes){key, size}, &slot);
}

uint32_t interner_add(struct interner *interner, const void *key, size_t size)
{
    uint64_t slot = 0;
    const uint32_t number = search(interner, (struct bytes){key, size}, &slot);
    if (number)
        return number;
    vector_push(&interner->keys, (struct bytes){arena_copy(&interner->arena, key, size), size});
    return id_map_intern(&interner->by_hash, slot, (uint32_t)interner->keys.count);
}

const char *interner_string(struct interner *interner, const char *text)
{
    return interner_key(interner, interner_add(interner, text, strlen(text)));
}
