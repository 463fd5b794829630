/* kreport heap: what was allocated and what stays, by where, how large and whose. */
#include "common/base/interner.h"
#include "common/base/text.h"
#include "common/query/filter.h"
#include "report/views/heap_rows.h"
#include "report/views/views.h"

struct heap_group {
    const struct heap_site *heaviest;
    struct heap_amount amounts[HEAP_WEIGHT_COUNT];
    double temporary_count;
    double growth_bytes;
    uint32_t unmeasured; /* a bit for each weight that none of its sites has */
    bool has_census;
    double rank; /* the highest comes first */
};

struct heap_listing {
    struct document *document;
    const struct profile *profile;
    struct heap_usage usage;
    struct allocation_finder finder;
    struct interner class_names;
    enum heap_weight order;
    VECTOR(struct heap_group) groups;
};

/* clang-format off */
#define AMOUNT_COLUMNS(weight, heading) \
    COLUMN(heap_row, weight##_bytes, heading, COLUMN_SIZE), \
    SCREEN_COLUMN(heap_row, weight##_error, "", COLUMN_TEXT)
static const struct column figure_columns[] = {
    AMOUNT_COLUMNS(alloc, "Allocated"),
    COLUMN(heap_row, alloc_count, "Blocks", COLUMN_COUNT),
    AMOUNT_COLUMNS(live, "Live"),
    AMOUNT_COLUMNS(peak, "At peak"),
    COLUMN(heap_row, temporary_count, "Short-lived", COLUMN_COUNT),
};
/* clang-format on */
static const struct column detail_columns[] = {
    DATA_COLUMN(heap_row, live_count, COLUMN_COUNT),
    DATA_COLUMN(heap_row, alloc_error_bytes, COLUMN_SIZE),
    DATA_COLUMN(heap_row, live_error_bytes, COLUMN_SIZE),
    DATA_COLUMN(heap_row, peak_error_bytes, COLUMN_SIZE),
    DATA_COLUMN(heap_row, source, COLUMN_TEXT),
};
static const struct column place_columns[] = {
    PART_COLUMN(heap_row, site., function, "Function", COLUMN_FUNCTION),
    PART_COLUMN(heap_row, site., file, NULL, COLUMN_PATH),
    PART_COLUMN(heap_row, site., line, NULL, COLUMN_ID),
    SCREEN_COLUMN(heap_row, site.source, "Source", COLUMN_PATH),
};
static const struct column stack_columns[] = {DATA_COLUMN(heap_row, stack, COLUMN_LIST)};
static const struct column size_columns[] = {
    SCREEN_COLUMN(heap_row, sizes, "Size", COLUMN_TEXT),
    SCREEN_COLUMN(heap_row, count_pct, "", COLUMN_BAR),
    DATA_COLUMN(heap_row, min_size_bytes, COLUMN_SIZE),
    DATA_COLUMN(heap_row, max_size_bytes, COLUMN_SIZE),
};
static const struct column thread_columns[] = {
    COLUMN(heap_row, pid, "Pid", COLUMN_ID),
    COLUMN(heap_row, tid, "Tid", COLUMN_ID),
    COLUMN(heap_row, thread, "Thread", COLUMN_TEXT),
};
static const struct column class_columns[] = {
    SCREEN_COLUMN(heap_row, growth, "Growth", COLUMN_TEXT),
    KEYED_COLUMN(heap_row, class_name, "class", "Class", COLUMN_FUNCTION),
    DATA_COLUMN(heap_row, growth_bytes, COLUMN_REAL),
};

static struct site key_of_site(struct heap_listing *listing, const struct heap_site *site)
{
    return site_at(listing->profile, allocation_site(&listing->finder, site->stack));
}

static struct site key_of_function(struct heap_listing *listing, const struct heap_site *site)
{
    return (struct site){key_of_site(listing, site).function};
}

static struct site key_of_size(UNUSED struct heap_listing *listing, const struct heap_site *site)
{
    return (struct site){site->size_class};
}

static struct site key_of_thread(UNUSED struct heap_listing *listing, const struct heap_site *site)
{
    return (struct site){site->thread};
}

static struct site key_of_class(struct heap_listing *listing, const struct heap_site *site)
{
    const char *name = site->class_name ?: "";
    return (struct site){interner_add(&listing->class_names, name, strlen(name))};
}

static void label_site(struct heap_listing *listing, const struct heap_site *site,
                       struct heap_row *row)
{
    row->site = site_cells(listing->document, listing->profile,
                           allocation_site(&listing->finder, site->stack));
    row->stack = allocation_stack(listing->document, &listing->finder, site->stack);
}

static void label_function(struct heap_listing *listing, const struct heap_site *site,
                           struct heap_row *row)
{
    const struct profile *profile = listing->profile;
    const struct function *function =
        &profile->functions.items[key_of_site(listing, site).function];
    row->site = (struct site_cells){function->name, profile->files.items[function->file].path,
                                    nonzero_cell(function->line),
                                    profile->modules.items[function->module].name};
}

static void label_size(struct heap_listing *listing, const struct heap_site *site,
                       struct heap_row *row)
{
    row->sizes = "unknown";
    if (!site->size_class)
        return;
    row->min_size_bytes = number_cell(size_class_smallest(site->size_class));
    row->max_size_bytes = number_cell(size_class_largest(site->size_class));
    row->sizes = arena_format(&listing->document->arena, "up to %s",
                              format_size(size_class_largest(site->size_class)).text);
}

static void label_thread(struct heap_listing *listing, const struct heap_site *site,
                         struct heap_row *row)
{
    const struct thread *thread = &listing->profile->threads.items[site->thread];
    row->pid = nonzero_cell(thread->pid);
    row->tid = nonzero_cell(thread->tid);
    row->thread = site->thread ? thread->name : "[other threads]";
}

static void label_class(struct heap_listing *listing, const struct heap_site *site,
                        struct heap_row *row)
{
    row->class_name = arena_string(&listing->document->arena, site->class_name ?: "[native]");
}

static bool has_size(const struct heap_site *site)
{
    return site->size_class;
}

#define COLUMNS(columns) (columns), ARRAY_COUNT(columns)

static const struct heap_grouping {
    const char *by;
    struct site (*key)(struct heap_listing *listing, const struct heap_site *site);
    void (*label)(struct heap_listing *listing, const struct heap_site *site, struct heap_row *row);
    const struct column *columns;
    size_t column_count;
    bool (*applies)(const struct heap_site *site); /* to some site, or else `lack`; or NULL */
    const char *lack;
    bool is_histogram;
} groupings[] = {
    {"site", key_of_site, label_site, COLUMNS(stack_columns)},
    {"function", key_of_function, label_function},
    {"size", key_of_size, label_size, COLUMNS(size_columns), has_size,
     "the input does not have the sizes of blocks. Launch the program with 'krecord --heap'", true},
    {"thread", key_of_thread, label_thread, COLUMNS(thread_columns)},
    {"class", key_of_class, label_class, COLUMNS(class_columns)},
};

static int compare_groups(const void *left, const void *right)
{
    const struct heap_group *a = left, *b = right;
    return COMPARE(b->rank, a->rank) ?:
           COMPARE(b->amounts[HEAP_ALLOC].bytes, a->amounts[HEAP_ALLOC].bytes) ?:
           COMPARE(b->amounts[HEAP_LIVE].bytes, a->amounts[HEAP_LIVE].bytes) ?:
           COMPARE(a->heaviest, b->heaviest);
}

static bool has_figures(const struct heap_site *site)
{
    return site->selection == SELECTION_SHOWN &&
           (site->amounts[HEAP_ALLOC].count > 0 || site->amounts[HEAP_ALLOC].bytes > 0 ||
            site->amounts[HEAP_LIVE].bytes > 0 || site->amounts[HEAP_PEAK].bytes > 0);
}

static struct error *form_groups(struct heap_listing *listing, const struct heap_grouping *grouping)
{
    CLEANUP(interner_deinit) struct interner keys = {0};
    bool applies = !grouping->applies;
    vector_reserve(&listing->groups, 1);
    VECTOR_EACH (site, &listing->usage.sites) {
        if (!has_figures(site) || (site->is_census && grouping->key != key_of_class &&
                                   heap_measures(&listing->usage, HEAP_ALLOC)))
            continue;
        const struct site key = grouping->key(listing, site);
        const uint32_t number = interner_add(&keys, &key, sizeof(key));
        if (number > listing->groups.count)
            vector_push(&listing->groups, (struct heap_group){site, .unmeasured = UINT32_MAX});
        struct heap_group *group = &listing->groups.items[number - 1];
        for (enum heap_weight weight = 0; weight < HEAP_WEIGHT_COUNT; weight++) {
            heap_amount_add(&group->amounts[weight], site->amounts[weight]);
            group->unmeasured &=
                ~((uint32_t)heap_site_measures(&listing->usage, site, weight) << weight);
        }
        group->growth_bytes += site->growth_bytes;
        group->has_census |= site->is_census;
        group->temporary_count += site->temporary_count;
        group->rank = grouping->is_histogram ? -(double)site->size_class
                                             : group->amounts[listing->order].bytes;
        if (site->amounts[listing->order].bytes > group->heaviest->amounts[listing->order].bytes)
            group->heaviest = site;
        applies = applies || grouping->applies(site);
    }
    vector_sort(&listing->groups, compare_groups);
    const struct query *query = listing->usage.query;
    if (!listing->groups.count && listing->usage.sites.count &&
        (filter_narrows(query) || filters_stacks(query)))
        return filter_explain_empty(query, "allocations");
    return applies || !listing->groups.count ? NULL : error_no_data("%s", grouping->lack);
}

static struct number_cell figure(const struct heap_usage *usage, const struct heap_group *group,
                                 enum heap_weight weight, double amount)
{
    const bool is_known = heap_measures(usage, weight) && !(group->unmeasured >> weight & 1);
    return number_cell(is_known ? heap_whole(amount) : NOT_MEASURED);
}

/* Where nothing was sampled there may still have been some. */
static struct number_cell error_figure(const struct heap_usage *usage, enum heap_weight weight,
                                       const struct heap_group *group)
{
    const double granule = group->heaviest ? heap_site_granule(usage, group->heaviest)
                                           : (double)usage->interval_bytes[usage->source];
    const struct heap_amount amount = group->amounts[weight];
    if (usage->error_is_unknown)
        return number_cell(NOT_MEASURED);
    return figure(usage, group, weight, amount.bytes > 0 ? heap_amount_error(amount) : 5 * granule);
}

static const char *signed_size(struct arena *arena, double bytes)
{
    const char *sign = bytes < 0 ? "-" : bytes > 0 ? "+" : "";
    return arena_format(arena, "%s%s", sign, format_size(heap_whole(fabs(bytes))).text);
}

static struct heap_row row_of(struct heap_listing *listing, const struct heap_group *group)
{
    const struct heap_usage *usage = &listing->usage;
    const struct heap_amount *amounts = group->amounts;
    struct arena *arena = &listing->document->arena;
    return (struct heap_row){
        .alloc_bytes = figure(usage, group, HEAP_ALLOC, amounts[HEAP_ALLOC].bytes),
        .alloc_count = figure(usage, group, HEAP_ALLOC, amounts[HEAP_ALLOC].count),
        .live_bytes = figure(usage, group, HEAP_LIVE, amounts[HEAP_LIVE].bytes),
        .live_count = figure(usage, group, HEAP_LIVE, amounts[HEAP_LIVE].count),
        .peak_bytes = figure(usage, group, HEAP_PEAK, amounts[HEAP_PEAK].bytes),
        .temporary_count = number_cell(usage->measured & HEAP_MEASURES_TEMPORARY &&
                                               !(group->unmeasured >> HEAP_PEAK & 1)
                                           ? heap_whole(group->temporary_count)
                                           : NOT_MEASURED),
        .alloc_error_bytes = error_figure(usage, HEAP_ALLOC, group),
        .live_error_bytes = error_figure(usage, HEAP_LIVE, group),
        .peak_error_bytes = error_figure(usage, HEAP_PEAK, group),
        .alloc_error = error_text(arena, usage, amounts[HEAP_ALLOC]),
        .live_error = error_text(arena, usage, amounts[HEAP_LIVE]),
        .peak_error = error_text(arena, usage, amounts[HEAP_PEAK]),
        .growth_bytes = real_cell(group->has_census ? group->growth_bytes : NAN),
        .growth = group->has_census ? signed_size(arena, group->growth_bytes) : NULL,
        .source = heap_source_name(
            group->heaviest ? usage->heaps.items[group->heaviest->heap].source : usage->source),
    };
}

static struct table *create_table(struct heap_listing *listing,
                                  const struct heap_grouping *grouping)
{
    struct table *rows = table_create(&listing->document->arena, grouping->columns,
                                      grouping->is_histogram ? grouping->column_count : 0);
    TABLE_ADD_COLUMNS(rows, figure_columns);
    TABLE_ADD_COLUMNS(rows, place_columns);
    TABLE_ADD_COLUMNS(rows, detail_columns);
    if (!grouping->is_histogram && grouping->column_count)
        table_add_columns(rows, grouping->columns, grouping->column_count);
    if (listing->usage.source == HEAP_PAGE_FAULTS) {
        TABLE_COLUMN(rows, heap_row, alloc_bytes)->heading = "Touched";
        TABLE_COLUMN(rows, heap_row, alloc_count)->heading = "Pages";
    }
    return rows;
}

static void add_rows(struct heap_listing *listing, const struct heap_grouping *grouping,
                     size_t row_limit)
{
    struct table *rows = listing->document->rows = create_table(listing, grouping);
    double most_count = 0;
    VECTOR_EACH (group, &listing->groups)
        most_count = fmax(most_count, group->amounts[HEAP_ALLOC].count);
    listing->document->omitted_rows = listing->groups.count - MIN(listing->groups.count, row_limit);
    VECTOR_EACH (group, &listing->groups) {
        if (rows->row_count == row_limit)
            break;
        struct heap_row *row = TABLE_ADD(rows, heap_row, .source = NULL);
        *row = row_of(listing, group);
        row->count_pct = real_cell(100 * group->amounts[HEAP_ALLOC].count / most_count);
        grouping->label(listing, group->heaviest, row);
    }
}

struct heap_members {
    struct heap_row total;
    struct number_cell interval_bytes;
    struct number_cell peak_time_ns;
    struct number_cell resident_bytes;
    struct number_cell unseen_bytes;
};

#define TOTAL_COLUMN(member, type) PART_COLUMN(heap_members, total., member, NULL, type)

static const struct column member_columns[] = {
    TOTAL_COLUMN(source, COLUMN_TEXT),
    DATA_COLUMN(heap_members, interval_bytes, COLUMN_SIZE),
    TOTAL_COLUMN(alloc_bytes, COLUMN_SIZE),
    TOTAL_COLUMN(alloc_count, COLUMN_COUNT),
    TOTAL_COLUMN(live_bytes, COLUMN_SIZE),
    TOTAL_COLUMN(live_count, COLUMN_COUNT),
    TOTAL_COLUMN(peak_bytes, COLUMN_SIZE),
    TOTAL_COLUMN(temporary_count, COLUMN_COUNT),
    TOTAL_COLUMN(alloc_error_bytes, COLUMN_SIZE),
    TOTAL_COLUMN(live_error_bytes, COLUMN_SIZE),
    TOTAL_COLUMN(peak_error_bytes, COLUMN_SIZE),
    DATA_COLUMN(heap_members, peak_time_ns, COLUMN_DURATION),
    DATA_COLUMN(heap_members, resident_bytes, COLUMN_SIZE),
    DATA_COLUMN(heap_members, unseen_bytes, COLUMN_SIZE),
};

static void append_figure(struct buffer *title, struct number_cell bytes, const char *error,
                          const char *meaning)
{
    if (cell_known(bytes))
        buffer_printf(title, "%s%s%s%s %s", title->size ? ", " : "",
                      format_size(cell_number(bytes)).text, error && *error ? " " : "", error ?: "",
                      meaning);
}

/* A JVM's live objects have no peak, and so exceed it for another reason. */
static bool lives_add_up(const struct heap_usage *usage)
{
    VECTOR_EACH (heap, &usage->heaps)
        if (heap->source == HEAP_JAVA)
            return false;
    return usage->heaps.count > 1;
}

static void add_totals(struct heap_listing *listing)
{
    const struct heap_usage *usage = &listing->usage;
    struct document *document = listing->document;
    struct heap_group all = {0};
    VECTOR_EACH (group, &listing->groups)
        all.temporary_count += group->temporary_count;
    for (enum heap_weight weight = 0; weight < HEAP_WEIGHT_COUNT; weight++)
        all.amounts[weight] = heap_total(usage, weight);
    const struct heap_row total = row_of(listing, &all);
    *DOCUMENT_MEMBERS(document, heap_members, member_columns) = (struct heap_members){
        total, nonzero_cell(usage->interval_bytes[usage->source]), number_cell(usage->peak_ns),
        number_cell(usage->anonymous_bytes), number_cell(unseen_bytes(usage))};

    AUTO_BUFFER struct buffer title = {0};
    append_figure(&title, total.alloc_bytes, total.alloc_error,
                  usage->source == HEAP_PAGE_FAULTS ? "newly touched, judging by page faults"
                                                    : "allocated");
    append_figure(&title, total.peak_bytes, total.peak_error, "at the peak");
    append_figure(&title, total.live_bytes, total.live_error,
                  usage->source == HEAP_IMPORTED ? "live" : "live at the end");
    document->title = arena_string(&document->arena, buffer_string(&title));
    if (lives_add_up(usage) && cell_known(total.peak_bytes) && cell_known(total.live_bytes) &&
        cell_number(total.live_bytes) > cell_number(total.peak_bytes))
        document_footnote(document, "Live adds up what each process had at its own end, and so "
                                    "exceeds the peak, which is of one moment.");
}

static void listing_deinit(struct heap_listing *listing)
{
    heap_usage_deinit(&listing->usage);
    allocation_finder_deinit(&listing->finder);
    interner_deinit(&listing->class_names);
    vector_deinit(&listing->groups);
}

static struct error *build(const struct view_request *request, struct document *document)
{
    const struct heap_grouping *grouping = groupings;
    while (!string_equal(grouping->by, request->by))
        grouping++;
    CLEANUP(listing_deinit) struct heap_listing listing = {document, request->profile};
    allocation_finder_init(&listing.finder, request->profile);
    TRY(heap_usage_init(&listing.usage, request->query));
    if (!heap_weight_of(request->query->measure, &listing.order))
        listing.order = heap_measures(&listing.usage, HEAP_ALLOC)
                            ? heap_default_weight(request->profile)
                            : HEAP_LIVE;
    if (listing.order == HEAP_LEAK)
        listing.order = HEAP_LIVE;
    TRY(form_groups(&listing, grouping));
    add_rows(&listing, grouping, request->row_limit);
    add_totals(&listing);
    explain_heap(document, &listing.usage);
    return NULL;
}

const struct view heap_view = {
    .name = "heap",
    .summary = "memory allocated, live, at the peak and short-lived; --weight orders it",
    .by = "site|function|size|thread|class",
    .weights = AMOUNT_WEIGHTS,
    .weight_keys = "alloc|live|peak",
    .text_rows = 25,
    .build = build,
};
