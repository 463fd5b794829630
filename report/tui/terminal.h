/*
 * The whole terminal as cells and keys. Only this knows ncurses. Whatever it is given, it sends no
 * control character, and nothing that the locale or the terminal cannot show.
 */
#pragma once

#include "common/render/screen.h"

/* A key is a Unicode character, or one of these. */
enum {
    PRESS_NONE,
    PRESS_TAB = '\t',
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = '\033',
    PRESS_UP = 0x110000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACK_TAB,
    PRESS_BACKSPACE,
    PRESS_HELP,
    PRESS_RESIZE,
    PRESS_QUIT, /* Ctrl-C, another signal that ends programs, or a terminal that is gone */
};
#define PRESS_CONTROL(letter) ((letter)&0x1f)

#define SHADE_COUNT 6

struct look {
    enum style style;
    bool is_reversed;
    uint8_t shade; /* a flame's colour behind the text, from 1 to SHADE_COUNT; or 0 */
};

struct cell_position {
    size_t row, column;
};

struct terminal;

/* An error that says what to do instead, unless terminal_create() can be expected to work. */
MUST_CHECK struct error *terminal_check(void);
/* Keys are read from the controlling terminal, so standard input may be a recording. */
MUST_CHECK struct error *terminal_create(struct terminal **terminal);
/* Leaves the terminal as it was found. */
void terminal_destroy(struct terminal *terminal);
/* The same for a program that must end at once. It does nothing if there is no terminal. */
void terminal_abandon(void);

bool terminal_has_colour(const struct terminal *terminal);
/* One past the last row and column. */
struct cell_position terminal_size(const struct terminal *terminal);
void terminal_erase_row(struct terminal *terminal, size_t row);
/* Takes character_width() cells, if they are all on the screen. */
void terminal_put(struct terminal *terminal, struct cell_position at, struct look look,
                  uint32_t character);
/* Sends what has changed, or with `anew` everything. The cursor is hidden if it is NULL. */
void terminal_show(struct terminal *terminal, const struct cell_position *cursor, bool anew);

#define TERMINAL_OTHER_FDS 3
/*
 * PRESS_NONE once the time is up, if not sooner, or when one of the other descriptors can be read.
 * Those may be -1, and a timeout of -1 is none.
 */
uint32_t terminal_wait(struct terminal *terminal, const int others[TERMINAL_OTHER_FDS],
                       int timeout_ms);
