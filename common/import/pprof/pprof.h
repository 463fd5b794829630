/* The profiles of pprof, as Go, tcmalloc, Pyroscope and Parca write them. */
#pragma once

#include "common/import/conversion/conversion.h"

extern const struct import_format pprof_format;
