/* From a path to inputs: the files of a directory, other tools' files, and a file's segments. */
#include "common/import/import.h"
#include "common/profile/directory.h"
#include "common/profile/state.h"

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
                                           .just_converted = opened->imported.is_converted,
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
        TRY(load_facts(profile, input));
        TRY(reader_create_next(input->source->reader, input->name, &opened->reader));
        if (!reader_types(input->source->reader)) {
            drop_empty_input(profile, loss);
            continue;
        }
        if (!opened->imported.is_converted)
            input->size_bytes = reader_segment(input->source->reader).size;
        TRY(load_frames(profile, input));
        load_stacks(profile, input);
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

struct error *load_path(struct profile *profile, const char *path, uint32_t axis)
{
    const struct input shared = {.argument = arena_string(&profile->state->arena, path),
                                 .axis = axis};
    return path_is_directory(path) ? load_directory(profile, shared)
                                   : load_file(profile, path, shared, false);
}

struct error *load_again(struct profile *profile, const struct input *input)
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
