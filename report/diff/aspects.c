/* The aspects that two recordings can be compared by. */
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/heap/heap_costs.h"
#include "common/locks/contention.h"
#include "common/locks/functions.h"
#include "common/pmu/branch_sites.h"
#include "common/pmu/topdown.h"
#include "report/diff/heap_aspects.h"
#include "report/diff/time_aspects.h"

/* Fewer intervals than this say nothing of how a share varies. */
#define LEAST_INTERVALS 5

static bool has_build(const struct profile *profile, const struct module *module)
{
    VECTOR_EACH (candidate, &profile->modules)
        if (module->build_id.size && bytes_equal(candidate->build_id, module->build_id))
            return true;
    return false;
}

/* A name made of an address means nothing in another build, so such functions are pooled. */
struct item function_item(const struct profile *profile, const struct profile *other,
                          uint32_t index)
{
    const struct function *function = &profile->functions.items[index];
    const struct module *module = &profile->modules.items[function->module];
    const char *path = profile->files.items[function->file].path;
    struct item item = {function->name, module->name, path ? path_basename(path) : ""};
    const char *address = strrchr(function->name, '+');
    if ((function->flags & FUNCTION_UNNAMED) && !(address && has_build(other, module)))
        item = (struct item){"[unnamed code]", module->name, ""};
    item.in_kernel = module->kind == MODULE_KERNEL;
    return item;
}

static void add_functions(const struct profile *profile, const struct profile *other,
                          const struct stack_costs *costs, double scale, struct side *side)
{
    AUTO_FREE struct tally *tallies = tally_by_function(profile, costs);
    const double typical = typical_weight(costs);
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        if (!tallies[i].self.samples)
            continue;
        struct item item = function_item(profile, other, i);
        item.value = (double)tallies[i].self.weight * scale;
        item.events = estimate_of_cost(tallies[i].self, typical).events;
        side_add(side, item);
    }
    side->unit = typical * scale;
}

static struct error *load_functions(const struct query *query, const struct query *other,
                                    struct side *side)
{
    enum heap_weight weight;
    if (heap_weight_of(query->measure, &weight)) /* whose blocks are not its samples */
        return load_heap(query, other, side);
    AUTO_COSTS struct stack_costs costs = {0};
    TRY(stack_costs_collect(&costs, query, query->measure));
    add_functions(query->profile, other->profile, &costs, 1, side);
    side->is_uncounted = !query->measure->is_counted;
    return NULL;
}

static struct error *load_instructions(const struct query *query, const struct query *other,
                                       struct side *side)
{
    const struct profile *profile = query->profile;
    for (uint32_t i = 1; i < profile->events.count; i++) {
        const struct event *event = &profile->events.items[i];
        const double scale = event_count_scale(query, event);
        if (event->role != EVENT_INSTRUCTIONS || !event->census.samples || isnan(scale))
            continue;
        AUTO_COSTS struct stack_costs costs = {0};
        error_destroy(stack_costs_collect(&costs, query, query_event_measure(query, i)));
        add_functions(profile, other->profile, &costs, scale, side);
        return NULL;
    }
    return error_no_data("it has no usable samples of instructions, which krecord takes wherever "
                         "there is a PMU: see krecord --check");
}

/* A few long waits among many short ones are as uncertain as those few alone. */
static double effective_waits(const struct histogram *histogram)
{
    double sum = 0;
    double squares = 0;
    VECTOR_EACH (bucket, &histogram->buckets) {
        sum += bucket->total_ns;
        squares += bucket->count > 0 ? bucket->total_ns * bucket->total_ns / bucket->count : 0;
    }
    return squares > 0 ? sum * sum / squares : 1;
}

static struct error *load_locks(const struct query *query, UNUSED const struct query *other,
                                struct side *side)
{
    AUTO_CONTENTION struct contention contention;
    TRY(contention_init(&contention, query));
    VECTOR_EACH (cost, &contention.groups) {
        const struct lock_group *group = catalog_group_of(&contention.catalog, cost->lock);
        if (cost->idle || !cost->times.wait_ns)
            continue;
        side_add(side, (struct item){group->name, group->kind, "", (double)cost->times.wait_ns,
                                     effective_waits(&cost->histogram)});
    }
    return NULL;
}

static struct error *load_branches(const struct query *query, const struct query *other,
                                   struct side *side)
{
    AUTO_BRANCH_SITES struct branch_sites sites;
    const struct profile *profile = query->profile;
    TRY(branch_sites_load(&sites, query));
    struct branch_tally sum = {0};
    VECTOR_EACH (site, &sites.sites)
        branch_tally_add(&sum, site->tally);
    side->unit = fmax(1, (double)sum.executed / (double)MAX(sum.sightings, 1));
    side->source = branch_source_name(sites.source);
    VECTOR_EACH (site, &sites.sites) {
        const struct frame *frame = &profile->frames.items[site->frame];
        struct item item =
            function_item(profile, other->profile, frame_innermost(profile, frame)->function);
        item.value = (double)site->tally.mispredicted;
        item.events = item.value / side->unit;
        if (site->tally.mispredicted)
            side_add(side, item);
    }
    return NULL;
}

/* From how the share varies between the recording's intervals. */
static double standard_error(const struct counts *intervals, const struct topdown_node *node)
{
    double count = 0;
    double squares = 0;
    VECTOR_EACH (slice, &intervals->slices) {
        AUTO_TOPDOWN struct topdown part;
        topdown_init(&part, &(struct figure_source){intervals, slice});
        const double deviation = topdown_figure(&part, node->metric->name) - node->pct;
        count += !isnan(deviation);
        squares += isnan(deviation) ? 0 : deviation * deviation;
    }
    return count >= LEAST_INTERVALS ? sqrt(squares / (count - 1) / count) : NAN;
}

static struct error *load_topdown(const struct query *query, UNUSED const struct query *other,
                                  struct side *side)
{
    AUTO_COUNTS struct counts whole;
    TRY(topdown_counts_load(&whole, query, SLICE_WHOLE));
    AUTO_COUNTS struct counts intervals;
    TRY(topdown_counts_load(&intervals, query, SLICE_TIME));
    if (!whole.slices.count)
        return error_no_data("the filters leave no top-down counts");
    AUTO_TOPDOWN struct topdown topdown;
    topdown_init(&topdown, &(struct figure_source){&whole, whole.slices.items});
    if (!topdown.nodes.count)
        return error_no_data("%s", topdown.refusal ? topdown.refusal
                                                   : "its CPU has no counters for a top-down tree");
    VECTOR_EACH (node, &topdown.nodes) {
        const struct metric *parent = metric_parent(node->metric);
        if (!isnan(node->pct))
            side_add(side, (struct item){node->metric->name, parent ? parent->name : "", "",
                                         node->pct, 0, standard_error(&intervals, node)});
    }
    return NULL;
}

/* clang-format off */
#define LABEL_COLUMNS(name_key, name_heading, type, group_key, group_heading) \
    KEYED_COLUMN(diff_row, name, name_key, name_heading, type), \
    KEYED_COLUMN(diff_row, group, group_key, group_heading, COLUMN_TEXT)
#define FUNCTION_COLUMNS LABEL_COLUMNS("function", "Function", COLUMN_FUNCTION, "module", "Module")
#define VALUE_COLUMNS(unit, type) KEYED_COLUMN(diff_row, old_amount, "old_" unit, "Old", type), \
    KEYED_COLUMN(diff_row, new_amount, "new_" unit, "New", type)
const struct aspect diff_aspects[] = {
    {"function", "CPU time", FUNCTION_COLUMNS, VALUE_COLUMNS("ns", COLUMN_DURATION),
     .noise_factor = 1, .load = load_functions, .follows_weight = true, .absence_is_zero = true},
    {"instructions", "Instructions", FUNCTION_COLUMNS, VALUE_COLUMNS("count", COLUMN_MAGNITUDE),
     .noise_factor = 0.5, .load = load_instructions},
    {"lock", "Lock waits", LABEL_COLUMNS("lock", "Lock", COLUMN_FUNCTION, "kind", "Kind"),
     VALUE_COLUMNS("ns", COLUMN_DURATION), .noise_factor = 10, .load = load_locks},
    {"topdown", "Top-down shares", LABEL_COLUMNS("metric", "Metric", COLUMN_TEXT, "parent", "Part of"),
     COLUMN(diff_row, old_pct, "Old", COLUMN_PERCENT), COLUMN(diff_row, new_pct, "New", COLUMN_PERCENT),
     .is_share = true, .noise_factor = 1, .load = load_topdown},
    {"branch", "Mispredicts", FUNCTION_COLUMNS, VALUE_COLUMNS("count", COLUMN_MAGNITUDE),
     .noise_factor = 1, .load = load_branches},
    {"heap", "Memory allocated", FUNCTION_COLUMNS, VALUE_COLUMNS("bytes", COLUMN_SIZE),
     .noise_factor = 0.5, .load = load_heap},
    {"heap-peak", "Memory at the peak", FUNCTION_COLUMNS, VALUE_COLUMNS("bytes", COLUMN_SIZE),
     .noise_factor = 1, .load = load_heap_peak},
    {"heap-live", "Memory still live", FUNCTION_COLUMNS, VALUE_COLUMNS("bytes", COLUMN_SIZE),
     .noise_factor = 1, .load = load_heap_live},
    {"wall", "Wall time", LABEL_COLUMNS("measure", "Measure", COLUMN_TEXT, NULL, NULL),
     VALUE_COLUMNS("ns", COLUMN_DURATION), .noise_factor = 3, .load = load_wall, .is_one_figure = true},
    {"wait", "Time asleep", FUNCTION_COLUMNS, VALUE_COLUMNS("ns", COLUMN_DURATION),
     .noise_factor = 10, .load = load_waits},
    {0},
};
/* clang-format on */

const struct aspect *aspect_named(const char *by)
{
    const struct aspect *aspect = diff_aspects;
    while (!string_equal(aspect->by, by))
        aspect++;
    return aspect;
}

struct aspect aspect_for_measure(const struct aspect *aspect, const struct measure *measure)
{
    struct aspect fitted = *aspect;
    if (!aspect->follows_weight)
        return fitted;
    fitted.title = measure->title;
    fitted.old.type = fitted.new.type = measure->quantity->column;
    if (!measure->quantity->is_time) {
        fitted.old.key = "old_value";
        fitted.new.key = "new_value";
    }
    return fitted;
}
