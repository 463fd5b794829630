/* The table of measures: those that each sampled event gives, and those of other records. */
#pragma once

#include "common/query/query.h"

/* Those that are no event's. It ends with NULL. */
extern const struct measure *const other_measures[];

/* query_create() with all of them. */
MUST_CHECK struct error *view_query(const struct profile *profile,
                                    const struct query_options *options, struct query **query);

/* A profile opened for one query, as each side of a comparison is. */
struct queried_path {
    struct profile *profile;
    struct query *query;
};

/* It needs queried_path_deinit() even after a failure. */
MUST_CHECK struct error *queried_path_init(struct queried_path *opened, const char *path,
                                           const struct profile_options *places,
                                           const struct query_options *options);
void queried_path_deinit(struct queried_path *opened);
#define AUTO_QUERIED_PATH CLEANUP(queried_path_deinit)

/* An ERROR_NO_DATA unless the two weigh the same thing in the same unit. */
MUST_CHECK struct error *check_comparable(const struct query *old, const struct query *new);
