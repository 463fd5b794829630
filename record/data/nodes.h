/* The recording machine's cache lines, and which NUMA node a CPU or a page is on. */
#pragma once

#include "common/accesses/sink.h"

struct node_map {
    struct data_capture_record capture;
    uint64_t only_node;    /* NOT_MEASURED unless there is just one */
    struct id_map of_cpus; /* a node plus 1 */
};

void node_map_init(struct node_map *map);
void node_map_deinit(struct node_map *map);

/*
 * Sets both nodes of each. A page is looked up where it is now, which moves nothing. Returns an
 * errno value if the kernel refused to tell; else 0.
 */
int node_map_locate(const struct node_map *map, struct pending_access *accesses, size_t count);
