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

    uint32_t epoch; /* changes whenever classes may have gone */
    uint64_t epoch_start_ns;
    uint64_t latest_ns; /* when it last saw that some had; or 0 */
};

void class_unloading_look(struct class_unloading *unloading, const struct hotspot *vm,
                          uint64_t now_ns);

/*
 * The epoch for which a check holds that a sample of this time prompted. An unloaded class stays
 * intact until its room is taken, so only a sample from within the epoch shows that it still lives.
 */
static inline uint32_t class_unloading_epoch_at(const struct class_unloading *unloading,
                                                uint64_t sample_ns)
{
    return unloading->epoch - (sample_ns < unloading->epoch_start_ns);
}
