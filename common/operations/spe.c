#include "common/operations/spe.h"

#include "common/pmu/cpus/cpu_identity.h"

#define HEADER_PADDING 0x00
#define HEADER_END 0x01
#define HEADER_EXTENSION 0x20 /* with two more bits of the index, before a second header */
#define FIRST_WITH_PAYLOAD 0x40
#define HEADER_TIMESTAMP 0x71

#define ADDRESS_BITS 56
#define LEVEL_SHIFT 61 /* of the exception level, in an instruction's address */

/* What we use of a record. */
enum slot {
    SLOT_INSTRUCTION,
    SLOT_DATA_ADDRESS,
    SLOT_TOTAL_LATENCY,
    SLOT_EVENTS,
    SLOT_SOURCE,
    SLOT_CONTEXT,
    SLOT_ACCESS,
    SLOT_BRANCH,
    SLOT_TIMESTAMP,
    SLOT_COUNT
};

/* Bits 4 and 5 give the payload's size, which varies for events and sources. */
static const struct {
    uint8_t mask, header;
    enum slot slot;
} packets[] = {
    {0xff, 0xb0, SLOT_INSTRUCTION},
    {0xff, 0xb2, SLOT_DATA_ADDRESS},
    {0xff, 0x98, SLOT_TOTAL_LATENCY},
    {0xcf, 0x42, SLOT_EVENTS},
    {0xcf, 0x43, SLOT_SOURCE},
    {0xfe, 0x64, SLOT_CONTEXT},
    {0xff, 0x49, SLOT_ACCESS},
    {0xff, 0x4a, SLOT_BRANCH},
    {0xff, HEADER_TIMESTAMP, SLOT_TIMESTAMP},
};

struct spe_record {
    uint32_t filled; /* a bit for each slot */
    bool is_damaged;
    uint64_t payloads[SLOT_COUNT];
};

#define SOURCE_LIMIT 19

static const struct data_source neoverse_sources[SOURCE_LIMIT] = {
    [0x0] = {ACCESS_LEVEL_1},
    [0x8] = {ACCESS_LEVEL_2},
    [0x9] = {ACCESS_LEVEL_OTHER_CORE},
    [0xa] = {ACCESS_LEVEL_SHARED_CACHE},
    [0xb] = {ACCESS_LEVEL_SHARED_CACHE},
    [0xc] = {ACCESS_LEVEL_OTHER_CORE},
    [0xd] = {ACCESS_LEVEL_BEYOND_1, ACCESS_IS_REMOTE},
    [0xe] = {ACCESS_LEVEL_MEMORY},
};

static const struct data_source hip12_sources[SOURCE_LIMIT] = {
    [0] = {ACCESS_LEVEL_OTHER_CORE},
    [1] = {ACCESS_LEVEL_OTHER_CORE, ACCESS_FOUND_MODIFIED},
    [2] = {ACCESS_LEVEL_SHARED_CACHE},
    [3] = {ACCESS_LEVEL_SHARED_CACHE, ACCESS_FOUND_MODIFIED},
    [4] = {ACCESS_LEVEL_OTHER_CORE},
    [5] = {ACCESS_LEVEL_OTHER_CORE, ACCESS_FOUND_MODIFIED},
    [6] = {ACCESS_LEVEL_OTHER_CORE, ACCESS_IS_REMOTE},
    [7] = {ACCESS_LEVEL_OTHER_CORE, ACCESS_IS_REMOTE | ACCESS_FOUND_MODIFIED},
    [8] = {ACCESS_LEVEL_MEMORY},
    [9] = {ACCESS_LEVEL_MEMORY, ACCESS_IS_REMOTE},
    [13] = {ACCESS_LEVEL_DEVICE},
    [16] = {ACCESS_LEVEL_2},
    [17] = {ACCESS_LEVEL_2, ACCESS_FOUND_MODIFIED},
    [18] = {ACCESS_LEVEL_1},
};

/* The architecture leaves these numbers to each core. */
static struct data_source translate_source(uint64_t midr, uint64_t code)
{
    static const struct {
        uint32_t implementer, part;
        const struct data_source *sources;
    } cores[] = {
        {0x41, 0xd0c, neoverse_sources}, {0x41, 0xd49, neoverse_sources},
        {0x41, 0xd40, neoverse_sources}, {0x41, 0xd4f, neoverse_sources},
        {0x6d, 0xd49, neoverse_sources}, {0x48, 0xd06, hip12_sources},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cores) && code < SOURCE_LIMIT; i++)
        if (cores[i].implementer == MIDR_IMPLEMENTER(midr) && cores[i].part == MIDR_PART(midr))
            return cores[i].sources[code];
    return (struct data_source){0};
}

static bool has(const struct spe_record *record, enum slot slot)
{
    return record->filled >> slot & 1;
}

static uint64_t measure_of(const struct spe_record *record, enum slot slot)
{
    return has(record, slot) ? record->payloads[slot] : NOT_MEASURED;
}

/* The top byte holds a tag or the exception level. */
static uint64_t address_of(uint64_t payload)
{
    const uint64_t low = (UINT64_C(1) << ADDRESS_BITS) - 1;
    return payload >> (ADDRESS_BITS - 1) & 1 ? payload | ~low : payload & low;
}

/* Only the newest cores tell calls and returns from other branches, in bits 3 and 4. */
static enum branch_kind kind_of(uint64_t subclass)
{
    const bool is_conditional = subclass & 1, is_indirect = subclass & 2;
    const bool is_call = (subclass >> 3 & 3) == 1, is_return = (subclass >> 3 & 3) == 2;
    if (is_return)
        return BRANCH_RETURN;
    if (is_indirect)
        return BRANCH_INDIRECT;
    return is_call ? BRANCH_CALL : is_conditional ? BRANCH_CONDITIONAL : BRANCH_JUMP;
}

/* A miss in the last cache may still be served by another core, so it does not prove memory. */
static enum access_level level_by_events(uint64_t events)
{
    if ((events & (SPE_LAST_CACHE_ACCESS | SPE_LAST_CACHE_MISS)) == SPE_LAST_CACHE_ACCESS)
        return ACCESS_LEVEL_SHARED_CACHE;
    if (events & (SPE_L1_REFILL | SPE_LAST_CACHE_MISS | SPE_REMOTE))
        return ACCESS_LEVEL_BEYOND_1;
    return events & SPE_L1_ACCESS ? ACCESS_LEVEL_1 : ACCESS_LEVEL_UNKNOWN;
}

static struct access_row access_of(const struct spe_record *record, uint64_t midr)
{
    const uint64_t subclass = record->payloads[SLOT_ACCESS], events = record->payloads[SLOT_EVENTS];
    const bool stores = subclass & 1;
    const bool is_atomic = (subclass & 0xe2) == 0x02 && subclass & 0x0c; /* or exclusive */
    const uint64_t code = measure_of(record, SLOT_SOURCE);
    const struct data_source source = translate_source(midr, stores ? NOT_MEASURED : code);
    return (struct access_row){
        .address = address_of(record->payloads[SLOT_DATA_ADDRESS]),
        .flags = (stores ? ACCESS_STORES : ACCESS_LOADS) | (is_atomic ? ACCESS_IS_ATOMIC : 0) |
                 (events & SPE_TLB_WALK ? ACCESS_WALKED_TABLES : 0) |
                 (events & SPE_REMOTE ? ACCESS_IS_REMOTE : 0) | source.flags,
        .level = source.level ?: level_by_events(events),
        .latency_cycles = measure_of(record, SLOT_TOTAL_LATENCY),
        .source_code = code,
    };
}

static struct sampled_operation operation_of(const struct spe_record *record, uint64_t midr)
{
    const uint64_t *payloads = record->payloads;
    struct sampled_operation operation = {
        .ip = address_of(payloads[SLOT_INSTRUCTION]),
        .in_kernel = payloads[SLOT_INSTRUCTION] >> LEVEL_SHIFT & 3,
        .retired = payloads[SLOT_EVENTS] & SPE_RETIRED,
        .is_branch = has(record, SLOT_BRANCH),
        .mispredicted = payloads[SLOT_EVENTS] & SPE_MISPREDICTED,
        .kind = kind_of(payloads[SLOT_BRANCH]),
        .ticks = payloads[SLOT_TIMESTAMP],
        .tid = (uint32_t)payloads[SLOT_CONTEXT],
    };
    if (has(record, SLOT_ACCESS) && has(record, SLOT_DATA_ADDRESS))
        operation.access = access_of(record, midr);
    return operation;
}

/* No packet comes twice, unless a record was cut and the next follows it. */
static void store(struct spe_record *record, uint8_t header, uint64_t payload)
{
    for (size_t i = 0; i < ARRAY_COUNT(packets); i++) {
        if ((header & packets[i].mask) != packets[i].header)
            continue;
        const enum slot slot = packets[i].slot;
        record->is_damaged |= has(record, slot) && slot != SLOT_CONTEXT;
        record->filled |= 1U << slot;
        record->payloads[slot] = payload;
        return;
    }
}

/* True if it ends the record. One that we do not know is stepped over by its size. */
static bool read_packet(struct cursor *cursor, struct spe_record *record)
{
    uint8_t header = cursor_u8(cursor);
    uint32_t high_index = 0;
    if ((header & ~3) == HEADER_EXTENSION) {
        high_index = header & 3;
        header = cursor_u8(cursor);
    }
    if (header < FIRST_WITH_PAYLOAD) {
        record->is_damaged |= header != HEADER_PADDING && header != HEADER_END;
        return header == HEADER_END;
    }
    const uint64_t payload = cursor_fixed(cursor, (size_t)1 << (header >> 4 & 3));
    if (!high_index)
        store(record, header, payload);
    return header == HEADER_TIMESTAMP && !cursor->failed;
}

bool spe_reader_next(struct spe_reader *reader, struct sampled_operation *operation)
{
    struct spe_record record = {0};
    while (reader->cursor.left) {
        if (!read_packet(&reader->cursor, &record))
            continue;
        if (!record.is_damaged && has(&record, SLOT_INSTRUCTION) && has(&record, SLOT_EVENTS)) {
            *operation = operation_of(&record, reader->midr);
            return true;
        }
        reader->damaged_count++;
        record = (struct spe_record){0};
    }
    reader->damaged_count += record.filled || record.is_damaged;
    return false;
}
