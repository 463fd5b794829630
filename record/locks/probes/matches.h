/* The functions of one file that --lock-functions asks for, and where their probes go. */
#pragma once

#include "common/symbols/elf_file.h"
#include "record/locks/functions/selection.h"

/* The places are offsets in the file. */
struct probed_function {
    char *name;
    bool can_probe;
    uint64_t entry;
    u64_vector exits; /* none if its returns cannot be probed */
};

typedef VECTOR(struct probed_function) match_vector;

/*
 * Each address once, whatever aliases it has. It leaves out the standard functions; and in the C
 * library, where '*lock' would find clock() and mlock(), whatever is not named in full.
 */
void matches_find(const struct elf_file *file, struct selection *selection, match_vector *matches);
void matches_deinit(match_vector *matches);
