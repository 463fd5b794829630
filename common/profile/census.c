/* Counts and sums the samples of new inputs, and finds what a period weighs. */
#include "common/profile/blocks.h"
#include "common/profile/cycle_time.h"
#include "common/profile/passes.h"

/* With all samples and periods below this, no sum of some of them can overflow. */
#define SUM_LIMIT (UINT64_C(1) << 63)

/* What is wrong with a stack. The first two pass on to those that it leads to. */
enum stack_fault {
    STACK_IS_TRUNCATED = 1,
    STACK_IS_DAMAGED = 2,
    STACK_IS_UNRESOLVED = 4,
};

struct event_count {
    __uint128_t samples, periods;
    uint64_t idle_periods;
    uint64_t largest_period;
    uint64_t last_ns;
};

/* One thread's count of one input. */
struct counter {
    struct event_count *events; /* as the input orders them */
    struct sum_adder *adder;    /* or NULL */
};

/* For the caller to free. */
static uint8_t *find_faults(const struct profile *profile)
{
    AUTO_FREE uint8_t *of_frame = NEW_ARRAY(uint8_t, profile->frames.count);
    for (size_t i = 0; i < profile->frames.count; i++) {
        const uint32_t function = frame_innermost(profile, &profile->frames.items[i])->function;
        if (profile->functions.items[function].flags & FUNCTION_UNNAMED)
            of_frame[i] = STACK_IS_UNRESOLVED;
    }
    of_frame[FUNCTION_TRUNCATED] |= STACK_IS_TRUNCATED;
    of_frame[FUNCTION_DAMAGED] |= STACK_IS_TRUNCATED | STACK_IS_DAMAGED;
    uint8_t *faults = NEW_ARRAY(uint8_t, profile->stacks.count);
    const struct stack *stacks = profile->stacks.items;
    for (size_t i = STACK_EMPTY + 1, count = profile->stacks.count; i < count; i++)
        faults[i] = (faults[stacks[i].parent] & ~STACK_IS_UNRESOLVED) | of_frame[stacks[i].frame];
    return faults;
}

static void count_faults(struct profile *profile)
{
    AUTO_FREE uint8_t *faults = find_faults(profile);
    for (size_t i = 1; i < profile->events.count; i++) {
        const struct event_sums *sums = &profile->state->sums.items[i];
        struct sample_census *census = &profile->events.items[i].census;
        *census = (struct sample_census){census->samples, .stitched = sums->stitched.samples};
        VECTOR_EACH (entry, &sums->by_stack) {
            const uint8_t found = faults[entry->stack];
            census->truncated += found & STACK_IS_TRUNCATED ? entry->cost.samples : 0;
            census->damaged += found & STACK_IS_DAMAGED ? entry->cost.samples : 0;
            census->unresolved += found & STACK_IS_UNRESOLVED ? entry->cost.samples : 0;
        }
    }
}

static void count_samples(struct event_count *count, const struct sample_block *block)
{
    __uint128_t more_samples = 0, periods = 0;
    uint64_t largest_period = count->largest_period, last_ns = count->last_ns;
    for (const struct sample *sample = block->samples, *end = sample + block->count; sample < end;
         sample++) {
        if (sample->period > largest_period)
            largest_period = MAX(largest_period, sample->period / (1 + sample->more_samples));
        more_samples += sample->more_samples;
        periods += sample->period;
        last_ns = MAX(last_ns, sample->time_ns);
    }
    count->samples += block->count + more_samples;
    count->periods += periods;
    count->largest_period = largest_period;
    count->last_ns = last_ns;
}

static uint64_t sum_idle_periods(const struct sample_block *block)
{
    const struct header_record *header = block->input->header;
    if (block->event->role != EVENT_CYCLES || header->target_kind != TARGET_SYSTEM ||
        header->lacks & LACKS_THREADS)
        return 0;
    uint64_t sum = 0;
    for (const struct sample *at = block->samples; at < block->samples + block->count; at++)
        sum += at->thread && !block->profile->threads.items[at->thread].tid ? at->period : 0;
    return sum;
}

static void count_block(void *context, struct sample_block *block)
{
    const struct counter *counter = context;
    struct event_count *count = &counter->events[block->event - block->input->source->events.items];
    count_samples(count, block);
    count->idle_periods += sum_idle_periods(block);
    if (counter->adder)
        sum_block(counter->adder, block);
}

static void count_stored(void *context, const struct input *input, const struct input_event *event,
                         const struct sums_record *record)
{
    const struct counter *counter = context;
    counter->events[event - input->source->events.items] =
        (struct event_count){record->samples, record->periods, record->idle_periods,
                             record->largest_period, record->last_ns};
    if (counter->adder)
        add_stored_sums(counter->adder, input, event, record);
}

static struct error *book_count(struct profile *profile, struct input *input, size_t slot,
                                const struct event_count *count)
{
    struct input_event *own = &input->source->events.items[slot];
    struct event *event = &profile->events.items[own->event];
    if (event->census.samples + count->samples >= SUM_LIMIT ||
        event->sampled_total + count->periods >= SUM_LIMIT)
        return error_failed("with %s, the samples of %s add up to more than the limit of 2^63. "
                            "No real profile does: check where it came from",
                            input->name, event->name);
    own->samples += (uint64_t)count->samples;
    own->period_sum += (uint64_t)count->periods;
    own->idle_period_sum += count->idle_periods;
    own->largest_period = MAX(own->largest_period, count->largest_period);
    own->last_ns = MAX(own->last_ns, count->last_ns);
    input->duration_ns = MAX(input->duration_ns, count->last_ns);
    event->sampled_total += (uint64_t)count->periods;
    event->largest_period = MAX(event->largest_period, count->largest_period);
    event->census.samples += (uint64_t)count->samples;
    return NULL;
}

struct counted_inputs {
    const struct profile *profile;
    struct summing *summing;     /* or NULL */
    struct event_count **counts; /* by input: of each event by one thread, and then by the other */
};

static void count_input(void *context, size_t index, size_t side)
{
    const struct counted_inputs *inputs = context;
    const struct input *input = &inputs->profile->inputs.items[index];
    const size_t events = input->source->events.count;
    struct sum_adder *adders = inputs->summing ? inputs->summing->adders : NULL;
    struct event_count *counts = inputs->counts[index] = NEW_ARRAY(struct event_count, 2 * events);
    struct counter first = {counts, adders ? &adders[side % BOTH_SIDES] : NULL};
    struct counter second = {counts + events, adders ? &adders[1] : NULL};
    const struct block_pass pass = {ALL_EVENTS, count_block, &first,
                                    side == BOTH_SIDES ? &second : NULL};
    input->source->malformed_records +=
        input->source->is_summed ? input_each_sums(inputs->profile, input, count_stored, &first)
                                 : input_each_block(inputs->profile, input, &pass);
}

static struct error *count_inputs(struct profile *profile, size_t first_input,
                                  struct summing *summing)
{
    AUTO_FREE struct event_count **counts = NEW_ARRAY(struct event_count *, profile->inputs.count);
    share_inputs(profile, first_input, count_input,
                 &(struct counted_inputs){profile, summing, counts});
    struct error *error = NULL;
    for (size_t i = first_input; i < profile->inputs.count; i++) {
        struct input *input = &profile->inputs.items[i];
        const size_t events = input->source->events.count;
        for (size_t slot = 0; slot < 2 * events && !error; slot++)
            error = book_count(profile, input, slot % events, &counts[i][slot]);
        free(counts[i]);
    }
    return error;
}

/* A hybrid CPU has a total for each kind of core. */
static uint64_t counted_total(const struct input *input, const struct input_event *event)
{
    double sum = -1;
    VECTOR_EACH (total, &input->status->totals)
        if (input_find_event(input, total->event) == event && total->running_ns)
            sum = MAX(sum, 0) +
                  (double)total->count * ((double)total->enabled_ns / (double)total->running_ns);
    return sum >= 0 && sum < 0x1p63 ? (uint64_t)sum : NOT_MEASURED;
}

static struct error *settle_event(struct profile *profile, uint32_t index)
{
    struct event *merged = &profile->events.items[index];
    const struct input *without_time = NULL;
    merged->total = 0;
    VECTOR_EACH (input, &profile->inputs) {
        struct input_event *event = NULL;
        VECTOR_EACH (each, &input->source->events)
            if (each->event == index)
                event = each;
        const uint64_t total =
            event && event->role == merged->role ? counted_total(input, event) : NOT_MEASURED;
        merged->total = sum_measured(merged->total, total);
        if (event && scale_to_time(profile, input, event))
            merged->is_cpu_time = true;
        else if (event)
            without_time = input;
    }
    if (merged->is_cpu_time && without_time)
        return error_failed("%s has no measured CPU time, so its samples cannot be weighed against "
                            "the others. Leave it out",
                            without_time->name);
    return NULL;
}

/* What a cycle weighs is known only once they have all been counted. */
static bool weights_are_known(const struct profile *profile, size_t first_input)
{
    for (size_t i = first_input; i < profile->inputs.count; i++) {
        const struct input *input = &profile->inputs.items[i];
        VECTOR_EACH (event, &input->source->events)
            if (event->role == EVENT_CYCLES && sampled_time_ns(input, event) != NOT_MEASURED)
                return false;
    }
    return true;
}

struct error *settle_inputs(struct profile *profile)
{
    static const struct sample_filter everything = {0};
    struct profile_state *state = profile->state;
    await_stacks(profile);
    const size_t first = state->settled_inputs;
    const bool in_one_pass = weights_are_known(profile, first);
    summing_prepare(&state->summing, profile, &everything);
    TRY(count_inputs(profile, first, in_one_pass ? &state->summing : NULL));
    for (size_t i = first; i < profile->inputs.count; i++)
        VECTOR_EACH (event, &profile->inputs.items[i].source->events)
            scale_to_time(profile, &profile->inputs.items[i], event);
    if (!in_one_pass)
        summing_add_inputs(&state->summing, profile, first);
    for (size_t i = first; i < profile->inputs.count; i++)
        release_stack_ids(profile, &profile->inputs.items[i]);
    state->settled_inputs = profile->inputs.count;
    state->unsettled_stack_ids = 0;
    return NULL;
}

struct error *take_census(struct profile *profile)
{
    TRY(settle_inputs(profile));
    summing_drain(&profile->state->summing, profile, &profile->state->sums);
    count_faults(profile);
    for (uint32_t i = 1; i < profile->events.count; i++)
        TRY(settle_event(profile, i));
    return NULL;
}
