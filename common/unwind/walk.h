/* Walks a copied stack from its registers to its root. It reads nothing but what it is given. */
#pragma once

#include "common/base/vector.h"
#include "common/unwind/rule.h"

/* The most user frames that a stack has. A deeper one loses its outer part, and is marked. */
#define WALK_DEPTH_LIMIT 8192

/* One address of code. */
struct code_site {
    const struct unwind_rule *rule;
    uint64_t address; /* in the module, as in a frame */
    uint32_t module : 31;
    uint32_t is_borne_out : 1; /* a guess at its frame has led to a likely caller */
    uint32_t frame;            /* its id in the file; 0 until it is first in a stack */
};

/* The process's code, by run-time address. */
struct code_source {
    void *context;
    /* Never NULL, and it has a rule. */
    struct code_site *(*find)(void *context, uint64_t address);
    bool (*read)(void *context, uint64_t address, void *bytes, size_t size);
    /* One that calls itself through generated stubs which may keep no frame pointer; or 0. */
    uint32_t stub_module;
};

struct walked_frame {
    struct code_site *site;
    uint64_t pc;
    uint64_t stack_pointer, frame_pointer;
    /* Of the registers and its callee's lowest words: what two calls from here tend to differ in.
     */
    uint32_t fingerprint;
};
typedef VECTOR(struct walked_frame) walked_frames;

enum walk_end {
    WALK_ROOT,
    WALK_OFF_COPY, /* the next frame lies outside the copied memory */
    WALK_STUCK,    /* no rule led to a caller */
    WALK_TOO_DEEP,
};

struct walk_input {
    const struct arch *arch;
    const struct code_source *code;
    struct registers registers;
    struct bytes memory; /* from the stack pointer up */
    bool in_kernel;
    struct stack_rest *rest; /* or NULL */
};

/* Replaces the frames, innermost first. There is always at least one. */
enum walk_end walk_stack(const struct walk_input *input, walked_frames *frames);
