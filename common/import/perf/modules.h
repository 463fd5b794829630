/* The tracker's code finder for perf's file: modules from its mappings and build ids. */
#pragma once

#include "common/import/conversion/conversion.h"
#include "common/import/perf/survey.h"

/* Set the first two, and zero the rest. */
struct perf_modules {
    struct conversion *conversion;
    const struct perf_survey *survey;

    struct interner keys;
    u32_vector by_key;   /* by the keys' numbers, less 1 */
    u32_vector loadable; /* for each of the kernel's modules; 0 until it is used */
    u32_vector found_by_path;
    struct arena arena; /* the namer reads it until the conversion is finished */
};

void perf_modules_deinit(struct perf_modules *modules);

struct code_finder perf_modules_finder(struct perf_modules *modules);
/* At the end: names the sampled binaries for which no build id vouches. */
void perf_modules_note_unverified(const struct perf_modules *modules);
