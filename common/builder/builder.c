#include "common/builder/builder.h"

#include "common/base/interner.h"
#include "common/base/text.h"
#include "common/builder/stack_tree.h"
#include "common/symbols/elf_file.h"

/* With more, all are forgotten. A compiler at work shows a third as many. */
#define FRAME_LIMIT (512 * 1024)
/* The oldest come first, but a few of them may be kept in use by what was carried. */
#define REUSE_TRIES 64

struct built_module {
    struct named_module named;
    struct bytes build_id;
    uint32_t segment;     /* the last that it was written to */
    struct id_map frames; /* by address */
    bool has_frames;
};

struct lasting_record {
    const struct schema *schema;
    const void *record;
};

struct open_segment {
    struct writer *writer;
    struct namer *namer; /* NULL once it has finished */
};

struct builder {
    const struct naming_options *naming;
    struct writer *writer;
    struct arena arena;
    VECTOR(struct lasting_record) lasting;
    VECTOR(struct built_module) modules; /* id N is at index N - 1 */
    u32_vector released_modules;         /* of generated code, whose ids may be used again */
    uint32_t unknown_module, last_event;
    bool keeps_history;
    struct segment_history past; /* of the segment before */

    /* The rest is of the present segment. */
    uint32_t segment;
    struct open_segment *open;
    struct segment_history history;
    uint32_t last_thread;
    size_t frame_count;
    struct interner symbol_keys;
    u32_vector symbol_frames; /* by the keys' numbers, less 1 */
    struct stack_tree tree;

    struct buffer key;
    u32_vector frame_ids;
};

static void forget_frames(struct builder *builder)
{
    VECTOR_EACH (module, &builder->modules)
        id_map_deinit(&module->frames);
    interner_deinit(&builder->symbol_keys);
    builder->symbol_keys = (struct interner){0};
    builder->symbol_frames.count = builder->frame_count = 0;
}

static void start_segment(struct builder *builder)
{
    builder->segment++;
    builder->last_thread = 0;
    builder->open = NEW(struct open_segment);
    builder->open->writer = writer_share(builder->writer);
    builder->open->namer = namer_create(builder->open->writer, builder->naming);
    builder->tree = (struct stack_tree){builder->writer, STACK_GENERATION_LIMIT,
                                        builder->keeps_history ? &builder->history : NULL};
    VECTOR_EACH (lasting, &builder->lasting)
        writer_add(builder->writer, lasting->schema, lasting->record);
}

struct builder *builder_create(int fd, const char *name, const struct naming_options *naming)
{
    struct builder *builder = NEW(struct builder);
    builder->naming = naming;
    builder->writer = writer_create(fd, name);
    start_segment(builder);
    return builder;
}

void builder_destroy(struct builder *builder)
{
    if (!builder)
        return;
    open_segment_destroy(builder->open);
    segment_history_deinit(&builder->history);
    segment_history_deinit(&builder->past);
    forget_frames(builder);
    VECTOR_EACH (module, &builder->modules)
        elf_file_destroy(module->named.file);
    stack_tree_deinit(&builder->tree);
    vector_deinit(&builder->modules);
    vector_deinit(&builder->released_modules);
    vector_deinit(&builder->lasting);
    vector_deinit(&builder->symbol_frames);
    vector_deinit(&builder->frame_ids);
    buffer_deinit(&builder->key);
    arena_deinit(&builder->arena);
    writer_destroy(builder->writer);
    free(builder);
}

const struct naming_options *builder_naming(const struct builder *builder)
{
    return builder->naming;
}

struct writer *builder_writer(const struct builder *builder)
{
    return builder->writer;
}

void builder_add_lasting(struct builder *builder, const struct schema *schema, const void *record)
{
    writer_add(builder->writer, schema, record);
    AUTO_BUFFER struct buffer payload = {0};
    schema_encode(schema, record, &payload);
    const void *copy = schema_decode(schema, buffer_bytes(&payload), &builder->arena);
    if (copy)
        vector_push(&builder->lasting, (struct lasting_record){schema, copy});
}

uint32_t builder_add_event(struct builder *builder, struct event_record event)
{
    event.id = ++builder->last_event;
    builder_add_lasting(builder, &event_schema, &event);
    return event.id;
}

uint32_t builder_add_thread(struct builder *builder, struct thread_record thread)
{
    thread.id = ++builder->last_thread;
    builder_rename_thread(builder, thread);
    return thread.id;
}

void builder_rename_thread(struct builder *builder, struct thread_record thread)
{
    writer_add(builder->writer, &thread_schema, &thread);
    if (builder->keeps_history)
        segment_history_set_thread(&builder->history, thread);
}

void builder_release_module(struct builder *builder, uint32_t id)
{
    if (builder->keeps_history)
        vector_push(&builder->released_modules, id);
}

/* One that this segment does not have; or 0. */
static uint32_t take_released_module(struct builder *builder)
{
    u32_vector *released = &builder->released_modules;
    for (size_t i = 0; i < MIN(released->count, REUSE_TRIES); i++) {
        const uint32_t id = released->items[i];
        if (builder->modules.items[id - 1].segment == builder->segment)
            continue;
        memmove(released->items + i, released->items + i + 1, (--released->count - i) * sizeof(id));
        return id;
    }
    return 0;
}

static uint32_t reuse_module(struct builder *builder, uint32_t id, struct named_module module)
{
    struct built_module *built = &builder->modules.items[id - 1];
    module.id = id;
    module.path = string_equal(module.path, built->named.path)
                      ? built->named.path
                      : arena_string(&builder->arena, module.path);
    built->named = module;
    builder_use_module(builder, id);
    return id;
}

uint32_t builder_add_module(struct builder *builder, struct named_module module,
                            struct bytes build_id)
{
    const bool is_plain_jit = module.kind == MODULE_JIT && !module.file && !module.problem;
    const uint32_t released = is_plain_jit ? take_released_module(builder) : 0;
    if (released)
        return reuse_module(builder, released, module);
    struct arena *arena = &builder->arena;
    module.id = (uint32_t)builder->modules.count + 1;
    module.path = arena_string(arena, module.path);
    module.problem = module.problem ? arena_string(arena, module.problem) : NULL;
    if (module.file)
        build_id = module.file->build_id;
    else if (build_id.size)
        build_id.data = arena_copy(arena, build_id.data, build_id.size);
    vector_push(&builder->modules, (struct built_module){module, build_id});
    builder_use_module(builder, module.id);
    return module.id;
}

static void tell_namer_again(struct builder *builder, const struct built_module *module)
{
    if (module->segment == builder->segment)
        namer_add_module(builder->open->namer, &module->named);
}

void builder_set_runtime(struct builder *builder, uint32_t id, const struct jit_runtime *runtime)
{
    struct built_module *module = &builder->modules.items[id - 1];
    if (module->named.runtime == runtime)
        return;
    module->named.runtime = runtime;
    tell_namer_again(builder, module);
}

void builder_set_dump(struct builder *builder, uint32_t id, struct named_dump dump)
{
    struct built_module *module = &builder->modules.items[id - 1];
    module->named.dump =
        (struct named_dump){arena_string(&builder->arena, dump.path), dump.since_ns};
    tell_namer_again(builder, module);
}

uint32_t builder_module_count(const struct builder *builder)
{
    return (uint32_t)builder->modules.count;
}

const struct named_module *builder_module(const struct builder *builder, uint32_t id)
{
    return &builder->modules.items[id - 1].named;
}

bool builder_module_has_frames(const struct builder *builder, uint32_t id)
{
    return builder->modules.items[id - 1].has_frames;
}

uint32_t builder_module_idle_segments(const struct builder *builder, uint32_t id)
{
    return builder->segment - builder->modules.items[id - 1].segment;
}

void builder_use_module(struct builder *builder, uint32_t id)
{
    struct built_module *module = &builder->modules.items[id - 1];
    if (module->segment == builder->segment)
        return;
    module->segment = builder->segment;
    writer_add(builder->writer, &module_schema,
               &(struct module_record){id, module->named.kind, module->named.path, module->build_id,
                                       module->named.kind == MODULE_ELF && !module->named.file});
    namer_add_module(builder->open->namer, &module->named);
}

uint32_t builder_unknown_module(struct builder *builder)
{
    if (!builder->unknown_module)
        builder->unknown_module = builder_add_module(
            builder, named_module_of_ours(MODULE_UNKNOWN, "[unknown]"), (struct bytes){0});
    return builder->unknown_module;
}

static uint32_t define_frame(struct builder *builder, struct code_place place,
                             const struct frame_symbol *symbol)
{
    builder_use_module(builder, place.module);
    builder->modules.items[place.module - 1].has_frames = true;
    builder->frame_count++;
    const uint32_t id = writer_add_frame(builder->writer, place.module, place.address);
    if (builder->keeps_history)
        segment_history_set_frame(&builder->history, id, &(struct captured_frame){place, symbol});
    return id;
}

static uint32_t frame_of_code(struct builder *builder, struct code_place place)
{
    struct id_map *frames = &builder->modules.items[place.module - 1].frames;
    uint32_t id = id_map_get(frames, place.address);
    if (!id) {
        id = define_frame(builder, place, NULL);
        id_map_set(frames, place.address, id);
        namer_add_frame(builder->open->namer, id, place.module, place.address);
    }
    return id;
}

uint32_t builder_dated_frame(struct builder *builder, struct code_place place, uint32_t id,
                             uint64_t clock_ns)
{
    if (!id) {
        id = define_frame(builder, place, NULL);
        namer_add_frame(builder->open->namer, id, place.module, place.address);
    }
    namer_date_frame(builder->open->namer, id, clock_ns);
    return id;
}

static void append_key_text(struct buffer *key, const char *text)
{
    buffer_append(key, text ? text : "", text ? strlen(text) + 1 : 1);
}

static uint32_t frame_of_symbol(struct builder *builder, uint32_t module,
                                const struct frame_symbol *symbol)
{
    struct buffer *key = &builder->key;
    key->size = 0;
    buffer_append_varint(key, key_pair(symbol->language, module));
    for (size_t i = 0; i < symbol->levels.count; i++) {
        const struct symbol_level *level = &symbol->levels.items[i];
        append_key_text(key, level->function);
        append_key_text(key, level->file);
        buffer_append_varint(key, key_pair(level->function_line, level->line));
    }
    const uint32_t number = interner_add(&builder->symbol_keys, key->data, key->size);
    if (number > builder->symbol_frames.count) {
        const uint32_t id = define_frame(builder, (struct code_place){.module = module}, symbol);
        vector_push(&builder->symbol_frames, id);
        namer_add_symbolic_frame(builder->open->namer, id, module, symbol);
    }
    return builder->symbol_frames.items[number - 1];
}

static uint32_t builder_frame(struct builder *builder, const struct captured_frame *frame)
{
    if (builder->frame_count >= FRAME_LIMIT)
        forget_frames(builder);
    const uint32_t id = frame->symbol ? frame_of_symbol(builder, frame->place.module, frame->symbol)
                                      : frame_of_code(builder, frame->place);
    if (frame->known_id)
        *frame->known_id = id;
    return id;
}

uint32_t builder_stack(struct builder *builder, const struct captured_stack *stack,
                       uint64_t samples)
{
    const size_t count = stack->frames.count;
    vector_reserve(&builder->frame_ids, count);
    uint32_t *ids = builder->frame_ids.items;
    for (size_t i = 0; i < count; i++) {
        const struct captured_frame *frame = &stack->frames.items[i];
        ids[i] =
            frame->known_id && *frame->known_id ? *frame->known_id : builder_frame(builder, frame);
    }
    if (count && samples && !stack->frames.items->symbol)
        namer_count_leaf(builder->open->namer, ids[0], (uint32_t)MIN(samples, UINT32_MAX));
    return stack_tree_add(&builder->tree, stack->root, ids, count);
}

uint32_t builder_callers_of(const struct builder *builder, size_t index)
{
    return builder->tree.path.items[builder->tree.path.count - 1 - index].parent;
}

void builder_flush_names(struct builder *builder)
{
    namer_flush(builder->open->namer);
}

static void finish_names(struct open_segment *segment)
{
    if (segment->namer)
        namer_finish(segment->namer);
    namer_destroy(TAKE(segment->namer));
}

void builder_finish_names(struct builder *builder)
{
    finish_names(builder->open);
}

struct error *open_segment_end(struct open_segment *segment, const struct end_record *end)
{
    TRY(writer_flush(segment->writer));
    finish_names(segment);
    if (end)
        writer_add(segment->writer, &end_schema, end);
    return writer_flush(segment->writer);
}

struct writer *open_segment_writer(const struct open_segment *segment)
{
    return segment->writer;
}

uint64_t open_segment_bytes(const struct open_segment *segment)
{
    return writer_written_bytes(segment->writer);
}

void open_segment_destroy(struct open_segment *segment)
{
    if (!segment)
        return;
    namer_destroy(segment->namer);
    writer_destroy(segment->writer);
    free(segment);
}

struct error *builder_end_segment(struct builder *builder, const struct end_record *end)
{
    builder_finish_names(builder);
    return open_segment_end(builder->open, end);
}

struct open_segment *builder_take_segment(struct builder *builder)
{
    return TAKE(builder->open);
}

void builder_begin_segment(struct builder *builder, int fd, const char *name)
{
    open_segment_destroy(builder->open);
    forget_frames(builder);
    stack_tree_deinit(&builder->tree);
    segment_history_deinit(&builder->past);
    builder->past = builder->history;
    builder->history = (struct segment_history){0};
    writer_restart(builder->writer, fd, name);
    start_segment(builder);
}

uint32_t builder_segment(const struct builder *builder)
{
    return builder->segment;
}

void builder_keep_history(struct builder *builder)
{
    builder->keeps_history = true;
    builder->tree.history = &builder->history;
}

const struct segment_history *builder_history(const struct builder *builder)
{
    return &builder->history;
}

size_t builder_history_count(const struct builder *builder)
{
    const struct segment_history *history = &builder->history;
    return history->threads.count + history->frames.count + history->stacks.count;
}

uint32_t builder_carry_stack(struct builder *builder, uint32_t stack)
{
    struct past_stack *stacks = builder->past.stacks.items;
    if (stack >= STACK_FIRST_DEFINED && stack >= builder->past.stacks.count)
        return STACK_EMPTY;
    u32_vector *missing = &builder->frame_ids;
    for (missing->count = 0; stack >= STACK_FIRST_DEFINED && !stacks[stack].carried;
         stack = stacks[stack].parent)
        vector_push(missing, stack);
    uint32_t carried = stack >= STACK_FIRST_DEFINED ? stacks[stack].carried : stack;
    while (missing->count) {
        struct past_stack *node = &stacks[missing->items[--missing->count]];
        const struct past_frame *past = &builder->past.frames.items[node->frame];
        const uint32_t frame =
            builder_frame(builder, &(struct captured_frame){past->place, past->symbol});
        carried = node->carried = stack_tree_child(&builder->tree, carried, frame);
    }
    return carried;
}

const struct thread_record *builder_past_thread(const struct builder *builder, uint32_t thread)
{
    return thread && thread < builder->past.threads.count ? &builder->past.threads.items[thread]
                                                          : NULL;
}

void builder_forget_past(struct builder *builder)
{
    segment_history_deinit(&builder->past);
}
