/* The machine code of one symbol of a listing: from the recording, else from a local binary. */
#pragma once

#include "common/code/listing.h"

struct code_span {
    uint64_t address;
    uint32_t size;
    struct origin origin;
};

struct symbol_code {
    struct machine_code machine;
    VECTOR(struct code_span) spans; /* in address order; none without debug information */
    VECTOR(struct code_target) targets;
};

/* Adds its lines to the listing. The error says why there is no code, and how to get it. */
MUST_CHECK struct error *symbol_code_load(struct symbol_code *code, struct listing *listing,
                                          const struct listing_symbol *symbol);
void symbol_code_deinit(struct symbol_code *code);

/* Each is NULL if there is none at the address. */
const struct code_span *symbol_code_span(const struct symbol_code *code, uint64_t address);
const char *symbol_code_target(const struct symbol_code *code, uint64_t address);
