/* The heaps of all JVMs among the targets: their allocations, and with --java-heap what is live. */
#pragma once

#include "record/heap/java/errand.h"

struct java_heaps;

/* For `start`. NULL under --runtimes none. */
struct java_heaps *java_heaps_create(struct heap_book *book, struct java_wishes wishes);
void java_heaps_destroy(struct java_heaps *heaps);

/* Whether the recording is attached to JVMs, and to nothing else. */
bool java_heaps_are_all(const struct java_heaps *heaps);
void java_heaps_tick(struct java_heaps *heaps);
void java_heaps_pause(struct java_heaps *heaps, bool paused, uint64_t time_ns);
void java_heaps_begin_segment(struct java_heaps *heaps, uint64_t time_ns);
/* Waits for the JVMs' last answers. */
void java_heaps_finish(struct java_heaps *heaps, uint64_t time_ns);
