/* The gzipped profile.proto of pprof. Its ids are ours plus one, as it has no id 0. */
#include "common/base/interner.h"
#include "common/base/text.h"
#include "common/query/stitched.h"
#include "common/view/caption.h"
#include "report/export/labelled_costs.h"
#include "report/export/protobuf.h"
#include "report/views/views.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME_NS = 9,
    PROFILE_DURATION_NS,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_TYPE,
};
enum {
    VALUE_TYPE = 1,
    VALUE_UNIT
};
enum {
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES,
    SAMPLE_LABEL
};
enum {
    LABEL_KEY = 1,
    LABEL_TEXT,
    LABEL_NUMBER
};
enum {
    MAPPING_ID = 1,
    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINES,
};
enum {
    LOCATION_ID = 1,
    LOCATION_MAPPING,
    LOCATION_ADDRESS,
    LOCATION_LINE
};
enum {
    LINE_FUNCTION = 1,
    LINE_NUMBER
};
enum {
    FUNCTION_ID = 1,
    FUNCTION_NAME,
    FUNCTION_SYMBOL,
    FUNCTION_FILE,
    FUNCTION_LINE
};

#define GZIP_WINDOW_BITS (15 + 16)
#define COMPRESS_STEP_BYTES (256 * KIB)

struct encoder {
    const struct profile *profile;
    const struct measure *measure;
    struct output *output;
    const struct measure *columns; /* the measure alone, or its pair */
    size_t column_count;
    z_stream gzip;
    struct buffer pending; /* fields of the profile, not yet compressed */
    struct buffer outer, inner;
    struct interner strings;
    struct id_map functions; /* by function and file: there, a line's file is its function's */
    bool *frame_used;
    uint64_t *module_limit;
};

static void compress_pending(struct encoder *encoder, int flush)
{
    struct buffer *compressed = &encoder->output->buffer;
    encoder->gzip.next_in = encoder->pending.data;
    encoder->gzip.avail_in = (uInt)encoder->pending.size;
    do {
        encoder->gzip.next_out = buffer_reserve(compressed, COMPRESS_STEP_BYTES);
        encoder->gzip.avail_out = COMPRESS_STEP_BYTES;
        deflate(&encoder->gzip, flush);
        compressed->size += COMPRESS_STEP_BYTES - encoder->gzip.avail_out;
        output_drain(encoder->output);
    } while (encoder->gzip.avail_out == 0);
    encoder->pending.size = 0;
}

static void emit(struct encoder *encoder, uint32_t field, struct buffer *message)
{
    protobuf_move(&encoder->pending, field, message);
    if (encoder->pending.size >= COMPRESS_STEP_BYTES)
        compress_pending(encoder, Z_NO_FLUSH);
}

/* Repeated fields may be interleaved, so the string table is written as it grows. */
static uint64_t string_index(struct encoder *encoder, const char *text)
{
    const size_t known = encoder->strings.keys.count;
    const uint32_t number = interner_add(&encoder->strings, text, strlen(text));
    if (number > known) {
        AUTO_BUFFER struct buffer valid = {0};
        text_append_printable(&valid, text);
        emit(encoder, PROFILE_STRING, &valid);
    }
    return number - 1;
}

static void emit_value_type(struct encoder *encoder, uint32_t field, const char *type,
                            const char *unit)
{
    protobuf_number(&encoder->outer, VALUE_TYPE, string_index(encoder, type));
    protobuf_number(&encoder->outer, VALUE_UNIT, string_index(encoder, unit));
    emit(encoder, field, &encoder->outer);
}

/* Whether a sample type with the number of samples stands before the measure's own. */
static bool has_counts(const struct measure *measure)
{
    return measure->is_counted && !string_equal(measure->pprof_items, measure->pprof_type);
}

static void emit_head(struct encoder *encoder, const struct labelled_costs *costs,
                      struct arena *arena)
{
    const struct profile *profile = encoder->profile;
    const struct measure *measure = encoder->measure;
    string_index(encoder, "");
    for (size_t i = 0; i < encoder->column_count; i++) {
        const struct measure *column = &encoder->columns[i];
        if (has_counts(column))
            emit_value_type(encoder, PROFILE_SAMPLE_TYPE, column->pprof_items, UNIT_NAME_COUNT);
        emit_value_type(encoder, PROFILE_SAMPLE_TYPE, column->pprof_type, column->unit);
    }
    if (encoder->column_count > 1)
        protobuf_number(&encoder->pending, PROFILE_DEFAULT_TYPE,
                        string_index(encoder, measure->pprof_type));
    const bool has_period = !measure->is_amount && measure->is_counted;
    if (has_period)
        emit_value_type(encoder, PROFILE_PERIOD_TYPE, measure->pprof_type, measure->unit);
    else
        emit_value_type(encoder, PROFILE_PERIOD_TYPE, measure->pprof_items, UNIT_NAME_COUNT);
    const uint64_t comment = string_index(encoder, profile_caption(arena, profile));
    struct buffer *fields = &encoder->pending;
    protobuf_number(fields, PROFILE_PERIOD,
                    has_period ? costs->sum.weight / MAX(costs->sum.samples, 1) : 1);
    protobuf_number(fields, PROFILE_TIME_NS,
                    profile->inputs.items->header->start_unix_ns -
                        profile->inputs.items->offset_ns);
    protobuf_number(fields, PROFILE_DURATION_NS, profile->duration_ns);
    protobuf_number(fields, PROFILE_COMMENT, comment);
}

static void add_label(struct encoder *encoder, const char *key, uint32_t field, uint64_t value)
{
    if (!value)
        return;
    protobuf_number(&encoder->inner, LABEL_KEY, string_index(encoder, key));
    protobuf_number(&encoder->inner, field, value);
    protobuf_move(&encoder->outer, SAMPLE_LABEL, &encoder->inner);
}

static void emit_sample(struct encoder *encoder, const struct labelled_cost *entry)
{
    const struct profile *profile = encoder->profile;
    for (uint32_t at = entry->stack; at != STACK_EMPTY; at = profile->stacks.items[at].parent) {
        const uint32_t frame = profile->stacks.items[at].frame;
        encoder->frame_used[frame] = true;
        buffer_append_varint(&encoder->inner, (uint64_t)frame + 1);
    }
    protobuf_move(&encoder->outer, SAMPLE_LOCATIONS, &encoder->inner);
    for (size_t i = 0; i < encoder->column_count; i++) {
        const struct measure *column = &encoder->columns[i];
        const struct cost cost = column == encoder->measure ? entry->cost : entry->partner_cost;
        if (has_counts(column))
            buffer_append_varint(&encoder->inner, cost.samples);
        buffer_append_varint(&encoder->inner, cost.weight);
    }
    protobuf_move(&encoder->outer, SAMPLE_VALUES, &encoder->inner);

    const struct thread *thread = &profile->threads.items[entry->thread];
    add_label(encoder, "thread", LABEL_TEXT, string_index(encoder, thread->name));
    add_label(encoder, "process", LABEL_TEXT, string_index(encoder, thread->process));
    add_label(encoder, "host", LABEL_TEXT,
              string_index(encoder, profile->inputs.items[thread->input].header->host));
    add_label(encoder, "pid", LABEL_NUMBER, thread->pid);
    add_label(encoder, "tid", LABEL_NUMBER, thread->tid);
    emit(encoder, PROFILE_SAMPLE, &encoder->outer);
}

static uint64_t function_id(struct encoder *encoder, const struct location *location)
{
    const struct profile *profile = encoder->profile;
    const struct function *function = &profile->functions.items[location->function];
    const uint32_t file = location->file ? location->file : function->file;
    const uint32_t new_id = (uint32_t)encoder->functions.count + 1;
    const uint32_t id =
        id_map_intern(&encoder->functions, key_pair(location->function, file), new_id);
    if (id != new_id)
        return id;
    AUTO_BUFFER struct buffer message = {0};
    protobuf_number(&message, FUNCTION_ID, id);
    protobuf_number(&message, FUNCTION_NAME, string_index(encoder, function->name));
    if (function->parts)
        protobuf_number(&message, FUNCTION_SYMBOL, string_index(encoder, function->parts->symbol));
    if (file)
        protobuf_number(&message, FUNCTION_FILE,
                        string_index(encoder, profile->files.items[file].path));
    protobuf_number(&message, FUNCTION_LINE, file == function->file ? function->line : 0);
    emit(encoder, PROFILE_FUNCTION, &message);
    return id;
}

static void emit_location(struct encoder *encoder, uint32_t index)
{
    const struct frame *frame = &encoder->profile->frames.items[index];
    protobuf_number(&encoder->outer, LOCATION_ID, (uint64_t)index + 1);
    protobuf_number(&encoder->outer, LOCATION_MAPPING, (uint64_t)frame->module + 1);
    if (encoder->profile->modules.items[frame->module].kind != MODULE_SYMBOLIC)
        protobuf_number(&encoder->outer, LOCATION_ADDRESS, frame->address);
    for (uint32_t level = 0; level < frame->location_count; level++) {
        const struct location *location = frame_innermost(encoder->profile, frame) + level;
        protobuf_number(&encoder->inner, LINE_FUNCTION, function_id(encoder, location));
        protobuf_number(&encoder->inner, LINE_NUMBER, location->line);
        protobuf_move(&encoder->outer, LOCATION_LINE, &encoder->inner);
    }
    emit(encoder, PROFILE_LOCATION, &encoder->outer);
    uint64_t *limit = &encoder->module_limit[frame->module];
    *limit = MAX(*limit, MAX(frame->address, frame->address + 1));
}

/* The "has" flags tell pprof not to look for the binary and name the addresses again. */
static void emit_mapping(struct encoder *encoder, uint32_t index)
{
    const struct module *module = &encoder->profile->modules.items[index];
    AUTO_BUFFER struct buffer build_id = {0};
    buffer_append_hex(&build_id, module->build_id);
    struct buffer *message = &encoder->outer;
    protobuf_number(message, MAPPING_ID, (uint64_t)index + 1);
    protobuf_number(message, MAPPING_LIMIT, encoder->module_limit[index]);
    protobuf_number(message, MAPPING_FILE, string_index(encoder, module->path));
    protobuf_number(message, MAPPING_BUILD_ID, string_index(encoder, buffer_string(&build_id)));
    for (uint32_t field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
        protobuf_number(message, field, true);
    emit(encoder, PROFILE_MAPPING, message);
}

static void encode(struct encoder *encoder, const struct labelled_costs *costs)
{
    const struct profile *profile = encoder->profile;
    VECTOR_EACH (entry, &costs->entries)
        emit_sample(encoder, entry);
    for (uint32_t i = 0; i < profile->frames.count; i++)
        if (encoder->frame_used[i])
            emit_location(encoder, i);
    /* pprof takes the first mapping for the program, so programs go before libraries. */
    for (uint32_t round = 0; round < 2; round++) {
        for (uint32_t i = 0; i < profile->modules.count; i++) {
            const struct module *module = &profile->modules.items[i];
            const bool is_program = module->kind == MODULE_ELF && !strstr(module->name, ".so");
            if (encoder->module_limit[i] && is_program == (round == 0))
                emit_mapping(encoder, i);
        }
    }
    compress_pending(encoder, Z_FINISH);
}

static void choose_columns(struct encoder *encoder, const struct query *query,
                           struct labelled_costs *costs)
{
    const struct measure *pair = query->measure->pprof_pair;
    const struct measure *partner = pair ? &pair[query->measure == pair] : NULL;
    bool is_paired = partner && partner->is_held(query->profile);
    if (partner)
        labelled_costs_add_partner(costs, query, partner);
    VECTOR_EACH (entry, &costs->entries)
        is_paired |= entry->partner_cost.weight != 0;
    encoder->columns = is_paired ? pair : query->measure;
    encoder->column_count = 1 + is_paired;
}

static struct error *write_pprof(const struct view_request *request, struct document *document,
                                 struct output *output)
{
    if (output->is_terminal)
        return error_usage("pprof's format is binary. Name a file, like -o profile.pb.gz");
    const struct profile *profile = request->profile;
    CLEANUP(labelled_costs_deinit) struct labelled_costs costs;
    TRY(labelled_costs_collect(&costs, request->query));

    AUTO_FREE bool *frame_used = NEW_ARRAY(bool, profile->frames.count);
    AUTO_FREE uint64_t *module_limit = NEW_ARRAY(uint64_t, profile->modules.count);
    struct encoder encoder = {profile, request->query->measure, output, .frame_used = frame_used,
                              .module_limit = module_limit};
    if (deflateInit2(&encoder.gzip, Z_BEST_SPEED + 2, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory(512 * KIB);
    choose_columns(&encoder, request->query, &costs);
    emit_head(&encoder, &costs, &document->arena);
    const char *stitched = stitched_caption(&document->arena, request->query, encoder.measure);
    if (stitched)
        protobuf_number(&encoder.pending, PROFILE_COMMENT, string_index(&encoder, stitched));
    encode(&encoder, &costs);
    deflateEnd(&encoder.gzip);
    buffer_deinit(&encoder.pending);
    buffer_deinit(&encoder.outer);
    buffer_deinit(&encoder.inner);
    interner_deinit(&encoder.strings);
    id_map_deinit(&encoder.functions);
    return NULL;
}

const struct view pprof_view = {
    .name = "pprof",
    .summary = "gzipped profile.proto, for go tool pprof, Pyroscope and Parca",
    .weights = ALL_WEIGHTS,
    .write = write_pprof,
};
