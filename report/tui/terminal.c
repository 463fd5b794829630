#include "report/tui/terminal.h"

#include "common/base/file.h"
#include "common/base/text.h"

#define NCURSES_WIDECHAR 1
#define NCURSES_NOMACROS 1
#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

/* A key's escape sequence comes in one packet, even over ssh. ncurses would wait for a second. */
#define ESCAPE_DELAY_MS 30
#define FIRST_SHADE_PAIR 16
#define SHARED_POLL_MS 15

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

struct terminal {
    FILE *keyboard;          /* what ncurses reads */
    int shared_fd, relay_fd; /* see open_shared_keyboard(); or -1 */
    SCREEN *screen;
    bool has_colour, has_utf8;
    struct sigaction earlier_actions[ARRAY_COUNT(ending_signals)];
};

static volatile sig_atomic_t is_asked_to_end;

static void note_ending(UNUSED int number)
{
    is_asked_to_end = true;
}

static const struct {
    attr_t attributes;
    short colour; /* black is none */
} styles[] = {
    [STYLE_BOLD] = {A_BOLD},
    [STYLE_DIM] = {A_DIM},
    [STYLE_HOT] = {A_BOLD, COLOR_RED},
    [STYLE_WARM] = {A_NORMAL, COLOR_YELLOW},
    [STYLE_GOOD] = {A_NORMAL, COLOR_GREEN},
    [STYLE_ACCENT] = {A_NORMAL, COLOR_CYAN},
};

static void choose_colours(struct terminal *terminal)
{
    static const short of_256[SHADE_COUNT] = {209, 215, 221, 216, 214, 222};
    terminal->has_colour = !*(getenv("NO_COLOR") ?: "") && has_colors() && start_color() == OK &&
                           use_default_colors() == OK &&
                           COLOR_PAIRS > FIRST_SHADE_PAIR + SHADE_COUNT;
    for (size_t i = 0; terminal->has_colour && i < ARRAY_COUNT(styles); i++)
        if (styles[i].colour)
            init_pair((short)i, styles[i].colour, -1);
    for (size_t i = 0; terminal->has_colour && i < SHADE_COUNT; i++)
        init_pair((short)(FIRST_SHADE_PAIR + i), COLOR_BLACK,
                  (short)(COLORS >= 256 ? of_256[i] : COLOR_YELLOW));
}

/* One that was ignored, as under nohup, stays so. */
static void catch_signals(struct terminal *terminal)
{
    for (size_t i = 0; i < ARRAY_COUNT(ending_signals); i++) {
        sigaction(ending_signals[i], NULL, &terminal->earlier_actions[i]);
        if (terminal->earlier_actions[i].sa_handler != SIG_IGN)
            signal(ending_signals[i], note_ending);
    }
}

struct error *terminal_check(void)
{
    if (isatty(STDOUT_FILENO))
        return NULL;
    return error_usage("this needs a terminal, and the output goes elsewhere. Over ssh, add -t. "
                       "The other views print text, and html makes a page to browse");
}

/*
 * In `ssh host krecord | kreport top`, ssh reads the terminal too, and would get half of the keys.
 * It sleeps in poll(), which stays silent until VMIN bytes have come; a read that does not block
 * gives them at once. So VMIN is set high, and we keep looking and hand ncurses what we find.
 */
static struct error *open_shared_keyboard(struct terminal *terminal)
{
    int ends[2];
    terminal->shared_fd = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (terminal->shared_fd < 0 || pipe2(ends, O_CLOEXEC) != 0)
        return error_remedy(error_system(errno, "cannot read keys from /dev/tty"),
                            "Run it from a shell in a terminal");
    terminal->keyboard = fdopen(ends[0], "r");
    terminal->relay_fd = ends[1];
    return NULL;
}

static void hide_keys_from_others(const struct terminal *terminal)
{
    struct termios mode;
    if (tcgetattr(terminal->shared_fd, &mode) != 0)
        return;
    mode.c_cc[VMIN] = UINT8_MAX;
    tcsetattr(terminal->shared_fd, TCSANOW, &mode);
    def_prog_mode();
}

static struct error *start_curses(struct terminal *terminal)
{
    if (isatty(STDIN_FILENO))
        terminal->keyboard = stdin;
    else
        TRY(open_shared_keyboard(terminal));
    setlocale(LC_CTYPE, "");
    terminal->has_utf8 = string_equal(nl_langinfo(CODESET), "UTF-8");
    terminal->screen = newterm(NULL, stdout, terminal->keyboard);
    if (!terminal->screen || !tigetstr("cup"))
        return error_failed("cannot draw on a terminal of the type '%s'. Set TERM to one that "
                            "this machine knows, like xterm or vt100",
                            getenv("TERM") ?: "");
    return NULL;
}

struct error *terminal_create(struct terminal **created)
{
    TRY(terminal_check());
    struct terminal *terminal = NEW(struct terminal);
    terminal->shared_fd = terminal->relay_fd = -1;
    catch_signals(terminal);
    struct error *error = start_curses(terminal);
    if (error) {
        terminal_destroy(terminal);
        return error;
    }
    cbreak();
    noecho();
    hide_keys_from_others(terminal);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    idlok(stdscr, true);
    typeahead(-1);
    if (!getenv("ESCDELAY"))
        set_escdelay(ESCAPE_DELAY_MS);
    choose_colours(terminal);
    *created = terminal;
    return NULL;
}

void terminal_abandon(void)
{
    if (stdscr && !isendwin())
        endwin();
}

void terminal_destroy(struct terminal *terminal)
{
    if (!terminal)
        return;
    terminal_abandon();
    if (terminal->screen)
        delscreen(terminal->screen);
    if (terminal->keyboard && terminal->keyboard != stdin)
        fclose(terminal->keyboard);
    close_variable(&terminal->shared_fd);
    close_variable(&terminal->relay_fd);
    for (size_t i = 0; i < ARRAY_COUNT(ending_signals); i++)
        sigaction(ending_signals[i], &terminal->earlier_actions[i], NULL);
    free(terminal);
}

bool terminal_has_colour(const struct terminal *terminal)
{
    return terminal->has_colour;
}

struct cell_position terminal_size(UNUSED const struct terminal *terminal)
{
    return (struct cell_position){(size_t)LINES, (size_t)COLS};
}

void terminal_erase_row(UNUSED struct terminal *terminal, size_t row)
{
    if (move((int)row, 0) == OK)
        clrtoeol();
}

/* For what the reports draw with. */
static wchar_t ascii_likeness(uint32_t character)
{
    static const wchar_t drawn[] = L"█▉▊▋▌▍▎▏▁▂▃▄▅▆▇│─└╰…⋯←→↑↓×·▶►◀";
    static const char plain[] = "#####|||_.:-=+*|-``~~<>^vx.>><";
    const wchar_t *found = wcschr(drawn, (wchar_t)character);
    if (found)
        return plain[found - drawn];
    return character >= 0x2500 && character < 0x2580 ? '+' : '?'; /* the rest of the box lines */
}

static void set_look(const struct terminal *terminal, struct look look)
{
    attr_t attributes = styles[look.style].attributes;
    short pair = (short)(terminal->has_colour && styles[look.style].colour ? look.style : 0);
    if (look.is_reversed) {
        attributes = A_REVERSE | (attributes & A_BOLD);
        pair = 0;
    } else if (look.shade && terminal->has_colour) {
        pair = (short)(FIRST_SHADE_PAIR + look.shade - 1);
    }
    attr_set(attributes, pair, NULL);
}

void terminal_put(struct terminal *terminal, struct cell_position at, struct look look,
                  uint32_t character)
{
    const size_t width = character_width(character);
    if (at.column + width > (size_t)COLS || move((int)at.row, (int)at.column) != OK)
        return;
    set_look(terminal, look);
    const bool is_showable =
        !character_is_control(character) &&
        (character < 0x7f || (terminal->has_utf8 && wcwidth((wchar_t)character) == (int)width));
    const wchar_t shown = is_showable ? (wchar_t)character : ascii_likeness(character);
    for (size_t i = 0; i < (is_showable ? 1 : width); i++)
        addnwstr(&shown, 1);
}

void terminal_show(UNUSED struct terminal *terminal, const struct cell_position *cursor, bool anew)
{
    curs_set(cursor != NULL);
    if (cursor)
        move((int)cursor->row, (int)cursor->column);
    clearok(stdscr, anew);
    refresh();
}

static void relay_keys(const struct terminal *terminal)
{
    char bytes[UINT8_MAX];
    const ssize_t size = read(terminal->shared_fd, bytes, sizeof(bytes));
    if (size > 0 ? fd_write_all(terminal->relay_fd, bytes, (size_t)size) : !size || errno == EIO)
        is_asked_to_end = true;
}

static uint32_t take_key(void)
{
    static const struct {
        wint_t code;
        uint32_t key;
    } named[] = {
        {KEY_UP, PRESS_UP},         {KEY_DOWN, PRESS_DOWN},     {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT},   {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},     {KEY_END, PRESS_END},       {KEY_BTAB, PRESS_BACK_TAB},
        {KEY_ENTER, PRESS_ENTER},   {KEY_F(1), PRESS_HELP},     {KEY_BACKSPACE, PRESS_BACKSPACE},
        {KEY_RESIZE, PRESS_RESIZE},
    };
    wint_t code = 0;
    for (int kind; (kind = get_wch(&code)) != ERR;) {
        if (kind == OK && code)
            return code == '\b' || code == 0x7f ? PRESS_BACKSPACE : code;
        for (size_t i = 0; i < ARRAY_COUNT(named); i++)
            if (named[i].code == code)
                return named[i].key;
    }
    return PRESS_NONE;
}

static uint32_t read_key(const struct terminal *terminal)
{
    const uint32_t key = take_key();
    if (key || terminal->shared_fd < 0)
        return key;
    relay_keys(terminal);
    return take_key();
}

/* Signals are held back from the look at the keys until the sleep, or one could be slept through.
 */
uint32_t terminal_wait(struct terminal *terminal, const int others[TERMINAL_OTHER_FDS],
                       int timeout_ms)
{
    sigset_t held, earlier;
    sigemptyset(&held);
    sigaddset(&held, SIGWINCH);
    for (size_t i = 0; i < ARRAY_COUNT(ending_signals); i++)
        sigaddset(&held, ending_signals[i]);
    pthread_sigmask(SIG_BLOCK, &held, &earlier);
    struct pollfd fds[] = {{fileno(terminal->keyboard), POLLIN},
                           {others[0], POLLIN},
                           {others[1], POLLIN},
                           {others[2], POLLIN}};
    if (terminal->shared_fd >= 0 && (timeout_ms < 0 || timeout_ms > SHARED_POLL_MS))
        timeout_ms = SHARED_POLL_MS;
    const struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * (long)NS_PER_MS};
    uint32_t key = read_key(terminal);
    if (!key && !is_asked_to_end) {
        ppoll(fds, ARRAY_COUNT(fds), timeout_ms < 0 ? NULL : &timeout, &earlier);
        key = read_key(terminal);
    }
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    if (fds[0].revents & (POLLHUP | POLLERR | POLLNVAL))
        is_asked_to_end = true;
    return is_asked_to_end ? PRESS_QUIT : key;
}
