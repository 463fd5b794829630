/* Imports the heap dumps of gperftools and jemalloc, as pprof's four sample types. */
#pragma once

#include "common/import/conversion/conversion.h"

extern const struct import_format gperftools_heap_format, jemalloc_format;
