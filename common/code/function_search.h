/* Finds the function that a user means. */
#pragma once

#include "common/code/charges.h"

struct function_match {
    uint32_t function;
    struct cost self; /* with what is inlined into it, as a listing counts */
    uint64_t mispredicted;
    bool active;      /* anything at all was measured in or under it */
    bool is_left_out; /* by --no-inline, as it is only known as inlined */
};

typedef VECTOR(struct function_match) match_vector;

/*
 * Fills `matches`, costliest first, with those that fit the query best: by whole name or symbol,
 * by name without parameters, by that without outer scopes, or else by any part of the name.
 * "@FILE", "@FILE:LINE" or "@MODULE" after the name narrows them, and "#N" takes the Nth.
 * Having none is an error.
 */
MUST_CHECK struct error *function_search(const struct charges *charges, const char *query,
                                         match_vector *matches);

/* Its only match, if that can be told without the charges, which take long to collect; else 0. */
uint32_t function_search_sole(const struct query *query, const char *words);

/* Appends a query that finds only the match at this index. */
void function_selector_append(struct buffer *selector, const struct profile *profile,
                              const char *query, const match_vector *matches, size_t index);

/* Fills `matches` with the symbols that have samples or mispredicts in their code, costliest first.
 */
void functions_by_heat(const struct charges *charges, match_vector *matches);
