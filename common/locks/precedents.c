#include "common/locks/precedents.h"

/* So many of its own functions are more than a program's wrappers. */
#define TELLING_DEPTH 4

/* Waits for one global in one function are alike, and so are those of one call path. */
static uint64_t likeness(const struct profile *profile, const struct habit *habit, bool by_site)
{
    const uint32_t function = site_at(profile, habit->site).function;
    const uint32_t key[] = {habit->key.reason, habit->key.kind, habit->key.global,
                            by_site || habit->key.global ? function : habit->path};
    return hash_bytes(key, sizeof(key));
}

/* Whether the path was cut short, and what is left of it is enough to know it for the whole one. */
static bool is_end_of(const struct call_paths *paths, uint32_t cut, uint32_t whole)
{
    const struct call_path *all = paths->paths.items;
    if (all[cut].own_depth < TELLING_DEPTH)
        return false;
    for (; cut && all[cut].function == all[whole].function; cut = all[cut].parent)
        whole = all[whole].parent;
    return all[cut].function == FUNCTION_TRUNCATED;
}

/* A site may be a wrapper for waits of every sort, so there only contention in one work spreads. */
static bool follows(const struct call_paths *paths, const struct habit *habit,
                    const struct habit *precedent, bool by_site)
{
    const bool contends = evidence_role(precedent->evidence) == ROLE_CONTENTION;
    const bool is_cut = by_site && is_end_of(paths, habit->path, precedent->path);
    /* Peers are known by their stacks, so to a cut one they look like producers. */
    const bool is_weak = habit->evidence == EVIDENCE_NEVER_WOKEN ||
                         habit->evidence == EVIDENCE_LIFELONG ||
                         (is_cut && habit->evidence == EVIDENCE_PRODUCER);
    if (precedent->count < habit->count || (habit->evidence && !(is_weak && contends)))
        return false;
    return !by_site || is_cut ||
           (contends && precedent->work &&
            path_fork(paths, precedent->work, habit->path) == precedent->work);
}

static void spread(const struct circumstances *circumstances, bool by_site)
{
    const struct profile *profile = circumstances->paths.sites->profile;
    const struct habits *habits = circumstances->habits;
    CLEANUP(id_map_deinit) struct id_map precedents = {0};
    struct habit *all = habits->habits.items;
    for (uint32_t i = 0; i < habits->habits.count; i++) {
        const uint64_t key = likeness(profile, &all[i], by_site);
        const uint32_t best = id_map_get(&precedents, key);
        if (all[i].evidence && !evidence_is_told(all[i].evidence) && all[i].site &&
            (!best || all[i].count > all[best - 1].count))
            id_map_set(&precedents, key, i + 1);
    }
    VECTOR_EACH (habit, &habits->habits) {
        const uint32_t best = id_map_get(&precedents, likeness(profile, habit, by_site));
        if (best && follows(&circumstances->paths, habit, &all[best - 1], by_site))
            habit->evidence = all[best - 1].evidence;
    }
}

void follow_precedents(const struct circumstances *circumstances)
{
    spread(circumstances, false);
    spread(circumstances, true);
}
