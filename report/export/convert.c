/* Any input, written as a recording: each file becomes one segment, or stays the ones that it has.
 */
#include "common/base/file.h"
#include "common/format/reader.h"
#include "common/import/import.h"
#include "common/naming/namer.h"
#include "common/profile/directory.h"
#include "common/profile/stored_sums.h"
#include "report/views/views.h"

#include <sys/mman.h>
#include <unistd.h>

#define EMBED_NOT_CHOSEN UINT32_MAX

struct convert_options {
    enum embed embed;
};

static const struct option_spec options[] = {
    {"embed", 0, OPTION_CHOICE, offsetof(struct convert_options, embed), "names|lines|code|all",
     "what to store of the binaries that are found, as with krecord (default code)"},
    {0},
};

struct converter {
    struct import_options options;
    struct document *document;
    struct buffer *recording;
    size_t segment_count;
};

/* The reader has yet to make its first pass. */
static void repeat_warnings(struct converter *converter, struct reader *reader, const char *name)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    for (struct record record; reader_next(reader, &record);) {
        const struct note_record *note =
            record.type == RECORD_NOTE ? schema_decode(&note_schema, record.payload, &arena) : NULL;
        if (note)
            document_warn(converter->document, note->code, "%s", note->message);
    }
    if (!(reader_types(reader) & RECORD_BIT(RECORD_END)) || reader_damage(reader)->damaged_places)
        document_warn(converter->document, "incomplete",
                      "%s is cut short or damaged; what it has was converted", name);
}

/* Later records about a frame replace earlier ones, so what was found can follow in the segment. */
static struct error *add_found_symbols(struct converter *converter, struct bytes segment)
{
    AUTO_CLOSE int fd = -1;
    TRY(naming_supplement(segment, &converter->options.symbol_paths, &fd));
    if (fd < 0)
        return NULL;
    CLEANUP(input_file_deinit) struct input_file found = {0};
    TRY(input_file_init(&found, fd, "the symbols that were found"));
    buffer_append(converter->recording, found.bytes.data + PREAMBLE_BYTES,
                  found.bytes.size - PREAMBLE_BYTES);
    return NULL;
}

static struct error *add_file(struct converter *converter, const char *path)
{
    CLEANUP(imported_file_deinit) struct imported_file opened = {0};
    TRY(imported_file_init(&opened, path, &converter->options));
    CLEANUP(reader_destroyp) struct reader *next = NULL;
    TRY(reader_create(opened.file.bytes, opened.name, &next));
    while (next) {
        CLEANUP(reader_destroyp) struct reader *reader = TAKE(next);
        repeat_warnings(converter, reader, opened.name);
        TRY(reader_check_limits(reader, opened.name));
        const struct bytes segment = reader_segment(reader);
        buffer_append(converter->recording, segment.data, segment.size);
        converter->segment_count++;
        if (!opened.is_converted && converter->options.symbol_paths.count)
            TRY(add_found_symbols(converter, segment));
        TRY(reader_create_next(reader, opened.name, &next));
    }
    return NULL;
}

/* As when reading one, a file that is of no use must not hide the others. */
static struct error *add_directory(struct converter *converter, const char *path)
{
    AUTO_VECTOR string_vector files = {0};
    TRY(directory_list_files(path, &converter->document->arena, &files));
    const size_t size_before = converter->recording->size;
    VECTOR_EACH (file, &files) {
        const size_t size = converter->recording->size;
        AUTO_ERROR struct error *error = add_file(converter, *file);
        if (!error)
            continue;
        converter->recording->size = size;
        document_warn(converter->document, "file-skipped", "a file is left out: %s",
                      error->message);
    }
    return converter->recording->size > size_before
               ? NULL
               : error_failed("the directory %s holds nothing that can be converted", path);
}

/* They only save time, so it does without them if there is no room. */
static struct error *add_sums(struct buffer *recording)
{
    AUTO_CLOSE int fd = memfd_create("converted", MFD_CLOEXEC);
    if (fd < 0 || fd_write_all(fd, recording->data, recording->size))
        return NULL;
    CLEANUP(writer_destroyp) struct writer *writer = writer_create_after(fd, "", recording->size);
    if (!sums_store(fd, writer, (struct sums_policy){UINT64_MAX}))
        return NULL;
    lseek(fd, (off_t)recording->size, SEEK_SET);
    return fd_read_all(fd, "the sums", SIZE_MAX, recording);
}

static bool chooses_part(const struct query_options *query)
{
    return query_options_filter(query) || query->no_inline || query->event;
}

/* Nothing is drained, so after an error no file is left that could pass for the whole. */
static struct error *write_recording(const struct view_request *request, struct document *document,
                                     struct output *output)
{
    if (output->is_terminal)
        return error_usage("a recording is binary. Name a file, like -o converted.data");
    if (chooses_part(request->query_options))
        return error_usage("convert writes all of its input. Filter when reading the result");
    const struct convert_options *chosen = request->options;
    struct converter converter = {
        .options = {.symbol_paths = request->profile_options->symbol_paths,
                    .source_paths = request->profile_options->source_paths,
                    .embed = chosen->embed == EMBED_NOT_CHOSEN ? NULL : &chosen->embed},
        .document = document,
        .recording = &output->buffer,
    };
    output->is_private = true;
    VECTOR_EACH (path, &request->inputs)
        TRY(path_is_directory(*path) ? add_directory(&converter, *path)
                                     : add_file(&converter, *path));
    return converter.segment_count == 1 ? add_sums(converter.recording) : NULL;
}

const struct view convert_view = {
    .name = "convert",
    .summary = "a perf.data, a pprof profile or folded stacks, as a self-contained recording",
    .opens_inputs = true,
    .options = options,
    .options_size = sizeof(struct convert_options),
    .option_defaults = &(const struct convert_options){EMBED_NOT_CHOSEN},
    .write = write_recording,
};
