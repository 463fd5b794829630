/* How far a profile's figures can be trusted. Shares run from 0 to 100, and are NAN if unknown. */
#pragma once

#include "common/profile/profile.h"

struct trust {
    bool complete;         /* every input has its end, and no damage */
    uint64_t lost_samples; /* or NOT_MEASURED */
    uint64_t shed_samples;
    uint64_t cpu_time_ns; /* or NOT_MEASURED */
    double lost_pct;      /* of the samples that were taken */
    double throttled_pct; /* of the CPU time */
    double truncated_pct; /* NAN unless the recorder unwound, as only then can it tell */
    double stitched_pct;
    double unresolved_pct;
};

/* With --scope, or without the right to sample the kernel, shares are of a part of the CPU time. */
struct sampled_part {
    const char *name, *rest; /* like "user space" and "the kernel"; NULL unless the rest matters */
    double rest_pct;         /* of the whole recording's CPU time; 0 without a name */
};

struct sampled_part profile_sampled_part(const struct profile *profile);

/* The shares of stacks are of this event's. */
struct trust profile_trust(const struct profile *profile, uint32_t event);
