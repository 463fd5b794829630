/* From paths to a profile: the files of a directory, other tools' files, and a file's segments. */
#include "common/cli/units.h"
#include "common/import/import.h"
#include "common/profile/directory.h"
#include "common/profile/state.h"

#include <inttypes.h>

/* Inputs are settled some dozens at a time: few enough to keep their ids, and enough to share. */
#define UNSETTLED_STACK_IDS (UINT32_C(1) << 21)
/* Loading takes several passes, between which a file of this size is better left in memory. */
#define HELD_FILE_BYTES (8 * MIB)

/* A file whose segments are about to be loaded. */
struct opened_file {
    struct input input; /* what they all share */
    struct imported_file imported;
    struct reader *reader; /* of the next one */
};

static void opened_file_deinit(struct opened_file *opened)
{
    reader_destroy(opened->reader);
    imported_file_deinit(&opened->imported);
}

static struct error *open_file(struct opened_file *opened, struct profile *profile,
                               const char *path)
{
    const struct import_options options = {.symbol_paths = profile->options->symbol_paths,
                                           .source_paths = profile->options->source_paths};
    struct imported_file *imported = &opened->imported;
    TRY(imported_file_init(imported, arena_string(&profile->state->arena, path), &options));
    opened->input.name = imported->name;
    opened->input.size_bytes = imported->original_bytes;
    return reader_create(imported->file.bytes, imported->name, &opened->reader);
}

static struct input *add_input(struct profile *profile, struct opened_file *opened)
{
    vector_push(&profile->inputs, opened->input);
    struct input *input = vector_last(&profile->inputs);
    input->index = (uint32_t)profile->inputs.count - 1;
    input->source = NEW(struct input_source);
    *input->source = (struct input_source){.file = *vector_last(&profile->state->files),
                                           .skips_symbol_search = opened->imported.is_converted,
                                           .reader = TAKE(opened->reader)};
    return input;
}

/* A recorder that was killed as it began a segment leaves one without a record. */
static void drop_empty_input(struct profile *profile, struct error **first_loss)
{
    struct input *input = vector_last(&profile->inputs);
    if (!*first_loss)
        *first_loss = error_failed(
            "%s%s is %s before its first record. Copy it again, or record again",
            reader_segment(input->source->reader).size < input->source->file.bytes.size
                ? "a segment of "
                : "",
            input->name,
            reader_damage(input->source->reader)->damaged_places ? "damaged" : "cut short");
    reader_destroy(input->source->reader);
    free(input->source);
    profile->inputs.count--;
}

/* `loss` tells of a segment that held nothing. */
static struct error *load_segments(struct profile *profile, struct opened_file *opened,
                                   struct error **loss)
{
    vector_push(&profile->state->files, opened->imported.file);
    opened->imported.file = (struct input_file){0};
    while (opened->reader) {
        if (++profile->state->segments_seen > INPUT_LIMIT)
            return error_failed("with %s, there are more than the limit of %d recordings and "
                                "segments. Read fewer at a time",
                                opened->input.name, INPUT_LIMIT);
        struct input *input = add_input(profile, opened);
        struct input_file *file = &input->source->file;
        file->is_held = file->bytes.size <= HELD_FILE_BYTES;
        TRY(load_facts(profile, input));
        TRY(reader_create_next(input->source->reader, input->name, &opened->reader));
        if (!reader_types(input->source->reader)) {
            drop_empty_input(profile, loss);
            continue;
        }
        if (!opened->imported.is_converted)
            input->size_bytes = reader_segment(input->source->reader).size;
        TRY(load_frames(profile, input));
        /* A file's only input keeps it: that is most profiles, and the samples come next. */
        file->is_held &= !input->index && !opened->reader;
        load_stacks(profile, input);
        if (profile->state->unsettled_stack_ids >= UNSETTLED_STACK_IDS)
            TRY(settle_inputs(profile));
    }
    return NULL;
}

/* In a directory, one file that cannot be read must not hide the others. */
static struct error *load_file(struct profile *profile, const char *path, struct input shared,
                               bool may_skip)
{
    CLEANUP(opened_file_deinit) struct opened_file opened = {shared};
    const size_t known = profile->inputs.count;
    AUTO_ERROR struct error *loss = open_file(&opened, profile, path);
    if (!loss)
        TRY(load_segments(profile, &opened, &loss));
    if (loss && profile->inputs.count > known)
        profile_warn(profile, "incomplete", "%s", loss->message);
    else if (loss && may_skip)
        profile_warn(profile, "file-skipped", "a file is left out: %s", loss->message);
    else
        return TAKE(loss);
    return NULL;
}

static bool lies_outside(const struct profile *profile, const char *path)
{
    struct time_window span;
    return profile->opened_for.to_ns && file_named_span(path, &span) &&
           !windows_meet(span, profile->opened_for);
}

static struct error *load_directory(struct profile *profile, struct input shared)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    AUTO_VECTOR string_vector files = {0};
    TRY(directory_list_files(shared.argument, &arena, &files));
    const size_t known_inputs = profile->inputs.count, known_warnings = profile->warnings.count;
    size_t passed_over = 0;
    VECTOR_EACH (file, &files) {
        if (lies_outside(profile, *file))
            passed_over++;
        else
            TRY(load_file(profile, *file, shared, true));
    }
    if (profile->inputs.count > known_inputs || (passed_over && passed_over == files.count))
        return NULL;
    struct error *error =
        error_failed("the directory %s holds no recording that can be read", shared.argument);
    if (profile->warnings.count > known_warnings)
        return error_remedy(error, "For one, %s", profile->warnings.items[known_warnings].message);
    return error_remedy(error, "Name one that does; those under it are not searched");
}

/* Adds every segment of a file, or of the files of a directory, as inputs on this time axis. */
static struct error *load_path(struct profile *profile, const char *path, uint32_t axis)
{
    const struct input shared = {.argument = arena_string(&profile->state->arena, path),
                                 .axis = axis};
    return path_is_directory(path) ? load_directory(profile, shared)
                                   : load_file(profile, path, shared, false);
}

/* Adds the segment of another profile's input, whose bytes it borrows. */
static struct error *load_again(struct profile *profile, const struct input *input)
{
    const struct bytes segment = reader_segment(input->source->reader);
    CLEANUP(opened_file_deinit)
    struct opened_file opened = {.input = {.name = input->name, .argument = input->argument},
                                 .imported.file = {segment}};
    TRY(reader_create(segment, input->name, &opened.reader));
    AUTO_ERROR struct error *loss = NULL;
    TRY(load_segments(profile, &opened, &loss));
    return TAKE(loss);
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
static struct error *finish_loading(struct profile *profile, size_t first)
{
    await_stacks(profile);
    TRY(check_stack_depth(profile));
    TRY(take_census(profile));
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
    return finish_loading(profile, first);
}

struct error *profile_open_input(const struct profile *whole, const struct input *input,
                                 struct profile **opened)
{
    CLEANUP(profile_destroyp) struct profile *profile = profile_create(whole->options);
    profile->axis_count = 1;
    TRY(load_again(profile, input));
    TRY(finish_loading(profile, 0));
    *opened = TAKE(profile);
    return NULL;
}

struct error *profile_open_within(const string_vector *paths, const struct profile_options *options,
                                  struct time_window window, struct profile **opened)
{
    CLEANUP(profile_destroyp) struct profile *profile = profile_create(options);
    profile->opened_for = window;
    profile->state->has_one_file = paths->count == 1 && !path_is_directory(paths->items[0]);
    TRY(profile_append(profile, paths, ON_NEW_AXES));
    *opened = TAKE(profile);
    return NULL;
}

struct error *profile_open(const string_vector *paths, const struct profile_options *options,
                           struct profile **opened)
{
    return profile_open_within(paths, options, (struct time_window){0}, opened);
}
