#include "common/operations/ibs.h"

#include "common/base/cursor.h"

/* The numbers of bits. */
enum {
    CAN_CHECK_ADDRESS = 7,
    HAS_ZEN4_SOURCES = 11,
};
enum { /* IbsOpData */
    IS_RETURN = 34,
    MISPREDICTED = 36,
    IS_RETIRED_BRANCH = 37,
    ADDRESS_IS_INVALID = 38,
};
enum { /* IbsOpData2 */
    FROM_REMOTE_NODE = 4,
    FOUND_UNMODIFIED = 5,
};
enum { /* IbsOpData3 */
    LOADS = 0,
    STORES = 1,
    MISSED_L2_TLB = 3,
    MISSED_L1 = 7,
    IS_UNCACHEABLE = 14,
    IS_LOCKED = 15,
    JOINED_EARLIER_MISS = 16,
    HAS_DATA_ADDRESS = 17,
    MISSED_L2 = 20,
    IS_PREFETCH = 21,
    MISS_LATENCY = 32, /* and the 15 above it */
};

struct ibs_registers {
    uint64_t capabilities, ip, outcome, fabric, cache, data_address;
};

#define SOURCE_LIMIT 32

static const struct data_source early_sources[SOURCE_LIMIT] = {
    [2] = {ACCESS_LEVEL_SHARED_CACHE},
    [3] = {ACCESS_LEVEL_MEMORY},
    [4] = {ACCESS_LEVEL_OTHER_CORE, ACCESS_IS_REMOTE},
    [7] = {ACCESS_LEVEL_DEVICE},
};

static const struct data_source zen4_sources[SOURCE_LIMIT] = {
    [1] = {ACCESS_LEVEL_SHARED_CACHE}, [2] = {ACCESS_LEVEL_OTHER_CORE},
    [3] = {ACCESS_LEVEL_MEMORY},       [5] = {ACCESS_LEVEL_OTHER_CORE, ACCESS_IS_REMOTE},
    [6] = {ACCESS_LEVEL_MEMORY},       [7] = {ACCESS_LEVEL_DEVICE},
    [8] = {ACCESS_LEVEL_MEMORY},
};

static bool is_set(uint64_t word, uint32_t bit)
{
    return word >> bit & 1;
}

/* Of a load that left the core. */
static void add_source(const struct ibs_registers *registers, struct access_row *access)
{
    const uint64_t fabric = registers->fabric;
    const bool is_zen4 = is_set(registers->capabilities, HAS_ZEN4_SOURCES);
    access->source_code = (fabric & 7) | (is_zen4 ? (fabric >> 6 & 3) << 3 : 0);
    const struct data_source source = (is_zen4 ? zen4_sources : early_sources)[access->source_code];
    const bool is_cached =
        source.level == ACCESS_LEVEL_SHARED_CACHE || source.level == ACCESS_LEVEL_OTHER_CORE;
    access->level = source.level ?: access->level;
    access->flags |= source.flags;
    if (source.level == ACCESS_LEVEL_MEMORY && is_set(fabric, FROM_REMOTE_NODE))
        access->flags |= ACCESS_IS_REMOTE;
    if (is_zen4 && is_cached && !is_set(fabric, FOUND_UNMODIFIED)) /* Zen 3 lacks that bit */
        access->flags |= ACCESS_FOUND_MODIFIED;
}

static void add_miss(const struct ibs_registers *registers, struct access_row *access)
{
    const uint64_t cache = registers->cache;
    access->level = ACCESS_LEVEL_BEYOND_1;
    if (is_set(cache, LOADS))
        access->latency_cycles = (uint16_t)(cache >> MISS_LATENCY);
    /* Erratum 1293: for these, Zen 3 says nothing true of what lies beyond. */
    if (!is_set(registers->capabilities, HAS_ZEN4_SOURCES) &&
        (is_set(cache, IS_PREFETCH) || is_set(cache, JOINED_EARLIER_MISS)))
        return;
    if (!is_set(cache, MISSED_L2))
        access->level = ACCESS_LEVEL_2;
    else if (is_set(cache, LOADS))
        add_source(registers, access);
}

static struct access_row access_of(const struct ibs_registers *registers)
{
    const uint64_t cache = registers->cache;
    struct access_row access = {
        .address = registers->data_address,
        .flags = (is_set(cache, LOADS) ? ACCESS_LOADS : 0) |
                 (is_set(cache, STORES) ? ACCESS_STORES : 0) |
                 (is_set(cache, IS_LOCKED) ? ACCESS_IS_ATOMIC : 0) |
                 (is_set(cache, MISSED_L2_TLB) ? ACCESS_WALKED_TABLES : 0),
        .level = ACCESS_LEVEL_1,
        .latency_cycles = NOT_MEASURED,
        .source_code = NOT_MEASURED,
    };
    if (is_set(cache, IS_UNCACHEABLE))
        access.level = ACCESS_LEVEL_DEVICE;
    else if (is_set(cache, MISSED_L1))
        add_miss(registers, &access);
    return access;
}

bool ibs_decode(struct bytes raw, struct sampled_operation *operation)
{
    struct cursor cursor = cursor_over(raw);
    struct ibs_registers registers = {.capabilities = cursor_u32(&cursor)};
    cursor_bytes(&cursor, sizeof(uint64_t)); /* the control register */
    registers.ip = cursor_u64(&cursor);
    registers.outcome = cursor_u64(&cursor);
    registers.fabric = cursor_u64(&cursor);
    registers.cache = cursor_u64(&cursor);
    registers.data_address = cursor_u64(&cursor);
    if (cursor.failed || (is_set(registers.capabilities, CAN_CHECK_ADDRESS) &&
                          is_set(registers.outcome, ADDRESS_IS_INVALID)))
        return false;
    *operation = (struct sampled_operation){
        .ip = registers.ip,
        .in_kernel = registers.ip >> 63,
        .retired = true, /* the others raise no interrupt */
        .is_branch = is_set(registers.outcome, IS_RETIRED_BRANCH),
        .mispredicted = is_set(registers.outcome, MISPREDICTED),
        .kind = is_set(registers.outcome, IS_RETURN) ? BRANCH_RETURN : BRANCH_UNKNOWN,
    };
    if (is_set(registers.cache, HAS_DATA_ADDRESS) &&
        (is_set(registers.cache, LOADS) || is_set(registers.cache, STORES)))
        operation->access = access_of(&registers);
    return true;
}
