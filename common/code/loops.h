/* The loop nest of a flow graph. */
#pragma once

#include "common/code/blocks.h"

/* Fills `loops`, each block's `loop` and each edge's `back`, in a graph that has its edges. */
void loops_find(struct flow_graph *graph);
