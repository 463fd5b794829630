#include "common/operations/sink.h"

#define ACCESSES_A_RECORD 16384

void operation_sink_deinit(struct operation_sink *sink)
{
    site_table_deinit(&sink->sites);
    vector_deinit(&sink->accesses);
}

uint32_t operation_stack(struct tracker *tracker, const struct sampled_operation *operation,
                         const struct operation_origin *origin)
{
    return tracker_leaf(tracker, &(struct raw_stack){.pid = origin->pid,
                                                     .tid = origin->tid,
                                                     .ip = operation->ip,
                                                     .in_kernel = operation->in_kernel});
}

static void write_accesses(struct operation_sink *sink)
{
    if (sink->accesses.count)
        writer_add(
            sink->writer, &accesses_schema,
            &(struct accesses_record){(enum access_source)sink->source, LIST_OF(sink->accesses)});
    sink->accesses.count = 0;
}

static void add_branch(struct operation_sink *sink, const struct sampled_operation *operation,
                       const struct operation_origin *origin)
{
    const uint64_t weight = origin->weight == NOT_MEASURED ? 1 : origin->weight;
    const bool is_sighting = sink->filter == KEEPS_ALL_BRANCHES;
    const uint32_t thread = tracker_thread(sink->tracker, origin->pid, origin->tid);
    sink->branch_count++;
    site_table_add(&sink->sites, (struct branch_site_row){
                                     .stack = operation_stack(sink->tracker, operation, origin),
                                     .thread = thread,
                                     .kind = operation->kind,
                                     .executed = is_sighting ? weight : 0,
                                     .mispredicted = operation->mispredicted ? weight : 0,
                                     .sightings = is_sighting});
}

static void add_access(struct operation_sink *sink, const struct sampled_operation *operation,
                       const struct operation_origin *origin)
{
    struct access_row row = operation->access;
    row.time_ns = origin->time_ns;
    row.thread = tracker_thread(sink->tracker, origin->pid, origin->tid);
    row.cpu = origin->cpu == CPU_UNKNOWN ? NOT_MEASURED : origin->cpu;
    row.stack = operation_stack(sink->tracker, operation, origin);
    row.weight =
        origin->weight == NOT_MEASURED ? NOT_MEASURED : origin->weight * sink->access_stride;
    row.node = row.cpu_node = NOT_MEASURED;
    if (sink->take_access)
        sink->take_access(sink->taker, (enum access_source)sink->source, &row, origin);
    else
        vector_push(&sink->accesses, row);
    if (sink->accesses.count == ACCESSES_A_RECORD)
        write_accesses(sink);
}

void operation_sink_add(struct operation_sink *sink, const struct sampled_operation *operation,
                        const struct operation_origin *origin)
{
    if (!operation->retired)
        return;
    if (operation->is_branch && sink->filter != KEEPS_NO_FAIR_SHARE)
        add_branch(sink, operation, origin);
    if (operation->access.flags && sink->access_count++ % sink->access_stride == 0)
        add_access(sink, operation, origin);
}

void operation_sink_write(struct operation_sink *sink, struct branch_sites_record interval)
{
    site_table_write(&sink->sites, sink->writer, interval);
    write_accesses(sink);
}
