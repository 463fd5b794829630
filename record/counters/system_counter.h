/* The counter that Arm's CPUs stamp their traces with. Alone in its file, for tests to replace. */
#pragma once

#include "common/base/macros.h"

struct system_counter {
    uint64_t ticks;
    uint64_t frequency_hz; /* 0 if there is none */
};

struct system_counter system_counter_read(void);
