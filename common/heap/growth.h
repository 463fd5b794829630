/* Finds the sites whose live memory rises steadily. */
#pragma once

#include "common/heap/allocators.h"
#include "common/heap/usage.h"

/*
 * Fills in each site's share of a steady rise, a second; it stays 0 for the others. Returns the
 * time that was judged; 0 if that is too short.
 */
uint64_t heap_find_growth(const struct heap_usage *usage, struct allocation_finder *finder,
                          double *bytes_per_s);
/* What grows: the live bytes or, with page faults, all that was touched. */
struct heap_amount heap_site_held(const struct heap_usage *usage, const struct heap_site *site);
