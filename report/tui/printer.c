#include "report/tui/printer.h"

#include "common/base/text.h"
#include "common/render/escape.h"
#include "common/view/measures.h"
#include "report/tui/flame.h"
#include "report/views/views.h"

void printer_forget_query(struct printer *printer)
{
    query_destroy(TAKE(printer->query));
    if (TAKE(printer->query_line))
        arguments_deinit(&printer->query_arguments);
    arena_deinit(&printer->query_arena);
}

void printer_deinit(struct printer *printer)
{
    printer_forget_query(printer);
    vector_deinit(&printer->input_words);
}

void printer_add_input_words(struct printer *printer, const char *option,
                             const string_vector *values)
{
    VECTOR_EACH (value, values) {
        vector_push(&printer->input_words, option);
        vector_push(&printer->input_words, *value);
    }
}

static const char *join_words(const char *program, const string_vector *words, struct arena *arena)
{
    AUTO_BUFFER struct buffer line = {0};
    buffer_append_string(&line, program);
    VECTOR_EACH (word, words) {
        buffer_append_byte(&line, ' ');
        escape_shell(&line, *word);
    }
    return arena_string(arena, buffer_string(&line));
}

/* The words begin with the view's name, and must outlive what is parsed. */
static struct error *parse_words(struct arguments *parsed, const struct view *view,
                                 const string_vector *words, struct arena *arena)
{
    const struct view **views = ARENA_NEW(arena, const struct view *, 1);
    struct tool *tool = ARENA_NEW(arena, struct tool, 1);
    *views = view;
    *tool = (struct tool){.views = views, .view_count = 1};
    char **arguments = ARENA_NEW(arena, char *, words->count + 1);
    for (size_t i = 0; i < words->count; i++)
        arguments[i] = arena_string(arena, words->items[i]);
    return arguments_parse(parsed, tool, arguments);
}

static void append_default_time(const struct printer *printer, const struct place *place,
                                string_vector *words)
{
    if (!printer->default_time || place_find(place, "time"))
        return;
    vector_push(words, "--time");
    vector_push(words, printer->default_time);
}

struct error *printer_query(struct printer *printer, const struct place *place,
                            const struct query **query)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    AUTO_VECTOR string_vector words = {0};
    vector_push(&words, hotspots_view.name);
    place_append_settings(place, SETTING_SHARED, &words, &arena);
    append_default_time(printer, place, &words);
    const char *line = join_words("", &words, &arena);
    if (!printer->query || !string_equal(line, printer->query_line)) {
        printer_forget_query(printer);
        printer->query_line = arena_string(&printer->query_arena, line);
        TRY(parse_words(&printer->query_arguments, &hotspots_view, &words, &printer->query_arena));
        TRY(view_query(printer->profile, &printer->query_arguments.query, &printer->query));
    }
    *query = printer->query;
    return NULL;
}

static struct error *run_words(struct printer *printer, const struct place *place,
                               const string_vector *words, struct document *document,
                               struct sheet_writer *writer)
{
    const struct query *query = NULL;
    TRY(printer_query(printer, place, &query));
    view_describe_recording(query, document);
    if (place->view == &flamegraph_view)
        return flame_lay_out(writer, query, &place->zoom);
    CLEANUP(arguments_deinit) struct arguments arguments;
    TRY(parse_words(&arguments, place->view, words, &document->arena));
    arguments.tool = printer->tool;
    return driver_produce(&arguments, query, document, &writer->output);
}

static void append_words(const struct printer *printer, const struct place *place, bool with_limit,
                         string_vector *words, struct arena *arena)
{
    AUTO_VECTOR string_vector more = {0};
    append_default_time(printer, place, &more);
    if (with_limit && place->view->text_rows && !place_find(place, "rows")) {
        vector_push(&more, "-n");
        vector_push(&more, arena_format(arena, "%d", FIRST_ROWS));
    }
    VECTOR_EACH (word, &printer->input_words)
        vector_push(&more, *word);
    if (place->view == &flamegraph_view) {
        vector_push(&more, "-o");
        vector_push(&more, "flame.svg");
    }
    place_append_words(place, &more, words, arena);
}

static void take_warnings(const struct printer *printer, struct sheet *sheet,
                          const struct document *document)
{
    for (size_t row = 0; row < document->warnings->row_count; row++) {
        const struct warning_row *warning = TABLE_AT(document->warnings, warning_row, row);
        if (!printer->is_growing || !string_equal(warning->code, "incomplete"))
            vector_push(&sheet->warnings, arena_string(&sheet->arena, warning->message));
    }
}

struct sheet *printer_print(struct printer *printer, const struct place *place, size_t width)
{
    struct sheet_writer writer;
    sheet_writer_init(&writer, place, width);
    struct sheet *sheet = sheet_being_written(&writer);
    AUTO_DOCUMENT struct document document;
    document_init(&document, place->view->name);
    AUTO_VECTOR string_vector words = {0};
    append_words(printer, place, true, &words, &document.arena);
    AUTO_ERROR struct error *error = run_words(printer, place, &words, &document, &writer);
    if (error) {
        sheet->failure = arena_string(&sheet->arena, error->message);
        sheet->lacks_data = error->kind == ERROR_NO_DATA;
        screen_end_line(&writer.output);
        screen_paragraph(&writer.output, STYLE_PLAIN, 2, "%s.", error->message);
    }
    take_warnings(printer, sheet, &document);
    sheet->has_more_rows = document.omitted_rows;

    /* The limit is worth its room in the command only if the view's own would cut rows. */
    words.count = 0;
    append_words(printer, place, document.rows->row_count > place->view->text_rows, &words,
                 &document.arena);
    sheet->command = join_words(view_is_of_code(place->view) ? "kannotate" : printer->tool->name,
                                &words, &sheet->arena);
    return sheet_writer_finish(&writer);
}
