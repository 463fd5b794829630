/* The counters that jstat shows, which a JVM keeps unless it runs with -XX:-UsePerfData. */
#pragma once

#include "record/java/hotspot/vm.h"

/* Reads where each is. The tables then give a counter's address by its name, or 0. */
void vm_counters_init(struct vm_tables *counters, const struct hotspot *vm);
/* The same for one. */
uint64_t vm_counter_address(const struct hotspot *vm, const char *name);
/* False while it is starting. One without counters is taken to have started. */
bool vm_has_started(const struct hotspot *vm);
/* Of one that has started: whether its memory can still be read. */
bool vm_is_alive(const struct hotspot *vm);
