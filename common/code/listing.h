/*
 * One function's lines, instructions and blocks, each with its cost. The function's self cost is
 * that of its code: with what is inlined into it, and wherever it is itself inlined. The self
 * costs of the lines, of the instructions and of the blocks each add up to it.
 */
#pragma once

#include "common/base/interner.h"
#include "common/code/blocks.h"
#include "common/code/charges.h"
#include "common/code/disassembler.h"
#include "common/code/source_search.h"
#include "common/symbols/function_code.h"

struct code_cost {
    struct cost self;
    struct cost total; /* with its calls, inlined or not; once a sample */
    uint64_t wait_ns;  /* here or in its calls */
    uint64_t executed; /* branches; may be NOT_MEASURED */
    uint64_t mispredicted;
};

struct listing_file {
    struct source_file recorded; /* file 0 is the unknown one, with no path */
    struct source source;
};

struct listing_line {
    const char *function; /* whose line it is; equal names have equal addresses */
    uint32_t file;
    uint32_t number; /* 0 if unknown */
    struct code_cost cost;
};

/*
 * The lines that a piece of code comes from, as a stretch of `levels`: first its own, then that of
 * each inlined call around it, up to one of the listed function. Empty for code of another
 * function.
 */
struct origin {
    uint32_t first;
    uint32_t count;
};

/* An address of the function at which, or under which, something was measured. */
struct listing_site {
    uint32_t frame;
    uint32_t symbol;
    uint32_t instruction; /* NO_INDEX without disassembly */
    struct origin origin;
};

/* The function's body, its cold part, a clone, or a function that it is inlined into. */
struct listing_symbol {
    uint32_t function;
    uint32_t module;
    const struct function_part *part; /* NULL if its bounds are unknown */
    uint64_t activity;
    const char *no_code; /* why there is none, and the remedy; or NULL */
};

struct listing_options {
    bool disassemble;
    bool read_source;
    struct disassembler_options disassembler;
    struct source_options source;
};

struct listing {
    const struct charges *charges;
    const struct profile *profile;
    uint32_t function;
    const char *name; /* the `function` of its own lines */
    uint32_t file;    /* where it is defined */
    struct code_cost cost;

    VECTOR(struct listing_file) files;
    VECTOR(struct listing_line) lines;
    u32_vector levels; /* indexes of lines */
    VECTOR(struct listing_site) sites;
    VECTOR(struct listing_symbol) symbols;
    bool has_lines;

    /* With `disassemble`. A symbol without code has an instruction without text for each site. */
    bool has_code;
    range_vector ranges; /* by symbol */
    instruction_vector instructions;
    VECTOR(struct origin) origins;       /* by instruction */
    struct code_cost *instruction_costs; /* by instruction */
    struct flow_graph flow;
    struct code_cost *block_costs; /* by block */

    struct arena arena;
    struct local_binaries binaries; /* only while it is being built */
    struct interner names, file_keys, line_keys;
};

/* Missing lines, source or code is no error: see listing_warn(). The charges must outlive it. */
MUST_CHECK struct error *listing_build(struct listing *listing, const struct charges *charges,
                                       uint32_t function, const struct listing_options *options);
/* Also after a failed build. */
void listing_deinit(struct listing *listing);
#define AUTO_LISTING CLEANUP(listing_deinit)

/* An ERROR_NO_DATA with the remedy, unless there is some code. */
MUST_CHECK struct error *listing_need_code(const struct listing *listing);

/* Level 0 is the innermost. */
static inline const struct listing_line *origin_line(const struct listing *listing,
                                                     struct origin origin, uint32_t level)
{
    return &listing->lines.items[listing->levels.items[origin.first + level]];
}

/* False for the code around a place where the function is inlined. */
static inline bool listing_has_instruction(const struct listing *listing, uint32_t instruction)
{
    return listing->origins.items[instruction].count != 0;
}

/* NOT_MEASURED where the instruction only stands in for a frame that has none. */
uint64_t listing_address(const struct listing *listing, uint32_t instruction);
bool listing_has_block(const struct listing *listing, uint32_t block);

/* Each is NULL where it is not known. */
const char *listing_path(const struct listing *listing, uint32_t file);
const char *listing_text(const struct listing *listing, uint32_t file, uint32_t number);

/* The self cost as a share of the function's, from 0 to 100; NAN if that has none. */
double listing_self_pct(const struct listing *listing, const struct code_cost *cost);
/* The largest share that it has of any of the function's costs, from 0 to 100. */
double listing_heat_pct(const struct listing *listing, const struct code_cost *cost);
void code_cost_add(struct code_cost *sum, const struct code_cost *cost);
