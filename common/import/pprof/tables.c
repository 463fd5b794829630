#include "common/import/pprof/tables.h"

#include "common/format/container.h"
#include "common/import/pprof/wire.h"
#include "common/symbols/demangle.h"

#define MESSAGE_LIMIT_BYTES MIB

static void *allocate_in_arena(void *arena, size_t size)
{
    return arena_allocate(arena, 1, size);
}

static void leave_to_arena(UNUSED void *arena, UNUSED void *memory)
{
}

static struct error *damaged(const struct pprof_tables *tables, const uint8_t *place)
{
    return error_failed("this pprof profile is damaged at byte %td. Fetch it again",
                        place - tables->file.data);
}

/* NULL if it is too large or malformed. */
static const void *unpack(const ProtobufCMessageDescriptor *kind, struct bytes bytes,
                          struct arena *arena)
{
    ProtobufCAllocator allocator = {allocate_in_arena, leave_to_arena, arena};
    return bytes.size <= MESSAGE_LIMIT_BYTES
               ? protobuf_c_message_unpack(kind, &allocator, bytes.size, bytes.data)
               : NULL;
}

static struct error *refuse_message(const struct pprof_tables *tables, struct bytes bytes)
{
    if (bytes.size > MESSAGE_LIMIT_BYTES)
        return error_failed("this pprof profile has a message of over 1 MiB, the limit");
    return damaged(tables, bytes.data);
}

static struct error *check_count(size_t count, size_t limit, const char *what)
{
    return count < limit
               ? NULL
               : error_failed("this pprof profile has over %zu %s, the limit", limit, what);
}

/* `id_offset` is that of the message's id. */
static struct error *add_to_table(struct pprof_tables *tables, struct pprof_table *table,
                                  const ProtobufCMessageDescriptor *kind, size_t id_offset,
                                  struct bytes bytes)
{
    TRY(check_count(table->items.count, PPROF_TABLE_LIMIT, "definitions of one kind"));
    const void *message = unpack(kind, bytes, &tables->arena);
    if (!message)
        return refuse_message(tables, bytes);
    vector_push(&table->items, message);
    uint64_t id;
    memcpy(&id, (const char *)message + id_offset, sizeof(id));
    if (id)
        id_map_set(&table->by_id, id, (uint32_t)table->items.count);
    return NULL;
}

static struct error *read_type(struct pprof_tables *tables, struct bytes bytes,
                               Pprof__ValueType *type)
{
    const Pprof__ValueType *message = unpack(&pprof__value_type__descriptor, bytes, &tables->arena);
    if (!message)
        return refuse_message(tables, bytes);
    *type = *message;
    return NULL;
}

static struct error *take_bytes(struct pprof_tables *tables, uint64_t number, struct bytes bytes)
{
    switch (number) {
    case FIELD_SAMPLE_TYPE:
        TRY(check_count(tables->types.count, PPROF_TYPE_LIMIT, "sample types"));
        return read_type(tables, bytes, vector_add(&tables->types));
    case FIELD_PERIOD_TYPE:
        return read_type(tables, bytes, &tables->period_type);
    case FIELD_MAPPING:
        TRY(check_count(tables->mappings.items.count, PPROF_MAPPING_LIMIT, "mappings"));
        return add_to_table(tables, &tables->mappings, &pprof__mapping__descriptor,
                            offsetof(Pprof__Mapping, id), bytes);
    case FIELD_LOCATION:
        return add_to_table(tables, &tables->locations, &pprof__location__descriptor,
                            offsetof(Pprof__Location, id), bytes);
    case FIELD_FUNCTION:
        return add_to_table(tables, &tables->functions, &pprof__function__descriptor,
                            offsetof(Pprof__Function, id), bytes);
    case FIELD_TEXT:
        TRY(check_count(tables->strings.count, PPROF_TABLE_LIMIT, "strings"));
        vector_push(&tables->strings, arena_copy(&tables->arena, bytes.data,
                                                 MIN(bytes.size, FUNCTION_NAME_LIMIT_BYTES)));
        return NULL;
    default:
        return NULL;
    }
}

static void take_value(struct pprof_tables *tables, uint64_t number, uint64_t value)
{
    uint64_t *const members[FIELD_DOCUMENTATION] = {
        [FIELD_DROP_FRAMES] = &tables->drop_frames_text,   [FIELD_START] = &tables->start_unix_ns,
        [FIELD_DURATION] = &tables->duration_ns,           [FIELD_PERIOD] = &tables->period,
        [FIELD_DEFAULT_TYPE] = &tables->default_type_text,
    };
    if (number < ARRAY_COUNT(members) && members[number] && value <= INT64_MAX)
        *members[number] = value;
}

struct error *pprof_tables_read(struct pprof_tables *tables, struct bytes file)
{
    tables->file = file;
    for (struct cursor cursor = cursor_over(file);;) {
        const size_t offset = file.size - cursor.left;
        struct wire_field field;
        const enum wire_step step = wire_next_field(&cursor, &field);
        if (step == WIRE_MALFORMED)
            return damaged(tables, file.data + offset);
        if (step != WIRE_FIELD) {
            tables->is_cut = step == WIRE_CUT;
            tables->file.size = offset;
            return NULL;
        }
        if (field.is_counted)
            TRY(take_bytes(tables, field.number, field.bytes));
        else
            take_value(tables, field.number, field.value);
    }
}

static void table_deinit(struct pprof_table *table)
{
    vector_deinit(&table->items);
    id_map_deinit(&table->by_id);
}

void pprof_tables_deinit(struct pprof_tables *tables)
{
    table_deinit(&tables->mappings);
    table_deinit(&tables->locations);
    table_deinit(&tables->functions);
    vector_deinit(&tables->types);
    vector_deinit(&tables->strings);
    arena_deinit(&tables->arena);
}

const char *pprof_text(const struct pprof_tables *tables, uint64_t index)
{
    return index < tables->strings.count ? tables->strings.items[index] : "";
}

struct error *pprof_each_sample(const struct pprof_tables *tables, pprof_sample_visitor *visit,
                                void *context)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct cursor cursor = cursor_over(tables->file);
    for (struct wire_field field; wire_next_field(&cursor, &field) == WIRE_FIELD;) {
        if (field.number != FIELD_SAMPLE)
            continue;
        arena_reset(&arena);
        const Pprof__Sample *sample = unpack(&pprof__sample__descriptor, field.bytes, &arena);
        if (!sample)
            return refuse_message(tables, field.bytes);
        if (sample->n_values != tables->types.count)
            return error_failed(
                "this pprof profile is damaged: a sample has %zu values for %zu "
                "sample types. Fetch it again; or, if several were joined, give each its own -i",
                sample->n_values, tables->types.count);
        if (sample->n_locations >= STACK_LIMIT_FRAMES)
            return error_failed("this pprof profile has a stack of %zu frames; the limit is %d",
                                sample->n_locations, STACK_LIMIT_FRAMES - 1);
        TRY(visit(context, sample));
    }
    return NULL;
}
