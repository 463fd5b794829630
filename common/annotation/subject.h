/* What the views of one function share: their options, and the way to its listing. */
#pragma once

#include "common/code/listing.h"
#include "common/view/view.h"

struct subject_options {
    struct listing_options listing;
    bool all;
    double fold_pct;
    uint64_t node_limit; /* for cfg, as is the next */
    uint64_t timeout_ns;
};

extern const struct option_spec subject_specs[];
extern const struct subject_options subject_defaults;

/* The members of a `struct view` that all these views have alike. */
#define SUBJECT_VIEW                                                               \
    .operands = "[FUNCTION]", .weights = AMOUNT_WEIGHTS, .options = subject_specs, \
    .options_size = sizeof(struct subject_options), .option_defaults = &subject_defaults

enum subject_use {
    USES_SOURCE = 1,
    USES_CODE = 2,
    NEEDS_CODE = 4 | USES_CODE,
};

/* It must not move. */
struct subject {
    const struct subject_options *options;
    struct charges charges;
    struct listing listing;
};

/* Lists the function that the request names, and gives the document its members and warnings. */
MUST_CHECK struct error *subject_open(struct subject *subject, const struct view_request *request,
                                      uint32_t uses, struct document *document);
/* Also for a zeroed one. */
void subject_deinit(struct subject *subject);
#define AUTO_SUBJECT CLEANUP(subject_deinit)
