/*
 * Whether an amount of memory keeps growing. It is judged by its mean in each eighth of a span, so
 * that a sawtooth does not matter. The first two are left to starting up.
 */
#pragma once

#include "common/query/query.h"

#define TREND_PARTS 8
/* A shorter span has too few readings. */
#define TREND_LEAST_NS NS_PER_S

/* Set the span, and zero the rest. */
struct trend {
    uint64_t from_ns, to_ns;
    double means[TREND_PARTS];
};

/* The amount changed by so much, evenly between these times. */
void trend_add(struct trend *trend, uint64_t from_ns, uint64_t to_ns, double change);

struct rise {
    double bytes; /* from the third part to the last */
    double bytes_per_s;
    bool is_steady; /* it rose nearly all the way, and to the end */
};

struct rise trend_rise(const struct trend *trend);

/* The target's resident size, within --time. */
struct resident_growth {
    struct rise rise; /* zeros if it was not read often enough */
    double first_bytes, last_bytes;
    uint64_t duration_ns;
    double mapped_bytes; /* by which its private, writable mappings grew; NAN if not measured */
};

struct resident_growth resident_growth(const struct query *query);
