#include "common/pmu/machine.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cli/options.h"

#include <dirent.h>

#define DEVICES "/sys/bus/event_source/devices"
#define CPUINFO_LIMIT_BYTES (64 * MIB)
#define EXTENDED_TYPE_SHIFT 32

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void list_directory(struct arena *arena, const char *path, string_vector *names)
{
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        /* Beside an event stand NAME.scale, NAME.unit and the like. */
        if (!strchr(entry->d_name, '.'))
            vector_push(names, arena_string(arena, entry->d_name));
    }
    closedir(directory);
    vector_sort(names, compare_names);
}

static bool read_cpus(struct pmu *pmu, const char *file)
{
    AUTO_FREE char *text = file_read_text("%s/%s", pmu->directory, file);
    if (!text)
        return false;
    AUTO_ERROR struct error *error = parse_numbers(text, &pmu->cpus);
    return !error && pmu->cpus.count;
}

static struct cpu_identity identify_cores(const struct machine *machine, const struct pmu *pmu,
                                          const char *cpuinfo)
{
    AUTO_FREE char *midr =
        file_read_text("%s/sys/devices/system/cpu/cpu%u/regs/identification/midr_el1",
                       machine->root, pmu->cpus.count ? pmu->cpus.items[0] : 0);
    if (midr)
        return (struct cpu_identity){.vendor = VENDOR_ARM, .midr = strtoull(midr, NULL, 16)};
    return cpu_identity_parse(cpuinfo);
}

static void add_pmu(struct machine *machine, const char *name, const char *cpuinfo)
{
    struct arena *arena = &machine->arena;
    const char *directory = arena_format(arena, "%s" DEVICES "/%s", machine->root, name);
    AUTO_FREE char *type = file_read_text("%s/type", directory);
    if (!type)
        return;
    struct pmu pmu = {.name = name, .directory = directory, .type = strtoul(type, NULL, 10)};
    /* Arm's and hybrid core PMUs have many names, but only they have a file called "cpus". */
    pmu.is_core = read_cpus(&pmu, "cpus") || string_equal(name, "cpu");
    if (pmu.is_core)
        pmu.cpu = identify_cores(machine, &pmu, cpuinfo);
    else
        read_cpus(&pmu, "cpumask");
    list_directory(arena, arena_format(arena, "%s/events", directory), &pmu.events);
    machine->core_count += pmu.is_core;
    vector_push(&machine->pmus, pmu);
}

static int pmu_rank(const struct pmu *pmu)
{
    return string_equal(pmu->name, "cpu_core") ? 0 : pmu->is_core ? 1 : 2;
}

static int compare_pmus(const void *left, const void *right)
{
    const struct pmu *a = left, *b = right;
    return pmu_rank(a) != pmu_rank(b) ? pmu_rank(a) - pmu_rank(b) : strcmp(a->name, b->name);
}

/* arm64 has no CPU flag for it, but its firmware tables and device tree name the platform. */
static bool platform_is_virtual(const char *root)
{
    static const char *const files[] = {"class/dmi/id/sys_vendor", "class/dmi/id/product_name",
                                        "firmware/devicetree/base/compatible"};
    static const char *const signs[] = {"QEMU",      "KVM",        "VMware",    "Virtual Machine",
                                        "OpenStack", "dummy-virt", "Parallels", "Xen"};
    for (size_t i = 0; i < ARRAY_COUNT(files); i++) {
        AUTO_FREE char *text = file_read_text("%s/sys/%s", root, files[i]);
        for (size_t j = 0; text && j < ARRAY_COUNT(signs); j++) {
            if (strstr(text, signs[j]))
                return true;
        }
    }
    return false;
}

void machine_init(struct machine *machine, const char *root)
{
    *machine = (struct machine){0};
    struct arena *arena = &machine->arena;
    if (!root)
        root = secure_getenv("KPROF_MACHINE_ROOT");
    machine->root = root = arena_string(arena, root ? root : "");

    /* Without it the CPU is unknown, which every user allows for. */
    AUTO_BUFFER struct buffer cpuinfo = {0};
    error_destroy(
        file_read(arena_format(arena, "%s/proc/cpuinfo", root), CPUINFO_LIMIT_BYTES, &cpuinfo));
    machine->is_virtual =
        cpuinfo_has_flag(buffer_string(&cpuinfo), "hypervisor") || platform_is_virtual(root);
    AUTO_FREE char *smt = file_read_text("%s/sys/devices/system/cpu/smt/active", root);
    machine->smt_active = smt && string_equal(smt, "1");

    AUTO_VECTOR string_vector names = {0};
    list_directory(arena, arena_format(arena, "%s" DEVICES, root), &names);
    VECTOR_EACH (name, &names)
        add_pmu(machine, *name, buffer_string(&cpuinfo));
    vector_sort(&machine->pmus, compare_pmus);
}

void machine_deinit(struct machine *machine)
{
    VECTOR_EACH (pmu, &machine->pmus) {
        vector_deinit(&pmu->cpus);
        vector_deinit(&pmu->events);
    }
    vector_deinit(&machine->pmus);
    arena_deinit(&machine->arena);
}

struct error *machine_require_pmu(const struct machine *machine)
{
    if (machine->core_count)
        return NULL;
    if (!machine->pmus.count)
        return error_failed("no hardware counters can be found: " DEVICES " is missing or empty. "
                            "Mount sysfs, and use a kernel built with CONFIG_PERF_EVENTS");
    if (machine->is_virtual)
        return error_failed("this virtual machine has no hardware counters: its hypervisor "
                            "exposes no PMU. Enable the virtual PMU, or use a bare-metal machine");
    return error_failed("this machine has no hardware counters: the kernel found no PMU. A "
                        "hypervisor or the firmware hides it, or the kernel is older than the "
                        "CPU; 'dmesg | grep -i -e pmu -e perf' tells which");
}

const struct pmu *machine_find_pmu(const struct machine *machine, const char *name)
{
    for (size_t i = 0; i < machine->pmus.count; i++) {
        if (string_equal(machine->pmus.items[i].name, name))
            return &machine->pmus.items[i];
    }
    return NULL;
}

const u32_vector *machine_pmu_cpus(const struct machine *machine, const struct pmu *pmu)
{
    return !pmu->cpus.count || (pmu->is_core && machine->core_count == 1) ? NULL : &pmu->cpus;
}

struct perf_event_attr pmu_generic_event(const struct pmu *pmu, uint32_t type, uint64_t config)
{
    /*
     * Intel's hybrid PMUs are named in the upper half. Arm's driver knows that form only from
     * Linux 6.6, and does without: the event goes to whichever PMU serves its CPU.
     */
    if (string_starts_with(pmu->name, "cpu_"))
        config |= (uint64_t)pmu->type << EXTENDED_TYPE_SHIFT;
    return (struct perf_event_attr){.type = type, .config = config};
}

bool pmu_has_event(const struct pmu *pmu, const char *name)
{
    return pmu->events.count &&
           bsearch(&name, pmu->events.items, pmu->events.count, sizeof(name), compare_names);
}

void pmu_offer_events(const struct pmu *pmu, struct suggestion *suggestion)
{
    for (size_t i = 0; i < pmu->events.count; i++)
        suggestion_offer(suggestion, pmu->events.items[i]);
}

uint64_t pmu_capability(const struct pmu *pmu, const char *name)
{
    AUTO_FREE char *text = file_read_text("%s/caps/%s", pmu->directory, name);
    return text ? strtoull(text, NULL, 0) : 0;
}
