#include "record/java/jfr/allocations.h"

#include "common/base/text.h"
#include "record/java/hotspot/names.h"
#include "record/java/jfr/chunk.h"

#include <math.h>

#define FRAME_LIMIT 2048
#define WEIGHT_LIMIT_BYTES (64 * GIB)
#define IN_NEW_BUFFER "jdk.ObjectAllocationInNewTLAB"
#define OUTSIDE_BUFFER "jdk.ObjectAllocationOutsideTLAB"
#define ENABLED(event)                                                   \
    "<event name=\"" event "\"><setting name=\"enabled\">true</setting>" \
    "<setting name=\"stackTrace\">true</setting></event>\n"

const char jfr_allocation_settings[] =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<configuration version=\"2.0\" "
    "label=\"krecord\">\n" ENABLED(IN_NEW_BUFFER) ENABLED(OUTSIDE_BUFFER) "</configuration>\n";

struct allocation_reader {
    const struct allocation_sink *sink;
    struct jfr_chunk chunk;
    struct id_map stacks;     /* by offset: the id plus 1 */
    struct id_map own_by_tid; /* 2 for Flight Recorder's threads, and 1 for the rest */
    struct interner names;
    VECTOR(struct symbol_level) levels;
};

static void reader_deinit(struct allocation_reader *reader)
{
    jfr_chunk_deinit(&reader->chunk);
    id_map_deinit(&reader->stacks);
    id_map_deinit(&reader->own_by_tid);
    interner_deinit(&reader->names);
    vector_deinit(&reader->levels);
}

static void add_frame(void *context, struct jfr_value frame)
{
    struct allocation_reader *reader = context;
    struct jfr_chunk *chunk = &reader->chunk;
    if (reader->levels.count == FRAME_LIMIT)
        return;
    const struct jfr_value method = jfr_field(chunk, frame, "method");
    const char *class = jfr_text(chunk, method, "type.name.string");
    AUTO_BUFFER struct buffer name = {0};
    java_append_class_name(&name, class);
    buffer_printf(&name, ".%s", jfr_text(chunk, method, "name.string"));
    const uint64_t line = jfr_number(chunk, frame, "lineNumber");
    /* The file is not told. But for a second class at the top of a file, it is the class's. */
    AUTO_FREE char *file = string_format("%.*s.java", (int)strcspn(class, "$"), class);
    const bool has_line = line && line <= UINT16_MAX;
    vector_push(&reader->levels,
                (struct symbol_level){
                    *class ? interner_string(&reader->names, buffer_string(&name)) : "[unknown]",
                    *class && has_line ? interner_string(&reader->names, file) : NULL,
                    has_line ? (uint32_t)line : 0});
}

static uint32_t stack_of(struct allocation_reader *reader, struct jfr_value trace)
{
    uint32_t number = id_map_get(&reader->stacks, trace.offset);
    if (number)
        return number - 1;
    reader->levels.count = 0;
    jfr_each_item(&reader->chunk, trace, "frames", add_frame, reader);
    number =
        1 + reader->sink->stack(reader->sink->context, reader->levels.items, reader->levels.count,
                                !jfr_number(&reader->chunk, trace, "truncated"));
    id_map_set(&reader->stacks, trace.offset, number);
    return number - 1;
}

static bool is_our_doing(struct allocation_reader *reader, struct jfr_value thread, uint32_t tid)
{
    if (!id_map_get(&reader->own_by_tid, tid)) {
        const char *name = jfr_text(&reader->chunk, thread, "javaName");
        const bool is_ours =
            string_equal(name, "Attach Listener") || string_starts_with(name, "JFR ");
        id_map_set(&reader->own_by_tid, tid, 1 + is_ours);
    }
    return id_map_get(&reader->own_by_tid, tid) == 2;
}

static uint64_t wall_ns_of(const struct jfr_chunk *chunk, uint64_t ticks)
{
    const uint64_t since = ticks > chunk->start_ticks ? ticks - chunk->start_ticks : 0;
    return chunk->start_ns +
           (uint64_t)fmin((double)since * (double)NS_PER_S / (double)chunk->ticks_per_s, 0x1p62);
}

static void on_event(void *context, struct jfr_value event)
{
    struct allocation_reader *reader = context;
    struct jfr_chunk *chunk = &reader->chunk;
    const struct jfr_value thread = jfr_field(chunk, event, "eventThread");
    const uint32_t tid = (uint32_t)jfr_number(chunk, thread, "osThreadId");
    const uint64_t object_bytes = jfr_number(chunk, event, "allocationSize");
    const uint64_t buffer_bytes = jfr_number(chunk, event, "tlabSize");
    const uint64_t weight_bytes = MAX(object_bytes, buffer_bytes);
    if (!object_bytes || weight_bytes > WEIGHT_LIMIT_BYTES || is_our_doing(reader, thread, tid))
        return;
    AUTO_BUFFER struct buffer class = {0};
    java_append_type_name(&class, jfr_text(chunk, event, "objectClass.name.string"));
    reader->sink->allocation(
        reader->sink->context,
        &(struct java_allocation){wall_ns_of(chunk, jfr_number(chunk, event, "startTime")), tid,
                                  stack_of(reader, jfr_field(chunk, event, "stackTrace")),
                                  class.size ? buffer_string(&class) : "[unknown]", object_bytes,
                                  weight_bytes, buffer_bytes != 0});
}

struct error *jfr_read_allocations(struct bytes file, uint64_t *latest_ns,
                                   const struct allocation_sink *sink)
{
    for (struct cursor rest = cursor_over(file); rest.left;) {
        CLEANUP(reader_deinit) struct allocation_reader reader = {sink};
        TRY(jfr_chunk_init(&reader.chunk, &rest));
        if (reader.chunk.start_ns <= *latest_ns)
            continue;
        *latest_ns = reader.chunk.start_ns;
        jfr_each_event(&reader.chunk, IN_NEW_BUFFER, on_event, &reader);
        jfr_each_event(&reader.chunk, OUTSIDE_BUFFER, on_event, &reader);
        if (reader.chunk.is_damaged)
            return error_failed("Flight Recorder's file is damaged");
    }
    return NULL;
}
