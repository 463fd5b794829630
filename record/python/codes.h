/* The code objects whose copies have come, and the frames that words stand for. */
#pragma once

#include "common/base/arena.h"
#include "common/base/interner.h"
#include "common/builder/frames.h"
#include "record/python/cpython/words.h"

/* A zeroed table is empty. */
struct python_codes {
    struct arena arena;
    size_t bytes;
    struct interner strings;
    VECTOR(struct known_code) codes;
    VECTOR(struct named_position *) positions;
    struct id_map codes_by_key, positions_by_word;
};

/* Leaves it empty. */
void python_codes_deinit(struct python_codes *codes);
/* It then takes no more. */
bool python_codes_are_full(const struct python_codes *codes);

bool python_codes_have(const struct python_codes *codes, uint64_t key);
/* The copy is untrusted, and only its first `size` bytes are read. */
void python_codes_add(struct python_codes *codes, const struct python_code_copy *copy, size_t size);

/*
 * Fills in the symbol and the place of the id, which last as long as the table. False for a frame
 * that the interpreter makes for itself.
 */
bool python_codes_frame(struct python_codes *codes, uint64_t word, uint32_t segment,
                        struct captured_frame *frame);
