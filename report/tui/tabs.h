/* The views that the browser can show, which of them have data, and their sheets made ahead. */
#pragma once

#include "report/tui/scout.h"

struct tab {
    const struct view *view;
    bool has_data;       /* under any filters so far */
    bool is_checked;     /* under the present ones */
    struct sheet *ready; /* for those; or NULL */
};

struct tabs {
    VECTOR(struct tab) list;
    struct scout scout;

    /* Private. */
    struct place filters;
    size_t width;
    struct tab *scouted; /* NULL if what the scout is at has become outdated */
};

/* Every view of the tool that makes rows of one profile, and the two that have a layout here. */
void tabs_init(struct tabs *tabs, const struct tool *tool);
void tabs_deinit(struct tabs *tabs);
/* Must come before the profile ends or is replaced. */
void tabs_forget_profile(struct tabs *tabs);
/* From now on they are wanted at that width, under the shared settings of that place. */
void tabs_follow(struct tabs *tabs, const struct place *place, size_t width);

/* Takes what the scout has made, and sends it on. True if one more is known to have data. */
bool tabs_scout(struct tabs *tabs, const struct printer *printer, bool keeps_ready);
/* Whether it has data. If that is not known yet, it takes as long as the view does. */
bool tabs_check(struct tabs *tabs, struct tab *tab, struct printer *printer);
/* The place's sheet, for the caller to own; NULL unless it is ready. */
struct sheet *tabs_take(struct tabs *tabs, const struct place *place);
