#include "common/query/call_tree.h"

#include "common/base/id_map.h"

void call_tree_deinit(struct call_tree *tree)
{
    vector_deinit(&tree->nodes);
}

static int compare_siblings(const void *left, const void *right, void *context)
{
    const struct call_node *nodes = context;
    const struct call_node *a = &nodes[*(const uint32_t *)left];
    const struct call_node *b = &nodes[*(const uint32_t *)right];
    return a->total.weight != b->total.weight ? COMPARE(b->total.weight, a->total.weight)
                                              : COMPARE(a->function, b->function);
}

static uint32_t add_node(struct call_tree *tree, struct call_node node)
{
    const uint32_t index = (uint32_t)tree->nodes.count;
    node.next_sibling = tree->nodes.items[node.parent].first_child;
    tree->nodes.items[node.parent].first_child = index;
    vector_push(&tree->nodes, node);
    return index;
}

static void sort_siblings(struct call_tree *tree)
{
    struct call_node *nodes = tree->nodes.items;
    AUTO_VECTOR u32_vector children = {0};
    VECTOR_EACH (node, &tree->nodes) {
        children.count = 0;
        for (uint32_t child = node->first_child; child; child = nodes[child].next_sibling)
            vector_push(&children, child);
        if (children.count < 2)
            continue;
        qsort_r(children.items, children.count, sizeof(uint32_t), compare_siblings, nodes);
        uint32_t *link = &node->first_child;
        VECTOR_EACH (child, &children) {
            *link = *child;
            link = &nodes[*child].next_sibling;
        }
        *link = 0;
    }
}

static uint32_t find_child(struct call_tree *tree, struct id_map *children, uint32_t parent,
                           const struct location *location)
{
    const uint32_t child =
        id_map_intern(children, key_pair(parent, location->function), (uint32_t)tree->nodes.count);
    if (child == tree->nodes.count)
        add_node(tree, (struct call_node){location->function, parent, .inlined = true});
    tree->nodes.items[child].inlined &= location->inlined;
    return child;
}

static void finish_tree(struct call_tree *tree)
{
    struct call_node *nodes = tree->nodes.items;
    for (size_t i = tree->nodes.count - 1; i > 0; i--) {
        cost_add(&nodes[i].total, nodes[i].self);
        cost_add(&nodes[nodes[i].parent].total, nodes[i].total);
    }
    sort_siblings(tree);
}

void call_tree_build(struct call_tree *tree, const struct profile *profile,
                     const struct stack_costs *costs)
{
    const struct stack *stacks = profile->stacks.items;
    /* First whether each stack is needed, then its node. */
    AUTO_FREE uint32_t *node_of = NEW_ARRAY(uint32_t, profile->stacks.count);
    VECTOR_EACH (entry, &costs->stacks)
        node_of[entry->stack] = true;
    for (size_t i = profile->stacks.count - 1; i > STACK_EMPTY; i--)
        node_of[stacks[i].parent] |= node_of[i];
    node_of[STACK_EMPTY] = 0;

    *tree = (struct call_tree){0};
    vector_add(&tree->nodes);
    CLEANUP(id_map_deinit) struct id_map children = {0};
    for (uint32_t i = STACK_EMPTY + 1; i < profile->stacks.count; i++) {
        if (!node_of[i])
            continue;
        const struct frame *frame = stack_frame(profile, i);
        uint32_t node = node_of[stacks[i].parent];
        for (uint32_t level = frame->location_count; level--;)
            node = find_child(tree, &children, node, frame_innermost(profile, frame) + level);
        node_of[i] = node;
    }
    VECTOR_EACH (entry, &costs->stacks)
        cost_add(&tree->nodes.items[node_of[entry->stack]].self, entry->cost);
    finish_tree(tree);
}

void call_tree_around(struct call_tree *part, const struct call_tree *tree, const bool *chosen,
                      bool callees)
{
    *part = (struct call_tree){0};
    vector_add(&part->nodes);
    CLEANUP(id_map_deinit) struct id_map children = {0};
    AUTO_FREE uint32_t *copy_of = NEW_ARRAY(uint32_t, tree->nodes.count);
    AUTO_FREE bool *inside = NEW_ARRAY(bool, tree->nodes.count);
    AUTO_FREE bool *leads_there = NEW_ARRAY(bool, tree->nodes.count);
    const struct call_node *nodes = tree->nodes.items;
    for (size_t i = tree->nodes.count - 1; i > 0; i--)
        if (leads_there[i] || chosen[nodes[i].function])
            leads_there[i] = leads_there[nodes[i].parent] = true;

    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct call_node *node = &nodes[i];
        inside[i] = inside[node->parent] || chosen[node->function];
        if (callees ? !inside[i] : inside[node->parent] || !leads_there[i])
            continue;
        copy_of[i] = find_child(part, &children, copy_of[node->parent],
                                &(struct location){node->function, .inlined = node->inlined});
        if (inside[i])
            cost_add(&part->nodes.items[copy_of[i]].self, callees ? node->self : node->total);
    }
    finish_tree(part);
}

/* A sampled node's cost on its way up the original tree. */
struct climber {
    uint32_t function; /* of `at` */
    uint32_t at;       /* 0 once past the top */
    uint32_t start;
};

/* The climbers that share a node of the inverted tree, and have yet to be given its children. */
struct party {
    uint32_t node;
    size_t first, end;
};

struct inversion {
    struct call_tree *inverted;
    const struct call_node *nodes;
    uint64_t least_weight;
    VECTOR(struct climber) climbers;
    VECTOR(struct party) parties;
};

#define PAST_THE_TOP UINT32_MAX

static int compare_climbers(const void *left, const void *right)
{
    return COMPARE(((const struct climber *)left)->function,
                   ((const struct climber *)right)->function);
}

/* Makes one child for the climbers from `first` on that are in the same function; returns their
 * end. */
static size_t add_caller(struct inversion *inversion, struct party party, size_t first)
{
    struct climber *climbers = inversion->climbers.items;
    const struct call_node *nodes = inversion->nodes;
    struct call_node node = {climbers[first].function, party.node, .inlined = true};
    size_t end = first;
    for (; end < party.end && climbers[end].function == node.function; end++) {
        struct climber *climber = &climbers[end];
        cost_add(&node.total, nodes[climber->start].self);
        node.inlined &= nodes[climber->at].inlined;
        climber->at = nodes[climber->at].parent;
        climber->function = climber->at ? nodes[climber->at].function : PAST_THE_TOP;
    }
    if (party.node == 0)
        node.self = node.total;
    if (node.total.weight >= inversion->least_weight)
        vector_push(&inversion->parties,
                    (struct party){add_node(inversion->inverted, node), first, end});
    return end;
}

void call_tree_invert(struct call_tree *inverted, const struct call_tree *tree,
                      uint64_t least_weight)
{
    const struct call_node *nodes = tree->nodes.items;
    *inverted = (struct call_tree){0};
    vector_push(&inverted->nodes, (struct call_node){.total = nodes[0].total});
    struct inversion inversion = {inverted, nodes, least_weight};
    for (uint32_t i = 1; i < tree->nodes.count; i++)
        if (nodes[i].self.samples || nodes[i].self.weight)
            vector_push(&inversion.climbers, (struct climber){nodes[i].function, i, i});
    if (inversion.climbers.count)
        vector_push(&inversion.parties, (struct party){0, 0, inversion.climbers.count});

    while (inversion.parties.count) {
        const struct party party = inversion.parties.items[--inversion.parties.count];
        struct climber *climbers = inversion.climbers.items;
        qsort(climbers + party.first, party.end - party.first, sizeof(*climbers), compare_climbers);
        for (size_t i = party.first; i < party.end && climbers[i].function != PAST_THE_TOP;)
            i = add_caller(&inversion, party, i);
    }
    vector_deinit(&inversion.climbers);
    vector_deinit(&inversion.parties);
    sort_siblings(inverted);
}

uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, bool descend, uint32_t *depth)
{
    const struct call_node *nodes = tree->nodes.items;
    if (descend && nodes[node].first_child) {
        ++*depth;
        return nodes[node].first_child;
    }
    for (; node && !nodes[node].next_sibling; node = nodes[node].parent)
        --*depth;
    return nodes[node].next_sibling;
}
