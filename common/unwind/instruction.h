/*
 * Decodes just the length of an instruction and where control goes from it. A probe in the middle
 * of an instruction would corrupt the program, so whatever is not known for sure is FLOW_UNKNOWN.
 */
#pragma once

#include "common/base/bytes.h"

#define INSTRUCTION_LIMIT_BYTES 15

enum control_flow {
    FLOW_UNKNOWN, /* or a jump whose target is computed */
    FLOW_NEXT,    /* calls too */
    FLOW_BRANCH,  /* to the target or the next */
    FLOW_JUMP,
    FLOW_RETURN,
    FLOW_TRAP,
};

struct instruction_flow {
    enum control_flow flow;
    uint32_t size;      /* 0 if even that is not known */
    int64_t distance;   /* of the target, from the instruction's start */
    bool refuses_probe; /* the kernel will not step over it */
};

typedef struct instruction_flow instruction_decoder(struct bytes code);
instruction_decoder instruction_decode_x86_64, instruction_decode_aarch64;

/* For a name like "x86_64"; or NULL. */
instruction_decoder *instruction_decoder_for(const char *arch);
