/* The loop's body, which `kreport tui` and `kreport top` share. */
#pragma once

#include "report/tui/browser.h"

/* An error for an -o or -n, and for the lack of a terminal. */
MUST_CHECK struct error *turn_check(const struct view_request *request,
                                    const struct output *output);
/* Waits for a key, as long as terminal_wait() does with these descriptors, and answers it. */
void turn_take(struct browser *browser, int first_fd, int second_fd, int timeout_ms);
