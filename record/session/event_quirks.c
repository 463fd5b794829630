#include "record/session/event_quirks.h"

#include "common/unwind/arch.h"
#include "record/perf/refusal.h"

#include <errno.h>
#include <unistd.h>

/* Apple's PMU cannot, nor one that the hypervisor hands over to its guests. */
static bool can_see_guests(const struct perf_event_attr *attr)
{
    const struct perf_event_attr trial = {.type = attr->type,
                                          .config = attr->config,
                                          .config1 = attr->config1,
                                          .exclude_kernel = true,
                                          .exclude_hv = true};
    AUTO_ERROR struct error *refusal = event_try(trial, "guests", (struct event_site){0}, -1);
    return !refusal || (refusal->system_code != EOPNOTSUPP && refusal->system_code != EBUSY);
}

void event_apply_quirks(const struct machine *machine, const struct event_spec *spec,
                        struct perf_event_attr *attr)
{
    if (!spec->is_hardware)
        return;
    const struct pmu *cores = machine->pmus.items;
    /* On AMD a precise event goes to IBS, which has no registers and cannot exclude anything. */
    const bool uses_pebs = attr->precise_ip && cores->cpu.vendor == VENDOR_INTEL;
    attr->exclude_guest = uses_pebs || !can_see_guests(attr);
    /* Only if some are asked for here do the user registers come from the PEBS record. */
    if (uses_pebs) {
        attr->sample_type |= PERF_SAMPLE_REGS_INTR;
        attr->sample_regs_intr = HOST_ARCH->sample_mask;
    }
}

bool event_make_guest_twin(const struct machine *machine, const struct event_spec *spec,
                           struct perf_event_attr *attr)
{
    if (spec->role != EVENT_CYCLES || !attr->exclude_guest)
        return false;
    attr->sample_type &= ~(uint64_t)PERF_SAMPLE_REGS_INTR;
    attr->sample_regs_intr = attr->precise_ip = attr->exclude_guest = 0;
    attr->exclude_host = true;
    AUTO_FREE char *device = string_format("%s/dev/kvm", machine->root);
    return access(device, F_OK) == 0;
}
