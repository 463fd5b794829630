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
    for (size_t i = count - MIN(count, INLINE_LIMIT); i < count; i++) {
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

/* The index of the first frame that is the same as this one. */
static uint32_t intern_frame(struct profile *profile, uint32_t index)
{
    struct profile_state *state = profile->state;
    const struct frame *frame = &profile->frames.items[index];
    const struct location *innermost = frame_innermost(profile, frame);
    const bool has_address = profile->modules.items[frame->module].kind != MODULE_SYMBOLIC;
    uint64_t key[] = {has_address ? frame->address : 0,
                      key_pair(frame->module, frame->location_count),
                      key_pair(innermost->function, innermost->line)};
    for (const struct location *at = innermost;
         !has_address && at <= frame_outermost(profile, frame); at++)
        key[0] = hash_number(hash_number(key[0] + at->function) + key_pair(at->file, at->line));
    const uint32_t number = interner_add(&state->frame_keys, key, sizeof(key));
    if (number > state->keyed_frames.count)
        vector_push(&state->keyed_frames, index);
    return state->keyed_frames.items[number - 1];
}

/* The index of the frame just added; or, taking it back, of an earlier one that is the same. */
static uint32_t merge_last_frame(struct profile *profile)
{
    const uint32_t last = (uint32_t)profile->frames.count - 1;
    const uint32_t merged = intern_frame(profile, last);
    if (merged != last) {
        profile->locations.count = profile->frames.items[last].first_location;
        profile->frames.count--;
    }
    return merged;
}

/* Most profiles have one input, so nothing is indexed for merging until a second one comes. */
static void index_first_input(struct profile *profile)
{
    index_first_functions(profile);
    for (uint32_t i = FUNCTION_FIRST_REAL; i < profile->frames.count; i++)
        intern_frame(profile, i);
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
        index->input->index ? merge_last_frame(profile) : (uint32_t)profile->frames.count - 1;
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
    const struct input_source *source = index->input->source;
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (source->just_converted || (!paths->count && !(servers && *servers)))
        return NULL;
    AUTO_CLOSE int fd = -1;
    TRY(naming_supplement(reader_segment(source->reader), paths, &fd));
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

struct error *load_frames(struct profile *profile, struct input *input)
{
    if (input->index == 1)
        index_first_input(profile);
    CLEANUP(symbol_index_deinit) struct symbol_index index = {.profile = profile, .input = input};
    symbol_index_read(&index, input->source->reader);
    TRY(read_supplement(&index));

    AUTO_INPUT_PASS struct input_pass pass;
    input_pass_init(&pass, input, RECORD_BIT(RECORD_FRAMES), NULL);
    for (struct record record; input_pass_next(&pass, &record);) {
        struct frame_reader frames = frame_reader_over(record.payload);
        while (frame_reader_next(&frames))
            add_frame(&index, &frames.frame);
        input->source->malformed_records += frames.cursor.failed;
    }
    symbol_index_add_parts(&index);
    return NULL;
}
