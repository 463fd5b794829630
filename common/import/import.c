#include "common/import/import.h"

#include "common/base/file.h"
#include "common/import/gperftools/gperftools.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Those with a signature come first. */
static const struct import_format *const formats[] = {
    &gperftools_format,
};

static const struct import_format *recognise(struct bytes file)
{
    for (size_t i = 0; i < ARRAY_COUNT(formats); i++)
        if (formats[i]->recognise(file))
            return formats[i];
    return NULL;
}

static void conversion_deinit(struct conversion *conversion)
{
    builder_destroy(conversion->builder);
    search_places_deinit(&conversion->places);
}

static struct error *convert(const struct import_format *format, struct input_file *file,
                             const struct import_options *options, int *fd)
{
    AUTO_CLOSE int output = memfd_create("converted", MFD_CLOEXEC);
    if (output < 0)
        return error_system(errno, "cannot make room to convert it");
    CLEANUP(conversion_deinit)
    struct conversion conversion = {
        .file = file,
        .naming = {.embed = options->embed ? *options->embed : format->embed,
                   .converts = true,
                   .symbol_paths = options->symbol_paths,
                   .source_paths = options->source_paths},
        .places = {.paths = &options->symbol_paths},
    };
    conversion.builder = builder_create(output, "the converted profile", &conversion.naming);
    writer_require_newest_version(builder_writer(conversion.builder));
    TRY(format->convert(&conversion));
    *fd = output;
    output = -1;
    return NULL;
}

struct error *import_foreign(struct input_file *file, const char *name,
                             const struct import_options *options, int *fd)
{
    *fd = -1;
    const struct import_format *format = recognise(file->bytes);
    struct error *error = format ? convert(format, file, options, fd) : NULL;
    return error ? error_prefix(error, "%s", name) : NULL;
}
