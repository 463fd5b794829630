/* Parsers for the text of /proc/PID/maps and /proc/PID/status. */
#pragma once

#include "common/stacks/tracker.h"

/*
 * Fills in all but pid and tid. False unless the line is that of an executable mapping. The path
 * points into the line, which is changed.
 */
bool proc_parse_mapping(char *line, struct mapping_event *mapping);

struct proc_status {
    uint32_t pid;       /* of the thread's process */
    uint32_t inner_pid; /* the same, in its own pid namespace */
    uint32_t uid;       /* effective */
};

bool proc_parse_status(const char *text, struct proc_status *status);
/* False if the thread is gone. */
bool proc_read_status(uint32_t tid, struct proc_status *status);
