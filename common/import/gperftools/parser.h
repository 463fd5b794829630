/*
 * Parses the file that gperftools' CPU profiler writes. It is made of words of the program's
 * pointer size: a header (0, 3, 0, period in microseconds, 0); entries (count, depth, addresses
 * from the leaf outwards); a trailer (0, 1, 0); and then the text of /proc/self/maps.
 */
#pragma once

#include "common/import/conversion/binaries.h"

struct gperftools_entry {
    uint64_t count;
    size_t first_address; /* index in `addresses` of the leaf; return addresses follow */
    size_t depth;
};

struct gperftools_profile {
    uint64_t period_ns;
    uint64_t sample_count;
    bool complete; /* it has its trailer; before ProfilerStop() it has no mappings either */
    VECTOR(struct gperftools_entry) entries;
    u64_vector addresses;
    VECTOR(struct foreign_mapping) mappings; /* in order of address, without overlaps */
    struct arena arena;
};

/* 4 or 8; 0 if the file is something else. */
size_t gperftools_word_size(struct bytes file);

/* Fills a zeroed profile, which needs its deinit after an error too. */
MUST_CHECK struct error *gperftools_profile_parse(struct gperftools_profile *profile,
                                                  struct bytes file);
void gperftools_profile_deinit(struct gperftools_profile *profile);

/* Takes a line of /proc/self/maps, which must live as long as the profile. */
void gperftools_parse_mapping(struct gperftools_profile *profile, const char *line);
/* The index of the mapping that holds the address; or the number of mappings. */
size_t gperftools_mapping_at(const struct gperftools_profile *profile, uint64_t address);
