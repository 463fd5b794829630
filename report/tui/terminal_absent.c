/* Without ncursesw. No terminal is ever made, so nothing draws on one. */
#include "report/tui/terminal.h"

struct error *terminal_check(void)
{
    return error_failed("this kreport was built without ncursesw, and cannot draw on a terminal. "
                        "Install libncurses-dev or ncurses-devel and build again, or use kreport "
                        "html");
}

struct error *terminal_create(UNUSED struct terminal **terminal)
{
    return terminal_check();
}

void terminal_destroy(UNUSED struct terminal *terminal)
{
}

void terminal_abandon(void)
{
}

bool terminal_has_colour(UNUSED const struct terminal *terminal)
{
    return false;
}

struct cell_position terminal_size(UNUSED const struct terminal *terminal)
{
    return (struct cell_position){0};
}

void terminal_erase_row(UNUSED struct terminal *terminal, UNUSED size_t row)
{
}

void terminal_put(UNUSED struct terminal *terminal, UNUSED struct cell_position at,
                  UNUSED struct look look, UNUSED uint32_t character)
{
}

void terminal_show(UNUSED struct terminal *terminal, UNUSED const struct cell_position *cursor,
                   UNUSED bool anew)
{
}

uint32_t terminal_wait(UNUSED struct terminal *terminal,
                       UNUSED const int others[TERMINAL_OTHER_FDS], UNUSED int timeout_ms)
{
    return PRESS_QUIT;
}
