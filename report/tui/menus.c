#include "report/tui/menus.h"

#include "common/base/text.h"
#include "report/views/views.h"

#include <inttypes.h>

#define LABEL_WIDTH 15

struct line_topic browser_topic(const struct browser *browser)
{
    const struct pane *pane = browser_present(browser);
    struct line_topic topic = pane_topic(pane);
    topic.function = topic.function ?: pane->place.full_name;
    return topic;
}

const char *filter_value(struct browser *browser, const char *option,
                         const struct line_topic *topic)
{
    if (string_equal(option, "module"))
        return topic->module ? interner_string(&browser->strings, topic->module) : NULL;
    const uint64_t id = string_equal(option, "tid") ? topic->tid : topic->pid;
    AUTO_FREE char *text = string_format("%" PRIu64, id);
    return id ? interner_string(&browser->strings, text) : NULL;
}

struct place present_with(struct browser *browser, struct setting setting)
{
    struct place place = place_copy(&browser_present(browser)->place);
    setting.value = setting.value ? interner_string(&browser->strings, setting.value) : NULL;
    place_set(&place, setting);
    return place;
}

static void write_title(struct sheet_writer *writer, const char *title)
{
    screen_paragraph(&writer->output, STYLE_BOLD, 0, "%s", title);
    screen_end_line(&writer->output);
}

static void begin_choice(struct browser *browser, struct sheet_writer *writer,
                         struct menu_choice choice)
{
    vector_push(&browser->aside.choices, choice);
    sheet_writer_note_choice(writer, (uint32_t)browser->aside.choices.count);
}

static void offer_place(struct browser *browser, struct sheet_writer *writer, struct place place,
                        const char *label, const char *detail)
{
    begin_choice(browser, writer, (struct menu_choice){.place = place});
    screen_print(&writer->output, STYLE_PLAIN, "  %-*s ", LABEL_WIDTH, label);
    screen_text(&writer->output, STYLE_DIM, detail);
    screen_end_line(&writer->output);
}

void menu_of_views(struct browser *browser, struct sheet_writer *writer)
{
    write_title(writer, "Show which view?");
    const struct place *present = &browser_present(browser)->place;
    VECTOR_EACH (tab, &browser->tabs.list)
        if (browser_check_tab(browser, tab))
            offer_place(browser, writer, place_with_view(present, tab->view), tab->view->name,
                        tab->view == &flamegraph_view ? "the call tree as a flame graph"
                                                      : tab->view->summary);
}

/* A view that does not take the measure gives way to one that does. */
void menu_of_measures(struct browser *browser, struct sheet_writer *writer)
{
    write_title(writer, "Weigh by which measure?");
    const struct place *present = &browser_present(browser)->place;
    const struct query *query = NULL;
    AUTO_ERROR struct error *error =
        printer_query(&browser->printer, &(struct place){&hotspots_view}, &query);
    for (size_t i = 0; !error && i < query->measures.count; i++) {
        const struct measure *measure = &query->measures.items[i];
        if (i && string_equal(measure->title, measure[-1].title))
            continue; /* CPU time, under its clock's name */
        struct place place = place_copy(present);
        place_unset(&place, "event");
        place_weigh(&place, measure, interner_string(&browser->strings, measure->name));
        if (place.view->weights < place.weight_needs) {
            struct place unsuited = place;
            place = place_with_view(&unsuited, &hotspots_view);
            place_deinit(&unsuited);
        }
        offer_place(browser, writer, place, measure->name, measure->title);
    }
}

void menu_of_groupings(struct browser *browser, struct sheet_writer *writer)
{
    write_title(writer, "A row for each what?");
    AUTO_FREE char *choices = string_copy(browser_present(browser)->place.view->by);
    for (char *rest = choices, *key; (key = strsep(&rest, "|"));) {
        struct place place = present_with(browser, (struct setting){"by", key, SETTING_OF_VIEW});
        place.sort_heading = NULL;
        offer_place(browser, writer, place, key, "");
    }
}

/* Where the view's own --sort gives the order, the command will print the same. */
static struct place sorted_place(const struct pane *pane, const char *heading)
{
    struct place place = place_copy(&pane->place);
    const bool is_total = string_equal(heading, "Total");
    place.sort_heading = NULL;
    if (place.view == &hotspots_view && (is_total || string_equal(heading, "Self"))) {
        place_unset(&place, "sort");
        if (is_total)
            place_set(&place, (struct setting){"sort", "total", SETTING_OF_VIEW});
        return place;
    }
    place.sort_heading = heading;
    place.is_sort_reversed = heading == pane->place.sort_heading && !place.is_sort_reversed;
    if (pane->sheet->has_more_rows)
        place_set(&place, (struct setting){"rows", "0", SETTING_OF_VIEW});
    return place;
}

void menu_of_orders(struct browser *browser, struct sheet_writer *writer)
{
    write_title(writer, "Sort by which column?");
    const struct pane *pane = browser_present(browser);
    VECTOR_EACH (each, &pane->sheet->headings) {
        const char *heading = interner_string(&browser->strings, *each);
        offer_place(browser, writer, sorted_place(pane, heading), heading,
                    heading == pane->place.sort_heading ? "the other way round" : "");
    }
}

/* The rows of the hotspots, each leading to the present place with only that row's share. */
static void offer_filters(struct browser *browser, struct sheet_writer *writer, const char *option,
                          const char *by)
{
    screen_paragraph(&writer->output, STYLE_BOLD, 0, "Narrow to which %s?", by);
    screen_end_line(&writer->output);
    CLEANUP(place_deinit)
    struct place listed = place_with_view(&browser_present(browser)->place, &hotspots_view);
    place_set(&listed, (struct setting){"by", by, SETTING_OF_VIEW});
    place_set(&listed, (struct setting){"rows", "0", SETTING_OF_VIEW});
    struct sheet *sheet = printer_print(&browser->printer, &listed, browser->width);
    VECTOR_EACH (line, &sheet->lines) {
        const char *value = filter_value(browser, option, &line->topic);
        if (value)
            begin_choice(browser, writer,
                         (struct menu_choice){
                             .place = present_with(browser, (struct setting){option, value})});
        buffer_append_string(&writer->output.buffer, line->text);
        screen_end_line(&writer->output);
    }
    sheet_destroy(sheet);
}

void menu_of_threads(struct browser *browser, struct sheet_writer *writer)
{
    offer_filters(browser, writer, "tid", "thread");
}

void menu_of_processes(struct browser *browser, struct sheet_writer *writer)
{
    offer_filters(browser, writer, "pid", "process");
}

void menu_of_modules(struct browser *browser, struct sheet_writer *writer)
{
    offer_filters(browser, writer, "module", "module");
}

static void offer_key(struct browser *browser, struct sheet_writer *writer, char key,
                      const char *text, const char *value)
{
    begin_choice(browser, writer, (struct menu_choice){(uint32_t)key});
    screen_print(&writer->output, STYLE_ACCENT, "  %c  ", key);
    screen_print(&writer->output, STYLE_PLAIN, "%s %s", text, value);
    screen_end_line(&writer->output);
}

static void offer_narrowings(struct browser *browser, struct sheet_writer *writer,
                             const struct line_topic *topic)
{
    static const struct {
        char key;
        const char *option, *text;
    } filters[] = {{'t', "tid", "only the thread"},
                   {'p', "pid", "only the process"},
                   {'d', "module", "only the module"}};
    for (size_t i = 0; i < ARRAY_COUNT(filters); i++) {
        const char *value = filter_value(browser, filters[i].option, topic);
        if (value && !place_find(&browser_present(browser)->place, filters[i].option))
            offer_key(browser, writer, filters[i].key, filters[i].text, value);
    }
}

void menu_of_line(struct browser *browser, struct sheet_writer *writer)
{
    const struct line_topic topic = browser_topic(browser);
    write_title(writer, topic.only.value ?: topic.function ?: "This row");
    if (topic.only.value) {
        begin_choice(browser, writer,
                     (struct menu_choice){.place = present_with(browser, topic.only)});
        screen_paragraph(&writer->output, STYLE_PLAIN, 5, "all about this %s", topic.only.option);
    }
    if (topic.time.to_ns > topic.time.from_ns)
        offer_key(browser, writer, 'T', "only this stretch of time", "");
    if (topic.function) {
        const char *name = topic.only.value ? topic.function : "";
        offer_key(browser, writer, 'a', "source and assembly", name);
        offer_key(browser, writer, 's', "source", "");
        offer_key(browser, writer, 'A', "assembly", "");
        offer_key(browser, writer, 'c', "callers", "");
        offer_key(browser, writer, 'e', "callees", "");
        offer_key(browser, writer, '*', "only the stacks with this function", "");
    }
    offer_narrowings(browser, writer, &topic);
}

/* Unbroken, but for the edge of the screen, so that it can be copied. */
void page_of_command(struct browser *browser, struct sheet_writer *writer)
{
    write_title(writer, browser->live ? "This prints the same, with -i and the file that S saves:"
                                      : "This prints the same:");
    AUTO_BUFFER struct buffer command = {0};
    text_append_printable(&command, browser_present(browser)->sheet->command);
    size_t column = 0;
    for (const char *rest = buffer_string(&command); *rest;) {
        const uint32_t character = utf8_next(&rest);
        if (column + character_width(character) > browser->width) {
            buffer_append_byte(&writer->output.buffer, '\n');
            column = 0;
        }
        column += character_width(character);
        utf8_append(&writer->output.buffer, character);
    }
    screen_end_line(&writer->output);
}

void page_of_warnings(struct browser *browser, struct sheet_writer *writer)
{
    const string_vector *warnings = &browser_present(browser)->sheet->warnings;
    write_title(writer, warnings->count ? "Warnings" : "There are no warnings.");
    VECTOR_EACH (warning, warnings) {
        screen_text(&writer->output, STYLE_WARM, "- ");
        screen_wrap(&writer->output, STYLE_PLAIN, 2, *warning);
    }
    if (!browser->live || !browser->live->log->count)
        return;
    screen_heading(&writer->output, "The last that krecord and its command have printed");
    VECTOR_EACH (line, browser->live->log)
        screen_paragraph(&writer->output, STYLE_PLAIN, 2, "%s", *line);
}
