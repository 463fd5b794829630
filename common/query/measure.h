/*
 * What stacks can be weighed by. A measure says how it is summed and how it is put into words, so
 * a view takes any and knows none by name. Each sampled event gives one; other kinds of records
 * define their own, which common/view/measures.c lists.
 */
#pragma once

#include "common/cli/units.h"
#include "common/profile/cost.h"
#include "common/profile/profile.h"
#include "common/render/column.h"

struct query;
struct stack_costs;

/* How amounts are shown. */
struct quantity {
    bool is_time;
    const char *heading;
    enum column_type column;
    struct short_text (*format)(uint64_t amount);
};

extern const struct quantity time_quantity, size_quantity, count_quantity;

typedef void cost_visitor(void *context, uint32_t stack, uint32_t thread, struct cost cost);

/* A part of a measure, with its place in time. */
struct cost_piece {
    uint32_t stack, thread;
    struct cost cost;
    uint64_t start_ns, span_ns; /* on the time axis. --time takes its share of a span */
    bool hidden;                /* see SELECTION_HIDDEN */
    bool stitched;
    const char *subject; /* what it is of, like a lock's group; or NULL. Good during the visit */
    uint32_t site;       /* with a subject, the location of the program's own call */
};

typedef void piece_visitor(void *context, const struct cost_piece *piece);

struct measure {
    const char *name; /* for --weight */
    const char *unit; /* a UNIT_NAME, or another tool's own word */
    const struct quantity *quantity;
    bool is_cpu_time;
    bool is_counted; /* `samples` of its costs means something */
    /* The unit is what was measured, as with bytes or waits; not an estimate from a sampling rate.
     */
    bool is_amount;
    uint32_t event; /* whose samples it sums; 0 if it sums other records */

    const char *title;       /* "CPU time" */
    const char *items;       /* what `samples` counts: "samples", "waits" */
    const char *phrase;      /* after an amount: "of CPU time", "off the CPU" */
    const char *sum_phrase;  /* the same under a graph */
    const char *flame_title; /* "Where the CPU time went" */
    const char *pprof_items, *pprof_type;

    /* Whether a profile has records of it; NULL for an event's. */
    bool (*is_held)(const struct profile *profile);
    /* Fills costs that are zeroed but for their measure; an ERROR_NO_DATA if there are none. */
    struct error *(*sum)(struct stack_costs *costs, const struct query *query);
    /* Visits what is shown piece by piece, for those who need threads as well. */
    void (*each)(const struct measure *measure, const struct query *query, cost_visitor *visit,
                 void *context);
    /* Optional, where the sums of two times add up to that of both: visits all of the base. */
    void (*each_piece)(const struct measure *measure, const struct query *query,
                       piece_visitor *visit, void *context);
    /* Optional: what to know of its figures, like how far samples can be off; or NULL. */
    const char *(*caveat)(const struct query *query, struct arena *arena);
    /* Optional: the two measures that pprof's readers expect together, this among them. */
    const struct measure *pprof_pair;
    const void *details; /* for `sum` and `each` */
};

typedef VECTOR(struct measure) measure_vector;

/*
 * Adds those of the profile's events, in their order, with their strings in the arena. The first
 * event that is CPU time gives two: "cpu", and one of its own name and unit.
 */
void measures_of_events(measure_vector *measures, const struct profile *profile,
                        struct arena *arena);
/* For a profile with no event at all. */
extern const struct measure no_samples_measure;

/* Whether its amounts tell people more than a number of samples would. */
static inline bool measure_is_stated(const struct measure *measure)
{
    return measure->is_amount || measure->quantity->is_time;
}

/* Like "12.0 MiB", or "1.20 k widgets" if the unit is a plain word: no format need escape it. */
struct short_text measure_format(const struct measure *measure, uint64_t amount);
