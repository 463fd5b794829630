/* Chooses what a block graph shows of a function that is too large to show whole. */
#pragma once

#include "common/code/listing.h"

/* By block, for the caller to free: at most `limit` of the hottest and of those that join them. */
bool *blocks_choose(const struct listing *listing, size_t limit);

/*
 * The chosen block that is nearest to one which is not chosen, or NO_INDEX if none can be reached.
 * `passed` receives the blocks on the way, that one included.
 */
uint32_t blocks_nearest_chosen(const struct flow_graph *flow, const bool *chosen, uint32_t from,
                               u32_vector *passed);
