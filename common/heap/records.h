/* Filling a heap_usage: from krecord's records, or from the sample types of another tool. */
#pragma once

#include "common/heap/usage.h"
#include "common/profile/passes.h"

/* Adds it to the heap of this index, and applies the filters. */
struct heap_site *heap_add_site(struct heap_usage *usage, uint32_t heap, struct heap_site site);

void heap_read_records(struct heap_usage *usage);
/* The enum heap_measured of its sample types. */
uint32_t heap_imports(const struct profile *profile);
void heap_read_imported(struct heap_usage *usage);

/* Steps through a record's changes. Set the first three, and zero the rest. */
struct change_walk {
    const struct heap_usage *usage;
    const struct input *input;
    const struct heap_changes_record *record;
    size_t position;
    uint64_t site_id;

    const struct heap_change *change;
    uint32_t site; /* an index */
};

/* Passes over those whose site was never defined, or is SELECTION_OUT. False at the end. */
bool change_walk_next(struct change_walk *walk);
