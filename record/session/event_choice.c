#include "record/session/event_choice.h"

#include "common/base/file.h"
#include "common/tracing/tracefs.h"
#include "record/perf/refusal.h"

#include <errno.h>
#include <unistd.h>

struct error *try_kernel_sampling(void)
{
    struct perf_event_attr attr = attr_of_idle_event();
    attr.exclude_kernel = false;
    return event_try(attr, "kernel code", (struct event_site){0}, -1);
}

/* Some hypervisors offer counters that stay at zero. One that got no turn proves nothing. */
static struct error *try_variant(const char *name, struct perf_event_attr attr)
{
    attr.size = sizeof(attr);
    attr.exclude_kernel = attr.exclude_hv = attr.exclude_guest = true;
    attr.sample_period = UINT32_MAX / 4;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    AUTO_CLOSE int fd = perf_open(&attr, 0, -1, -1, 0);
    if (fd < 0)
        return refusal_explain(errno, &attr, name, (struct event_site){0});
    for (uint32_t spin = 0; spin < 10000; spin++)
        __asm__ volatile("");
    struct {
        uint64_t count, running_ns;
    } reading;
    if (read(fd, &reading, sizeof(reading)) == sizeof(reading) && reading.running_ns &&
        !reading.count)
        return error_failed("the counter of %s stays at zero: the hypervisor does not pass it on",
                            name);
    return NULL;
}

/* Appends the hardware event if it can be sampled, and its counter really counts. */
static struct error *try_hardware_event(const struct machine *machine, const char *name,
                                        event_spec_vector *specs)
{
    AUTO_EVENT_SPECS event_spec_vector trial = {0};
    TRY(event_specs_parse(machine, name, tracepoint_find_id, &trial));
    VECTOR_EACH (variant, &trial.items[0].variants)
        TRY(try_variant(name, variant->attr));
    vector_push(specs, trial.items[--trial.count]);
    return NULL;
}

struct error *choose_default_events(const struct machine *machine, event_spec_vector *specs)
{
    AUTO_ERROR struct error *no_cycles = try_hardware_event(machine, "cycles", specs);
    if (no_cycles)
        return event_specs_parse(machine, "cpu-clock", tracepoint_find_id, specs);
    error_destroy(try_hardware_event(machine, "instructions", specs));
    return NULL;
}
