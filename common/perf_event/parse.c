#include "common/perf_event/parse.h"

#include "common/base/cursor.h"

#include <sys/mman.h>

#define TRAILER_FIELDS                                                             \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define FORMAT_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define BUILD_ID_LIMIT_BYTES 20

/* Newer than the oldest headers that we build with. */
#define FORMAT_LOST (UINT64_C(1) << 4)
#define BRANCH_HARDWARE_INDEX (UINT64_C(1) << 17)
#define BRANCH_COUNTERS (UINT64_C(1) << 19)
#define SAMPLE_WEIGHT_STRUCT (UINT64_C(1) << 24)
#define MISC_MAPPING_HAS_BUILD_ID (1 << 14)

/* So that the tests of a constant `type` cost the recorder nothing. */

/* The fields that samples and trailers share, in the same order. */
static ALWAYS_INLINE void read_origin(struct cursor *cursor, uint64_t type,
                                      struct ring_record *record)
{
    if (type & PERF_SAMPLE_TID) {
        record->pid = cursor_u32(cursor);
        record->tid = cursor_u32(cursor);
    }
    if (type & PERF_SAMPLE_TIME)
        record->clock_ns = cursor_u64(cursor);
    if (type & PERF_SAMPLE_ADDR)
        record->data_address = cursor_u64(cursor);
    if (type & PERF_SAMPLE_ID)
        record->event_id = cursor_u64(cursor);
    if (type & PERF_SAMPLE_STREAM_ID)
        cursor_u64(cursor);
    if (type & PERF_SAMPLE_CPU)
        record->cpu = (uint32_t)cursor_u64(cursor);
}

static ALWAYS_INLINE bool read_record(struct bytes bytes, uint64_t type, bool has_trailer,
                                      struct ring_record *record)
{
    struct cursor cursor = cursor_over(bytes);
    *record = (struct ring_record){.type = cursor_u32(&cursor)};
    record->misc = cursor_u16(&cursor);
    if (cursor_u16(&cursor) != bytes.size)
        return false;
    if (record->type == PERF_RECORD_SAMPLE) {
        if (type & PERF_SAMPLE_IDENTIFIER)
            record->event_id = cursor_u64(&cursor);
        if (type & PERF_SAMPLE_IP)
            record->ip = cursor_u64(&cursor);
        read_origin(&cursor, type, record);
        record->body = cursor_bytes(&cursor, cursor.left);
    } else {
        const uint64_t fields = has_trailer ? type & TRAILER_FIELDS : 0;
        const size_t trailer_bytes = (size_t)__builtin_popcountll(fields) * sizeof(uint64_t);
        record->body = cursor_bytes(&cursor, cursor.left - MIN(cursor.left, trailer_bytes));
        read_origin(&cursor, fields, record);
        if (fields & PERF_SAMPLE_IDENTIFIER)
            record->event_id = cursor_u64(&cursor);
    }
    return !cursor.failed;
}

bool parse_record_of(struct bytes bytes, const struct perf_event_attr *attr,
                     struct ring_record *record)
{
    return read_record(bytes, attr->sample_type, attr->sample_id_all, record);
}

bool parse_record(struct bytes bytes, struct ring_record *record)
{
    return read_record(bytes, SAMPLE_TYPE_COMMON, true, record);
}

static struct bytes read_array(struct cursor *cursor, uint64_t count, size_t item_size)
{
    if (count > cursor->left)
        cursor_fail(cursor);
    return cursor_bytes(cursor, cursor->failed ? 0 : count * item_size);
}

/* The 64-bit fields that follow each counter's value. */
static size_t value_extras(uint64_t format)
{
    return (size_t)__builtin_popcountll(format & (PERF_FORMAT_ID | FORMAT_LOST));
}

static struct bytes read_counters(struct cursor *cursor, uint64_t format)
{
    const struct cursor start = *cursor;
    const uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(cursor) : 1;
    read_array(cursor, (uint64_t)__builtin_popcountll(format & FORMAT_TIMES), sizeof(uint64_t));
    read_array(cursor, count, (1 + value_extras(format)) * sizeof(uint64_t));
    return (struct bytes){start.next, start.left - cursor->left};
}

static struct bytes read_branches(struct cursor *cursor, uint64_t branch_type)
{
    const uint64_t count = cursor_u64(cursor);
    if (branch_type & BRANCH_HARDWARE_INDEX)
        cursor_u64(cursor);
    const struct bytes entries = read_array(cursor, count, sizeof(struct perf_branch_entry));
    if (branch_type & BRANCH_COUNTERS)
        read_array(cursor, count, sizeof(uint64_t));
    return entries;
}

static void read_registers(struct cursor *cursor, uint64_t mask, struct raw_stack *stack)
{
    const uint64_t abi = cursor_u64(cursor);
    stack->is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
    if (abi != PERF_SAMPLE_REGS_ABI_NONE)
        stack->registers =
            read_array(cursor, (uint64_t)__builtin_popcountll(mask), sizeof(uint64_t));
}

static struct bytes read_stack_memory(struct cursor *cursor)
{
    struct bytes memory = cursor_bytes(cursor, cursor_u64(cursor));
    const uint64_t copied_bytes = memory.size ? cursor_u64(cursor) : 0;
    memory.size = MIN(memory.size, copied_bytes);
    return memory;
}

bool parse_sample(const struct ring_record *record, const struct perf_event_attr *attr,
                  struct perf_sample *sample)
{
    const uint32_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    /* A guest's address means nothing here, where its thread is in the kernel, running it. */
    const bool in_guest =
        mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
    *sample = (struct perf_sample){
        .cpu = record->cpu,
        .misc = record->misc,
        .stack = {.pid = record->pid,
                  .tid = record->tid,
                  .ip = in_guest ? 0 : record->ip,
                  .in_kernel = in_guest || mode == PERF_RECORD_MISC_KERNEL,
                  .precise = attr->precise_ip != 0,
                  .registers_are_precise =
                      attr->precise_ip && attr->sample_type & PERF_SAMPLE_REGS_INTR,
                  .in_guest = in_guest},
    };
    struct cursor cursor = cursor_over(record->body);
    const uint64_t type = attr->sample_type;
    sample->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(&cursor) : attr->sample_period;
    if (type & PERF_SAMPLE_READ)
        sample->read = read_counters(&cursor, attr->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        sample->stack.call_chain = read_array(&cursor, cursor_u64(&cursor), sizeof(uint64_t));
    if (type & PERF_SAMPLE_RAW)
        sample->raw = cursor_bytes(&cursor, cursor_u32(&cursor));
    if (type & PERF_SAMPLE_BRANCH_STACK)
        sample->branches = read_branches(&cursor, attr->branch_sample_type);
    if (type & PERF_SAMPLE_REGS_USER)
        read_registers(&cursor, attr->sample_regs_user, &sample->stack);
    if (type & PERF_SAMPLE_STACK_USER)
        sample->stack.memory = read_stack_memory(&cursor);
    if (type & (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT))
        sample->latency_cycles = (uint32_t)cursor_u64(&cursor);
    if (type & PERF_SAMPLE_DATA_SRC)
        sample->data_source = cursor_u64(&cursor);
    return !cursor.failed;
}

/* The text that fills the rest of a record; NULL if it has no end. */
static const char *read_text(struct cursor *cursor)
{
    return cursor->left && memchr(cursor->next, 0, cursor->left) ? (const char *)cursor->next
                                                                 : NULL;
}

/* The kernel gives a file's build id where it was asked to and could, and else its inode. */
static void read_file_identity(struct cursor *cursor, uint16_t misc, struct mapping_event *mapping)
{
    if (misc & MISC_MAPPING_HAS_BUILD_ID) {
        const size_t size = cursor_u32(cursor) & 0xff;
        mapping->build_id = cursor_bytes(cursor, BUILD_ID_LIMIT_BYTES);
        mapping->build_id.size = MIN(mapping->build_id.size, size);
    } else {
        mapping->device_major = cursor_u32(cursor);
        mapping->device_minor = cursor_u32(cursor);
        mapping->inode = cursor_u64(cursor);
        mapping->generation = cursor_u64(cursor);
    }
}

bool parse_mapping(const struct ring_record *record, struct mapping_event *mapping)
{
    struct cursor cursor = cursor_over(record->body);
    *mapping = (struct mapping_event){.clock_ns = record->clock_ns};
    mapping->pid = cursor_u32(&cursor);
    mapping->tid = cursor_u32(&cursor);
    mapping->start = cursor_u64(&cursor);
    mapping->size = cursor_u64(&cursor);
    mapping->file_offset = cursor_u64(&cursor);
    if (record->type == PERF_RECORD_MMAP2) {
        read_file_identity(&cursor, record->misc, mapping);
        cursor_bytes(&cursor, sizeof(uint32_t)); /* protection */
        mapping->is_shared = cursor_u32(&cursor) & MAP_SHARED;
    }
    mapping->path = read_text(&cursor);
    return mapping->path != NULL;
}

bool parse_name_change(const struct ring_record *record, struct name_change *change)
{
    struct cursor cursor = cursor_over(record->body);
    change->pid = cursor_u32(&cursor);
    change->tid = cursor_u32(&cursor);
    change->name = read_text(&cursor);
    change->exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
    return change->name != NULL;
}

bool parse_task_change(const struct ring_record *record, struct task_change *change)
{
    struct cursor cursor = cursor_over(record->body);
    change->pid = cursor_u32(&cursor);
    change->parent_pid = cursor_u32(&cursor);
    change->tid = cursor_u32(&cursor);
    change->parent_tid = cursor_u32(&cursor);
    return !cursor.failed;
}

bool parse_trace_chunk(const struct ring_record *record, struct trace_chunk *chunk)
{
    struct cursor cursor = cursor_over(record->body);
    chunk->offset = cursor_u64(&cursor);
    chunk->size = cursor_u64(&cursor);
    const uint64_t flags = cursor_u64(&cursor);
    chunk->was_cut = flags & PERF_AUX_FLAG_TRUNCATED;
    chunk->collided = flags & PERF_AUX_FLAG_COLLISION;
    return !cursor.failed;
}

bool parse_lost(const struct ring_record *record, uint64_t *count)
{
    struct cursor cursor = cursor_over(record->body);
    if (record->type == PERF_RECORD_LOST)
        cursor_u64(&cursor); /* the event that next had something to write */
    *count = cursor_u64(&cursor);
    return !cursor.failed;
}

bool parse_reading(struct bytes bytes, uint64_t read_format, struct counter_times *times,
                   uint64_t *values, size_t value_count)
{
    struct cursor cursor = cursor_over(bytes);
    const bool group = read_format & PERF_FORMAT_GROUP;
    const uint64_t first = cursor_u64(&cursor);
    if (value_count != (group ? first : 1))
        return false;
    times->enabled_ns = read_format & PERF_FORMAT_TOTAL_TIME_ENABLED ? cursor_u64(&cursor) : 0;
    times->running_ns = read_format & PERF_FORMAT_TOTAL_TIME_RUNNING ? cursor_u64(&cursor) : 0;
    for (size_t i = 0; i < value_count; i++) {
        values[i] = group ? cursor_u64(&cursor) : first;
        read_array(&cursor, value_extras(read_format), sizeof(uint64_t));
    }
    return !cursor.failed;
}

void parse_each_counter(struct bytes bytes, uint64_t read_format, counter_visitor *visit,
                        void *context)
{
    struct cursor cursor = cursor_over(bytes);
    const bool group = read_format & PERF_FORMAT_GROUP;
    const uint64_t first = cursor_u64(&cursor);
    read_array(&cursor, (uint64_t)__builtin_popcountll(read_format & FORMAT_TIMES),
               sizeof(uint64_t));
    for (uint64_t left = group ? first : 1; left && !cursor.failed; left--) {
        const uint64_t value = group ? cursor_u64(&cursor) : first;
        const uint64_t id = read_format & PERF_FORMAT_ID ? cursor_u64(&cursor) : 0;
        if (read_format & FORMAT_LOST)
            cursor_u64(&cursor);
        if (!cursor.failed)
            visit(context, id, value);
    }
}
