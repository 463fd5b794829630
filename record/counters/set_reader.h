/* What one of the session's event sets has counted since it was last read. */
#pragma once

#include "common/tallies/count_table.h"
#include "record/session/session.h"

/* The key under which the counts of tasks are summed. */
#define ANY_CPU NOT_MEASURED

static inline bool targets_are_cpus(const struct session *session)
{
    const enum target_kind kind = session_target(session)->kind;
    return kind == TARGET_SYSTEM || kind == TARGET_CGROUP;
}

struct set_reader {
    struct session *session;
    size_t reading_count;
    struct event_set *set;
    struct event_set *clock;  /* the task clock of the same targets; NULL where they are CPUs */
    uint64_t clock_ns;        /* its last reading */
    struct count_table last;  /* by thread and CPU */
    struct count_table grown; /* readings as in group.h: by CPU where the targets are CPUs */
};

void set_reader_init(struct set_reader *reader, size_t members);
void set_reader_deinit(struct set_reader *reader);
MUST_CHECK struct error *set_reader_open(struct set_reader *reader, struct session *session,
                                         const struct event_request *request);
void set_reader_stop(struct set_reader *reader);
/*
 * Replaces `grown`, leaving out what was not enabled in the meantime. It delivers the samples so
 * far first, and again now and then, as reading thousands of groups would let the rings overflow.
 */
void set_reader_read(struct set_reader *reader);
