/*
 * Watches for the unloading of classes. Another class may then take the same addresses, so what
 * was read before must be checked, and what is read afterwards says nothing of earlier samples.
 */
#pragma once

#include "record/java/hotspot/vm.h"

/* A zeroed one has not looked yet. */
struct class_unloading {
    struct vm_field counter; /* at its address */
    bool counts_classes;     /* else just collections, most of which unload nothing */
    uint64_t count;

    uint32_t epoch;     /* changes whenever classes may have gone */
    uint64_t latest_ns; /* when it last saw that some had; or 0 */
};

void class_unloading_look(struct class_unloading *unloading, const struct hotspot *vm,
                          uint64_t now_ns);
