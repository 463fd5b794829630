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
    uint64_t blame_ns_by_stack[STACK_LIMIT], hold_ns;
    uint32_t last_waker;
} seen;

static void keep_wait(UNUSED void *context, const struct ledger_wait *wait)
{
    assert_true(wait->times.spin_ns + wait->times.runqueue_ns <= wait->times.wait_ns);
    seen.last_waker = wait->wake_count ? wait->wakes[0].thread : 0;
    vector_push(&seen.waits, *wait);
}

static void keep_blame(UNUSED void *context, UNUSED struct lock_ref lock, UNUSED uint32_t thread,
                       uint32_t stack, uint64_t blame_ns)
{
    seen.blame_ns_by_stack[stack] += blame_ns;
}

static void keep_hold(UNUSED void *context, struct lock_ref lock, UNUSED uint32_t thread,
                      uint64_t hold_ns)
{
    seen.hold_ns += lock.address == LOCK ? hold_ns : 0;
}

static int set_up(UNUSED void **state)
{
    memset(&seen, 0, sizeof(seen));
    seen.machine = machine_create((struct machine_sink){NULL, keep_wait, keep_blame, keep_hold});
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
    machine_futex_exit(seen.machine, task(tid), time_us * NS_PER_US, result, 0);
}

static void fall_asleep(uint32_t tid, uint64_t time_us, enum lock_kind kind, uint64_t address)
{
    enter(tid, time_us, address, FUTEX_WAIT);
    machine_set_site(seen.machine, task(tid), site(kind, address, tid));
    machine_switch_out(seen.machine, task(tid), time_us * NS_PER_US, false);
}

static void run_again(uint32_t tid, uint64_t time_us, int64_t result)
{
    machine_switch_in(seen.machine, task(tid), time_us * NS_PER_US);
    leave(tid, time_us, result);
}

/* Its stack is its tid. It wakes nobody if `woken` is 0. */
static void release(uint32_t tid, uint64_t time_us, uint64_t address, uint32_t woken)
{
    enter(tid, time_us, address, FUTEX_WAKE);
    machine_waking(seen.machine, woken, tid, time_us * NS_PER_US);
    machine_futex_exit(seen.machine, task(tid), time_us * NS_PER_US, woken != 0, woken ? tid : 0);
}

static void assert_wait(size_t index, enum wait_reason reason, uint64_t wait_us,
                        uint64_t runqueue_us)
{
    assert_true(index < seen.waits.count);
    assert_int_equal(seen.waits.items[index].reason, reason);
    assert_int_equal(seen.waits.items[index].times.wait_ns, wait_us * NS_PER_US);
    assert_int_equal(seen.waits.items[index].times.runqueue_ns, runqueue_us * NS_PER_US);
}

TEST(a_wait_that_its_thread_dies_in_is_open)
{
    const int restart_system_call = -512;
    fall_asleep(2, 100, LOCK_SEMAPHORE, LOCK);
    run_again(2, 300, restart_system_call);
    machine_switch_out(seen.machine, task(2), 310 * NS_PER_US, true);
    machine_switch_in(seen.machine, task(2), 400 * NS_PER_US);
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
    machine_set_site(seen.machine, task(2), site(LOCK_MUTEX, LOCK, 7));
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
}

TEST(a_timeout_acquires_nothing)
{
    fall_asleep(2, 100, LOCK_MUTEX, LOCK);
    run_again(2, 200, -ETIMEDOUT);
    release(2, 900, LOCK, 0);
    assert_wait(0, WAIT_LOCK, 100, 0);
    assert_int_equal(seen.hold_ns, 0);
}

TEST(condition_waits_stay_apart_and_blame_nobody)
{
    for (uint64_t start_us = 100; start_us <= 200; start_us += 100) {
        fall_asleep(2, start_us, LOCK_COND, LOCK);
        release(1, start_us + 99, LOCK, 2);
        run_again(2, start_us + 99, 0);
    }
    assert_wait(1, WAIT_COND, 99, 0);
    assert_int_equal(seen.blame_ns_by_stack[1], 0);
}

TEST(other_sleeps_and_preemptions_are_waits_too)
{
    machine_set_site(seen.machine, task(2), (struct wait_site){WAIT_SLEEP, .stack = 5});
    machine_switch_out(seen.machine, task(2), 100 * NS_PER_US, false);
    machine_waking(seen.machine, 2, 0, 400 * NS_PER_US);
    machine_switch_in(seen.machine, task(2), 450 * NS_PER_US);
    machine_switch_out(seen.machine, task(2), 500 * NS_PER_US, true);
    machine_switch_in(seen.machine, task(2), 700 * NS_PER_US);
    machine_waking(seen.machine, 2, 0, 799 * NS_PER_US);
    machine_switch_out(seen.machine, task(2), 800 * NS_PER_US, false);
    machine_switch_in(seen.machine, task(2), 900 * NS_PER_US);

    assert_wait(0, WAIT_SLEEP, 350, 50);
    assert_wait(1, WAIT_RUNQUEUE, 200, 200);
    assert_wait(2, WAIT_OTHER, 100, 100);
}

TEST(waits_from_before_the_start_and_past_the_end_count)
{
    machine_presume_asleep(seen.machine, task(2), 0, site(LOCK_MUTEX, LOCK, 2), LOCK);
    machine_presume_asleep(seen.machine, task(3), 0, site(LOCK_MUTEX, LOCK, 3), LOCK);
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
    machine_presume_asleep(seen.machine, task(2), 0, site(LOCK_MUTEX, LOCK, 2), LOCK);
    machine_presume_asleep(seen.machine, task(3), 0, site(LOCK_MUTEX, LOCK, 3), LOCK);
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
        machine_switch_in(seen.machine, task(tid), 100 * NS_PER_US * tid);
    }
    assert_wait(0, WAIT_OTHER, 200, 0);
    assert_wait(1, WAIT_IO, 300, 0);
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
            machine_switch_in(seen.machine, task(tid), time_us * NS_PER_US);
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
        MACHINE_TEST(condition_waits_stay_apart_and_blame_nobody),
        MACHINE_TEST(other_sleeps_and_preemptions_are_waits_too),
        MACHINE_TEST(waits_from_before_the_start_and_past_the_end_count),
        MACHINE_TEST(a_sleep_that_is_contradicted_is_dropped),
        MACHINE_TEST(a_look_from_outside_counts_only_within_the_sleep),
        MACHINE_TEST(idle_words_are_forgotten_and_others_kept),
        MACHINE_TEST(no_order_of_events_breaks_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
