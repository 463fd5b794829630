#include "record/locks/preload/state.h"

#include "record/locks/preload/free_mutex.h"

#include <string.h>

uint64_t clock_cost_ns;
struct process_state process;
THREAD_LOCAL struct thread_state self = {RUNTIME_THREAD_INIT};

static uint64_t measure_clock_cost_ns(void)
{
    uint64_t least_ns = UINT64_MAX;
    for (int i = 0; i < 16; i++) {
        const uint64_t before_ns = system_now_ns();
        const uint64_t cost_ns = system_now_ns() - before_ns;
        least_ns = MIN(least_ns, cost_ns);
    }
    return least_ns;
}

static bool prepare_thread(void)
{
    if (!LOAD(clock_cost_ns))
        STORE(clock_cost_ns, measure_clock_cost_ns());
    self.held_bits = 0;
    self.random = system_now_ns();
    memset(self.acquisitions, 0, sizeof(self.acquisitions));
    if (!real_functions_are_known())
        return false;
    self.mutex_owner = free_mutex_owner();
    return true;
}

const struct runtime_client runtime_client = {
    .layout = LOCKS_LAYOUT,
    .process_state = &process,
    .process_state_bytes = sizeof(process),
    .frame_budget_ns = 10 * NS_PER_US, /* some twenty times its cost */
    .prepare_thread = prepare_thread,
};

__attribute__((constructor)) static void start(void)
{
    if (real_functions_are_known())
        free_mutex_check();
}
