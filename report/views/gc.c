/* The pauses of a JVM's garbage collector. */
#include "common/cli/units.h"
#include "common/gc/pauses.h"
#include "common/query/filter.h"
#include "report/views/views.h"

struct gc_row {
    struct number_cell time_ns;
    const char *collector;
    const char *cause;
    struct number_cell pause_ns, before_bytes, after_bytes, count, pid;
};

static const struct column columns[] = {
    COLUMN(gc_row, time_ns, "At", COLUMN_DURATION),
    COLUMN(gc_row, collector, "Collector", COLUMN_TEXT),
    COLUMN(gc_row, cause, "Cause", COLUMN_TEXT),
    COLUMN(gc_row, pause_ns, "Pause", COLUMN_DURATION),
    COLUMN(gc_row, before_bytes, "Before", COLUMN_SIZE),
    COLUMN(gc_row, after_bytes, "After", COLUMN_SIZE),
    COLUMN(gc_row, count, "Pauses", COLUMN_COUNT),
    DATA_COLUMN(gc_row, pid, COLUMN_ID),
};

struct gc_members {
    struct number_cell pauses, pause_ns, watched_ns, p50_ns, p90_ns, p99_ns, max_ns;
    struct real_cell pause_pct;
};

static const struct column member_columns[] = {
    DATA_COLUMN(gc_members, pauses, COLUMN_COUNT),
    DATA_COLUMN(gc_members, pause_ns, COLUMN_DURATION),
    DATA_COLUMN(gc_members, watched_ns, COLUMN_DURATION),
    DATA_COLUMN(gc_members, pause_pct, COLUMN_PERCENT),
    DATA_COLUMN(gc_members, p50_ns, COLUMN_DURATION),
    DATA_COLUMN(gc_members, p90_ns, COLUMN_DURATION),
    DATA_COLUMN(gc_members, p99_ns, COLUMN_DURATION),
    DATA_COLUMN(gc_members, max_ns, COLUMN_DURATION),
};

static const char *describe(struct arena *arena, const struct gc_pauses *pauses,
                            const struct gc_members *members)
{
    const struct gc_process *total = &pauses->total;
    const char *watched = arena_format(arena, "%s%s", format_duration(total->watched_ns).text,
                                       pauses->processes.count > 1 ? " of all JVMs" : "");
    if (!total->count)
        return arena_format(arena, "No GC pauses in %s", watched);
    return arena_format(arena,
                        "%s GC pause%s took %s, %.1f%% of %s: p50 %s, p90 %s, p99 %s, longest %s",
                        format_count(total->count).text, total->count == 1 ? "" : "s",
                        format_duration(total->pause_ns).text, gc_pause_pct(total), watched,
                        format_duration(cell_number(members->p50_ns)).text,
                        format_duration(cell_number(members->p90_ns)).text,
                        format_duration(cell_number(members->p99_ns)).text,
                        format_duration(cell_number(members->max_ns)).text);
}

static void add_totals(struct document *document, const struct gc_pauses *pauses)
{
    struct gc_members *members = DOCUMENT_MEMBERS(document, gc_members, member_columns);
    *members = (struct gc_members){
        number_cell(pauses->total.count),           number_cell(pauses->total.pause_ns),
        number_cell(pauses->total.watched_ns),      number_cell(gc_percentile_ns(pauses, 50)),
        number_cell(gc_percentile_ns(pauses, 90)),  number_cell(gc_percentile_ns(pauses, 99)),
        number_cell(gc_percentile_ns(pauses, 100)), real_cell(gc_pause_pct(&pauses->total))};
    document->title = describe(&document->arena, pauses, members);
}

static struct error *build(const struct view_request *request, struct document *document)
{
    DOCUMENT_ROWS(document, columns);
    AUTO_GC_PAUSES struct gc_pauses pauses;
    TRY(gc_pauses_init(&pauses, request->query));
    uint32_t flags = 0;
    VECTOR_EACH (seen, &pauses.list) {
        const struct gc_pause *pause = &seen->pause;
        flags |= pause->flags;
        TABLE_ADD(document->rows, gc_row, number_cell(pause->time_ns),
                  arena_string(&document->arena, pause->collector),
                  *pause->cause ? arena_string(&document->arena, pause->cause) : NULL,
                  number_cell(pause->pause_ns), number_cell(pause->before_bytes),
                  number_cell(pause->after_bytes), number_cell(pause->count),
                  nonzero_cell(pauses.processes.items[seen->process].pid));
    }
    add_totals(document, &pauses);
    if (pauses.total.count > pauses.list.count)
        document_footnote(document, "Pauses that came too fast to tell apart share a row. The "
                                    "percentiles take each at their mean.");
    if (flags & GC_PAUSE_CONCURRENT)
        document_footnote(document, "ZGC and G1's cycles free memory between their pauses, so such "
                                    "a pause changes the heap little.");
    if (request->query->options->cpus.count || filters_stacks(request->query))
        document_warn(document, "filter-ignored", "a pause has no CPU or stack to be filtered by");
    return NULL;
}

const struct view gc_view = {
    .name = "gc",
    .summary = "the pauses of a JVM's garbage collector, and the heap around them",
    .text_rows = 40,
    .build = build,
};
