/*
 * Which heap block an address lay in. With --heap a process keeps a table of the blocks that are
 * counted, and that is copied from it every so often, at no cost to its allocations. An access
 * belongs to a block that was there, with the same size and site, both before and after it.
 */
#pragma once

#include "common/accesses/sink.h"
#include "record/heap/ledgers.h"
#include "record/heap/preload/shared.h"

struct block_census {
    uint32_t pid;
    uint64_t started_ns;               /* of its ledger, which an exec replaces */
    VECTOR(struct table_entry) blocks; /* by address */
};
typedef VECTOR(struct block_census) census_vector;

/* Set the ledgers, and zero the rest. */
struct block_finder {
    struct ledgers *ledgers;
    census_vector last; /* of the processes that had accesses then */
    uint64_t due_ns;    /* large tables are copied less often */
};

void block_finder_deinit(struct block_finder *finder);
/* For all that are pending, which must have come since the last call. */
void block_finder_apply(struct block_finder *finder, struct access_sink *sink, uint64_t time_ns);
