/* Threads that take turns at running Python code, as the CPU samples alone show it. */
#include "common/locks/gil_holders.h"
#include "common/query/filter.h"
#include "report/advice/phrases.h"

#define SLICE_NS (100 * NS_PER_MS)
#define LEAST_BUSY_SHARE 0.7
#define MOST_OF_ONE_THREAD 0.8

const char gil_remedy[] =
    "Only one thread runs Python code at a time, so more threads are no help to that code. Use "
    "processes (multiprocessing), or move the work into a library that releases the GIL.";

/* One process's time in Python code, during one slice. */
struct python_slice {
    uint64_t cpu_ns, busiest_ns;
};

struct python_turns {
    const struct profile *profile;
    VECTOR(struct python_slice) slices;
    struct id_map by_process; /* and slice */
    struct id_map thread_us;  /* by thread and slice */
};

static void add_sample(void *context, const struct profile_sample *sample)
{
    struct python_turns *turns = context;
    if (!stack_ends_in_python(turns->profile, sample->stack))
        return;
    const uint32_t index = (uint32_t)(sample->time_ns / SLICE_NS);
    const uint32_t process = turns->profile->threads.items[sample->thread].first_of_process;
    const uint32_t number = id_map_intern(&turns->by_process, key_pair(process, index),
                                          (uint32_t)turns->slices.count + 1);
    vector_resize(&turns->slices, MAX(turns->slices.count, number));
    const uint64_t key = key_pair(sample->thread, index);
    const uint32_t thread_us =
        id_map_get(&turns->thread_us, key) + (uint32_t)(sample->cost.weight / NS_PER_US);
    id_map_set(&turns->thread_us, key, MAX(thread_us, 1U));
    struct python_slice *slice = &turns->slices.items[number - 1];
    slice->cpu_ns += sample->cost.weight;
    slice->busiest_ns = MAX(slice->busiest_ns, thread_us * NS_PER_US);
}

/* The CPU time in the slices in which a process's threads shared one busy interpreter. */
static double shared_cpu_ns(const struct evidence *evidence)
{
    struct python_turns turns = {evidence->profile};
    query_each_sample(evidence->query, evidence->query->event, add_sample, &turns);
    double shared_ns = 0;
    VECTOR_EACH (slice, &turns.slices)
        if ((double)slice->cpu_ns >= LEAST_BUSY_SHARE * SLICE_NS &&
            (double)slice->busiest_ns <= MOST_OF_ONE_THREAD * (double)slice->cpu_ns)
            shared_ns += (double)slice->cpu_ns;
    vector_deinit(&turns.slices);
    id_map_deinit(&turns.by_process);
    id_map_deinit(&turns.thread_us);
    return shared_ns;
}

/* The costliest Python function; or 0. */
static uint32_t hottest_python(const struct evidence *evidence)
{
    VECTOR_EACH (match, &evidence->hot)
        if (evidence->profile->functions.items[match->function].language == LANGUAGE_PYTHON)
            return match->function;
    return 0;
}

static void check_gil_bound(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    const struct finding *waits = advice_find(advice, "runtime-lock");
    const uint32_t function = evidence->has_samples ? hottest_python(evidence) : 0;
    if (!function || (waits && waits->suggestion == gil_remedy))
        return;
    const struct system_load *load = evidence_load(evidence);
    if (load && load->layout->allowed_cpus == 1)
        return;
    const double shared_ns = shared_cpu_ns(evidence), pct = 100 * shared_ns / evidence->cpu_ns;
    if (!(pct >= rule->least_pct))
        return;
    const struct finding finding = {
        .rule = rule,
        .finding = "Threads take turns at running Python code, so together they get one CPU.",
        .evidence =
            say(advice,
                "For %s, %.0f%% of the CPU time, several threads of a process shared a busy "
                "interpreter. Its costliest function is %s. krecord --locks shows who "
                "waited for the GIL.",
                say_time(advice, shared_ns), fmin(pct, 100), say_function(advice, function)),
        .suggestion = gil_remedy,
        .more = point_to_view(advice, "hotspots", "--by", "thread"),
        .site = site_of_function(evidence->profile, function),
        .at_stake_ns = shared_ns / 2,
        .share_pct = pct / 2,
    };
    advice_add(advice, &finding);
}

const struct rule python_rules[] = {
    {"gil-bound", check_gil_bound, 30, SEVERITY_BY_SHARE, NEEDS(&need_samples)},
    {0},
};
