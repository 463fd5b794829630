/* The whole names of a JVM's Java threads. The kernel keeps only their first 15 bytes. */
#pragma once

#include "record/java/hotspot/objects.h"

/* Fill in the JVM, and leave the rest zero. */
struct java_threads {
    const struct hotspot *vm;
    struct java_heap heap;
    bool knows_heap;
    u64_vector addresses; /* of the JavaThreads that were seen */
    struct id_map by_tid; /* an index of those, plus 1 */
};

void java_threads_deinit(struct java_threads *threads);

/* Leaves in the vector the addresses of all JavaThreads. */
void java_threads_list(const struct hotspot *vm, u64_vector *threads);
uint32_t java_thread_tid(const struct hotspot *vm, uint64_t thread);
/* False while `heap` cannot be filled in. */
bool java_threads_know_heap(struct java_threads *threads);
/* The address of a JavaThread's Thread; or 0. */
uint64_t java_thread_object(struct java_threads *threads, uint64_t thread);

/* The tid is as the JVM knows it, in its pid namespace. False if that is no Java thread now. */
bool java_threads_append_name(struct java_threads *threads, uint32_t tid, struct buffer *name);
