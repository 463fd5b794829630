/* kreport io --by device: each disk's requests, latency and queue. */
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/io/disk_usage.h"
#include "common/query/filter.h"
#include "report/views/io_rows.h"

static const struct column columns[] = {
    COLUMN(io_row, host, "Host", COLUMN_TEXT),
    COLUMN(io_row, target, "Disk", COLUMN_TEXT),
    IO_FIGURE_COLUMNS("Requests"),
    COLUMN(io_row, mean_ns, "Mean", COLUMN_DURATION),
    COLUMN(io_row, queue_depth, "Queue", COLUMN_REAL),
    COLUMN(io_row, busy_pct, "Busy", COLUMN_PERCENT),
    COLUMN(io_row, own_calls, "Own", COLUMN_COUNT),
    DATA_COLUMN(io_row, own_bytes, COLUMN_SIZE),
    COLUMN(io_row, p50_ns, "p50", COLUMN_DURATION),
    COLUMN(io_row, p99_ns, "p99", COLUMN_DURATION),
    DATA_COLUMN(io_row, max_ns, COLUMN_DURATION),
    DATA_COLUMN(io_row, bytes_per_s, COLUMN_SIZE),
    DATA_COLUMN(io_row, operations_per_s, COLUMN_COUNT),
    IO_HISTOGRAM_COLUMNS,
};

struct io_device_members {
    struct number_cell watched_ns;
};

static const struct column member_columns[] = {
    DATA_COLUMN(io_device_members, watched_ns, COLUMN_DURATION),
};

static struct number_cell rate_cell(uint64_t amount, const struct disk_usage *disk)
{
    const double rate = (double)amount * NS_PER_S / (double)MAX(disk->watched_ns, 1);
    return number_cell((uint64_t)MIN(rate + 0.5, 0x1p63));
}

static void add_row(struct document *document, const struct io_flows *flows,
                    const struct disk_usage *disk, enum io_operation operation)
{
    const struct profile *profile = flows->query->profile;
    struct arena *arena = &document->arena;
    const struct disk_requests *all = &disk->requests[operation];
    struct io_row_sum own = {0};
    VECTOR_EACH (flow, &flows->requests)
        if (flow->key.operation == operation && disk_served(disk, flows, flow))
            io_row_sum_add(&own, flow);
    const bool knows_own = profile_has_io_calls(profile);
    struct io_row *row = TABLE_ADD(
        document->rows, io_row, .target = arena_string(arena, disk->name),
        .operation = io_operation_name(operation), .calls = number_cell(all->count),
        .bytes = number_cell(all->bytes), .wait_ns = number_cell(all->wait_ns),
        .mean_ns = nonzero_cell(all->wait_ns / all->count),
        .queue_depth = real_cell(disk_queue_depth(disk)),
        .busy_pct = real_cell(disk_busy_pct(disk)),
        .own_calls = number_cell(knows_own ? own.total.calls : NOT_MEASURED),
        .own_bytes = number_cell(knows_own ? own.total.bytes : NOT_MEASURED),
        .bytes_per_s = rate_cell(all->bytes, disk), .operations_per_s = rate_cell(all->count, disk),
        .host = profile->inputs.items[disk->host].header->host,
        .label = arena_format(arena, "%s: the program's own requests to %s", disk->name,
                              io_operation_name(operation)));
    io_row_set_spread(row, &own, arena);
}

static const char *describe(struct arena *arena, const struct disk_usages *usages,
                            const struct disk_usage *busiest)
{
    if (!busiest)
        return arena_format(arena, "No disk had a request in %s",
                            format_duration(usages->watched_ns).text);
    const struct disk_requests total = disk_total(busiest);
    return arena_format(
        arena, "%s was busy for %.0f%% of %s, with %s request%s and a queue of %.2f", busiest->name,
        disk_busy_pct(busiest), format_duration(busiest->watched_ns).text,
        format_count(total.count).text, total.count == 1 ? "" : "s", disk_queue_depth(busiest));
}

static void explain(struct document *document, const struct query *query)
{
    if (filters_threads(query) || filters_stacks(query) || query->options->cpus.count)
        document_warn(document, "filter-ignored", "of the filters, only --time applies to a disk");
    if (!document->rows->row_count)
        return;
    document_footnote(document,
                      "Requests are the whole machine's, and their time is counted in "
                      "milliseconds. Queue, the mean number under way, and "
                      "Busy are the whole disk's. An SSD that is always busy may yet take more.");
    if (profile_has_io_calls(query->profile))
        document_footnote(document,
                          "Own requests, with p50 and p99, are those that the recorded "
                          "threads made themselves: not the kernel's later writing back. Those of "
                          "a logical volume or RAID are on the disks below it. The kernel may not "
                          "report every completion, so they can be a few percent too low.");
}

struct error *io_build_devices(const struct query *query, const char *pattern,
                               struct document *document)
{
    struct table *rows = DOCUMENT_ROWS(document, columns);
    TABLE_COLUMN(rows, io_row, wait_ns)->need = NEEDED_LEAST; /* the mean tells it too */
    TABLE_COLUMN(rows, io_row, p50_ns)->need = NEEDED_LITTLE;
    TABLE_COLUMN(rows, io_row, queue_depth)->need = NEEDED_MUCH;
    TABLE_COLUMN(rows, io_row, p99_ns)->need = NEEDED_MUCH;
    AUTO_DISK_USAGES struct disk_usages usages;
    TRY(disk_usages_init(&usages, query));
    AUTO_IO_FLOWS struct io_flows flows;
    error_destroy(io_flows_init(&flows, query));
    const struct disk_usage *busiest = NULL;
    bool has_one_host = true;
    VECTOR_EACH (disk, &usages.disks) {
        if (!io_name_matches(pattern, disk->name))
            continue;
        busiest = busiest ?: disk;
        has_one_host &= disk->host == busiest->host;
        for (enum io_operation operation = 0; operation < IO_OPERATION_COUNT; operation++)
            if (disk->requests[operation].count)
                add_row(document, &flows, disk, operation);
    }
    if (pattern && !busiest)
        return error_no_data("no disk that had a request matches --target '%s'", pattern);
    if (has_one_host)
        TABLE_COLUMN(document->rows, io_row, host)->heading = NULL;
    DOCUMENT_MEMBERS(document, io_device_members, member_columns)->watched_ns =
        number_cell(usages.watched_ns);
    document->title = describe(&document->arena, &usages, busiest);
    explain(document, query);
    return NULL;
}
