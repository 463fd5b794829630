#include "report/tui/actions.h"

#include "common/annotation/views.h"
#include "common/base/text.h"
#include "report/tui/functions.h"
#include "report/tui/menus.h"
#include "report/tui/terminal.h"
#include "report/views/views.h"

void ask(struct browser *browser, const char *label, const char *text,
         void (*accept)(struct browser *browser, const char *text))
{
    browser->prompt.label = label;
    browser->prompt.accept = accept;
    browser->prompt.text.size = 0;
    buffer_append_string(&browser->prompt.text, text);
}

static struct place *present_place(const struct browser *browser)
{
    return &browser_present(browser)->place;
}

static void go_without(struct browser *browser, const char *option)
{
    if (!place_find(present_place(browser), option))
        return;
    struct place place = place_copy(present_place(browser));
    place_unset(&place, option);
    browser_go(browser, place);
}

/* No text takes the setting away. */
static void go_with_text(struct browser *browser, struct setting setting)
{
    if (*setting.value)
        browser_go(browser, present_with(browser, setting));
    else
        go_without(browser, setting.option);
}

static const char *present_value(const struct browser *browser, const char *option)
{
    const struct setting *setting = place_find(present_place(browser), option);
    return setting && setting->value ? setting->value : "";
}

static void zoom(struct browser *browser)
{
    const struct pane *pane = browser_present(browser);
    const struct flame_box *boxes = pane->sheet->boxes.items;
    const uint32_t depth = boxes[pane->cursor].depth;
    struct place place = place_copy(&pane->place);
    vector_resize(&place.zoom, depth);
    for (const struct flame_box *box = &boxes[pane->cursor]; box->depth; box = &boxes[box->parent])
        place.zoom.items[box->depth - 1] = interner_string(&browser->strings, box->function);
    if (browser_go(browser, place))
        pane_move_to(browser_present(browser), depth);
}

void open_line(struct browser *browser, UNUSED uint32_t key)
{
    const struct line_topic topic = browser_topic(browser);
    if (pane_is_flame(browser_present(browser)))
        zoom(browser);
    else if (topic.function || topic.module || topic.pid || topic.tid || topic.only.value ||
             topic.time.to_ns > topic.time.from_ns)
        browser_open_aside(browser, menu_of_line);
    else
        browser_notify(browser, "There is nothing to open on this line.");
}

static bool has_function(struct browser *browser)
{
    if (!browser_topic(browser).function)
        browser_notify(browser, "Put the cursor on a function first.");
    return browser_topic(browser).function;
}

/* Takes the place over. A name that is already told from its namesakes stays so. */
static void go_to_function(struct browser *browser, struct place place)
{
    const struct line_topic topic = browser_topic(browser);
    const struct place *present = present_place(browser);
    AUTO_ERROR struct error *error =
        place_choose_function(&place, &browser->printer, &topic, &browser->strings);
    if (!error && !topic.module && place.full_name == present->full_name)
        place.function = present->function;
    if (!error) {
        browser_go(browser, place);
        return;
    }
    browser_notify(browser, "%s.", error->message);
    place_deinit(&place);
}

void open_code(struct browser *browser, uint32_t key)
{
    const struct view *view = key == 's' ? &source_view : key == 'A' ? &asm_view : &listing_view;
    if (has_function(browser))
        go_to_function(browser, place_with_view(present_place(browser), view));
}

/* A function that is listed for its waits may have no CPU time, or have it from other callers. */
static void weigh_as_listed(struct browser *browser, struct place *place)
{
    const struct view *view = present_place(browser)->view;
    const char *name = view == &waits_view  ? "wait"
                       : view == &io_view   ? "io"
                       : view == &heap_view ? "alloc"
                                            : NULL;
    if (!name || place_find(place, "weight") || place_find(place, "event"))
        return;
    const struct query *query = NULL;
    AUTO_ERROR struct error *error = printer_query(&browser->printer, place, &query);
    for (size_t i = 0; !error && i < query->measures.count; i++)
        if (string_equal(query->measures.items[i].name, name))
            place_weigh(place, &query->measures.items[i], name);
}

void open_calls(struct browser *browser, uint32_t key)
{
    if (!has_function(browser))
        return;
    struct place place = place_with_view(present_place(browser), &tree_view);
    weigh_as_listed(browser, &place);
    if (key == 'c')
        place_set(&place, (struct setting){"callers", NULL, SETTING_OF_VIEW});
    go_to_function(browser, place);
}

void open_flame_graph(struct browser *browser, UNUSED uint32_t key)
{
    browser_go(browser, place_with_view(present_place(browser), &flamegraph_view));
}

/* From a function's code, the view that led there counts. */
static size_t present_tab(const struct browser *browser)
{
    for (size_t age = browser->history.count; age-- > 0;)
        for (size_t i = 0; i < browser->tabs.list.count; i++)
            if (browser->tabs.list.items[i].view == browser->history.items[age].place.view)
                return i;
    return 0;
}

void step_view(struct browser *browser, uint32_t key)
{
    const size_t count = browser->tabs.list.count, from = present_tab(browser);
    for (size_t step = 1; step <= count; step++) {
        struct tab *tab =
            &browser->tabs.list.items[(from + (key == PRESS_TAB ? step : count - step)) % count];
        if (browser_check_tab(browser, tab)) {
            browser_switch_view(browser, tab->view);
            return;
        }
    }
}

void jump_to_view(struct browser *browser, uint32_t key)
{
    uint32_t digit = '0';
    VECTOR_EACH (tab, &browser->tabs.list) {
        if (browser_check_tab(browser, tab) && ++digit == key) {
            browser_switch_view(browser, tab->view);
            return;
        }
    }
}

void narrow_to_row(struct browser *browser, uint32_t key)
{
    const char *option = key == 't' ? "tid" : key == 'p' ? "pid" : "module";
    const struct line_topic topic = browser_topic(browser);
    const char *value = filter_value(browser, option, &topic);
    if (place_find(present_place(browser), option))
        go_without(browser, option);
    else if (value)
        browser_go(browser, present_with(browser, (struct setting){option, value}));
    else
        browser_open_aside(browser, key == 't'   ? menu_of_threads
                                    : key == 'p' ? menu_of_processes
                                                 : menu_of_modules);
}

static void accept_time(struct browser *browser, const char *text)
{
    go_with_text(browser, (struct setting){"time", text});
}

/* In a live view, times count from the oldest that is held, which only freezing keeps. */
void narrow_to_time(struct browser *browser, UNUSED uint32_t key)
{
    const struct time_window row = browser_topic(browser).time;
    AUTO_FREE char *range = row.to_ns > row.from_ns ? window_as_option(row) : NULL;
    if (browser->live)
        browser->live->is_frozen = true;
    ask(browser, "Time, like 2s..5s or 14:05..14:10: ", range ?: present_value(browser, "time"),
        accept_time);
}

static void accept_focus(struct browser *browser, const char *text)
{
    go_with_text(browser, (struct setting){"focus", text});
}

void focus_on_function(struct browser *browser, UNUSED uint32_t key)
{
    if (!has_function(browser))
        return;
    AUTO_FREE char *pattern = function_pattern(browser_topic(browser).function);
    accept_focus(browser, pattern);
}

void ask_for_focus(struct browser *browser, UNUSED uint32_t key)
{
    ask(browser, "Only stacks with a function that matches: ", present_value(browser, "focus"),
        accept_focus);
}

void widen(struct browser *browser, UNUSED uint32_t key)
{
    static const char *const filters[] = {"pid",    "tid",  "comm",  "cpu",
                                          "module", "time", "focus", "ignore"};
    struct place place = place_copy(present_place(browser));
    for (size_t i = 0; i < ARRAY_COUNT(filters); i++)
        place_unset(&place, filters[i]);
    browser_go(browser, place);
}

void choose_grouping(struct browser *browser, UNUSED uint32_t key)
{
    if (present_place(browser)->view->by)
        browser_open_aside(browser, menu_of_groupings);
    else
        browser_notify(browser, "This view has only one kind of row.");
}

void choose_order(struct browser *browser, UNUSED uint32_t key)
{
    if (browser_present(browser)->sheet->headings.count)
        browser_open_aside(browser, menu_of_orders);
    else
        browser_notify(browser, "There is no table to sort here.");
}

void toggle_inlining(struct browser *browser, UNUSED uint32_t key)
{
    if (place_find(present_place(browser), "no-inline"))
        go_without(browser, "no-inline");
    else
        browser_go(browser, present_with(browser, (struct setting){"no-inline"}));
}

static const char *limit_option(const struct browser *browser)
{
    const struct view *view = present_place(browser)->view;
    return view == &tree_view ? "min-pct" : view_is_of_code(view) ? "fold" : NULL;
}

static void accept_limit(struct browser *browser, const char *text)
{
    go_with_text(browser, (struct setting){limit_option(browser), text, SETTING_OF_VIEW});
}

void ask_for_limit(struct browser *browser, UNUSED uint32_t key)
{
    if (limit_option(browser))
        ask(browser, "Leave out what has less than this percentage: ", "", accept_limit);
    else
        browser_notify(browser, "Only trees and listings leave out what is small.");
}

static bool is_option_of(const struct view *view, const char *name)
{
    for (const struct option_spec *spec = view->options; spec && spec->name; spec++)
        if (string_equal(spec->name, name))
            return true;
    return string_equal(name, "by") || string_equal(name, "rows");
}

/* Those about files and formats would make the command differ from the screen. */
static void accept_option(struct browser *browser, const char *text)
{
    static const char filters[] =
        " pid tid comm cpu module time focus ignore idle contended event ";
    const struct view *view = present_place(browser)->view;
    text += strspn(text, " -");
    const size_t size = strcspn(text, " =");
    const char *value = text[size] ? text + size + 1 : NULL;
    AUTO_FREE char *word = string_format(" %.*s ", (int)size, text);
    AUTO_FREE char *copy = string_copy_bytes(text, size);
    const char *name = interner_string(&browser->strings, copy);
    const bool is_filter = strstr(filters, word);
    if (!is_filter && (!is_option_of(view, name) || view == &flamegraph_view))
        browser_notify(browser, "--%s is neither a filter nor an option of %s that works here.",
                       name, view->name);
    else if (!value && place_find(present_place(browser), name))
        go_without(browser, name);
    else
        browser_go(browser, present_with(browser, (struct setting){name, value,
                                                                   is_filter ? SETTING_SHARED
                                                                             : SETTING_OF_VIEW}));
}

void ask_for_option(struct browser *browser, UNUSED uint32_t key)
{
    ask(browser, "Option, like comm NAME; its name alone takes it away: --", "", accept_option);
}

void toggle_freeze(struct browser *browser, UNUSED uint32_t key)
{
    browser->live->is_frozen ^= true;
    VECTOR_EACH (pane, &browser->history) {
        if (!browser->live->is_frozen && place_find(&pane->place, "time")) {
            place_unset(&pane->place, "time");
            pane->is_stale = true;
        }
    }
}

void save_picture(struct browser *browser, UNUSED uint32_t key)
{
    browser->live->wants_saving = true;
}
