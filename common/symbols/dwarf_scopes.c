#include "common/symbols/dwarf_scopes.h"

#include <dwarf.h>

#define DEPTH_LIMIT 256

struct range_sink {
    range_vector *ranges;
    uint32_t owner;
};

/* Linkers leave the debug information of discarded code at address 0, 1, -1 or -2. */
static void add_range(void *context, uint64_t low, uint64_t high)
{
    const struct range_sink *sink = context;
    if (low > 1 && low < high)
        vector_push(sink->ranges, (struct scope_range){low, high, sink->owner});
}

uint64_t ranges_add(range_vector *ranges, Dwarf_Die *die, const struct split_addresses *split,
                    uint32_t owner)
{
    const size_t first = ranges->count;
    struct range_sink sink = {ranges, owner};
    Dwarf_Addr base = 0, low = 0, high = 0;
    if (split)
        split_ranges_each(split, die, add_range, &sink);
    else
        for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &low, &high)) > 0;)
            add_range(&sink, low, high);
    return ranges->count > first ? ranges->items[first].low : 0;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct scope_range *a = left, *b = right;
    return a->low != b->low ? COMPARE(a->low, b->low) : COMPARE(a->owner, b->owner);
}

static uint32_t range_holding(const range_vector *ranges, uint32_t number, uint64_t address)
{
    while (number && ranges->items[number - 1].high <= address)
        number = ranges->items[number - 1].enclosing;
    return number;
}

void ranges_finish(range_vector *ranges)
{
    vector_sort(ranges, compare_ranges);
    for (uint32_t i = 0; i < ranges->count; i++)
        ranges->items[i].enclosing = range_holding(ranges, i, ranges->items[i].low);
}

uint32_t ranges_owner(const range_vector *ranges, uint64_t address, uint64_t *end)
{
    size_t low = 0, high = ranges->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].low <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < ranges->count)
        *end = MIN(*end, ranges->items[low].low);
    const uint32_t number = range_holding(ranges, (uint32_t)low, address);
    if (!number)
        return 0;
    *end = MIN(*end, ranges->items[number - 1].high);
    return ranges->items[number - 1].owner;
}

bool die_follow(Dwarf_Die *die, uint32_t attribute, Dwarf_Die *target)
{
    Dwarf_Attribute value;
    return dwarf_attr(die, attribute, &value) && dwarf_formref_die(&value, target);
}

static const struct split_addresses *split_of(const struct scope_tree *tree)
{
    return tree->is_split ? &tree->split : NULL;
}

/* Returns the new scope's number; 0 if the DIE has no code. */
static uint32_t add_scope(struct scope_tree *tree, Dwarf_Die *die, uint32_t caller)
{
    const uint32_t number = (uint32_t)tree->scopes.count + 1;
    if (!ranges_add(&tree->ranges, die, split_of(tree), number))
        return 0;
    vector_push(&tree->scopes, (struct scope_entry){*die, caller});
    Dwarf_Die origin;
    if (!caller && die_follow(die, DW_AT_abstract_origin, &origin))
        id_map_set(&tree->bodies, (uintptr_t)origin.addr, number);
    return number;
}

/* Functions hide in namespaces, and (as lambdas and local classes) in other functions. */
static void walk(struct scope_tree *tree, Dwarf_Die *parent, uint32_t scope, uint32_t depth)
{
    Dwarf_Die die;
    if (depth > DEPTH_LIMIT || dwarf_child(parent, &die) != 0)
        return;
    do {
        switch (dwarf_tag(&die)) {
        case DW_TAG_subprogram:
            if (!dwarf_hasattr(&die, DW_AT_declaration))
                walk(tree, &die, add_scope(tree, &die, 0), depth + 1);
            break;
        case DW_TAG_inlined_subroutine:
            walk(tree, &die, scope ? add_scope(tree, &die, scope) : 0, depth + 1);
            break;
        case DW_TAG_lexical_block:
        case DW_TAG_try_block:
        case DW_TAG_catch_block:
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
        case DW_TAG_enumeration_type:
            walk(tree, &die, scope, depth + 1);
            break;
        default:
            break;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
}

void scope_tree_init(struct scope_tree *tree, Dwarf_Die *unit, const struct split_addresses *split)
{
    *tree = (struct scope_tree){.is_split = split != NULL};
    if (split)
        tree->split = *split;
    walk(tree, unit, 0, 0);
    ranges_finish(&tree->ranges);
}

void scope_tree_deinit(struct scope_tree *tree)
{
    vector_deinit(&tree->scopes);
    vector_deinit(&tree->ranges);
    id_map_deinit(&tree->bodies);
}

uint64_t scope_tree_body_of(const struct scope_tree *tree, Dwarf_Die *inlined)
{
    const uint32_t number = id_map_get(&tree->bodies, (uintptr_t)inlined->addr);
    AUTO_VECTOR range_vector ranges = {0};
    return number ? ranges_add(&ranges, &tree->scopes.items[number - 1].die, split_of(tree), number)
                  : 0;
}
