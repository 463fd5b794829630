#include "common/locks/gil_holders.h"

#include "common/locks/wait_pass.h"
#include "common/profile/passes.h"

#include <math.h>

/* With very much waiting, moments grow longer to keep to about so many. */
#define MOMENT_LIMIT 500000

/* About the time between two samples, in one process whose threads waited then. */
struct gil_moment {
    uint32_t lock;
    double wait_ns;
    double python_ns, called_ns; /* of CPU time: in Python code, and in what that calls */
};

struct gil_study {
    struct contention *contention;
    const struct profile *profile;
    struct cost sampled;
    uint64_t waited_span_ns, moment_ns;
    VECTOR(struct gil_moment) moments;
    struct id_map by_place;
};

static bool is_python(const struct profile *profile, uint32_t stack)
{
    const struct location *location = frame_outermost(profile, stack_frame(profile, stack));
    return profile->functions.items[location->function].language == LANGUAGE_PYTHON;
}

bool stack_ends_in_python(const struct profile *profile, uint32_t stack)
{
    return stack > STACK_DAMAGED && is_python(profile, stack);
}

static bool stack_has_python(const struct profile *profile, uint32_t stack)
{
    while (stack > STACK_DAMAGED && !is_python(profile, stack))
        stack = profile->stacks.items[stack].parent;
    return stack > STACK_DAMAGED;
}

static bool is_unblamed(const struct gil_study *study, const struct seen_waits *waits)
{
    return waits->selection == SELECTION_SHOWN && waits->manner.timeout == TIMEOUT_EXPIRED &&
           waits->span_ns &&
           study->contention->catalog.groups.items[waits->group].runtime_lock == RUNTIME_LOCK_GIL;
}

static uint64_t place_of(const struct gil_study *study, uint32_t thread, uint64_t time_ns)
{
    return hash_number(study->profile->threads.items[thread].first_of_process) +
           time_ns / study->moment_ns;
}

static void measure_waits(void *context, const struct seen_waits *waits)
{
    struct gil_study *study = context;
    if (is_unblamed(study, waits))
        study->waited_span_ns += MIN(waits->span_ns, UINT64_MAX / 2 - study->waited_span_ns);
}

static void measure_sample(void *context, const struct profile_sample *sample)
{
    cost_add(&((struct gil_study *)context)->sampled, sample->cost);
}

static void spread_waits(void *context, const struct seen_waits *waits)
{
    struct gil_study *study = context;
    if (!is_unblamed(study, waits))
        return;
    const struct wait_times times = waits->times;
    const double density =
        (double)(times.wait_ns - times.runqueue_ns - times.spin_ns) / (double)waits->span_ns;
    const uint64_t span_ns = MIN(waits->span_ns, study->waited_span_ns);
    for (uint64_t done_ns = 0, part_ns; done_ns < span_ns; done_ns += part_ns) {
        const uint64_t time_ns = waits->start_ns + done_ns;
        part_ns = MIN(span_ns - done_ns, study->moment_ns - time_ns % study->moment_ns);
        const uint32_t number =
            id_map_intern(&study->by_place, place_of(study, waits->key.thread, time_ns),
                          (uint32_t)study->moments.count + 1);
        if (number > study->moments.count)
            vector_push(&study->moments, (struct gil_moment){waits->key.lock});
        study->moments.items[number - 1].wait_ns += density * (double)part_ns;
    }
}

static struct gil_moment *moment_of(const struct gil_study *study,
                                    const struct profile_sample *sample)
{
    const uint32_t number =
        id_map_get(&study->by_place, place_of(study, sample->thread, sample->time_ns));
    return number && stack_has_python(study->profile, sample->stack)
               ? &study->moments.items[number - 1]
               : NULL;
}

static void add_sample(void *context, const struct profile_sample *sample)
{
    const struct gil_study *study = context;
    struct gil_moment *moment = moment_of(study, sample);
    if (moment)
        *(is_python(study->profile, sample->stack) ? &moment->python_ns : &moment->called_ns) +=
            (double)sample->cost.weight;
}

/* C code is taken to hold the GIL for as much of a moment as no Python code ran. */
static void blame_sample(void *context, const struct profile_sample *sample)
{
    const struct gil_study *study = context;
    const struct gil_moment *moment = moment_of(study, sample);
    if (!moment || !sample->cost.weight)
        return;
    const double length_ns = fmax((double)study->moment_ns, moment->python_ns);
    const double holding = is_python(study->profile, sample->stack)
                               ? 1
                               : fmin(1, (length_ns - moment->python_ns) / moment->called_ns);
    const uint64_t blame_ns =
        (uint64_t)fmin(moment->wait_ns * holding * (double)sample->cost.weight / length_ns, 1e18);
    if (!blame_ns)
        return;
    study->contention->locks.items[moment->lock].blame_ns += blame_ns;
    site_costs_add(&study->contention->holders,
                   (struct site_cost){moment->lock, 0, sample->stack, 0, blame_ns});
}

static bool has_gil(const struct lock_catalog *catalog)
{
    VECTOR_EACH (group, &catalog->groups)
        if (group->runtime_lock == RUNTIME_LOCK_GIL)
            return true;
    return false;
}

static void visit_samples(struct gil_study *study, sample_visitor *visit)
{
    profile_each_sample(study->profile, &(struct sample_filter){0},
                        study->contention->catalog.query->event, visit, study);
}

void blame_gil_holders(struct contention *contention)
{
    const struct lock_catalog *catalog = &contention->catalog;
    const struct query *query = catalog->query;
    if (!has_gil(catalog) || !query->event || !query->sampled->is_cpu_time)
        return;
    struct gil_study study = {contention, catalog->profile};
    wait_pass(catalog, &(struct wait_visitor){measure_waits}, &study);
    visit_samples(&study, measure_sample);
    if (!study.sampled.samples)
        return;
    study.moment_ns =
        MAX(study.sampled.weight / study.sampled.samples, 1 + study.waited_span_ns / MOMENT_LIMIT);
    wait_pass(catalog, &(struct wait_visitor){spread_waits}, &study);
    visit_samples(&study, add_sample);
    visit_samples(&study, blame_sample);
    vector_deinit(&study.moments);
    id_map_deinit(&study.by_place);
}
