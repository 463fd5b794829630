#include "record/target/attach.h"

#include "common/base/clock.h"
#include "record/live/proc_text.h"
#include "record/live/process.h"

#include <errno.h>
#include <inttypes.h>

/*
 * A thread without events can only be born of one that had none, so each round leaves far fewer.
 * The limit is for targets that never stop making threads, all of which inherit by then.
 */
#define ROUND_LIMIT 6
/* Events add a few microseconds to each turn on a CPU. A short past says too little. */
#define LONG_TURN_NS NS_PER_MS
#define TELLING_PAST_NS (250 * NS_PER_MS)

enum role {
    ROLE_STRANGER = 1,
    ROLE_TARGET,
};

struct attach_round {
    bool newborn;
    size_t found_count;
    size_t opened_count;
};

void attachment_init(struct attachment *attachment, const u32_vector *pids,
                     const u32_vector *everyone)
{
    VECTOR_EACH (pid, everyone)
        id_map_set(&attachment->processes, *pid, ROLE_STRANGER);
    VECTOR_EACH (pid, pids) {
        id_map_set(&attachment->processes, *pid, ROLE_TARGET);
        vector_push(&attachment->pids, *pid);
    }
}

void attachment_deinit(struct attachment *attachment)
{
    vector_deinit(&attachment->pids);
    id_map_deinit(&attachment->processes);
    id_map_deinit(&attachment->threads);
}

bool attachment_switches_seldom(const struct attachment *attachment)
{
    uint64_t running_ns = 0, turn_count = 0;
    VECTOR_EACH (pid, &attachment->pids) {
        AUTO_VECTOR u32_vector tids = {0};
        list_threads(*pid, &tids);
        VECTOR_EACH (tid, &tids) {
            const struct proc_turns turns = proc_read_turns(*pid, *tid);
            running_ns += turns.running_ns;
            turn_count += turns.count;
        }
    }
    return running_ns >= MAX(TELLING_PAST_NS, turn_count * LONG_TURN_NS);
}

static struct error *all_exited(const struct attachment *attachment)
{
    return error_failed("cannot attach to pid %" PRIu32 ": it has exited",
                        attachment->pids.items[0]);
}

struct error *attachment_try_set(const struct attachment *attachment, struct event_set *set)
{
    VECTOR_EACH (pid, &attachment->pids) {
        AUTO_VECTOR u32_vector tids = {0};
        list_threads(*pid, &tids);
        VECTOR_EACH (tid, &tids) {
            struct error *error = hub_try_set(set, (struct event_site){.pid = *pid, .tid = *tid});
            if (!error || error->system_code != ESRCH)
                return error;
            error_destroy(error);
        }
    }
    return all_exited(attachment);
}

/* A parent that is itself new may be listed after its child, which then waits for the next round.
 */
static void adopt_children(struct attachment *attachment)
{
    AUTO_VECTOR u32_vector everyone = {0};
    list_processes(&everyone);
    VECTOR_EACH (pid, &everyone) {
        struct process_stat stat;
        if (id_map_get(&attachment->processes, *pid) || !process_read_stat(*pid, &stat))
            continue;
        const uint32_t role = id_map_get(&attachment->processes, stat.parent_pid);
        if (role)
            id_map_set(&attachment->processes, *pid, role);
        if (role == ROLE_TARGET)
            vector_push(&attachment->pids, *pid);
    }
}

/* A child may have run a setuid program, which would have ended inherited events as well. */
static bool is_harmless(const struct error *error, const struct attach_round *round)
{
    return error->system_code == ESRCH || (round->newborn && error->system_code == EACCES);
}

static struct error *visit_process(struct attachment *attachment, struct hub *hub, uint32_t pid,
                                   struct attach_round *round)
{
    AUTO_VECTOR u32_vector tids = {0};
    list_threads(pid, &tids);
    VECTOR_EACH (tid, &tids) {
        if (id_map_get(&attachment->threads, *tid))
            continue;
        id_map_set(&attachment->threads, *tid, true);
        const struct event_site site = {.pid = pid, .tid = *tid};
        AUTO_ERROR struct error *error = hub_open_all(hub, site, round->newborn);
        if (error && !is_harmless(error, round))
            return TAKE(error);
        round->found_count++;
        round->opened_count += !error;
    }
    return NULL;
}

static struct error *run_round(struct attachment *attachment, struct hub *hub,
                               struct attach_round *round)
{
    if (round->newborn)
        adopt_children(attachment);
    VECTOR_EACH (pid, &attachment->pids)
        TRY(visit_process(attachment, hub, *pid, round));
    return hub_admit_processes(hub);
}

struct error *attachment_open(struct attachment *attachment, struct hub *hub)
{
    size_t opened_count = 0;
    for (uint32_t number = 0; number < ROUND_LIMIT; number++) {
        struct attach_round round = {.newborn = number > 0 || attachment->may_have_events};
        TRY(run_round(attachment, hub, &round));
        opened_count += round.opened_count;
        if (!round.found_count)
            break;
    }
    return opened_count ? NULL : all_exited(attachment);
}

struct error *attachment_catch_up(struct attachment *attachment, struct hub *hub)
{
    return run_round(attachment, hub, &(struct attach_round){.newborn = true});
}
