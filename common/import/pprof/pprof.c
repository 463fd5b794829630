#include "common/import/pprof/pprof.h"

#include "common/base/file.h"
#include "common/base/interner.h"
#include "common/base/text.h"
#include "common/import/pprof/locations.h"
#include "common/import/pprof/sample_types.h"
#include "common/import/pprof/wire.h"

#define NAMED_LABEL_LIMIT 8

struct pprof_import {
    struct conversion *conversion;
    struct pprof_tables tables;
    struct pprof_types types;
    struct pprof_locations locations;
    struct captured_stack stack;
    const char *program; /* the first mapping's path */
    const char *host;
    bool has_threads;
    struct interner threads; /* whose numbers are their ids */
    struct interner unused_labels;
};

/* What a sample's labels say. It is a key, so it has no padding. */
struct labelled_thread {
    uint32_t pid, tid;
    const char *name, *process, *host;
};

static struct labelled_thread read_labels(struct pprof_import *import, const Pprof__Sample *sample)
{
    struct labelled_thread thread = {0};
    for (size_t i = 0; i < sample->n_labels; i++) {
        const Pprof__Label *label = sample->labels[i];
        const char *key = pprof_text(&import->tables, label->key_text);
        const char *text =
            label->value_text ? pprof_text(&import->tables, label->value_text) : NULL;
        const bool is_id = !text && label->number > 0 && label->number <= UINT32_MAX;
        if (is_id && string_equal(key, "pid"))
            thread.pid = (uint32_t)label->number;
        else if (is_id && string_equal(key, "tid"))
            thread.tid = (uint32_t)label->number;
        else if (text && string_equal(key, "thread"))
            thread.name = text;
        else if (text && string_equal(key, "process"))
            thread.process = text;
        else if (text && string_equal(key, "host"))
            thread.host = text;
        else if (*key &&
                 !string_equal(key, "bytes") && /* a heap sample's size, as its values say */
                 import->unused_labels.keys.count < NAMED_LABEL_LIMIT)
            interner_string(&import->unused_labels, key);
    }
    return thread;
}

static struct error *survey_labels(void *context, const Pprof__Sample *sample)
{
    struct pprof_import *import = context;
    const struct labelled_thread thread = read_labels(import, sample);
    import->has_threads |= thread.tid != 0;
    if (thread.host)
        import->host = !import->host || import->host == thread.host ? thread.host : "";
    return NULL;
}

static uint32_t thread_of(struct pprof_import *import, const Pprof__Sample *sample)
{
    const struct labelled_thread thread = read_labels(import, sample);
    const size_t known_count = import->threads.keys.count;
    const uint32_t number = interner_add(&import->threads, &thread, sizeof(thread));
    if (number > known_count)
        builder_add_thread(
            import->conversion->builder,
            (struct thread_record){
                .pid = thread.pid,
                .tid = thread.tid,
                .name = thread.name ? thread.name : ALL_THREADS_NAME,
                .process = thread.process ? thread.process : path_basename(import->program),
            });
    return number;
}

static struct error *add_sample(void *context, const Pprof__Sample *source)
{
    struct pprof_import *import = context;
    struct builder *builder = import->conversion->builder;
    const size_t counter = import->types.sample_count_index;
    const uint64_t count = counter == SIZE_MAX ? 1 : MAX((uint64_t)source->values[counter], 1);
    TRY(pprof_locations_capture(&import->locations, source, &import->stack));
    struct sample sample = {.more_samples = count - 1,
                            .thread = thread_of(import, source),
                            .stack = builder_stack(builder, &import->stack, count)};
    for (size_t i = 0; i < source->n_values; i++) {
        sample.event = import->types.all[i].event;
        sample.period = (uint64_t)source->values[i] * import->types.all[i].scale;
        if (sample.event && sample.period)
            writer_add_sample(builder_writer(builder), &sample);
    }
    return NULL;
}

static void add_header(struct pprof_import *import)
{
    const struct pprof_tables *tables = &import->tables;
    const Pprof__Mapping *first =
        tables->mappings.items.count ? tables->mappings.items.items[0] : NULL;
    const char *path = first ? pprof_text(tables, first->path_text) : "";
    import->program = *path ? path : "[unknown]";
    conversion_add_header(
        import->conversion, &pprof_format,
        (struct header_record){
            .arch = pprof_locations_arch(&import->locations),
            .host = import->host,
            .start_unix_ns = tables->start_unix_ns,
            .target_kind = TARGET_ATTACHED,
            .target = import->program,
            .call_graph = CALL_GRAPH_FP, /* for which a stack's end does not say that it is whole */
            .lacks = LACKS_TIMES | LACKS_CPUS | (import->has_threads ? 0 : LACKS_THREADS),
        });
}

static void note_what_is_unused(struct pprof_import *import)
{
    AUTO_BUFFER struct buffer labels = {0};
    VECTOR_EACH (key, &import->unused_labels.keys)
        buffer_printf(&labels, "%s%.40s", labels.size ? ", " : "", (const char *)key->data);
    if (labels.size)
        conversion_note(import->conversion, "import-unused",
                        "samples are not told apart by these labels: %s. To keep only some, use "
                        "pprof -proto -tagfocus first",
                        buffer_string(&labels));
    if (*pprof_text(&import->tables, import->tables.drop_frames_text))
        conversion_note(import->conversion, "import-unused",
                        "the frames that this profile asks pprof to drop are shown");
}

static void import_deinit(struct pprof_import *import)
{
    interner_deinit(&import->threads);
    interner_deinit(&import->unused_labels);
    captured_stack_deinit(&import->stack);
    pprof_locations_deinit(&import->locations);
    pprof_tables_deinit(&import->tables);
}

static struct error *convert(struct conversion *conversion)
{
    CLEANUP(import_deinit) struct pprof_import import = {.conversion = conversion};
    TRY(pprof_tables_read(&import.tables, conversion->file->bytes));
    TRY(pprof_each_sample(&import.tables, survey_labels, &import));
    pprof_locations_init(&import.locations, &import.tables, conversion);
    add_header(&import);
    TRY(pprof_types_define(&import.types, &import.tables, conversion));
    TRY(pprof_each_sample(&import.tables, add_sample, &import));
    note_what_is_unused(&import);

    struct status_record status = conversion_blank_status();
    status.time_ns = import.tables.duration_ns;
    /* A file that is cut between two fields shows it only by what it lacks. */
    return conversion_finish(conversion, &status,
                             !import.tables.is_cut && !import.locations.met_undefined &&
                                 import.tables.strings.count);
}

const struct import_format pprof_format = {"pprof", EMBED_CODE, pprof_recognise, convert};
