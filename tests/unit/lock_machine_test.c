/* The state machine of trace mode, on synthetic events. Times are in microseconds. */
#include "tests/unit/support/unit.h"

#include "record/locks/trace/tables.h"

#include <errno.h>

#define PID 100
#define LOCK 0x1000
#define INNER_LOCK 0x2000
#define STACK_LIMIT 16

static struct {
    struct wait_machine *machine;
    VECTOR(struct ledger_wait) waits;
    uint64_t blame_ns_by_stack[STACK_LIMIT], hold_ns, summed_count;
    uint32_t last_waker;
    struct thread_span life; /* of thread 2 */
} seen;

static void keep_wait(UNUSED void *context, const struct ledger_wait *wait)
{
    assert_true(wait->times.spin_ns + wait->times.runqueue_ns <= wait->times.wait_ns);
    seen.last_waker = wait->wake_count ? wait->wakes[0].thread : 0;
    vector_push(&seen.waits, *wait);
}

static void keep_waits(void *context, const struct ledger_wait *sum,
                       const struct wait_lengths *lengths)
{
    keep_wait(context, sum);
    seen.summed_count += lengths->count;
}

static void keep_blame(UNUSED void *context, const struct ledger_blame *blame)
{
    seen.blame_ns_by_stack[blame->holder_stack] += blame->blame_ns;
}

static void keep_span(UNUSED void *context, const struct thread_span *span)
{
    struct thread_span *life = &seen.life;
    if (span->thread != 2)
        return;
    if (!life->thread) {
        *life = *span;
        return;
    }
    assert_true(span->from_ns >= life->to_ns);
    life->to_ns = span->to_ns;
    life->running_ns += span->running_ns;
    life->switches += span->switches;
    life->preemptions += span->preemptions;
    life->migrations += span->migrations;
    life->ended = span->ended;
}

static void keep_hold(UNUSED void *context, struct lock_ref lock, UNUSED uint32_t thread,
                      uint64_t hold_ns)
{
    seen.hold_ns += lock.address == LOCK ? hold_ns : 0;
}

static int set_up(UNUSED void **state)
{
    memset(&seen, 0, sizeof(seen));
    seen.machine = machine_create(
        (struct machine_sink){NULL, keep_wait, keep_blame, keep_hold, keep_span, keep_waits});
    return 0;
}

static int tear_down(UNUSED void **state)
{
    machine_destroy(seen.machine);
    vector_deinit(&seen.waits);
    return 0;
}

static struct task task(uint32_t tid)
{
    return (struct task){PID, tid, tid};
}

static struct wait_site site(enum lock_kind kind, uint64_t address, uint32_t stack)
{
    return (struct wait_site){
        kind == LOCK_COND ? WAIT_COND : WAIT_LOCK, {PID, kind, address}, 0, stack};
}

static void enter(uint32_t tid, uint64_t time_us, uint64_t address, uint32_t command)
{
    machine_futex_enter(seen.machine, task(tid), time_us * NS_PER_US,
                        futex_call_from(address, command, 2, 0));
}

static void leave(uint32_t tid, uint64_t time_us, int64_t result)
{
    machine_futex_exit(seen.machine, task(tid), time_us * NS_PER_US, result);
}

static void fall_asleep(uint32_t tid, uint64_t time_us, enum lock_kind kind, uint64_t address)
{
    enter(tid, time_us, address, FUTEX_WAIT);
    machine_set_site(seen.machine, task(tid), time_us * NS_PER_US, site(kind, address, tid));
    machine_switch_out(seen.machine, task(tid), time_us * NS_PER_US, false);
}

static void run_again(uint32_t tid, uint64_t time_us, int64_t result)
{
    machine_switch_in(seen.machine, task(tid), time_us * NS_PER_US, 0);
    leave(tid, time_us, result);
}

/* Its stack is its tid. It wakes nobody if `woken` is 0. */
static void release(uint32_t tid, uint64_t time_us, uint64_t address, uint32_t woken)
{
    enter(tid, time_us, address, FUTEX_WAKE);
    machine_waking(seen.machine, woken, time_us * NS_PER_US,
                   (struct waker){WAKER_THREAD, tid, woken ? tid : 0, PID}, tid);
    machine_futex_exit(seen.machine, task(tid), time_us * NS_PER_US, woken != 0);
}

static void assert_wait(size_t index, enum wait_reason reason, uint64_t wait_us,
                        uint64_t runqueue_us)
{
    assert_true(index < seen.waits.count);
    assert_int_equal(seen.waits.items[index].reason, reason);
    assert_int_equal(seen.waits.items[index].times.wait_ns, wait_us * NS_PER_US);
    assert_int_equal(seen.waits.items[index].times.runqueue_ns, runqueue_us * NS_PER_US);
}

static void assert_ending(size_t index, enum wait_timeout timeout, enum waker_kind waker)
{
    assert_true(index < seen.waits.count);
    assert_int_equal(seen.waits.items[index].manner.timeout, timeout);
    assert_int_equal(seen.waits.items[index].waker.kind, waker);
}

static struct stay_sum sum_of(struct wait_site where, uint64_t count, uint64_t wait_us,
                              uint64_t runqueue_us)
{
    struct stay_sum sum = {where, .runqueue_ns = runqueue_us * NS_PER_US};
    for (uint64_t i = 0; i < count; i++)
        lengths_add(&sum.lengths, wait_us * NS_PER_US / count);
    return sum;
}

TEST(a_life_stands_still_until_its_sums_come)
{
    struct stay_sum sums[] = {sum_of((struct wait_site){WAIT_IO, .stack = 5}, 3, 300, 30),
                              sum_of((struct wait_site){WAIT_IO, .stack = 6}, 2, 100, 100)};
    sums[1].preempted = true;
    machine_birth(seen.machine, task(2), PID, 100 * NS_PER_US);
    machine_switch_in(seen.machine, task(2), 100 * NS_PER_US, 0);
    machine_await_sums(seen.machine, task(2), 200 * NS_PER_US, 7);
    machine_running(seen.machine, task(2), 500 * NS_PER_US);
    machine_tick(seen.machine, 900 * NS_PER_US);
    assert_int_equal(seen.life.to_ns, 200 * NS_PER_US);
    assert_false(machine_awaits_sums_from_before(seen.machine, 200 * NS_PER_US));
    assert_true(machine_awaits_sums_from_before(seen.machine, 201 * NS_PER_US));

    /* A census finds them, and later the thread tells them too. */
    const struct stay_sums told = {sums, ARRAY_COUNT(sums), 800 * NS_PER_US, 1, 1, 2};
    machine_add_sums(seen.machine, task(2), &told);
    machine_add_sums(seen.machine, task(2), &told);
    machine_exit(seen.machine, task(2), 1000 * NS_PER_US);

    assert_wait(1, WAIT_IO, 300, 30);
    assert_wait(2, WAIT_RUNQUEUE, 100, 100);
    assert_int_equal(seen.summed_count, 5);
    assert_int_equal(seen.life.running_ns, 500 * NS_PER_US);
    assert_int_equal(seen.life.switches, 5);
    assert_int_equal(seen.life.preemptions, 2);
    assert_int_equal(seen.life.migrations, 3);
}

TEST(gathered_races_are_spinning_at_their_lock)
{
    const struct wait_site where = site(LOCK_MUTEX, LOCK, 5);
    struct lost_races races = {futex_call_from(LOCK, FUTEX_WAIT, 2, 0), &where, .held_ns = 700};
    lengths_add(&races.lengths, 400);
    lengths_add(&races.lengths, 600);
    machine_add_races(seen.machine, task(2), NS_PER_MS, &races);
    machine_close_all(seen.machine, NS_PER_S);

    assert_int_equal(seen.waits.count, 1);
    assert_wait(0, WAIT_LOCK, 1, 0);
    assert_ending(0, TIMEOUT_NONE, WAKER_NONE);
    assert_int_equal(seen.waits.items[0].times.spin_ns, NS_PER_US);
    assert_int_equal(seen.waits.items[0].lock.address, LOCK);
    assert_int_equal(seen.summed_count, 2);
    assert_int_equal(seen.hold_ns, 700);
}

TEST(summed_stays_end_and_blame_like_single_ones)
{
    const struct wait_site polls = {WAIT_IO, .manner.timeout = TIMEOUT_SET,
                                    .timeout_ns = NS_PER_MS};
    struct stay_sum sums[] = {sum_of(polls, 9, 4500, 0), sum_of(polls, 9, 4500, 0),
                              sum_of(site(LOCK_RWLOCK, LOCK_ADDRESS_OTHER, 2), 4, 400, 100)};
    sums[0].waker.kind = WAKER_KERNEL;
    sums[1].timed_out = true;
    sums[2].waker = (struct waker){WAKER_THREAD, 3, 3};
    machine_await_sums(seen.machine, task(2), 0, 7);
    machine_add_sums(seen.machine, task(2), &(struct stay_sums){sums, ARRAY_COUNT(sums), NS_PER_S});

    assert_ending(0, TIMEOUT_SET, WAKER_KERNEL);
    assert_ending(1, TIMEOUT_EXPIRED, WAKER_TIMER);
    assert_int_equal(seen.blame_ns_by_stack[3], 300 * NS_PER_US);
}

TEST(a_program_that_only_computes_after_its_exec_has_its_own_time)
{
    machine_switch_in(seen.machine, task(1), 0, 0);
    machine_running(seen.machine, (struct task){PID, 1, 2}, 1000 * NS_PER_US);
    machine_tick(seen.machine, 5000 * NS_PER_US);
    assert_int_equal(seen.life.running_ns, 4000 * NS_PER_US);
}

TEST(a_wait_that_its_thread_dies_in_is_open)
{
    const int restart_system_call = -512;
    fall_asleep(2, 100, LOCK_SEMAPHORE, LOCK);
    run_again(2, 300, restart_system_call);
    machine_switch_out(seen.machine, task(2), 310 * NS_PER_US, true);
    machine_switch_in(seen.machine, task(2), 400 * NS_PER_US, 0);
    machine_tick(seen.machine, NS_PER_S);
    machine_retain(seen.machine, &(struct id_map){0});
    assert_int_equal(seen.waits.count, 1);
    assert_wait(0, WAIT_LOCK, 300, 90);
    assert_true(seen.waits.items[0].open);
}

TEST(lost_races_merge_into_one_wait)
{
    fall_asleep(2, 100, LOCK_MUTEX, LOCK);
    release(1, 300, LOCK, 2);
    run_again(2, 350, 0);
    fall_asleep(2, 360, LOCK_MUTEX, LOCK);
    release(3, 1000, LOCK, 2);
    run_again(2, 1020, 0);
    release(2, 1500, LOCK, 0);

    assert_int_equal(seen.waits.count, 1);
    assert_wait(0, WAIT_LOCK, 920, 70);
    assert_int_equal(seen.waits.items[0].times.spin_ns, 10 * NS_PER_US);
    assert_int_equal(seen.last_waker, 3);
    assert_int_equal(seen.hold_ns, (200 + 640 + 480) * NS_PER_US);
    assert_int_equal(seen.blame_ns_by_stack[1], 200 * NS_PER_US);
    assert_int_equal(seen.blame_ns_by_stack[3], 640 * NS_PER_US);
}

TEST(a_holder_that_waited_for_a_cpu_is_blamed_only_for_its_hold)
{
    fall_asleep(2, 100, LOCK_MUTEX, LOCK);
    fall_asleep(3, 100, LOCK_MUTEX, LOCK);
    release(1, 1100, LOCK, 2);
    run_again(2, 9000, 0);
    release(2, 9010, LOCK, 3);

    assert_wait(0, WAIT_LOCK, 8900, 7900);
    assert_int_equal(seen.blame_ns_by_stack[1], 2000 * NS_PER_US);
    assert_int_equal(seen.blame_ns_by_stack[2], 10 * NS_PER_US);
}

TEST(a_wait_that_never_sleeps_borrows_its_site)
{
    enter(2, 10, LOCK, FUTEX_WAIT);
    leave(2, 11, -EAGAIN);
    release(2, 12, LOCK, 0);
    enter(2, 20, LOCK, FUTEX_WAIT);
    machine_set_site(seen.machine, task(2), 20 * NS_PER_US, site(LOCK_MUTEX, LOCK, 7));
    leave(2, 21, -EAGAIN);
    for (uint32_t tid = 2; tid <= 3; tid++) {
        release(tid, 22, LOCK, 0);
        enter(tid, 30, LOCK, FUTEX_WAIT);
        leave(tid, 31, -EAGAIN);
    }
    machine_tick(seen.machine, NS_PER_S);

    assert_int_equal(seen.waits.count, 4);
    assert_int_equal(seen.waits.items[0].lock.kind, LOCK_FUTEX);
    assert_int_equal(seen.waits.items[2].stack, 7);
    assert_int_equal(seen.waits.items[3].lock.kind, LOCK_MUTEX);
    assert_int_equal(seen.waits.items[3].stack, 0);
}

TEST(a_hold_outlasts_inner_locks)
{
    fall_asleep(2, 100, LOCK_MUTEX, LOCK);
    run_again(2, 200, 0);
    for (uint64_t i = 0; i < 3 * USES_PER_THREAD; i++) {
        fall_asleep(2, 300 + 10 * i, LOCK_MUTEX, INNER_LOCK + 64 * i);
        run_again(2, 305 + 10 * i, 0);
        release(2, 306 + 10 * i, INNER_LOCK + 64 * i, 0);
    }
    release(2, 900, LOCK, 0);
    assert_int_equal(seen.hold_ns, 700 * NS_PER_US);
}

TEST(a_refused_lock_is_waited_for_only_while_its_thread_is_parked)
{
    const struct futex_call parking = futex_call_from(INNER_LOCK, FUTEX_WAIT_BITSET, 0, 0);
    enter(2, 100, LOCK, FUTEX_LOCK_PI2);
    leave(2, 110, -EDEADLK);
    machine_futex_enter(seen.machine, task(2), 112 * NS_PER_US, parking);
    assert_int_equal(machine_meant_call(seen.machine, 2, parking).address, LOCK);
    leave(2, 500, -ETIMEDOUT);
    assert_wait(0, WAIT_LOCK, 400, 0);
    assert_int_equal(seen.waits.items[0].lock.address, LOCK);

    machine_futex_enter(seen.machine, task(2), 600 * NS_PER_US, parking);
    assert_int_equal(machine_current_call(seen.machine, 2)->address, INNER_LOCK);

    const struct futex_call of_glibc_2_31 = futex_call_from(INNER_LOCK, FUTEX_WAIT, 0, 0);
    enter(3, 700, LOCK, FUTEX_LOCK_PI);
    leave(3, 710, -EDEADLK);
    machine_futex_enter(seen.machine, task(3), 712 * NS_PER_US, of_glibc_2_31);
    assert_int_equal(machine_meant_call(seen.machine, 3, of_glibc_2_31).address, LOCK);
}

TEST(a_timeout_acquires_nothing)
{
    fall_asleep(2, 100, LOCK_MUTEX, LOCK);
    run_again(2, 200, -ETIMEDOUT);
    release(2, 900, LOCK, 0);
    assert_wait(0, WAIT_LOCK, 100, 0);
    assert_int_equal(seen.hold_ns, 0);
}

TEST(condition_waits_stay_apart_and_blame_the_signaller)
{
    for (uint64_t start_us = 100; start_us <= 200; start_us += 100) {
        fall_asleep(2, start_us, LOCK_COND, LOCK);
        release(1, start_us + 99, LOCK, 2);
        run_again(2, start_us + 99, 0);
    }
    assert_wait(1, WAIT_COND, 99, 0);
    assert_int_equal(seen.blame_ns_by_stack[1], 2 * 99 * NS_PER_US);
    assert_int_equal(seen.hold_ns, 0);
    assert_int_equal(seen.waits.items[1].waker.thread, 1);
    assert_int_equal(seen.waits.items[1].waker.stack, 1);
}

TEST(other_sleeps_and_preemptions_are_waits_too)
{
    machine_set_site(seen.machine, task(2), 20 * NS_PER_US,
                     (struct wait_site){WAIT_SLEEP, .stack = 5});
    machine_switch_out(seen.machine, task(2), 100 * NS_PER_US, false);
    machine_waking(seen.machine, 2, 400 * NS_PER_US, (struct waker){WAKER_KERNEL}, 0);
    machine_switch_in(seen.machine, task(2), 450 * NS_PER_US, 0);
    machine_switch_out(seen.machine, task(2), 500 * NS_PER_US, true);
    machine_switch_in(seen.machine, task(2), 700 * NS_PER_US, 0);
    machine_waking(seen.machine, 2, 799 * NS_PER_US, (struct waker){WAKER_KERNEL}, 0);
    machine_switch_out(seen.machine, task(2), 800 * NS_PER_US, false);
    machine_switch_in(seen.machine, task(2), 900 * NS_PER_US, 0);

    assert_wait(0, WAIT_SLEEP, 350, 50);
    assert_wait(1, WAIT_RUNQUEUE, 200, 200);
    assert_wait(2, WAIT_OTHER, 100, 100);
}

TEST(waits_from_before_the_start_and_past_the_end_count)
{
    machine_presume_asleep(seen.machine, task(2), 0, site(LOCK_MUTEX, LOCK, 2),
                           (struct futex_call){LOCK});
    machine_presume_asleep(seen.machine, task(3), 0, site(LOCK_MUTEX, LOCK, 3),
                           (struct futex_call){LOCK});
    release(1, 500, LOCK, 2);
    run_again(2, 510, 0);
    machine_close_all(seen.machine, 2000 * NS_PER_US);

    assert_wait(0, WAIT_LOCK, 510, 10);
    assert_wait(1, WAIT_LOCK, 2000, 0);
    assert_false(seen.waits.items[0].open);
    assert_true(seen.waits.items[1].open);
    assert_int_equal(seen.blame_ns_by_stack[1], 1000 * NS_PER_US);
}

TEST(a_sleep_that_is_contradicted_is_dropped)
{
    machine_presume_asleep(seen.machine, task(2), 0, site(LOCK_MUTEX, LOCK, 2),
                           (struct futex_call){LOCK});
    machine_presume_asleep(seen.machine, task(3), 0, site(LOCK_MUTEX, LOCK, 3),
                           (struct futex_call){LOCK});
    machine_doubt(seen.machine, 3);
    release(2, 500, INNER_LOCK, 0);
    enter(4, 600, LOCK, FUTEX_WAIT);
    machine_on_lost(seen.machine);
    machine_close_all(seen.machine, NS_PER_S);
    assert_int_equal(seen.waits.count, 0);
}

TEST(a_look_from_outside_counts_only_within_the_sleep)
{
    for (uint32_t tid = 2; tid <= 3; tid++) {
        machine_switch_out(seen.machine, task(tid), 0, false);
        machine_observe(seen.machine, tid, 250 * NS_PER_US, (struct wait_site){WAIT_IO});
        machine_switch_in(seen.machine, task(tid), 100 * NS_PER_US * tid, 0);
    }
    assert_wait(0, WAIT_OTHER, 200, 0);
    assert_wait(1, WAIT_IO, 300, 0);
}

static void begin_sleep(uint64_t time_us, struct wait_site where)
{
    machine_set_site(seen.machine, task(2), time_us * NS_PER_US, where);
    machine_switch_out(seen.machine, task(2), time_us * NS_PER_US, false);
}

TEST(a_futex_call_tells_of_its_timeout)
{
    const int64_t results[] = {-ETIMEDOUT, 0};
    for (uint64_t i = 0; i < 2; i++) {
        machine_futex_enter(seen.machine, task(2), i * NS_PER_MS,
                            futex_call_from(LOCK, FUTEX_WAIT, 0, 8));
        begin_sleep(i * 1000, site(LOCK_COND, LOCK, 2));
        run_again(2, i * 1000 + 500, results[i]);
    }
    enter(2, 3000, LOCK, FUTEX_WAIT);
    leave(2, 3001, -EAGAIN);
    assert_ending(0, TIMEOUT_EXPIRED, WAKER_TIMER);
    assert_ending(1, TIMEOUT_SET, WAKER_UNKNOWN);
    assert_ending(2, TIMEOUT_NONE, WAKER_NONE);
    assert_string_equal(seen.waits.items[2].manner.syscall, "futex");
}

TEST(other_timeouts_are_judged_by_length_and_waker)
{
    struct wait_site poll = {WAIT_IO, .manner.timeout = TIMEOUT_SET, .timeout_ns = NS_PER_MS};
    begin_sleep(0, poll);
    machine_switch_in(seen.machine, task(2), 1060 * NS_PER_US, 0);
    begin_sleep(2000, poll);
    machine_switch_in(seen.machine, task(2), 2500 * NS_PER_US, 0);
    begin_sleep(3000, poll);
    machine_waking(seen.machine, 2, 3100 * NS_PER_US, (struct waker){WAKER_PROCESS, .pid = 7}, 0);
    machine_switch_in(seen.machine, task(2), 9000 * NS_PER_US, 0);
    poll.timeout_ns = 0;
    begin_sleep(10000, poll);
    machine_switch_in(seen.machine, task(2), 20000 * NS_PER_US, 0);
    assert_ending(0, TIMEOUT_EXPIRED, WAKER_TIMER);
    assert_ending(1, TIMEOUT_SET, WAKER_UNKNOWN);
    assert_ending(2, TIMEOUT_SET, WAKER_PROCESS);
    assert_ending(3, TIMEOUT_UNKNOWN, WAKER_UNKNOWN);
}

TEST(a_timer_may_end_a_sleep_a_little_before_its_length)
{
    const struct wait_site poll = {WAIT_IO, .manner.timeout = TIMEOUT_SET,
                                   .timeout_ns = 5 * NS_PER_MS};
    const struct {
        uint64_t length_us;
        enum waker_kind waker;
        enum wait_timeout outcome;
    } cases[] = {{4800, WAKER_TIMER, TIMEOUT_EXPIRED},
                 {4000, WAKER_TIMER, TIMEOUT_SET},
                 {4800, WAKER_KERNEL, TIMEOUT_SET}};
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        const uint64_t end_ns = (i * 10000 + cases[i].length_us) * NS_PER_US;
        begin_sleep(i * 10000, poll);
        machine_waking(seen.machine, 2, end_ns, (struct waker){cases[i].waker}, 0);
        machine_switch_in(seen.machine, task(2), end_ns, 0);
        assert_ending(i, cases[i].outcome, cases[i].waker);
    }
}

TEST(a_timeout_that_was_seen_to_expire_needs_no_length)
{
    const struct wait_site poll = {WAIT_IO, .manner.timeout = TIMEOUT_SET,
                                   .timeout_ns = 5 * NS_PER_MS};
    for (size_t i = 0; i < 2; i++) {
        const uint64_t end_ns = (i * 10000 + 100) * NS_PER_US;
        begin_sleep(i * 10000, poll);
        machine_waking(seen.machine, 2, end_ns, (struct waker){WAKER_TIMER}, 0);
        if (i == 0)
            machine_time_out(seen.machine, 2);
        machine_switch_in(seen.machine, task(2), end_ns, 0);
    }
    assert_ending(0, TIMEOUT_EXPIRED, WAKER_TIMER);
    assert_ending(1, TIMEOUT_SET, WAKER_TIMER);
}

TEST(a_waking_that_is_told_twice_keeps_the_most_that_is_known)
{
    const struct waker vague = {WAKER_KERNEL}, sender = {WAKER_THREAD, 1, 9, PID};
    for (uint64_t i = 0; i < 2; i++) {
        begin_sleep(i * 1000, (struct wait_site){WAIT_IO});
        machine_waking(seen.machine, 2, (i * 1000 + 100) * NS_PER_US, i ? vague : sender, 1);
        machine_waking(seen.machine, 2, (i * 1000 + 101) * NS_PER_US, i ? sender : vague, 1);
        machine_switch_in(seen.machine, task(2), (i * 1000 + 200) * NS_PER_US, 0);
        assert_wait(i, WAIT_IO, 200, 100);
        assert_int_equal(seen.waits.items[i].waker.stack, 9);
    }
}

TEST(blame_crosses_processes)
{
    const struct task other = {PID + 1, 9, 9};
    fall_asleep(2, 100, LOCK_SEMAPHORE, LOCK);
    machine_futex_enter(seen.machine, other, 400 * NS_PER_US,
                        futex_call_from(INNER_LOCK, FUTEX_WAKE, 1, 0));
    machine_waking(seen.machine, 2, 400 * NS_PER_US, (struct waker){WAKER_THREAD, 9, 5, other.pid},
                   9);
    run_again(2, 450, 0);
    assert_int_equal(seen.blame_ns_by_stack[5], 300 * NS_PER_US);

    begin_sleep(1000, site(LOCK_SEMAPHORE, LOCK_ADDRESS_OTHER, 2));
    machine_waking(seen.machine, 2, 1700 * NS_PER_US, (struct waker){WAKER_THREAD, 9, 6, other.pid},
                   9);
    machine_switch_in(seen.machine, task(2), 1800 * NS_PER_US, 0);
    assert_int_equal(seen.blame_ns_by_stack[6], 700 * NS_PER_US);
}

TEST(a_thread_that_ends_wakes_its_joiner)
{
    machine_futex_enter(seen.machine, task(2), 0, futex_call_from(LOCK, FUTEX_WAIT_BITSET, 3, 0));
    begin_sleep(0, (struct wait_site){WAIT_JOIN});
    machine_exit(seen.machine, task(3), 400 * NS_PER_US);
    machine_exit(seen.machine, task(4), 450 * NS_PER_US);
    run_again(2, 500, 0);
    assert_ending(0, TIMEOUT_NONE, WAKER_THREAD);
    assert_int_equal(seen.waits.items[0].waker.thread, 3);
}

TEST(a_life_adds_up)
{
    machine_birth(seen.machine, task(2), PID, 100 * NS_PER_US);
    machine_switch_in(seen.machine, task(2), 150 * NS_PER_US, 0);
    machine_tick(seen.machine, 200 * NS_PER_US);
    machine_switch_out(seen.machine, task(2), 300 * NS_PER_US, true);
    machine_switch_in(seen.machine, task(2), 400 * NS_PER_US, 1);
    fall_asleep(2, 500, LOCK_COND, LOCK);
    machine_tick(seen.machine, 600 * NS_PER_US);
    run_again(2, 900, 0);
    machine_exit(seen.machine, task(2), 1000 * NS_PER_US);
    machine_close_all(seen.machine, NS_PER_S);

    assert_wait(0, WAIT_RUNQUEUE, 50, 50);
    assert_wait(1, WAIT_RUNQUEUE, 100, 100);
    assert_wait(2, WAIT_COND, 400, 0);
    assert_int_equal(seen.life.from_ns, 100 * NS_PER_US);
    assert_int_equal(seen.life.to_ns, 1000 * NS_PER_US);
    assert_int_equal(seen.life.running_ns, 350 * NS_PER_US);
    assert_int_equal(seen.life.switches, 2);
    assert_int_equal(seen.life.preemptions, 1);
    assert_int_equal(seen.life.migrations, 2);
    assert_true(seen.life.began && seen.life.ended);
}

TEST(sleeps_whose_waking_was_not_seen_share_the_queuing_that_is_left)
{
    const uint64_t lengths_us[] = {50, 900, 5000};
    machine_birth(seen.machine, task(2), PID, 0);
    machine_switch_in(seen.machine, task(2), 200 * NS_PER_US, 0);
    for (uint64_t i = 0; i < 3; i++) {
        begin_sleep(1000 * (i + 1), (struct wait_site){WAIT_IO});
        machine_switch_in(seen.machine, task(2), (1000 * (i + 1) + lengths_us[i]) * NS_PER_US, 0);
    }
    machine_tell_queuing(seen.machine, 2, 9 * NS_PER_MS, (200 + 850) * NS_PER_US);
    machine_tick(seen.machine, 8500 * NS_PER_US);
    assert_int_equal(seen.waits.count, 1);
    machine_tick(seen.machine, 10 * NS_PER_MS);
    assert_wait(1, WAIT_IO, 50, 50);
    assert_wait(2, WAIT_IO, 900, 400);
    assert_wait(3, WAIT_IO, 5000, 400);

    begin_sleep(11000, (struct wait_site){WAIT_IO});
    machine_switch_in(seen.machine, task(2), 12 * NS_PER_MS, 0);
    machine_tick(seen.machine, NS_PER_S);
    assert_wait(4, WAIT_IO, 1000, 0);
}

TEST(idle_words_are_forgotten_and_others_kept)
{
    struct machine_tables tables = {0};
    struct futex_word *busy = tables_word(&tables, PID, LOCK);
    thread_join_sleepers(tables_add_thread(&tables, task(2)), busy, 0);
    for (uint64_t i = 1; i <= 1000000; i++)
        tables_word(&tables, PID, LOCK + 40 * i);
    assert_true(tables.words.count < 100000);
    assert_ptr_equal(tables_find_word(&tables, PID, LOCK), busy);
    tables_deinit(&tables);
}

TEST(no_order_of_events_breaks_it)
{
    uint64_t seed = 4;
    for (uint64_t time_us = 1; time_us < 100000; time_us++) {
        const uint32_t tid = 1 + random_next(&seed) % 8, other = random_next(&seed) % 8;
        const uint64_t address = LOCK * (1 + other % 3);
        switch (random_next(&seed) % 7) {
        case 0:
            fall_asleep(tid, time_us, other % LOCK_KIND_COUNT, address);
            break;
        case 1:
            run_again(tid, time_us, other % 2 ? 0 : -EAGAIN);
            break;
        case 2:
            release(tid, time_us, address, other);
            break;
        case 3:
            machine_switch_out(seen.machine, task(tid), time_us * NS_PER_US, other % 2);
            break;
        case 4:
            machine_switch_in(seen.machine, task(tid), time_us * NS_PER_US, 0);
            break;
        case 5:
            enter(tid, time_us, address, FUTEX_WAIT);
            break;
        default:
            if (time_us % 64 == 0)
                machine_retain(seen.machine, &(struct id_map){0});
        }
    }
    uint64_t free_from_ns[9] = {0};
    assert_true(seen.waits.count > 1000);
    VECTOR_EACH (wait, &seen.waits) {
        assert_true(wait->start_ns >= free_from_ns[wait->thread]);
        free_from_ns[wait->thread] = wait->start_ns + wait->times.wait_ns;
    }
}

#define MACHINE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(lost_races_merge_into_one_wait),
        MACHINE_TEST(a_wait_that_its_thread_dies_in_is_open),
        MACHINE_TEST(a_holder_that_waited_for_a_cpu_is_blamed_only_for_its_hold),
        MACHINE_TEST(a_wait_that_never_sleeps_borrows_its_site),
        MACHINE_TEST(a_hold_outlasts_inner_locks),
        MACHINE_TEST(a_refused_lock_is_waited_for_only_while_its_thread_is_parked),
        MACHINE_TEST(a_timeout_acquires_nothing),
        MACHINE_TEST(condition_waits_stay_apart_and_blame_the_signaller),
        MACHINE_TEST(other_sleeps_and_preemptions_are_waits_too),
        MACHINE_TEST(waits_from_before_the_start_and_past_the_end_count),
        MACHINE_TEST(a_sleep_that_is_contradicted_is_dropped),
        MACHINE_TEST(a_look_from_outside_counts_only_within_the_sleep),
        MACHINE_TEST(a_futex_call_tells_of_its_timeout),
        MACHINE_TEST(other_timeouts_are_judged_by_length_and_waker),
        MACHINE_TEST(a_waking_that_is_told_twice_keeps_the_most_that_is_known),
        MACHINE_TEST(a_timer_may_end_a_sleep_a_little_before_its_length),
        MACHINE_TEST(a_timeout_that_was_seen_to_expire_needs_no_length),
        MACHINE_TEST(blame_crosses_processes),
        MACHINE_TEST(a_thread_that_ends_wakes_its_joiner),
        MACHINE_TEST(a_life_adds_up),
        MACHINE_TEST(a_life_stands_still_until_its_sums_come),
        MACHINE_TEST(gathered_races_are_spinning_at_their_lock),
        MACHINE_TEST(summed_stays_end_and_blame_like_single_ones),
        MACHINE_TEST(a_program_that_only_computes_after_its_exec_has_its_own_time),
        MACHINE_TEST(sleeps_whose_waking_was_not_seen_share_the_queuing_that_is_left),
        MACHINE_TEST(idle_words_are_forgotten_and_others_kept),
        MACHINE_TEST(no_order_of_events_breaks_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
