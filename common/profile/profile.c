#include "common/profile/profile.h"

#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/profile/state.h"

#include <inttypes.h>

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

static struct profile *create_profile(const struct profile_options *options)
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
    interner_deinit(&state->frame_keys);
    id_map_deinit(&state->unnamed_functions);
    interner_deinit(&state->thread_keys);
    vector_deinit(&state->stack_index);
    vector_deinit(&state->keyed_functions);
    vector_deinit(&state->keyed_frames);
    free(state);
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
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

static void warn_of_losses(struct profile *profile, const struct input *input)
{
    const struct reader_damage *damage = reader_damage(input->source->reader);
    if (damage->damaged_places)
        profile_warn(
            profile, "damaged",
            "%s is damaged from byte %" PRIu64 ": %s in %u %s left out, and the rest read. "
            "Copy it again, if you can",
            input->name, damage->first_damage_offset, format_size(damage->damaged_bytes).text,
            damage->damaged_places, damage->damaged_places == 1 ? "place" : "places");
    if (input->source->malformed_records)
        profile_warn(profile, "damaged", "%s has malformed records, which were left out",
                     input->name);
    if (!input->end && input_is_converted(input))
        profile_warn(profile, "incomplete", "%s is incomplete: the %s file was cut short",
                     input->name, input->header->converted_from);
    else if (!input->end)
        profile_warn(profile, "incomplete",
                     "%s is incomplete: krecord was killed or still runs, or the file was cut. It "
                     "holds the first %s, and may lack source lines, which --symbols can add",
                     input->name, format_duration(input->duration_ns).text);
}

/* After the inputs from that one on were loaded. */
static struct error *settle_inputs(struct profile *profile, size_t first)
{
    TRY(check_stack_depth(profile));
    TRY(take_census(profile, first));
    place_inputs(profile);
    count_repeated_notes(profile);
    for (size_t i = first; i < profile->inputs.count; i++)
        warn_of_losses(profile, &profile->inputs.items[i]);
    return NULL;
}

struct error *profile_append(struct profile *profile, const string_vector *paths,
                             enum placing placing)
{
    const size_t first = profile->inputs.count;
    VECTOR_EACH (path, paths) {
        profile->axis_count += placing == ON_NEW_AXES;
        TRY(load_path(profile, *path, profile->axis_count - 1));
    }
    if (!profile->inputs.count && profile->opened_for.to_ns)
        return error_no_data("the files that lay in --time have just been deleted");
    return settle_inputs(profile, first);
}

struct error *profile_open_input(const struct profile *whole, const struct input *input,
                                 struct profile **opened)
{
    CLEANUP(profile_destroyp) struct profile *profile = create_profile(whole->options);
    profile->axis_count = 1;
    TRY(load_again(profile, input));
    TRY(settle_inputs(profile, 0));
    *opened = TAKE(profile);
    return NULL;
}

struct error *profile_open_within(const string_vector *paths, const struct profile_options *options,
                                  struct time_window window, struct profile **opened)
{
    CLEANUP(profile_destroyp) struct profile *profile = create_profile(options);
    profile->opened_for = window;
    TRY(profile_append(profile, paths, ON_NEW_AXES));
    *opened = TAKE(profile);
    return NULL;
}

struct error *profile_open(const string_vector *paths, const struct profile_options *options,
                           struct profile **opened)
{
    return profile_open_within(paths, options, (struct time_window){0}, opened);
}
