#include "common/pmu/counts.h"

#include "common/base/id_map.h"
#include "common/base/text.h"
#include "common/profile/passes.h"
#include "common/query/filter.h"

#include <math.h>

#define MOST_TIME_SLICES 40
/* Far above what a recorder writes. They bound the memory that a damaged file can claim. */
#define GROUP_LIMIT 256
#define GROUP_SIZE_LIMIT 64

struct loader {
    const struct query *query;
    const struct profile *profile;
    struct counts *counts;
    enum slicing slicing;
    bool needs_stacks;
    /* These three give an index plus one; the first two from an input and its own id. */
    struct id_map pmu_ids, group_ids, slice_ids;
    uint64_t longest_interval_ns;
    bool has_cpus, has_stacks, has_rows;
};

double multiplex_scale(double enabled_ns, double running_ns)
{
    return running_ns > 0 && enabled_ns > running_ns ? enabled_ns / running_ns : 1;
}

uint64_t whole_count(double estimate)
{
    return estimate >= 0 && estimate < 0x1p63 ? (uint64_t)round(estimate) : NOT_MEASURED;
}

static bool same_pmu(const struct pmu_record *a, const struct pmu_record *b)
{
    return string_equal(a->name, b->name) && a->vendor == b->vendor && a->family == b->family &&
           a->model == b->model && a->midr == b->midr && a->smt_active == b->smt_active &&
           a->any_thread == b->any_thread;
}

static void define_pmu(void *context, const struct input *input, const void *decoded)
{
    struct loader *loader = context;
    struct counts *counts = loader->counts;
    struct pmu_record record = *(const struct pmu_record *)decoded;
    uint32_t index = 0;
    while (index < counts->pmus.count && !same_pmu(&counts->pmus.items[index].record, &record))
        index++;
    if (index == GROUP_LIMIT)
        return;
    if (index == counts->pmus.count) {
        record.name = arena_string(&counts->arena, record.name);
        vector_push(&counts->pmus, (struct counted_pmu){record, cpu_model_find(&record)});
    }
    uint32_t *level = &counts->pmus.items[index].record.topdown_level;
    *level = MAX(*level, record.topdown_level);
    id_map_set(&loader->pmu_ids, key_pair(input->index, record.id), index + 1);
}

static bool same_group(const struct counted_group *group, uint32_t pmu,
                       const struct counter_group_record *record)
{
    bool same = group->pmu == pmu && group->names.count == record->counters.count;
    for (size_t i = 0; same && i < group->names.count; i++)
        same = string_equal(group->names.items[i], record->counters.items[i].name);
    return same;
}

static void add_group(struct counts *counts, uint32_t pmu,
                      const struct counter_group_record *record)
{
    struct counted_group group = {.pmu = pmu, .cycles = SIZE_MAX};
    for (size_t i = 0; i < record->counters.count; i++) {
        vector_push(&group.names, arena_string(&counts->arena, record->counters.items[i].name));
        if (string_equal(group.names.items[i], "cycles"))
            group.cycles = i;
    }
    vector_push(&counts->groups, group);
}

static void define_group(void *context, const struct input *input, const void *decoded)
{
    struct loader *loader = context;
    struct counts *counts = loader->counts;
    const struct counter_group_record *record = decoded;
    const uint32_t pmu = id_map_get(&loader->pmu_ids, key_pair(input->index, record->pmu));
    uint32_t index = 0;
    while (index < counts->groups.count &&
           !same_group(&counts->groups.items[index], pmu - 1, record))
        index++;
    if (!pmu || index == GROUP_LIMIT || record->counters.count > GROUP_SIZE_LIMIT)
        return;
    if (index == counts->groups.count)
        add_group(counts, pmu - 1, record);
    id_map_set(&loader->group_ids, key_pair(input->index, record->id), index + 1);
}

static void measure_interval(void *context, UNUSED const struct input *input, const void *decoded)
{
    struct loader *loader = context;
    const struct counts_record *record = decoded;
    if (record->to_ns > record->from_ns)
        loader->longest_interval_ns =
            MAX(loader->longest_interval_ns, record->to_ns - record->from_ns);
}

/* A round step, no finer than the counters were read: the first of 1, 2, 5, 10... that will do. */
static uint64_t choose_step(const struct loader *loader)
{
    const uint64_t span_ns = filter_duration_ns(loader->query);
    const uint64_t least_ns = MAX(span_ns / MOST_TIME_SLICES, loader->longest_interval_ns / 2);
    uint64_t step_ns = 100 * NS_PER_MS;
    for (uint32_t i = 0; step_ns < least_ns; i++)
        step_ns = i % 3 == 1 ? step_ns / 2 * 5 : step_ns * 2;
    return step_ns;
}

static struct slice *find_slice(struct loader *loader, uint64_t key)
{
    struct counts *counts = loader->counts;
    const uint32_t number = id_map_intern(&loader->slice_ids, key, counts->slices.count + 1);
    if (number > counts->slices.count)
        vector_push(&counts->slices,
                    (struct slice){.key = key,
                                   .groups = ARENA_NEW(&counts->arena, struct group_sum,
                                                       counts->groups.count)});
    return &counts->slices.items[number - 1];
}

static void add_row(struct loader *loader, uint64_t key, uint32_t group,
                    const struct count_row *row, double part)
{
    if (part <= 0)
        return;
    struct slice *slice = find_slice(loader, key);
    struct group_sum *sum = &slice->groups[group];
    if (!sum->counts)
        sum->counts = ARENA_NEW(&loader->counts->arena, double, row->counts.count);
    sum->enabled_ns += part * (double)row->enabled_ns;
    sum->running_ns += part * (double)row->running_ns;
    for (size_t i = 0; i < row->counts.count; i++)
        sum->counts[i] += part * (double)row->counts.items[i];
}

/* Spreads the row evenly over the steps that its interval touches. */
static void add_row_by_time(struct loader *loader, const struct input *input,
                            const struct counts_record *record, uint32_t group,
                            const struct count_row *row)
{
    const uint64_t step_ns = loader->counts->step_ns;
    const uint64_t end_ns = MIN(record->to_ns, loader->profile->duration_ns - input->offset_ns);
    for (uint64_t from_ns = record->from_ns; from_ns < end_ns;) {
        const uint64_t time_ns = axis_time_ns(input, from_ns);
        const uint64_t size_ns = MIN(step_ns - time_ns % step_ns, end_ns - from_ns);
        add_row(loader, time_ns - time_ns % step_ns, group, row,
                (double)filter_overlap_ns(loader->query, input, from_ns, from_ns + size_ns) /
                    (double)(end_ns - record->from_ns));
        from_ns += size_ns;
    }
}

static bool row_is_selected(const struct loader *loader, const struct input *input,
                            const struct count_row *row)
{
    const struct query *query = loader->query;
    if (query->options->cpus.count && (row->cpu > UINT32_MAX || !filter_cpu(query, row->cpu)))
        return false;
    if (row->thread && !filter_thread(query, input_thread(input, row->thread)))
        return false;
    return !loader->needs_stacks ||
           (row->stack && filter_stack(query, input_stack(input, row->stack)) == SELECTION_SHOWN);
}

static uint64_t row_key(const struct loader *loader, const struct input *input,
                        const struct count_row *row)
{
    const struct profile *profile = loader->profile;
    if (loader->slicing == SLICE_THREAD)
        return input_thread(input, row->thread);
    if (loader->slicing == SLICE_FUNCTION)
        return frame_outermost(profile, stack_frame(profile, input_stack(input, row->stack)))
            ->function;
    return 0;
}

static void add_rows(void *context, const struct input *input, const void *decoded)
{
    struct loader *loader = context;
    const struct counts_record *record = decoded;
    const double part = filter_share(loader->query, input, record->from_ns, record->to_ns);
    for (size_t i = 0; i < record->rows.count; i++) {
        const struct count_row *row = &record->rows.items[i];
        const uint32_t number = id_map_get(&loader->group_ids, key_pair(input->index, row->group));
        if (!number || loader->counts->groups.items[number - 1].names.count != row->counts.count)
            continue;
        loader->has_rows = true;
        loader->has_cpus |= row->cpu != NOT_MEASURED;
        loader->has_stacks |= row->stack != 0;
        if (!row_is_selected(loader, input, row))
            continue;
        if (loader->slicing == SLICE_TIME)
            add_row_by_time(loader, input, record, number - 1, row);
        else
            add_row(loader, row_key(loader, input, row), number - 1, row, part);
    }
}

double slice_cycles(const struct counts *counts, const struct slice *slice, uint32_t pmu)
{
    double cycles = 0;
    for (size_t i = 0; i < counts->groups.count; i++) {
        const struct counted_group *group = &counts->groups.items[i];
        if (group->pmu == pmu && group->cycles != SIZE_MAX && slice->groups[i].counts)
            cycles += slice->groups[i].counts[group->cycles];
    }
    return cycles;
}

static int compare_keys(const void *left, const void *right)
{
    const struct slice *a = left, *b = right;
    return COMPARE(a->key, b->key);
}

static int compare_cycles(const void *left, const void *right)
{
    const struct slice *a = left, *b = right;
    return COMPARE(b->cycles, a->cycles) ?: compare_keys(left, right);
}

static struct error *explain_no_slices(const struct loader *loader, bool from_shares)
{
    const struct profile *profile = loader->profile;
    if (loader->needs_stacks && !loader->has_stacks)
        return error_no_data("%s", profile_note(profile, NOTE_NO_TOPDOWN_FUNCTIONS)
                                       ?: "no counts were sampled by function. Record a longer "
                                          "run with 'krecord --topdown'");
    if (!loader->has_rows)
        return error_no_data("nothing was counted%s: the run was too short. Record a longer one",
                             from_shares ? " by thread" : "");
    if (loader->query->options->cpus.count && !loader->has_cpus)
        return error_no_data("only the totals of 'krecord -a' and '--cgroup' are counted by CPU. "
                             "Leave --cpu out");
    return error_no_data("the filters leave no counts");
}

static struct error *load(struct loader *loader)
{
    const struct profile *profile = loader->profile;
    struct counts *counts = loader->counts;
    loader->needs_stacks = loader->slicing == SLICE_FUNCTION || filters_stacks(loader->query);
    const bool from_shares =
        loader->needs_stacks || loader->slicing == SLICE_THREAD || filters_threads(loader->query);
    const struct schema *rows = from_shares ? &counter_shares_schema : &counter_totals_schema;

    const struct record_handler definitions[] = {
        {&pmu_schema, define_pmu}, {&counter_group_schema, define_group}, {rows, measure_interval}};
    profile_each_record(profile, definitions, loader->slicing == SLICE_TIME ? 3 : 2, loader);
    if (!counts->groups.count)
        return NULL;
    counts->step_ns = choose_step(loader);
    profile_each_record(profile, &(struct record_handler){rows, add_rows}, 1, loader);
    if (!counts->slices.count)
        return explain_no_slices(loader, from_shares);

    VECTOR_EACH (slice, &counts->slices) {
        for (uint32_t pmu = 0; pmu < counts->pmus.count; pmu++)
            slice->cycles += slice_cycles(counts, slice, pmu);
    }
    vector_sort(&counts->slices, loader->slicing == SLICE_TIME ? compare_keys : compare_cycles);
    return NULL;
}

struct error *counts_load(struct counts *counts, const struct query *query, enum slicing slicing)
{
    *counts = (struct counts){0};
    struct loader loader = {
        .query = query, .profile = query->profile, .counts = counts, .slicing = slicing};
    struct error *error = load(&loader);
    id_map_deinit(&loader.pmu_ids);
    id_map_deinit(&loader.group_ids);
    id_map_deinit(&loader.slice_ids);
    return error;
}

void counts_deinit(struct counts *counts)
{
    VECTOR_EACH (group, &counts->groups)
        vector_deinit(&group->names);
    vector_deinit(&counts->pmus);
    vector_deinit(&counts->groups);
    vector_deinit(&counts->slices);
    arena_deinit(&counts->arena);
}
