/* What a disk or a link can do, and how near a recorded program came to that. */
#include "common/capacity/limits.h"
#include "common/cli/units.h"
#include "common/pmu/counts.h"
#include "report/views/views.h"

struct capacity_row {
    const char *target, *test;
    struct number_cell bytes_per_s;
    struct real_cell operations_per_s;
    struct number_cell whole_operations_per_s, p50_ns, p99_ns;
    struct number_cell block_bytes, depth, retransmissions;
    const char *place, *tool;
    struct number_cell used_bytes_per_s;
    struct real_cell used_operations_per_s, used_pct, peak_pct;
    const char *used_source, *used;
};

static const struct column columns[] = {
    COLUMN(capacity_row, target, "Target", COLUMN_PATH),
    COLUMN(capacity_row, test, "Test", COLUMN_TEXT),
    COLUMN(capacity_row, bytes_per_s, "Bytes/s", COLUMN_SIZE),
    DATA_COLUMN(capacity_row, operations_per_s, COLUMN_REAL),
    SCREEN_COLUMN(capacity_row, whole_operations_per_s, "Ops/s", COLUMN_COUNT),
    COLUMN(capacity_row, p50_ns, "p50", COLUMN_DURATION),
    COLUMN(capacity_row, p99_ns, "p99", COLUMN_DURATION),
    DATA_COLUMN(capacity_row, block_bytes, COLUMN_SIZE),
    DATA_COLUMN(capacity_row, depth, COLUMN_COUNT),
    DATA_COLUMN(capacity_row, retransmissions, COLUMN_COUNT),
    DATA_COLUMN(capacity_row, place, COLUMN_TEXT),
    DATA_COLUMN(capacity_row, tool, COLUMN_TEXT),
    DATA_COLUMN(capacity_row, used_bytes_per_s, COLUMN_SIZE),
    DATA_COLUMN(capacity_row, used_operations_per_s, COLUMN_REAL),
    SCREEN_COLUMN(capacity_row, used, "Program/s", COLUMN_TEXT),
    COLUMN(capacity_row, used_pct, "Used", COLUMN_PERCENT),
    COLUMN(capacity_row, peak_pct, "Peak", COLUMN_PERCENT),
    DATA_COLUMN(capacity_row, used_source, COLUMN_TEXT),
};

static const char *const source_names[] = {
    [USE_OF_TARGET] = "program", [USE_OF_ANY_DISK] = "any-disk", [USE_OF_MACHINE] = "machine"};

static const char *say_use(struct arena *arena, const struct limit_use *use)
{
    if (use->source == USE_UNKNOWN)
        return NULL;
    return isnan(use->bytes)
               ? arena_string(arena, format_counted(whole_count(use->operations), "ops").text)
               : arena_string(arena, format_size(whole_count(use->bytes)).text);
}

static void add_row(struct table *rows, const struct limit *limit)
{
    struct arena *arena = rows->arena;
    const struct load_test_record *test = &limit->test;
    const struct limit_use *use = &limit->use;
    TABLE_ADD(rows, capacity_row, arena_string(arena, test->target), load_test_names[test->test],
              number_cell(whole_count(limit->bytes)), real_cell(limit->operations),
              number_cell(whole_count(limit->operations)), number_cell(test->p50_ns),
              number_cell(test->p99_ns), nonzero_cell(test->block_bytes), nonzero_cell(test->depth),
              number_cell(test->retransmissions),
              *test->place ? arena_string(arena, test->place) : NULL,
              arena_string(arena, test->tool), number_cell(whole_count(use->bytes)),
              real_cell(use->operations), real_cell(use->pct), real_cell(use->peak_pct),
              source_names[use->source], say_use(arena, use));
}

static const char *say_title(struct arena *arena, const struct limits *limits)
{
    const struct limit *first = limits->all.items, *nearest = NULL;
    VECTOR_EACH (limit, &limits->all)
        if (isfinite(limit->use.pct) && (!nearest || limit->use.pct > nearest->use.pct))
            nearest = limit;
    if (!nearest)
        return arena_format(arena, "Under a load test, %s reached %s a second (%s)",
                            first->test.target, format_size(whole_count(first->bytes)).text,
                            load_test_names[first->test.test]);
    const char *who = nearest->use.source == USE_OF_MACHINE ? "machine" : "program";
    return arena_format(arena, "At its nearest limit, the %s used %.*f%% of what %s can do (%s)",
                        who, nearest->use.pct < 10, nearest->use.pct, nearest->test.target,
                        load_test_names[nearest->test.test]);
}

static void explain_gaps(struct document *document, const struct limits *limits)
{
    bool is_unknown = false, is_coarse = false, is_undivided = false;
    VECTOR_EACH (limit, &limits->all) {
        const struct limit_use *use = &limit->use;
        if (limit->test.test == LOAD_SINGLE_READ)
            continue;
        is_unknown |= use->source == USE_UNKNOWN;
        is_coarse |= use->source != USE_OF_TARGET;
        is_undivided |= use->source == USE_OF_ANY_DISK && use->bytes > 0;
    }
    if (!limits->has_calls && is_coarse)
        document_footnote(document,
                          "Without the calls and requests of krecord --io, a program's bytes are "
                          "those of all disks, the network's are the whole machine's, and "
                          "operations are not known.");
    if (limits->has_calls && is_unknown)
        document_footnote(document,
                          "Requests are not known for a disk that got none from the program "
                          "itself, as a logical volume or RAID never does; nor under a filter "
                          "other than --time.");
    if (limits->has_calls && is_undivided)
        document_footnote(document, "Where the program's calls do not tell which disk its bytes "
                                    "were on, they are those of all disks.");
}

static void add_footnotes(struct document *document, const struct limits *limits)
{
    bool has_disk = false, has_link = false, exceeds = false;
    VECTOR_EACH (limit, &limits->all) {
        const enum load_test test = limit->test.test;
        *(test == LOAD_SEND || test == LOAD_RECEIVE ? &has_link : &has_disk) = true;
        exceeds |= fmax(limit->use.pct, limit->use.peak_pct) > 100;
    }
    if (has_disk)
        document_footnote(document, "Sequential requests have 4 MiB, and the others 4 KiB. The "
                                    "random tests keep 32 under way, and the rest one.");
    if (has_link)
        document_footnote(document, "A link's p50 and p99 are of TCP's smoothed round trip under "
                                    "that load, read ten times a second.");
    if (!limits->has_program)
        document_footnote(document, "A second -i, with a program's recording, shows how near that "
                                    "came to these limits.");
    else
        explain_gaps(document, limits);
    if (exceeds)
        document_footnote(document, "Caches, and more threads than the test had, can take a "
                                    "program past 100%%.");
}

static struct error *build(const struct view_request *request, struct document *document)
{
    DOCUMENT_ROWS(document, columns);
    AUTO_LIMITS struct limits limits;
    TRY(limits_init(&limits, request->query));
    VECTOR_EACH (limit, &limits.all)
        add_row(document->rows, limit);
    if (!limits.has_program) {
        TABLE_COLUMN(document->rows, capacity_row, used)->heading = NULL;
        TABLE_COLUMN(document->rows, capacity_row, used_pct)->heading = NULL;
        TABLE_COLUMN(document->rows, capacity_row, peak_pct)->heading = NULL;
    }
    if (limits.is_from_other_host)
        document_warn(document, "hosts-differ",
                      "the program and the load test ran on hosts of different names, so the "
                      "limits may not be the program's");
    document->title = say_title(&document->arena, &limits);
    add_footnotes(document, &limits);
    return NULL;
}

const struct view capacity_view = {
    .name = "capacity",
    .summary = "what a disk or a link can do, and how near the program came",
    .build = build,
};
