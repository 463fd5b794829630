#include "record/cost/prices.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/vector.h"
#include "record/perf/refusal.h"

#include <sys/ioctl.h>

#define TRIAL_COUNT 21
#define PERIOD_NS (100 * NS_PER_US)
#define SHORTEST_INTERRUPT_NS 500
#define PATIENCE_NS (20 * NS_PER_MS)

static int compare_lengths(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static uint64_t median_ns(uint64_t lengths_ns[TRIAL_COUNT])
{
    qsort(lengths_ns, TRIAL_COUNT, sizeof(*lengths_ns), compare_lengths);
    return lengths_ns[TRIAL_COUNT / 2];
}

static uint64_t time_restart(int fd)
{
    uint64_t lengths_ns[TRIAL_COUNT];
    for (size_t i = 0; i < TRIAL_COUNT; i++) {
        const uint64_t start_ns = monotonic_ns();
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
        ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
        lengths_ns[i] = monotonic_ns() - start_ns;
    }
    return median_ns(lengths_ns);
}

/* An interrupt shows as a jump of the clock, beyond what reading that takes. */
static uint64_t time_interrupt(int fd)
{
    uint64_t lengths_ns[TRIAL_COUNT], reading_ns = PATIENCE_NS;
    size_t count = 0;
    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    const uint64_t end_ns = monotonic_ns() + PATIENCE_NS;
    for (uint64_t last_ns = monotonic_ns(); count < TRIAL_COUNT && last_ns < end_ns;) {
        const uint64_t step_ns = monotonic_ns() - last_ns;
        last_ns += step_ns;
        reading_ns = MIN(reading_ns, step_ns);
        if (step_ns > 2 * reading_ns + SHORTEST_INTERRUPT_NS)
            lengths_ns[count++] = step_ns;
    }
    ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
    return count == TRIAL_COUNT ? median_ns(lengths_ns) : 0;
}

bool prices_measure(bool with_kernel_frames, struct prices *prices)
{
    struct perf_event_attr attr = attr_of_idle_event();
    AUTO_CLOSE int idle_fd = perf_open(&attr, 0, -1, -1, 0);
    attr.config = PERF_COUNT_SW_CPU_CLOCK;
    attr.sample_period = PERIOD_NS;
    attr.sample_type = PERF_SAMPLE_CALLCHAIN;
    attr.exclude_kernel = !with_kernel_frames;
    AUTO_CLOSE int timer_fd = perf_open(&attr, 0, -1, -1, 0);
    if (idle_fd < 0 || timer_fd < 0)
        return false;
    const uint64_t calls_ns = time_restart(idle_fd), with_timer_ns = time_restart(timer_fd);
    *prices =
        (struct prices){time_interrupt(timer_fd), with_timer_ns - MIN(with_timer_ns, calls_ns)};
    return prices->interrupt_ns;
}
