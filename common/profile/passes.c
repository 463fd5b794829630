#include "common/profile/passes.h"

#include "common/profile/selection.h"

uint32_t input_stack(const struct input *input, uint32_t id)
{
    return id_table_get(&input->source->stacks, id, STACK_DAMAGED);
}

uint32_t input_frame(const struct input *input, uint32_t id)
{
    return id_table_get(&input->source->frames, id, 0);
}

uint32_t input_thread(const struct input *input, uint32_t id)
{
    return id_table_get(&input->source->threads, id, 0);
}

uint32_t input_module(const struct input *input, uint32_t id)
{
    return id_map_get(&input->source->modules, id);
}

struct input_event *input_find_event(const struct input *input, uint32_t id)
{
    const uint32_t slot = id_map_get(&input->source->event_slots, id);
    return slot ? &input->source->events.items[slot - 1] : NULL;
}

uint32_t input_event(const struct input *input, uint32_t id)
{
    const struct input_event *event = input_find_event(input, id);
    return event ? event->event : 0;
}

void *input_decode(const struct input *input, const struct schema *schema, struct bytes payload,
                   struct arena *arena)
{
    void *record = schema_decode(schema, payload, arena);
    input->source->malformed_records += !record;
    return record;
}

bool input_next_record(const struct input *input, struct record *record)
{
    struct input_source *source = input->source;
    const bool found = reader_next(source->reader, record);
    if (found)
        input_file_release(&source->file, reader_offset(source->reader));
    return found;
}

size_t input_read_samples(const struct profile *profile, const struct input *input,
                          struct sample_reader *batch, const struct cost *costs,
                          struct sample samples[static SAMPLE_BLOCK])
{
    const size_t count = sample_reader_read(batch, samples, SAMPLE_BLOCK);
    const struct id_table stacks = input->source->stacks;
    const uint8_t *flags = profile->state->stack_flags.items;
    for (struct sample *sample = samples; sample < samples + count; sample++) {
        /* A sample with no frame at all still has a cost, which must stand somewhere. */
        sample->stack = id_table_get(&stacks, MAX(sample->stack, STACK_TRUNCATED), STACK_DAMAGED);
        __builtin_prefetch(&flags[sample->stack]);
        if (costs)
            __builtin_prefetch(&costs[sample->stack]);
    }
    return count;
}

static void visit_batch(const struct profile *profile, const struct input *input,
                        struct sample_reader *batch, sample_visitor *visit, void *context)
{
    const struct input_event *event = input_find_event(input, batch->sample.event);
    struct sample stored[SAMPLE_BLOCK];
    for (size_t count; (count = input_read_samples(profile, input, batch, NULL, stored));) {
        struct profile_sample sample;
        for (size_t i = 0; i < count; i++)
            if (input_select_sample(profile, input, event, &stored[i], &sample))
                visit(context, &sample);
    }
}

void profile_each_sample(const struct profile *profile, uint32_t event, sample_visitor *visit,
                         void *context)
{
    VECTOR_EACH (input, &profile->inputs) {
        input_begin_pass(profile, input, RECORD_BIT(RECORD_SAMPLES));
        for (struct record record; input_next_record(input, &record);) {
            struct sample_reader batch = sample_reader_over(record.payload);
            const uint32_t merged = input_event(input, batch.sample.event);
            if (merged && (event == ALL_EVENTS || event == merged))
                visit_batch(profile, input, &batch, visit, context);
        }
        input_end_pass(profile, input);
    }
}

void profile_each_record(const struct profile *profile, const struct record_handler *handlers,
                         size_t handler_count, void *context)
{
    record_types types = 0;
    for (size_t i = 0; i < handler_count; i++)
        types |= RECORD_BIT(handlers[i].schema->type);
    CLEANUP(arena_deinit) struct arena scratch = {0};
    VECTOR_EACH (input, &profile->inputs) {
        if (!(reader_types(input->source->reader) & types))
            continue;
        input_begin_pass(profile, input, types);
        for (struct record record; input_next_record(input, &record);) {
            const struct record_handler *handler = handlers;
            while (handler->schema->type != record.type)
                handler++;
            arena_reset(&scratch);
            const void *decoded = input_decode(input, handler->schema, record.payload, &scratch);
            if (decoded)
                handler->visit(context, input, decoded);
        }
        input_end_pass(profile, input);
    }
}

bool profile_has_records(const struct profile *profile, uint32_t type)
{
    VECTOR_EACH (input, &profile->inputs)
        if (reader_types(input->source->reader) & RECORD_BIT(type))
            return true;
    return false;
}
