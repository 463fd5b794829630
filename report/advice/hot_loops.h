/* The loops in which a profile spends much of its time. */
#pragma once

#include "report/advice/evidence.h"
#include "report/advice/loop_shape.h"
#include "report/advice/loop_stall.h"

struct hot_loop {
    uint32_t function; /* the symbol that holds it */
    struct site site;  /* its hottest instruction */
    struct cost cost;  /* without the loops inside it */
    uint32_t instructions, blocks;
    struct loop_shape shape;
    struct loop_stall stall;
    struct site stall_site;
};

/* Whether one access has most of its samples. */
static inline bool hot_loop_stalls(const struct hot_loop *loop)
{
    return 2 * loop->stall.cost.weight > loop->cost.weight;
}

typedef VECTOR(struct hot_loop) loop_vector;

/* Appends those with at least this share of the CPU time. Only such functions are disassembled. */
void hot_loops_find(struct evidence *evidence, double least_pct, loop_vector *loops);

/* Where a sampled instruction of a listing comes from. */
struct site site_of_instruction(struct evidence *evidence, const struct listing *listing,
                                uint32_t instruction);
