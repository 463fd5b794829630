#include "record/bpf/roster.h"

#include "common/base/vector.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

struct roster {
    struct loaded *loaded;
    struct roster_rules *rules;   /* shared with the kernel */
    struct roster_counts *counts; /* likewise */
    u32_vector invited_pids;
};

static struct error *take_census(struct roster *roster)
{
    return loaded_iterate(roster->loaded, 1, NULL, NULL);
}

static struct error *load(struct roster *roster)
{
    TRY(loaded_create(OBJECT_ROSTER, NULL, &roster->loaded));
    TRY(loaded_share(roster->loaded, "roster_rules", (void **)&roster->rules));
    TRY(loaded_share(roster->loaded, ".bss", (void **)&roster->counts));
    roster->rules->own_pid = (uint32_t)getpid();
    return take_census(roster);
}

struct error *roster_create(struct roster **roster)
{
    *roster = NEW(struct roster);
    struct error *error = load(*roster);
    if (error)
        roster_destroy(TAKE(*roster));
    return error;
}

void roster_destroy(struct roster *roster)
{
    if (!roster)
        return;
    loaded_destroy(roster->loaded);
    vector_deinit(&roster->invited_pids);
    free(roster);
}

const struct loaded *roster_object(const struct roster *roster)
{
    return roster->loaded;
}

int roster_sample_filter(const struct roster *roster)
{
    return loaded_program_fd(roster->loaded, "filter_sample");
}

int roster_sample_watcher(const struct roster *roster)
{
    return loaded_program_fd(roster->loaded, "watch_sample");
}

struct error *roster_add_counter(struct roster *roster, uint32_t slot, uint32_t cpu, int fd)
{
    TRY(loaded_put(roster->loaded, "counters", cpu * COUNTER_LIMIT + slot, (uint32_t)fd));
    if (!roster->counts->slot_count)
        TRY(loaded_attach(roster->loaded, "count_at_switch"));
    roster->counts->slot_count = MAX(roster->counts->slot_count, slot + 1);
    return NULL;
}

uint64_t roster_counted(const struct roster *roster, uint32_t slot, uint32_t cpu)
{
    return __atomic_load_n(&roster->counts->of_cpu[cpu].sums[slot], __ATOMIC_RELAXED);
}

void roster_invite(struct roster *roster, uint32_t pid)
{
    if (!roster->invited_pids.count || *vector_last(&roster->invited_pids) != pid)
        vector_push(&roster->invited_pids, pid);
}

/* A second census finds a thread that one not yet admitted started during the first. */
static struct error *admit_invited(struct roster *roster)
{
    VECTOR_EACH (pid, &roster->invited_pids)
        TRY(loaded_put(roster->loaded, "invited", *pid, INVITED_NOW));
    TRY(take_census(roster));
    return take_census(roster);
}

/* An invitation that stayed would go to the next process with that pid. */
struct error *roster_admit(struct roster *roster)
{
    struct error *error = roster->invited_pids.count ? admit_invited(roster) : NULL;
    VECTOR_EACH (pid, &roster->invited_pids)
        loaded_remove(roster->loaded, "invited", *pid);
    roster->invited_pids.count = 0;
    return error;
}

struct error *roster_await_exec(struct roster *roster, uint32_t pid)
{
    return loaded_put(roster->loaded, "invited", pid, INVITED_FROM_EXEC);
}

void roster_trust_relay(struct roster *roster)
{
    roster->rules->is_relayed = true;
}

/* A cgroup's id is the inode number of its directory. */
struct error *roster_take_cgroup(struct roster *roster, int directory_fd)
{
    struct stat directory;
    if (fstat(directory_fd, &directory) != 0)
        return error_system(errno, "cannot identify the cgroup");
    roster->rules->cgroup_id = directory.st_ino;
    __atomic_store_n(&roster->rules->scope, ROSTER_CGROUP, __ATOMIC_RELEASE);
    return NULL;
}

void roster_take_everyone(struct roster *roster)
{
    roster->rules->scope = ROSTER_EVERYONE;
}
