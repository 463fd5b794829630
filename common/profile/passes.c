#include "common/profile/passes.h"

#include "common/format/system_records.h"
#include "common/profile/blocks.h"

uint32_t input_stack(const struct input *input, uint32_t id)
{
    return stack_ids_get(input->stack_ids, id);
}

uint32_t input_thread(const struct input *input, uint32_t id)
{
    return id_table_get(&input->source->threads, id, 0);
}

uint32_t input_module(const struct input *input, uint32_t id)
{
    return id_map_get(&input->source->modules, id);
}

const struct input_event *input_find_event(const struct input *input, uint32_t id)
{
    const uint32_t slot = id_map_get(&input->source->event_slots, id);
    return slot ? &input->source->events.items[slot - 1] : NULL;
}

bool input_has_event(const struct input *input, uint32_t event)
{
    VECTOR_EACH (each, &input->source->events)
        if (each->event == event)
            return true;
    return false;
}

void *input_decode(struct input *input, const struct schema *schema, struct bytes payload,
                   struct arena *arena)
{
    void *record = schema_decode(schema, payload, arena);
    input->source->malformed_records += !record;
    return record;
}

void input_pass_init(struct input_pass *pass, const struct input *input, record_types types,
                     atomic_size_t *turns)
{
    const struct input_source *source = input->source;
    *pass = (struct input_pass){reader_create_pass(source->reader, types, turns), source->file};
}

bool input_pass_next(struct input_pass *pass, struct record *record)
{
    const bool found = reader_next(pass->reader, record);
    if (found)
        input_file_release(&pass->pages, reader_offset(pass->reader));
    return found;
}

void input_pass_deinit(struct input_pass *pass)
{
    input_file_release(&pass->pages, SIZE_MAX);
    reader_destroy(pass->reader);
}

struct sample_pass {
    const struct sample_filter *filter;
    sample_visitor *visit;
    void *context;
};

static void visit_block(void *context, struct sample_block *block)
{
    const struct sample_pass *pass = context;
    const struct input *input = block->input;
    const double scale = block_scale(block, pass->filter);
    block_select(block, pass->filter);
    for (size_t i = 0; i < block->count; i++) {
        const struct sample *stored = &block->samples[i];
        const struct profile_sample sample = {
            .time_ns = axis_time_ns(input, stored->time_ns),
            .period = stored->period,
            .cost = {1 + stored->more_samples, weigh_period(stored->period, scale)},
            .data_address = stored->data_address,
            .input = input->index,
            .event = block->event->event,
            .thread = stored->thread,
            .cpu = input->header->lacks & LACKS_CPUS ? CPU_UNKNOWN : stored->cpu,
            .stack = stored->stack,
            .stitched = stored->stitched,
            .hidden = stack_selection(pass->filter, stored->stack) == SELECTION_HIDDEN,
        };
        pass->visit(pass->context, &sample);
    }
}

void profile_each_sample(const struct profile *profile, const struct sample_filter *filter,
                         uint32_t event, sample_visitor *visit, void *context)
{
    struct sample_pass pass = {filter, visit, context};
    VECTOR_EACH (input, &profile->inputs)
        if (input_window(filter, input).to_ns)
            input_each_block(profile, input, &(struct block_pass){event, visit_block, &pass});
}

void profile_each_record(const struct profile *profile, const struct record_handler *handlers,
                         size_t handler_count, void *context)
{
    const record_types without_stacks =
        RECORD_BIT(RECORD_SYSTEM_LAYOUT) | RECORD_BIT(RECORD_SYSTEM_SAMPLE);
    record_types types = 0;
    for (size_t i = 0; i < handler_count; i++)
        types |= RECORD_BIT(handlers[i].schema->type);
    CLEANUP(arena_deinit) struct arena scratch = {0};
    VECTOR_EACH (input, &profile->inputs) {
        if (!(reader_types(input->source->reader) & types))
            continue;
        AUTO_MAPPED_INPUT struct mapped_input mapped = {*input};
        if (input->source->is_summed) /* it has other stacks than those that the records mean */
            mapped.input.stack_ids = &mapped.own_ids;
        else if (types & ~without_stacks)
            mapped_input_init(&mapped, profile, input);
        AUTO_INPUT_PASS struct input_pass pass;
        input_pass_init(&pass, input, types, NULL);
        for (struct record record; input_pass_next(&pass, &record);) {
            const struct record_handler *handler = handlers;
            while (handler->schema->type != record.type)
                handler++;
            arena_reset(&scratch);
            const void *decoded = schema_decode(handler->schema, record.payload, &scratch);
            if (decoded)
                handler->visit(context, &mapped.input, decoded);
        }
    }
}

bool profile_has_records(const struct profile *profile, uint32_t type)
{
    VECTOR_EACH (input, &profile->inputs)
        if (reader_types(input->source->reader) & RECORD_BIT(type))
            return true;
    return false;
}
