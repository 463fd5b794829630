/* Turns places into sheets, by running their command lines over one open profile. */
#pragma once

#include "common/view/arguments.h"
#include "report/tui/sheet.h"

/* Enough for any screen and most searches, and few enough to lay out at once. */
#define FIRST_ROWS 1000

struct printer {
    const struct tool *tool;
    const struct profile *profile;
    string_vector input_words; /* those that would open it, like -i FILE */
    const char *default_time;  /* the --time of places that have none; or NULL */
    bool is_growing;           /* so its being incomplete is not worth a warning */

    /* Private. The last query is kept, as most steps leave the filters as they are. */
    struct query *query;
    struct arguments query_arguments;
    const char *query_line;
    struct arena query_arena;
};

/* Must come before the profile ends or is replaced. */
void printer_forget_query(struct printer *printer);
void printer_deinit(struct printer *printer);
/* The option, once for each value. */
void printer_add_input_words(struct printer *printer, const char *option,
                             const string_vector *values);

/* A place that cannot be shown gives a sheet that says why. */
NEVER_NULL struct sheet *printer_print(struct printer *printer, const struct place *place,
                                       size_t width);
/* The place's query, good until the next call. */
MUST_CHECK struct error *printer_query(struct printer *printer, const struct place *place,
                                       const struct query **query);
