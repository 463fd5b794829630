/* The process's own memory, read through /proc so that no address can make the reader fault. */
#pragma once

#include "common/base/macros.h"

struct memory_area {
    uintptr_t start, end;
    bool is_private_data; /* writable, and not shared */
    bool is_anonymous;
    bool is_first_stack;
};

/* Zero it, and set the descriptors to -1. */
struct memory_map {
    struct memory_area *areas; /* those that can be read, by address */
    size_t count;
    long memory_fd, pages_fd;
    uint64_t *buffer;
};

typedef void word_visitor(void *context, const uint64_t *words, size_t count, uintptr_t address);
typedef void task_visitor(void *context, uint32_t tid);

/* False if /proc cannot be read. It must be closed then too. */
bool memory_map_open(struct memory_map *map);
void memory_map_close(struct memory_map *map);

/* The first area that ends after the address; or NULL. */
const struct memory_area *memory_map_from(const struct memory_map *map, uintptr_t address);
/* Visits copies of the aligned words in a range, but not pages that were never touched. */
void memory_map_read(const struct memory_map *map, uintptr_t start, uintptr_t end,
                     word_visitor *visit, void *context);
/* False if the process's threads cannot be listed. The visitor may read memory. */
bool each_own_task(task_visitor *visit, void *context);
