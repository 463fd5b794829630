/* The table of keys, which is also the help. */
#pragma once

#include "report/tui/browser.h"

/* Acts on the sheets that are on the screen; browser_refresh() must follow. */
void keys_press(struct browser *browser, uint32_t key);
