/*
 * The frame around the records. A file has a header that points to the events, the records and the
 * features; a pipe has only records, of which the first describe the rest.
 */
#pragma once

#include "common/import/perf/events.h"
#include "common/import/perf/facts.h"

struct perf_container {
    struct bytes records;
    bool is_pipe;
    bool is_cut; /* or perf did not live to finish it */
};

/* Also one that we cannot read, so that the error can say why. */
bool perf_container_recognise(struct bytes file);
MUST_CHECK struct error *perf_container_refuse_joined(void);
/* Adds the events and features that lie outside the records. */
MUST_CHECK struct error *perf_container_open(struct perf_container *container, struct bytes file,
                                             struct file_events *events, struct perf_facts *facts);
