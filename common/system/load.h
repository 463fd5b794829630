/* What the machine was doing during a recording, within --time: as a whole and step by step. */
#pragma once

#include "common/format/system_records.h"
#include "common/query/steps.h"
#include "common/render/table.h"

/* The stored values, and after them those that come from the CPUs' ticks. */
enum {
    METRIC_BUSY = SYSTEM_VALUE_COUNT,
    METRIC_STEAL,
    METRIC_IO_WAIT,
    METRIC_COUNT
};

struct system_metric {
    uint32_t index;
    const char *key; /* with the unit of its mean */
    const char *title;
    enum column_type type;
    double scale; /* from the stored value, or from that value a second, to the mean's unit */
};

/* In the order to show them, and ended by a zeroed one. */
extern const struct system_metric system_metrics[];

struct metric_sum {
    double amount; /* of a counter; of a level, its integral over time */
    double seconds;
};

struct system_load {
    struct arena arena;
    const struct system_layout_record *layout;
    VECTOR(struct cpu_ticks) cpus;
    struct metric_sum whole[METRIC_COUNT];
    double peaks[METRIC_COUNT]; /* of the recorded intervals, in the mean's unit */
    struct steps steps;
    struct metric_sum (*by_step)[METRIC_COUNT];
};

/* An ERROR_NO_DATA if it was not recorded, or inputs are of several runs or hosts. Initialises it
 * even then. */
MUST_CHECK struct error *system_load_init(struct system_load *load, const struct query *query,
                                          struct steps steps);
void system_load_deinit(struct system_load *load);
#define AUTO_SYSTEM_LOAD CLEANUP(system_load_deinit)

/* In the unit that the metric's key names; NAN if not measured. `sums` is `whole` or a step's. */
double system_mean(const struct metric_sum *sums, uint32_t index);
/* How much a counter grew in all, as stored; NAN if not measured. */
double system_total(const struct system_load *load, enum system_value value);
bool system_has_feature(const struct system_load *load, const char *name);

/* The mean as a cell of the metric's type. */
struct value system_value(const struct system_metric *metric, double mean);
/* From 0 to 100, or NAN. CPU_STATE_COUNT stands for all the busy states together. */
double cpu_state_pct(const struct cpu_ticks *cpu, enum cpu_state state);
