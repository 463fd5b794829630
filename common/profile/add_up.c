/* The pass that counts and sums all samples. For a large input, two threads share its batches. */
#include "common/profile/selection.h"
#include "common/profile/sums.h"

#include <pthread.h>
#include <sched.h>

/* Under this, a second thread and its sums cost more than they save. */
#define SHARED_SAMPLE_BYTES MIB

struct pass {
    struct profile *profile;
    uint32_t what;
    struct input *input;
    pthread_mutex_t mutex; /* for the input's reader, and for the census */
    bool ended;
};

struct worker {
    struct pass *pass;
    struct sample_sums *sums; /* its own, or NULL */
};

struct batch_census {
    struct sample_census census;
    uint64_t period_sum, largest_period, last_ns;
};

static void count_block(const struct profile *profile, const struct sample *samples, size_t count,
                        struct batch_census *batch)
{
    const uint8_t *stack_flags = profile->state->stack_flags.items;
    struct batch_census sum = *batch;
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        const uint8_t flags = stack_flags[sample->stack];
        sum.census.truncated += (flags & (STACK_IS_TRUNCATED | STACK_IS_DAMAGED)) != 0;
        sum.census.damaged += (flags & STACK_IS_DAMAGED) != 0;
        sum.census.unresolved += (flags & STACK_IS_UNRESOLVED) != 0;
        sum.census.stitched += sample->stitched;
        sum.period_sum += sample->period;
        sum.largest_period = MAX(sum.largest_period, sample->period);
        sum.last_ns = MAX(sum.last_ns, sample->time_ns);
    }
    sum.census.samples += count;
    *batch = sum;
}

static void sum_block(const struct worker *worker, const struct input_event *event,
                      const struct sample *samples, size_t count)
{
    const struct profile *profile = worker->pass->profile;
    const struct input *input = worker->pass->input;
    struct sample_sums *sums = worker->sums;
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        struct profile_sample selected;
        if (input_select_sample(profile, input, event, sample, &selected))
            sums_add(sums, profile, &selected);
    }
}

static void book_census(struct pass *pass, struct input_event *event,
                        const struct batch_census *batch)
{
    event->samples += batch->census.samples;
    event->period_sum += batch->period_sum;
    event->largest_period = MAX(event->largest_period, batch->largest_period);
    pass->input->duration_ns = MAX(pass->input->duration_ns, batch->last_ns);
    if (event->event != pass->profile->event)
        return;
    struct sample_census *census = &pass->profile->census;
    census->samples += batch->census.samples;
    census->stitched += batch->census.stitched;
    census->truncated += batch->census.truncated;
    census->damaged += batch->census.damaged;
    census->unresolved += batch->census.unresolved;
}

static void add_batch(const struct worker *worker, struct bytes payload)
{
    struct pass *pass = worker->pass;
    struct sample_reader reader = sample_reader_over(payload);
    struct input_event *event = input_find_event(pass->input, reader.sample.event);
    const struct cost *costs = worker->sums ? worker->sums->costs.self : NULL;
    struct batch_census batch = {0};
    struct sample samples[SAMPLE_BLOCK];
    for (size_t count; event && (count = input_read_samples(pass->profile, pass->input, &reader,
                                                            costs, samples));) {
        if (pass->what & ADD_CENSUS)
            count_block(pass->profile, samples, count, &batch);
        if (worker->sums)
            sum_block(worker, event, samples, count);
    }
    if (!(pass->what & ADD_CENSUS))
        return;
    pthread_mutex_lock(&pass->mutex);
    pass->input->source->malformed_records += reader.cursor.failed;
    if (event)
        book_census(pass, event, &batch);
    pthread_mutex_unlock(&pass->mutex);
}

static bool take_batch(struct pass *pass, struct buffer *payload)
{
    struct record record;
    pthread_mutex_lock(&pass->mutex);
    const bool found = !pass->ended && input_next_record(pass->input, &record);
    pass->ended = !found;
    payload->size = 0;
    if (found)
        buffer_append(payload, record.payload.data, record.payload.size);
    pthread_mutex_unlock(&pass->mutex);
    return found;
}

static void *work(void *context)
{
    const struct worker *worker = context;
    AUTO_BUFFER struct buffer payload = {0};
    while (take_batch(worker->pass, &payload))
        add_batch(worker, buffer_bytes(&payload));
    return NULL;
}

static bool is_worth_sharing(const struct input *input)
{
    cpu_set_t cpus;
    return reader_sample_bytes(input->source->reader) >= SHARED_SAMPLE_BYTES &&
           (sched_getaffinity(0, sizeof(cpus), &cpus) != 0 || CPU_COUNT(&cpus) > 1);
}

void add_up_samples(struct profile *profile, uint32_t what)
{
    struct pass pass = {profile, what, .mutex = PTHREAD_MUTEX_INITIALIZER};
    struct worker first = {&pass, what & ADD_SUMS ? sums_create(profile) : NULL};
    struct worker second = {&pass};
    VECTOR_EACH (input, &profile->inputs) {
        pass.input = input;
        pass.ended = false;
        input_begin_pass(profile, input, RECORD_BIT(RECORD_SAMPLES));
        bool shared = is_worth_sharing(input);
        if (shared && first.sums && !second.sums)
            second.sums = sums_create(profile);
        pthread_t thread;
        shared = shared && pthread_create(&thread, NULL, work, &second) == 0;
        work(&first);
        if (shared)
            pthread_join(thread, NULL);
        input_end_pass(profile, input);
    }
    if (second.sums)
        sums_merge(first.sums, second.sums, profile);
    sums_destroy(second.sums);
    profile->state->sums = first.sums;
}
