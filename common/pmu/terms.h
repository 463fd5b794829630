/* The "event=0x3c,umask=1,edge" notation of sysfs and of -e, and the bits that it stands for. */
#pragma once

#include "common/pmu/machine.h"

/*
 * Sets the attr's type and what the terms say. A term is one of the PMU's format fields or event
 * names, config, config1, config2, period, freq, or a raw rNNN.
 */
MUST_CHECK struct error *pmu_encode(const struct pmu *pmu, const char *terms,
                                    struct perf_event_attr *attr);

/* Spreads the value over the bits of a format like "config:0-7,32-35". False if it does not fit. */
bool format_place(const char *format, uint64_t value, struct perf_event_attr *attr);
/* "r1a8". */
bool parse_raw_event(const char *text, uint64_t *config);
