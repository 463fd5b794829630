#include "common/import/import.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/import/folded/folded.h"
#include "common/import/gperftools/gperftools.h"
#include "common/import/heap_dump/heap_dump.h"
#include "common/import/packing.h"
#include "common/import/perf/perf.h"
#include "common/import/pprof/pprof.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* Those with a signature come first. */
static const struct import_format *const formats[] = {
    &perf_format,     &gperftools_format, &gperftools_heap_format,
    &jemalloc_format, &folded_format,     &pprof_format,
};

static const struct import_format *recognise(struct bytes file)
{
    for (size_t i = 0; i < ARRAY_COUNT(formats); i++)
        if (formats[i]->recognise(file))
            return formats[i];
    return NULL;
}

static struct error *convert(const struct import_format *format, struct input_file *file,
                             bool is_cut, const struct import_options *options, int *fd)
{
    *fd = memfd_create("converted", MFD_CLOEXEC);
    if (*fd < 0)
        return error_system(errno, "cannot make room to convert it");
    struct conversion conversion = {
        .file = file,
        .is_cut = is_cut,
        .naming = {.embed = options->embed ? *options->embed : format->embed,
                   .converts = true,
                   .symbol_paths = options->symbol_paths,
                   .source_paths = options->source_paths},
        .places = {.paths = &options->symbol_paths},
    };
    conversion.builder = builder_create(*fd, "the converted profile", &conversion.naming);
    writer_require_newest_version(builder_writer(conversion.builder));
    struct error *error = format->convert(&conversion);
    builder_destroy(conversion.builder);
    search_places_deinit(&conversion.places);
    if (error)
        close_variable(fd);
    return error;
}

/* So is the start of one. */
static bool is_recording(struct bytes file)
{
    return !file.size ||
           memcmp(file.data, PREAMBLE_SIGNATURE, MIN(file.size, PREAMBLE_SIGNATURE_BYTES)) == 0;
}

static struct error *refuse(const char *name, const struct packing *packing)
{
    if (packing)
        return error_failed("%s is %s. Read it as in: %s FILE | kreport -i -", name,
                            packing->description, packing->unpacker);
    return error_failed(
        "%s is not a recording, a perf.data file, a pprof or gperftools profile, or "
        "folded stacks. Name a file of one of those kinds; for what perf printed, its perf.data",
        name);
}

static struct error *named(struct error *error, const char *name)
{
    return error ? error_prefix(error, "%s", name) : NULL;
}

/* pprof's files are gzipped as a rule. */
static struct error *import_gzipped(struct bytes file, const char *name,
                                    const struct import_options *options, int *fd)
{
    AUTO_BUFFER struct buffer content = {0};
    bool is_cut = false;
    TRY(named(gzip_unpack(file, &content, &is_cut), name));
    struct input_file unpacked = {.bytes = buffer_bytes(&content)};
    const struct import_format *format = recognise(unpacked.bytes);
    if (format)
        return named(convert(format, &unpacked, is_cut, options, fd), name);
    if (!content.size || (is_cut && !is_recording(unpacked.bytes)))
        return error_failed("%s is %s. Copy it again", name,
                            is_cut ? "cut short before its first sample" : "empty");
    return refuse(name, is_recording(unpacked.bytes) ? gzip_packing : NULL);
}

struct error *import_foreign(struct input_file *file, const char *name,
                             const struct import_options *options, int *fd)
{
    *fd = -1;
    if (is_recording(file->bytes))
        return NULL;
    const struct packing *packing = packing_of(file->bytes);
    if (packing == gzip_packing)
        return import_gzipped(file->bytes, name, options, fd);
    const struct import_format *format = packing ? NULL : recognise(file->bytes);
    return format ? named(convert(format, file, false, options, fd), name) : refuse(name, packing);
}

static struct error *map_file(struct input_file *file, const char *path, const char *name)
{
    if (string_equal(path, "-"))
        return input_file_init(file, STDIN_FILENO, name);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd >= 0)
        return input_file_init(file, fd, name);
    struct error *error = error_system(errno, "cannot open %s", path);
    if (error->system_code == ENOENT)
        return error_remedy(error, "Record with krecord first, or name the file with -i");
    if (error->system_code == EACCES)
        return error_remedy(error, "A recording is private to who made it: use sudo, or chown it");
    return error;
}

struct error *imported_file_init(struct imported_file *imported, const char *path,
                                 const struct import_options *options)
{
    imported->name = string_equal(path, "-") ? "standard input" : path;
    TRY(map_file(&imported->file, path, imported->name));
    imported->original_bytes = imported->file.bytes.size;
    AUTO_CLOSE int fd = -1;
    TRY(import_foreign(&imported->file, imported->name, options, &fd));
    imported->is_converted = fd >= 0;
    if (!imported->is_converted)
        return NULL;
    input_file_deinit(&imported->file);
    return input_file_init(&imported->file, fd, imported->name);
}

void imported_file_deinit(struct imported_file *imported)
{
    input_file_deinit(&imported->file);
}
