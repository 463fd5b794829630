/* The ledger and the models that read what it wrote, on synthetic waits. */
#include "tests/unit/support/tracking.h"
#include "tests/unit/support/unit.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/ledger/ledger.h"
#include "common/locks/contention.h"
#include "common/locks/off_cpu.h"
#include "common/locks/wait_costs.h"
#include "common/view/measures.h"

#include <sys/mman.h>
#include <unistd.h>

#define ALL_MEASURES 0xff
#define NO_SUCH_PID 0x7ffffff0

struct fixture {
    int fd;
    struct writer *writer;
    struct tracking tracking;
    struct ledger *ledger;
    uint32_t threads[2];
    struct query_options options;
    struct profile *profile;
    struct query *query;
};

static int set_up(void **state)
{
    struct fixture *fixture = *state = NEW(struct fixture);
    fixture->fd = memfd_create("recording", MFD_CLOEXEC);
    tracking_init(&fixture->tracking, fixture->fd, EMBED_NAMES, CALL_GRAPH_DWARF);
    fixture->writer = fixture->tracking.writer;
    writer_add(fixture->writer, &header_schema, &(struct header_record){.arch = "x86_64"});
    fixture->ledger = ledger_create(fixture->writer, fixture->tracking.tracker);
    ledger_describe(fixture->ledger, LOCK_MODE_TRACE, ALL_MEASURES);
    for (uint32_t i = 0; i < 2; i++)
        fixture->threads[i] =
            tracker_thread(fixture->tracking.tracker, NO_SUCH_PID, NO_SUCH_PID + i);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    query_destroy(fixture->query);
    profile_destroyp(&fixture->profile);
    ledger_destroy(fixture->ledger);
    tracking_deinit(&fixture->tracking);
    close(fixture->fd);
    vector_deinit(&fixture->options.tids);
    free(fixture);
    return 0;
}

static const struct query *read_back(struct fixture *fixture, uint64_t end_ns)
{
    ledger_flush(fixture->ledger, end_ns);
    writer_add(fixture->writer, &status_schema, &(struct status_record){.time_ns = end_ns});
    assert_ok(writer_flush(fixture->writer));
    AUTO_FREE char *path = string_format("/proc/self/fd/%d", fixture->fd);
    const char *paths[] = {path};
    static const struct profile_options places = {0};
    assert_ok(profile_open(&(string_vector){paths, 1}, &places, &fixture->profile));
    assert_ok(view_query(fixture->profile, &fixture->options, &fixture->query));
    return fixture->query;
}

static struct ledger_wait mutex_wait(uint32_t thread, uint64_t address, uint64_t wait_ns)
{
    return (struct ledger_wait){.reason = WAIT_LOCK,
                                .lock = {NO_SUCH_PID, LOCK_MUTEX, address},
                                .thread = thread,
                                .times.wait_ns = wait_ns};
}

static void add_wait(struct fixture *fixture, struct ledger_wait wait)
{
    ledger_add_wait(fixture->ledger, &wait);
}

TEST(buckets_cover_every_length_once)
{
    for (uint32_t bucket = 0; bucket < WAIT_BUCKET_COUNT; bucket++) {
        assert_int_equal(wait_bucket(wait_bucket_start_ns(bucket)), bucket);
        assert_int_equal(wait_bucket(wait_bucket_start_ns(bucket + 1) - 1), bucket);
    }
    assert_int_equal(wait_bucket(UINT64_MAX), WAIT_BUCKET_COUNT - 1);
}

TEST(lock_libraries_are_known_by_name)
{
    assert_true(name_is_lock_library("std::mutex::lock()"));
    assert_true(name_is_lock_library("void std::condition_variable::wait<f>(lock&, f)"));
    assert_true(name_is_lock_library("pthread_mutex_lock"));
    assert_true(name_is_lock_library("usleep@plt"));
    assert_true(name_is_lock_library("__aarch64_ldadd8_relax"));
    assert_false(name_is_lock_library("std::vector<int> bank::audit<int>(std::mutex&)"));
    assert_false(name_is_lock_library("sleep_until_dawn"));
}

TEST(percentiles_span_short_and_long_waits)
{
    struct fixture *fixture = *state;
    for (uint64_t i = 1; i <= 1000; i++)
        add_wait(fixture, mutex_wait(fixture->threads[0], 0x1000, i * i * 10));
    AUTO_CONTENTION struct contention contention;
    assert_ok(contention_init(&contention, read_back(fixture, NS_PER_S)));
    const struct lock_cost *lock = &contention.locks.items[0];
    assert_int_equal(lock->contended, 1000);
    assert_int_equal(lock->times.wait_ns, 3338335000);
    assert_int_equal(lock->longest_ns, 10 * NS_PER_MS);
    assert_in_range(lock->p50_ns, 2500000 * 7 / 8, 2500000 * 9 / 8);
    assert_in_range(lock->p99_ns, 9801000 * 7 / 8, 10 * NS_PER_MS);
}

TEST(a_futex_takes_the_kind_that_is_learnt_later)
{
    struct fixture *fixture = *state;
    struct ledger_wait wait = mutex_wait(fixture->threads[0], 0x1000, 500);
    wait.lock.kind = LOCK_FUTEX;
    add_wait(fixture, wait);
    ledger_flush(fixture->ledger, NS_PER_S);
    wait.lock.kind = LOCK_RWLOCK;
    add_wait(fixture, wait);
    wait.lock.kind = LOCK_SEMAPHORE; /* the memory was used again */
    add_wait(fixture, wait);

    AUTO_CONTENTION struct contention contention;
    assert_ok(contention_init(&contention, read_back(fixture, 2 * NS_PER_S)));
    assert_int_equal(contention.locks.count, 2);
    assert_int_equal(contention.locks.items[0].contended, 2);
    assert_int_equal(contention.catalog.locks.items[contention.locks.items[0].lock].kind,
                     LOCK_RWLOCK);
}

TEST(a_flood_is_bounded_keeps_its_total_and_hides_no_hot_lock)
{
    struct fixture *fixture = *state;
    const uint64_t seconds = 4, each_second = 100000, late_lock = 0x10;
    uint64_t seed = 1, total_ns = 0;
    for (uint64_t i = 0; i < seconds * each_second; i++) {
        const bool late = i > 3 * each_second && i % 50 == 0;
        const uint64_t wait_ns = random_next(&seed) % (2 * NS_PER_MS);
        add_wait(fixture,
                 mutex_wait(fixture->threads[i % 2], late ? late_lock : 64 * (i + 1), wait_ns));
        total_ns += wait_ns;
        ledger_tick(fixture->ledger, i * (NS_PER_S / each_second));
    }
    AUTO_CONTENTION struct contention contention;
    assert_ok(contention_init(&contention, read_back(fixture, seconds * NS_PER_S)));
    assert_in_range(writer_written_bytes(fixture->writer), 1, seconds * 1000000 / 2);
    assert_in_range(contention.locks.count, 3, 8192);
    assert_int_equal(contention.wait_ns, total_ns);
    const struct lock_identity *names = contention.catalog.locks.items;
    assert_string_equal(names[contention.locks.items[0].lock].name, "[other locks]");
    assert_int_equal(names[contention.locks.items[1].lock].address, late_lock);
    assert_int_equal(contention.locks.items[1].contended, each_second / 50 - 1);
}

TEST(time_cuts_long_waits_and_shares_out_tallies)
{
    struct fixture *fixture = *state;
    struct ledger_wait wait = mutex_wait(fixture->threads[0], 0x1000, 400 * NS_PER_MS);
    wait.start_ns = 200 * NS_PER_MS;
    add_wait(fixture, wait);
    for (int i = 0; i < 100; i++)
        add_wait(fixture, mutex_wait(fixture->threads[1], 0x2000, 1000));
    assert_ok(time_range_parse("500ms..", &fixture->options.time));

    AUTO_CONTENTION struct contention contention;
    assert_ok(contention_init(&contention, read_back(fixture, NS_PER_S)));
    assert_int_equal(contention.locks.items[0].times.wait_ns, 100 * NS_PER_MS);
    assert_int_equal(contention.locks.items[1].times.wait_ns, 50000);
    assert_int_equal(contention.locks.items[1].contended, 50);
}

TEST(blame_follows_the_selected_waiters)
{
    struct fixture *fixture = *state;
    struct ledger_wait wait = mutex_wait(fixture->threads[0], 0x1000, 3000);
    add_wait(fixture, wait);
    ledger_add_blame(fixture->ledger, &(struct ledger_blame){wait.lock, 0, 0, STACK_EMPTY, 2000});
    ledger_add_blame(fixture->ledger,
                     &(struct ledger_blame){wait.lock, fixture->threads[0], 0, STACK_EMPTY, 900});
    wait = mutex_wait(fixture->threads[1], 0x1000, 1000);
    wait.wakes = &(struct wake){.blame_ns = 70};
    wait.wake_count = 1;
    add_wait(fixture, wait);
    vector_push(&fixture->options.tids, NO_SUCH_PID + 1);

    AUTO_CONTENTION struct contention contention;
    assert_ok(contention_init(&contention, read_back(fixture, NS_PER_S)));
    assert_int_equal(contention.locks.items[0].blame_ns, 2000 / 4 + 70);
}

TEST(spinning_is_lock_time_but_not_time_off_the_cpu)
{
    struct fixture *fixture = *state;
    struct ledger_wait wait = mutex_wait(fixture->threads[0], 0x1000, 0);
    wait.times = (struct wait_times){.wait_ns = 1000, .spin_ns = 100, .runqueue_ns = 300};
    add_wait(fixture, wait);
    const struct query *query = read_back(fixture, NS_PER_S);

    AUTO_OFF_CPU struct off_cpu off_cpu;
    assert_ok(off_cpu_init(&off_cpu, query));
    assert_int_equal(off_cpu.reasons.items[0].reason, WAIT_LOCK);
    assert_int_equal(off_cpu.reasons.items[0].wait_ns, 600);
    assert_int_equal(off_cpu.reasons.items[1].reason, WAIT_RUNQUEUE);
    assert_int_equal(off_cpu.reasons.items[1].wait_ns, 300);
    AUTO_COSTS struct stack_costs lock_costs, wait_costs = {0};
    assert_ok(stack_costs_collect(&lock_costs, query, &lock_measure));
    assert_ok(stack_costs_collect(&wait_costs, query, &wait_measure));
    assert_int_equal(lock_costs.shown.weight, 1000);
    assert_int_equal(wait_costs.shown.weight, 900);
}

TEST(what_was_not_measured_is_not_zero)
{
    struct fixture *fixture = *state;
    ledger_describe(fixture->ledger, LOCK_MODE_TRACE, MEASURES_LOCKS);
    add_wait(fixture, mutex_wait(fixture->threads[0], 0x1000, 1000));
    const uint32_t function = ledger_function(fixture->ledger, "my_lock", true);
    ledger_add_calls(fixture->ledger, (struct call_tally){function, 0, 0, 3, 50});
    ledger_add_calls(fixture->ledger, (struct call_tally){function, 0, 0, 4, NOT_MEASURED});

    AUTO_CONTENTION struct contention contention;
    assert_ok(contention_init(&contention, read_back(fixture, NS_PER_S)));
    const struct lock_cost *lock = &contention.locks.items[0];
    assert_int_equal(lock->acquisitions, NOT_MEASURED);
    assert_int_equal(lock->hold_ns, NOT_MEASURED);
    assert_int_equal(lock->times.spin_ns, NOT_MEASURED);
    assert_int_equal(lock->times.runqueue_ns, NOT_MEASURED);
    assert_int_equal(contention.functions.items[0].calls, 7);
    assert_int_equal(contention.functions.items[0].wait_ns, NOT_MEASURED);
}

#define WITH_LEDGER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buckets_cover_every_length_once),
        cmocka_unit_test(lock_libraries_are_known_by_name),
        WITH_LEDGER(percentiles_span_short_and_long_waits),
        WITH_LEDGER(a_futex_takes_the_kind_that_is_learnt_later),
        WITH_LEDGER(a_flood_is_bounded_keeps_its_total_and_hides_no_hot_lock),
        WITH_LEDGER(time_cuts_long_waits_and_shares_out_tallies),
        WITH_LEDGER(blame_follows_the_selected_waiters),
        WITH_LEDGER(spinning_is_lock_time_but_not_time_off_the_cpu),
        WITH_LEDGER(what_was_not_measured_is_not_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
