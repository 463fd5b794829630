/* Gives each frame of an input its locations. */
#include "common/base/file.h"
#include "common/naming/namer.h"
#include "common/profile/passes.h"
#include "common/profile/symbol_index.h"

/* All the addresses of a module that have no name are one function, not one each. */
static uint32_t unnamed_function(struct profile *profile, uint32_t module)
{
    if (!module)
        return FUNCTION_UNKNOWN;
    struct profile_state *state = profile->state;
    const uint32_t index =
        id_map_intern(&state->unnamed_functions, module, (uint32_t)profile->functions.count);
    if (index == profile->functions.count) {
        const char *name = profile->modules.items[module].name;
        if (*name != '[')
            name = arena_format(&state->arena, "[%s]", name);
        vector_push(&profile->functions,
                    (struct function){.name = name, .module = module, .flags = FUNCTION_UNNAMED});
    }
    return index;
}

static void add_locations(struct symbol_index *index, uint32_t id, uint32_t module)
{
    struct profile *profile = index->profile;
    const struct pending_frame *pending = symbol_index_frame(index, id);
    struct location symbol = {pending ? symbol_index_function(index, pending->function) : 0};
    if (!symbol.function)
        symbol.function = unnamed_function(profile, module);

    const size_t count = pending && pending->lines ? pending->lines->levels.count : 0;
    const size_t kept = profile->options->no_inline ? 1 : INLINE_LIMIT;
    for (size_t i = count - MIN(count, kept); i < count; i++) {
        const struct inline_level *level = &pending->lines->levels.items[i];
        const uint32_t file = symbol_index_file(index, level->file);
        const uint32_t inlined = i + 1 < count ? symbol_index_function(index, level->function) : 0;
        if (inlined)
            vector_push(&profile->locations, (struct location){inlined, file, level->line, true});
        symbol.file = file;
        symbol.line = level->line;
    }
    vector_push(&profile->locations, symbol);
}

/* The index of the frame just added; or, taking it back, of an earlier one that is the same. */
static uint32_t merge_last_frame(struct profile *profile)
{
    struct profile_state *state = profile->state;
    const struct frame *frame = vector_last(&profile->frames);
    const struct location *innermost = frame_innermost(profile, frame);
    const uint64_t key[] = {frame->address, key_pair(frame->module, frame->location_count),
                            key_pair(innermost->function, innermost->line)};
    const uint32_t number = interner_add(&state->frame_keys, key, sizeof(key));
    if (number > state->keyed_frames.count) {
        vector_push(&state->keyed_frames, (uint32_t)profile->frames.count - 1);
    } else {
        profile->locations.count = frame->first_location;
        profile->frames.count--;
    }
    return state->keyed_frames.items[number - 1];
}

static void add_frame(struct symbol_index *index, const struct frame_entry *entry)
{
    struct profile *profile = index->profile;
    struct input_source *source = index->input->source;
    if (entry->id < source->frames.next_id) { /* each repeat would copy its lines again */
        source->malformed_records++;
        return;
    }
    struct frame frame = {
        .address = entry->address,
        .module = input_module(index->input, entry->module),
        .first_location = (uint32_t)profile->locations.count,
    };
    add_locations(index, entry->id, frame.module);
    frame.location_count = (uint32_t)profile->locations.count - frame.first_location;
    /* Kernel frames are all stored under one module; the function knows which it really is. */
    const struct function *symbol =
        &profile->functions.items[frame_outermost(profile, &frame)->function];
    const struct module *modules = profile->modules.items;
    if (modules[symbol->module].kind == MODULE_KERNEL &&
        modules[symbol->module].name != modules[frame.module].name)
        frame.module = symbol->module;
    vector_push(&profile->frames, frame);
    const uint32_t merged =
        profile->state->merging ? merge_last_frame(profile) : (uint32_t)profile->frames.count - 1;
    id_table_set(&source->frames, entry->id, merged);
}

static void read_notes(struct symbol_index *index, struct reader *reader)
{
    reader_rewind(reader, RECORD_BIT(RECORD_NOTE));
    for (struct record record; reader_next(reader, &record);) {
        const struct note_record *note = schema_decode(&note_schema, record.payload, &index->arena);
        if (note)
            profile_warn(index->profile, note->code, "%s", note->message);
    }
}

static struct error *read_supplement(struct symbol_index *index)
{
    const string_vector *paths = &index->profile->options->symbol_paths;
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (index->input->imported || (!paths->count && !(servers && *servers)))
        return NULL;
    AUTO_CLOSE int fd = -1;
    TRY(naming_supplement(index->input->source->file.bytes, paths, &fd));
    if (fd < 0)
        return NULL;
    CLEANUP(input_file_deinit) struct input_file file = {0};
    CLEANUP(reader_destroyp) struct reader *reader = NULL;
    TRY(input_file_init(&file, fd, "the symbols that were found"));
    TRY(reader_create(file.bytes, "the symbols that were found", &reader));
    symbol_index_read(index, reader);
    read_notes(index, reader);
    return NULL;
}

struct error *load_frames(struct profile *profile, const struct input *input)
{
    CLEANUP(symbol_index_deinit) struct symbol_index index = {.profile = profile, .input = input};
    symbol_index_read(&index, input->source->reader);
    TRY(read_supplement(&index));

    reader_rewind(input->source->reader, RECORD_BIT(RECORD_FRAMES));
    for (struct record record; input_next_record(input, &record);) {
        struct frame_reader frames = frame_reader_over(record.payload);
        while (frame_reader_next(&frames))
            add_frame(&index, &frames.frame);
        input->source->malformed_records += frames.cursor.failed;
    }
    symbol_index_add_parts(&index);
    return NULL;
}
