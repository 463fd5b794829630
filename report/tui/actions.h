/* What the keys that lead elsewhere do. Each is given the key, as some serve several. */
#pragma once

#include "report/tui/browser.h"

typedef void key_action(struct browser *browser, uint32_t key);

key_action open_line, open_code, open_calls, open_flame_graph, step_view, jump_to_view;
key_action narrow_to_row, narrow_to_time, focus_on_function, ask_for_focus, widen;
key_action choose_grouping, choose_order, toggle_inlining, ask_for_limit, ask_for_option;
key_action toggle_freeze, save_picture;

/* Begins a line of typing, with that text. */
void ask(struct browser *browser, const char *label, const char *text,
         void (*accept)(struct browser *browser, const char *text));
