#include "report/tui/keys.h"

#include "common/base/text.h"
#include "report/tui/actions.h"
#include "report/tui/flame.h"
#include "report/tui/menus.h"
#include "report/tui/terminal.h"

#define KEYS_WIDTH 15
#define LONGEST_TYPED_BYTES 4096

static void move_by(struct browser *browser, ptrdiff_t count, bool scrolls)
{
    struct pane *pane = browser_front(browser);
    pane_move_by(pane, count, scrolls);
    if (pane->cursor + browser->page_rows >= pane_item_count(pane) && !pane_is_flame(pane))
        browser_load_all_rows(browser);
}

static void step_down(struct browser *browser, UNUSED uint32_t key)
{
    move_by(browser, 1, false);
}

static void step_up(struct browser *browser, UNUSED uint32_t key)
{
    move_by(browser, -1, false);
}

/* One row less than there are, which a table's headings may take. */
static ptrdiff_t page_step(const struct browser *browser, bool is_half)
{
    return (ptrdiff_t)((MAX(browser->page_rows, 3) - 1) / (is_half ? 2 : 1));
}

static void page_down(struct browser *browser, uint32_t key)
{
    move_by(browser, page_step(browser, key == PRESS_CONTROL('D')), true);
}

static void page_up(struct browser *browser, uint32_t key)
{
    move_by(browser, -page_step(browser, key == PRESS_CONTROL('U')), true);
}

static void go_to_start(struct browser *browser, UNUSED uint32_t key)
{
    pane_move_to(browser_front(browser), 0);
}

static void go_to_end(struct browser *browser, UNUSED uint32_t key)
{
    browser_load_all_rows(browser);
    pane_move_to(browser_front(browser), SIZE_MAX);
}

static void shift(struct browser *browser, uint32_t key)
{
    struct pane *pane = browser_front(browser);
    const size_t step = browser->width / 2;
    pane->shift = key == ')' ? pane->shift + step : pane->shift - MIN(pane->shift, step);
}

static void find_hot(struct browser *browser, UNUSED uint32_t key)
{
    if (!pane_find_hot(browser_front(browser)))
        browser_notify(browser, "No line here is hot.");
}

static void search_again(struct browser *browser, uint32_t key)
{
    if (!browser->search) {
        browser_notify(browser, "Search with / first.");
        return;
    }
    browser_load_all_rows(browser);
    if (!pane_search(browser_front(browser), browser->search, key == 'N'))
        browser_notify(browser, "Not found here: %s", browser->search);
}

/* The line at the cursor counts, as it does in less. */
static void accept_search(struct browser *browser, const char *text)
{
    struct pane *pane = browser_front(browser);
    const size_t cursor = pane->cursor;
    if (*text) {
        browser->search = interner_string(&browser->strings, text);
        pane->cursor -= cursor > 0;
    }
    search_again(browser, 'n');
    if (browser->notice)
        pane_move_to(pane, cursor);
}

static void ask_for_search(struct browser *browser, UNUSED uint32_t key)
{
    ask(browser, "/", "", accept_search);
}

static void fold(struct browser *browser, uint32_t key)
{
    struct pane *pane = browser_front(browser);
    if (!(key == 'E' || key == 'C' ? pane_fold_all(pane, key == 'C') : pane_toggle_fold(pane)))
        browser_notify(browser, "There is nothing to fold here.");
}

static void choose(struct browser *browser, uint32_t number)
{
    struct menu_choice choice = browser->aside.choices.items[number - 1];
    choice.place = place_copy(&choice.place);
    browser_back(browser);
    if (choice.key)
        keys_press(browser, choice.key);
    else
        browser_go(browser, choice.place);
}

static bool step_beside(struct browser *browser, uint32_t key)
{
    struct pane *pane = browser_front(browser);
    if (!pane_is_flame(pane) || (key != PRESS_LEFT && key != PRESS_RIGHT))
        return false;
    pane_move_to(pane, flame_box_beside(pane->sheet, pane->cursor, key == PRESS_RIGHT));
    return true;
}

static void enter(struct browser *browser, uint32_t key)
{
    const struct sheet_line *line = pane_line(browser_front(browser));
    if (line && line->choice)
        choose(browser, line->choice);
    else if (browser->aside.write && !browser->aside.choices.count)
        browser_back(browser);
    else if (!browser->aside.write && !step_beside(browser, key))
        open_line(browser, key);
}

static void go_back(struct browser *browser, uint32_t key)
{
    if (!step_beside(browser, key) && !browser_back(browser))
        browser->search = NULL;
}

/* As in perf, a function's code is left for the list that led to it. */
static void quit(struct browser *browser, uint32_t key)
{
    if (key == 'q' && browser->aside.write)
        browser_back(browser);
    else if (key == 'q' && view_is_of_code(browser_present(browser)->place.view))
        while (view_is_of_code(browser_present(browser)->place.view) && !browser->is_done)
            browser->is_done = !browser_back(browser);
    else
        browser->is_done = true;
}

static void repaint(struct browser *browser, UNUSED uint32_t key)
{
    browser->must_repaint = true;
}

static void page_of_keys(struct browser *browser, struct sheet_writer *writer);

enum key_scope {
    FOR_FRONT, /* it acts on an aside too */
    FOR_PLACE, /* it closes that first */
    FOR_LIVE,  /* so too, and only in `kreport top` */
};

struct binding {
    uint32_t keys[9];
    const char *label, *help; /* no label: the row above tells of it. No keys: a heading */
    enum key_scope scope;
    key_action *act;
    void (*aside)(struct browser *browser, struct sheet_writer *writer); /* instead */
};

/* clang-format off */
static const struct binding bindings[] = {
    {{0}, "Live", NULL, FOR_LIVE},
    {{'f'}, "f", "freeze the picture, or let it go on", FOR_LIVE, toggle_freeze},
    {{'S'}, "S", "save its recording in the present directory", FOR_LIVE, save_picture},

    {{0}, "Opening"},
    {{PRESS_ENTER, PRESS_RIGHT}, "Enter Right", "what can be done with the line; in a flame graph, Enter zooms", FOR_FRONT, enter},
    {{PRESS_LEFT, PRESS_ESCAPE, PRESS_BACKSPACE}, "Left Esc", "back, also from a filter, a measure or an order", FOR_FRONT, go_back},
    {{'a', 's', 'A'}, "a s A", "the function's source and assembly; source; assembly", FOR_PLACE, open_code},
    {{'c', 'e'}, "c e", "its callers; its callees", FOR_PLACE, open_calls},
    {{'F'}, "F", "the flame graph, where the arrows move among the calls", FOR_PLACE, open_flame_graph},
    {{PRESS_TAB, PRESS_BACK_TAB}, "Tab Shift-Tab", "the next view; the one before", FOR_PLACE, step_view},
    {{'v'}, "v 1-9", "choose a view from a list; by its place in the top line", FOR_PLACE, .aside = menu_of_views},
    {{'1', '2', '3', '4', '5', '6', '7', '8', '9'}, NULL, NULL, FOR_PLACE, jump_to_view},
    {{'q', 'Q'}, "q Q", "leave a menu or code, or else quit; quit", FOR_FRONT, quit},

    {{0}, "Narrowing"},
    {{'t', 'p', 'd'}, "t p d", "to a thread; a process; a module. Again: to all", FOR_PLACE, narrow_to_row},
    {{'T'}, "T", "to a time; in the timeline, to that of the row", FOR_PLACE, narrow_to_time},
    {{'*'}, "* &", "to stacks with this function; with one that matches", FOR_PLACE, focus_on_function},
    {{'&'}, NULL, NULL, FOR_PLACE, ask_for_focus},
    {{'U'}, "U", "take all filters away", FOR_PLACE, widen},

    {{0}, "Showing"},
    {{'m'}, "m", "the measure: CPU time, waits, bytes allocated and so on", FOR_PLACE, .aside = menu_of_measures},
    {{'o'}, "o", "sort by a column", FOR_PLACE, choose_order},
    {{'B'}, "B", "what a row stands for, as with --by", FOR_PLACE, choose_grouping},
    {{'+', '-', 'E', 'C'}, "+ E C", "in a tree, fold or unfold a call; expand all; collapse all", FOR_FRONT, fold},
    {{'L'}, "L", "the percentage under which a tree or listing leaves out", FOR_PLACE, ask_for_limit},
    {{'I'}, "I", "inlined functions by themselves, or within their callers", FOR_PLACE, toggle_inlining},
    {{':'}, ":", "any filter or option of the view, like --syntax intel", FOR_PLACE, ask_for_option},
    {{'='}, "=", "the whole command that prints what is on the screen", FOR_PLACE, .aside = page_of_command},
    {{'!'}, "!", "warnings", FOR_PLACE, .aside = page_of_warnings},
    {{'?', 'h', PRESS_HELP}, "? h", "these keys", FOR_PLACE, .aside = page_of_keys},

    {{0}, "Moving"},
    {{PRESS_DOWN, 'j', PRESS_CONTROL('N'), PRESS_CONTROL('E')}, "Down Up j k", "a line", FOR_FRONT, step_down},
    {{PRESS_UP, 'k', PRESS_CONTROL('P'), PRESS_CONTROL('Y')}, NULL, NULL, FOR_FRONT, step_up},
    {{PRESS_PAGE_DOWN, ' ', 'f', PRESS_CONTROL('F'), PRESS_CONTROL('D')}, "Space b", "a page, as do PgDn and PgUp; half of one with ^D and ^U", FOR_FRONT, page_down},
    {{PRESS_PAGE_UP, 'b', PRESS_CONTROL('B'), PRESS_CONTROL('U')}, NULL, NULL, FOR_FRONT, page_up},
    {{PRESS_HOME, 'g', '<'}, "g G", "the start; the end", FOR_FRONT, go_to_start},
    {{PRESS_END, 'G', '>'}, NULL, NULL, FOR_FRONT, go_to_end},
    {{'(', ')'}, "( )", "left; right, along lines that do not fit", FOR_FRONT, shift},
    {{'H'}, "H", "the next hot line", FOR_FRONT, find_hot},
    {{'/'}, "/ n N", "search; the next match; the one before", FOR_FRONT, ask_for_search},
    {{'n', 'N'}, NULL, NULL, FOR_FRONT, search_again},
    {{PRESS_CONTROL('L'), 'R'}, "^L", "draw the screen again", FOR_FRONT, repaint},
};
/* clang-format on */

static bool applies(const struct browser *browser, const struct binding *binding)
{
    return binding->scope != FOR_LIVE || browser->live;
}

static void page_of_keys(struct browser *browser, struct sheet_writer *writer)
{
    struct output *output = &writer->output;
    for (const struct binding *at = bindings; at < bindings + ARRAY_COUNT(bindings); at++) {
        if (!at->label || !applies(browser, at))
            continue;
        if (!at->help) {
            screen_paragraph(output, STYLE_BOLD, 0, "%s", at->label);
            continue;
        }
        screen_print(output, STYLE_ACCENT, "  %-*s", KEYS_WIDTH, at->label);
        screen_wrap(output, STYLE_PLAIN, KEYS_WIDTH + 2, at->help);
    }
}

static const struct binding *find_binding(const struct browser *browser, uint32_t key)
{
    for (const struct binding *at = bindings; at < bindings + ARRAY_COUNT(bindings); at++)
        for (size_t i = 0; i < ARRAY_COUNT(at->keys); i++)
            if (at->keys[i] == key && applies(browser, at))
                return at;
    return NULL;
}

static void erase_last_character(struct buffer *text)
{
    while (text->size && (text->data[--text->size] & 0xc0) == 0x80)
        continue;
}

static void type_key(struct browser *browser, uint32_t key)
{
    struct prompt *prompt = &browser->prompt;
    if (key == PRESS_ENTER) {
        prompt->label = NULL;
        prompt->accept(browser, buffer_string(&prompt->text));
    } else if (key == PRESS_ESCAPE || (key == PRESS_BACKSPACE && !prompt->text.size)) {
        prompt->label = NULL;
    } else if (key == PRESS_BACKSPACE) {
        erase_last_character(&prompt->text);
    } else if (key == PRESS_CONTROL('U')) {
        prompt->text.size = 0;
    } else if (key < PRESS_UP && !character_is_control(key) &&
               prompt->text.size < LONGEST_TYPED_BYTES) {
        utf8_append(&prompt->text, key);
    }
}

static void press_bound(struct browser *browser, const struct binding *binding, uint32_t key)
{
    const bool was_open = binding->aside && binding->aside == browser->aside.write;
    if (binding->scope != FOR_FRONT && browser->aside.write)
        browser_back(browser);
    if (binding->act)
        binding->act(browser, key);
    else if (!was_open)
        browser_open_aside(browser, binding->aside);
}

void keys_press(struct browser *browser, uint32_t key)
{
    free(TAKE(browser->notice));
    const struct binding *binding = find_binding(browser, key);
    if (key == PRESS_QUIT || !browser_present(browser)->sheet)
        browser->is_done = key == PRESS_QUIT || key == 'q' || key == 'Q';
    else if (browser->prompt.label)
        type_key(browser, key);
    else if (binding)
        press_bound(browser, binding, key);
    else
        browser_notify(browser, "That key does nothing here. ? lists the keys.");
}
