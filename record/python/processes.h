/* The processes that have an interpreter: has the kernel walk each, and opens its memory. */
#pragma once

#include "record/python/guess.h"
#include "record/python/walker.h"

struct python_process {
    uint32_t pid, address_space;
    const struct python_library *library;
    struct python_runtime runtime; /* if the library has no problem */
    struct error *unwalked;        /* why the kernel's walker did not take it */

    bool has_opened;
    struct error *unreadable; /* why its memory cannot be read */
    struct live_memory memory;
    struct python_guesser guesser;
};

/* Fill in the first four, and leave the rest zero. */
struct python_processes {
    struct python_libraries *libraries;
    struct roster *roster;        /* NULL if there is the next */
    struct error *without_walker; /* why there can be none */
    struct python_walker_options walker_options;

    struct python_walker *walker; /* NULL until it is needed */
    VECTOR(struct python_process *) list;
    struct id_map by_pid;
};

void python_processes_deinit(struct python_processes *processes);

/* An interpreter is about to start. Otherwise the first to be found has to wait for the walker. */
void python_processes_expect(struct python_processes *processes);
/* NULL unless it has mapped an interpreter. It is good until the next call, or the process ends. */
struct python_process *python_processes_find(struct python_processes *processes, uint32_t pid);
/* It has exited, or become another program. */
void python_processes_end(struct python_processes *processes, uint32_t pid);

/* False if its memory could not be opened. */
bool python_process_open(struct python_process *process);
