/* From run-time addresses and a copy of /proc/self/maps to a recording's modules and stacks. */
#pragma once

#include "common/import/gperftools/parser.h"

struct gperftools_stacks {
    struct conversion *conversion;
    struct gperftools_profile *profile;
    uint32_t thread;   /* that stands for all */
    uint32_t *modules; /* for each mapping; 0 until it is used */
    struct captured_stack stack;
};

/* Adds the header. The profile must outlive it. */
void gperftools_stacks_init(struct gperftools_stacks *stacks, struct conversion *conversion,
                            const struct import_format *format, struct gperftools_profile *profile);
void gperftools_stacks_deinit(struct gperftools_stacks *stacks);

uint32_t gperftools_stack(struct gperftools_stacks *stacks, const struct gperftools_entry *entry,
                          bool leaf_is_return, bool is_cut);
