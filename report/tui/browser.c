#include "report/tui/browser.h"

#include "common/base/text.h"
#include "report/views/views.h"

#define HISTORY_LIMIT 64

void browser_init(struct browser *browser, const struct view_request *request)
{
    *browser = (struct browser){.printer.tool = request->tool};
    tabs_init(&browser->tabs, request->tool);
    printer_add_input_words(&browser->printer, "--symbols",
                            &request->profile_options->symbol_paths);
    printer_add_input_words(&browser->printer, "--source", &request->profile_options->source_paths);
    struct place *place = &vector_add(&browser->history)->place;
    place->view = &hotspots_view;
    place_take_options(place, request->query_options, &browser->strings.arena);
}

static void forget_choices(struct aside *aside)
{
    VECTOR_EACH (choice, &aside->choices)
        place_deinit(&choice->place);
    vector_deinit(&aside->choices);
}

static void close_aside(struct aside *aside)
{
    aside->write = NULL;
    pane_deinit(&aside->pane);
    forget_choices(aside);
}

void browser_deinit(struct browser *browser)
{
    terminal_destroy(browser->terminal);
    tabs_deinit(&browser->tabs);
    printer_deinit(&browser->printer);
    VECTOR_EACH (pane, &browser->history)
        pane_deinit(pane);
    vector_deinit(&browser->history);
    close_aside(&browser->aside);
    buffer_deinit(&browser->prompt.text);
    free(browser->notice);
    interner_deinit(&browser->strings);
}

static void outdate_history(struct browser *browser)
{
    VECTOR_EACH (pane, &browser->history)
        pane->is_stale = true;
}

/* In a live view, what the filters ask for may still come. */
static struct error *settle_first_place(struct browser *browser)
{
    struct place *place = &browser_present(browser)->place;
    const struct query *query = NULL;
    AUTO_ERROR struct error *error = printer_query(&browser->printer, place, &query);
    if (error)
        return browser->live && error->kind == ERROR_NO_DATA ? NULL : TAKE(error);
    if (query->options->weight)
        place_weigh(place, query->measure, place_find(place, "weight")->value);
    if (!browser->live && !query->event && !query->options->weight)
        place->view = &summary_view;
    return NULL;
}

struct error *browser_set_profile(struct browser *browser, const struct profile *profile,
                                  const char *time)
{
    const bool is_first = !browser->printer.profile;
    tabs_forget_profile(&browser->tabs);
    printer_forget_query(&browser->printer);
    browser->printer.profile = profile;
    browser->printer.default_time = time;
    outdate_history(browser);
    return is_first ? settle_first_place(browser) : NULL;
}

void browser_set_width(struct browser *browser, size_t width)
{
    if (width == browser->width)
        return;
    browser->width = width;
    browser->aside.pane.is_stale = true;
    outdate_history(browser);
}

/* So that a key has an answer at once, however long its view takes. */
static void show_work(const struct browser *browser)
{
    static const char text[] = " working...";
    const struct cell_position size = terminal_size(browser->terminal);
    for (size_t i = 0; !browser->live && text[i] && size.column > sizeof(text); i++)
        terminal_put(browser->terminal,
                     (struct cell_position){size.row - 1, size.column - strlen(text) + i},
                     (struct look){STYLE_WARM}, (uint32_t)text[i]);
    terminal_show(browser->terminal, NULL, false);
}

static struct sheet *make_sheet(struct browser *browser, const struct place *place)
{
    show_work(browser);
    return tabs_take(&browser->tabs, place)
               ?: printer_print(&browser->printer, place, browser->width);
}

static bool needs_sheet(const struct pane *pane)
{
    return !pane->sheet || pane->is_stale;
}

/* Under an aside, the place stands still: a menu is about the line that was seen. */
void browser_refresh(struct browser *browser)
{
    struct pane *present = browser_present(browser);
    struct aside *aside = &browser->aside;
    tabs_follow(&browser->tabs, &present->place, browser->width);
    if (!aside->write && browser->printer.profile && needs_sheet(present))
        pane_set_sheet(present, make_sheet(browser, &present->place));
    if (!aside->write || !needs_sheet(&aside->pane))
        return;
    forget_choices(aside);
    struct sheet_writer writer;
    sheet_writer_init(&writer, NULL, browser->width);
    aside->write(browser, &writer);
    pane_set_sheet(&aside->pane, sheet_writer_finish(&writer));
}

struct pane *browser_front(struct browser *browser)
{
    return browser->aside.write ? &browser->aside.pane : browser_present(browser);
}

static struct pane *push_pane(struct browser *browser, struct place place)
{
    struct pane *panes = browser->history.items;
    if (browser->history.count == HISTORY_LIMIT) {
        pane_deinit(panes);
        memmove(panes, panes + 1, --browser->history.count * sizeof(*panes));
    }
    vector_push(&browser->history, (struct pane){place});
    return browser_present(browser);
}

bool browser_go(struct browser *browser, struct place place)
{
    struct sheet *sheet = make_sheet(browser, &place);
    if (!sheet->failure) {
        pane_set_sheet(push_pane(browser, place), sheet);
        return true;
    }
    browser_notify(browser, "%s.", sheet->failure);
    browser->must_repaint = true;
    sheet_destroy(sheet);
    place_deinit(&place);
    return false;
}

void browser_switch_view(struct browser *browser, const struct view *view)
{
    const struct place place = place_with_view(&browser_present(browser)->place, view);
    if (browser_present(browser)->came_by_tab)
        browser_back(browser);
    push_pane(browser, place)->came_by_tab = true;
}

bool browser_back(struct browser *browser)
{
    if (browser->aside.write)
        close_aside(&browser->aside);
    else if (browser->history.count > 1)
        pane_deinit(&browser->history.items[--browser->history.count]);
    else
        return false;
    return true;
}

void browser_load_all_rows(struct browser *browser)
{
    struct pane *pane = browser_front(browser);
    if (!pane->sheet->has_more_rows)
        return;
    place_set(&pane->place, (struct setting){"rows", "0", SETTING_OF_VIEW});
    pane->is_stale = true;
    browser_refresh(browser);
}

void browser_open_aside(struct browser *browser,
                        void (*write)(struct browser *browser, struct sheet_writer *writer))
{
    close_aside(&browser->aside);
    browser->aside.write = write;
}

void browser_notify(struct browser *browser, const char *format, ...)
{
    char *text = FORMAT_ARGUMENTS(format);
    free(browser->notice);
    browser->notice = text;
}

bool browser_check_tab(struct browser *browser, struct tab *tab)
{
    if (!tab->is_checked)
        show_work(browser);
    return tabs_check(&browser->tabs, tab, &browser->printer);
}
