/* The self-test's lines, printed as they come, and the state that its parts share. */
#pragma once

#include "common/base/error.h"

struct self_test {
    const char *program;  /* krecord's own path */
    uint64_t deadline_ns; /* on the monotonic clock */
    uint32_t passed, failed, skipped;
};

/* A figure, and the range that the workload leaves it. NAN fails. */
struct judged_figure {
    const char *capability;
    const char *what;
    double value, low, high;
    const char *unit;
};

void verdict_judge(struct self_test *test, struct judged_figure figure);
void verdict_skip(struct self_test *test, const char *capability, const char *cause);
/* Takes the error over, and is true if there was one. ERROR_NO_DATA is a skip, and others fail. */
bool verdict_on_error(struct self_test *test, const char *capability, struct error *error);

/* For data that must be there. */
static inline struct error *as_failure(struct error *error)
{
    if (error)
        error->kind = ERROR_FAILED;
    return error;
}
