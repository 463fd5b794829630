#include "report/tui/turn.h"

#include "report/tui/draw.h"
#include "report/tui/keys.h"

struct error *turn_check(const struct view_request *request, const struct output *output)
{
    if (output->path || request->row_limit != SIZE_MAX)
        return error_usage("%s is for the views that print. The browser shows the command for each",
                           output->path ? "-o" : "-n");
    return terminal_check();
}

void turn_take(struct browser *browser, int first_fd, int second_fd, int timeout_ms)
{
    if (browser->printer.profile && tabs_scout(&browser->tabs, &browser->printer, !browser->live))
        draw_browser(browser);
    const int fds[TERMINAL_OTHER_FDS] = {first_fd, second_fd, scout_fd(&browser->tabs.scout)};
    const uint32_t key = terminal_wait(browser->terminal, fds, timeout_ms);
    if (key && key != PRESS_RESIZE)
        keys_press(browser, key);
    if (key && !browser->is_done)
        draw_browser(browser);
}
