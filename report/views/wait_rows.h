/* What the locks and waits views share. */
#pragma once

#include "common/locks/catalog.h"
#include "common/view/view.h"

/* Both stand for the same four columns. Text shows the file and line as one, without directories.
 */
#define SITE_COLUMNS                                                        \
    {"function", "function", COLUMN_FUNCTION}, {"file", NULL, COLUMN_PATH}, \
        {"line", NULL, COLUMN_ID},                                          \
    {                                                                       \
        NULL, "source", COLUMN_PATH                                         \
    }
#define SITE_VALUES(site) (site).function, (site).file, (site).line, (site).source

struct site_values {
    struct value function, file, line, source;
};

struct site_values site_values(struct document *document, const struct profile *profile,
                               uint32_t location);

/* The stack's locations, root first, as far as its call site. */
void locations_to_site(struct lock_catalog *catalog, uint32_t stack, u32_vector *locations);
/* The same as a list of function names. */
struct value stack_value(struct document *document, struct lock_catalog *catalog, uint32_t stack);

struct value share_value(uint64_t part_ns, uint64_t whole_ns);

/* Sets `mode` beside the rows, and warns of what would make the figures mislead. */
void describe_capture(struct document *document, const struct lock_catalog *catalog);
