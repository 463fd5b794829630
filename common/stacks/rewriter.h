/*
 * A rewriter knows one runtime, and mends the frames of a stack after they were captured and before
 * they get ids: it may drop, add or replace any, also with frames that have names and no address.
 * Rewriters run in the order in which they were added, on every stack.
 */
#pragma once

#include "common/builder/frames.h"
#include "common/stacks/call_chain.h"
#include "common/unwind/walk.h"

/* A thread's state as the kernel reports it. Any part may be missing, and none need be aligned. */
struct raw_stack {
    uint32_t pid, tid;
    uint64_t ip;
    bool in_kernel;
    bool is_32_bit;
    bool precise; /* ip is the event's own; the chain starts where the interrupt came, later */
    bool registers_are_precise; /* they too are the event's, as PEBS can give them */
    bool in_guest;              /* it ran a virtual machine; in_kernel is set, and there is no ip */
    struct bytes call_chain;    /* 64-bit entries, with the PERF_CONTEXT_* markers */
    struct bytes registers;     /* as the tracker's register layout says */
    struct bytes memory;        /* from the stack pointer up; only what the kernel could copy */
    uint64_t clock_ns;          /* of CLOCK_MONOTONIC, when it was taken; 0 if unknown */
    bool is_still; /* the thread is blocked now. All registers but two may be missing, as 0 */
};

struct stack_draft {
    /* To be changed. Only WALK_ROOT makes a whole stack, and only WALK_OFF_COPY may be stitched. */
    struct captured_stack stack; /* its root is set afterwards */
    enum walk_end end;
    bool is_inferred; /* some caller is very likely, but not certain: it counts as stitched */

    const struct raw_stack *raw;
    const struct arch *arch; /* not NULL if it is unwound */
    struct call_chain chain;
    size_t kernel_count; /* of the innermost frames */
    bool unwound; /* the others came from the unwinder, and have their pc and stack_pointer */
    uint64_t copy_start; /* if unwound, the address of raw->memory */
    bool is_leaf_only;   /* it must keep just one frame */
    bool chain_is_cut;   /* at the kernel's limit */
    struct process_code *code;
    uint32_t segment; /* the builder's, for a rewriter that keeps frames' ids */
};

/* The frame of a run-time address in the thread's process. For a caller, give one inside the call.
 */
struct captured_frame stack_draft_frame_at(const struct stack_draft *draft, uint64_t address);
/* The frame of an address that should have had a name, and that no JIT's map will give one. */
struct captured_frame stack_draft_unknown_frame(const struct stack_draft *draft, uint64_t address);
/* Whether it is in code with no file behind it. Its place then has its run-time address. */
bool stack_draft_is_generated(const struct stack_draft *draft, const struct captured_frame *frame);
/*
 * For an unwound stack: appends the frames of the native caller that has these registers, and of
 * its callers, and sets the end. False if there are none.
 */
bool stack_draft_walk_on(struct stack_draft *draft, const struct registers *registers);
/* Only for a draft that is unwound. */
const struct unwind_rule *stack_draft_rule_at(const struct stack_draft *draft, uint64_t address);
bool stack_draft_is_in_eh_frame(const struct stack_draft *draft, uint64_t address);
bool stack_draft_read_code(const struct stack_draft *draft, uint64_t address, void *bytes,
                           size_t size);

struct rewriter {
    void *state;
    /* A symbol that it puts in must last until its next call. */
    void (*rewrite)(void *state, struct stack_draft *draft);
    void (*destroy)(void *state); /* or NULL */
};
