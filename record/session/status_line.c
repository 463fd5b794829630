#include "record/session/status_line.h"

#include "common/base/text.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define USUAL_COLUMNS 80
#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"

/* An editor or a shell that we launched takes the terminal out of line mode. */
static bool may_draw(void)
{
    const char *kind = getenv("TERM");
    struct termios mode;
    return tcgetattr(STDERR_FILENO, &mode) == 0 && mode.c_lflag & ICANON &&
           tcgetpgrp(STDERR_FILENO) == getpgrp() && !(kind && string_equal(kind, "dumb"));
}

static void draw(struct status_line *line, const char *text)
{
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    const int columns = window.ws_col ? window.ws_col : USUAL_COLUMNS;
    const int width = (int)MAX(line->width, strlen(text));
    if (width < columns)
        fprintf(stderr, SAVE_CURSOR "\033[%dG%*s" RESTORE_CURSOR, columns - width, width, text);
    line->width = strlen(text);
}

void status_line_show(struct status_line *line, const char *ascii_text)
{
    if (may_draw())
        draw(line, ascii_text);
}

void status_line_clear(struct status_line *line)
{
    if (line->width)
        status_line_show(line, "");
}
