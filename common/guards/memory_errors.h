/* The memory errors that a query's filters leave, grouped by the lines that are involved. */
#pragma once

#include "common/format/guard_records.h"
#include "common/locks/sites.h"
#include "common/query/query.h"

struct memory_error {
    struct memory_error_record first; /* with the profile's ids and times, and the whole count */
    /* The program's own code, or all zero. */
    struct site access, allocation, release;
};

struct memory_errors {
    struct guard_coverage_record coverage; /* of the whole recording; the weakest mode */
    VECTOR(struct memory_error) errors;    /* writes first, then the most frequent */
};

/* An ERROR_NO_DATA if nothing was guarded. It must be deinitialised then too. */
MUST_CHECK struct error *memory_errors_init(struct memory_errors *found, const struct query *query,
                                            struct site_finder *sites);
void memory_errors_deinit(struct memory_errors *found);

/* Where the access was; or the allocation, if it was found only after the fact. */
struct site memory_error_site(const struct memory_error *error);

const char *memory_error_kind_name(enum memory_error_kind kind);
/* NULL if unknown. */
const char *memory_access_name(enum memory_access access);
const char *error_moment_name(enum error_moment moment);
/* Like "a write at offset 32 of a block of 32 bytes". */
const char *memory_error_describe(struct arena *arena, const struct memory_error *error);

/* Whether every block was guarded, so that most of the time may be the guards' own. */
bool guards_took_all(const struct profile *profile);
