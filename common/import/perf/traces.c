#include "common/import/perf/traces.h"

#define KIND_SPE 4
#define TRACE_LIMIT 8192
#define PIECE_ALIGNMENT_BYTES 8

void perf_traces_deinit(struct perf_traces *traces)
{
    VECTOR_EACH (trace, &traces->all)
        vector_deinit(&trace->pieces);
    vector_deinit(&traces->all);
    id_map_deinit(&traces->by_index);
}

/* The second form begins with its version and size, where the first has just two words. */
static void see_description(struct perf_traces *traces, struct cursor body)
{
    traces->are_spe = (uint32_t)cursor_u64(&body) == KIND_SPE;
    if (body.left > 2 * sizeof(uint64_t))
        cursor_bytes(&body, 2 * sizeof(uint64_t));
    traces->pmu_type = (uint32_t)cursor_u64(&body);
}

static void see_conversion(struct time_conversion *conversion, struct cursor body)
{
    conversion->shift = cursor_u64(&body) & 63;
    conversion->multiplier = cursor_u64(&body);
    conversion->zero_ns = cursor_u64(&body);
    conversion->first_ticks = cursor_u64(&body);
    conversion->mask = cursor_u64(&body);
    cursor_bytes(&body, 1);
    if (!cursor_u8(&body)) /* the counter is not short of 64 bits */
        conversion->mask = UINT64_MAX;
}

static void see_piece(struct perf_traces *traces, const struct stored_record *record,
                      uint64_t clock_ns)
{
    struct cursor body = record_body(record->bytes), data = cursor_over(record->appendix);
    cursor_bytes(&body, sizeof(uint64_t)); /* its size */
    const uint64_t offset = cursor_u64(&body);
    cursor_bytes(&body, sizeof(uint64_t)); /* a reference, which SPE does not use */
    const uint32_t index = cursor_u32(&body), tid = cursor_u32(&body), cpu = cursor_u32(&body);
    if (body.failed || index >= TRACE_LIMIT)
        return;
    const uint32_t number = id_map_intern(&traces->by_index, index, traces->all.count + 1);
    if (number > traces->all.count)
        vector_push(&traces->all, (struct perf_trace){tid, cpu});
    struct perf_trace *trace = &traces->all.items[number - 1];
    /* Snapshots repeat what the last one had. A few bytes are only perf's padding. */
    if (offset < trace->end_offset && trace->end_offset - offset >= PIECE_ALIGNMENT_BYTES)
        cursor_bytes(&data, trace->end_offset - offset);
    trace->end_offset = offset + record->appendix.size;
    vector_push(&trace->pieces, (struct trace_piece){cursor_rest(&data), clock_ns});
}

void perf_traces_see(struct perf_traces *traces, const struct stored_record *record,
                     uint64_t clock_ns)
{
    const uint32_t type = record_header(record->bytes).type;
    if (type == TOOL_AUXTRACE_INFO)
        see_description(traces, record_body(record->bytes));
    else if (type == TOOL_TIME_CONVERSION)
        see_conversion(&traces->conversion, record_body(record->bytes));
    else if (type == TOOL_AUXTRACE && traces->are_spe)
        see_piece(traces, record, clock_ns);
}

static uint64_t clock_of(const struct time_conversion *conversion, uint64_t ticks)
{
    ticks = conversion->first_ticks + ((ticks - conversion->first_ticks) & conversion->mask);
    return conversion->zero_ns +
           (uint64_t)((__uint128_t)ticks * conversion->multiplier >> conversion->shift);
}

static bool find_next(struct perf_trace *trace, const struct time_conversion *conversion)
{
    while (!spe_reader_next(&trace->reader, &trace->next)) {
        if (trace->started_count == trace->pieces.count)
            return false;
        trace->reader.cursor = cursor_over(trace->pieces.items[trace->started_count++].bytes);
    }
    trace->next_clock_ns = trace->next.ticks && conversion->multiplier
                               ? clock_of(conversion, trace->next.ticks)
                               : trace->pieces.items[trace->started_count - 1].clock_ns;
    return true;
}

void perf_traces_take(struct perf_traces *traces, uint64_t midr, uint64_t clock_ns,
                      traced_operation_visitor *visit, void *context)
{
    if (clock_ns < traces->earliest_clock_ns)
        return;
    traces->earliest_clock_ns = UINT64_MAX;
    VECTOR_EACH (trace, &traces->all) {
        trace->reader.midr = midr;
        trace->has_next = trace->has_next || find_next(trace, &traces->conversion);
        while (trace->has_next && trace->next_clock_ns <= clock_ns) {
            visit(context, trace);
            trace->has_next = find_next(trace, &traces->conversion);
        }
        if (trace->has_next)
            traces->earliest_clock_ns = MIN(traces->earliest_clock_ns, trace->next_clock_ns);
    }
}

uint64_t perf_traces_damaged_count(const struct perf_traces *traces)
{
    uint64_t count = 0;
    VECTOR_EACH (trace, &traces->all)
        count += trace->reader.damaged_count;
    return count;
}
