/* What asides say. Each is the `write` of one. */
#pragma once

#include "report/tui/browser.h"

void menu_of_views(struct browser *browser, struct sheet_writer *writer);
void menu_of_measures(struct browser *browser, struct sheet_writer *writer);
void menu_of_groupings(struct browser *browser, struct sheet_writer *writer);
void menu_of_orders(struct browser *browser, struct sheet_writer *writer);
void menu_of_threads(struct browser *browser, struct sheet_writer *writer);
void menu_of_processes(struct browser *browser, struct sheet_writer *writer);
void menu_of_modules(struct browser *browser, struct sheet_writer *writer);
/* All that can be done with the line at the cursor. */
void menu_of_line(struct browser *browser, struct sheet_writer *writer);

void page_of_command(struct browser *browser, struct sheet_writer *writer);
void page_of_warnings(struct browser *browser, struct sheet_writer *writer);

/* The line's, and if that has no function, the one that the place is about. */
struct line_topic browser_topic(const struct browser *browser);
/* The value of --tid, --pid or --module that leaves only the topic; or NULL. */
const char *filter_value(struct browser *browser, const char *option,
                         const struct line_topic *topic);
/* A copy of the present place, with that setting. */
struct place present_with(struct browser *browser, struct setting setting);
