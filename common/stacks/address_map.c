#include "common/stacks/address_map.h"

void address_map_deinit(struct address_map *map)
{
    vector_deinit(&map->mappings);
}

void address_map_copy(struct address_map *map, const struct address_map *source)
{
    map->mappings.count = 0;
    VECTOR_EACH (mapping, &source->mappings)
        vector_push(&map->mappings, *mapping);
}

static size_t first_ending_after(const struct address_map *map, uint64_t address)
{
    size_t low = 0, high = map->mappings.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (map->mappings.items[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const struct mapping *address_map_find(const struct address_map *map, uint64_t address)
{
    const size_t index = first_ending_after(map, address);
    if (index == map->mappings.count || map->mappings.items[index].start > address)
        return NULL;
    return &map->mappings.items[index];
}

/* Puts the pieces in place of the mappings from `first` up to `last`. */
static void splice_mappings(struct address_map *map, size_t first, size_t last,
                            const struct mapping *pieces, size_t piece_count)
{
    const size_t tail_count = map->mappings.count - last;
    vector_reserve(&map->mappings, map->mappings.count + piece_count);
    struct mapping *items = map->mappings.items;
    memmove(items + first + piece_count, items + last, tail_count * sizeof(*items));
    memcpy(items + first, pieces, piece_count * sizeof(*items));
    map->mappings.count = first + piece_count + tail_count;
}

void address_map_insert(struct address_map *map, struct mapping mapping)
{
    if (mapping.end <= mapping.start)
        return;
    const struct mapping *items = map->mappings.items;
    const size_t first = first_ending_after(map, mapping.start);
    size_t last = first;
    while (last < map->mappings.count && items[last].start < mapping.end)
        last++;

    struct mapping pieces[3];
    size_t count = 0;
    if (first < last && items[first].start < mapping.start) {
        pieces[count] = items[first];
        pieces[count++].end = mapping.start;
    }
    pieces[count++] = mapping;
    if (first < last && items[last - 1].end > mapping.end) {
        const struct mapping *cut = &items[last - 1];
        pieces[count++] = (struct mapping){mapping.end, cut->end,
                                           mapping_file_offset(cut, mapping.end), cut->module};
    }
    splice_mappings(map, first, last, pieces, count);
}
