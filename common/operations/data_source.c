#include "common/operations/data_source.h"

/* Older headers lack the later fields of union perf_mem_data_src. */
#define BIT(number) (UINT64_C(1) << (number))
#define IS_LOAD BIT(1)
#define IS_STORE BIT(2)
#define LEVEL_MISSED BIT(7)
#define LEVEL_HIT BIT(6)
#define FIRST_OLD_LEVEL 8
#define OLD_REMOTE_LEVELS (BIT(13) | BIT(14) | BIT(15) | BIT(16))
#define FOUND_MODIFIED BIT(23)
#define IS_LOCKED BIT(25)
#define WALKED_TABLES BIT(31)
#define LEVEL_NUMBER_SHIFT 33
#define IS_REMOTE BIT(37)
#define FROM_PEER BIT(39)

static const uint8_t old_levels[] = {
    ACCESS_LEVEL_1,          ACCESS_LEVEL_BEYOND_1, ACCESS_LEVEL_2,      ACCESS_LEVEL_SHARED_CACHE,
    ACCESS_LEVEL_MEMORY,     ACCESS_LEVEL_MEMORY,   ACCESS_LEVEL_MEMORY, ACCESS_LEVEL_OTHER_CORE,
    ACCESS_LEVEL_OTHER_CORE, ACCESS_LEVEL_DEVICE,   ACCESS_LEVEL_DEVICE,
};

static const uint8_t numbered_levels[16] = {
    [1] = ACCESS_LEVEL_1,
    [2] = ACCESS_LEVEL_2,
    [3] = ACCESS_LEVEL_SHARED_CACHE,
    [4] = ACCESS_LEVEL_SHARED_CACHE,
    [5] = ACCESS_LEVEL_BEYOND_1, /* a miss of L2 that was under way */
    [6] = ACCESS_LEVEL_SHARED_CACHE,
    [8] = ACCESS_LEVEL_DEVICE,
    [9] = ACCESS_LEVEL_MEMORY, /* CXL */
    [10] = ACCESS_LEVEL_DEVICE,
    [11] = ACCESS_LEVEL_SHARED_CACHE, /* any cache */
    [12] = ACCESS_LEVEL_BEYOND_1,     /* a fill buffer */
    [13] = ACCESS_LEVEL_MEMORY,
    [14] = ACCESS_LEVEL_MEMORY, /* persistent */
};

static enum access_level level_of(uint64_t word)
{
    if (word & (FOUND_MODIFIED | FROM_PEER))
        return ACCESS_LEVEL_OTHER_CORE;
    enum access_level level = numbered_levels[word >> LEVEL_NUMBER_SHIFT & 15];
    for (size_t i = ARRAY_COUNT(old_levels); !level && i--;)
        level = word & BIT(FIRST_OLD_LEVEL + i) ? old_levels[i] : ACCESS_LEVEL_UNKNOWN;
    return level && (word & (LEVEL_HIT | LEVEL_MISSED)) == LEVEL_MISSED ? ACCESS_LEVEL_BEYOND_1
                                                                        : level;
}

struct access_row access_of_data_source(uint64_t word)
{
    if (!(word & (IS_LOAD | IS_STORE)))
        return (struct access_row){0};
    return (struct access_row){
        .flags = (word & IS_LOAD ? ACCESS_LOADS : 0) | (word & IS_STORE ? ACCESS_STORES : 0) |
                 (word & IS_LOCKED ? ACCESS_IS_ATOMIC : 0) |
                 (word & WALKED_TABLES ? ACCESS_WALKED_TABLES : 0) |
                 (word & (IS_REMOTE | OLD_REMOTE_LEVELS) ? ACCESS_IS_REMOTE : 0) |
                 (word & FOUND_MODIFIED ? ACCESS_FOUND_MODIFIED : 0),
        .level = level_of(word),
        .source_code = NOT_MEASURED,
    };
}
