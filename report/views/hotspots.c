/* The flat profile. */
#include "report/views/hotspots.h"

#include "common/base/text.h"
#include "common/view/caption.h"
#include "report/views/grouping.h"
#include "report/views/views.h"

#include <ctype.h>

/* With fewer samples of either event, their ratio is noise. */
#define LEAST_SAMPLES_FOR_IPC 20

enum order {
    ORDER_SELF,
    ORDER_TOTAL
};

struct hotspots_options {
    enum order order;
};

static const struct option_spec options[] = {
    {"sort", 0, OPTION_CHOICE, offsetof(struct hotspots_options, order), "self|total",
     "by the cost of a row's own code (default), or with all that it calls"},
    {0},
};

/* People read the figures first, and scripts the name; so there are two sets of figures. */
static const struct column screen_columns[] = {
    SCREEN_COLUMN(hotspot_row, self_pct, "Self", COLUMN_PERCENT),
    SCREEN_COLUMN(hotspot_row, self_pct, "", COLUMN_BAR),
    SCREEN_COLUMN(hotspot_row, self_ns, "Time", COLUMN_DURATION),
    SCREEN_COLUMN(hotspot_row, screen_total_pct, "Total", COLUMN_PERCENT),
};

static const struct column data_columns[] = {
    DATA_COLUMN(hotspot_row, self_samples, COLUMN_COUNT),
    DATA_COLUMN(hotspot_row, self_pct, COLUMN_PERCENT),
    DATA_COLUMN(hotspot_row, total_samples, COLUMN_COUNT),
    DATA_COLUMN(hotspot_row, total_pct, COLUMN_PERCENT),
    DATA_COLUMN(hotspot_row, self_ns, COLUMN_DURATION),
    DATA_COLUMN(hotspot_row, total_ns, COLUMN_DURATION),
};

static const struct column language_columns[] = {DATA_COLUMN(hotspot_row, language, COLUMN_TEXT)};

struct ranking {
    const struct group *groups;
    enum order order;
};

static int compare_groups(const void *left, const void *right, void *context)
{
    const struct ranking *ranking = context;
    const uint32_t indexes[] = {*(const uint32_t *)left, *(const uint32_t *)right};
    const struct tally *a = &ranking->groups[indexes[0]].tally;
    const struct tally *b = &ranking->groups[indexes[1]].tally;
    const int by_self = COMPARE(b->self.weight, a->self.weight);
    const int by_total = COMPARE(b->total.weight, a->total.weight);
    if (by_self && (ranking->order == ORDER_SELF || !by_total))
        return by_self;
    return by_total ? by_total : COMPARE(indexes[0], indexes[1]);
}

static const char *language_of(const struct profile *profile, const struct group_example *example)
{
    static const char *const stated[] = {[LANGUAGE_JAVA] = "java",
                                         [LANGUAGE_PYTHON] = "python",
                                         [LANGUAGE_KERNEL] = "kernel",
                                         [LANGUAGE_JIT] = "jit"};
    static const char *const of_module[] = {[MODULE_ELF] = "native",
                                            [MODULE_KERNEL] = "kernel",
                                            [MODULE_VDSO] = "native",
                                            [MODULE_JIT] = "jit"};
    const uint32_t function = profile->locations.items[example->location].function;
    const enum language language = profile->functions.items[function].language;
    const enum module_kind kind = profile->modules.items[example->module].kind;
    if (language != LANGUAGE_OF_MODULE)
        return language < ARRAY_COUNT(stated) ? stated[language] : NULL;
    return kind < ARRAY_COUNT(of_module) ? of_module[kind] : NULL;
}

static void add_row(const struct view_request *request, const struct groups *groups,
                    const struct group *group, struct table *rows)
{
    const struct grouping *grouping = grouping_named(request->by);
    const struct stack_costs *costs = &groups->costs;
    const struct cost self = group->tally.self;
    const bool has_total = grouping->key_of_location != NULL;
    const struct cost total = has_total ? group->tally.total : self;
    struct hotspot_row *row = TABLE_ADD(
        rows, hotspot_row, .self_samples = number_cell(cost_samples(costs, self)),
        .self_pct = real_cell(cost_pct(costs, self)), .self_ns = number_cell(cost_ns(costs, self)),
        .total_samples = number_cell(cost_samples(costs, total)),
        .total_pct = real_cell(cost_pct(costs, total)),
        .total_ns = number_cell(cost_ns(costs, total)), .values = value_cells(self, total),
        .stitched_pct = real_cell(has_total ? cost_pct(costs, group->stitched) : NAN),
        .screen_total_pct = real_cell(has_total ? cost_pct(costs, total) : NAN));
    grouping->label(request->profile, &group->example, rows->arena, row);
    if (has_total)
        row->language = language_of(request->profile, &group->example);
}

/* "page-faults" gives "page_faults". Cycles and instructions have one key, however spelled. */
static const char *event_key(struct table *rows, const struct event *event)
{
    const char *name = event->role == EVENT_CYCLES         ? "cycles"
                       : event->role == EVENT_INSTRUCTIONS ? "instructions"
                                                           : event->name;
    char *key = arena_string(rows->arena, table_has_key(rows, name) ? event->name : name);
    for (char *at = key; *at; at++)
        if (!isalnum((unsigned char)*at))
            *at = '_';
    while (table_has_key(rows, key))
        key = arena_format(rows->arena, "%s_", key);
    return key;
}

static const struct cost *count_of(const struct profile *profile, const struct groups *groups,
                                   uint32_t group, size_t event)
{
    return &groups->counts.items[group * profile->events.count + event];
}

static void add_event_columns(const struct query *query, const struct groups *groups,
                              const uint32_t *order, struct document *document)
{
    const struct profile *profile = query->profile;
    struct table *rows = document->rows;
    size_t cycles = 0;
    size_t instructions = 0;
    AUTO_FREE struct number_column *columns =
        NEW_ARRAY(struct number_column, profile->events.count);
    for (size_t i = 1; i < profile->events.count; i++) {
        const struct event *event = &profile->events.items[i];
        /* Where a file states its units, an event that is no amount only counts the samples. */
        const struct measure *stated =
            *event->unit ? query_event_measure(query, (uint32_t)i) : NULL;
        if (event->role == EVENT_CLOCK || (stated && !stated->is_amount))
            continue;
        cycles = !cycles && event->role == EVENT_CYCLES ? i : cycles;
        instructions = !instructions && event->role == EVENT_INSTRUCTIONS ? i : instructions;
        const double scale = event_count_scale(query, event);
        if (isnan(scale))
            document_warn(document, "event-not-shared",
                          "the count of %s cannot be shared among the rows: too few of its samples "
                          "arrived, or they have no stacks for --focus and --ignore to look at",
                          event->name);
        columns[i] = table_add_number_column(rows, event_key(rows, event),
                                             stated == query->measure ? NULL : event->name,
                                             stated ? stated->quantity->column : COLUMN_MAGNITUDE);
        for (size_t row = 0; row < rows->row_count && !isnan(scale); row++)
            *row_number(rows->rows[row], columns[i]) = number_cell((uint64_t)fmin(
                0x1p63, (double)count_of(profile, groups, order[row], i)->weight * scale + 0.5));
    }
    if (!cycles || !instructions)
        return;
    static const struct column ipc_columns[] = {COLUMN(hotspot_row, ipc, "IPC", COLUMN_REAL)};
    TABLE_ADD_COLUMNS(rows, ipc_columns);
    for (size_t row = 0; row < rows->row_count; row++) {
        const struct number_cell above = *row_number(rows->rows[row], columns[instructions]);
        const struct number_cell below = *row_number(rows->rows[row], columns[cycles]);
        if (cell_known(above) && cell_known(below) &&
            count_of(profile, groups, order[row], cycles)->samples >= LEAST_SAMPLES_FOR_IPC &&
            count_of(profile, groups, order[row], instructions)->samples >= LEAST_SAMPLES_FOR_IPC)
            TABLE_AT(rows, hotspot_row, row)->ipc =
                real_cell((double)cell_number(above) / (double)cell_number(below));
    }
}

/* In the place of the time, where the event has no column of its own for people. */
static void show_values(struct table *rows, const struct query *query)
{
    const struct quantity *quantity = query->measure->quantity;
    if (quantity->is_time ||
        (query->measure == query->sampled && !*query->profile->events.items[query->event].unit))
        return;
    struct column column =
        SCREEN_COLUMN(hotspot_row, values.self_value, quantity->heading, COLUMN_COUNT);
    column.type = quantity->column;
    *TABLE_COLUMN(rows, hotspot_row, self_ns) = column;
}

/* --time can leave a part of some waits' time, and none of their count. */
static bool has_cost(struct tally tally)
{
    return tally.total.samples || tally.total.weight || tally.self.samples || tally.self.weight;
}

static struct error *build(const struct view_request *request, struct document *document)
{
    const struct hotspots_options *chosen = request->options;
    const struct grouping *grouping = grouping_named(request->by);
    CLEANUP(groups_deinit) struct groups groups;
    TRY(groups_collect(&groups, request->query, grouping));

    AUTO_VECTOR u32_vector order = {0};
    vector_reserve(&order, groups.list.count);
    for (uint32_t i = 0; i < groups.list.count; i++)
        if (has_cost(groups.list.items[i].tally))
            vector_push(&order, i);
    qsort_r(order.items, order.count, sizeof(uint32_t), compare_groups,
            &(struct ranking){groups.list.items, chosen->order});

    struct table *rows = DOCUMENT_ROWS(document, screen_columns);
    show_values(rows, request->query);
    table_add_columns(rows, grouping->columns, grouping->column_count);
    TABLE_ADD_COLUMNS(rows, data_columns);
    for (size_t i = 0; i < MIN(order.count, request->row_limit); i++)
        add_row(request, &groups, &groups.list.items[order.items[i]], rows);
    if (groups.counts.count)
        add_event_columns(request->query, &groups, order.items, document);
    TABLE_ADD_VALUES(rows, hotspot_row, values, request->query->measure);
    if (grouping->key_of_location) {
        TABLE_ADD_STITCHED(rows, hotspot_row);
        TABLE_ADD_COLUMNS(rows, language_columns);
    }
    document->omitted_rows = order.count - rows->row_count;
    document->title = costs_caption(&document->arena, request->query, &groups.costs);
    return NULL;
}

const struct view hotspots_view = {
    .name = "hotspots",
    .summary = "where the time goes: self and total cost",
    .by = GROUPING_CHOICES,
    .weights = ALL_WEIGHTS,
    .needs_only_calls = true,
    .text_rows = 30,
    .options = options,
    .options_size = sizeof(struct hotspots_options),
    .build = build,
};
