#include "common/profile/profile.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/import/import.h"
#include "common/profile/state.h"
#include "common/profile/sums.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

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
    vector_push(&profile->events, (struct event){.name = "", .total = NOT_MEASURED});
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
    input_file_deinit(&source->file);
    id_map_deinit(&source->modules);
    id_table_deinit(&source->threads);
    id_map_deinit(&source->event_slots);
    id_table_deinit(&source->frames);
    id_table_deinit(&source->stacks);
    vector_deinit(&source->events);
    free(source);
}

static void destroy_state(struct profile_state *state)
{
    sums_destroy(state->sums);
    arena_deinit(&state->arena);
    interner_deinit(&state->strings);
    interner_deinit(&state->module_keys);
    interner_deinit(&state->file_keys);
    interner_deinit(&state->function_keys);
    interner_deinit(&state->frame_keys);
    id_map_deinit(&state->unnamed_functions);
    id_map_deinit(&state->stack_index);
    id_map_deinit(&state->selected_cpus);
    vector_deinit(&state->stack_flags);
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

static struct error *map_input(struct input *input, const char *path)
{
    if (string_equal(path, "-"))
        return input_file_init(&input->source->file, STDIN_FILENO, input->name);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd >= 0)
        return input_file_init(&input->source->file, fd, input->name);
    struct error *error = error_system(errno, "cannot open %s", path);
    if (error->system_code == ENOENT)
        return error_remedy(error, "Record with krecord first, or name the file with -i");
    if (error->system_code == EACCES)
        return error_remedy(error, "A recording is private to who made it: use sudo, or chown it");
    return error;
}

static struct error *import_if_foreign(const struct profile *profile, struct input *input)
{
    struct input_file *file = &input->source->file;
    const struct import_options options = {.symbol_paths = profile->options->symbol_paths};
    AUTO_CLOSE int fd = -1;
    TRY(import_foreign(file, input->name, &options, &fd));
    if (fd < 0)
        return NULL;
    input->imported = true;
    input_file_deinit(file);
    return input_file_init(file, fd, input->name);
}

static struct error *add_input(struct profile *profile, const char *path)
{
    struct input *input = vector_add(&profile->inputs);
    input->index = (uint32_t)profile->inputs.count - 1;
    input->name = string_equal(path, "-") ? "standard input" : path;
    input->source = NEW(struct input_source);
    TRY(map_input(input, path));
    input->size_bytes = input->source->file.bytes.size;
    TRY(import_if_foreign(profile, input));
    TRY(reader_create(input->source->file.bytes, input->name, &input->source->reader));
    TRY(load_facts(profile, input));
    TRY(load_frames(profile, input));
    load_stacks(profile, input);
    input_end_pass(profile, input);
    return NULL;
}

static struct error *check_stack_depth(const struct profile *profile)
{
    if (profile->stacks.count <= STACK_LIMIT_FRAMES)
        return NULL;
    AUTO_FREE uint16_t *depths = NEW_ARRAY(uint16_t, profile->stacks.count);
    for (size_t i = STACK_EMPTY + 1; i < profile->stacks.count; i++) {
        depths[i] = depths[profile->stacks.items[i].parent] + 1;
        if (depths[i] > STACK_LIMIT_FRAMES)
            return error_failed("%s has a stack deeper than the limit of %d frames, which krecord "
                                "never writes. Record again",
                                profile->inputs.count > 1 ? "an input"
                                                          : profile->inputs.items->name,
                                STACK_LIMIT_FRAMES);
    }
    return NULL;
}

/* A process that execs is a new one, as its name shows. */
static void group_processes_and_hosts(struct profile *profile)
{
    CLEANUP(interner_deinit) struct interner processes = {0};
    AUTO_VECTOR u32_vector first_threads = {0};
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        struct thread *thread = &profile->threads.items[i];
        const uint64_t key[] = {key_pair(thread->input, thread->pid), (uintptr_t)thread->process};
        const uint32_t process = interner_add(&processes, key, sizeof(key)) - 1;
        if (process >= first_threads.count)
            vector_push(&first_threads, i);
        thread->first_of_process = first_threads.items[process];
    }
    VECTOR_EACH (input, &profile->inputs) {
        const struct input *first = profile->inputs.items;
        while (!string_equal(first->header->host, input->header->host) ||
               !string_equal(first->header->arch, input->header->arch))
            first++;
        input->first_of_host = first->index;
    }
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
    if (!input->end)
        profile_warn(profile, "incomplete",
                     "%s is incomplete: krecord was killed or still runs, or the file was cut. It "
                     "holds the first %s, and may lack source lines, which --symbols can add",
                     input->name, format_duration(input->duration_ns).text);
}

struct error *profile_open(const string_vector *paths, const struct profile_options *options,
                           struct profile **opened)
{
    CLEANUP(profile_destroyp) struct profile *profile = create_profile(options);
    profile->state->merging = paths->count > 1;
    VECTOR_EACH (path, paths)
        TRY(add_input(profile, *path));
    TRY(check_stack_depth(profile));
    group_processes_and_hosts(profile);
    TRY(prepare_filter(profile));
    TRY(take_census(profile));
    VECTOR_EACH (input, &profile->inputs) {
        profile->duration_ns = MAX(profile->duration_ns, input->duration_ns);
        warn_of_losses(profile, input);
    }
    *opened = TAKE(profile);
    return NULL;
}
