/* Accesses summed by object, site, instruction or node, each with what most of them have alike. */
#pragma once

#include "common/data/lines.h"

enum data_grouping {
    GROUP_BY_OBJECT,
    GROUP_BY_WHOLE_OBJECT,
    GROUP_BY_SITE, /* and object; with the accesses that have no address, as the next */
    GROUP_BY_INSTRUCTION,
    GROUP_BY_NODE,
};

enum data_trait {
    DATA_OBJECT,
    DATA_SITE,
    DATA_GAP,
    DATA_SHARING,
    DATA_NODE,
    DATA_REMOTE_CPU_NODE, /* of the remote accesses alone */
    DATA_STRIDE,
    DATA_LOOP,
    DATA_TRAIT_COUNT
};

struct commonest {
    uint64_t value, samples;
};

struct data_group {
    struct data_tally tally;
    double share_pct;
    uint32_t frame; /* of its first access */
    uint32_t thread_count;
    struct commonest traits[DATA_TRAIT_COUNT];
    uint64_t deduced_samples;  /* only those can have a stride */
    uint64_t skipping_samples; /* whose loop passes over most of what lies between its steps */
    uint64_t located_samples;  /* known to be local or remote */
    uint64_t placed_samples;   /* whose page has a known node */
    struct data_tally remote;
    uint64_t lowest, highest; /* of the addresses in the first space that it touched */
    uint64_t space;
};

/* A thread that was seen on the CPUs of more than one node. */
struct node_mover {
    uint32_t thread;
    uint64_t move_count;
};

struct data_groups {
    VECTOR(struct data_group) all;    /* from the costliest */
    VECTOR(struct node_mover) movers; /* from the most restless */
};

/* Without lines, no sharing is known. */
void data_groups_init(struct data_groups *groups, struct data_usage *usage,
                      enum data_grouping grouping, const struct cache_lines *lines);
void data_groups_deinit(struct data_groups *groups);
#define AUTO_DATA_GROUPS CLEANUP(data_groups_deinit)

/* Each holds for at least half of its samples. */
bool data_group_stride(const struct data_group *group, int64_t *stride_bytes);
enum sharing data_group_sharing(const struct data_group *group);
enum access_gap data_group_gap(const struct data_group *group);

static inline uint64_t data_group_span_bytes(const struct data_group *group)
{
    return group->highest - group->lowest;
}

static inline uint64_t stride_length(int64_t stride_bytes)
{
    return stride_bytes < 0 ? -(uint64_t)stride_bytes : (uint64_t)stride_bytes;
}

/* Like "32.0 KiB" or "-8 B". */
const char *stride_text(struct arena *arena, int64_t stride_bytes);
/* For scripts, and for people. Both are NULL for GAP_NONE. */
const char *access_gap_name(enum access_gap gap);
const char *access_gap_phrase(enum access_gap gap);
