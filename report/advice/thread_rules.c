/* How threads share the CPUs and the work. */
#include "common/query/filter.h"
#include "report/advice/phrases.h"

#define LEAST_SLEEPS 50
#define LONGEST_POLLING_SLEEP_NS (5 * NS_PER_MS)
#define LEAST_OWN_CPU_SHARE 0.7
#define LEAST_OWN_QUEUE_SHARE 0.5
#define SHORTEST_BUSY_TURN_NS 300e3
#define LEAST_QUOTA_USED 0.25
#define LEAST_SHARED_WORK_PCT 20
#define LEAST_WORKER_SAMPLES 10
#define LEAST_BOTTLENECK_SHARE 0.5

struct sleeps {
    struct evidence *evidence;
    struct site site;
    struct histogram lengths;
};

static void add_sleeps(void *context, const struct seen_waits *waits)
{
    struct sleeps *sleeps = context;
    if (waits->key.reason != WAIT_SLEEP || waits->selection != SELECTION_SHOWN)
        return;
    const struct site site =
        site_at(sleeps->evidence->profile,
                site_of_stack(&sleeps->evidence->off_cpu.catalog.sites, waits->key.stack));
    if (site.function == sleeps->site.function && site.line == sleeps->site.line)
        histogram_add(&sleeps->lengths, waits);
}

/* Not the mean: on a busy machine, some sleeps last far longer than was asked for. */
static uint64_t median_sleep_ns(struct evidence *evidence, struct site site)
{
    struct sleeps sleeps = {evidence, site};
    wait_pass(&evidence_off_cpu(evidence)->catalog, &(struct wait_visitor){.waits = add_sleeps},
              &sleeps);
    const uint64_t median_ns = histogram_percentile_ns(&sleeps.lengths, 50);
    histogram_deinit(&sleeps.lengths);
    return median_ns;
}

static bool find_polling(struct advice *advice, const struct rule *rule,
                         const struct site_cost *sleeps)
{
    struct evidence *evidence = &advice->evidence;
    const double slept_ns = fmin((double)sleeps->time_ns, evidence->duration_ns);
    const struct wait_place *place = &evidence_off_cpu(evidence)->places.items[sleeps->group];
    if (place->reason != WAIT_SLEEP || place->evidence != EVIDENCE_SLEEP ||
        sleeps->count < LEAST_SLEEPS || 100 * slept_ns < rule->least_pct * evidence->duration_ns)
        return false;
    const struct site site = site_at(evidence->profile, sleeps->location);
    const uint64_t median_ns = median_sleep_ns(evidence, site);
    if (median_ns > LONGEST_POLLING_SLEEP_NS)
        return false;
    const char *count = say_count(advice, (double)sleeps->count);
    const struct finding finding = {
        .rule = rule,
        .finding = say(advice, "%s looks like a polling loop: it took %s short sleeps.",
                       say_site(advice, site), count),
        .evidence =
            say(advice, "%s sleeps of typically %s, together %s in a run of %s.", count,
                say_time(advice, (double)median_ns), say_time(advice, (double)sleeps->time_ns),
                say_time(advice, evidence->duration_ns)),
        .suggestion =
            "If the loop waits for something to happen, block until it does: on a condition "
            "variable, a semaphore, or poll() on a descriptor. It then reacts at once, and "
            "costs nothing meanwhile. A loop that only keeps time is fine.",
        .more = point_to_view(advice, "waits", NULL, NULL),
        .site = site,
        .at_stake_ns = slept_ns,
        .share_pct = 100 * slept_ns / (slept_ns + evidence->cpu_ns),
    };
    advice_add(advice, &finding);
    return true;
}

static void check_sleep_polling(struct advice *advice, const struct rule *rule)
{
    const struct off_cpu *off_cpu = evidence_off_cpu(&advice->evidence);
    for (size_t i = 0; off_cpu && i < off_cpu->sites.sites.count; i++)
        if (find_polling(advice, rule, &off_cpu->sites.sites.items[i]))
            return;
}

/* The load, where its figures are those of the threads that the filters leave. */
static const struct system_load *whole_load(struct evidence *evidence)
{
    return evidence->is_whole ? evidence_load(evidence) : NULL;
}

static void check_throttling(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    const struct system_load *load = whole_load(evidence);
    if (!load || load->layout->quota_millicpus == NOT_MEASURED)
        return;
    const double quota_cpus = (double)load->layout->quota_millicpus / 1000;
    const double used_cpus = evidence->cpu_ns / evidence->duration_ns;
    const double periods = system_total(load, SYSTEM_QUOTA_PERIODS);
    const double throttled = system_total(load, SYSTEM_THROTTLED_PERIODS);
    const double held_ns = system_total(load, SYSTEM_THROTTLED_US) * (double)NS_PER_US;
    const double pct = 100 * held_ns / (held_ns + evidence->cpu_ns);
    if (!(pct >= rule->least_pct && throttled > 0 && used_cpus >= LEAST_QUOTA_USED * quota_cpus))
        return;
    const struct finding finding = {
        .rule = rule,
        .finding = say(advice, "The program is held back by its container's limit of %g CPUs.",
                       quota_cpus),
        .evidence = say(advice,
                        "Its cgroup ran out of quota in %s of %s periods, and was stopped for %s, "
                        "summed over CPUs. The program ran for %s.",
                        say_count(advice, throttled), say_count(advice, periods),
                        say_time(advice, held_ns), say_time(advice, evidence->cpu_ns)),
        .suggestion =
            "Raise the limit (cpu.max, docker --cpus, resources.limits.cpu in Kubernetes), or "
            "start no more busy threads than it allows.",
        .more = point_to_view(advice, "system", NULL, NULL),
        .at_stake_ns = held_ns,
        .share_pct = pct,
    };
    advice_add(advice, &finding);
}

/*
 * Other programs' load makes even sleepy threads queue. The crowd is the program's own if it fills
 * its CPUs, or if most of the machine's queue is its threads and they compute in long turns.
 */
static bool crowds_itself(const struct evidence *evidence, const struct system_load *load,
                          double ready_threads)
{
    const double capacity_ns = (double)load->layout->allowed_cpus * evidence->duration_ns;
    const double turn_ns = evidence->cpu_ns / system_total(load, SYSTEM_TARGET_SWITCHES);
    return evidence->cpu_ns >= LEAST_OWN_CPU_SHARE * capacity_ns ||
           (turn_ns >= SHORTEST_BUSY_TURN_NS &&
            ready_threads >=
                LEAST_OWN_QUEUE_SHARE * system_mean(load->whole, SYSTEM_RUNNABLE_TASKS));
}

static void check_oversubscription(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    const struct system_load *load = whole_load(evidence);
    if (!load || load->layout->allowed_cpus == NOT_MEASURED)
        return;
    const double cpus = (double)load->layout->allowed_cpus;
    const double queued_ns = evidence_runqueue_ns(evidence);
    const double ready = (evidence->cpu_ns + queued_ns) / evidence->duration_ns;
    /* What the threads would wait even on a machine of their own. */
    const double pct = 100 * (1 - cpus / ready);
    if (!(pct >= rule->least_pct) || !crowds_itself(evidence, load, ready) ||
        !evidence->has_samples)
        return;
    const char *room = say(advice, "%.0f %s", cpus, cpus == 1 ? "CPU" : "CPUs");
    const struct finding finding = {
        .rule = rule,
        .finding =
            say(advice, "Too many busy threads: on average %.1f compete for %s.", ready, room),
        .evidence = say(
            advice, "Together they ran for %s and stood in line for a CPU for %s, in a run of %s.",
            say_time(advice, evidence->cpu_ns), say_time(advice, queued_ns),
            say_time(advice, evidence->duration_ns)),
        .suggestion =
            say(advice,
                "Size the thread pool or the number of jobs to the %s that the program may use "
                "(nproc, sched_getaffinity), or give it more. Extra threads do no more work; "
                "they make each task take longer and evict each other's caches.",
                room),
        .more = point_to_view(advice, "system", NULL, NULL),
        .at_stake_ns = evidence->duration_ns * pct / 100,
    };
    advice_add(advice, &finding);
}

struct worker {
    double cpu_ns;
    double shared_ns; /* in the function that tells who does the same work */
    uint64_t samples;
    uint64_t first_ns, last_ns;
};

struct crew {
    struct evidence *evidence;
    uint32_t function;
    struct worker *workers; /* by thread */
};

static void add_sample(void *context, const struct profile_sample *sample)
{
    const struct crew *crew = context;
    const struct profile *profile = crew->evidence->profile;
    struct worker *worker = &crew->workers[sample->thread];
    worker->first_ns = worker->cpu_ns ? MIN(worker->first_ns, sample->time_ns) : sample->time_ns;
    worker->last_ns = MAX(worker->last_ns, sample->time_ns);
    worker->cpu_ns += (double)sample->cost.weight;
    worker->samples += sample->cost.samples;
    if (frame_outermost(profile, stack_frame(profile, sample->stack))->function == crew->function)
        worker->shared_ns += (double)sample->cost.weight;
}

/* It does the busiest one's work, by more than stray samples, and began about when that did. */
static bool is_peer(const struct worker *worker, const struct worker *busiest)
{
    const uint64_t margin_ns = (busiest->last_ns - busiest->first_ns) / 4;
    return worker->samples >= LEAST_WORKER_SAMPLES &&
           worker->shared_ns / worker->cpu_ns >= busiest->shared_ns / busiest->cpu_ns / 2 &&
           worker->first_ns <= busiest->first_ns + margin_ns &&
           worker->last_ns + margin_ns >= busiest->first_ns;
}

struct work_spread {
    uint32_t busiest; /* thread */
    uint32_t count;
    double most_ns, least_ns, total_ns;
};

static struct work_spread measure_spread(struct evidence *evidence, uint32_t function)
{
    const struct profile *profile = evidence->profile;
    const struct thread *threads = profile->threads.items;
    AUTO_FREE struct worker *workers = NEW_ARRAY(struct worker, profile->threads.count);
    query_each_sample(evidence->query, evidence->query->event, add_sample,
                      &(struct crew){evidence, function, workers});
    struct work_spread spread = {.least_ns = INFINITY};
    for (uint32_t i = 0; i < profile->threads.count; i++)
        if (workers[i].shared_ns > workers[spread.busiest].shared_ns)
            spread.busiest = i;
    spread.most_ns = workers[spread.busiest].cpu_ns;
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        if (threads[i].first_of_process != threads[spread.busiest].first_of_process ||
            !is_peer(&workers[i], &workers[spread.busiest]))
            continue;
        spread.count++;
        spread.total_ns += workers[i].cpu_ns;
        spread.least_ns = fmin(spread.least_ns, workers[i].cpu_ns);
    }
    return spread;
}

static void check_imbalance(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    const struct system_load *load = whole_load(evidence);
    const struct function_match *hottest = evidence->hot.items;
    if (!load || !evidence->hot.count || evidence->profile->threads.count <= 2 ||
        evidence_pct(evidence, hottest->self) < LEAST_SHARED_WORK_PCT ||
        evidence->profile->functions.items[hottest->function].language == LANGUAGE_PYTHON)
        return;
    const struct work_spread spread = measure_spread(evidence, hottest->function);
    const double mean_ns = spread.total_ns / spread.count;
    const double ideal_ns = fmax(mean_ns, spread.total_ns / (double)load->layout->allowed_cpus);
    const double stretch = 1 + evidence_runqueue_ns(evidence) / evidence->cpu_ns;
    if (!(100 * (1 - mean_ns / spread.most_ns) >= rule->least_pct) || ideal_ns >= spread.most_ns ||
        spread.most_ns * stretch < LEAST_BOTTLENECK_SHARE * evidence->duration_ns)
        return;
    const struct thread *busiest = &evidence->profile->threads.items[spread.busiest];
    const char *function = say_function(advice, hottest->function);
    const struct finding finding = {
        .rule = rule,
        .finding = say(advice, "One of the %u threads that run %s does %.0f%% of their work.",
                       spread.count, function, 100 * spread.most_ns / spread.total_ns),
        .evidence = say(advice,
                        "Thread %u (%s) ran for %s, and the least busy for %s. Evenly shared, each "
                        "would have had %s.",
                        busiest->tid, busiest->name, say_time(advice, spread.most_ns),
                        say_time(advice, spread.least_ns), say_time(advice, mean_ns)),
        .suggestion =
            "The run lasts as long as its busiest thread. Cut the work into many small pieces, "
            "and let each thread take the next from a shared queue or counter "
            "(schedule(dynamic) in OpenMP).",
        .more = point_to_view(advice, "hotspots", "--by", "thread"),
        .site = site_of_function(evidence->profile, hottest->function),
        .at_stake_ns = spread.most_ns - ideal_ns,
        .share_pct = 100 * (1 - ideal_ns / spread.most_ns),
    };
    advice_add(advice, &finding);
}

const struct rule thread_rules[] = {
    {"sleep-polling", check_sleep_polling, 20, SEVERITY_BY_SHARE, NEEDS(&need_locks)},
    {"cpu-throttled", check_throttling, 10, SEVERITY_BY_SHARE, NEEDS(&need_load)},
    {"oversubscribed", check_oversubscription, 60, SEVERITY_MEDIUM,
     NEEDS(&need_samples, &need_load)},
    {"thread-imbalance", check_imbalance, 30, SEVERITY_BY_SHARE, NEEDS(&need_samples, &need_load)},
    {0},
};
