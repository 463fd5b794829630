/* What the parts of the simulated kernels share. */
#pragma once

#include "record/perf/events.h"

/* The types in the tests' mock /sys. */
enum {
    SIMULATED_SPE_TYPE = 97,
    SIMULATED_IBS_TYPE = 98,
    SIMULATED_CORE_TYPE = 99,
};

/*
 * At each tick of the CPU clock, the simulated SPE or IBS reports operations at the address that
 * the thread really is at: conditional branches, of which every fourth is mispredicted, and loads
 * of SIMULATED_DATA_ADDRESS from memory.
 */
#define SIMULATED_TICK_NS 250000
#define SIMULATED_DATA_ADDRESS UINT64_C(0x7e57000)
#define SIMULATED_LATENCY_CYCLES 300

/* Checks the request as the driver would, and turns it into one for the clock. 0 or an errno. */
int simulated_spe_examine(struct perf_event_attr *attr);
/* For each descriptor that is opened, with the request as krecord made it. */
void simulated_spe_on_open(int fd, const struct perf_event_attr *attr);
void simulated_counts_on_open(int fd, const struct perf_event_attr *attr, int32_t pid, int32_t cpu,
                              int group_fd);
