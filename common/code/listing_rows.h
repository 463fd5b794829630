/* A listing as tables. They copy what they need, so they outlive the listing. */
#pragma once

#include "common/code/listing.h"
#include "common/code/listing_cells.h"
#include "common/render/document.h"

struct table *listing_source_rows(const struct listing *listing, struct arena *arena);
struct table *listing_instruction_rows(const struct listing *listing, struct arena *arena);
struct table *listing_block_rows(const struct listing *listing, struct arena *arena);

/* Sets the members that stand beside the rows: the function and its costs. */
void listing_describe(const struct listing *listing, struct document *document);
/* The same, for a caller that has more members. */
struct listing_facts listing_facts(const struct listing *listing, struct arena *arena);

/* Appends the instruction with the name of its target; a width of 0 leaves that name whole. */
void instruction_append(struct buffer *text, const struct instruction *instruction,
                        size_t name_width);
/* What it was seen to touch; or NULL. */
const struct data_note *instruction_data(const struct listing *listing, uint32_t instruction);
/* Appends the lines of the listed function that a block comes from, like "mul.c:12-14,20". */
void block_lines_append(struct buffer *text, const struct listing *listing, uint32_t block);

/* Blocks are numbered from 1 wherever users see them. */
static inline uint32_t block_number(uint32_t index)
{
    return index + 1;
}
