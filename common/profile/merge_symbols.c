/* Decides which of the inputs' functions and files are the same, and puts them into the profile. */
#include "common/base/file.h"
#include "common/profile/passes.h"
#include "common/profile/symbol_index.h"

static struct bytes copy_bytes(struct arena *arena, struct bytes bytes)
{
    return (struct bytes){bytes.size ? arena_copy(arena, bytes.data, bytes.size) : NULL,
                          bytes.size};
}

uint32_t symbol_index_file(struct symbol_index *index, uint32_t id)
{
    const uint32_t slot = id_table_get(&index->file_slots, id, 0);
    struct pending_file *pending = slot ? &index->files.items[slot - 1] : NULL;
    if (!pending || !pending->record)
        return 0;
    if (pending->merged)
        return pending->merged;

    struct profile *profile = index->profile;
    struct profile_state *state = profile->state;
    const struct source_file_record *record = pending->record;
    AUTO_BUFFER struct buffer key = {0};
    buffer_append(&key, record->path, strlen(record->path) + 1);
    buffer_append(&key, record->hash.data, record->hash.size);
    pending->merged = interner_add(&state->file_keys, key.data, key.size);
    if (pending->merged == profile->files.count) {
        const uint8_t *kept = interner_key(&state->file_keys, pending->merged);
        const struct bytes hash = {kept + key.size - record->hash.size, record->hash.size};
        vector_push(&profile->files, (struct source_file){(const char *)kept, hash});
    }
    struct source_file *file = &profile->files.items[pending->merged];
    if (!file->text.size)
        file->text = copy_bytes(&state->arena, pending->text);
    return pending->merged;
}

static uint32_t add_function(struct profile *profile, const struct function *function)
{
    vector_push(&profile->functions, *function);
    return (uint32_t)profile->functions.count - 1;
}

/*
 * Between builds, lines, addresses and directories move. What stays is the module's name, the
 * function's, its file's, and which of the functions that share all three it is.
 */
static uint32_t number_function(struct profile *profile, struct id_map *namesakes,
                                const struct function *function)
{
    struct profile_state *state = profile->state;
    const char *path = profile->files.items[function->file].path;
    uint64_t key[] = {
        function->flags & FUNCTION_UNNAMED
            ? function->module
            : (uintptr_t)profile->modules.items[function->module].name,
        (uintptr_t)function->name,
        path ? (uintptr_t)interner_string(&state->strings, path_basename(path)) : 0,
        0,
    };
    const uint64_t likeness = hash_bytes(key, sizeof(key));
    key[3] = id_map_get(namesakes, likeness);
    id_map_set(namesakes, likeness, (uint32_t)key[3] + 1);
    return interner_add(&state->function_keys, key, sizeof(key));
}

void symbol_index_make_room(struct symbol_index *index)
{
    const size_t count = index->functions.count;
    interner_reserve(&index->local_keys, count);
    vector_reserve(&index->local_functions, count);
    if (index->input->index) {
        id_map_reserve(&index->namesakes, count);
        return;
    }
    struct profile *profile = index->profile;
    interner_reserve(&profile->state->strings, profile->state->strings.keys.count + count);
    vector_reserve(&profile->functions, profile->functions.count + count);
}

void index_first_functions(struct profile *profile)
{
    struct profile_state *state = profile->state;
    CLEANUP(id_map_deinit) struct id_map namesakes = {0};
    for (uint32_t i = FUNCTION_FIRST_REAL; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        if (id_map_get(&state->unnamed_functions, function->module) != i &&
            number_function(profile, &namesakes, function) > state->keyed_functions.count)
            vector_push(&state->keyed_functions, i);
    }
}

static uint32_t merge_across_inputs(struct symbol_index *index, const struct function *function)
{
    struct profile *profile = index->profile;
    struct profile_state *state = profile->state;
    const uint32_t number = number_function(profile, &index->namesakes, function);
    if (number > state->keyed_functions.count)
        vector_push(&state->keyed_functions, add_function(profile, function));
    return state->keyed_functions.items[number - 1];
}

/*
 * Within an input, a function is known by where it is defined, which joins its inlined copies to
 * its symbol. Without that, by its address; but a JIT compiles one function many times.
 */
static uint32_t merge_function(struct symbol_index *index, const struct pending_function *pending)
{
    struct profile *profile = index->profile;
    const struct function_record *record = pending->record;
    const struct function function = {
        .name = interner_string(&profile->state->strings, record->name),
        .module = input_module(index->input, record->module),
        .file = symbol_index_file(index, pending->source.file),
        .line = pending->source.line,
        .flags = record->flags | pending->source.flags,
        .language = record->language,
    };
    const bool by_address = !function.file && !(function.flags & FUNCTION_PLT) &&
                            profile->modules.items[function.module].kind != MODULE_JIT;
    const uint64_t key[] = {key_pair(function.module, function.file), (uintptr_t)function.name,
                            by_address ? record->start : function.line};
    const uint32_t number = interner_add(&index->local_keys, key, sizeof(key));
    if (number > index->local_functions.count)
        vector_push(&index->local_functions, index->input->index
                                                 ? merge_across_inputs(index, &function)
                                                 : add_function(profile, &function));
    const uint32_t merged = index->local_functions.items[number - 1];
    profile->functions.items[merged].flags |= function.flags;
    return merged;
}

static struct pending_function *find_function(const struct symbol_index *index, uint32_t id)
{
    const uint32_t slot = id ? id_table_get(&index->function_slots, id, 0) : 0;
    return slot && index->functions.items[slot - 1].record ? &index->functions.items[slot - 1]
                                                           : NULL;
}

/* A cold part may belong to a clone, which belongs to the function. A file may claim a cycle. */
static struct pending_function *whole_of(const struct symbol_index *index,
                                         struct pending_function *part)
{
    struct pending_function *owner = NULL;
    for (uint32_t hops = 0; hops < 4 && (owner = find_function(index, part->record->part_of));
         hops++)
        part = owner;
    return part;
}

uint32_t symbol_index_function(struct symbol_index *index, uint32_t id)
{
    struct pending_function *pending = find_function(index, id);
    if (!pending)
        return FUNCTION_UNKNOWN;
    if (!pending->merged) {
        struct pending_function *whole = whole_of(index, pending);
        if (!whole->merged)
            whole->merged = merge_function(index, whole);
        pending->merged = whole->merged;
    }
    return pending->merged;
}

static struct code_row copy_row(struct symbol_index *index, const struct code_row *row)
{
    struct inline_level *levels =
        ARENA_NEW(&index->profile->state->arena, struct inline_level, row->levels.count);
    for (size_t i = 0; i < row->levels.count; i++) {
        const struct inline_level *level = &row->levels.items[i];
        levels[i] = (struct inline_level){symbol_index_function(index, level->function),
                                          symbol_index_file(index, level->file), level->line};
    }
    return (struct code_row){row->size, {levels, row->levels.count}};
}

static const struct code_record *copy_code(struct symbol_index *index,
                                           const struct pending_function *pending)
{
    struct profile_state *state = index->profile->state;
    const struct code_record *code = pending->code;
    struct code_row *rows = ARENA_NEW(&state->arena, struct code_row, code->rows.count);
    for (size_t i = 0; i < code->rows.count; i++)
        rows[i] = copy_row(index, &code->rows.items[i]);
    struct code_target *targets = ARENA_NEW(&state->arena, struct code_target, code->targets.count);
    for (size_t i = 0; i < code->targets.count; i++)
        targets[i] =
            (struct code_target){code->targets.items[i].address,
                                 interner_string(&state->strings, code->targets.items[i].name)};
    struct code_record *copy = ARENA_NEW(&state->arena, struct code_record, 1);
    *copy = (struct code_record){
        .function = pending->merged,
        .address = code->address,
        .bytes = copy_bytes(&state->arena, code->bytes),
        .rows = {rows, code->rows.count},
        .targets = {targets, code->targets.count},
    };
    return copy;
}

/* Parts are kept in the order of their records, and those past a limit are left out. */
static void add_part(struct symbol_index *index, const struct pending_function *pending)
{
    struct profile *profile = index->profile;
    const struct function_record *record = pending->record;
    const uint32_t module = input_module(index->input, record->module);
    const struct function_part **link = &profile->functions.items[pending->merged].parts;
    for (size_t count = 0; *link && ((*link)->module != module || (*link)->start != record->start);
         link = &((struct function_part *)*link)->next)
        if (++count == PART_LIMIT)
            return;

    struct function_part *part = (struct function_part *)*link;
    if (!part) {
        *link = part = ARENA_NEW(&profile->state->arena, struct function_part, 1);
        *part = (struct function_part){
            .module = module,
            .symbol = *record->symbol ? arena_string(&profile->state->arena, record->symbol)
                                      : profile->functions.items[pending->merged].name,
            .start = record->start,
            .size = record->size,
        };
    }
    if (pending->code && (!part->code || part->code->rows.count < pending->code->rows.count))
        part->code = copy_code(index, pending);
}

void symbol_index_add_parts(struct symbol_index *index)
{
    VECTOR_EACH (pending, &index->functions) {
        if (!pending->record || !pending->record->size)
            continue;
        if (pending->merged || whole_of(index, pending)->merged ||
            (pending->code && !(pending->record->flags & FUNCTION_UNNAMED))) {
            symbol_index_function(index, pending->record->id);
            add_part(index, pending);
        }
    }
}
