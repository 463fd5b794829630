/*
 * The map in which a JIT compiler names its code: lines of "START SIZE NAME", in hexadecimal. It
 * can be huge and may be rewritten, so it is not kept: each reading answers a list of addresses.
 */
#pragma once

#include "common/base/bytes.h"
#include "common/base/error.h"
#include "common/base/vector.h"

struct jit_answer {
    uint64_t address; /* the question */
    uint32_t tag;     /* the caller's */
    uint64_t start, size;
    char *name; /* of the last entry that holds the address; or NULL */
};

struct jit_query {
    VECTOR(struct jit_answer) answers; /* sorted by address */
    uint64_t entries, bad_lines;
    uint64_t first_bad_line; /* counted from 1 */
    uint64_t lines;
};

void jit_query_deinit(struct jit_query *query);

/* Applies the text's whole lines, and returns their length. Later text overrides earlier. */
size_t jit_map_parse(struct bytes text, struct jit_query *query);
/* A last line without a newline may be half written, so it counts only if `is_final`. */
MUST_CHECK struct error *jit_map_read(int fd, const char *path, bool is_final,
                                      struct jit_query *query);
