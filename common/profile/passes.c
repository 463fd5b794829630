#include "common/profile/passes.h"

#include "common/profile/filter.h"
#include "common/profile/state.h"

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
    return id_map_get(&input->source->threads, id);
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
        mapped_file_release(&source->file, reader_offset(source->reader));
    return found;
}

static uint64_t weigh(const struct input_event *event, uint64_t period)
{
    if (event->weight_per_period == 1)
        return period;
    const double weight = (double)period * event->weight_per_period + 0.5;
    return weight < 0x1p63 ? (uint64_t)weight : INT64_MAX;
}

bool input_select_sample(const struct profile *profile, const struct input *input,
                         const struct input_event *event, const struct sample *stored,
                         struct profile_sample *sample)
{
    /* A sample with no frame at all still has a cost, which must stand somewhere. */
    sample->stack = stored->stack ? input_stack(input, stored->stack) : STACK_TRUNCATED;
    const uint32_t thread = input_thread(input, stored->thread);
    const enum selection selection = filter_stack(profile, sample->stack);
    if (profile->state->narrows &&
        (selection == SELECTION_OUT || !profile->threads.items[thread].selected ||
         !filter_time(profile, stored->time_ns) || !filter_cpu(profile, stored->cpu)))
        return false;
    sample->time_ns = stored->time_ns;
    sample->period = stored->period;
    sample->weight = weigh(event, stored->period);
    sample->input = input->index;
    sample->event = event->event;
    sample->thread = thread;
    sample->cpu = input->imported ? CPU_UNKNOWN : stored->cpu;
    sample->stitched = stored->stitched;
    sample->hidden = selection == SELECTION_HIDDEN;
    return true;
}

static void visit_batch(const struct profile *profile, const struct input *input,
                        struct sample_reader *batch, sample_visitor *visit, void *context)
{
    const struct input_event *event = input_find_event(input, batch->sample.event);
    for (struct profile_sample sample; sample_reader_next(batch);)
        if (input_select_sample(profile, input, event, &batch->sample, &sample))
            visit(context, &sample);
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
