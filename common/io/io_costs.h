/* Reads, writes and syncs as measures of stacks: their time, and their bytes. */
#pragma once

#include "common/query/measure.h"

extern const struct measure io_measure, io_bytes_measure;
