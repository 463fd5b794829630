#include "common/locks/wait_costs.h"

#include "common/locks/functions.h"
#include "common/profile/passes.h"

struct error *explain_blind_capture(const struct lock_catalog *catalog)
{
    const struct profile *profile = catalog->profile;
    const char *obstacle = profile_note(profile, "locks-not-preloaded");
    if (obstacle && catalog->functions.count == 1)
        return error_no_data("%s", obstacle);
    if (!(catalog->measures & MEASURES_LOCKS) && catalog->locks.count == 1 &&
        !profile_has_records(profile, RECORD_DEADLOCK))
        return error_no_data(
            "the recording shows when threads waited ('kreport waits'), but not for "
            "which lock. Attach as root, or launch with 'krecord --locks=exact'");
    return NULL;
}

struct piece_pass {
    const struct weighing *weighing;
    struct lock_catalog catalog;
    piece_visitor *visit;
    void *context;
};

/* What sets the two measures apart. */
struct weighing {
    uint64_t (*cost_ns)(const struct seen_waits *waits);
    /* Gives the piece its subject, and hands it on. */
    void (*give)(struct piece_pass *pass, const struct seen_waits *waits, struct cost_piece piece);
    const char *what;
    const char *absence;
    bool needs_roles; /* for cost_ns() */
};

static uint64_t off_cpu_ns(const struct seen_waits *waits)
{
    return waits->times.wait_ns - waits->times.spin_ns;
}

static uint64_t contended_ns(const struct seen_waits *waits)
{
    return waits->contends ? waits->times.wait_ns : 0;
}

static void give_by_reason(struct piece_pass *pass, const struct seen_waits *waits,
                           struct cost_piece piece)
{
    const uint64_t ready_ns = waits->times.runqueue_ns;
    piece.subject = wait_reason_name(waits->key.reason);
    piece.cost.weight -= ready_ns;
    pass->visit(pass->context, &piece);
    piece.subject = wait_reason_name(WAIT_RUNQUEUE);
    piece.cost = (struct cost){0, ready_ns};
    if (ready_ns)
        pass->visit(pass->context, &piece);
}

static void give_by_group(struct piece_pass *pass, const struct seen_waits *waits,
                          struct cost_piece piece)
{
    piece.subject = pass->catalog.groups.items[waits->group].name;
    pass->visit(pass->context, &piece);
}

static const struct weighing all_waits = {off_cpu_ns, give_by_reason, "waits",
                                          "no thread waited in this recording"};
static const struct weighing lock_waits = {
    contended_ns, give_by_group, "lock waits",
    "no thread waited for a lock in this recording. --weight wait shows all time off the CPU",
    .needs_roles = true};

struct wait_collection {
    const struct weighing *weighing;
    const struct query *query;
    cost_visitor *visit;
    void *context;
    struct cost base, shown;
};

static uint32_t stack_of(const struct seen_waits *waits)
{
    return MAX(waits->key.stack, STACK_TRUNCATED);
}

static enum selection selection_of(const struct query *query, const struct seen_waits *waits)
{
    return waits->selection == SELECTION_OUT ? SELECTION_OUT : filter_stack(query, stack_of(waits));
}

static void add_waits(void *context, const struct seen_waits *waits)
{
    struct wait_collection *collection = context;
    const struct cost cost = {waits->count, collection->weighing->cost_ns(waits)};
    const enum selection selection = selection_of(collection->query, waits);
    if (!cost.weight || selection == SELECTION_OUT)
        return;
    cost_add(&collection->base, cost);
    if (selection != SELECTION_SHOWN)
        return;
    cost_add(&collection->shown, cost);
    collection->visit(collection->context, stack_of(waits), waits->key.thread, cost);
}

static struct error *collect(struct wait_collection *collection)
{
    const struct query *query = collection->query;
    AUTO_LOCK_CATALOG struct lock_catalog catalog;
    TRY(lock_catalog_init_unjudged(&catalog, query));
    if (collection->weighing->needs_roles)
        lock_catalog_judge(&catalog);
    wait_pass(&catalog, &(struct wait_visitor){.waits = add_waits}, collection);
    if (collection->shown.weight)
        return NULL;
    if (!collection->weighing->needs_roles) /* it may find locks where the recorder saw none */
        lock_catalog_judge(&catalog);
    TRY(explain_blind_capture(&catalog));
    if (filter_narrows(query) || collection->base.weight)
        return filter_explain_empty(query, collection->weighing->what);
    return error_no_data("%s", collection->weighing->absence);
}

struct wait_sums {
    struct cost_table table;
    size_t stack_count;
};

static void add_to_sums(void *context, uint32_t stack, UNUSED uint32_t thread, struct cost cost)
{
    struct wait_sums *sums = context;
    cost_table_reserve(&sums->table, 1, sums->stack_count);
    cost_add(cost_table_sum(&sums->table, stack), cost);
}

static struct error *sum_waits(struct stack_costs *costs, const struct query *query)
{
    struct wait_sums sums = {.stack_count = query->profile->stacks.count};
    struct wait_collection collection = {costs->measure->details, query, add_to_sums, &sums};
    struct error *error = collect(&collection);
    cost_tables_drain(&sums.table, 1, sums.stack_count, &costs->stacks);
    costs->base = collection.base;
    costs->shown = collection.shown;
    return error;
}

static void each_wait(const struct measure *measure, const struct query *query, cost_visitor *visit,
                      void *context)
{
    error_destroy(collect(&(struct wait_collection){measure->details, query, visit, context}));
}

static void give_piece(void *context, const struct seen_waits *waits)
{
    struct piece_pass *pass = context;
    const struct cost cost = {waits->count, pass->weighing->cost_ns(waits)};
    const enum selection selection = selection_of(pass->catalog.query, waits);
    if (cost.weight && selection != SELECTION_OUT)
        pass->weighing->give(
            pass, waits,
            (struct cost_piece){stack_of(waits), waits->key.thread, cost, waits->start_ns,
                                waits->span_ns, .hidden = selection != SELECTION_SHOWN,
                                .site = site_of_stack(&pass->catalog.sites, waits->key.stack)});
}

static void each_piece(const struct measure *measure, const struct query *query,
                       piece_visitor *visit, void *context)
{
    struct piece_pass pass = {measure->details, .visit = visit, .context = context};
    AUTO_ERROR struct error *error = lock_catalog_init(&pass.catalog, query);
    if (!error)
        wait_pass(&pass.catalog, &(struct wait_visitor){.waits = give_piece}, &pass);
    lock_catalog_deinit(&pass.catalog);
}

static bool has_waits(const struct profile *profile)
{
    return profile_has_records(profile, lock_capture_schema.type);
}

#define WAITED                                                                                \
    .unit = UNIT_NAME_NANOSECONDS, .quantity = &time_quantity, .is_counted = true,            \
    .is_amount = true, .items = "waits", .pprof_items = "contentions", .pprof_type = "delay", \
    .is_held = has_waits, .sum = sum_waits, .each = each_wait, .each_piece = each_piece

const struct measure wait_measure = {
    .name = "wait",
    .title = "Time off the CPU",
    .phrase = "off the CPU",
    .sum_phrase = "of waiting, summed over threads",
    .flame_title = "Where threads were off the CPU",
    .details = &all_waits,
    WAITED,
};

const struct measure lock_measure = {
    .name = "lock",
    .title = "Time waiting for locks",
    .phrase = "waiting for locks",
    .sum_phrase = "of waiting for locks, summed over threads",
    .flame_title = "Where threads waited for locks",
    .details = &lock_waits,
    WAITED,
};
