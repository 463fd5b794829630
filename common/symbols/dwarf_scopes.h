/* Which unit, function or inlined call holds an address. libdw's own search misses many. */
#pragma once

#include "common/base/id_map.h"
#include "common/base/vector.h"
#include "common/symbols/split_ranges.h"

struct scope_range {
    uint64_t low, high;
    uint32_t owner;     /* an index, plus 1; where ranges nest, the inner owner is the greater */
    uint32_t enclosing; /* the range that this one lies in: its index plus 1, or 0 */
};

typedef VECTOR(struct scope_range) range_vector;

/* Adds the DIE's ranges, and returns the start of the first; or 0 if it has none. `split` is NULL
 * but for a DIE of split DWARF. */
uint64_t ranges_add(range_vector *ranges, Dwarf_Die *die, const struct split_addresses *split,
                    uint32_t owner);
void ranges_finish(range_vector *ranges);
/* The innermost owner, or 0. Lowers *end to where the answer may change. */
uint32_t ranges_owner(const range_vector *ranges, uint64_t address, uint64_t *end);

struct scope_entry {
    Dwarf_Die die;
    uint32_t caller; /* of an inlined call: the scope it is in, plus 1; 0 for a function */
};

/* The functions and inlined calls of one unit. */
struct scope_tree {
    VECTOR(struct scope_entry) scopes;
    range_vector ranges;
    struct id_map bodies; /* from an inline function's DIE to the scope of its own copy, plus 1 */
    bool is_split;
    struct split_addresses split;
};

void scope_tree_init(struct scope_tree *tree, Dwarf_Die *unit, const struct split_addresses *split);
void scope_tree_deinit(struct scope_tree *tree);
/* Where the inlined function's own copy starts, if the unit has one; else 0. */
uint64_t scope_tree_body_of(const struct scope_tree *tree, Dwarf_Die *inlined);

/* Follows a reference attribute. `die` and `target` may be the same. */
bool die_follow(Dwarf_Die *die, uint32_t attribute, Dwarf_Die *target);
