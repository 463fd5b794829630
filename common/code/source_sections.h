/* A listing's lines in reading order: the function's own, then those of what is inlined into it. */
#pragma once

#include "common/code/listing.h"

struct section_row {
    uint32_t number;
    const struct code_cost *cost; /* all zero for a line without code */
};

/* The lines of one function in one file. Short gaps between those with code are filled. */
struct source_section {
    const char *function;
    uint32_t file;
    struct code_cost cost;           /* only its self costs mean anything */
    double heat_pct;                 /* of its hottest line */
    const struct listing_line *call; /* the busiest place where it is inlined; or NULL */
    bool has_other_calls;
    VECTOR(struct section_row) rows;
};

typedef VECTOR(struct source_section) section_vector;

/* Inlined functions come costliest first, and only if they have a cost. */
void source_sections_build(section_vector *sections, const struct listing *listing);
void source_sections_deinit(section_vector *sections);
#define AUTO_SECTIONS CLEANUP(source_sections_deinit)
