/* Numbers a segment's targets, and writes the record of each that is new. */
#pragma once

#include "common/base/interner.h"
#include "common/format/io_records.h"
#include "common/format/writer.h"

/* Past the first, similar targets share a name; past the second, all of a kind do. */
#define IO_DISTINCT_TARGET_LIMIT 8192
#define IO_TARGET_LIMIT 16384

/* A zeroed one is empty. */
struct io_targets {
    struct interner keys;
    struct id_map disk_by_device;
    struct interner disk_names;
    bool has_folded;
};

void io_targets_deinit(struct io_targets *targets);
/* The target lacks its id and its disk. */
uint32_t io_targets_add(struct io_targets *targets, struct writer *writer,
                        struct io_target_record target);
