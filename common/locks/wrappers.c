#include "common/locks/wrappers.h"

/* Less than this share of a site's time does not make it serve two ends. */
#define STRAY_SHARE 100
#define MOST_WRAPPERS 8

/* A habit's own locations, from its site outwards. */
struct climb {
    struct habit *habit;
    u32_vector locations;
    uint32_t level;
    uint32_t function; /* at that level */
};

struct parting {
    struct site_finder *sites;
    uint64_t reason_ns[WAIT_REASON_COUNT];
};

/* 0 beyond the root. */
static uint32_t function_at(const struct parting *parting, const struct climb *climb, size_t level)
{
    return level < climb->locations.count
               ? site_at(parting->sites->profile, climb->locations.items[level]).function
               : 0;
}

static bool serves_several_ends(const struct climb *climbs, size_t count)
{
    uint64_t role_ns[WAIT_ROLE_COUNT] = {0}, total_ns = 0;
    for (size_t i = 0; i < count; i++) {
        role_ns[evidence_role(climbs[i].habit->evidence)] += climbs[i].habit->wait_ns;
        total_ns += climbs[i].habit->wait_ns;
    }
    size_t roles = role_ns[ROLE_CONTENTION] > 0;
    roles += role_ns[ROLE_DEPENDENCY] > total_ns / STRAY_SHARE;
    roles += role_ns[ROLE_IDLE] > total_ns / STRAY_SHARE;
    return roles > 1;
}

/*
 * Nearly all waits of their reason come through it, and they are not all for one lock. A lock of
 * the program's own making is best known by the function that takes it.
 */
static bool takes_all_waits(const struct parting *parting, const struct climb *climbs, size_t count)
{
    const struct habit_key first = climbs->habit->key;
    uint64_t total_ns = 0;
    bool one_lock = first.global != 0;
    for (size_t i = 0; i < count; i++) {
        total_ns += climbs[i].habit->wait_ns;
        if (climbs[i].habit->evidence == EVIDENCE_HANDOVER)
            return false;
        one_lock &= climbs[i].habit->key.global == first.global;
    }
    const uint64_t whole_ns = parting->reason_ns[first.reason];
    return !one_lock && first.reason != WAIT_SLEEP && first.reason != WAIT_JOIN &&
           total_ns >= whole_ns - whole_ns / STRAY_SHARE;
}

/* Returns false if they never part. Those whose stacks end early have no say, and stay. */
static bool climb_to_fork(const struct parting *parting, struct climb *climbs, size_t count)
{
    for (uint32_t steps = 1;; steps++) {
        uint32_t shared = 0;
        bool parted = false;
        for (size_t i = 0; i < count; i++) {
            const uint32_t function = function_at(parting, &climbs[i], climbs[i].level + steps);
            parted |= shared && function && function != shared;
            shared = shared ?: function;
        }
        for (size_t i = 0; parted && i < count; i++) {
            if (climbs[i].level + steps < climbs[i].locations.count)
                climbs[i].level += steps;
            climbs[i].function = function_at(parting, &climbs[i], climbs[i].level);
        }
        if (parted || !shared)
            return parted;
    }
}

static int compare_climbs(const void *left, const void *right)
{
    const struct climb *a = left, *b = right;
    return COMPARE(a->habit->key.reason, b->habit->key.reason) ?: COMPARE(a->function, b->function);
}

/* Returns whether any site moved. */
static bool part_once(const struct parting *parting, struct climb *climbs, size_t count,
                      bool is_first)
{
    bool moved = false;
    qsort(climbs, count, sizeof(*climbs), compare_climbs);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_climbs(&climbs[first], &climbs[end]) == 0)
            end++;
        if (serves_several_ends(climbs + first, end - first) ||
            (is_first && takes_all_waits(parting, climbs + first, end - first)))
            moved |= climb_to_fork(parting, climbs + first, end - first);
    }
    return moved;
}

static struct climb begin_climb(const struct parting *parting, struct habit *habit)
{
    struct climb climb = {habit};
    AUTO_VECTOR u32_vector locations = {0};
    stack_locations(parting->sites->profile, habit->key.stack, &locations);
    for (size_t i = locations.count; i-- > 0;)
        if (site_is_own(parting->sites, locations.items[i]))
            vector_push(&climb.locations, locations.items[i]);
    climb.function = function_at(parting, &climb, 0);
    return climb;
}

/* The JDK's own code is all the wrapping that those have. */
static bool takes_java_lock(const struct profile *profile, const struct habit *habit)
{
    const uint32_t function = site_at(profile, habit->site).function;
    return (habit->key.global || habit->sign.lock == RUNTIME_LOCK_MONITOR) &&
           profile->functions.items[function].language == LANGUAGE_JAVA;
}

void step_over_wrappers(struct habits *habits, struct site_finder *sites)
{
    struct parting parting = {sites};
    AUTO_VECTOR VECTOR(struct climb) climbs = {0};
    VECTOR_EACH (habit, &habits->habits) {
        if (!site_is_own(sites, habit->site) || takes_java_lock(sites->profile, habit))
            continue;
        parting.reason_ns[habit->key.reason] += habit->wait_ns;
        vector_push(&climbs, begin_climb(&parting, habit));
    }
    for (size_t round = 0; climbs.count && round < MOST_WRAPPERS; round++)
        if (!part_once(&parting, climbs.items, climbs.count, round == 0))
            break;
    VECTOR_EACH (climb, &climbs) {
        if (climb->level) {
            climb->habit->site = climb->locations.items[climb->level];
            site_finder_place(sites, climb->habit->key.stack, climb->habit->site);
        }
        vector_deinit(&climb->locations);
    }
}
