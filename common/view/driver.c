#include "common/view/driver.h"
#include "common/query/opening.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/cli/message.h"
#include "common/view/arguments.h"
#include "common/view/measures.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static enum format choose_format(const struct arguments *arguments)
{
    static const char *const endings[] = {
        [FORMAT_JSON] = ".json", [FORMAT_CSV] = ".csv", [FORMAT_TSV] = ".tsv"};
    if (arguments->format != NOT_CHOSEN)
        return arguments->format;
    for (enum format format = FORMAT_JSON; format <= FORMAT_TSV; format++)
        if (arguments->output && string_ends_with(arguments->output, endings[format]))
            return format;
    return FORMAT_TEXT;
}

static size_t choose_row_limit(const struct arguments *arguments, enum format format)
{
    const size_t by_default = format == FORMAT_TEXT ? arguments->view->text_rows : 0;
    const size_t rows = arguments->rows == NOT_MEASURED ? by_default : arguments->rows;
    return rows ? rows : SIZE_MAX;
}

/* Ours or perf's. */
static bool is_recording(const char *path)
{
    static const char perf_signature[] = "PERFILE2";
    char start[PREAMBLE_SIGNATURE_BYTES];
    AUTO_CLOSE int fd = path ? file_open_regular(path) : -1;
    return fd >= 0 && read(fd, start, sizeof(start)) == sizeof(start) &&
           (memcmp(start, PREAMBLE_SIGNATURE, sizeof(start)) == 0 ||
            memcmp(start, perf_signature, sizeof(perf_signature) - 1) == 0);
}

static bool names_file(const string_vector *paths, const struct stat *file)
{
    struct stat status;
    VECTOR_EACH (path, paths)
        if (stat(*path, &status) == 0 && status.st_dev == file->st_dev &&
            status.st_ino == file->st_ino)
            return true;
    return false;
}

/* -o is one key away from -i. */
static struct error *protect_inputs(const struct arguments *arguments)
{
    const char *path = arguments->output;
    struct stat status;
    if (is_recording(path))
        return error_usage("-o would overwrite the recording %s. To read it, write -i %s; to "
                           "replace it, remove it first",
                           path, path);
    if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        (names_file(&arguments->inputs, &status) ||
         (arguments->view->opens_inputs && names_file(&arguments->operands, &status))))
        return error_usage("-o would overwrite the input %s. Name another file", path);
    return NULL;
}

/* Without -i, a recording in a function's place was meant as the input. */
static struct error *use_default_input(struct arguments *arguments)
{
    VECTOR_EACH (word, &arguments->operands)
        if (is_recording(*word))
            return error_usage("%s is a recording, not a function. To read it, write -i %s", *word,
                               *word);
    vector_push(&arguments->inputs, DEFAULT_INPUT);
    return NULL;
}

static void write_document(const struct view *view, const struct document *document,
                           enum format format, struct output *output)
{
    if (format == FORMAT_TEXT)
        view_print(view, document, output);
    else
        data_write_document(output, document, format);
}

struct error *driver_produce(const struct arguments *arguments, const struct query *query,
                             struct document *document, struct output *output)
{
    const struct view *view = arguments->view;
    const enum format format = choose_format(arguments);
    const char *by = arguments->by ?: format == FORMAT_TEXT ? view->text_by : NULL;
    const struct view_request request = {
        .query = query,
        .profile = query ? query->profile : NULL,
        .profile_options = &arguments->profile,
        .query_options = &arguments->query,
        .inputs = arguments->inputs,
        .options = arguments->view_options,
        .operands = arguments->operands,
        .by = by ?: view_default_by(view, &document->arena),
        .by_is_given = arguments->by != NULL,
        .format = format,
        .row_limit = choose_row_limit(arguments, format),
        .all_rows = arguments->rows == 0,
        .tool = arguments->tool,
    };
    if (view->write && (!view->build || format == FORMAT_TEXT))
        return view->write(&request, document, output);
    struct error *error = view_fill(view, &request, document);
    if (!error || error->kind == ERROR_THRESHOLD)
        write_document(view, document, format, output);
    return error;
}

static struct error *produce(const struct arguments *arguments, const struct query *query,
                             struct document *document)
{
    struct output output;
    output_init(&output, arguments->output, !arguments->no_pager);
    struct error *error = driver_produce(arguments, query, document, &output);
    if (error && error->kind != ERROR_THRESHOLD) {
        output_deinit(&output);
        return error;
    }
    struct error *write_error = output_finish(&output);
    if (write_error)
        error_destroy(error);
    return write_error ? write_error : error;
}

/* After the results, where the eye is. One that the error quotes is not said twice. */
static void print_warnings(const struct document *document, const struct error *error)
{
    for (size_t row = 0; row < document->warnings->row_count; row++) {
        const char *text = TABLE_AT(document->warnings, warning_row, row)->message;
        if (!error || !strstr(error->message, text))
            message("warning: %s", text);
    }
}

static bool needs_only_calls(const struct arguments *arguments)
{
    return arguments->view->needs_only_calls && !arguments->operands.count &&
           (!arguments->by || string_equal(arguments->by, "function")) &&
           !arguments->query.weight && !query_options_filter(&arguments->query);
}

static struct error *run_view(struct arguments *arguments)
{
    const struct view *view = arguments->view;
    TRY(protect_inputs(arguments));
    memory_prefer_huge_pages();
    CLEANUP(profile_destroyp) struct profile *profile = NULL;
    AUTO_QUERY struct query *query = NULL;
    AUTO_DOCUMENT struct document document;
    document_init(&document, view->name);
    if (!arguments->inputs.count && !(view->opens_inputs && view->operands))
        TRY(use_default_input(arguments));
    if (!view->opens_inputs) {
        arguments->profile.needs_only_calls = needs_only_calls(arguments);
        TRY(profile_open_for(&arguments->inputs, &arguments->profile, &arguments->query.time,
                             &profile));
        TRY(view_query(profile, &arguments->query, &query));
        if (query->measure != query->sampled &&
            (view->weights == SAMPLED_WEIGHTS ||
             (view->weights == AMOUNT_WEIGHTS && query->measure->quantity->is_time)))
            return error_usage("%s does not take --weight %s. --help lists the views that do",
                               view->name, query->measure->name);
        view_describe_recording(query, &document);
    }

    struct error *error = produce(arguments, query, &document);
    print_warnings(&document, error);
    return error;
}

static struct error *describe_tool(const struct tool *tool, const struct arguments *arguments)
{
    struct output output;
    output_init(&output, NULL, false);
    if (arguments->help)
        arguments_append_help(arguments, tool, &output.buffer);
    else
        buffer_printf(&output.buffer, "%s %s\n", tool->name, KPROF_VERSION);
    return output_finish(&output);
}

int driver_run(const struct tool *tool, char *const *words)
{
    signal(SIGPIPE, SIG_IGN); /* `kreport | head` is no failure, even under pipefail */
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead, and that is reported */
    CLEANUP(arguments_deinit) struct arguments arguments;
    AUTO_ERROR struct error *error = arguments_parse(&arguments, tool, words);
    if (!error && (arguments.help || arguments.version))
        error = describe_tool(tool, &arguments);
    else if (!error)
        error = run_view(&arguments);
    if (error)
        message("%s", error->message);
    return error ? (int)error->kind : 0;
}
