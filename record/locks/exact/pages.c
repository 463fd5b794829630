#include "record/locks/exact/pages.h"

static const struct shared_slot *slot_of(const struct page_reader *reader)
{
    return (const struct shared_slot *)reader->owner->slot;
}

static const struct standard_function *function_at(size_t function)
{
    static const struct standard_function critical = {"omp critical", LOCK_MUTEX, WAIT_LOCK};
    return function == CALL_OMP_CRITICAL ? &critical : &standard_functions[function];
}

static struct lock_ref lock_of(const struct page_reader *reader, uint64_t key, uint16_t life)
{
    if (!key)
        return (struct lock_ref){0};
    return (struct lock_ref){reader->owner->pid,
                             KEY_KIND(key) == KIND_CRITICAL ? LOCK_MUTEX : KEY_KIND(key),
                             KEY_ADDRESS(key) ? KEY_ADDRESS(key) : LOCK_ADDRESS_OTHER, life};
}

static uint32_t function_id(const struct page_reader *reader, size_t function)
{
    return ledger_function(reader->ledger, function_at(function)->name, false);
}

static enum wait_timeout timeout_of(size_t function)
{
    const struct standard_function *standard = function_at(function);
    const bool timed = standard->reason == WAIT_SLEEP || strstr(standard->name, "timed") ||
                       strstr(standard->name, "_clock");
    return timed ? TIMEOUT_SET : TIMEOUT_NONE;
}

static void set_ending(struct page_reader *reader, struct ledger_wait *wait,
                       struct shared_waker waker, bool expired)
{
    wait->waker = expired ? (struct waker){WAKER_TIMER}
                          : signallers_find(reader->signallers, reader->owner->pid, waker);
    if (expired)
        wait->manner.timeout = TIMEOUT_EXPIRED;
}

/* A signaller is blamed for the whole wait that it ends. The holders of locks book their own blame.
 */
static uint64_t blame_of_waker(const struct ledger_wait *wait)
{
    return wait->waker.stack ? wait->times.wait_ns : 0;
}

static struct ledger_wait wait_of(struct page_reader *reader, size_t function, struct lock_ref lock,
                                  uint32_t stack, uint64_t wait_ns)
{
    const bool spins = function_at(function)->kind == LOCK_SPINLOCK;
    reader->blocked_ns += spins ? 0 : wait_ns;
    return (struct ledger_wait){.reason = function_at(function)->reason,
                                .lock = lock,
                                .function = function_id(reader, function),
                                .thread = reader->owner->thread,
                                .stack = stack,
                                .manner.timeout = timeout_of(function),
                                .times = {.wait_ns = wait_ns, .spin_ns = spins ? wait_ns : 0}};
}

static void read_long_wait(struct page_reader *reader, struct return_stacks *stacks,
                           struct shared_long_wait shared)
{
    if (shared.function >= COUNTED_FUNCTION_COUNT)
        return;
    struct ledger_wait wait =
        wait_of(reader, shared.function, lock_of(reader, shared.key, shared.life),
                return_stacks_in_page(stacks, shared.stack, 0), shared.wait_ns);
    wait.start_ns = session_time_ns(reader->session, shared.start_ns);
    set_ending(reader, &wait, shared.waker, shared.expired);
    const struct wake wake = {NOT_MEASURED, wait.waker.thread, wait.waker.stack,
                              blame_of_waker(&wait)};
    wait.wakes = &wake;
    wait.wake_count = wake.thread != 0;
    ledger_add_wait(reader->ledger, &wait);
}

static void read_sum(struct page_reader *reader, struct return_stacks *stacks,
                     struct shared_sum sum)
{
    if (!sum.count || sum.function > SUM_OF_BLAME)
        return;
    const uint32_t stack =
        return_stacks_in_page(stacks, sum.stack, sum.function == SUM_OF_BLAME ? sum.leaf : 0);
    if (sum.function == SUM_OF_BLAME && !sum.key) {
        signallers_learn_stack(reader->signallers, reader->owner->pid, sum.waker.mark, stack);
        return;
    }
    if (sum.function == SUM_OF_BLAME) {
        ledger_add_blame(reader->ledger,
                         &(struct ledger_blame){lock_of(reader, sum.key, sum.life),
                                                .holder_stack = stack, .blame_ns = sum.total_ns});
        return;
    }
    uint64_t buckets[WAIT_BUCKET_COUNT] = {0};
    buckets[wait_bucket(sum.total_ns / sum.count)] = sum.count;
    struct ledger_wait wait =
        wait_of(reader, sum.function, lock_of(reader, sum.key, sum.life), stack, sum.total_ns);
    set_ending(reader, &wait, sum.waker, sum.expired);
    ledger_add_waits(reader->ledger, &wait, sum.count, sum.longest_ns, buckets);
    if (blame_of_waker(&wait))
        ledger_add_blame(reader->ledger, &(struct ledger_blame){wait.lock, wait.thread, stack,
                                                                wait.waker.stack, sum.total_ns});
    reader->folded |= wait.lock.address == LOCK_ADDRESS_OTHER;
}

static void read_overflow(struct page_reader *reader, const struct shared_page *page,
                          size_t function)
{
    const struct shared_sum rest = SNAPSHOT(page->other_sums[function]);
    if (!rest.count)
        return;
    struct ledger_wait wait =
        wait_of(reader, function, lock_of(reader, function_at(function)->kind, 0), STACK_EMPTY,
                rest.total_ns);
    wait.manner.timeout = TIMEOUT_UNKNOWN;
    ledger_add_waits(reader->ledger, &wait, rest.count, rest.longest_ns, NULL);
    reader->folded = true;
}

static void read_use(struct page_reader *reader, uint64_t key, struct shared_use use)
{
    if (!use.acquisitions && !use.hold_ns)
        return;
    const uint32_t stack =
        return_stacks_site(&(struct return_stacks){reader->owner}, use.first_site);
    ledger_add_use(reader->ledger, lock_of(reader, key, use.life), reader->owner->thread, stack,
                   use.acquisitions, use.hold_ns);
    reader->folded |= !KEY_ADDRESS(key);
}

void page_read(struct page_reader *reader, const struct shared_page *page)
{
    CLEANUP(return_stacks_deinit)
    struct return_stacks stacks = {reader->owner, &page->stacks};
    for (size_t i = 0, count = count_up_to(&page->long_wait_count, LONG_WAIT_LIMIT); i < count; i++)
        read_long_wait(reader, &stacks, SNAPSHOT(page->long_waits[i]));
    for (size_t i = 0, count = count_up_to(&page->sum_count, SUM_LIMIT); i < count; i++)
        read_sum(reader, &stacks, SNAPSHOT(page->sums[LOAD(page->filled_sums[i]) % SUM_LIMIT]));
    for (size_t i = 0, count = count_up_to(&page->use_count, USE_LIMIT); i < count; i++) {
        const struct shared_use use = SNAPSHOT(page->uses[LOAD(page->filled_uses[i]) % USE_LIMIT]);
        read_use(reader, use.key, use);
    }
    for (size_t kind = 0; kind < ARRAY_COUNT(page->other_uses); kind++)
        read_use(reader, kind, SNAPSHOT(page->other_uses[kind]));
    for (size_t function = 0; function < COUNTED_FUNCTION_COUNT; function++)
        read_overflow(reader, page, function);
}

/* Only what was filled, so that the rest is never given memory. */
void page_clear(struct shared_page *page)
{
    for (size_t i = 0, count = count_up_to(&page->sum_count, SUM_LIMIT); i < count; i++)
        page->sums[LOAD(page->filled_sums[i]) % SUM_LIMIT] = (struct shared_sum){0};
    for (size_t i = 0, count = count_up_to(&page->use_count, USE_LIMIT); i < count; i++)
        page->uses[LOAD(page->filled_uses[i]) % USE_LIMIT] = (struct shared_use){0};
    memset(page, 0, offsetof(struct shared_page, filled_uses));
    page_stacks_clear(&page->stacks);
}

void calls_read(struct page_reader *reader, uint64_t functions, uint64_t *seen)
{
    for (size_t i = 0; i < COUNTED_FUNCTION_COUNT; i++) {
        const uint64_t calls = LOAD(slot_of(reader)->calls[i]);
        if (calls > seen[i] && functions >> i & 1)
            ledger_add_calls(reader->ledger,
                             (struct call_tally){function_id(reader, i), reader->owner->thread, 0,
                                                 calls - seen[i], NOT_MEASURED});
        seen[i] = calls;
    }
}

static void read_open_wait(struct page_reader *reader, const struct shared_slot *slot,
                           uint64_t from_ns, uint64_t to_ns)
{
    const uint64_t clock_ns = LOAD_ACQUIRE(slot->open.start_ns);
    const struct open_wait open = SNAPSHOT(slot->open);
    if (!clock_ns || open.function >= COUNTED_FUNCTION_COUNT)
        return;
    const uint64_t start_ns = MAX(from_ns, session_time_ns(reader->session, clock_ns));
    if (start_ns >= to_ns)
        return;
    const uint32_t stack =
        return_stacks_captured(&(struct return_stacks){reader->owner}, open.known_stack);
    struct ledger_wait wait = wait_of(reader, open.function, lock_of(reader, open.key, open.life),
                                      stack, to_ns - start_ns);
    wait.start_ns = start_ns;
    wait.open = true;
    ledger_add_wait(reader->ledger, &wait);
}

void unfinished_read(struct page_reader *reader, uint64_t from_ns, uint64_t to_ns)
{
    const struct shared_slot *slot = slot_of(reader);
    read_open_wait(reader, slot, from_ns, to_ns);
    for (size_t i = 0, count = count_up_to(&slot->hold_count, HOLD_LIMIT); i < count; i++) {
        const struct timed_hold hold = SNAPSHOT(slot->holds[i]);
        const uint64_t start_ns = MAX(from_ns, session_time_ns(reader->session, hold.start_ns));
        if (start_ns < to_ns)
            read_use(reader, hold.key, (struct shared_use){.hold_ns = to_ns - start_ns});
    }
}

static bool blocks(size_t function)
{
    return function < COUNTED_FUNCTION_COUNT && function_at(function)->kind != LOCK_SPINLOCK;
}

/* The open wait comes first, because it may move into a page meanwhile. */
bool slot_was_blocked(struct session *session, const struct shared_slot *slot, uint64_t time_ns)
{
    const uint64_t open_ns = LOAD_ACQUIRE(slot->open.start_ns);
    if (open_ns && session_time_ns(session, open_ns) <= time_ns)
        return blocks(LOAD(slot->open.function));
    for (const struct shared_page *page = slot->pages; page < slot->pages + 2; page++) {
        for (size_t i = count_up_to(&page->long_wait_count, LONG_WAIT_LIMIT); i-- > 0;) {
            const struct shared_long_wait wait = SNAPSHOT(page->long_waits[i]);
            if (time_ns - session_time_ns(session, wait.start_ns) < wait.wait_ns)
                return blocks(wait.function);
        }
    }
    return false;
}
