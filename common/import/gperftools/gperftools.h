/* The CPU profiles of gperftools. They hold only addresses, so names come from the programs. */
#pragma once

#include "common/import/conversion/conversion.h"

extern const struct import_format gperftools_format;
