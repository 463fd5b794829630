#include "common/io/io_costs.h"

#include "common/io/flows.h"
#include "common/profile/cost_table.h"
#include "common/query/costs.h"

static struct cost cost_of(const struct measure *measure, const struct io_flow *flow)
{
    const uint64_t weight = measure->quantity->is_time ? flow->total.wait_ns : flow->total.bytes;
    return (struct cost){weight ? flow->total.calls : 0, weight};
}

static struct error *sum_flows(struct stack_costs *costs, const struct query *query)
{
    AUTO_IO_FLOWS struct io_flows flows;
    TRY(io_flows_init(&flows, query));
    const size_t stack_count = query->profile->stacks.count;
    struct cost_table table = {0};
    VECTOR_EACH (flow, &flows.shown) {
        const struct cost cost = cost_of(costs->measure, flow);
        if (!cost.weight)
            continue;
        cost_table_reserve(&table, 1, stack_count);
        cost_add(cost_table_sum(&table, flow->key.stack), cost);
        cost_add(&costs->shown, cost);
    }
    cost_tables_drain(&table, 1, stack_count, &costs->stacks);
    costs->base = costs->shown;
    VECTOR_EACH (flow, &flows.hidden)
        cost_add(&costs->base, cost_of(costs->measure, flow));
    if (costs->shown.weight)
        return NULL;
    return flows.shown.count ? error_no_data("the calls moved no bytes. 'kreport io' shows them")
                             : io_explain_empty(&flows);
}

static void each_flow(const struct measure *measure, const struct query *query, cost_visitor *visit,
                      void *context)
{
    AUTO_IO_FLOWS struct io_flows flows;
    error_destroy(io_flows_init(&flows, query));
    VECTOR_EACH (flow, &flows.shown)
        if (cost_of(measure, flow).weight)
            visit(context, flow->key.stack, flow->key.thread, cost_of(measure, flow));
}

#define OF_CALLS                                                                     \
    .is_counted = true, .is_amount = true, .items = "calls", .pprof_items = "calls", \
    .is_held = profile_has_io_calls, .sum = sum_flows, .each = each_flow

const struct measure io_measure = {
    .name = "io",
    .unit = UNIT_NAME_NANOSECONDS,
    .quantity = &time_quantity,
    .title = "Time in I/O",
    .phrase = "in reads, writes and syncs",
    .sum_phrase = "in reads, writes and syncs, summed over threads",
    .flame_title = "Where threads read, wrote and synced",
    .pprof_type = "io",
    OF_CALLS,
};

const struct measure io_bytes_measure = {
    .name = "io-bytes",
    .unit = UNIT_NAME_BYTES,
    .quantity = &size_quantity,
    .title = "Bytes of I/O",
    .phrase = "read and written",
    .sum_phrase = "read and written",
    .flame_title = "Where bytes were read and written",
    .pprof_type = "io_bytes",
    OF_CALLS,
};
