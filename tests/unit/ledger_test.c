/* What the ledger keeps of manners, wakers, lives and spans, read straight from its records. */
#include "tests/unit/support/tracking.h"
#include "tests/unit/support/unit.h"

#include "common/format/reader.h"
#include "common/ledger/ledger.h"

#include <sys/mman.h>
#include <unistd.h>

#define NO_SUCH_PID 0x7ffffff0

static struct {
    int fd;
    struct tracking tracking;
    struct ledger *ledger;
    struct arena arena;
    VECTOR(struct wait_tally) tallies;
    VECTOR(struct blame_tally) blames;
    VECTOR(struct thread_span) spans;
    size_t lock_count;
} book;

static int set_up(UNUSED void **state)
{
    memset(&book, 0, sizeof(book));
    book.fd = memfd_create("recording", MFD_CLOEXEC);
    tracking_init(&book.tracking, book.fd, EMBED_NAMES, CALL_GRAPH_DWARF);
    writer_add(book.tracking.writer, &header_schema, &(struct header_record){.arch = "x86_64"});
    book.ledger = ledger_create(book.tracking.writer, book.tracking.tracker);
    return 0;
}

static int tear_down(UNUSED void **state)
{
    ledger_destroy(book.ledger);
    tracking_deinit(&book.tracking);
    close(book.fd);
    arena_deinit(&book.arena);
    vector_deinit(&book.tallies);
    vector_deinit(&book.blames);
    vector_deinit(&book.spans);
    return 0;
}

static void keep_interval(const struct wait_interval_record *interval)
{
    assert_non_null(interval);
    VECTOR_EACH (tally, &interval->waits)
        vector_push(&book.tallies, *tally);
    VECTOR_EACH (blame, &interval->blames)
        vector_push(&book.blames, *blame);
    VECTOR_EACH (span, &interval->spans)
        vector_push(&book.spans, *span);
}

static void read_back(uint64_t end_ns)
{
    ledger_flush(book.ledger, end_ns);
    assert_ok(writer_flush(book.tracking.writer));
    const size_t size = writer_written_bytes(book.tracking.writer);
    uint8_t *file = ARENA_NEW(&book.arena, uint8_t, size);
    assert_int_equal(pread(book.fd, file, size, 0), size);
    CLEANUP(reader_destroyp) struct reader *reader = NULL;
    assert_ok(reader_create((struct bytes){file, size}, "recording", &reader));
    for (struct record record; reader_next(reader, &record);) {
        book.lock_count += record.type == RECORD_LOCK;
        if (record.type == RECORD_WAIT_INTERVAL)
            keep_interval(schema_decode(&wait_interval_schema, record.payload, &book.arena));
    }
}

static struct ledger_wait short_wait(uint64_t address, uint32_t thread, uint32_t stack)
{
    return (struct ledger_wait){WAIT_COND,
                                {NO_SUCH_PID, LOCK_COND, address},
                                .thread = thread,
                                .stack = stack,
                                .times.wait_ns = 100};
}

TEST(manners_part_tallies_and_wakers_share_them)
{
    char name[16] = "fsync";
    struct ledger_wait wait = {WAIT_IO, .times.wait_ns = 100, .manner.syscall = name};
    ledger_add_wait(book.ledger, &wait);
    wait.waker = (struct waker){WAKER_PROCESS, .pid = 7, .name = name};
    ledger_add_wait(book.ledger, &wait);
    ledger_add_wait(book.ledger, &wait);
    memcpy(name, "read", sizeof("read"));
    ledger_add_wait(book.ledger, &wait);
    read_back(NS_PER_S);

    assert_int_equal(book.tallies.count, 2);
    const struct wait_tally *tally = book.tallies.items;
    assert_string_equal(tally->manner.syscall, "fsync");
    assert_int_equal(tally->count, 3);
    assert_int_equal(tally->wakers.count, 1);
    assert_int_equal(tally->wakers.items[0].wait_ns, 200);
    assert_string_equal(tally->wakers.items[0].waker.name, "fsync");
}

TEST(a_crowd_of_wakers_is_bounded_and_keeps_its_stacks)
{
    for (uint32_t i = 0; i < 300 * 300; i++) {
        struct ledger_wait wait = short_wait(0x1000, 1 + i / 300, 5);
        wait.waker = (struct waker){WAKER_THREAD, 1 + i % 300, 6 + i % 2};
        ledger_add_wait(book.ledger, &wait);
    }
    read_back(NS_PER_S);
    uint64_t with_stack = 0;
    VECTOR_EACH (tally, &book.tallies) {
        assert_in_range(tally->wakers.count, 2, 34);
        VECTOR_EACH (share, &tally->wakers)
            with_stack += share->waker.stack ? share->count : 0;
    }
    assert_int_equal(with_stack, 300 * 300);
}

TEST(a_flood_of_locks_keeps_every_call_path)
{
    const uint32_t count = 300000;
    for (uint32_t i = 0; i < count; i++) {
        const struct ledger_wait wait = short_wait(64 * (uint64_t)(i + 1), 1 + i % 199, 5 + i % 3);
        ledger_add_wait(book.ledger, &wait);
        ledger_add_blame(book.ledger,
                         &(struct ledger_blame){wait.lock, wait.thread, wait.stack, 9, 50});
        ledger_tick(book.ledger, i * (2 * NS_PER_S / count));
    }
    read_back(2 * NS_PER_S);
    uint64_t waits = 0, folded = 0, blame_ns = 0;
    VECTOR_EACH (tally, &book.tallies) {
        waits += tally->key.stack == 5 ? tally->count : 0;
        folded += tally->folded_locks;
    }
    VECTOR_EACH (blame, &book.blames)
        blame_ns += blame->waiter_stack == 5 && blame->stack == 9 ? blame->blame_ns : 0;
    assert_int_equal(waits, count / 3);
    assert_int_equal(blame_ns, count / 3 * 50);
    assert_in_range(folded + book.lock_count, count, count + 8192);
    assert_in_range(writer_written_bytes(book.tracking.writer), 1, 1000000);
}

TEST(races_in_a_row_keep_their_threads_locks_and_intervals)
{
    for (uint32_t i = 0; i < 40; i++) {
        struct ledger_wait wait = short_wait(i < 30 ? 0x1000 : 0x2000, i < 10 ? 1 : 2, 5);
        wait.waker.kind = WAKER_NONE;
        wait.times.wait_ns = 100 + i % 10;
        ledger_add_wait(book.ledger, &wait);
        if (i == 19)
            ledger_flush(book.ledger, NS_PER_S);
    }
    read_back(2 * NS_PER_S);
    assert_int_equal(book.lock_count, 2);
    assert_int_equal(book.tallies.count, 4);
    VECTOR_EACH (tally, &book.tallies) {
        assert_int_equal(tally->count, 10);
        assert_int_equal(tally->times.wait_ns, 1045);
        assert_int_equal(tally->longest_ns, 109);
        assert_int_equal(tally->wakers.items[0].wait_ns, 1045);
    }
}

TEST(another_life_is_another_lock)
{
    for (uint32_t i = 0; i < 6; i++) {
        struct ledger_wait wait = short_wait(0x1000, 1, 5);
        wait.lock.life = i / 2;
        ledger_add_wait(book.ledger, &wait);
    }
    read_back(NS_PER_S);
    assert_int_equal(book.lock_count, 3);
}

TEST(spans_are_joined_only_where_they_touch)
{
    ledger_add_span(book.ledger, &(struct thread_span){1, 10, 20, 5, 1, .began = true});
    ledger_add_span(book.ledger, &(struct thread_span){2, 20, 30});
    ledger_add_span(book.ledger, &(struct thread_span){1, 20, 40, 7, 2});
    ledger_add_span(book.ledger, &(struct thread_span){1, 50, 60, .ended = true});
    read_back(NS_PER_S);
    assert_int_equal(book.spans.count, 3);
    const struct thread_span *span = book.spans.items;
    assert_true(span->began && !span->ended);
    assert_int_equal(span->to_ns, 40);
    assert_int_equal(span->running_ns, 12);
    assert_int_equal(span->switches, 3);
}

#define WITH_LEDGER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_LEDGER(manners_part_tallies_and_wakers_share_them),
        WITH_LEDGER(a_crowd_of_wakers_is_bounded_and_keeps_its_stacks),
        WITH_LEDGER(a_flood_of_locks_keeps_every_call_path),
        WITH_LEDGER(races_in_a_row_keep_their_threads_locks_and_intervals),
        WITH_LEDGER(another_life_is_another_lock),
        WITH_LEDGER(spans_are_joined_only_where_they_touch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
