/*
 * Stands in for record/perf/syscall.c in krecord-simulated. KPROF_SIMULATED_KERNEL names the kernel
 * that it imitates; what that one would accept goes on to the real one.
 */
#include "tests/kernel/simulated.h"

#include "common/base/text.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Each returns 0 or the errno value of its refusal, and may change the request. */

/* The checks of perf_copy_attr() and perf_event_alloc(), with the limits of that release. */
static int linux_4_19(struct perf_event_attr *attr)
{
    enum {
        ATTR_BYTES = 112,
        FLAGS_OFFSET = 40,
        FLAG_COUNT = 29
    };
    const uint8_t *bytes = (const uint8_t *)attr;
    for (size_t i = ATTR_BYTES; i < attr->size; i++)
        if (bytes[i])
            return E2BIG;
    uint64_t flags;
    memcpy(&flags, bytes + FLAGS_OFFSET, sizeof(flags));
    const bool unknown = flags >> FLAG_COUNT || attr->sample_type >> 20 || attr->read_format >> 4 ||
                         attr->branch_sample_type >> 17;
    return unknown || (attr->inherit && attr->sample_type & PERF_SAMPLE_READ) ? EINVAL : 0;
}

static int no_perf_events(UNUSED struct perf_event_attr *attr)
{
    return ENOSYS;
}

static int filtered(UNUSED struct perf_event_attr *attr)
{
    return EPERM;
}

/* As on a machine with many CPUs, an attach then takes long enough for threads to be born in it. */
static int slow(UNUSED struct perf_event_attr *attr)
{
    usleep(1000);
    return 0;
}

static int replace_hardware(struct perf_event_attr *attr, uint64_t software_event)
{
    if (attr->type == PERF_TYPE_HARDWARE) {
        attr->type = PERF_TYPE_SOFTWARE;
        attr->config = software_event;
    }
    return 0;
}

static int clock_as_pmu(struct perf_event_attr *attr)
{
    return replace_hardware(attr, PERF_COUNT_SW_CPU_CLOCK);
}

static int dead_pmu(struct perf_event_attr *attr)
{
    return replace_hardware(attr, PERF_COUNT_SW_DUMMY);
}

static int pmu_without_interrupt(struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE && attr->sample_period ? EOPNOTSUPP : 0;
}

/* Precise events go to IBS, which cannot tell modes apart. */
static int amd_pmu(struct perf_event_attr *attr)
{
    const bool is_ibs = attr->type == SIMULATED_IBS_TYPE;
    const bool excludes = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
                          attr->exclude_idle || attr->exclude_host || attr->exclude_guest;
    if (((attr->precise_ip || is_ibs) && excludes) ||
        (is_ibs && (attr->config != 1 << 19 || attr->sample_period % 16)))
        return EINVAL;
    if (is_ibs) {
        attr->type = PERF_TYPE_HARDWARE;
        attr->sample_period = SIMULATED_TICK_NS;
    }
    return clock_as_pmu(attr);
}

/* Until Linux 6.2, IBS had no context for tasks. The tests open nothing else. */
static int old_amd_pmu(struct perf_event_attr *attr)
{
    return attr->precise_ip || attr->type == SIMULATED_IBS_TYPE ? EINVAL : clock_as_pmu(attr);
}

/* As under openEuler 20.03. */
static int kunpeng(struct perf_event_attr *attr)
{
    if (attr->type == SIMULATED_SPE_TYPE)
        return simulated_spe_examine(attr);
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        return EOPNOTSUPP;
    if (attr->type == SIMULATED_CORE_TYPE)
        attr->type = PERF_TYPE_HARDWARE;
    replace_hardware(attr, PERF_COUNT_SW_TASK_CLOCK);
    return linux_4_19(attr);
}

/* Refuses what a real one would answer with the registers of the wrong moment, or too many bytes.
 */
static int intel_pmu(struct perf_event_attr *attr)
{
    const bool is_sound = attr->exclude_guest && attr->sample_type & PERF_SAMPLE_REGS_INTR &&
                          attr->sample_stack_user < UINT16_MAX - 2 * KIB;
    if (attr->precise_ip && !is_sound)
        return EINVAL;
    attr->precise_ip = 0;
    return clock_as_pmu(attr);
}

static int host_only_pmu(struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE && !attr->exclude_guest ? EOPNOTSUPP
                                                                    : clock_as_pmu(attr);
}

/* As at the start of each thread, the period is far shorter than the frequency would have it. */
static int hasty_pmu(struct perf_event_attr *attr)
{
    if (attr->type == PERF_TYPE_HARDWARE && attr->freq)
        attr->sample_freq *= 8;
    return clock_as_pmu(attr);
}

static const struct {
    const char *name;
    int (*examine)(struct perf_event_attr *attr);
} kernels[] = {
    {"4.19", linux_4_19},
    {"no-perf-events", no_perf_events},
    {"filtered", filtered},
    {"slow", slow},
    {"clock-as-pmu", clock_as_pmu},
    {"dead-pmu", dead_pmu},
    {"pmu-without-interrupt", pmu_without_interrupt},
    {"amd-pmu", amd_pmu},
    {"old-amd-pmu", old_amd_pmu},
    {"intel-pmu", intel_pmu},
    {"host-only-pmu", host_only_pmu},
    {"hasty-pmu", hasty_pmu},
    {"kunpeng", kunpeng},
};

/* That kernel would not load the BPF programs. */
__attribute__((constructor)) static void withhold_bpf(void)
{
    const char *name = getenv("KPROF_SIMULATED_KERNEL");
    if (name && string_equal(name, "4.19"))
        setenv("KPROF_NO_BPF", "1", true);
}

int perf_open(struct perf_event_attr *attr, int32_t pid, int32_t cpu, int group_fd, uint64_t flags)
{
    const char *name = getenv("KPROF_SIMULATED_KERNEL");
    for (size_t i = 0; name && i < ARRAY_COUNT(kernels); i++) {
        if (!string_equal(name, kernels[i].name))
            continue;
        struct perf_event_attr request = *attr;
        errno = kernels[i].examine(&request);
        if (errno)
            return -1;
        const int fd = (int)syscall(SYS_perf_event_open, &request, pid, cpu, group_fd,
                                    flags | PERF_FLAG_FD_CLOEXEC);
        simulated_spe_on_open(fd, attr);
        simulated_counts_on_open(fd, attr, pid, cpu, group_fd);
        return fd;
    }
    abort();
}
