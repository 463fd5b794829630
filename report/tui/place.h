/*
 * Where the browser is: a command line of kreport or kannotate, held so that parts of it can be
 * changed. What is shown comes from running those very words, so the two cannot disagree.
 */
#pragma once

#include "common/view/view.h"

/* A shared setting goes along from view to view; it is a filter, the measure or the event. */
enum setting_reach {
    SETTING_SHARED,
    SETTING_OF_VIEW
};

struct setting {
    const char *option; /* without dashes */
    const char *value;  /* NULL for a flag */
    enum setting_reach reach;
};
typedef VECTOR(struct setting) setting_vector;

/* It owns its vectors, but no string. */
struct place {
    const struct view *view;
    const char *function; /* the operand; or NULL */
    setting_vector settings;
    enum view_weights weight_needs; /* views that take less are not given the --weight */

    /* No option can say these. */
    const char *full_name;    /* of that function */
    const char *sort_heading; /* or NULL */
    bool is_sort_reversed;
    string_vector zoom; /* in a flame graph, the calls from the root to the one that fills it */
};

struct place place_copy(const struct place *place);
/* Another view, under the same shared settings. Views with one table of options keep those too. */
struct place place_with_view(const struct place *place, const struct view *view);
void place_deinit(struct place *place);

const struct setting *place_find(const struct place *place, const char *option);
bool places_have_same_settings(const struct place *a, const struct place *b);
/* Takes the place of any settings of that option. */
void place_set(struct place *place, struct setting setting);
void place_unset(struct place *place, const char *option);
/* Sets --weight. */
void place_weigh(struct place *place, const struct measure *measure, const char *name);
/* Adds the settings that would give this query's options. Their values go into the arena. */
void place_take_options(struct place *place, const struct query_options *options,
                        struct arena *arena);

/* Whether kannotate has the view, and not kreport. */
bool view_is_of_code(const struct view *view);

/* Appends the settings of that reach as words, which are in the arena. */
void place_append_settings(const struct place *place, enum setting_reach reach,
                           string_vector *words, struct arena *arena);
/* Appends the view's name, `more`, all the settings and the operand. */
void place_append_words(const struct place *place, const string_vector *more, string_vector *words,
                        struct arena *arena);

/* The value of --time, like 2s..2.5s, for the caller to free. */
char *window_as_option(struct time_window window);
