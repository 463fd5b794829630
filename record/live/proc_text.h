/* What /proc says of a process: its threads' names, its mappings and its status. */
#pragma once

#include "common/stacks/code_finder.h"

/*
 * Fills in all but pid and tid. False unless the line is that of an executable mapping. The path
 * points into the line, which is changed.
 */
bool proc_parse_mapping(char *line, struct mapping_event *mapping);

struct proc_status {
    uint32_t pid;       /* of the thread's process */
    uint32_t inner_pid; /* the same, in its own pid namespace */
    uint32_t uid;       /* effective */
    uint32_t inner_tid; /* of the thread, in its own pid namespace */
};

bool proc_parse_status(const char *text, struct proc_status *status);
/* False if the thread is gone. */
bool proc_read_status(uint32_t tid, struct proc_status *status);

/* A thread's turns on a CPU. All is 0 if it is gone, or the kernel does not count. */
struct proc_turns {
    uint64_t running_ns, queued_ns, count;
};

struct proc_turns proc_read_turns(uint32_t pid, uint32_t tid);

/* Where the first bytes of a mapping's file are mapped; or 0. */
uint64_t proc_file_start(const struct mapping_event *mapping);

/* Every mapping, code or not. False if the thread shows none. */
bool proc_each_region(uint32_t pid, uint32_t tid, mapping_visitor *visit, void *context);

/* As a struct code_finder wants them. */
char *proc_thread_name(uint32_t pid, uint32_t tid);
bool proc_each_mapping(uint32_t pid, uint32_t tid, mapping_visitor *visit, void *context);
size_t proc_read_memory(uint32_t tid, uint64_t address, void *bytes, size_t size);
