/* The things that samples can be summed by: the keys of `hotspots --by`. */
#pragma once

#include "common/query/costs.h"
#include "common/query/filter.h"
#include "report/views/hotspots.h"

#define GROUPING_CHOICES "function|line|file|module|thread|process|cpu|host"

/* What a group's row is labelled from: its first location, or its first sample. */
struct group_example {
    uint32_t location;
    uint32_t module;
    uint32_t thread;
    uint32_t input;
    uint32_t cpu;
};

/* Exactly one of the two key functions is set. Equal keys are one group. */
struct grouping {
    const char *name;
    const struct column *columns;
    size_t column_count;
    uint64_t (*key_of_location)(const struct profile *profile, const struct group_example *place);
    uint64_t (*key_of_sample)(const struct profile *profile, const struct profile_sample *sample);
    void (*label)(const struct profile *profile, const struct group_example *example,
                  struct arena *arena, struct hotspot_row *row);
    bool follows_thread; /* key_of_sample looks at nothing else */
    enum sample_lack needs;
};

/* The name is one of GROUPING_CHOICES. */
const struct grouping *grouping_named(const char *name);

struct group {
    struct group_example example;
    struct tally tally;   /* the total is known only for keys of locations */
    struct cost stitched; /* of that total */
};

struct groups {
    struct stack_costs costs;
    VECTOR(struct group) list; /* those without any cost too */
    /* Of periods, at [group * events + event], unless only a clock was sampled. */
    cost_vector counts;
};

/* Initialises the groups even when it fails, with ERROR_NO_DATA. */
MUST_CHECK struct error *groups_collect(struct groups *groups, const struct query *query,
                                        const struct grouping *grouping);
void groups_deinit(struct groups *groups);

/* "name.c:12", for the screen; NULL without a file. */
const char *source_place(struct arena *arena, const char *path, uint32_t line);
