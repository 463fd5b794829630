/* The basic blocks of a function, the edges between them, and its loops. */
#pragma once

#include "common/code/instruction.h"

#define NO_INDEX UINT32_MAX

/* The instructions of one symbol: consecutive, and in address order. */
struct code_range {
    uint32_t first;
    uint32_t count;
    uint32_t group; /* jumps lead only to ranges of the same group: a body and its cold part */
};

typedef VECTOR(struct code_range) range_vector;

enum block_exit {
    EXIT_NEXT, /* runs into the following block */
    EXIT_BRANCH,
    EXIT_JUMP,
    EXIT_TAIL_CALL,  /* jumps out of the function, perhaps on a condition */
    EXIT_OTHER_PART, /* jumps to a part of the function whose code is not at hand */
    EXIT_RETURN,
    EXIT_STOP,
    EXIT_UNKNOWN, /* an indirect jump, or missing code */
    EXIT_PADDING, /* alignment that nothing leads to */
};

struct instruction_mix {
    uint32_t scalar, vector, atomic; /* these three add up to all instructions */
    uint32_t scalar_float, vector_float, exclusive;
};

struct block_edge {
    uint32_t to;
    bool taken; /* by a jump, and not by running on */
    bool back;  /* it starts a loop's next round */
};

struct block {
    uint32_t first; /* instruction */
    uint32_t count;
    uint32_t range;
    enum block_exit exit;
    struct block_edge edges[2];
    uint32_t edge_count;
    uint32_t loop; /* the innermost; or NO_INDEX */
    struct instruction_mix mix;
};

/* Blocks that all reach one another by known edges. A parent has a lower index. */
struct loop {
    uint32_t header; /* the first block by which it is entered */
    uint32_t parent; /* or NO_INDEX */
    uint32_t depth;  /* from 1 */
};

struct flow_graph {
    VECTOR(struct block) blocks; /* in the order of their instructions */
    VECTOR(struct loop) loops;
    uint32_t *block_of; /* by instruction */
};

/* The ranges cover the instructions, in order. */
void flow_graph_build(struct flow_graph *graph, const instruction_vector *instructions,
                      const range_vector *ranges);
void flow_graph_deinit(struct flow_graph *graph);

/* The instruction of the range that holds the address, or NO_INDEX. */
uint32_t range_find(const struct code_range *range, const instruction_vector *instructions,
                    uint64_t address);
const char *block_exit_name(enum block_exit exit);
uint32_t block_loop_depth(const struct flow_graph *graph, uint32_t block);
bool loop_contains(const struct flow_graph *graph, uint32_t loop, uint32_t block);
