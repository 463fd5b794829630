/*
 * A sheet, and where its reader is: the cursor, the scrolling and the folds. These follow the same
 * functions when the sheet is replaced, as after a resize or in a live view.
 */
#pragma once

#include "common/base/id_map.h"
#include "report/tui/sheet.h"

/* A zeroed one has no sheet yet. An *item* is a shown line, or in a flame graph a box. */
struct pane {
    struct place place;
    struct sheet *sheet;
    bool is_stale;    /* the profile or the width has changed since the sheet was made */
    bool came_by_tab; /* so the next view takes its place in the history */
    size_t cursor;    /* an item */
    size_t top;       /* the first shown line, or the first depth of boxes */
    size_t shift;     /* columns hidden on the left */

    /* Private. */
    bool has_moved;
    struct id_map folds; /* by the identity of a line */
};

void pane_deinit(struct pane *pane);
/* Takes the sheet over. */
void pane_set_sheet(struct pane *pane, struct sheet *sheet);

static inline bool pane_is_flame(const struct pane *pane)
{
    return pane->sheet->boxes.count;
}

size_t pane_item_count(const struct pane *pane);
/* The line at the cursor; NULL in a flame graph, and if there are no lines. */
const struct sheet_line *pane_line(const struct pane *pane);
struct line_topic pane_topic(const struct pane *pane);

/* To that item, or the last. */
void pane_move_to(struct pane *pane, size_t item);
/* By lines, or in a flame graph by calls. With `scrolls`, the text moves as far as the cursor. */
void pane_move_by(struct pane *pane, ptrdiff_t count, bool scrolls);
/* Scrolls as little as will bring the cursor into so many rows. */
void pane_reveal_cursor(struct pane *pane, size_t rows);
/* To the next line that is coloured for its cost, round the end. False if there is none. */
bool pane_find_hot(struct pane *pane);

/* Where the words are in the text, or NULL. Case counts only if they have a capital. */
const char *search_in(const char *text, const char *words);
/* To the next item that has them, round the end, opening folds. False if there is none. */
bool pane_search(struct pane *pane, const char *words, bool backwards);

/* Both are false if there is nothing to fold. */
bool pane_toggle_fold(struct pane *pane);
bool pane_fold_all(struct pane *pane, bool folded);
