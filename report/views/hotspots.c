/* The flat profile. */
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
    {NULL, "Self", COLUMN_PERCENT},
    {NULL, "", COLUMN_BAR},
    {NULL, "Time", COLUMN_DURATION},
    {NULL, "Total", COLUMN_PERCENT},
};

enum {
    SELF_SAMPLES,
    SELF_PCT,
    TOTAL_SAMPLES,
    TOTAL_PCT,
    SELF_NS,
    TOTAL_NS
};
static const struct column data_columns[] = {
    [SELF_SAMPLES] = {"self_samples", NULL, COLUMN_COUNT},
    [SELF_PCT] = {"self_pct", NULL, COLUMN_PERCENT},
    [TOTAL_SAMPLES] = {"total_samples", NULL, COLUMN_COUNT},
    [TOTAL_PCT] = {"total_pct", NULL, COLUMN_PERCENT},
    [SELF_NS] = {"self_ns", NULL, COLUMN_DURATION},
    [TOTAL_NS] = {"total_ns", NULL, COLUMN_DURATION},
};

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

static size_t add_columns(struct table *table, const struct column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        table_add_column(table, columns[i]);
    return table->column_count - count;
}

static void add_row(const struct view_request *request, const struct groups *groups,
                    const struct group *group, struct table *rows)
{
    const struct grouping *grouping = grouping_named(request->by);
    const struct stack_costs *costs = &groups->costs;
    const struct cost self = group->tally.self;
    const bool has_total = grouping->key_of_location != NULL;
    const struct cost total = has_total ? group->tally.total : self;
    struct value *cells =
        TABLE_ROW(rows, value_real(cost_pct(costs, self)), value_real(cost_pct(costs, self)),
                  value_number(cost_ns(costs, self)),
                  has_total ? value_real(cost_pct(costs, total)) : VALUE_NULL);
    cells += ARRAY_COUNT(screen_columns);
    grouping->label(request->profile, &group->example, rows->arena, cells);
    cells += grouping->column_count;
    cells[SELF_SAMPLES] = value_number(self.samples);
    cells[SELF_PCT] = value_real(cost_pct(costs, self));
    cells[TOTAL_SAMPLES] = value_number(total.samples);
    cells[TOTAL_PCT] = value_real(cost_pct(costs, total));
    cells[SELF_NS] = value_number(cost_ns(costs, self));
    cells[TOTAL_NS] = value_number(cost_ns(costs, total));
}

/* "page-faults" gives "page_faults". Cycles and instructions have one key, however spelled. */
static const char *event_key(struct table *rows, const struct event *event)
{
    const char *name = event->role == EVENT_CYCLES         ? "cycles"
                       : event->role == EVENT_INSTRUCTIONS ? "instructions"
                                                           : event->name;
    char *key = arena_string(rows->arena, table_column(rows, name) ? event->name : name);
    for (char *at = key; *at; at++)
        if (!isalnum((unsigned char)*at))
            *at = '_';
    while (table_column(rows, key))
        key = arena_format(rows->arena, "%s_", key);
    return key;
}

static const struct event_sum *count_of(const struct profile *profile, const struct groups *groups,
                                        uint32_t group, size_t event)
{
    return &groups->counts.items[group * profile->events.count + event];
}

static void add_event_columns(const struct profile *profile, const struct groups *groups,
                              const uint32_t *order, struct document *document)
{
    struct table *rows = document->rows;
    size_t cycles = 0;
    size_t instructions = 0;
    for (size_t i = 1; i < profile->events.count; i++) {
        const struct event *event = &profile->events.items[i];
        if (event->role == EVENT_CLOCK)
            continue;
        cycles = !cycles && event->role == EVENT_CYCLES ? i : cycles;
        instructions = !instructions && event->role == EVENT_INSTRUCTIONS ? i : instructions;
        const double scale = event_count_scale(profile, event);
        if (isnan(scale))
            document_warn(document, "event-not-shared",
                          "the count of %s cannot be shared among the rows: too few of its samples "
                          "arrived, or they have no stacks for --focus and --ignore to look at",
                          event->name);
        const size_t column = table_add_column(
            rows, (struct column){event_key(rows, event), event->name, COLUMN_MAGNITUDE});
        for (size_t row = 0; row < rows->row_count && !isnan(scale); row++)
            rows->rows[row][column] = value_number((uint64_t)fmin(
                0x1p63, (double)count_of(profile, groups, order[row], i)->periods * scale + 0.5));
    }
    if (!cycles || !instructions)
        return;
    const size_t column = table_add_column(rows, (struct column){"ipc", "IPC", COLUMN_REAL});
    for (size_t row = 0; row < rows->row_count; row++) {
        const struct value above = table_get(rows, row, "instructions");
        const struct value below = table_get(rows, row, "cycles");
        if (above.present && below.present &&
            count_of(profile, groups, order[row], cycles)->samples >= LEAST_SAMPLES_FOR_IPC &&
            count_of(profile, groups, order[row], instructions)->samples >= LEAST_SAMPLES_FOR_IPC)
            rows->rows[row][column] = value_real((double)above.number / (double)below.number);
    }
}

static struct error *build(const struct view_request *request, struct document *document)
{
    const struct hotspots_options *chosen = request->options;
    const struct grouping *grouping = grouping_named(request->by);
    CLEANUP(groups_deinit) struct groups groups;
    TRY(groups_collect(&groups, request->profile, grouping, request->weight));

    AUTO_VECTOR u32_vector order = {0};
    vector_reserve(&order, groups.list.count);
    for (uint32_t i = 0; i < groups.list.count; i++)
        if (groups.list.items[i].tally.total.samples || groups.list.items[i].tally.self.samples)
            vector_push(&order, i);
    qsort_r(order.items, order.count, sizeof(uint32_t), compare_groups,
            &(struct ranking){groups.list.items, chosen->order});

    struct table *rows = DOCUMENT_ROWS(document, screen_columns);
    add_columns(rows, grouping->columns, grouping->column_count);
    add_columns(rows, data_columns, ARRAY_COUNT(data_columns));
    for (size_t i = 0; i < MIN(order.count, request->row_limit); i++)
        add_row(request, &groups, &groups.list.items[order.items[i]], rows);
    if (groups.counts.count)
        add_event_columns(request->profile, &groups, order.items, document);
    document->omitted_rows = order.count - rows->row_count;
    document->title = costs_caption(&document->arena, request->profile, &groups.costs);
    return NULL;
}

const struct view hotspots_view = {
    .name = "hotspots",
    .summary = "where the time goes: self and total cost",
    .by = GROUPING_CHOICES,
    .weighted = true,
    .text_rows = 30,
    .options = options,
    .options_size = sizeof(struct hotspots_options),
    .build = build,
};
