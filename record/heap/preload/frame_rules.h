/* How to step from a call's frame to its caller's, boiled down from .eh_frame to one word. */
#pragma once

#include <stdint.h>

enum step_kind {
    STEP_UNKNOWN,   /* not worked out yet */
    STEP_FROM_SP,   /* the frame's top lies at a fixed distance from the stack pointer */
    STEP_FROM_FP,   /* or from the frame pointer */
    STEP_ROOT,      /* there is no caller */
    STEP_NO_TABLE,  /* nothing says where the caller is */
    STEP_INTRICATE, /* it takes a full unwinder, as a signal's frame does */
};

#define STEP_WORD_LIMIT (1 << 20)

/* Distances are in words. */
union frame_step {
    struct {
        uint64_t kind : 4;
        uint64_t top : 20;
        uint64_t return_below_top : 20;
        uint64_t fp_below_top : 20; /* 0 if the frame leaves that register alone */
    };
    uint64_t bits;
};

/* For the frame that a call will return into. It needs a side stack. */
union frame_step frame_step_at(uintptr_t return_address);
