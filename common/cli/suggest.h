/* Finds what a misspelt word was meant to be. */
#pragma once

#include "common/base/macros.h"

/* Set `word`, zero the rest, and offer each candidate. */
struct suggestion {
    const char *word;
    const char *best; /* NULL while nothing is near enough */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
