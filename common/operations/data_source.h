/* The kernel's one description of where data came from, whichever CPU said so. */
#pragma once

#include "common/format/access_records.h"

/* The flags and the level of a PERF_SAMPLE_DATA_SRC. No flags unless it is a load or a store. */
struct access_row access_of_data_source(uint64_t word);
