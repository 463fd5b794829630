/* Where the program itself made a call: past the kernel, libc and the lock wrappers of a runtime.
 */
#pragma once

#include "common/base/id_map.h"
#include "common/profile/profile.h"

struct site_finder {
    const struct profile *profile;
    struct id_map by_stack; /* the location plus 1, once found */
    uint8_t *verdicts;      /* by function */
};

void site_finder_init(struct site_finder *finder, const struct profile *profile);
void site_finder_deinit(struct site_finder *finder);

/*
 * The innermost location that is the program's own. A stack with none gives its innermost outside
 * the kernel, and an empty one gives 0.
 */
uint32_t site_of_stack(struct site_finder *finder, uint32_t stack);
/* Makes another of the stack's locations its site. */
void site_finder_place(struct site_finder *finder, uint32_t stack, uint32_t location);
/* The stack's locations, root first, as far as its site. */
void locations_to_site(struct site_finder *finder, uint32_t stack, u32_vector *locations);
/* In stripped code: the function of the site, or else of its nearest caller with a name; or 0. */
uint32_t named_function_of(struct site_finder *finder, uint32_t stack);
bool site_is_own(struct site_finder *finder, uint32_t location);

/* Whether a function of this name belongs to a runtime's locks, however it was linked. */
bool name_is_lock_library(const char *function);

/* What makes two locations the same site. It has no padding, so it can be part of a key. */
struct site {
    uint32_t function;
    uint32_t file;
    uint32_t line;
};

static inline struct site site_at(const struct profile *profile, uint32_t location)
{
    const struct location *found = &profile->locations.items[location];
    return (struct site){found->function, found->file, found->line};
}
