#include "common/graph/block_choice.h"

#include <math.h>

#define LONGEST_BRIDGE 2 /* cold blocks that are worth drawing to join two hot ones */
#define LEAST_RANK_PCT 0.2

struct ranked_block {
    uint32_t block;
    double rank_pct;
};

static int compare_ranks(const void *left, const void *right)
{
    const struct ranked_block *a = left, *b = right;
    const int order = COMPARE(b->rank_pct, a->rank_pct);
    return order ? order : COMPARE(a->block, b->block);
}

uint32_t blocks_nearest_chosen(const struct flow_graph *flow, const bool *chosen, uint32_t from,
                               u32_vector *passed)
{
    passed->count = 0;
    if (chosen[from])
        return from;
    AUTO_FREE uint32_t *came_from = NEW_ARRAY(uint32_t, flow->blocks.count); /* plus one */
    AUTO_VECTOR u32_vector queue = {0};
    vector_push(&queue, from);
    came_from[from] = from + 1;
    for (size_t next = 0; next < queue.count; next++) {
        uint32_t at = queue.items[next];
        if (chosen[at]) {
            for (uint32_t back = at; back != from;) {
                back = came_from[back] - 1;
                vector_push(passed, back);
            }
            return at;
        }
        const struct block *block = &flow->blocks.items[at];
        for (uint32_t edge = 0; edge < block->edge_count; edge++) {
            const uint32_t to = block->edges[edge].to;
            if (!came_from[to]) {
                came_from[to] = at + 1;
                vector_push(&queue, to);
            }
        }
    }
    return NO_INDEX;
}

/* Chooses the short ways from a block to others that are chosen. Returns the room left. */
static size_t add_bridges(const struct flow_graph *flow, bool *chosen, uint32_t from, size_t room)
{
    AUTO_VECTOR u32_vector passed = {0};
    const struct block *block = &flow->blocks.items[from];
    for (uint32_t edge = 0; edge < block->edge_count; edge++) {
        if (blocks_nearest_chosen(flow, chosen, block->edges[edge].to, &passed) == NO_INDEX ||
            passed.count > MIN(room, LONGEST_BRIDGE))
            continue;
        VECTOR_EACH (bridge, &passed)
            chosen[*bridge] = true;
        room -= passed.count;
    }
    return room;
}

bool *blocks_choose(const struct listing *listing, size_t limit)
{
    const struct flow_graph *flow = &listing->flow;
    bool *chosen = NEW_ARRAY(bool, flow->blocks.count);
    AUTO_VECTOR VECTOR(struct ranked_block) ranked = {0};
    for (uint32_t block = 0; block < flow->blocks.count; block++) {
        const struct code_cost *cost = &listing->block_costs[block];
        const double rank_pct =
            fmax(listing_self_pct(listing, cost), listing_heat_pct(listing, cost) / 8);
        if (listing_has_block(listing, block) &&
            (rank_pct > 0 || flow->blocks.items[block].exit != EXIT_PADDING))
            vector_push(&ranked, (struct ranked_block){block, rank_pct});
    }
    vector_sort(&ranked, compare_ranks);

    const bool all_fit = ranked.count <= limit;
    size_t hot = 0;
    while (hot < MIN(ranked.count, limit) &&
           (all_fit || !hot || ranked.items[hot].rank_pct >= LEAST_RANK_PCT))
        chosen[ranked.items[hot++].block] = true;
    size_t room = limit - hot;
    for (size_t i = 0; i < hot && room && !all_fit; i++)
        room = add_bridges(flow, chosen, ranked.items[i].block, room);
    return chosen;
}
