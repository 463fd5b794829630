#include "record/data/nodes.h"

#include "common/base/file.h"
#include "common/cli/options.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NODE_DIRECTORY "/sys/devices/system/node"
#define CACHE_LIMIT 8
#define PAGES_A_CALL 256

/* The levels may differ: a Kunpeng 920 keeps 128 bytes together in its last. */
static uint64_t longest_line_bytes(void)
{
    const long first_level = sysconf(_SC_LEVEL1_DCACHE_LINESIZE);
    uint64_t longest = (uint64_t)MAX(first_level, 0);
    for (uint32_t i = 0; i < CACHE_LIMIT; i++) {
        AUTO_FREE char *text =
            file_read_text("/sys/devices/system/cpu/cpu0/cache/index%u/coherency_line_size", i);
        const uint64_t size = text ? strtoull(text, NULL, 10) : 0;
        longest = MAX(longest, size);
    }
    return longest ?: NOT_MEASURED;
}

void node_map_init(struct node_map *map)
{
    AUTO_VECTOR u32_vector nodes = {0};
    AUTO_FREE char *online = file_read_text(NODE_DIRECTORY "/online");
    error_destroy(parse_numbers(online ?: "", &nodes));
    *map = (struct node_map){{longest_line_bytes(), nodes.count ?: NOT_MEASURED},
                             nodes.count == 1 ? nodes.items[0] : NOT_MEASURED};
    VECTOR_EACH (node, &nodes) {
        AUTO_VECTOR u32_vector cpus = {0};
        AUTO_FREE char *list = file_read_text(NODE_DIRECTORY "/node%u/cpulist", *node);
        error_destroy(parse_numbers(list ?: "", &cpus));
        VECTOR_EACH (cpu, &cpus)
            id_map_set(&map->of_cpus, *cpu, *node + 1);
    }
}

void node_map_deinit(struct node_map *map)
{
    id_map_deinit(&map->of_cpus);
}

static int compare_processes(const void *left, const void *right)
{
    return COMPARE((*(struct pending_access *const *)left)->pid,
                   (*(struct pending_access *const *)right)->pid);
}

/* Without nodes to move to, move_pages() only tells. */
static int ask_kernel(struct pending_access *const *accesses, size_t count)
{
    uint64_t pages[PAGES_A_CALL];
    int nodes[PAGES_A_CALL];
    for (size_t i = 0; i < count; i++)
        pages[i] = accesses[i]->row.address;
    if (syscall(SYS_move_pages, accesses[0]->pid, count, pages, NULL, nodes, 0) != 0)
        return errno == ESRCH || errno == EINVAL ? 0 : errno; /* it has ended, or is ending */
    for (size_t i = 0; i < count; i++)
        accesses[i]->row.node = nodes[i] < 0 ? NOT_MEASURED : (uint64_t)nodes[i];
    return 0;
}

int node_map_locate(const struct node_map *map, struct pending_access *accesses, size_t count)
{
    const bool has_several = map->capture.node_count != NOT_MEASURED && map->capture.node_count > 1;
    AUTO_VECTOR VECTOR(struct pending_access *) asked = {0};
    for (size_t i = 0; i < count; i++) {
        struct access_row *row = &accesses[i].row;
        row->cpu_node = (uint64_t)id_map_get(&map->of_cpus, row->cpu) - 1;
        row->node = row->gap ? NOT_MEASURED : map->only_node;
        if (has_several && !row->gap && accesses[i].kind != DATA_KERNEL)
            vector_push(&asked, &accesses[i]);
    }
    vector_sort(&asked, compare_processes);
    int refusal = 0;
    for (size_t first = 0, end = 0; first < asked.count; first = end) {
        while (end < MIN(asked.count, first + PAGES_A_CALL) &&
               asked.items[end]->pid == asked.items[first]->pid)
            end++;
        refusal = ask_kernel(asked.items + first, end - first) ?: refusal;
    }
    return refusal;
}
