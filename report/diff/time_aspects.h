/* The `load` functions of the aspects that see time off the CPU. */
#pragma once

#include "report/diff/side.h"

struct error *load_wall(const struct query *query, const struct query *other, struct side *side);
/* By the program's own function that waited. Queuing for a CPU is the machine's, and left out. */
struct error *load_waits(const struct query *query, const struct query *other, struct side *side);
