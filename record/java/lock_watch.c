#include "record/java/lock_watch.h"

#include "common/base/clock.h"

/* A wait is asked about within a few ticks of its end. */
#define SIGHTING_LIMIT 512
#define FORGOTTEN_AFTER_NS (10 * NS_PER_S)
#define STUCK_AFTER_NS (300 * NS_PER_MS)
/* Finding owners takes their square. */
#define SUSPECT_LIMIT 256

struct lock_sighting {
    uint64_t from_ns, to_ns; /* it was made between these */
    struct java_lock lock;
};

struct watched_thread {
    uint32_t tid;
    uint64_t address;
    uint64_t since_ns; /* every look since then has found it at the same kind of lock */
    struct java_blocker blocker;
    VECTOR(struct lock_sighting) sightings; /* never empty */
};

void lock_watch_deinit(struct lock_watch *watch)
{
    VECTOR_EACH (thread, &watch->threads)
        vector_deinit(&thread->sightings);
    vector_deinit(&watch->threads);
    id_map_deinit(&watch->numbers);
    vector_deinit(&watch->all);
    java_blockers_deinit(&watch->blockers);
}

static void add_sighting(struct lock_watch *watch, uint64_t address, struct java_blocker blocker,
                         uint64_t from_ns)
{
    const struct lock_sighting seen = {
        from_ns, monotonic_ns(), {blocker.kind, blocker.class, blocker.name}};
    const uint32_t tid =
        outer_tid_of(watch->tids, java_thread_tid(watch->blockers.threads->vm, address));
    if (!tid)
        return;
    const uint32_t number = id_map_intern(&watch->numbers, tid, (uint32_t)watch->threads.count + 1);
    vector_resize(&watch->threads, MAX(watch->threads.count, number));
    struct watched_thread *thread = &watch->threads.items[number - 1];
    const bool goes_on = thread->sightings.count && thread->blocker.class == blocker.class &&
                         vector_last(&thread->sightings)->from_ns >= watch->previous_ns;
    thread->tid = tid;
    thread->address = address;
    thread->since_ns = goes_on ? thread->since_ns : from_ns;
    thread->blocker = blocker;
    if (thread->sightings.count == SIGHTING_LIMIT) {
        thread->sightings.count /= 2;
        memcpy(thread->sightings.items, thread->sightings.items + thread->sightings.count,
               thread->sightings.count * sizeof(seen));
    }
    vector_push(&thread->sightings, seen);
}

static void forget_old_threads(struct lock_watch *watch)
{
    for (size_t i = watch->threads.count; i-- > 0;) {
        struct watched_thread *thread = &watch->threads.items[i];
        if (vector_last(&thread->sightings)->to_ns + FORGOTTEN_AFTER_NS > watch->looked_ns)
            continue;
        const uint32_t tid = thread->tid;
        vector_deinit(&thread->sightings);
        *thread = watch->threads.items[--watch->threads.count];
        id_map_set(&watch->numbers, thread->tid, (uint32_t)i + 1);
        id_map_remove(&watch->numbers, tid);
    }
}

void lock_watch_look(struct lock_watch *watch)
{
    watch->previous_ns = watch->looked_ns;
    watch->looked_ns = monotonic_ns();
    java_threads_list(watch->blockers.threads->vm, &watch->all);
    VECTOR_EACH (address, &watch->all) {
        const uint64_t from_ns = monotonic_ns();
        struct java_blocker blocker;
        if (java_blocker_of(&watch->blockers, *address, &blocker))
            add_sighting(watch, *address, blocker, from_ns);
    }
    forget_old_threads(watch);
}

bool lock_watch_find(const struct lock_watch *watch, uint32_t tid, uint64_t from_ns, uint64_t to_ns,
                     struct java_lock *lock)
{
    const uint32_t number = id_map_get(&watch->numbers, tid);
    const struct watched_thread *thread = number ? &watch->threads.items[number - 1] : NULL;
    for (size_t i = thread ? thread->sightings.count : 0; i-- > 0;) {
        const struct lock_sighting *seen = &thread->sightings.items[i];
        if (seen->from_ns < from_ns)
            return false;
        *lock = seen->lock;
        if (seen->to_ns <= to_ns)
            return true;
    }
    return false;
}

struct suspect {
    const struct watched_thread *thread;
    const struct suspect *holder; /* or NULL */
};

static void visit_cycle_from(const struct suspect *first, java_cycle_visitor *visit, void *context)
{
    AUTO_VECTOR VECTOR(struct java_link) links = {0};
    const struct suspect *at = first;
    while (at && at->thread->tid >= first->thread->tid && links.count < SUSPECT_LIMIT) {
        vector_push(&links,
                    (struct java_link){at->thread->tid, vector_last(&at->thread->sightings)->lock});
        at = at->holder;
        if (at == first) {
            visit(context, links.items, links.count);
            return;
        }
    }
}

/* A thread that has just got its lock seems to wait for itself, so a cycle takes two. */
void lock_watch_each_cycle(struct lock_watch *watch, java_cycle_visitor *visit, void *context)
{
    AUTO_VECTOR VECTOR(struct suspect) suspects = {0};
    VECTOR_EACH (thread, &watch->threads)
        if (vector_last(&thread->sightings)->from_ns >= watch->looked_ns &&
            thread->since_ns + STUCK_AFTER_NS < watch->looked_ns && suspects.count < SUSPECT_LIMIT)
            vector_push(&suspects, (struct suspect){thread});
    VECTOR_EACH (waiter, &suspects) {
        const struct java_blocker *wanted = &waiter->thread->blocker;
        const struct suspect *peer = suspects.items;
        while (peer->thread->blocker.object != wanted->object)
            peer++;
        waiter->holder = peer->holder;
        VECTOR_EACH (other, &suspects)
            if (peer == waiter && !waiter->holder &&
                other->thread->blocker.object != wanted->object &&
                java_blocker_is_held_by(&watch->blockers, wanted, other->thread->address))
                waiter->holder = other;
    }
    VECTOR_EACH (suspect, &suspects)
        visit_cycle_from(suspect, visit, context);
}
