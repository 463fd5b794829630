/* One workload, run under krecord and read as kreport would; or run under `perf stat`. */
#pragma once

#include "common/query/query.h"
#include "record/self_test/verdicts.h"

struct recorded_trial {
    struct profile *profile;
    struct query *query;
    double answers[2]; /* what the workload said of itself; or NAN */
};

#define NO_OPTIONS ((const char *const[]){NULL})

/* `options` ends with NULL. If krecord refuses them, that is an ERROR_NO_DATA. Start from zeros. */
MUST_CHECK struct error *trial_record(struct recorded_trial *trial, const struct self_test *test,
                                      const char *workload, const char *const *options);
void trial_deinit(struct recorded_trial *trial);
#define AUTO_TRIAL CLEANUP(trial_deinit)

/* Judges our count against perf's for another run. A clock is in milliseconds. */
void trial_compare_with_perf(struct self_test *test, const char *workload, const char *event,
                             double ours);
