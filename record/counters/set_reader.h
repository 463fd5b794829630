/* What one of the session's event sets has counted since it was last read. */
#pragma once

#include "record/counters/count_table.h"
#include "record/perf/events.h"

/* The key under which the counts of tasks are summed. */
#define ANY_CPU NOT_MEASURED

struct set_reader {
    struct event_set *set;
    struct count_table last;  /* by thread and CPU */
    struct count_table grown; /* readings as in group.h: by CPU where the targets are CPUs */
};

void set_reader_init(struct set_reader *reader, size_t members);
void set_reader_deinit(struct set_reader *reader);
/* Replaces `grown`. It leaves out what was not enabled in the meantime. */
void set_reader_read(struct set_reader *reader);
