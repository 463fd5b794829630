/* kreport io: reads, writes and syncs, by what they went to and by who made them. */
#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/io/io_sites.h"
#include "common/query/filter.h"
#include "report/views/io_rows.h"
#include "report/views/views.h"

#define NAMED_MAPPINGS 3

enum io_order {
    BY_TIME,
    BY_CALLS,
    BY_BYTES
};

struct io_view_options {
    const char *target;
    enum io_order order;
};

static const struct option_spec options[] = {
    {"target", 0, OPTION_STRING, offsetof(struct io_view_options, target), "GLOB",
     "only the files, addresses or disks that match"},
    {"sort", 0, OPTION_CHOICE, offsetof(struct io_view_options, order), "time|calls|bytes",
     "what the calls are ranked by (default: time)"},
    {0},
};

static const struct column figure_columns[] = {
    DATA_COLUMN(io_row, target, COLUMN_PATH),
    IO_FIGURE_COLUMNS("Calls"),
    COLUMN(io_row, p50_ns, "p50", COLUMN_DURATION),
    COLUMN(io_row, p99_ns, "p99", COLUMN_DURATION),
    DATA_COLUMN(io_row, max_ns, COLUMN_DURATION),
    COLUMN(io_row, failed, "Failed", COLUMN_COUNT),
    DATA_COLUMN(io_row, synchronous_calls, COLUMN_COUNT),
    DATA_COLUMN(io_row, direct_calls, COLUMN_COUNT),
    DATA_COLUMN(io_row, kind, COLUMN_TEXT),
    DATA_COLUMN(io_row, local, COLUMN_TEXT),
    DATA_COLUMN(io_row, disk, COLUMN_TEXT),
    DATA_COLUMN(io_row, targets, COLUMN_COUNT),
    PART_COLUMN(io_row, site., function, NULL, COLUMN_FUNCTION),
    PART_COLUMN(io_row, site., file, NULL, COLUMN_PATH),
    PART_COLUMN(io_row, site., line, NULL, COLUMN_ID),
    DATA_COLUMN(io_row, stack, COLUMN_LIST),
    IO_HISTOGRAM_COLUMNS,
};
static const struct column target_columns[] = {
    SCREEN_COLUMN(io_row, kind, "Kind", COLUMN_TEXT),
    SCREEN_COLUMN(io_row, target, "Target", COLUMN_PATH),
    SCREEN_COLUMN(io_row, site.function, "Mostly from", COLUMN_FUNCTION),
};
static const struct column site_columns[] = {
    SCREEN_COLUMN(io_row, site.function, "Function", COLUMN_FUNCTION),
    SCREEN_COLUMN(io_row, site.source, "Source", COLUMN_PATH),
    SCREEN_COLUMN(io_row, place, "Target", COLUMN_PATH),
    DATA_COLUMN(io_row, apportioned_calls, COLUMN_COUNT),
};
static const struct column thread_columns[] = {
    DATA_COLUMN(io_row, pid, COLUMN_ID),
    COLUMN(io_row, tid, "Tid", COLUMN_ID),
    COLUMN(io_row, thread, "Thread", COLUMN_TEXT),
    SCREEN_COLUMN(io_row, place, "Target", COLUMN_PATH),
};

struct io_group {
    VECTOR(const struct io_flow *) flows;
    uint64_t rank;
    uint32_t number; /* in the order of first appearance */
};

struct io_listing {
    struct document *document;
    const struct io_view_options *options;
    struct io_flows flows;
    struct site_finder sites;
    VECTOR(struct io_group) groups;
};

typedef struct site io_key_function(struct io_listing *listing, const struct io_flow *flow);

static struct site key_of_target(UNUSED struct io_listing *listing, const struct io_flow *flow)
{
    return (struct site){flow->key.target};
}

static struct site key_of_site(struct io_listing *listing, const struct io_flow *flow)
{
    return site_at(listing->sites.profile, io_site(&listing->sites, flow->key.stack));
}

static struct site key_of_thread(UNUSED struct io_listing *listing, const struct io_flow *flow)
{
    return (struct site){flow->key.thread};
}

static struct site key_of_stack(UNUSED struct io_listing *listing, const struct io_flow *flow)
{
    return (struct site){flow->key.stack};
}

static const char *name_target(const struct io_row *row, UNUSED struct arena *arena)
{
    return row->target;
}

static const char *name_site(const struct io_row *row, struct arena *arena)
{
    return arena_format(arena, "%s (%s)", row->site.function, row->site.source ?: "no source");
}

static const char *name_thread(const struct io_row *row, UNUSED struct arena *arena)
{
    return row->thread;
}

#define COLUMNS(columns) (columns), ARRAY_COUNT(columns)

static const struct io_grouping {
    const char *by;
    io_key_function *key;
    const struct column *columns;
    size_t column_count;
    const char *(*name)(const struct io_row *row, struct arena *arena);
} groupings[] = {
    {"target", key_of_target, COLUMNS(target_columns), name_target},
    {"site", key_of_site, COLUMNS(site_columns), name_site},
    {"thread", key_of_thread, COLUMNS(thread_columns), name_thread},
};

static uint64_t rank_of(const struct io_listing *listing, const struct io_flow *flow)
{
    const uint64_t ranks[] = {flow->total.wait_ns, flow->total.calls, flow->total.bytes};
    return ranks[listing->options->order];
}

static int compare_groups(const void *left, const void *right)
{
    const struct io_group *a = left, *b = right;
    return COMPARE(b->rank, a->rank) ?: COMPARE(a->number, b->number);
}

static bool is_wanted(const struct io_listing *listing, const struct io_flow *flow)
{
    const struct io_target *target = io_target_of(&listing->flows, flow);
    return io_name_matches(listing->options->target, target->name) ||
           (target->local && io_name_matches(listing->options->target, target->local));
}

static void form_groups(struct io_listing *listing, const struct io_grouping *grouping)
{
    CLEANUP(interner_deinit) struct interner keys = {0};
    VECTOR_EACH (flow, &listing->flows.shown) {
        if (!is_wanted(listing, flow))
            continue;
        const struct {
            struct site site;
            uint32_t operation;
        } key = {grouping->key(listing, flow), flow->key.operation};
        const uint32_t number = interner_add(&keys, &key, sizeof(key));
        if (number > listing->groups.count)
            vector_push(&listing->groups, (struct io_group){.number = number});
        struct io_group *group = &listing->groups.items[number - 1];
        vector_push(&group->flows, flow);
        group->rank += rank_of(listing, flow);
    }
    vector_sort(&listing->groups, compare_groups);
}

struct io_leader {
    const struct io_flow *flow; /* one of those with the key that has the most */
    size_t key_count;
};

static struct io_leader find_leader(struct io_listing *listing, const struct io_group *group,
                                    io_key_function *key_of, const struct site *only_site)
{
    CLEANUP(interner_deinit) struct interner keys = {0};
    AUTO_FREE uint64_t *ranks = NEW_ARRAY(uint64_t, group->flows.count);
    struct io_leader leader = {group->flows.items[0]};
    uint64_t most = 0;
    VECTOR_EACH (flow, &group->flows) {
        const struct site site = key_of_site(listing, *flow), key = key_of(listing, *flow);
        if (only_site && memcmp(&site, only_site, sizeof(site)) != 0)
            continue;
        uint64_t *rank = &ranks[interner_add(&keys, &key, sizeof(key)) - 1];
        *rank += rank_of(listing, *flow);
        if (*rank >= most) {
            most = *rank;
            leader.flow = *flow;
        }
    }
    leader.key_count = keys.keys.count;
    return leader;
}

static const char *kept(struct io_listing *listing, const char *text)
{
    return text ? arena_string(&listing->document->arena, text) : NULL;
}

static void set_target(struct io_listing *listing, const struct io_group *group, struct io_row *row)
{
    const struct io_leader leader = find_leader(listing, group, key_of_target, NULL);
    const struct io_target *target = io_target_of(&listing->flows, leader.flow);
    row->place = row->target = kept(listing, target->name);
    row->kind = io_kind_name(target->kind);
    row->local = kept(listing, target->local);
    row->disk = kept(listing, target->disk);
    row->targets = number_cell(leader.key_count);
    if (leader.key_count > 1)
        row->place = arena_format(&listing->document->arena, "%s +%s", target->name,
                                  format_count(leader.key_count - 1).text);
}

static void set_site(struct io_listing *listing, const struct io_group *group, struct io_row *row)
{
    const struct site site =
        key_of_site(listing, find_leader(listing, group, key_of_site, NULL).flow);
    const uint32_t stack = find_leader(listing, group, key_of_stack, &site).flow->key.stack;
    row->site =
        site_cells(listing->document, listing->sites.profile, io_site(&listing->sites, stack));
    row->stack = site_stack_list(listing->document, &listing->sites, stack);
}

static struct number_cell calls_with(const struct io_group *group, enum io_flag flag)
{
    uint64_t calls = 0;
    VECTOR_EACH (flow, &group->flows)
        calls += (*flow)->key.flags & flag ? (*flow)->total.calls : 0;
    return number_cell(calls);
}

static void add_row(struct io_listing *listing, const struct io_grouping *grouping,
                    const struct io_group *group)
{
    struct arena *arena = &listing->document->arena;
    const struct io_flow_key *first = &group->flows.items[0]->key;
    const struct thread *thread = &listing->sites.profile->threads.items[first->thread];
    struct io_row_sum sum = {0};
    VECTOR_EACH (flow, &group->flows)
        io_row_sum_add(&sum, *flow);
    struct io_row *row = TABLE_ADD(
        listing->document->rows, io_row, .operation = io_operation_name(first->operation),
        .calls = number_cell(sum.total.calls), .bytes = number_cell(sum.total.bytes),
        .wait_ns = number_cell(sum.total.wait_ns), .failed = calls_with(group, IO_FAILED),
        .synchronous_calls = calls_with(group, IO_SYNCHRONOUS),
        .direct_calls = calls_with(group, IO_DIRECT),
        .apportioned_calls = calls_with(group, IO_APPORTIONED), .pid = nonzero_cell(thread->pid),
        .tid = nonzero_cell(thread->tid), .thread = thread->name);
    io_row_set_spread(row, &sum, arena);
    set_target(listing, group, row);
    set_site(listing, group, row);
    row->label = arena_format(arena, "%s: %ss", grouping->name(row, arena), row->operation);
}

struct io_members {
    struct number_cell read_calls, read_bytes, write_calls, write_bytes, sync_calls, wait_ns;
    struct number_cell lost_calls;
    const struct table *not_seen, *mapped_files;
};

static const struct column member_columns[] = {
    DATA_COLUMN(io_members, read_calls, COLUMN_COUNT),
    DATA_COLUMN(io_members, read_bytes, COLUMN_SIZE),
    DATA_COLUMN(io_members, write_calls, COLUMN_COUNT),
    DATA_COLUMN(io_members, write_bytes, COLUMN_SIZE),
    DATA_COLUMN(io_members, sync_calls, COLUMN_COUNT),
    DATA_COLUMN(io_members, wait_ns, COLUMN_DURATION),
    DATA_COLUMN(io_members, lost_calls, COLUMN_COUNT),
    DATA_COLUMN(io_members, not_seen, COLUMN_LIST),
    DATA_COLUMN(io_members, mapped_files, COLUMN_LIST),
};

static const char *say_calls(struct arena *arena, uint64_t calls, enum io_operation operation)
{
    return arena_format(arena, "%s %s%s", format_count(calls).text, io_operation_name(operation),
                        calls == 1 ? "" : "s");
}

struct io_sums {
    uint64_t calls[IO_OPERATION_COUNT], bytes[IO_OPERATION_COUNT];
    uint64_t wait_ns, peer_ns, apportioned_calls;
};

static struct io_sums sum_groups(const struct io_listing *listing)
{
    struct io_sums sums = {0};
    VECTOR_EACH (group, &listing->groups) {
        VECTOR_EACH (member, &group->flows) {
            const struct io_flow *flow = *member;
            const bool awaits_peer = flow->key.operation == IO_READ &&
                                     io_kind_has_peer(io_target_of(&listing->flows, flow)->kind);
            sums.calls[flow->key.operation] += flow->total.calls;
            sums.bytes[flow->key.operation] += flow->total.bytes;
            sums.wait_ns += flow->total.wait_ns;
            sums.peer_ns += awaits_peer ? flow->total.wait_ns : 0;
            sums.apportioned_calls += flow->key.flags & IO_APPORTIONED ? flow->total.calls : 0;
        }
    }
    return sums;
}

static const char *say_mappings(struct arena *arena, const struct interner *files)
{
    AUTO_BUFFER struct buffer text = {0};
    for (uint32_t i = 0; i < MIN(files->keys.count, NAMED_MAPPINGS); i++)
        buffer_printf(&text, "%s%s", i ? ", " : " (", (const char *)interner_key(files, i + 1));
    if (files->keys.count > NAMED_MAPPINGS)
        buffer_append_string(&text, " and others");
    return arena_format(arena, "%s)", buffer_string(&text));
}

static void tell_bypasses(struct io_listing *listing, struct io_members *members)
{
    static const struct {
        const char *word, *what;
    } bypasses[IO_BYPASS_COUNT] = {
        [IO_BY_MAPPING] = {"mmap", "mapped files"},
        [IO_BY_URING] = {"io_uring", "io_uring"},
        [IO_BY_AIO] = {"aio", "io_submit"},
        [IO_BY_32_BIT_CALLS] = {"32-bit", "32-bit system calls"},
    };
    struct document *document = listing->document;
    const struct interner *files = &listing->flows.mapped_files;
    struct table *words = LIST_CREATE(&document->arena, text_item, text, COLUMN_TEXT);
    struct table *paths = LIST_CREATE(&document->arena, text_item, text, COLUMN_PATH);
    for (enum io_bypass bypass = 0; bypass < IO_BYPASS_COUNT; bypass++) {
        if (!(listing->flows.bypasses >> bypass & 1))
            continue;
        TABLE_ADD(words, text_item, bypasses[bypass].word);
        document_footnote(document, "Not seen: what the program moves through %s%s.",
                          bypasses[bypass].what,
                          bypass == IO_BY_MAPPING ? say_mappings(&document->arena, files) : "");
    }
    for (uint32_t i = 0; i < files->keys.count; i++)
        TABLE_ADD(paths, text_item, kept(listing, interner_key(files, i + 1)));
    members->not_seen = words;
    members->mapped_files = paths;
}

static void add_totals(struct io_listing *listing, const struct io_grouping *grouping)
{
    struct document *document = listing->document;
    struct arena *arena = &document->arena;
    const struct io_sums sums = sum_groups(listing);
    struct io_members *members = DOCUMENT_MEMBERS(document, io_members, member_columns);
    *members = (struct io_members){
        number_cell(sums.calls[IO_READ]),      number_cell(sums.bytes[IO_READ]),
        number_cell(sums.calls[IO_WRITE]),     number_cell(sums.bytes[IO_WRITE]),
        number_cell(sums.calls[IO_SYNC]),      number_cell(sums.wait_ns),
        number_cell(listing->flows.lost_calls)};
    tell_bypasses(listing, members);
    document->title = arena_format(
        arena, "%s of %s, %s of %s and %s took %s%s",
        say_calls(arena, sums.calls[IO_READ], IO_READ), format_size(sums.bytes[IO_READ]).text,
        say_calls(arena, sums.calls[IO_WRITE], IO_WRITE), format_size(sums.bytes[IO_WRITE]).text,
        say_calls(arena, sums.calls[IO_SYNC], IO_SYNC), format_duration(sums.wait_ns).text,
        listing->flows.bypasses ? "; not all I/O is seen" : "");
    if (sums.peer_ns > sums.wait_ns / 2)
        document_footnote(document, "The time of a read from a socket or pipe includes waiting for "
                                    "the other end, which may be idleness.");
    if (sums.apportioned_calls && grouping->key == key_of_site)
        document_footnote(document,
                          "%s calls were divided among their stacks by a sample of them. Their "
                          "sum is exact.",
                          format_count(sums.apportioned_calls).text);
    if (listing->flows.lost_calls)
        document_warn(document, "io-calls-lost",
                      "the kernel had no room for %s, so the counts are too low",
                      format_counted(listing->flows.lost_calls, "calls").text);
    if (listing->flows.query->options->cpus.count)
        document_warn(document, "filter-ignored", "--cpu does not apply: a call may change CPUs");
}

static void listing_deinit(struct io_listing *listing)
{
    VECTOR_EACH (group, &listing->groups)
        vector_deinit(&group->flows);
    vector_deinit(&listing->groups);
    site_finder_deinit(&listing->sites);
    io_flows_deinit(&listing->flows);
}

/* A program whose data all passes unseen gets the footnotes that say so. */
static struct error *check_groups(const struct io_listing *listing)
{
    if (listing->groups.count)
        return NULL;
    if (listing->flows.shown.count)
        return error_no_data("no file or address matches --target '%s'", listing->options->target);
    const bool is_filtered = filter_narrows(listing->flows.query) || listing->flows.hidden.count;
    return listing->flows.bypasses && !is_filtered ? NULL : io_explain_empty(&listing->flows);
}

static struct error *build(const struct view_request *request, struct document *document)
{
    const struct io_view_options *chosen = request->options;
    if (string_equal(request->by, "device"))
        return io_build_devices(request->query, chosen->target, document);
    const struct io_grouping *grouping = groupings;
    while (!string_equal(grouping->by, request->by))
        grouping++;
    table_add_columns(DOCUMENT_ROWS(document, figure_columns), grouping->columns,
                      grouping->column_count);
    CLEANUP(listing_deinit) struct io_listing listing = {document, chosen};
    TRY(io_flows_init(&listing.flows, request->query));
    site_finder_init(&listing.sites, request->profile);
    form_groups(&listing, grouping);
    TRY(check_groups(&listing));
    const size_t count = MIN(listing.groups.count, request->row_limit);
    document->omitted_rows = listing.groups.count - count;
    bool any_failed = false;
    for (size_t i = 0; i < count; i++) {
        add_row(&listing, grouping, &listing.groups.items[i]);
        any_failed |= cell_number(TABLE_AT(document->rows, io_row, i)->failed) > 0;
    }
    if (!any_failed)
        TABLE_COLUMN(document->rows, io_row, failed)->heading = NULL;
    TABLE_COLUMN(document->rows, io_row, p50_ns)->need = NEEDED_LEAST;
    TABLE_COLUMN(document->rows, io_row, p99_ns)->need = NEEDED_LITTLE;
    TABLE_COLUMN(document->rows, io_row, failed)->need = NEEDED_MUCH;
    add_totals(&listing, grouping);
    return NULL;
}

const struct view io_view = {
    .name = "io",
    .summary = "reads, writes and syncs by file and socket, and each disk's latency and queue",
    .by = "target|site|device|thread",
    .text_rows = 20,
    .options = options,
    .options_size = sizeof(struct io_view_options),
    .build = build,
    .print = io_print,
};
