/* What load tests have measured, and how much of that the other recordings' program used. */
#pragma once

#include "common/format/network_records.h"
#include "common/query/query.h"

enum use_source {
    USE_UNKNOWN,
    USE_OF_TARGET,   /* the program's, of this disk or over the network */
    USE_OF_ANY_DISK, /* the program's, but the recording does not say of which disk */
    USE_OF_MACHINE,  /* all that its network devices carried */
};

/* In a second; NAN where not measured. A test's limit is in either bytes or operations. */
struct limit_use {
    enum use_source source;
    double bytes, operations;
    double pct, peak_pct; /* of the limit: on average, and in the busiest second */
};

struct limit {
    struct load_test_record test;
    uint32_t host;            /* an input's first_of_host */
    double bytes, operations; /* in a second; NAN if not measured */
    struct limit_use use;
};

struct limits {
    VECTOR(struct limit) all;
    bool has_program;
    bool has_calls;          /* each of its recordings, from --io */
    bool is_from_other_host; /* the program, than some test */
    struct arena texts;
};

/* An ERROR_NO_DATA without a load test. It must be deinitialised then too. */
MUST_CHECK struct error *limits_init(struct limits *limits, const struct query *query);
void limits_deinit(struct limits *limits);
#define AUTO_LIMITS CLEANUP(limits_deinit)
