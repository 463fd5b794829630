/* A process's executable mappings at one moment. A zeroed map is empty. */
#pragma once

#include "common/base/vector.h"

struct mapping {
    uint64_t start, end;
    uint64_t file_offset;
    uint32_t module; /* or GENERATED_CODE */
    bool
        is_unknown; /* its module is a MODULE_UNKNOWN, whose frames keep their run-time addresses */
};

struct address_map {
    VECTOR(struct mapping) mappings; /* sorted, and apart */
};

void address_map_deinit(struct address_map *map);
void address_map_copy(struct address_map *map, const struct address_map *source);

/* As mmap does, it replaces whatever it overlaps. The kernel reports no munmap. */
void address_map_insert(struct address_map *map, struct mapping mapping);
/* Good until the map changes; or NULL. */
const struct mapping *address_map_find(const struct address_map *map, uint64_t address);

static inline bool mapping_holds(const struct mapping *mapping, uint64_t address)
{
    return mapping && address >= mapping->start && address < mapping->end;
}

static inline uint64_t mapping_file_offset(const struct mapping *mapping, uint64_t address)
{
    return address - mapping->start + mapping->file_offset;
}
