#include "report/tui/draw.h"

#include "common/base/text.h"
#include "common/render/short_name.h"

#define NOTICE_ROWS 6
#define LEAST_ROWS 5
#define LEAST_COLUMNS 20

/* Where the next character goes. What lies outside [0, end) is left out. */
struct pen {
    struct terminal *terminal;
    size_t row;
    ptrdiff_t column;
    size_t end;
};

static struct pen pen_at(struct terminal *terminal, size_t row)
{
    return (struct pen){terminal, row, 0, terminal_size(terminal).column};
}

static void put_character(struct pen *pen, struct look look, uint32_t character)
{
    const uint32_t width = character_width(character);
    if (pen->column >= 0 && (size_t)pen->column + width <= pen->end && (width || pen->column))
        terminal_put(pen->terminal, (struct cell_position){pen->row, (size_t)pen->column}, look,
                     character);
    pen->column += width;
}

/* The text may hold any bytes. */
static void put_text(struct pen *pen, struct look look, const char *text)
{
    AUTO_BUFFER struct buffer printable = {0};
    text_append_printable(&printable, text);
    for (const char *rest = buffer_string(&printable); *rest;)
        put_character(pen, look, utf8_next(&rest));
}

static void fill(struct pen *pen, struct look look)
{
    while (pen->column < (ptrdiff_t)pen->end)
        put_character(pen, look, ' ');
}

/* Puts the text at the right end, and takes that room from the pen. */
static void put_at_end(struct pen *pen, struct look look, const char *text)
{
    const size_t width = MIN(text_width(text), pen->end);
    put_text(&(struct pen){pen->terminal, pen->row, (ptrdiff_t)(pen->end - width), pen->end}, look,
             text);
    pen->end -= width;
}

/* A bar that was reversed would show what is left of 100%. */
static bool is_block(uint32_t character)
{
    return character >= 0x2580 && character <= 0x259f;
}

static void put_line(struct pen *pen, const char *text, bool is_selected, const char *search)
{
    AUTO_BUFFER struct buffer buffer = {0};
    sheet_append_plain(&buffer, text);
    const char *plain = buffer_string(&buffer), *match = search_in(plain, search);
    struct look look = {0};
    bool is_in_bar = false;
    while (*text) {
        if (screen_read_style(&text, &look.style))
            continue;
        if (search && match && plain >= match + strlen(search))
            match = search_in(plain, search);
        const bool is_match = match && plain >= match;
        const char *start = text;
        const uint32_t character = utf8_next(&text);
        is_in_bar = is_block(character) || (is_in_bar && character == ' ' && *text == ' ');
        look.is_reversed = is_selected != is_match && !is_in_bar;
        put_character(pen, look, character);
        plain += text - start;
    }
}

static void draw_lines(struct terminal *terminal, const struct pane *pane, size_t rows,
                       const char *search)
{
    const struct sheet *sheet = pane->sheet;
    for (size_t row = 0; row < rows && pane->top + row < sheet->shown.count; row++) {
        const bool is_selected = pane->top + row == pane->cursor;
        const struct sheet_line *line = &sheet->lines.items[sheet->shown.items[pane->top + row]];
        if (!row && line->headings && !is_selected)
            line = &sheet->lines.items[line->headings - 1];
        struct pen pen = pen_at(terminal, 1 + row);
        pen.column = -(ptrdiff_t)pane->shift;
        put_line(&pen, line->text, is_selected, search);
        if (line->is_folded)
            put_text(&pen, (struct look){STYLE_ACCENT, is_selected}, " [+]");
        if (pen.column > (ptrdiff_t)pen.end)
            put_at_end(&pen, (struct look){STYLE_BOLD, !is_selected}, ">");
        if (is_selected)
            fill(&pen, (struct look){.is_reversed = true});
    }
}

/* Its left edge is a line, so that boxes are told apart without colour. */
static void draw_box(struct pen pen, const struct flame_box *box, bool is_selected,
                     const char *search)
{
    struct look look = {.is_reversed = is_selected};
    if (search_in(box->function, search))
        look.style = STYLE_HOT;
    else
        look.shade = (uint8_t)(1 + hash_bytes(box->function, strlen(box->function)) % SHADE_COUNT);
    pen.column = box->column;
    pen.end = box->column + box->width;
    put_text(&pen, look, "▏");
    AUTO_BUFFER struct buffer name = {0};
    if (box->width > 2)
        short_name_append(&name, box->function, box->width - 1);
    put_text(&pen, look, buffer_string(&name));
    while ((size_t)pen.column < pen.end)
        put_character(&pen, look, look.shade && terminal_has_colour(pen.terminal) ? ' ' : '_');
}

static void draw_flame(struct terminal *terminal, struct pane *pane, size_t rows,
                       const char *search)
{
    const struct sheet *sheet = pane->sheet;
    const size_t title_rows = MIN(sheet->lines.count, rows / 2);
    for (size_t row = 0; row < title_rows; row++) {
        struct pen pen = pen_at(terminal, 1 + row);
        put_line(&pen, sheet->lines.items[row].text, false, NULL);
    }
    pane_reveal_cursor(pane, rows - title_rows);
    for (size_t i = 0; i < sheet->boxes.count; i++) {
        const struct flame_box *box = &sheet->boxes.items[i];
        if (box->depth >= pane->top && box->depth - pane->top < rows - title_rows)
            draw_box(pen_at(terminal, 1 + title_rows + box->depth - pane->top), box,
                     i == pane->cursor, search);
    }
}

/* As many as fit, from far enough on that the present one does. */
static void draw_tabs(const struct browser *browser, struct terminal *terminal)
{
    struct pen pen = pen_at(terminal, 0);
    if (browser->live)
        put_at_end(&pen, (struct look){browser->live->is_frozen ? STYLE_HOT : STYLE_GOOD},
                   browser->live->label);
    const struct view *present = browser_present(browser)->place.view;
    AUTO_VECTOR string_vector names = {0};
    if (view_is_of_code(present))
        vector_push(&names, present->name);
    size_t needed = 0, width = 0, first = 0;
    VECTOR_EACH (tab, &browser->tabs.list) {
        if (!tab->has_data && tab->view != present)
            continue;
        vector_push(&names, tab->view->name);
        width += strlen(tab->view->name) + 2;
        needed = tab->view == present ? width : needed;
    }
    while (first < names.count && needed + 2 > pen.end && names.items[first] != present->name)
        needed -= strlen(names.items[first++]) + 2;
    put_text(&pen, (struct look){STYLE_BOLD}, first ? "<" : "");
    for (size_t i = first; i < names.count; i++) {
        const bool is_present = names.items[i] == present->name;
        AUTO_FREE char *text = string_format(" %s ", names.items[i]);
        if ((size_t)pen.column + strlen(text) >= pen.end && !is_present) {
            put_text(&pen, (struct look){STYLE_BOLD}, ">");
            break;
        }
        put_text(&pen, (struct look){is_present ? STYLE_BOLD : STYLE_PLAIN, is_present}, text);
    }
}

/* Where the first row of the text ends: after a space if there is one near the edge. */
static const char *find_row_end(const char *text, size_t width)
{
    const char *after_space = NULL;
    for (size_t column = 0; *text;) {
        const char *start = text;
        column += character_width(utf8_next(&text));
        if (column > width)
            return after_space ?: start;
        after_space = *start == ' ' && column > width / 2 ? text : after_space;
    }
    return text;
}

/* In one or two rows that end just above `below`. Returns the first. */
static size_t draw_wrapped(struct terminal *terminal, size_t below, struct look look,
                           const char *text)
{
    const size_t width = terminal_size(terminal).column;
    AUTO_BUFFER struct buffer printable = {0};
    AUTO_BUFFER struct buffer second = {0};
    text_append_printable(&printable, text);
    const char *first = buffer_string(&printable), *end = find_row_end(first, width);
    text_append_start(&second, end, width);
    struct pen pen = pen_at(terminal, below - (*end ? 2 : 1));
    while (first < end)
        put_character(&pen, look, utf8_next(&first));
    struct pen last = pen_at(terminal, below - 1);
    put_text(&last, look, buffer_string(&second));
    return pen.row;
}

/* What no option can say stands in a comment. */
static size_t draw_command(const struct pane *pane, struct terminal *terminal, size_t below)
{
    const struct place *place = &pane->place;
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "$ %s", pane->sheet->command);
    if (place->sort_heading)
        buffer_printf(&text, "  # then sorted by %s", place->sort_heading);
    if (place->zoom.count)
        buffer_append_string(&text, "  # then zoomed");
    return draw_wrapped(terminal, below, (struct look){STYLE_ACCENT}, buffer_string(&text));
}

static void draw_notice(const struct browser *browser, struct terminal *terminal)
{
    const struct cell_position size = terminal_size(terminal);
    struct sheet_writer writer;
    sheet_writer_init(&writer, NULL, size.column);
    screen_paragraph(&writer.output, STYLE_WARM, 0, "%s", browser->notice);
    struct sheet *sheet = sheet_writer_finish(&writer);
    const size_t rows = MIN(sheet->lines.count, MIN(NOTICE_ROWS, size.row - 1));
    for (size_t i = 0; i < rows; i++) {
        struct pen pen = pen_at(terminal, size.row - rows + i);
        terminal_erase_row(terminal, pen.row);
        put_line(&pen, sheet->lines.items[i].text, false, NULL);
    }
    sheet_destroy(sheet);
}

static void put_box_status(struct pen *pen, const struct flame_box *box)
{
    AUTO_BUFFER struct buffer name = {0};
    put_text(pen, (struct look){0}, box->figures);
    put_text(pen, (struct look){0}, "  ");
    short_name_append(&name, box->function, pen->end - MIN((size_t)pen->column, pen->end - 1));
    put_text(pen, (struct look){STYLE_BOLD}, buffer_string(&name));
}

static void draw_status(struct browser *browser, struct pen pen)
{
    const struct pane *pane = browser_front(browser);
    const size_t warnings = pane->sheet->warnings.count;
    AUTO_FREE char *place = string_format(" %zu/%zu%s", pane->cursor + 1, pane_item_count(pane),
                                          pane->sheet->has_more_rows ? "+" : "");
    AUTO_FREE char *alert = string_format(" ! %zu warning%s ", warnings, warnings == 1 ? "" : "s");
    put_at_end(&pen, (struct look){STYLE_DIM}, pane_is_flame(pane) ? " ? keys" : place);
    put_at_end(&pen, (struct look){STYLE_WARM}, warnings ? alert : "");
    if (pane_is_flame(pane) && pen.end)
        put_box_status(&pen, &pane->sheet->boxes.items[pane->cursor]);
    else
        put_text(&pen, (struct look){STYLE_DIM},
                 browser->aside.choices.count ? "Enter choose  Esc back  / search"
                 : browser->aside.write       ? "Space more  Esc back  / search"
                 : browser->live ? "? keys  f freeze  S save  Enter open  Tab views  q quit"
                                 : "? keys  Enter open  Esc back  Tab views  / search  q quit");
}

/* Returns where the next character will go. */
static struct cell_position draw_prompt(struct prompt *prompt, struct pen pen)
{
    AUTO_FREE char *text = string_format("%s%s", prompt->label, buffer_string(&prompt->text));
    AUTO_BUFFER struct buffer printable = {0};
    AUTO_BUFFER struct buffer cut = {0};
    text_append_printable(&printable, text);
    text_append_end(&cut, buffer_string(&printable), pen.end - 1);
    put_text(&pen, (struct look){0}, buffer_string(&cut));
    return (struct cell_position){pen.row, (size_t)pen.column};
}

static void draw_pane(struct browser *browser, struct terminal *terminal, size_t status_row)
{
    struct pane *pane = browser_front(browser);
    const size_t end_row =
        browser->aside.write ? status_row : draw_command(pane, terminal, status_row);
    browser->page_rows = end_row - 1;
    if (pane_is_flame(pane)) {
        draw_flame(terminal, pane, browser->page_rows, browser->search);
        return;
    }
    pane_reveal_cursor(pane, browser->page_rows);
    draw_lines(terminal, pane, browser->page_rows, browser->search);
}

static void draw_waiting(const struct browser *browser, struct terminal *terminal)
{
    struct pen pen = pen_at(terminal, 0);
    put_text(&pen, (struct look){STYLE_BOLD}, "Waiting for the first samples. q quits.");
    const string_vector *log = browser->live->log;
    if (log->count)
        draw_wrapped(terminal, terminal_size(terminal).row, (struct look){0}, *vector_last(log));
}

void draw_browser(struct browser *browser)
{
    struct terminal *terminal = browser->terminal;
    const struct cell_position size = terminal_size(terminal);
    browser_set_width(browser, size.column);
    browser_refresh(browser);
    for (size_t row = 0; row < size.row; row++)
        terminal_erase_row(terminal, row);
    struct pen last = pen_at(terminal, size.row - 1);
    struct cell_position cursor = {0};
    if (size.row < LEAST_ROWS || size.column < LEAST_COLUMNS) {
        put_text(&last, (struct look){0}, "Too small");
    } else if (!browser->printer.profile) {
        draw_waiting(browser, terminal);
    } else {
        draw_tabs(browser, terminal);
        draw_pane(browser, terminal, last.row);
        if (browser->prompt.label)
            cursor = draw_prompt(&browser->prompt, last);
        else if (browser->notice)
            draw_notice(browser, terminal);
        else
            draw_status(browser, last);
    }
    terminal_show(terminal, cursor.row ? &cursor : NULL, browser->must_repaint);
    browser->must_repaint = false;
}
