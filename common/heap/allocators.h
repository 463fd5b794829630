/* Where the program itself asked for memory: past the allocator, its runtime and known wrappers. */
#pragma once

#include "common/locks/sites.h"

/* Without the innermost frames that are the allocator itself, such as operator new. */
uint32_t stack_without_allocator(const struct profile *profile, uint32_t stack);

struct allocation_finder {
    struct site_finder sites;
    uint8_t *verdicts; /* by function */
};

void allocation_finder_init(struct allocation_finder *finder, const struct profile *profile);
void allocation_finder_deinit(struct allocation_finder *finder);
#define AUTO_ALLOCATION_FINDER CLEANUP(allocation_finder_deinit)

/* A location. Afterwards site_of_stack() and locations_to_site() of `sites` agree with it. */
uint32_t allocation_site(struct allocation_finder *finder, uint32_t stack);
