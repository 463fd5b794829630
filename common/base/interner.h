/*
 * Numbers distinct byte strings 1, 2, 3... in the order first seen, and keeps a copy of each. It
 * serves as a string table, and as a map from any key without padding to an index. A zeroed
 * interner is empty.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/bytes.h"
#include "common/base/id_map.h"
#include "common/base/vector.h"

struct interner {
    struct arena arena;
    struct id_map by_hash;
    VECTOR(struct bytes) keys; /* number N is at index N - 1 */
};

void interner_deinit(struct interner *interner);
/* Makes room for so many keys in all. */
void interner_reserve(struct interner *interner, size_t count);

/* The key's number. A new key's is the new keys.count. */
uint32_t interner_add(struct interner *interner, const void *key, size_t size);
/* The key's number, or 0. */
uint32_t interner_find(const struct interner *interner, const void *key, size_t size);
/* The one copy of the text, so that equal strings have equal addresses. */
const char *interner_string(struct interner *interner, const char *text);

/* The copy is aligned, ends with a NUL, and lives as long as the interner. */
static inline const void *interner_key(const struct interner *interner, uint32_t number)
{
    return interner->keys.items[number - 1].data;
}

uint64_t hash_bytes(const void *bytes, size_t size);
