/* The browser on the terminal: the views, a pane, the command, and a line of status. */
#pragma once

#include "report/tui/browser.h"

/* Refreshes the browser for the terminal's size, and shows it. */
void draw_browser(struct browser *browser);
