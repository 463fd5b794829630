/* What the data view says of its source, and of the samples that it could not use. */
#include "common/cli/units.h"
#include "report/views/data_rows.h"

#include <inttypes.h>

#define LEAST_TOLD_PCT 1
#define TOLD_MOVERS 3
#define LISTED_MOVERS 1000

struct data_members {
    const char *source;
    struct number_cell samples, addressed_samples, line_bytes, nodes;
    struct real_cell addressed_pct, false_sharing_pct, true_sharing_pct, remote_pct;
    const struct table *without_address, *moving_threads;
};

static const struct column member_columns[] = {
    DATA_COLUMN(data_members, source, COLUMN_TEXT),
    DATA_COLUMN(data_members, samples, COLUMN_COUNT),
    DATA_COLUMN(data_members, addressed_samples, COLUMN_COUNT),
    COLUMN(data_members, addressed_pct, "With an address", COLUMN_PERCENT),
    DATA_COLUMN(data_members, without_address, COLUMN_TABLE),
    COLUMN(data_members, line_bytes, "A cache line", COLUMN_SIZE),
    DATA_COLUMN(data_members, nodes, COLUMN_COUNT),
    COLUMN(data_members, false_sharing_pct, "In false sharing", COLUMN_PERCENT),
    COLUMN(data_members, true_sharing_pct, "In true sharing", COLUMN_PERCENT),
};
static const struct column node_columns[] = {
    COLUMN(data_members, remote_pct, "Remote", COLUMN_PERCENT),
    DATA_COLUMN(data_members, moving_threads, COLUMN_TABLE),
};

struct reason_row {
    const char *reason, *phrase;
    struct number_cell samples;
    struct real_cell pct;
};

static const struct column reason_columns[] = {
    DATA_COLUMN(reason_row, reason, COLUMN_TEXT),
    DATA_COLUMN(reason_row, samples, COLUMN_COUNT),
    DATA_COLUMN(reason_row, pct, COLUMN_PERCENT),
};

struct mover_row {
    struct number_cell pid, tid, moves;
    const char *thread;
};

static const struct column mover_columns[] = {
    DATA_COLUMN(mover_row, pid, COLUMN_ID),
    DATA_COLUMN(mover_row, tid, COLUMN_ID),
    DATA_COLUMN(mover_row, thread, COLUMN_TEXT),
    DATA_COLUMN(mover_row, moves, COLUMN_COUNT),
};

static uint64_t shown_samples(const struct data_usage *usage)
{
    return usage->base.samples - usage->hidden_samples;
}

static void add_reason(struct table *reasons, const struct data_usage *usage, const char *reason,
                       const char *phrase, uint64_t samples)
{
    if (samples)
        TABLE_ADD(reasons, reason_row, reason, phrase, number_cell(samples),
                  share_cell(samples, shown_samples(usage)));
}

static struct table *list_reasons(struct arena *arena, const struct data_usage *usage)
{
    struct table *reasons = TABLE_CREATE(arena, reason_columns);
    uint64_t explained = usage->gaps[GAP_NONE] + usage->kernel_samples;
    for (enum access_gap gap = GAP_NONE + 1; gap < GAP_COUNT; gap++) {
        add_reason(reasons, usage, access_gap_name(gap), access_gap_phrase(gap), usage->gaps[gap]);
        explained += usage->gaps[gap];
    }
    add_reason(reasons, usage, "kernel", "the kernel's code", usage->kernel_samples);
    add_reason(reasons, usage, "no-access", "instructions that touch no memory",
               shown_samples(usage) - MIN(explained, shown_samples(usage)));
    return reasons;
}

/* Empty if none is worth telling. */
static const char *say_reasons(struct arena *arena, const struct table *reasons)
{
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < reasons->row_count; i++) {
        const struct reason_row *row = TABLE_AT(reasons, reason_row, i);
        if (cell_real(row->pct) >= LEAST_TOLD_PCT)
            buffer_printf(&text, "%s%.0f%% at %s", text.size ? ", " : "", cell_real(row->pct),
                          row->phrase);
    }
    return arena_string(arena, buffer_string(&text));
}

struct error *data_explain_none(const struct data_usage *usage)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    return error_no_data("no sample has a data address: %s. 'kreport hotspots' shows their code",
                         say_reasons(&arena, list_reasons(&arena, usage)));
}

static double shared_pct(const struct cache_lines *lines, const struct data_usage *usage,
                         enum sharing sharing)
{
    uint64_t samples = 0;
    VECTOR_EACH (line, &lines->all)
        samples += line->sharing == sharing ? line->tally.samples : 0;
    return 100 * (double)samples / (double)usage->base.samples;
}

static const char *say_title(struct arena *arena, const struct data_usage *usage,
                             const struct data_members *members)
{
    const char *hardware = usage->source == ACCESS_FROM_SPE   ? "Arm SPE"
                           : usage->source == ACCESS_FROM_IBS ? "AMD IBS"
                                                              : "a precise event";
    const uint64_t count = shown_samples(usage);
    const char *title =
        usage->source == ACCESS_FROM_REGISTERS
            ? arena_format(arena, "%.0f%% of %s have a data address, from their registers",
                           cell_real(members->addressed_pct), format_counted(count, "samples").text)
            : arena_format(arena, "%s %s, from %s", format_count(count).text,
                           count == 1 ? "load or store with its address"
                                      : "loads and stores with their addresses",
                           hardware);
    const double false_pct = cell_real(members->false_sharing_pct);
    return false_pct >= LEAST_TOLD_PCT
               ? arena_format(arena, "%s; %.0f%% are in false sharing", title, false_pct)
               : title;
}

void data_describe(struct document *document, const struct data_usage *usage,
                   const struct cache_lines *lines)
{
    struct arena *arena = &document->arena;
    struct data_members *members = DOCUMENT_MEMBERS(document, data_members, member_columns);
    *members = (struct data_members){
        access_source_name(usage->source),
        number_cell(shown_samples(usage)),
        number_cell(usage->gaps[GAP_NONE]),
        number_cell(usage->line_is_assumed ? NOT_MEASURED : usage->line_bytes),
        number_cell(usage->node_count),
        share_cell(usage->gaps[GAP_NONE], shown_samples(usage)),
        real_cell(shared_pct(lines, usage, SHARING_FALSE)),
        real_cell(shared_pct(lines, usage, SHARING_TRUE)),
        .without_address = list_reasons(arena, usage)};
    document->title = say_title(arena, usage, members);
    const char *reasons = say_reasons(arena, members->without_address);
    if (*reasons)
        document_footnote(document, "Samples without an address: %s.", reasons);
    if (usage->source != ACCESS_FROM_REGISTERS)
        document_footnote(document, "Shares are of the sampled accesses, not of CPU time.");
    if (usage->line_is_assumed)
        document_footnote(document,
                          "The size of a cache line was not recorded, and is taken to be %" PRIu64
                          " bytes.",
                          usage->line_bytes);
    if (lines->omitted_samples)
        document_warn(document, "cache-lines-limited",
                      "cache lines and sharing leave out the last %s. Choose a part of the "
                      "run with --time",
                      format_counted(lines->omitted_samples, "samples").text);
}

static const struct table *list_movers(struct document *document, const struct profile *profile,
                                       const struct data_groups *nodes)
{
    struct table *movers = TABLE_CREATE(&document->arena, mover_columns);
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < MIN(nodes->movers.count, LISTED_MOVERS); i++) {
        const struct node_mover *mover = &nodes->movers.items[i];
        const struct thread *thread = &profile->threads.items[mover->thread];
        TABLE_ADD(movers, mover_row, number_cell(thread->pid), number_cell(thread->tid),
                  number_cell(mover->move_count), thread->name);
        if (i < TOLD_MOVERS)
            buffer_printf(&text, "%s%s (%" PRIu32 ") %s time%s", i ? ", " : "", thread->name,
                          thread->tid, format_count(mover->move_count).text,
                          mover->move_count == 1 ? "" : "s");
    }
    if (nodes->movers.count > TOLD_MOVERS)
        buffer_printf(&text, ", and %s more", format_count(nodes->movers.count - TOLD_MOVERS).text);
    if (text.size)
        document_footnote(document, "Threads seen to move between nodes: %s.",
                          buffer_string(&text));
    return movers;
}

void data_describe_nodes(struct document *document, const struct data_usage *usage,
                         const struct data_groups *nodes)
{
    uint64_t located = 0, remote = 0;
    bool has_unknown = false;
    VECTOR_EACH (node, &nodes->all) {
        located += node->located_samples;
        remote += node->remote.samples;
        has_unknown |= node->traits[DATA_NODE].value == NOT_MEASURED;
    }
    struct data_members *members = DOCUMENT_MEMBERS(document, data_members, node_columns);
    members->remote_pct = share_cell(remote, located);
    if (usage->node_count != NOT_MEASURED)
        members->moving_threads = list_movers(document, usage->query->profile, nodes);
    if (usage->node_count == 1)
        document_footnote(document, "The machine has one node, so no memory is remote.");
    else if (has_unknown)
        document_footnote(document, "Only krecord --data asks for the node of a page, and only "
                                    "while that is mapped. The others, such as those of a "
                                    "process's last 0.1 s, have a row without a node.");
}
