/* A function's basic blocks as dot text: darker where hotter, with their instructions inside. */
#pragma once

#include "common/base/buffer.h"
#include "common/code/listing.h"

#define BLOCK_GRAPH_NODES 24

/*
 * Draws at most node_limit blocks, the hottest and those between them; 0 draws all, each whole.
 * In SVG a block's node has the id "PREFIXblock-N", where N is the `block` of the listing's rows.
 * The prefix, of letters, digits and dashes, keeps several graphs apart on one page.
 */
void block_graph_append_dot(struct buffer *dot, const struct listing *listing, size_t node_limit,
                            const char *id_prefix);
