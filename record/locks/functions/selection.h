/* The patterns of --lock-functions, and which of them have matched something. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/base/vector.h"

struct function_pattern {
    const char *text;
    bool matched;
};

/* A zeroed one has no patterns. */
struct selection {
    struct arena arena;
    VECTOR(struct function_pattern) patterns;
};

/* Adds a comma-separated list. Commas inside brackets belong to a C++ name. */
MUST_CHECK struct error *selection_add(struct selection *selection, const char *list);
void selection_deinit(struct selection *selection);

/* A C++ name matches with or without its parameters. */
bool selection_matches(const struct selection *selection, const char *name);
/* The same, and marks every pattern that matches. */
bool selection_claim(struct selection *selection, const char *name);
/* A bit for each enum standard_function_id that is selected: all of them without patterns. */
uint64_t selection_claim_standard(struct selection *selection);
