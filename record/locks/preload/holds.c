#include "record/locks/preload/holds.h"

#include "record/runtime/preload/stacks.h"

#define ALWAYS_TIMED 64
/* A thread that spreads itself over many locks times far fewer of each one's holds. */
#define PAGE_TIMED_BUDGET 256
#define ALWAYS_TIMED_OVER_BUDGET 2
#define WEIGHT_LIMIT 512
/*
 * A hold stands for about a 64th of its page's tenth of a second. One that would claim far more is
 * an accident, such as a preemption, and says nothing of the others.
 */
#define PASSED_OVER_LIMIT_NS (10 * NS_PER_MS)

/*
 * The gap is close to geometric, with the weight as its mean. So a program that alternates long and
 * short holds is not caught in step, and the holds after a page's last timed one are not lost.
 */
static void choose_next_timed(struct shared_page *page, struct shared_use *use)
{
    const uint64_t always =
        page->timed_holds++ < PAGE_TIMED_BUDGET ? ALWAYS_TIMED : ALWAYS_TIMED_OVER_BUDGET;
    use->weight = shared_header()->time_every_hold
                      ? 1
                      : (uint16_t)MIN(1 + use->acquisitions / always, WEIGHT_LIMIT);
    use->until_timed = 1;
    if (use->weight == 1)
        return;
    self.random ^= self.random << 13;
    self.random ^= self.random >> 7;
    self.random ^= self.random << 17;
    /* Minus the binary logarithm of a random fraction, in 256ths. Its mean is 384. */
    const uint32_t exponential =
        (uint32_t)__builtin_clzll(self.random | 1) << 8 | (uint8_t)self.random;
    use->until_timed += (2U * use->weight - 1) * exponential / (2 * 384);
}

/* A recursive mutex is held from its first acquisition to its last release. */
static bool is_nested(uint64_t key)
{
    const pthread_mutex_t *mutex = (const pthread_mutex_t *)(uintptr_t)KEY_ADDRESS(key);
    return KEY_KIND(key) == LOCK_MUTEX && (mutex->__data.__kind & 3) == PTHREAD_MUTEX_RECURSIVE &&
           mutex->__data.__count > 1;
}

/* The index of the newest timed hold of the lock, or HOLD_LIMIT. */
static size_t find_hold(const struct shared_slot *slot, uint64_t key)
{
    for (size_t i = MIN(slot->hold_count, HOLD_LIMIT); i-- > 0;)
        if (slot->holds[i].key == key)
            return i;
    return HOLD_LIMIT;
}

static void forget_hold(struct shared_slot *slot, size_t index)
{
    if (index >= HOLD_LIMIT)
        return;
    const uint32_t count = MIN(slot->hold_count - 1, HOLD_LIMIT - 1);
    slot->hold_count = count;
    self.held_bits = 0;
    for (size_t i = 0; i < count; i++) {
        if (i >= index)
            slot->holds[i] = slot->holds[i + 1];
        self.held_bits |= hold_bit(slot->holds[i].key);
    }
}

static void time_hold(struct shared_slot *slot, uint64_t key, uint32_t weight)
{
    if (KEY_KIND(key) != LOCK_RWLOCK) /* an earlier hold was ended by another thread */
        forget_hold(slot, find_hold(slot, key));
    if (slot->hold_count >= HOLD_LIMIT)
        forget_hold(slot, 0);
    slot->holds[slot->hold_count++ % HOLD_LIMIT] =
        (struct timed_hold){key, system_now_ns(), weight};
    self.held_bits |= hold_bit(key);
}

void hold_begin(uint64_t key, uint32_t weight)
{
    if (latest_acquisition(key)->key == key)
        latest_acquisition(key)->tick_ns = 0;
    if ((!weight && !queue_is_busy(key)) || is_nested(key))
        return;
    if (queue_has_waiters_of(key)) {
        const uint64_t now_ns = system_now_ns();
        queue_settle(key, now_ns);
        STORE(queue_of(key)->awaited_since_ns, now_ns);
    }
    if (weight)
        time_hold(known_slot(), key, weight);
}

/*
 * On a crowded machine, woken waiters queue for a CPU while others take the lock millions of times.
 * Reading the clock inside each of those holds would itself cause contention, so their blame is
 * sampled: a hold gets the kernel's ticks that fall within it.
 */
static uint64_t tick_ns(void)
{
    return system_clock_ns(CLOCK_MONOTONIC_COARSE);
}

void note_acquired_slowly(enum standard_function_id function, uint64_t key, uint64_t site,
                          bool count_the_call)
{
    struct shared_slot *slot = thread_slot();
    if (!slot)
        return;
    slot->calls[function] += count_the_call;
    *latest_acquisition(key) = (struct acquisition){key, site};
    struct shared_page *page = page_enter(slot, function);
    if (!page)
        return;

    struct shared_use *use = page_use(page, key, site);
    use->acquisitions++;
    uint32_t weight = 0;
    if (--use->until_timed == 0) {
        weight = use->weight;
        choose_next_timed(page, use);
    }
    page_leave(slot);
    if (!weight && count_the_call && queue_has_waiters_of(key))
        *latest_acquisition(key) =
            (struct acquisition){key, site, tick_ns(), LOAD(queue_of(key)->state)};
    else if (KEY_KIND(key) != LOCK_SEMAPHORE && KEY_KIND(key) != LOCK_BARRIER)
        hold_begin(key, weight);
}

void note_call(enum standard_function_id function)
{
    struct shared_slot *slot = thread_slot();
    if (slot)
        slot->calls[function]++;
}

/* The end of a hold, from when it had waiters. A rwlock's readers do not share such a moment. */
static uint64_t awaited_part_ns(uint64_t key, uint64_t now_ns)
{
    const uint64_t since_ns =
        MAX(LOAD(queue_of(key)->awaited_since_ns), LOAD(runtime_channel->resumed_ns));
    return KEY_KIND(key) == LOCK_RWLOCK ? 0 : now_ns - MIN(now_ns, since_ns);
}

/* The awaited part, which hold_ns has so far, stands only for itself. */
static void end_timed_hold(struct shared_slot *slot, uint64_t key, struct release *release)
{
    const size_t index = find_hold(slot, key);
    if (index == HOLD_LIMIT)
        return;
    const struct timed_hold hold = slot->holds[index];
    const uint64_t resumed_ns = LOAD(runtime_channel->resumed_ns);
    const uint64_t start_ns = MAX(hold.start_ns + clock_cost_ns, resumed_ns);
    const uint64_t held_ns = release->now_ns - MIN(release->now_ns, start_ns);
    const uint64_t awaited_ns = MIN(release->hold_ns, held_ns);
    release->weight = hold.weight;
    release->hold_ns =
        held_ns + MIN((held_ns - awaited_ns) * (hold.weight - 1), PASSED_OVER_LIMIT_NS);
    forget_hold(slot, index);
}

struct release release_begin(uint64_t key)
{
    struct release release = {0};
    if (!thread_slot() || !(self.held_bits & hold_bit(key) || queue_is_busy(key)) || is_nested(key))
        return release;
    struct acquisition *latest = latest_acquisition(key);
    const bool by_ticks = latest->key == key && latest->tick_ns;
    const uint64_t ticks_ns = by_ticks ? tick_ns() - latest->tick_ns : 0;
    if (by_ticks) {
        latest->tick_ns = 0;
        if (!ticks_ns && !(self.held_bits & hold_bit(key)))
            return release;
    }
    release.now_ns = system_now_ns();
    if (queue_has_waiters_of(key)) {
        release.hold_ns = awaited_part_ns(key, release.now_ns);
        release.blame_ns = queue_settle(key, release.now_ns);
        if (by_ticks) {
            release.hold_ns = KEY_KIND(key) == LOCK_RWLOCK ? 0 : ticks_ns;
            release.blame_ns =
                queue_waited_since(key, latest->queue_state, ticks_ns, release.now_ns);
        }
        STORE(queue_of(key)->awaited_since_ns, release.now_ns);
        STORE(queue_of(key)->releaser_tid, self.runtime.tid);
    }
    end_timed_hold(known_slot(), key, &release);
    return release;
}

/* The lock is free by now, and may be gone: only its address is used. */
void release_end(const struct release *release, uint64_t key, uint64_t site)
{
    struct shared_slot *slot = release->hold_ns || release->blame_ns ? thread_slot() : NULL;
    const uint64_t counting = slot ? LOAD(shared_header()->counting) : 0;
    if (!counting)
        return;
    const uint32_t stack =
        release->blame_ns ? stack_capture(&self.runtime, site, release->now_ns) : 0;
    /* Whether the unlocking function is itself being counted does not matter. */
    struct shared_page *page = page_enter(slot, __builtin_ctzll(counting));
    if (!page)
        return;
    if (release->hold_ns)
        page_use(page, key, site)->hold_ns += release->hold_ns;
    if (release->blame_ns)
        page_add_blame(page, key, stack_in_page(&self.runtime, stack, &page->stacks),
                       tail_caller(key, site), release->blame_ns);
    page_leave(slot);
}
