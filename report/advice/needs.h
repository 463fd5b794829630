/*
 * What a rule must have in order to judge. Silence about something that was not recorded is no
 * clean bill of health, so the report lists the rules whose needs were not met. A need of one
 * family alone is defined beside its rules.
 */
#pragma once

#include "report/advice/evidence.h"

struct need {
    const char *what;   /* ends the sentence "Not checked without ..." */
    const char *option; /* of krecord, which would meet it; or NULL */
    bool (*is_met)(struct evidence *evidence);
};

#define MOST_NEEDS 3
#define NEEDS(...)  \
    {               \
        __VA_ARGS__ \
    }

extern const struct need need_samples, need_code, need_load, need_locks, need_branches,
    need_topdown, need_heap;
