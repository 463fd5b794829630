#include "record/java/tids.h"

#include "common/base/clock.h"
#include "record/live/proc_text.h"
#include "record/live/process.h"

#define LISTING_INTERVAL_NS (100 * NS_PER_MS)

void outer_tids_deinit(struct outer_tids *tids)
{
    id_map_deinit(&tids->by_inner);
}

static void list_anew(struct outer_tids *tids)
{
    AUTO_VECTOR u32_vector outer = {0};
    struct proc_status status;
    list_threads(tids->pid, &outer);
    if (outer.count)
        id_map_clear(&tids->by_inner);
    VECTOR_EACH (tid, &outer)
        if (proc_read_status(*tid, &status))
            id_map_set(&tids->by_inner, status.inner_tid, *tid);
    tids->listed_ns = monotonic_ns();
}

uint32_t outer_tid_of(struct outer_tids *tids, uint32_t inner_tid)
{
    struct proc_status status;
    if (!tids->inner_pid && proc_read_status(tids->pid, &status))
        tids->inner_pid = status.inner_pid;
    if (tids->inner_pid == tids->pid)
        return inner_tid;
    if (!id_map_get(&tids->by_inner, inner_tid) &&
        monotonic_ns() - tids->listed_ns > LISTING_INTERVAL_NS)
        list_anew(tids);
    return id_map_get(&tids->by_inner, inner_tid);
}
