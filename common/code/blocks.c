#include "common/code/blocks.h"

#include "common/code/loops.h"

struct flow_builder {
    struct flow_graph *graph;
    const instruction_vector *instructions;
    const range_vector *ranges;
    uint32_t *jumps_to; /* by instruction: another of the function, or NO_INDEX */
    bool *is_target;
};

uint32_t range_find(const struct code_range *range, const instruction_vector *instructions,
                    uint64_t address)
{
    for (uint32_t low = range->first, high = low + range->count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        const struct instruction *instruction = &instructions->items[middle];
        if (address < instruction->address)
            high = middle;
        else if (address - instruction->address >= instruction->size)
            low = middle + 1;
        else
            return middle;
    }
    return NO_INDEX;
}

/* A jump into an instruction, as over a lock prefix, counts as one to its start. */
static uint32_t find_target(const struct flow_builder *builder, uint32_t group,
                            const struct instruction *jump)
{
    if (!jump->has_target || (jump->flow != FLOW_JUMP && jump->flow != FLOW_BRANCH))
        return NO_INDEX;
    VECTOR_EACH (range, builder->ranges) {
        const uint32_t found = range->group == group
                                   ? range_find(range, builder->instructions, jump->target)
                                   : NO_INDEX;
        if (found != NO_INDEX)
            return found;
    }
    return NO_INDEX;
}

static void resolve_jumps(struct flow_builder *builder, const struct code_range *range)
{
    for (uint32_t i = range->first; i < range->first + range->count; i++) {
        builder->jumps_to[i] = find_target(builder, range->group, &builder->instructions->items[i]);
        if (builder->jumps_to[i] != NO_INDEX)
            builder->is_target[builder->jumps_to[i]] = true;
    }
}

static void mix_add(struct instruction_mix *mix, uint32_t traits)
{
    const bool floating = traits & TRAIT_FLOAT;
    if (traits & TRAIT_ATOMIC) {
        mix->atomic++;
        mix->exclusive += (traits & TRAIT_EXCLUSIVE) != 0;
    } else if (traits & TRAIT_VECTOR) {
        mix->vector++;
        mix->vector_float += floating;
    } else {
        mix->scalar++;
        mix->scalar_float += floating;
    }
}

static bool runs_on(enum flow flow)
{
    return flow == FLOW_NEXT || flow == FLOW_CALL || flow == FLOW_BRANCH;
}

static void split_range(struct flow_builder *builder, uint32_t range_index)
{
    const struct code_range *range = &builder->ranges->items[range_index];
    struct flow_graph *graph = builder->graph;
    bool ended = true;
    bool reached = true; /* from the instruction before */
    bool in_padding = false;
    for (uint32_t i = range->first; i < range->first + range->count; i++) {
        const struct instruction *instruction = &builder->instructions->items[i];
        const bool padding =
            !reached && !builder->is_target[i] && (instruction->traits & TRAIT_PADDING);
        if (padding != in_padding || (!padding && (ended || builder->is_target[i])))
            vector_push(&graph->blocks, (struct block){.first = i,
                                                       .range = range_index,
                                                       .exit = padding ? EXIT_PADDING : EXIT_NEXT,
                                                       .loop = NO_INDEX});
        struct block *block = vector_last(&graph->blocks);
        block->count++;
        if (instruction->text)
            mix_add(&block->mix, instruction->traits);
        graph->block_of[i] = (uint32_t)graph->blocks.count - 1;
        in_padding = padding;
        reached = !padding && runs_on(instruction->flow);
        ended = instruction->flow != FLOW_NEXT && instruction->flow != FLOW_CALL;
    }
}

static enum block_exit exit_of(const struct instruction *last, bool jumps_inside, bool ends_range)
{
    const enum block_exit outside = last->target_is_own ? EXIT_OTHER_PART : EXIT_TAIL_CALL;
    switch (last->flow) {
    case FLOW_BRANCH:
        return jumps_inside ? EXIT_BRANCH : outside;
    case FLOW_JUMP:
        return jumps_inside ? EXIT_JUMP : outside;
    case FLOW_INDIRECT_JUMP:
        return last->target_name ? EXIT_TAIL_CALL : EXIT_UNKNOWN;
    case FLOW_RETURN:
        return EXIT_RETURN;
    case FLOW_STOP:
        return EXIT_STOP;
    default:
        if (!ends_range)
            return EXIT_NEXT;
        return last->flow == FLOW_CALL ? EXIT_STOP : EXIT_UNKNOWN;
    }
}

static void link_block(const struct flow_builder *builder, struct block *block)
{
    const struct code_range *range = &builder->ranges->items[block->range];
    const uint32_t last = block->first + block->count - 1;
    const struct instruction *instruction = &builder->instructions->items[last];
    const uint32_t *block_of = builder->graph->block_of;
    const uint32_t target = builder->jumps_to[last];
    const bool ends_range = last + 1 == range->first + range->count;

    block->exit = exit_of(instruction, target != NO_INDEX, ends_range);
    if (target != NO_INDEX)
        block->edges[block->edge_count++] = (struct block_edge){block_of[target], .taken = true};
    if (runs_on(instruction->flow) && !ends_range && target != last + 1)
        block->edges[block->edge_count++] = (struct block_edge){block_of[last + 1]};
}

void flow_graph_build(struct flow_graph *graph, const instruction_vector *instructions,
                      const range_vector *ranges)
{
    *graph = (struct flow_graph){.block_of = NEW_ARRAY(uint32_t, instructions->count)};
    AUTO_FREE uint32_t *jumps_to = NEW_ARRAY(uint32_t, instructions->count);
    AUTO_FREE bool *is_target = NEW_ARRAY(bool, instructions->count);
    struct flow_builder builder = {graph, instructions, ranges, jumps_to, is_target};
    VECTOR_EACH (range, ranges)
        resolve_jumps(&builder, range);
    for (uint32_t range = 0; range < ranges->count; range++)
        split_range(&builder, range);
    VECTOR_EACH (block, &graph->blocks)
        if (block->exit != EXIT_PADDING)
            link_block(&builder, block);
    loops_find(graph);
}

void flow_graph_deinit(struct flow_graph *graph)
{
    vector_deinit(&graph->blocks);
    vector_deinit(&graph->loops);
    free(graph->block_of);
}

const char *block_exit_name(enum block_exit exit)
{
    static const char *const names[] = {
        [EXIT_NEXT] = "next",
        [EXIT_BRANCH] = "branch",
        [EXIT_JUMP] = "jump",
        [EXIT_TAIL_CALL] = "tail-call",
        [EXIT_RETURN] = "return",
        [EXIT_STOP] = "stop",
        [EXIT_UNKNOWN] = "unknown",
        [EXIT_PADDING] = "padding",
        [EXIT_OTHER_PART] = "other-part",
    };
    return names[exit];
}

uint32_t block_loop_depth(const struct flow_graph *graph, uint32_t block)
{
    const uint32_t loop = graph->blocks.items[block].loop;
    return loop == NO_INDEX ? 0 : graph->loops.items[loop].depth;
}

bool loop_contains(const struct flow_graph *graph, uint32_t loop, uint32_t block)
{
    uint32_t around = graph->blocks.items[block].loop;
    while (around != NO_INDEX && around != loop)
        around = graph->loops.items[around].parent;
    return around == loop;
}
