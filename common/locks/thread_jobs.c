#include "common/locks/thread_jobs.h"

#include "common/base/buffer.h"
#include "common/base/text.h"
#include "common/locks/thread_times.h"

#include <ctype.h>

/* A stack with less of a thread's sleep, like that of a fork, does not tie it to others. */
#define LEAST_SLEEP_SHARE 0.05
/* Stacks that end alike for so many frames are the same, even if one was cut short. */
#define COMPARED_FRAMES 12

struct thread_habit {
    uint32_t family;   /* the number of its names without their digits */
    uint32_t peer;     /* a thread of the same job, or itself: they form a tree */
    uint32_t stack;    /* where it slept longest; failing that, any of its stacks */
    uint64_t stack_ns; /* of that sleep */
    uint64_t asleep_ns;
};

struct sleeping_place {
    uint32_t thread, stack;
    uint64_t asleep_ns;
};

struct job_search {
    struct thread_jobs *jobs;
    struct lock_catalog *catalog;
    const struct profile *profile;
    struct thread_habit *habits; /* by thread */
    VECTOR(struct sleeping_place) places;
    struct id_map place_numbers;
};

static const char *without_digits(struct interner *names, const char *name)
{
    AUTO_BUFFER struct buffer text = {0};
    for (const char *next = name; *next; next++)
        if (!isdigit((uint8_t)*next))
            buffer_append_byte(&text, (uint8_t)*next);
        else if (!isdigit((uint8_t)next[1]))
            buffer_append_byte(&text, '*');
    return interner_string(names, buffer_string(&text));
}

/* Cut to its innermost frame of the program's own; empty if it has none. */
static uint32_t own_part(const struct job_search *search, uint32_t stack)
{
    const struct profile *profile = search->profile;
    for (; stack; stack = profile->stacks.items[stack].parent) {
        const struct frame *frame = stack_frame(profile, stack);
        if (site_is_own(&search->catalog->sites, frame->first_location + frame->location_count - 1))
            break;
    }
    return stack;
}

static void note_stack(struct job_search *search, uint32_t thread, uint32_t stack)
{
    if (!search->habits[thread].stack)
        search->habits[thread].stack = own_part(search, stack);
}

static void on_waits(void *context, const struct seen_waits *waits)
{
    struct job_search *search = context;
    const uint32_t thread = waits->key.thread, stack = own_part(search, waits->key.stack);
    const uint64_t asleep_ns = waits_asleep_ns(waits);
    note_stack(search, thread, stack);
    if (!stack || !asleep_ns)
        return;
    const uint32_t number = id_map_intern(&search->place_numbers, key_pair(thread, stack),
                                          (uint32_t)search->places.count + 1);
    if (number > search->places.count)
        vector_push(&search->places, (struct sleeping_place){thread, stack});
    const uint64_t sum_ns = search->places.items[number - 1].asleep_ns += asleep_ns;
    struct thread_habit *habit = &search->habits[thread];
    habit->asleep_ns += asleep_ns;
    if (sum_ns > habit->stack_ns) {
        habit->stack = stack;
        habit->stack_ns = sum_ns;
    }
}

static void on_sample(void *context, const struct profile_sample *sample)
{
    struct job_search *search = context;
    note_stack(search, sample->thread, sample->stack);
    if (!sample->hidden && search->catalog->query->sampled->is_cpu_time)
        search->jobs->sampled_ns.items[sample->thread] += sample->cost.weight;
}

static uint32_t leader_of(struct thread_habit *habits, uint32_t thread)
{
    while (habits[thread].peer != thread)
        thread = habits[thread].peer = habits[habits[thread].peer].peer;
    return thread;
}

/* Gives the first thread of its family that came with this mark. */
static uint32_t first_with(struct job_search *search, struct id_map *firsts, uint32_t thread,
                           uint32_t mark)
{
    return id_map_intern(firsts, key_pair(search->habits[thread].family, mark), thread + 1) - 1;
}

static void unite(struct job_search *search, uint32_t thread, uint32_t other)
{
    const uint32_t a = leader_of(search->habits, thread), b = leader_of(search->habits, other);
    search->habits[MAX(a, b)].peer = MIN(a, b);
}

/* The program's own functions in the thread's stack, root first. */
static void own_functions(const struct job_search *search, uint32_t thread, u32_vector *functions)
{
    stack_locations(search->profile, search->habits[thread].stack, functions);
    size_t count = 0;
    VECTOR_EACH (location, functions) {
        const uint32_t function = site_at(search->profile, *location).function;
        if (function >= FUNCTION_FIRST_REAL && site_is_own(&search->catalog->sites, *location))
            functions->items[count++] = function;
    }
    functions->count = count;
}

static uint32_t ending_of(const struct profile *profile, struct interner *endings, uint32_t stack)
{
    uint32_t frames[COMPARED_FRAMES] = {0};
    for (size_t i = 0; i < COMPARED_FRAMES && stack; i++) {
        frames[i] = profile->stacks.items[stack].frame;
        stack = profile->stacks.items[stack].parent;
    }
    return interner_add(endings, frames, sizeof(frames));
}

static void unite_peers(struct job_search *search)
{
    CLEANUP(id_map_deinit) struct id_map by_ending = {0};
    CLEANUP(interner_deinit) struct interner endings = {0};
    VECTOR_EACH (place, &search->places)
        if ((double)place->asleep_ns >=
            LEAST_SLEEP_SHARE * (double)search->habits[place->thread].asleep_ns)
            unite(search, place->thread,
                  first_with(search, &by_ending, place->thread,
                             ending_of(search->profile, &endings, place->stack)));

    CLEANUP(id_map_deinit) struct id_map by_start = {0};
    AUTO_VECTOR u32_vector functions = {0};
    for (uint32_t thread = 0; thread < search->profile->threads.count; thread++) {
        own_functions(search, thread, &functions);
        const uint32_t first =
            first_with(search, &by_start, thread, functions.count ? functions.items[0] : 0);
        if (!search->habits[thread].asleep_ns || !search->habits[first].asleep_ns)
            unite(search, thread, first);
    }
}

static void add_member(struct thread_jobs *jobs, struct thread_job *job,
                       const struct thread *thread)
{
    if (!job->thread_count++)
        *job = (struct thread_job){thread->name, thread->process, NULL, 1, thread->pid};
    if (!string_equal(job->name, thread->name))
        job->name = without_digits(&jobs->names, thread->name);
    if (!string_equal(job->process, thread->process))
        job->process = without_digits(&jobs->names, thread->process);
    if (job->pid != thread->pid)
        job->pid = 0;
}

/* Each is named by the outermost function that the fewest jobs have. Unnamed ones do not count. */
static void name_jobs(const struct job_search *search, const u32_vector *leaders)
{
    const struct profile *profile = search->profile;
    AUTO_FREE uint32_t *job_counts = NEW_ARRAY(uint32_t, profile->functions.count);
    AUTO_VECTOR u32_vector functions = {0};
    VECTOR_EACH (leader, leaders) {
        own_functions(search, *leader, &functions);
        VECTOR_EACH (function, &functions)
            job_counts[*function]++;
    }
    for (size_t job = 0; job < leaders->count; job++) {
        own_functions(search, leaders->items[job], &functions);
        uint32_t fewest = UINT32_MAX;
        VECTOR_EACH (id, &functions) {
            const struct function *function = &profile->functions.items[*id];
            if (job_counts[*id] < fewest && !(function->flags & FUNCTION_UNNAMED) &&
                !string_equal(function->name, "_start")) {
                fewest = job_counts[*id];
                search->jobs->jobs.items[job].function = function->name;
            }
        }
    }
}

static void list_jobs(struct job_search *search)
{
    struct thread_jobs *jobs = search->jobs;
    AUTO_VECTOR u32_vector leaders = {0};
    for (uint32_t thread = 0; thread < search->profile->threads.count; thread++) {
        const uint32_t leader = leader_of(search->habits, thread);
        if (leader == thread) {
            vector_push(&leaders, thread);
            vector_push(&jobs->jobs, (struct thread_job){0});
        }
        vector_push(&jobs->job_of_thread, leader == thread ? (uint32_t)leaders.count - 1
                                                           : jobs->job_of_thread.items[leader]);
        add_member(jobs, &jobs->jobs.items[*vector_last(&jobs->job_of_thread)],
                   &search->profile->threads.items[thread]);
    }
    name_jobs(search, &leaders);
}

void thread_jobs_init(struct thread_jobs *jobs, struct lock_catalog *catalog)
{
    const struct profile *profile = catalog->profile;
    *jobs = (struct thread_jobs){0};
    vector_resize(&jobs->sampled_ns, profile->threads.count);
    AUTO_FREE struct thread_habit *habits = NEW_ARRAY(struct thread_habit, profile->threads.count);
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        const char *names[] = {without_digits(&jobs->names, profile->threads.items[i].name),
                               without_digits(&jobs->names, profile->threads.items[i].process)};
        habits[i] =
            (struct thread_habit){interner_add(&jobs->names, (void *)names, sizeof(names)), i};
    }
    struct job_search search = {jobs, catalog, profile, habits};
    wait_pass(catalog, &(struct wait_visitor){.waits = on_waits}, &search);
    if (catalog->query->event)
        query_each_sample(catalog->query, catalog->query->event, on_sample, &search);
    unite_peers(&search);
    list_jobs(&search);
    vector_deinit(&search.places);
    id_map_deinit(&search.place_numbers);
}

void thread_jobs_deinit(struct thread_jobs *jobs)
{
    vector_deinit(&jobs->jobs);
    vector_deinit(&jobs->job_of_thread);
    vector_deinit(&jobs->sampled_ns);
    interner_deinit(&jobs->names);
}
