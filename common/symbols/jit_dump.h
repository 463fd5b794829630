/*
 * A jitdump file, in which a JIT compiler logs each piece of code that it makes: when, where, its
 * name, its bytes and its lines. It is read while it grows, and nothing in it is trusted.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/vector.h"

/* Code that came to lie at an address. */
struct jit_code {
    uint64_t clock_ns;
    uint64_t start;
    uint32_t size;
    bool was_moved;
    uint64_t index;     /* the compiler's number for it, which a move keeps */
    uint64_t name_hash; /* this and the rest are 0 in a move, as jit_dump_next() gives it */
    uint64_t first_start;
    uint64_t name_offset, bytes_offset, lines_offset; /* in the file; the last may be 0 */
};

/* Set the descriptor, which is borrowed, and zero the rest. */
struct jit_dump {
    int fd;
    const char *problem; /* why nothing from `offset` on can be read; or NULL */
    uint64_t offset;     /* of the next record; 0 before the header is there */
    const char *arch;    /* or NULL */
    bool is_from_v8;
    bool has_own_clock; /* its times are not those of CLOCK_MONOTONIC */

    uint64_t lines_offset, lines_start; /* private, like the rest */
    struct buffer window;
    uint64_t window_offset;
};

void jit_dump_deinit(struct jit_dump *dump);

/* Whether a runtime that maps this file thereby announces its dump. */
bool path_is_jit_dump(const char *path);

/* False if there is no more for now. Code counts once its name is written. */
bool jit_dump_next(struct jit_dump *dump, struct jit_code *code);
/* Fewer where the file ends. They are good until the dump is next used. */
struct bytes jit_dump_bytes(struct jit_dump *dump, uint64_t offset, size_t size);
/* For the caller to free. */
char *jit_dump_name(struct jit_dump *dump, const struct jit_code *code);

/* What lay at an address between two times. */
struct dump_answer {
    uint64_t address, from_ns, to_ns;
    uint32_t tag;         /* the caller's */
    bool is_mixed;        /* other code took its place in between */
    struct jit_code code; /* of size 0 if there was none */
};

struct dump_query {
    VECTOR(struct dump_answer) answers;
    uint64_t now_ns; /* a later time in the dump shows another clock; UINT64_MAX if unknown */
    uint64_t code_count, last_clock_ns;
};

/* Reads the dump from its start, and sorts the answers by address. After a problem, has none. */
void jit_dump_answer(struct jit_dump *dump, struct dump_query *query);
