/*
 * Decides when to give up unwinding, so that samples are stored with cut stacks and not lost. That
 * helps only if unwinding is what holds the recorder up: not if it was stopped, or got no CPU.
 */
#pragma once

#include "common/base/macros.h"

/* A zeroed one is calm. */
struct overload {
    uint32_t strained_passes;
    uint64_t clock_ns; /* at the last of them */
    uint64_t cpu_ns;
};

/*
 * Call before each pass over the rings, with the wall clock and our thread's CPU time. `backlog`
 * means that some ring is over half full; without it the times are not looked at.
 */
void overload_observe(struct overload *overload, bool backlog, uint64_t clock_ns, uint64_t cpu_ns);
bool overload_should_shed(const struct overload *overload);
