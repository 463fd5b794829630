#include "common/profile/profile.h"

#include "common/base/text.h"
#include "common/profile/state.h"

#define WARNING_LIMIT 200

void profile_warn(struct profile *profile, const char *code, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    if (profile->warnings.count >= WARNING_LIMIT)
        return;
    struct interner *strings = &profile->state->strings;
    const struct warning warning = {interner_string(strings, code), interner_string(strings, text)};
    VECTOR_EACH (earlier, &profile->warnings)
        if (earlier->message == warning.message)
            return;
    vector_push(&profile->warnings, warning);
}

const char *profile_note(const struct profile *profile, const char *code)
{
    VECTOR_EACH (warning, &profile->warnings)
        if (string_equal(warning->code, code))
            return warning->message;
    return NULL;
}

bool module_is_jvm(const struct module *module)
{
    return string_equal(module->name, "libjvm.so");
}

bool profile_has_jvm(const struct profile *profile)
{
    VECTOR_EACH (module, &profile->modules)
        if (module_is_jvm(module))
            return true;
    return false;
}

const char *profile_name(const struct profile *profile)
{
    const struct input *first = profile->inputs.items;
    return string_equal(first->argument, "-") ? first->name : first->argument;
}

uint32_t profile_lacks(const struct profile *profile)
{
    uint32_t lacks = UINT32_MAX;
    VECTOR_EACH (input, &profile->inputs)
        lacks &= input->header->lacks;
    return lacks;
}

bool profile_tells_threads_apart(const struct profile *profile)
{
    for (size_t i = 2; i < profile->threads.count; i++)
        if (profile->threads.items[i].name != profile->threads.items[1].name)
            return true;
    return !(profile_lacks(profile) & LACKS_THREADS);
}

bool input_is_from_perf(const struct input *input)
{
    return string_equal(input->header->converted_from, "perf.data");
}

bool input_tells_method(const struct input *input)
{
    const char *format = input->header->converted_from;
    return !string_equal(format, "pprof") && !string_equal(format, "folded");
}

bool profile_is_one_series(const struct profile *profile)
{
    VECTOR_EACH (input, &profile->inputs)
        if (input->axis || input->first_of_host)
            return false;
    return true;
}

void stack_locations(const struct profile *profile, uint32_t stack, u32_vector *locations)
{
    size_t count = 0;
    for (uint32_t at = stack; at != STACK_EMPTY; at = profile->stacks.items[at].parent)
        count += stack_frame(profile, at)->location_count;
    vector_reserve(locations, count);
    locations->count = count;
    for (uint32_t at = stack; at != STACK_EMPTY; at = profile->stacks.items[at].parent) {
        const struct frame *frame = stack_frame(profile, at);
        for (uint32_t level = 0; level < frame->location_count; level++)
            locations->items[--count] = frame->first_location + level;
    }
}

struct profile *profile_create(const struct profile_options *options)
{
    static const char *const roots[FUNCTION_FIRST_REAL] = {"[unknown]", "[truncated]", "[damaged]"};
    struct profile *profile = NEW(struct profile);
    profile->options = options;
    profile->state = NEW(struct profile_state);
    vector_push(&profile->modules, (struct module){"[unknown]", "[unknown]", ""});
    vector_push(&profile->files, (struct source_file){0});
    vector_push(&profile->threads, (struct thread){.name = "[unknown]", .process = "[unknown]"});
    vector_push(&profile->events, (struct event){.name = "", .unit = "", .total = NOT_MEASURED});
    for (uint32_t i = 0; i < FUNCTION_FIRST_REAL; i++) {
        vector_push(&profile->functions,
                    (struct function){.name = roots[i], .flags = i ? 0 : FUNCTION_UNNAMED});
        vector_push(&profile->locations, (struct location){.function = i});
        vector_push(&profile->frames, (struct frame){.first_location = i, .location_count = 1});
        vector_push(&profile->stacks, (struct stack){.frame = i});
    }
    return profile;
}

static void destroy_source(struct input_source *source)
{
    reader_destroy(source->reader);
    id_map_deinit(&source->modules);
    id_table_deinit(&source->threads);
    id_map_deinit(&source->event_slots);
    id_table_deinit(&source->frames);
    id_table_deinit(&source->stacks.rest);
    vector_deinit(&source->events);
    free(source);
}

static void destroy_state(struct profile_state *state)
{
    summing_deinit(&state->summing);
    sums_deinit(&state->sums);
    VECTOR_EACH (file, &state->files)
        input_file_deinit(file);
    vector_deinit(&state->files);
    arena_deinit(&state->arena);
    interner_deinit(&state->strings);
    interner_deinit(&state->note_keys);
    vector_deinit(&state->notes);
    interner_deinit(&state->module_keys);
    interner_deinit(&state->file_keys);
    interner_deinit(&state->function_keys);
    frame_index_deinit(&state->frame_index);
    id_map_deinit(&state->unnamed_functions);
    interner_deinit(&state->thread_keys);
    interner_deinit(&state->summed_frames);
    vector_deinit(&state->stack_index);
    vector_deinit(&state->keyed_functions);
    free(state);
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    await_stacks(profile);
    VECTOR_EACH (input, &profile->inputs)
        destroy_source(input->source);
    destroy_state(profile->state);
    vector_deinit(&profile->inputs);
    vector_deinit(&profile->modules);
    vector_deinit(&profile->files);
    vector_deinit(&profile->functions);
    vector_deinit(&profile->locations);
    vector_deinit(&profile->frames);
    vector_deinit(&profile->stacks);
    vector_deinit(&profile->threads);
    vector_deinit(&profile->events);
    vector_deinit(&profile->warnings);
    free(profile);
}
