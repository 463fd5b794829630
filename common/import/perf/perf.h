/*
 * perf.data, as a file or from a pipe. A survey reads what describes the run; a second pass then
 * gives the records, in the order of their times, to the tracker that krecord uses too.
 */
#pragma once

#include "common/import/conversion/conversion.h"

extern const struct import_format perf_format;
