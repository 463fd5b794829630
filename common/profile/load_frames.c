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

static void add_locations(struct symbol_index *index, const struct pending_frame *pending,
                          uint32_t module)
{
    struct profile *profile = index->profile;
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

static void add_frame(struct symbol_index *index, const struct frame_entry *entry,
                      const struct pending_frame *pending)
{
    struct profile *profile = index->profile;
    struct frame frame = {
        .address = entry->address,
        .module = input_module(index->input, entry->module),
        .first_location = (uint32_t)profile->locations.count,
    };
    add_locations(index, pending, frame.module);
    frame.location_count = (uint32_t)profile->locations.count - frame.first_location;
    /* Kernel frames are all stored under one module; the function knows which it really is. */
    const struct function *symbol =
        &profile->functions.items[frame_outermost(profile, &frame)->function];
    const struct module *modules = profile->modules.items;
    if (modules[symbol->module].kind == MODULE_KERNEL &&
        modules[symbol->module].name != modules[frame.module].name)
        frame.module = symbol->module;
    vector_push(&profile->frames, frame);
}

/* Returns how many it added to the profile, and their ids in the file. */
static size_t add_block(struct symbol_index *index, struct frame_reader *frames, uint32_t *ids)
{
    struct input_source *source = index->input->source;
    size_t count = 0;
    while (count < FRAME_BLOCK && frame_reader_next(frames)) {
        if (frames->frame.id < source->frames.next_id) { /* each repeat would copy its lines */
            source->malformed_records++;
            continue;
        }
        add_frame(index, &frames->frame, symbol_index_frame(index, frames->frame.id));
        ids[count++] = frames->frame.id;
    }
    return count;
}

/* Gives the profile's last frames these ids in the input. */
static void settle_block(struct symbol_index *index, const uint32_t *ids, size_t count)
{
    struct profile *profile = index->profile;
    uint32_t merged[FRAME_BLOCK];
    for (size_t i = 0; i < count; i++)
        merged[i] = (uint32_t)(profile->frames.count - count + i);
    if (index->input->index)
        frame_index_merge_last(&profile->state->frame_index, profile, count, merged);
    for (size_t i = 0; i < count; i++)
        id_table_set(&index->input->source->frames, ids[i], merged[i]);
}

static void add_batch(struct symbol_index *index, struct bytes payload)
{
    struct frame_reader frames = frame_reader_over(payload);
    uint32_t ids[FRAME_BLOCK];
    for (size_t count; (count = add_block(index, &frames, ids));)
        settle_block(index, ids, count);
    index->input->source->malformed_records += frames.cursor.failed;
}

static void add_summed_frame(struct symbol_index *index, const struct summed_frame *summed)
{
    struct inline_level levels[INLINE_LIMIT];
    const size_t count = MIN(summed->inlined.count, INLINE_LIMIT - 1);
    for (size_t i = 0; i < count; i++)
        levels[i] = (struct inline_level){summed->inlined.items[i]};
    levels[count] = (struct inline_level){0};
    const struct frame_lines lines = {.levels = {levels, count + 1}};
    add_frame(index, &(struct frame_entry){.module = summed->module},
              &(struct pending_frame){summed->function, &lines});
}

static void add_summed_frames(struct symbol_index *index, struct bytes payload)
{
    const struct summed_frames_record *record =
        input_decode(index->input, &summed_frames_schema, payload, &index->arena);
    for (uint32_t id = 1; record && id <= record->frames.count; id++) {
        add_summed_frame(index, &record->frames.items[id - 1]);
        settle_block(index, &id, 1);
    }
}

/* Adds only the first of the frames that have the same functions. Its place is that of its key. */
static void sum_batch(struct symbol_index *index, struct bytes payload)
{
    struct input_source *source = index->input->source;
    struct frame_reader frames = frame_reader_over(payload);
    AUTO_BUFFER struct buffer key = {0};
    while (frame_reader_next(&frames)) {
        const struct pending_frame *pending = symbol_index_frame(index, frames.frame.id);
        const size_t levels = pending && pending->lines ? pending->lines->levels.count : 0;
        uint32_t inlined[INLINE_LIMIT], count = 0;
        for (size_t i = levels - MIN(levels, INLINE_LIMIT); i + 1 < levels; i++)
            inlined[count++] = pending->lines->levels.items[i].function;
        const struct summed_frame summed = {
            frames.frame.module, pending ? pending->function : 0, {inlined, count}};
        key.size = 0;
        schema_encode(&summed_frame_schema, &summed, &key);
        const uint32_t frame =
            interner_add(&index->profile->state->summed_frames, key.data, key.size) +
            FUNCTION_FIRST_REAL - 1;
        if (frame == index->profile->frames.count)
            add_summed_frame(index, &summed);
        source->malformed_records += frames.frame.id < source->frames.next_id;
        id_table_set(&source->frames, frames.frame.id, frame);
    }
    source->malformed_records += frames.cursor.failed;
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

bool input_seeks_symbols(const struct profile *profile, const struct input *input)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    return !input->source->skips_symbol_search &&
           (profile->options->symbol_paths.count || (servers && *servers));
}

static struct error *read_supplement(struct symbol_index *index)
{
    const string_vector *paths = &index->profile->options->symbol_paths;
    const struct input_source *source = index->input->source;
    if (!input_seeks_symbols(index->profile, index->input))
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
    /* Most profiles have one input, so nothing is indexed for merging until a second one comes. */
    if (input->index == 1) {
        index_first_functions(profile);
        frame_index_add_all(&profile->state->frame_index, profile);
    }
    CLEANUP(symbol_index_deinit) struct symbol_index index = {.profile = profile, .input = input};
    symbol_index_read(&index, input->source->reader);
    TRY(read_supplement(&index));
    symbol_index_make_room(&index);

    AUTO_INPUT_PASS struct input_pass pass;
    input_pass_init(&pass, input,
                    RECORD_BIT(input->source->is_summed ? RECORD_SUMMED_FRAMES : RECORD_FRAMES),
                    NULL);
    for (struct record record; input_pass_next(&pass, &record);) {
        if (input->source->is_summed)
            add_summed_frames(&index, record.payload);
        else if (profile->state->makes_sums)
            sum_batch(&index, record.payload);
        else
            add_batch(&index, record.payload);
    }
    if (!input->source->skips_code)
        symbol_index_add_parts(&index);
    return NULL;
}
