/* A JVM in a container knows its threads by other numbers than we do. */
#pragma once

#include "common/base/id_map.h"

/* Fill in the pid, and leave the rest zero. */
struct outer_tids {
    uint32_t pid;

    /* Private. */
    uint32_t inner_pid;
    uint64_t listed_ns;
    struct id_map by_inner;
};

void outer_tids_deinit(struct outer_tids *tids);
/* 0 if it is not known. */
uint32_t outer_tid_of(struct outer_tids *tids, uint32_t inner_tid);
