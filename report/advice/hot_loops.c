#include "report/advice/hot_loops.h"

#include "common/base/text.h"

struct site site_of_instruction(struct evidence *evidence, const struct listing *listing,
                                uint32_t instruction)
{
    const struct profile *profile = evidence->profile;
    VECTOR_EACH (site, &listing->sites) {
        if (site->instruction != instruction)
            continue;
        const struct frame *frame = &profile->frames.items[site->frame];
        uint32_t level = 0;
        while (level + 1 < frame->location_count &&
               !site_is_own(&evidence->sites, frame->first_location + level))
            level++;
        return site_at(profile, frame->first_location + level);
    }
    return (struct site){listing->function};
}

static bool listing_is_aarch64(const struct listing *listing)
{
    const struct profile *profile = listing->profile;
    const uint32_t module = profile->functions.items[listing->function].module;
    return string_equal(profile->modules.items[module].arch, aarch64_architecture.name);
}

/* The instruction that stalls need have no sample of its own: the next one gets them. */
static struct site site_of_stall(struct evidence *evidence, const struct listing *listing,
                                 uint32_t instruction)
{
    const struct origin origin = listing->origins.items[instruction];
    struct site site = site_of_instruction(evidence, listing, instruction);
    if (site.line || !origin.count)
        return site;
    const struct listing_line *line = origin_line(listing, origin, origin.count - 1);
    if (line->file != listing->file)
        return site_of_instruction(evidence, listing, instruction + 1);
    site.file = listing->profile->functions.items[listing->function].file;
    site.line = line->number;
    return site;
}

static struct hot_loop describe(struct evidence *evidence, const struct listing *listing,
                                uint32_t loop)
{
    const struct code_cost *costs = listing->instruction_costs;
    struct hot_loop found = {listing->function};
    AUTO_VECTOR instruction_vector body = {0};
    uint32_t hottest = NO_INDEX;
    for (uint32_t i = 0; i < listing->instructions.count; i++) {
        const struct block *block = &listing->flow.blocks.items[listing->flow.block_of[i]];
        if (!loop_contains(&listing->flow, loop, listing->flow.block_of[i]))
            continue;
        vector_push(&body, listing->instructions.items[i]);
        found.blocks += i == block->first;
        if (block->loop != loop)
            continue;
        cost_add(&found.cost, costs[i].self);
        if (hottest == NO_INDEX || costs[i].self.weight > costs[hottest].self.weight)
            hottest = i;
    }
    found.site = site_of_instruction(evidence, listing, hottest);
    found.instructions = (uint32_t)body.count;
    found.shape = loop_shape_of(&body, listing_is_aarch64(listing));
    found.stall = loop_stall_of(listing, loop, listing_is_aarch64(listing));
    if (found.stall.pattern)
        found.stall_site = site_of_stall(evidence, listing, found.stall.instruction);
    return found;
}

static void add_loops(struct evidence *evidence, const struct listing *listing, double least_pct,
                      loop_vector *loops)
{
    const struct flow_graph *flow = &listing->flow;
    AUTO_FREE struct cost *costs = NEW_ARRAY(struct cost, flow->loops.count);
    for (size_t i = 0; i < flow->blocks.count; i++)
        if (flow->blocks.items[i].loop != NO_INDEX)
            cost_add(&costs[flow->blocks.items[i].loop], listing->block_costs[i].self);
    for (uint32_t loop = 0; loop < flow->loops.count; loop++)
        if (evidence_pct(evidence, costs[loop]) >= least_pct)
            vector_push(loops, describe(evidence, listing, loop));
}

void hot_loops_find(struct evidence *evidence, double least_pct, loop_vector *loops)
{
    for (size_t rank = 0; rank < evidence->hot.count &&
                          evidence_pct(evidence, evidence->hot.items[rank].self) >= least_pct;
         rank++) {
        const struct listing *listing = evidence_listing(evidence, rank);
        if (listing)
            add_loops(evidence, listing, least_pct, loops);
    }
}
