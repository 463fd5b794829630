/* What /proc tells of processes. The parsers are pure, and take any text. */
#pragma once

#include "common/base/vector.h"

struct process_stat {
    char name[64];
    uint32_t parent_pid;
    bool is_exiting; /* its first thread, or has exited; others may go on */
    uint64_t thread_count;
    uint64_t user_ticks; /* with the children that it has waited for */
    uint64_t system_ticks;
};

/* False if there is no such process. */
bool process_read_stat(uint32_t pid, struct process_stat *stat);
bool parse_process_stat(const char *text, struct process_stat *stat);

/* The number after the key at the start of a line, as in "Tgid:\t812". */
bool parse_keyed_number(const char *text, const char *key, uint64_t *number);

/* These append. */
void list_processes(u32_vector *pids);
void list_threads(uint32_t pid, u32_vector *tids);
