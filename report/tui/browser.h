/*
 * The state of the terminal browser: the places that were visited, and what lies over them.
 * keys.h changes it, and draw.h shows it.
 */
#pragma once

#include "common/base/interner.h"
#include "report/tui/pane.h"
#include "report/tui/tabs.h"
#include "report/tui/terminal.h"

struct browser;

/* What Enter does on a line of a menu: press that key, or if it is 0, go to that place. */
struct menu_choice {
    uint32_t key;
    struct place place;
};

/* A menu, or a page like the help. It covers the present place, and is no part of the history. */
struct aside {
    void (*write)(struct browser *browser, struct sheet_writer *writer); /* NULL if none is open */
    struct pane pane;
    VECTOR(struct menu_choice) choices;
};

struct prompt {
    const char *label; /* NULL unless something is being typed */
    struct buffer text;
    void (*accept)(struct browser *browser, const char *text);
};

/* What `kreport top` adds. */
struct live_state {
    const char *label;        /* for the corner of the screen */
    const string_vector *log; /* what krecord and its command have printed */
    bool is_frozen;
    bool wants_saving;
};

struct browser {
    struct printer printer;      /* nothing can be shown until it has a profile */
    VECTOR(struct pane) history; /* never empty; the last is the present place */
    struct aside aside;
    struct prompt prompt;
    struct tabs tabs;
    struct terminal *terminal; /* once there is one */
    struct live_state *live;   /* or NULL */
    const char *search;        /* or NULL */
    char *notice;              /* shown until the next key; or NULL */
    size_t width, page_rows;
    bool must_repaint; /* someone else may have written to the terminal */
    bool is_done;
    struct interner strings; /* of places */
};

/* It begins at the hotspots, under the request's filters. The request must outlive it. */
void browser_init(struct browser *browser, const struct view_request *request);
void browser_deinit(struct browser *browser);
/*
 * The profile must last until the next one is set; so must `time`, the --time of places without
 * one. It fails if the first one does not suit the request's options.
 */
MUST_CHECK struct error *browser_set_profile(struct browser *browser, const struct profile *profile,
                                             const char *time);
void browser_set_width(struct browser *browser, size_t width);
/* Makes the sheets that are missing or stale. */
void browser_refresh(struct browser *browser);

static inline struct pane *browser_present(const struct browser *browser)
{
    return vector_last(&browser->history);
}

/* The aside's, or else the present one. */
struct pane *browser_front(struct browser *browser);

/* Takes the place over. If it has nothing to show, the browser stays, says why and returns false.
 */
bool browser_go(struct browser *browser, struct place place);
/* Goes there in any case, under the same filters. */
void browser_switch_view(struct browser *browser, const struct view *view);
/* Closes the aside, or else leaves the present place. False at the first. */
bool browser_back(struct browser *browser);
/* Lifts the present place's limit on rows, if it has cut any. */
void browser_load_all_rows(struct browser *browser);

void browser_open_aside(struct browser *browser,
                        void (*write)(struct browser *browser, struct sheet_writer *writer));
void browser_notify(struct browser *browser, const char *format, ...) PRINTF_LIKE(2);

/* Whether the tab has data, which takes as long as its view does the first time. */
bool browser_check_tab(struct browser *browser, struct tab *tab);
