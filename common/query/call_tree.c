/*
 * A call is a list of the strands that have the same functions up to where each now stands. To find
 * its children, each strand moves on by one location and joins the call of the function there.
 * Upside down, there is one strand for each call with a self cost, and it climbs to the root.
 */
#include "common/query/call_tree.h"

#define FEW_CHILDREN 16 /* which sort faster by insertion */

static const struct location *location_at(const struct profile *profile, struct stack_level at)
{
    return frame_innermost(profile, stack_frame(profile, at.stack)) + at.level;
}

static inline struct stack_level outermost_level(const struct profile *profile, uint32_t stack)
{
    return (struct stack_level){stack, stack_frame(profile, stack)->location_count - 1};
}

static inline bool is_end(const struct strand *strand, struct stack_level at)
{
    return at.stack == strand->last && !at.level;
}

/* Along a strand, which must not end here. */
static inline struct stack_level next_level(const struct profile *profile, struct stack_level at)
{
    return at.level ? (struct stack_level){at.stack, at.level - 1}
                    : outermost_level(profile, at.stack + 1);
}

static inline uint32_t function_at(const struct call_tree *tree, const struct location *location)
{
    return tree->aliases ? tree->aliases[location->function] : location->function;
}

/* Among the current call's children, which are the last of the pending ones. */
static inline struct call_node *find_child(struct call_tree *tree, const struct location *location)
{
    const uint32_t depth = tree->call.depth + 1, function = function_at(tree, location);
    const bool is_apart = tree->keeps_inlined_apart && location->inlined;
    struct child_place *place = &tree->children[2 * (size_t)function + is_apart];
    if (place->parent == tree->call_number)
        return &tree->pending.items[place->index];
    *place = (struct child_place){tree->call_number, tree->pending.count};
    vector_reserve(&tree->pending, tree->pending.count + 1);
    struct call_node *child = &tree->pending.items[tree->pending.count++];
    *child = (struct call_node){function, depth, .inlined = true};
    return child;
}

static ALWAYS_INLINE void move_strand(struct call_tree *tree, uint32_t index, struct stack_level to)
{
    const struct location *location = location_at(tree->profile, to);
    struct call_node *child = find_child(tree, location);
    struct strand *strand = &tree->strands.items[index];
    strand->at = to;
    strand->next_in_call = child->strands;
    child->strands = index;
    child->inlined &= location->inlined;
    cost_add(&child->total, strand->total);
    if (tree->inverted ? child->depth == 1 : is_end(strand, to))
        cost_add(&child->self, strand->self);
}

static void move_to_callees(struct call_tree *tree, uint32_t index)
{
    const struct strand *strands = tree->strands.items;
    const struct stack_level at = strands[index].at;
    if (!is_end(&strands[index], at))
        move_strand(tree, index, next_level(tree->profile, at));
    else
        for (uint32_t i = strands[index].first_child; i; i = strands[i].next_sibling)
            move_strand(tree, i, outermost_level(tree->profile, strands[i].first));
}

static void move_to_caller(struct call_tree *tree, uint32_t index)
{
    const struct stack_level at = tree->strands.items[index].at;
    const uint32_t parent = tree->profile->stacks.items[at.stack].parent;
    if (at.level < outermost_level(tree->profile, at.stack).level)
        move_strand(tree, index, (struct stack_level){at.stack, at.level + 1});
    else if (parent != STACK_EMPTY)
        move_strand(tree, index, (struct stack_level){parent, 0});
}

static int compare_last_first(const void *left, const void *right)
{
    const struct call_node *a = left, *b = right;
    return a->total.weight != b->total.weight ? COMPARE(a->total.weight, b->total.weight)
                                              : COMPARE(b->function, a->function);
}

/* Of the pending calls from `first` on, drops the light ones and puts the rest in order. */
static inline void settle_children(struct call_tree *tree, size_t first)
{
    struct call_node *calls = tree->pending.items;
    for (size_t i = tree->pending.count; tree->least_weight && i-- > first;)
        if (calls[i].total.weight < tree->least_weight)
            calls[i] = calls[--tree->pending.count];
    const size_t count = tree->pending.count - first;
    if (count > FEW_CHILDREN) {
        qsort(calls + first, count, sizeof(*calls), compare_last_first);
        return;
    }
    for (size_t i = first + 1; i < first + count; i++) {
        if (compare_last_first(&calls[i], &calls[i - 1]) >= 0)
            continue;
        const struct call_node call = calls[i];
        size_t place = i;
        for (; place > first && compare_last_first(&call, &calls[place - 1]) < 0; place--)
            calls[place] = calls[place - 1];
        calls[place] = call;
    }
}

void call_tree_start(struct call_tree *tree, uint64_t least_weight)
{
    tree->least_weight = least_weight;
    tree->call = (struct call_node){0};
    tree->pending.count = 0;
    tree->call_number++;
    VECTOR_EACH (root, &tree->roots)
        move_strand(tree, root->strand, root->at);
    settle_children(tree, 0);
}

/* Most calls are one strand that goes on. Their only child needs no merging, and no order. */
static inline bool enter_only_child(struct call_tree *tree)
{
    struct call_node *call = &tree->call;
    struct strand *strand = &tree->strands.items[call->strands];
    if (tree->inverted || !call->strands || strand->next_in_call || is_end(strand, strand->at))
        return false;
    strand->at = next_level(tree->profile, strand->at);
    const struct location *location = location_at(tree->profile, strand->at);
    call->function = function_at(tree, location);
    call->depth++;
    call->inlined = location->inlined;
    if (is_end(strand, strand->at))
        call->self = strand->self;
    return true;
}

bool call_tree_next(struct call_tree *tree, bool descend)
{
    if (descend && enter_only_child(tree))
        return true;
    const size_t first_child = tree->pending.count;
    tree->call_number++;
    for (uint32_t index = descend ? tree->call.strands : 0, next; index; index = next) {
        next = tree->strands.items[index].next_in_call;
        if (tree->inverted)
            move_to_caller(tree, index);
        else
            move_to_callees(tree, index);
    }
    settle_children(tree, first_child);
    const bool found = tree->pending.count;
    tree->call = found ? tree->pending.items[--tree->pending.count] : (struct call_node){0};
    return found;
}

static void add_root(struct call_tree *tree, const struct strand *strands, uint32_t index,
                     struct stack_level at)
{
    vector_push(&tree->roots, (struct call_root){index, at});
    cost_add(&tree->total, strands[index].total);
}

static void init_without_roots(struct call_tree *tree, const struct profile *profile,
                               struct call_tree_shape shape)
{
    *tree =
        (struct call_tree){.profile = profile,
                           .aliases = shape.aliases,
                           .inverted = shape.inverted,
                           .children = NEW_ARRAY(struct child_place, 2 * profile->functions.count)};
}

static void init_whole(struct call_tree *tree, const struct profile *profile,
                       const struct stack_costs *costs, const uint32_t *aliases)
{
    init_without_roots(tree, profile, (struct call_tree_shape){.aliases = aliases});
    strands_build(&tree->strands, profile, &costs->stacks);
    const struct strand *strands = tree->strands.items;
    for (uint32_t i = strands[0].first_child; i; i = strands[i].next_sibling)
        add_root(tree, strands, i, outermost_level(profile, strands[i].first));
}

static void take_chosen(struct call_tree *tree, struct call_tree *whole, const bool *chosen)
{
    const struct strand *strands = whole->strands.items;
    bool found = false;
    for (call_tree_start(whole, 0); call_tree_next(whole, !found);) {
        found = chosen[whole->call.function];
        for (uint32_t i = found ? whole->call.strands : 0; i; i = strands[i].next_in_call)
            add_root(tree, strands, i, strands[i].at);
    }
    tree->strands = whole->strands;
    whole->strands = (strand_vector){0};
}

static void add_climber(struct call_tree *tree, struct stack_level at, struct cost cost)
{
    if (!cost.samples && !cost.weight)
        return;
    vector_push(&tree->strands, (struct strand){.self = cost, .total = cost});
    add_root(tree, tree->strands.items, (uint32_t)tree->strands.count - 1, at);
}

/* One strand climbs for all that a call merges, so they must agree in what was inlined. */
static void invert(struct call_tree *tree, struct call_tree *whole, const bool *chosen)
{
    const struct call_node *call = &whole->call;
    whole->keeps_inlined_apart = true;
    vector_add(&tree->strands);
    bool found = false;
    for (call_tree_start(whole, 0); call_tree_next(whole, !found);) {
        found = chosen && chosen[call->function];
        if (found || !chosen)
            add_climber(tree, whole->strands.items[call->strands].at,
                        found ? call->total : call->self);
    }
}

/* The same tree, with a strand for each stack. */
static void invert_unmerged(struct call_tree *tree, const cost_list *costs)
{
    vector_reserve(&tree->strands, costs->count + 1);
    vector_reserve(&tree->roots, costs->count);
    vector_add(&tree->strands);
    VECTOR_EACH (entry, costs)
        if (entry->stack != STACK_EMPTY)
            add_climber(tree, (struct stack_level){entry->stack}, entry->cost);
}

/* Stacks of addresses merge several times over; those of stored sums, or of names, hardly do. */
static bool is_worth_merging(const struct profile *profile)
{
    return profile->frames.count > 2 * profile->functions.count;
}

void call_tree_init(struct call_tree *tree, const struct profile *profile,
                    const struct stack_costs *costs, struct call_tree_shape shape)
{
    if (shape.inverted && !shape.chosen && !is_worth_merging(profile)) {
        init_without_roots(tree, profile, shape);
        invert_unmerged(tree, &costs->stacks);
        return;
    }
    init_whole(tree, profile, costs, shape.aliases);
    if (!shape.inverted && !shape.chosen)
        return;
    AUTO_CALL_TREE struct call_tree whole = *tree;
    init_without_roots(tree, profile, shape);
    if (shape.inverted)
        invert(tree, &whole, shape.chosen);
    else
        take_chosen(tree, &whole, shape.chosen);
}

void call_tree_deinit(struct call_tree *tree)
{
    vector_deinit(&tree->strands);
    vector_deinit(&tree->roots);
    vector_deinit(&tree->pending);
    free(tree->children);
}
