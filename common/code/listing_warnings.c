#include "common/code/listing_warnings.h"

#include "common/render/short_name.h"

/* The function's own file, and those with a cost. For the caller to free. */
static bool *files_that_matter(const struct listing *listing)
{
    bool *matters = NEW_ARRAY(bool, listing->files.count);
    matters[listing->file] = true;
    VECTOR_EACH (line, &listing->lines)
        matters[line->file] |= listing_heat_pct(listing, &line->cost) > 0;
    matters[0] = false;
    return matters;
}

static void warn_if_changed(const struct source *source, struct document *document)
{
    if (source->status == SOURCE_CHANGED)
        document_warn(document, "source-changed",
                      "%s has changed since the recording, so its text is not shown. Give the "
                      "recorded version with --source DIR, or show this one with --source %s",
                      source->found_at, source->found_at);
    if (source->status == SOURCE_FORCED)
        document_warn(document, "source-changed",
                      "%s has changed since the recording, so costs may stand beside the wrong "
                      "lines",
                      source->found_at);
}

/* One warning for all the files of a status. */
static void warn_of_files(const struct listing *listing, const bool *matters,
                          enum source_status status, const char *code, const char *format,
                          struct document *document)
{
    const struct listing_file *example = NULL;
    size_t count = 0;
    for (uint32_t index = 0; index < listing->files.count; index++) {
        const struct listing_file *file = &listing->files.items[index];
        if (!matters[index] || file->source.status != status)
            continue;
        if (!count++ || index == listing->file)
            example = file;
    }
    if (!example)
        return;
    const char *path = example->source.found_at ? example->source.found_at : example->recorded.path;
    AUTO_FREE char *files =
        count == 1 ? string_copy(path)
                   : string_format("%s and %zu more file%s", path, count - 1, count > 2 ? "s" : "");
    document_warn(document, code, format, files);
}

static void warn_of_source(const struct listing *listing, struct document *document)
{
    AUTO_FREE bool *matters = files_that_matter(listing);
    for (uint32_t index = 0; index < listing->files.count; index++)
        if (matters[index])
            warn_if_changed(&listing->files.items[index].source, document);
    warn_of_files(listing, matters, SOURCE_MISSING, "source-missing",
                  "cannot find %s. Say where the source is with --source DIR or --source-map "
                  "OLD=NEW, or record with --embed all",
                  document);
    warn_of_files(
        listing, matters, SOURCE_WITHHELD, "source-unverified",
        "the recording has no hash to check %s against, so the text is left out. Name its "
        "directory with --source DIR",
        document);
    warn_of_files(listing, matters, SOURCE_UNVERIFIED, "source-unverified",
                  "the text of %s is unverified: the recording has no hash to check it against",
                  document);
}

static void warn_of_code(const struct listing *listing, struct document *document)
{
    const struct listing_symbol *example = NULL;
    size_t count = 0;
    VECTOR_EACH (symbol, &listing->symbols)
        if (symbol->no_code && symbol->activity && !count++)
            example = symbol;
    if (!example)
        return;
    AUTO_BUFFER struct buffer name = {0};
    if (listing->has_code && example->function == listing->function)
        buffer_append_string(&name, "a part of ");
    short_name_append(&name, listing->profile->functions.items[example->function].name, 80);
    if (count > 1)
        buffer_printf(&name, " and %zu more", count - 1);
    document_warn(document, "code-missing", "no machine code for %s: %s", buffer_string(&name),
                  example->no_code);
}

void listing_warn(const struct listing *listing, const struct listing_options *options,
                  struct document *document)
{
    const struct profile *profile = listing->profile;
    const struct module *module =
        &profile->modules.items[profile->functions.items[listing->function].module];
    if (!listing->has_lines && module->kind == MODULE_SYMBOLIC)
        document_warn(document, "lines-missing", "the input has no source lines for this function");
    else if (!listing->has_lines && module->kind != MODULE_JIT)
        document_warn(document, "lines-missing",
                      "no source lines for this function of %s. Build it with -g, or give its "
                      "debug information with --symbols DIR",
                      module->name);
    if (options->read_source)
        warn_of_source(listing, document);
    if (options->disassemble)
        warn_of_code(listing, document);
}
