#include "record/drops/net_namespaces.h"

#include <sys/stat.h>
#include <unistd.h>

/* Each takes six descriptors. */
#define NAMESPACE_LIMIT 32

struct namespace_search {
    struct net_namespaces *namespaces;
    struct id_map processes;
};

void net_namespaces_deinit(struct net_namespaces *namespaces)
{
    VECTOR_EACH (each, &namespaces->all)
        net_counters_destroy(each->counters);
    vector_deinit(&namespaces->all);
}

static struct net_namespace *find(const struct net_namespaces *namespaces, uint32_t inode)
{
    VECTOR_EACH (each, &namespaces->all)
        if (each->inode == inode)
            return each;
    return NULL;
}

struct net_counters *net_namespaces_find(const struct net_namespaces *namespaces, uint32_t inode)
{
    const struct net_namespace *found = find(namespaces, inode);
    return found ? found->counters : NULL;
}

static void add(struct net_namespaces *namespaces, uint32_t inode, uint32_t tid)
{
    if (namespaces->all.count == NAMESPACE_LIMIT) {
        session_note(namespaces->session, "namespaces-left-out",
                     "the counters of only %d network namespaces were read. Record fewer "
                     "containers at once",
                     NAMESPACE_LIMIT);
        return;
    }
    struct net_counters *counters = net_counters_create(tid, namespaces->has_looked);
    if (!counters)
        return;
    vector_push(&namespaces->all, (struct net_namespace){inode, counters, true});
    CLEANUP(drop_batch_deinit) struct drop_batch before = {0};
    net_counters_read(counters, namespaces->is_traced, NULL, &before);
}

static void visit_process(void *context, uint32_t pid, uint32_t tid)
{
    struct namespace_search *search = context;
    if (id_map_intern(&search->processes, pid, tid) != tid)
        return;
    AUTO_FREE char *path = string_format("/proc/%u/ns/net", tid);
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    struct net_namespace *known = find(search->namespaces, (uint32_t)status.st_ino);
    if (known)
        known->is_in_use = true;
    else
        add(search->namespaces, (uint32_t)status.st_ino, tid);
}

/* Open files would keep a namespace, and its devices, from ending. */
static void forget_unused(struct net_namespaces *namespaces)
{
    size_t kept = 0;
    VECTOR_EACH (each, &namespaces->all) {
        if (each->is_in_use)
            namespaces->all.items[kept++] = (struct net_namespace){each->inode, each->counters};
        else
            net_counters_destroy(each->counters);
    }
    namespaces->all.count = kept;
}

void net_namespaces_update(struct net_namespaces *namespaces)
{
    const struct session_target *target = session_target(namespaces->session);
    struct namespace_search search = {namespaces};
    forget_unused(namespaces);
    if (target->kind == TARGET_SYSTEM)
        visit_process(&search, (uint32_t)getpid(), (uint32_t)getpid());
    for (size_t i = 0; !namespaces->has_looked && i < target->pids.count; i++)
        visit_process(&search, target->pids.items[i], target->pids.items[i]);
    id_map_clear(&search.processes);
    tracker_each_thread(session_tracker(namespaces->session), visit_process, &search);
    id_map_deinit(&search.processes);
    namespaces->has_looked = true;
}

void net_namespaces_read(struct net_namespaces *namespaces, struct drop_batch *batch)
{
    VECTOR_EACH (each, &namespaces->all)
        net_counters_read(each->counters, namespaces->is_traced,
                          session_tracker(namespaces->session), batch);
}
