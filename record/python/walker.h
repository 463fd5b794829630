/* The recorder's side of the walker in the kernel: whom it walks, and what it has told. */
#pragma once

#include "record/bpf/roster.h"
#include "record/python/placing.h"

struct python_walker;

/* Called for a code object of which the kernel could not read all, as a page was not present. */
typedef void python_code_mender(void *context, uint32_t pid, const struct python_code_copy *seen);

struct python_walker_options {
    struct python_codes *codes; /* learns what the kernel copies */
    uint64_t clock_offset_ns;   /* our monotonic clock minus the kernel's */
    python_code_mender *mend;
    void *context;
};

/* Takes some 30 ms. */
MUST_CHECK struct error *python_walker_create(const struct roster *roster,
                                              struct python_walker_options options,
                                              struct python_walker **walker);
void python_walker_destroy(struct python_walker *walker);

/* Its children are added in the kernel, as they are born. */
MUST_CHECK struct error *python_walker_add(struct python_walker *walker, uint32_t pid,
                                           const struct python_runtime *runtime);
void python_walker_remove(struct python_walker *walker, uint32_t pid);

/* The frames that a thread had at a sample, good until the next call. False if none were told. */
bool python_walker_find(struct python_walker *walker, uint32_t tid, uint64_t clock_ns,
                        uint64_t stack_pointer, struct python_stack *stack);
/* No more samples will come from before this time. */
void python_walker_forget(struct python_walker *walker, uint64_t clock_ns);
/* The codes have been emptied. */
void python_walker_start_afresh(struct python_walker *walker);
