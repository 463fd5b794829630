#include "record/self_test/self_test.h"

#include "common/base/clock.h"
#include "common/base/version.h"
#include "common/cli/options.h"
#include "common/cli/units.h"
#include "common/pmu/cpus/cpu_model.h"
#include "common/pmu/machine.h"
#include "record/perf/refusal.h"
#include "record/self_test/parts.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#define TIME_LIMIT_NS (55 * NS_PER_S)

#define PART_NAMES "all|samples|locks|formulas|counters"
static void (*const parts[])(struct self_test *) = {NULL, check_samples, check_locks,
                                                    check_formulas, check_counters};

static void print_core(const struct pmu *pmu)
{
    const struct cpu_identity *cpu = &pmu->cpu;
    const struct pmu_record record = {
        .name = pmu->name, cpu->vendor, cpu->family, cpu->model, cpu->stepping, cpu->midr};
    printf("PMU %s: %s, ", pmu->name, cpu_model_find(&record).name);
    if (cpu->vendor == VENDOR_ARM)
        printf("MIDR %#" PRIx64 "\n", cpu->midr);
    else
        printf("family %#x model %#x stepping %u\n", cpu->family, cpu->model, cpu->stepping);
}

/* What a bug report needs, and nothing that names the host or the user. */
static void print_machine(void)
{
    struct utsname system = {0};
    uname(&system);
    AUTO_MACHINE struct machine machine;
    machine_init(&machine, NULL);
    printf("krecord " KPROF_VERSION " self-test\n");
    printf("Linux %s on %s, %ld CPUs%s%s; %s, perf_event_paranoid %" PRId64 "\n", system.release,
           system.machine, sysconf(_SC_NPROCESSORS_ONLN), machine.smt_active ? ", SMT" : "",
           machine.is_virtual ? ", virtual" : "", geteuid() ? "not root" : "root",
           perf_setting("paranoid", 2));
    for (size_t i = 0; i < machine.core_count; i++)
        print_core(&machine.pmus.items[i]);
    putchar('\n');
}

struct error *self_test_run(const char *part, int *status)
{
    uint32_t chosen = 0;
    struct error *error = parse_choice(part, PART_NAMES, &chosen);
    if (error)
        return error_prefix(error, "--self-test");
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        return error_system(errno, "cannot find krecord's own file through /proc/self/exe");
    const uint64_t start_ns = monotonic_ns();
    struct self_test test = {program, start_ns + TIME_LIMIT_NS};
    print_machine();
    for (uint32_t i = 1; i < ARRAY_COUNT(parts); i++)
        if (!chosen || chosen == i)
            parts[i](&test);
    printf("\n%u passed, %u failed, %u skipped, in %s\n", test.passed, test.failed, test.skipped,
           format_duration(monotonic_ns() - start_ns).text);
    *status = test.failed != 0;
    return NULL;
}
