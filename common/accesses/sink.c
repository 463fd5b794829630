#include "common/accesses/sink.h"

#define ROWS_A_RECORD 16384

void access_sink_deinit(struct access_sink *sink)
{
    data_spaces_deinit(&sink->spaces);
    vector_deinit(&sink->pending);
    touched_globals_deinit(&sink->globals);
    interner_deinit(&sink->object_keys);
    vector_deinit(&sink->new_objects);
}

uint32_t access_sink_object(struct access_sink *sink, const struct data_object_entry *object)
{
    const uint64_t key[] = {key_pair(object->kind, object->module | object->stack), object->start,
                            object->size_bytes, object->shared_inode, (uintptr_t)object->name};
    const size_t known_count = sink->object_keys.keys.count;
    const uint32_t id = interner_add(&sink->object_keys, key, sizeof(key));
    if (id > known_count) {
        vector_push(&sink->new_objects, *object);
        if (object->module)
            builder_use_module(tracker_builder(sink->spaces.tracker), object->module);
    }
    return id;
}

static void find_object(struct access_sink *sink, struct pending_access *access, uint64_t clock_ns)
{
    struct access_row *row = &access->row;
    struct data_object_entry object = {access->kind};
    if (row->address >> 63 && access->source != ACCESS_FROM_REGISTERS)
        object.kind = DATA_KERNEL;
    else if (!object.kind)
        object = data_spaces_find(
            &sink->spaces,
            &(struct data_question){access->pid, access->tid, row->address, clock_ns},
            &row->offset);
    access->kind = object.kind;
    if (object.kind == DATA_STACK)
        row->offset = 0;
    if (object.kind == DATA_IMAGE)
        touched_globals_add(&sink->globals, (struct code_place){object.module, row->offset});
    if (object.kind) {
        row->object = access_sink_object(sink, &object);
    } else if (access->source == ACCESS_FROM_REGISTERS) {
        row->address = 0;
        row->gap = GAP_UNMAPPED;
        row->stride_bytes = 0;
        row->flags &= ~(uint32_t)(ACCESS_HAS_STRIDE | ACCESS_FILLS_STRIDE);
    }
}

void access_sink_add(struct access_sink *sink, struct pending_access access, uint64_t clock_ns)
{
    if (!access.row.gap)
        find_object(sink, &access, clock_ns);
    vector_push(&sink->pending, access);
}

static void write_objects(struct access_sink *sink, struct writer *writer)
{
    const size_t count = sink->new_objects.count, first = sink->object_keys.keys.count - count + 1;
    for (size_t at = 0; at < count; at += KIB) /* each may have a path */
        writer_add(
            writer, &data_objects_schema,
            &(struct data_objects_record){(uint32_t)(first + at),
                                          {sink->new_objects.items + at, MIN(count - at, KIB)}});
    sink->new_objects.count = 0;
}

/* Writes a record of those that have the first one's source, and keeps the others. */
static void write_record(struct access_sink *sink, struct writer *writer)
{
    const enum access_source source = sink->pending.items->source;
    AUTO_VECTOR VECTOR(struct access_row) rows = {0};
    vector_reserve(&rows, MIN(sink->pending.count, ROWS_A_RECORD));
    size_t kept_count = 0;
    VECTOR_EACH (access, &sink->pending) {
        if (access->source == source && rows.count < ROWS_A_RECORD)
            vector_push(&rows, access->row);
        else
            sink->pending.items[kept_count++] = *access;
    }
    sink->pending.count = kept_count;
    writer_add(writer, &accesses_schema, &(struct accesses_record){source, LIST_OF(rows)});
}

void access_sink_write(struct access_sink *sink)
{
    struct writer *writer = builder_writer(tracker_builder(sink->spaces.tracker));
    write_objects(sink, writer);
    while (sink->pending.count)
        write_record(sink, writer);
}

void access_sink_end_segment(struct access_sink *sink)
{
    access_sink_write(sink);
    touched_globals_write(&sink->globals, tracker_builder(sink->spaces.tracker));
    interner_deinit(&sink->object_keys);
    sink->object_keys = (struct interner){0};
}
