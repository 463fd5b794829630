/* The brackets that show loops beside instructions. */
#pragma once

#include "common/code/listing.h"
#include "common/render/output.h"

struct bracket {
    uint32_t loop;
    uint32_t first, last; /* instructions */
    uint32_t lane;        /* 0 is nearest to the text */
};

struct margin {
    const struct listing *listing;
    VECTOR(struct bracket) brackets;
    uint32_t lanes;
};

/* Takes the loops that hold an instruction which is shown. */
void margin_init(struct margin *margin, const struct listing *listing, const bool *shown);
void margin_deinit(struct margin *margin);
size_t margin_width(const struct margin *margin);

/* Beside an instruction, or beside a line that stands just before it. */
void margin_print(const struct margin *margin, struct output *output, uint32_t instruction);
void margin_print_before(const struct margin *margin, struct output *output, uint32_t instruction);
