/*
 * Cache lines, and whether threads fight over them. Two samples of a line *meet* if one follows the
 * other closely, from another thread on another CPU, and either thread writes there. The sharing is
 * true if one of those threads touches a byte that the other writes, and else false.
 */
#pragma once

#include "common/data/usage.h"

enum sharing {
    SHARING_NONE, /* or too few samples to tell */
    SHARING_TRUE,
    SHARING_FALSE,
};

/* One thread at one place in a line. */
struct line_party {
    uint64_t samples;
    uint64_t offset; /* in the object */
    uint32_t thread, object;
    uint32_t site; /* the commonest location */
    uint32_t line_offset;
    bool writes;
};

struct cache_line {
    struct data_tally tally;
    double share_pct;
    uint64_t address; /* as `thread` sees it */
    uint32_t thread, object;
    uint32_t thread_count;
    enum sharing sharing;
    uint32_t first_party, party_count; /* with sharing, whose best example the first two are */
};

struct cache_lines {
    uint64_t line_bytes;
    VECTOR(struct cache_line) all; /* from the costliest */
    VECTOR(struct line_party) parties;
    uint64_t omitted_samples; /* the later ones, beyond what is kept in memory */
    struct id_map verdicts;
};

void cache_lines_init(struct cache_lines *lines, struct data_usage *usage);
void cache_lines_deinit(struct cache_lines *lines);
#define AUTO_CACHE_LINES CLEANUP(cache_lines_deinit)

enum sharing cache_lines_sharing(const struct cache_lines *lines, const struct data_access *access);
/* "false", "true" or NULL. */
const char *sharing_name(enum sharing sharing);
