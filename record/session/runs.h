/* A launched command's runs: what each used, and whether --repeat starts another. */
#pragma once

#include "common/format/records.h"

#include <sys/types.h>

struct session;

/* What all the runs of a recording add up to. */
struct run_totals {
    uint64_t recorded_ns, written_bytes;
    uint64_t sample_count, lost_count, shed_count;
};

/* Each run is a session of its own, and writes one segment. */
struct run_state {
    uint32_t earlier_count;
    struct run_totals earlier;
    off_t input_offset; /* of standard input at the first start; -1 if it cannot be rewound */

    uint64_t inherited_bytes; /* that the command had resident as our copy, before its exec */
    uint64_t exit_ns;         /* when the last of its threads ended; 0 if that was not seen */
    bool has_successor;
};

/* Just before the command is let go. */
void run_begin(struct session *session);
/* Adds what it knows of a command that was recorded for that long. */
void run_describe(const struct session *session, uint64_t time_ns, struct end_record *end);
/* Once its segment is written. Sets `has_successor`, and says why if the runs end early. */
void run_decide_on_next(struct session *session);
/* Of this run and those before it. */
struct run_totals run_add_up(const struct session *session, uint64_t time_ns);
