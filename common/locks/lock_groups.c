#include "common/locks/lock_groups.h"

#include "common/base/text.h"
#include "common/locks/functions.h"
#include "common/render/short_name.h"

#define NAME_CELLS 60

/* What may become a group. Those that share a lock are joined, under the costliest. */
struct seed {
    uint32_t leader; /* its own index, if it leads */
    uint32_t habit;  /* the costliest */
    uint64_t wait_ns;
    uint32_t group;
};

struct lock_grouping {
    struct habits *habits;
    struct lock_catalog *catalog;
    struct interner keys; /* of the seeds */
    VECTOR(struct seed) seeds;
    struct id_map namesakes;
    struct id_map gils; /* by pid */
};

/* Contention is shown among the locks even if it is through a pipe or a signal. */
static bool is_grouped(const struct habit *habit)
{
    return habit_has_lock(habit) || evidence_role(habit->evidence) == ROLE_CONTENTION;
}

static struct seed *leader_of(const struct lock_grouping *grouping, uint32_t seed)
{
    struct seed *seeds = grouping->seeds.items;
    while (seeds[seed].leader != seed)
        seed = seeds[seed].leader = seeds[seeds[seed].leader].leader;
    return &seeds[seed];
}

/* Until the groups are made, a habit's `group` is its seed. */
static void sow(struct lock_grouping *grouping, uint32_t index)
{
    struct habit *all = grouping->habits->habits.items, *habit = &all[index];
    const bool is_gil = habit->sign.lock == RUNTIME_LOCK_GIL;
    const uint32_t function = site_at(grouping->catalog->profile, habit->site).function;
    const uint32_t key[] = {
        evidence_role(habit->evidence),
        habit->key.kind == LOCK_MONITOR ? RUNTIME_LOCK_MONITOR : habit->sign.lock,
        is_gil                  ? 0
        : habit_has_lock(habit) ? habit->key.kind
                                : LOCK_KIND_COUNT,
        is_gil ? 0 : habit->key.global, is_gil || habit->key.global ? 0 : function};
    habit->group = interner_add(&grouping->keys, key, sizeof(key)) - 1;
    if (habit->group == grouping->seeds.count)
        vector_push(&grouping->seeds, (struct seed){habit->group, index});
    struct seed *seed = &grouping->seeds.items[habit->group];
    seed->wait_ns += habit->wait_ns;
    if (habit->wait_ns > all[seed->habit].wait_ns)
        seed->habit = index;
}

static void join(const struct lock_grouping *grouping, const struct habit *one,
                 const struct habit *other)
{
    struct seed *a = leader_of(grouping, one->group), *b = leader_of(grouping, other->group);
    if (a == b || evidence_role(one->evidence) != evidence_role(other->evidence))
        return;
    struct seed *leader = a->wait_ns >= b->wait_ns ? a : b, *led = leader == a ? b : a;
    led->leader = leader->leader;
    leader->wait_ns += led->wait_ns;
}

/* Functions that wait at one address during the same time wait for the same lock. */
static void join_sharers(const struct lock_grouping *grouping)
{
    const struct habits *habits = grouping->habits;
    const struct habit_lock *costliest = NULL;
    VECTOR_EACH (use, &habits->locks) {
        const struct lock_identity *lock = &grouping->catalog->locks.items[use->lock];
        if (lock->is_global || !lock->address || !habit_has_lock(&habits->habits.items[use->habit]))
            continue;
        if (!costliest || costliest->lock != use->lock)
            costliest = use;
        else if (grouping->catalog->measures & MEASURES_LOCK_LIVES ||
                 (use->from_ns < costliest->to_ns && costliest->from_ns < use->to_ns))
            join(grouping, &habits->habits.items[costliest->habit],
                 &habits->habits.items[use->habit]);
    }
}

/* In stripped code, the nearest caller with a name says more than an offset. */
static void append_place(struct buffer *name, struct lock_catalog *catalog, uint32_t stack)
{
    const struct profile *profile = catalog->profile;
    const uint32_t function = site_at(profile, site_of_stack(&catalog->sites, stack)).function;
    const uint32_t named = named_function_of(&catalog->sites, stack) ?: function;
    AUTO_BUFFER struct buffer bare = {0};
    bare_name_append(&bare, profile->functions.items[named].name);
    buffer_append_string(name, named == function ? " in " : " under ");
    short_name_append(name, buffer_string(&bare), NAME_CELLS);
}

/* A stripped global is called after its module, like "server+0x4040". */
static bool is_stripped(struct lock_catalog *catalog, const char *name, uint32_t stack)
{
    const uint32_t site = site_of_stack(&catalog->sites, stack);
    if (named_function_of(&catalog->sites, stack) == site_at(catalog->profile, site).function)
        return false;
    VECTOR_EACH (module, &catalog->profile->modules)
        if (*module->name && string_starts_with(name, module->name) &&
            string_starts_with(name + strlen(module->name), "+0x"))
            return true;
    return false;
}

static void append_name(struct buffer *name, struct lock_catalog *catalog,
                        const struct lock_group *group, uint32_t global, uint32_t stack)
{
    const char *known = runtime_lock_name(group->runtime_lock);
    const char *symbol = global ? catalog->locks.items[global].name : NULL;
    buffer_append_string(name, known ?: symbol ?: group->kind);
    if (group->runtime_lock == RUNTIME_LOCK_GIL || group->runtime_lock == RUNTIME_LOCK_MONITOR)
        return;
    if (symbol && !known
            ? is_stripped(catalog, symbol, stack) && named_function_of(&catalog->sites, stack)
            : site_of_stack(&catalog->sites, stack) != 0)
        append_place(name, catalog, stack);
}

static uint32_t add_group(struct lock_grouping *grouping, struct lock_group group, uint32_t global,
                          uint32_t stack)
{
    struct lock_catalog *catalog = grouping->catalog;
    AUTO_BUFFER struct buffer name = {0};
    append_name(&name, catalog, &group, global, stack);
    group.name = interner_string(&catalog->strings, buffer_string(&name));
    const uint32_t namesakes = id_map_get(&grouping->namesakes, (uintptr_t)group.name) + 1;
    id_map_set(&grouping->namesakes, (uintptr_t)group.name, namesakes);
    if (namesakes > 1 && (!global || group.runtime_lock)) {
        buffer_printf(&name, " #%u", namesakes);
        group.name = interner_string(&catalog->strings, buffer_string(&name));
    }
    vector_push(&catalog->groups, group);
    return (uint32_t)catalog->groups.count - 1;
}

static int compare_seeds(const void *left, const void *right)
{
    const struct seed *a = left, *b = right;
    return COMPARE(b->wait_ns, a->wait_ns) ?: COMPARE(a->leader, b->leader);
}

/* From the costliest, which so gets the plainest name. */
static void make_groups(struct lock_grouping *grouping)
{
    AUTO_VECTOR VECTOR(struct seed) leaders = {0};
    for (uint32_t i = 0; i < grouping->seeds.count; i++)
        if (grouping->seeds.items[i].leader == i)
            vector_push(&leaders, grouping->seeds.items[i]);
    vector_sort(&leaders, compare_seeds);
    VECTOR_EACH (seed, &leaders) {
        const struct habit *habit = &grouping->habits->habits.items[seed->habit];
        const bool has_class = habit->key.kind == LOCK_MONITOR && habit->key.global;
        const struct lock_group group = {
            .kind = habit_has_lock(habit) ? lock_kind_name(habit->key.kind) : "event",
            .evidence = habit->evidence,
            .runtime_lock = has_class ? 0 : habit->sign.lock,
        };
        grouping->seeds.items[seed->leader].group =
            add_group(grouping, group, habit->key.global, habit->key.stack);
    }
}

/* The lock keeps its id in its costliest group. What has no lock gets one that bears its group's
 * name. */
static void place_lock(struct lock_catalog *catalog, uint32_t lock, const struct habit *habit)
{
    const uint64_t key = key_pair(lock, habit->group);
    if (!habit->group || id_map_get(&catalog->locks_in_groups, key))
        return;
    if (!lock || catalog->locks.items[lock].group) {
        struct lock_identity twin = catalog->locks.items[lock];
        twin.first_stack = habit->key.stack;
        twin.is_event = !habit_has_lock(habit);
        if (twin.is_event)
            twin.name = catalog->groups.items[habit->group].name;
        lock = (uint32_t)catalog->locks.count;
        vector_push(&catalog->locks, twin);
        catalog_name_after(catalog, lock, habit->site);
    }
    catalog->locks.items[lock].group = habit->group;
    id_map_set(&catalog->locks_in_groups, key, lock);
}

/* A process's GIL is two conditions and their mutexes. It is shown as one lock, the condition. */
static void place_part_of_gil(struct lock_grouping *grouping, uint32_t lock,
                              const struct habit *habit)
{
    struct lock_catalog *catalog = grouping->catalog;
    struct lock_identity part = catalog->locks.items[lock];
    part.name = runtime_lock_name(RUNTIME_LOCK_GIL);
    part.is_global = true;
    part.group = habit->group;
    const uint32_t whole = id_map_intern(&grouping->gils, key_pair(habit->group, part.pid),
                                         (uint32_t)catalog->locks.count);
    if (whole == catalog->locks.count)
        vector_push(&catalog->locks, part);
    struct lock_identity *known = &catalog->locks.items[whole];
    if (part.kind == LOCK_COND && (known->kind != LOCK_COND || part.address < known->address))
        *known = part;
    id_map_set(&catalog->locks_in_groups, key_pair(lock, habit->group), whole);
}

/* Exact mode also knows the locks for which nobody waited. */
static void place_uncontended(struct lock_grouping *grouping, uint32_t index)
{
    struct lock_catalog *catalog = grouping->catalog;
    struct lock_identity *lock = &catalog->locks.items[index];
    const uint32_t site = site_of_stack(&catalog->sites, lock->first_stack);
    const bool excludes = lock_kind_excludes(lock->kind);
    const uint32_t global = lock->is_global ? index : 0;
    const uint32_t key[] = {excludes ? ROLE_CONTENTION : ROLE_UNKNOWN, RUNTIME_LOCK_NONE,
                            lock->kind, global,
                            global ? 0 : site_at(catalog->profile, site).function};
    const uint32_t seed = interner_add(&grouping->keys, key, sizeof(key)) - 1;
    if (seed == grouping->seeds.count) {
        const struct lock_group group = {.kind = lock_kind_name(lock->kind),
                                         .evidence = excludes ? EVIDENCE_EXCLUSION : EVIDENCE_NONE};
        vector_push(
            &grouping->seeds,
            (struct seed){seed, .group = add_group(grouping, group, global, lock->first_stack)});
    }
    lock->group = leader_of(grouping, seed)->group;
}

void group_locks(struct habits *habits, struct lock_catalog *catalog)
{
    struct lock_grouping grouping = {habits, catalog};
    vector_reserve(&grouping.seeds, 1 + habits->habits.count);
    for (uint32_t i = 0; i < habits->habits.count; i++)
        if (is_grouped(&habits->habits.items[i]))
            sow(&grouping, i);
    join_sharers(&grouping);
    make_groups(&grouping);
    VECTOR_EACH (habit, &habits->habits) {
        habit->group = is_grouped(habit) ? leader_of(&grouping, habit->group)->group : 0;
        vector_push(&catalog->verdicts, (struct habit_verdict){habit->evidence, habit->group});
    }
    VECTOR_EACH (use, &habits->locks) {
        const struct habit *habit = &habits->habits.items[use->habit];
        if (catalog->groups.items[habit->group].runtime_lock == RUNTIME_LOCK_GIL)
            place_part_of_gil(&grouping, use->lock, habit);
        else
            place_lock(catalog, use->lock, habit);
    }
    for (uint32_t i = 1; i < catalog->locks.count; i++)
        if (!catalog->locks.items[i].group)
            place_uncontended(&grouping, i);
    interner_deinit(&grouping.keys);
    vector_deinit(&grouping.seeds);
    id_map_deinit(&grouping.namesakes);
    id_map_deinit(&grouping.gils);
}
