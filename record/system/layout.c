#include "record/system/layout.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cli/options.h"
#include "common/format/system_records.h"
#include "record/live/process.h"

#include <sched.h>
#include <sys/auxv.h>

#define CPU_DIRECTORY "/sys/devices/system/cpu"
#define NODE_DIRECTORY "/sys/devices/system/node"
#define MOST_CPUS 8192

/* Takes the text over. What is no plain number, like "max" or "-1", is NOT_MEASURED. */
static uint64_t number_in(char *text)
{
    const uint64_t number =
        text && *text >= '0' && *text <= '9' ? strtoull(text, NULL, 10) : NOT_MEASURED;
    free(text);
    return number;
}

static void numbers_in(char *text, u32_vector *numbers)
{
    if (text)
        error_destroy(parse_numbers(text, numbers));
    free(text);
}

static uint64_t quota_of(const char *directory)
{
    char *both = file_read_text("%s/cpu.max", directory);
    const char *space = both ? strchr(both, ' ') : NULL;
    const uint64_t period_us = number_in(space ? string_copy(space + 1)
                                               : file_read_text("%s/cpu.cfs_period_us", directory));
    const uint64_t quota_us =
        number_in(both ? both : file_read_text("%s/cpu.cfs_quota_us", directory));
    if (quota_us == NOT_MEASURED || period_us == NOT_MEASURED || !period_us)
        return NOT_MEASURED;
    return quota_us * 1000 / period_us;
}

static void find_tightest(struct cpu_quota *quota, const char *mount, const char *path)
{
    AUTO_FREE char *directory = string_format("%s%s", mount, path);
    for (char *end = strchr(directory, '\0'); end && end >= directory + strlen(mount);
         end = strrchr(directory, '/')) {
        *end = '\0';
        const uint64_t millicpus = quota_of(directory);
        if (millicpus < quota->millicpus) {
            free(quota->directory);
            *quota = (struct cpu_quota){string_copy(directory), millicpus};
        }
    }
}

struct cpu_quota cpu_quota_find(uint32_t pid)
{
    struct cpu_quota quota = {.millicpus = NOT_MEASURED};
    AUTO_FREE char *text = file_read_text("/proc/%u/cgroup", pid);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (!line)
            continue;
        AUTO_FREE char *list = string_format(",%s,", controllers);
        if (!*controllers)
            find_tightest(&quota, "/sys/fs/cgroup", line);
        else if (strstr(list, ",cpu,"))
            find_tightest(&quota, "/sys/fs/cgroup/cpu", line);
    }
    return quota;
}

static uint64_t count_allowed_cpus(const u32_vector *pids)
{
    const size_t size = CPU_ALLOC_SIZE(MOST_CPUS);
    AUTO_FREE cpu_set_t *all = allocate(1, size);
    AUTO_FREE cpu_set_t *one = allocate(1, size);
    VECTOR_EACH (pid, pids)
        if (sched_getaffinity((pid_t)*pid, size, one) == 0)
            CPU_OR_S(size, all, all, one);
    return CPU_COUNT_S(size, all) ? (uint64_t)CPU_COUNT_S(size, all) : NOT_MEASURED;
}

static void list_features(string_vector *features)
{
#ifdef __aarch64__
    enum {
        ASIMD_BIT = 1,
        ATOMICS_BIT = 8,
        SVE_BIT = 22
    };
    const uint64_t bits = getauxval(AT_HWCAP);
    const struct {
        const char *name;
        bool present;
    } known[] = {{"neon", bits >> ASIMD_BIT & 1},
                 {"lse", bits >> ATOMICS_BIT & 1},
                 {"sve", bits >> SVE_BIT & 1}};
#else
    const struct {
        const char *name;
        bool present;
    } known[] = {{"sse2", true},
                 {"avx2", __builtin_cpu_supports("avx2")},
                 {"avx512f", __builtin_cpu_supports("avx512f")}};
#endif
    for (size_t i = 0; i < ARRAY_COUNT(known); i++)
        if (known[i].present)
            vector_push(features, known[i].name);
}

/* A node's meminfo has "Node N " before each key, so the key is looked for anywhere. */
static uint64_t memory_bytes(const char *meminfo, const char *key)
{
    const char *line = meminfo ? strstr(meminfo, key) : NULL;
    uint64_t kib = 0;
    return line && parse_keyed_number(line, key, &kib) ? kib * KIB : NOT_MEASURED;
}

typedef VECTOR(struct cpu_place) place_vector;

static struct numa_node describe_node(uint32_t node, place_vector *places)
{
    AUTO_VECTOR u32_vector cpus = {0};
    numbers_in(file_read_text(NODE_DIRECTORY "/node%u/cpulist", node), &cpus);
    VECTOR_EACH (cpu, &cpus)
        VECTOR_EACH (place, places)
            if (place->cpu == *cpu)
                place->node = node;
    AUTO_FREE char *meminfo = file_read_text(NODE_DIRECTORY "/node%u/meminfo", node);
    return (struct numa_node){node, memory_bytes(meminfo, "MemTotal:")};
}

void layout_write(struct session *session, const u32_vector *pids, const struct cpu_quota *quota)
{
    AUTO_VECTOR u32_vector cpus = {0};
    AUTO_VECTOR place_vector places = {0};
    numbers_in(file_read_text(CPU_DIRECTORY "/online"), &cpus);
    VECTOR_EACH (cpu, &cpus)
        vector_push(
            &places,
            (struct cpu_place){
                *cpu, number_in(file_read_text(CPU_DIRECTORY "/cpu%u/topology/core_id", *cpu)),
                number_in(
                    file_read_text(CPU_DIRECTORY "/cpu%u/topology/physical_package_id", *cpu)),
                NOT_MEASURED});

    AUTO_VECTOR u32_vector node_ids = {0};
    AUTO_VECTOR VECTOR(struct numa_node) nodes = {0};
    numbers_in(file_read_text(NODE_DIRECTORY "/online"), &node_ids);
    VECTOR_EACH (node, &node_ids)
        vector_push(&nodes, describe_node(*node, &places));

    AUTO_VECTOR string_vector features = {0};
    list_features(&features);
    AUTO_FREE char *meminfo = file_read_text("/proc/meminfo");
    session_add_lasting(session, &system_layout_schema,
                        &(struct system_layout_record){
                            .cpus = LIST_OF(places),
                            .nodes = LIST_OF(nodes),
                            .memory_bytes = memory_bytes(meminfo, "MemTotal:"),
                            .swap_bytes = memory_bytes(meminfo, "SwapTotal:"),
                            .allowed_cpus = count_allowed_cpus(pids),
                            .quota_millicpus = quota->millicpus,
                            .features = LIST_OF(features),
                        });
}
