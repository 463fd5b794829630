#include "common/profile/blocks.h"

#include "common/profile/passes.h"

#include <assert.h>
#include <pthread.h>
#include <sched.h>

/* Under this, a second thread and its sums cost more than they save. */
#define SHARED_SAMPLE_BYTES MIB
#define SHARED_INPUTS 16

struct block_reader {
    const struct profile *profile;
    const struct input *input;
    const struct block_pass *pass;
    atomic_size_t *turns;
    void *context;
    uint64_t malformed;
};

static bool read_block(struct sample_block *block, struct sample_reader *batch)
{
    block->count = sample_reader_read(batch, block->samples, SAMPLE_BLOCK);
    const struct stack_ids stacks = *block->input->stack_ids;
    const struct id_table threads = block->input->source->threads;
    for (struct sample *sample = block->samples, *end = sample + block->count; sample < end;
         sample++) {
        /* A sample with no frame at all still has a cost, which must stand somewhere. */
        sample->stack = stack_ids_get(&stacks, MAX(sample->stack, STACK_TRUNCATED));
        sample->thread = id_table_get(&threads, sample->thread, 0);
    }
    return block->count;
}

static void *read_batches(void *context)
{
    struct block_reader *reader = context;
    const uint32_t wanted = reader->pass->event;
    AUTO_INPUT_PASS struct input_pass pass;
    input_pass_init(&pass, reader->input, RECORD_BIT(RECORD_SAMPLES), reader->turns);
    struct sample_block block = {reader->profile, reader->input};
    for (struct record record; input_pass_next(&pass, &record);) {
        struct sample_reader batch = sample_reader_over(record.payload);
        block.event = input_find_event(reader->input, batch.sample.event);
        if (block.event && (wanted == ALL_EVENTS || wanted == block.event->event))
            while (read_block(&block, &batch))
                reader->pass->visit(reader->context, &block);
        reader->malformed += batch.cursor.failed;
    }
    return NULL;
}

bool has_second_cpu(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof(cpus), &cpus) != 0 || CPU_COUNT(&cpus) > 1;
}

static bool is_worth_sharing(const struct input *input)
{
    return reader_sample_bytes(input->source->reader) >= SHARED_SAMPLE_BYTES && has_second_cpu();
}

struct input_share {
    atomic_size_t *next;
    size_t end, side;
    input_visitor *visit;
    void *context;
};

static void *visit_share(void *argument)
{
    const struct input_share *share = argument;
    for (size_t index; (index = atomic_fetch_add(share->next, 1)) < share->end;)
        share->visit(share->context, index, share->side);
    return NULL;
}

void share_inputs(const struct profile *profile, size_t first_input, input_visitor *visit,
                  void *context)
{
    atomic_size_t next = first_input;
    const size_t end = profile->inputs.count;
    struct input_share second = {&next, end, 1, visit, context};
    pthread_t thread;
    const bool shared = end - first_input >= SHARED_INPUTS && has_second_cpu() &&
                        pthread_create(&thread, NULL, visit_share, &second) == 0;
    visit_share(&(struct input_share){&next, end, shared ? 0 : BOTH_SIDES, visit, context});
    if (shared)
        pthread_join(thread, NULL);
}

uint64_t input_each_block(const struct profile *profile, const struct input *input,
                          const struct block_pass *pass)
{
    assert(!input->source->is_summed);
    AUTO_MAPPED_INPUT struct mapped_input mapped;
    mapped_input_init(&mapped, profile, input);
    atomic_size_t turns = 0;
    struct block_reader first = {profile, &mapped.input, pass, &turns, pass->context};
    struct block_reader second = {profile, &mapped.input, pass, &turns, pass->second_context};
    pthread_t thread;
    const bool shared = pass->second_context && is_worth_sharing(input) &&
                        pthread_create(&thread, NULL, read_batches, &second) == 0;
    read_batches(&first);
    if (shared)
        pthread_join(thread, NULL);
    return first.malformed + second.malformed;
}

void block_select(struct sample_block *block, const struct sample_filter *filter)
{
    if (is_outdated(filter, block->profile, block->input, block->event->event))
        block->count = 0;
    if (!filter->stacks && !filter->threads && !filter->cpus.count && !filter->windows)
        return;
    const struct time_window window = input_window(filter, block->input);
    size_t kept = 0;
    for (size_t i = 0; i < block->count; i++) {
        const struct sample *sample = &block->samples[i];
        if (sample->time_ns >= window.from_ns && sample->time_ns < window.to_ns &&
            thread_is_selected(filter, sample->thread) && cpu_is_selected(filter, sample->cpu) &&
            stack_selection(filter, sample->stack) != SELECTION_OUT)
            block->samples[kept++] = *sample;
    }
    block->count = kept;
}
