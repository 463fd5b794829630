/* What the locks and waits views share. */
#pragma once

#include "common/locks/catalog.h"
#include "common/view/view.h"

/* Text shows the file and line as one, `source`, without directories. */
struct site_cells {
    const char *function;
    const char *file;
    struct number_cell line;
    const char *source;
};

struct role_cells {
    const char *role;
    const char *evidence; /* one word */
    const char *because;  /* and a clause */
};

/* What ended a wait. Each is NULL if it does not apply, or is unknown. */
struct waker_cells {
    const char *kind;
    const char *function;
    const char *thread;
    const char *process;
    const char *label; /* the most telling of them */
};

/* How the waits were recorded. */
struct capture_cells {
    const char *mode;
    struct number_cell lost_events;
};

/* clang-format off */
#define SITE_COLUMNS(row) \
    PART_COLUMN(row, site., function, "function", COLUMN_FUNCTION), \
    PART_COLUMN(row, site., file, NULL, COLUMN_PATH), \
    PART_COLUMN(row, site., line, NULL, COLUMN_ID), \
    SCREEN_COLUMN(row, site.source, "source", COLUMN_PATH)
/* clang-format on */

/* clang-format off */
#define CAPTURE_COLUMNS(row) \
    PART_COLUMN(row, capture., mode, NULL, COLUMN_TEXT), \
    PART_COLUMN(row, capture., lost_events, NULL, COLUMN_COUNT)
/* clang-format on */

/* clang-format off */
#define ROLE_COLUMNS(row) \
    PART_COLUMN(row, meaning., role, "role", COLUMN_TEXT), \
    PART_COLUMN(row, meaning., evidence, NULL, COLUMN_TEXT), \
    PART_COLUMN(row, meaning., because, NULL, COLUMN_TEXT)
/* clang-format on */

struct role_cells role_cells(enum role_evidence evidence);
struct waker_cells waker_cells(struct document *document, struct lock_catalog *catalog,
                               const struct waker *waker);
struct site_cells site_cells(struct document *document, const struct profile *profile,
                             uint32_t location);

/* The names of the stack's functions, root first, as far as its call site. */
const struct table *site_stack_list(struct document *document, struct site_finder *sites,
                                    uint32_t stack);
const struct table *stack_list(struct document *document, struct lock_catalog *catalog,
                               uint32_t stack);

/* The same, but all of the way into the kernel if its frames are known. */
const struct table *wait_stack_list(struct document *document, struct lock_catalog *catalog,
                                    uint32_t stack, uint32_t kernel_stack);

struct real_cell share_cell(uint64_t part_ns, uint64_t whole_ns);

/* Also warns of what would make the figures mislead. */
struct capture_cells describe_capture(struct document *document,
                                      const struct lock_catalog *catalog);
