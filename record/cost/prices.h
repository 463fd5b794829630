/* Times, on the recorder's own thread, the two things whose price differs most between machines. */
#pragma once

#include "common/base/macros.h"

struct prices {
    uint64_t interrupt_ns; /* of a timer that takes a sample */
    uint64_t restart_ns; /* of stopping and starting that timer, as a thread's own is at a switch */
};

/* Takes about 3 ms. False if the kernel refuses the timer, or it did not fire. */
bool prices_measure(bool with_kernel_frames, struct prices *prices);
