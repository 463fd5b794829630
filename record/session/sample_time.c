#include "record/session/sample_time.h"

#include "common/base/file.h"

#include <unistd.h>

#define CALIBRATION_SPINS 400000
#define SHORTEST_TOTAL_NS (100 * NS_PER_MS)

/* Until the first totals are read, our own cycles must do. 0 if they got no counter. */
static double own_ns_per_cycle(struct perf_event_attr attr)
{
    attr = (struct perf_event_attr){.size = sizeof(attr),
                                    .type = attr.type,
                                    .config = attr.config,
                                    .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
                                    .exclude_kernel = true,
                                    .exclude_hv = true,
                                    .exclude_guest = true};
    AUTO_CLOSE int fd = perf_open(&attr, 0, -1, -1, 0);
    for (uint32_t spin = 0; spin < CALIBRATION_SPINS; spin++)
        __asm__ volatile("");
    struct {
        uint64_t count, running_ns;
    } reading;
    return read(fd, &reading, sizeof(reading)) == sizeof(reading) && reading.count
               ? (double)reading.running_ns / (double)reading.count
               : 0;
}

void sample_time_update(struct sample_time *time, const struct sampling *sampling,
                        const struct status_record *status)
{
    const struct event_spec *spec = sampling->specs.items;
    if (!status->totals.count || spec->has_scope || sampling->scope == SCOPE_KERNEL)
        return;
    const struct event_total *total = status->totals.items;
    const uint64_t time_ns =
        sampling->scope == SCOPE_USER ? status->user_time_ns : status->cpu_time_ns;
    if (time_ns == NOT_MEASURED || time_ns < SHORTEST_TOTAL_NS || !total->count ||
        !total->running_ns)
        return;
    const double counted_share = (double)total->running_ns / (double)total->enabled_ns;
    *time = (struct sample_time){true, (double)time_ns * counted_share / (double)total->count};
}

uint64_t sample_time_ns(struct sample_time *time, const struct sampling *sampling, uint64_t period)
{
    const struct event_spec *spec = sampling->specs.items;
    if (spec->role == EVENT_CLOCK)
        return period;
    if (!time->is_calibrated && spec->role == EVENT_CYCLES)
        *time = (struct sample_time){true, own_ns_per_cycle(spec->variants.items->attr)};
    return time->ns_per_count > 0 ? (uint64_t)((double)period * time->ns_per_count)
                                  : NS_PER_S / sampling->frequency_hz;
}
