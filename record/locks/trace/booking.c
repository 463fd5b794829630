#include "record/locks/trace/booking.h"

#define UNREAD_NS (250 * NS_PER_MS)

void booking_deinit(struct booking *booking)
{
    java_waits_deinit(&booking->java);
    vector_deinit(&booking->unexplained);
    id_map_deinit(&booking->unexplained_by_thread);
}

static void keep_unexplained(struct booking *booking, const struct ledger_wait *wait)
{
    const uint32_t number = id_map_intern(&booking->unexplained_by_thread, wait->thread,
                                          (uint32_t)booking->unexplained.count + 1);
    if (number > booking->unexplained.count)
        vector_push(&booking->unexplained, (struct unexplained){wait->thread});
    booking->unexplained.items[number - 1].waited_ns += wait->times.wait_ns;
}

static void book_wait(void *context, const struct ledger_wait *wait)
{
    struct booking *booking = context;
    if (booking->exact && wait->reason != WAIT_RUNQUEUE && wait->reason != WAIT_IO) {
        keep_unexplained(booking, wait);
    } else if (booking->narrowed && !wait->function) {
        struct ledger_wait without_lock = *wait;
        without_lock.lock = (struct lock_ref){0};
        ledger_add_wait(booking->ledger, &without_lock);
    } else if (!java_waits_book(&booking->java, wait)) {
        ledger_add_wait(booking->ledger, wait);
    }
}

/* None of these slept in a futex call, as one for a lock of Java does. Exact mode has no sums. */
static void book_waits(void *context, const struct ledger_wait *sum,
                       const struct wait_lengths *lengths)
{
    const struct booking *booking = context;
    struct ledger_wait booked = *sum;
    if (booking->narrowed && !sum->function)
        booked.lock = (struct lock_ref){0};
    ledger_add_waits(booking->ledger, &booked, lengths->count, lengths->longest_ns,
                     lengths->buckets);
}

static void book_blame(void *context, const struct ledger_blame *blame)
{
    struct booking *booking = context;
    if (blame->lock.address && !java_waits_cover(&booking->java, blame))
        ledger_add_blame(booking->ledger, blame);
}

static void book_span(void *context, const struct thread_span *span)
{
    ledger_add_span(((const struct booking *)context)->ledger, span);
}

static void book_hold(void *context, struct lock_ref lock, uint32_t thread, uint64_t hold_ns)
{
    const struct booking *booking = context;
    ledger_add_use(booking->ledger, lock, thread, 0, 0, hold_ns);
}

struct machine_sink booking_sink(struct booking *booking)
{
    return (struct machine_sink){booking, book_wait, book_blame, book_hold, book_span, book_waits};
}

void booking_settle(struct booking *booking, bool goes_on)
{
    java_waits_settle(&booking->java, UINT64_MAX);
    VECTOR_EACH (each, &booking->unexplained) {
        const uint64_t explained_ns = exact_waited_ns(booking->exact, each->thread);
        const uint64_t rest_ns = each->waited_ns - MIN(each->waited_ns, explained_ns);
        each->waited_ns = goes_on && explained_ns ? MIN(rest_ns, UNREAD_NS) : 0;
        const struct ledger_wait rest = {.reason = WAIT_OTHER,
                                         .thread = each->thread,
                                         .times.wait_ns = rest_ns - each->waited_ns};
        if (rest.times.wait_ns)
            ledger_add_waits(booking->ledger, &rest, 0, 0, NULL);
    }
}

void booking_begin_segment(struct booking *booking, struct tracker *tracker)
{
    java_waits_begin_segment(&booking->java);
    const size_t count = booking->unexplained.count;
    booking->unexplained.count = 0;
    id_map_clear(&booking->unexplained_by_thread);
    for (size_t i = 0; i < count; i++) {
        const struct unexplained kept = booking->unexplained.items[i];
        if (kept.waited_ns)
            keep_unexplained(
                booking, &(struct ledger_wait){.thread = tracker_carry_thread(tracker, kept.thread),
                                               .times.wait_ns = kept.waited_ns});
    }
}
