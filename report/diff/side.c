#include "report/diff/side.h"

#include "common/base/text.h"

void side_deinit(struct side *side)
{
    interner_deinit(&side->keys);
    arena_deinit(&side->arena);
    vector_deinit(&side->items);
}

/* The strings that must agree for two items to match. The name always must. */
enum strictness {
    WITH_GROUP = 1,
    WITH_FILE = 2
};

static uint32_t number_item(struct interner *keys, const struct item *item, uint32_t strictness)
{
    AUTO_BUFFER struct buffer key = {0};
    buffer_printf(&key, "%s%c%s%c%s", item->name, 0, strictness & WITH_GROUP ? item->group : "", 0,
                  strictness & WITH_FILE ? item->file : "");
    return interner_add(keys, key.data, key.size);
}

struct item *side_add(struct side *side, struct item item)
{
    const uint32_t number = number_item(&side->keys, &item, WITH_GROUP | WITH_FILE);
    if (number <= side->items.count) {
        side->items.items[number - 1].value += item.value;
        side->items.items[number - 1].events += item.events;
        return &side->items.items[number - 1];
    }
    item.name = interner_key(&side->keys, number);
    item.group = item.name + strlen(item.name) + 1;
    item.file = item.group + strlen(item.group) + 1;
    vector_push(&side->items, item);
    return vector_last(&side->items);
}

enum {
    BEFORE,
    AFTER
};

struct matching {
    const struct side *sides[2];
    bool *taken[2];
    struct interner groups[2];
    pair_vector *pairs;
};

static bool has_group(const struct matching *matching, size_t side, const char *group)
{
    return interner_find(&matching->groups[side], group, strlen(group));
}

/* Two modules are the same only if one of them is gone, and so may have been renamed. */
static bool may_be_same(const struct matching *matching, const struct item *old,
                        const struct item *new)
{
    return string_equal(old->group, new->group) || !has_group(matching, AFTER, old->group) ||
           !has_group(matching, BEFORE, new->group);
}

/* The free items of each side with one key: how many, and the last. */
struct candidates {
    size_t count[2], index[2];
};

/* Pairs the free items that are alone on each side with their key. */
static void match_unique(struct matching *matching, uint32_t strictness)
{
    CLEANUP(interner_deinit) struct interner keys = {0};
    AUTO_VECTOR VECTOR(struct candidates) candidates = {0};
    for (size_t side = BEFORE; side <= AFTER; side++) {
        for (size_t i = 0; i < matching->sides[side]->items.count; i++) {
            if (matching->taken[side][i])
                continue;
            const uint32_t number =
                number_item(&keys, &matching->sides[side]->items.items[i], strictness);
            vector_resize(&candidates, keys.keys.count);
            candidates.items[number - 1].count[side]++;
            candidates.items[number - 1].index[side] = i;
        }
    }
    VECTOR_EACH (candidate, &candidates) {
        if (candidate->count[BEFORE] != 1 || candidate->count[AFTER] != 1)
            continue;
        const struct item *old = &matching->sides[BEFORE]->items.items[candidate->index[BEFORE]];
        const struct item *new = &matching->sides[AFTER]->items.items[candidate->index[AFTER]];
        if (!may_be_same(matching, old, new))
            continue;
        matching->taken[BEFORE][candidate->index[BEFORE]] = true;
        matching->taken[AFTER][candidate->index[AFTER]] = true;
        vector_push(matching->pairs, (struct pair){old, new});
    }
}

void sides_match(const struct side *old, const struct side *new, pair_vector *pairs)
{
    static const uint32_t rounds[] = {WITH_GROUP | WITH_FILE, WITH_FILE, WITH_GROUP, 0};
    struct matching matching = {.sides = {old, new}, .pairs = pairs};
    for (size_t side = BEFORE; side <= AFTER; side++) {
        matching.taken[side] = NEW_ARRAY(bool, matching.sides[side]->items.count);
        VECTOR_EACH (item, &matching.sides[side]->items)
            interner_string(&matching.groups[side], item->group);
    }
    for (size_t round = 0; round < ARRAY_COUNT(rounds); round++)
        match_unique(&matching, rounds[round]);
    for (size_t side = BEFORE; side <= AFTER; side++) {
        for (size_t i = 0; i < matching.sides[side]->items.count; i++) {
            const struct item *item = &matching.sides[side]->items.items[i];
            if (!matching.taken[side][i])
                vector_push(pairs, side == BEFORE ? (struct pair){.old = item}
                                                  : (struct pair){.new = item});
        }
        free(matching.taken[side]);
        interner_deinit(&matching.groups[side]);
    }
}
