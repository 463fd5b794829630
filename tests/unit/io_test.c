/* Input and output: the recorder's pure parts, and what readers make of written records. */
#include "common/base/clock.h"
#include "common/capacity/demand.h"
#include "common/io/disk_usage.h"
#include "common/view/measures.h"
#include "record/io/batch.h"
#include "record/io/disks.h"
#include "record/io/names.h"
#include "report/views/advice_rows.h"
#include "report/views/io_rows.h"
#include "report/views/views.h"
#include "tests/unit/support/unit.h"

#include <arpa/inet.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

TEST(diskstats_of_old_and_new_kernels_are_read)
{
    AUTO_VECTOR disk_reading_vector readings = {0};
    disks_parse("   7       0 loop0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n\n"
                "   8       0 sda 1 2 3 4 5 6 7 8 9 10 11\r\n"
                "   8      16 cut 1 2 3\n"
                " 259       0 nvme0n1 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18",
                &readings);
    assert_int_equal(readings.count, 2);
    assert_int_equal(readings.items[0].busy_ms, 10);
    assert_int_equal(readings.items[0].requests[IO_WRITE].sectors, 7);
    assert_int_equal(readings.items[0].requests[IO_SYNC].count, 0);
    assert_string_equal(readings.items[1].name, "nvme0n1");
    assert_int_equal(readings.items[1].requests[IO_DISCARD].wait_ms, 15);
    assert_int_equal(readings.items[1].requests[IO_SYNC].wait_ms, 17);
}

TEST(targets_are_named_and_folded)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct io_description file = {.mode = S_IFREG, .path = {8, true}, "log\0var"};
    assert_string_equal(io_name_target(&file, &arena).name, "/var/log");
    assert_string_equal(io_fold_target(io_name_target(&file, &arena), &arena).name, "/var/*");
    file.path.is_whole = false;
    assert_string_equal(io_name_target(&file, &arena).name, ".../var/log");

    const struct io_description socket = {
        .mode = S_IFSOCK,
        .family = AF_INET6,
        .type = SOCK_STREAM,
        .local = {{[15] = 1}, htons(80)},
        .peer = {{[10] = 0xff, 0xff, 192, 0, 2, 7}, htons(40000)}};
    const struct io_target_record target = io_name_target(&socket, &arena);
    assert_string_equal(target.name, "192.0.2.7:40000");
    assert_string_equal(target.local, "[::1]:80");
    assert_string_equal(io_fold_target(target, &arena).name, "192.0.2.7:*");

    const struct io_description abstract = {
        .mode = S_IFSOCK, .family = AF_UNIX, .path = {4}, "\0a\0b"};
    assert_string_equal(io_name_target(&abstract, &arena).name, "@a@b");
}

TEST(dividing_a_sum_among_stacks_loses_nothing)
{
    for (uint64_t seed = 1, round = 0; round < 200; round++) {
        CLEANUP(io_batch_deinit) struct io_batch batch = {0};
        struct io_sum sum = {.bytes = random_next(&seed), .wait_ns = random_next(&seed)};
        for (size_t i = 0; i < 5; i++)
            sum.calls += sum.buckets[i] = 1 + (uint32_t)(random_next(&seed) % (round + 1));
        struct io_origin origins[7];
        for (uint32_t i = 0; i < ARRAY_COUNT(origins); i++)
            origins[i] = (struct io_origin){1, i, 1 + (uint32_t)(random_next(&seed) % 50)};
        io_batch_add(&batch, (struct io_tally_key){0}, &sum, origins, ARRAY_COUNT(origins));
        VECTOR_EACH (part, &batch.sums) {
            uint64_t in_buckets = 0;
            for (size_t i = 0; i < IO_BUCKET_COUNT; i++)
                in_buckets += part->buckets[i];
            assert_int_equal(in_buckets, part->calls);
            sum.calls -= part->calls;
            sum.bytes -= part->bytes;
            sum.wait_ns -= part->wait_ns;
        }
        assert_int_equal(sum.calls | sum.bytes | sum.wait_ns, 0);
    }
}

enum {
    LOG = 1,
    CLIENT,
    DISK,
    DATAGRAMS
};

/* So many like calls, spread over the run. */
struct like_calls {
    uint32_t target;
    enum io_operation operation;
    uint64_t count, each_bytes, each_us;
    uint32_t flags;
};

/* A synthetic run of one second. */
struct io_run {
    uint64_t cpu_ms;
    struct like_calls calls[3];
    uint64_t busy_ms, requests, request_us;
    uint64_t lost_calls;
};

static void write_calls(struct writer *writer, const struct like_calls *calls, uint64_t lost_calls)
{
    const uint64_t each_ns = calls->each_us * NS_PER_US;
    const uint64_t bucket = calls->count << 8 | wait_bucket(each_ns);
    const struct io_tally tally = {.target = calls->target,
                                   .operation = calls->operation,
                                   .flags = calls->flags,
                                   .size_class = size_class_of(calls->each_bytes),
                                   .calls = calls->count,
                                   .bytes = calls->count * calls->each_bytes,
                                   .wait_ns = calls->count * each_ns,
                                   .longest_ns = each_ns,
                                   .span_us = 1000000,
                                   .histogram = {&bucket, 1}};
    writer_add(writer, &io_calls_schema, &(struct io_calls_record){0, lost_calls, {&tally, 1}});
}

static void write_run(int fd, const struct io_run *run)
{
    static const struct io_target_record targets[] = {{LOG, IO_TARGET_FILE, "/log", .disk = "sda"},
                                                      {CLIENT, IO_TARGET_TCP, "192.0.2.7:40000"},
                                                      {DISK, IO_TARGET_DISK, "sda"},
                                                      {DATAGRAMS, IO_TARGET_UDP, "192.0.2.7:53"}};
    CLEANUP(writer_destroyp) struct writer *writer = writer_create(fd, "synthetic");
    writer_add(writer, &header_schema, &(struct header_record){"io_test", "x86_64"});
    for (size_t i = 0; i < ARRAY_COUNT(targets); i++)
        writer_add(writer, &io_target_schema, &targets[i]);
    for (size_t i = 0; i < ARRAY_COUNT(run->calls); i++)
        write_calls(writer, &run->calls[i], i ? 0 : run->lost_calls);
    const struct disk_requests reads = {IO_READ, run->requests, run->requests * 4096,
                                        run->requests * run->request_us * NS_PER_US};
    const struct disk_load load = {"sda", 0, run->busy_ms * NS_PER_MS, {&reads, 1}};
    writer_add(writer, &io_disks_schema, &(struct io_disks_record){0, NS_PER_S, {&load, 1}});
    writer_add(writer, &status_schema, &(struct status_record){NS_PER_S, run->cpu_ms * NS_PER_MS});
    writer_add(writer, &end_schema, &(struct end_record){0});
    assert_ok(writer_flush(writer));
}

struct opened_run {
    struct query_options options;
    struct queried_path path;
    struct document document;
};

static void opened_run_deinit(struct opened_run *opened)
{
    document_deinit(&opened->document);
    queried_path_deinit(&opened->path);
}
#define AUTO_RUN CLEANUP(opened_run_deinit)

static const struct table *rows_of(struct opened_run *opened, struct io_run run,
                                   const struct view *view, const char *by)
{
    static const struct profile_options places = {0};
    const int fd = memfd_create("recording", 0);
    write_run(fd, &run);
    AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
    assert_ok(queried_path_init(&opened->path, path, &places, &opened->options));
    close(fd);
    assert_ok(view_build(view, opened->path.query, by, SIZE_MAX, &opened->document));
    return opened->document.rows;
}

TEST(a_row_has_percentiles_and_losses_are_told)
{
    AUTO_RUN struct opened_run opened = {0};
    const struct io_run run = {
        .calls = {{LOG, IO_WRITE, 980, 10, 2}, {LOG, IO_WRITE, 20, 900, 5000}}, .lost_calls = 3};
    const struct table *rows = rows_of(&opened, run, &io_view, "target");
    const struct io_row *row = TABLE_AT(rows, io_row, 0);
    assert_int_equal(rows->row_count, 1);
    assert_int_equal(cell_number(row->bytes), 9800 + 18000);
    assert_in_range(cell_number(row->p50_ns), 1750, 2000);
    assert_in_range(cell_number(row->p99_ns), 4375000, 5000000);
    assert_string_equal(TABLE_AT(opened.document.warnings, warning_row, 0)->code, "io-calls-lost");
}

TEST(a_disk_has_the_machines_queue_and_the_programs_percentiles)
{
    AUTO_RUN struct opened_run opened = {0};
    const struct io_run run = {.calls = {{DISK, IO_READ, 100, 4096, 300}}, 600, 2000, 1500};
    const struct io_row *row = TABLE_AT(rows_of(&opened, run, &io_view, "device"), io_row, 0);
    assert_int_equal(cell_number(row->calls), 2000);
    assert_int_equal(cell_number(row->mean_ns), 1500000);
    assert_true(cell_real(row->queue_depth) == 3 && cell_real(row->busy_pct) == 60);
    assert_int_equal(cell_number(row->own_calls), 100);
    assert_in_range(cell_number(row->p50_ns), 262144, 300000);
}

/* Of a disk that moves a million bytes, or a thousand requests, in a second. */
static struct limit_use use_of(struct io_run run, enum load_test test, const char *disk)
{
    AUTO_RUN struct opened_run opened = {0};
    rows_of(&opened, run, &io_view, "device");
    CLEANUP(demand_deinit) struct demand demand;
    demand_init(&demand, opened.path.query, &(bool){false});
    return demand_on(&demand, &(struct limit){{test, "/data", disk}, 0, 1e6, 1e3});
}

TEST(a_run_without_load_has_its_bytes_and_a_volume_no_requests)
{
    const struct io_run run = {.calls = {{DISK, IO_READ, 100, 4000, 300},
                                         {LOG, IO_READ, 900, 4000, 3},
                                         {LOG, IO_WRITE, 50, 5000, 3}}};
    assert_true(use_of(run, LOAD_RANDOM_READ, "sda").pct == 10);
    assert_true(use_of(run, LOAD_RANDOM_WRITE, "sda").pct == 0);
    assert_true(use_of(run, LOAD_SEQUENTIAL_READ, "sda").pct == 40);
    assert_true(use_of(run, LOAD_SEQUENTIAL_WRITE, "sda").pct == 25);
    assert_int_equal(use_of(run, LOAD_RANDOM_READ, "dm-0").source, USE_UNKNOWN);
    assert_int_equal(use_of(run, LOAD_SEQUENTIAL_READ, "dm-0").source, USE_UNKNOWN);
}

static bool advises(const char *rule, struct io_run run)
{
    AUTO_RUN struct opened_run opened = {0};
    const struct table *rows = rows_of(&opened, run, &advice_view, NULL);
    bool found = false;
    for (size_t i = 0; i < rows->row_count; i++)
        found |= strcmp(TABLE_AT(rows, advice_row, i)->rule, rule) == 0;
    return found;
}
#define ADVISES(rule, ...) advises(rule, (struct io_run){__VA_ARGS__})

TEST(small_writes_must_be_costly_and_joinable)
{
    static const char rule[] = "small-writes";
    assert_true(ADVISES(rule, 1000, {{LOG, IO_WRITE, 200000, 20, 2}}));
    assert_true(
        ADVISES(rule, 1000, {{CLIENT, IO_WRITE, 200000, 20, 2}, {CLIENT, IO_READ, 900, 9, 2}}));
    assert_false(ADVISES(rule, 1000, {{LOG, IO_WRITE, 200000, 4096, 2}}));
    assert_false(ADVISES(rule, 1000, {{LOG, IO_WRITE, 20000, 20, 2}}));
    assert_false(ADVISES(rule, 1, {{LOG, IO_WRITE, 300, 20, 2}}));
    assert_false(ADVISES(rule, 1000, {{DATAGRAMS, IO_WRITE, 200000, 20, 2}}));
    assert_false(
        ADVISES(rule, 1000, {{CLIENT, IO_WRITE, 200000, 20, 2}, {CLIENT, IO_READ, 200000, 9, 1}}));
}

TEST(synchronous_writes_must_be_slow_small_and_not_shared)
{
    static const char rule[] = "synchronous-writes";
    const struct like_calls syncs = {LOG, IO_SYNC, 800, 0, 1000},
                            writes = {LOG, IO_WRITE, 800, 90, 3};
    assert_true(ADVISES(rule, 50, {syncs, writes}));
    assert_true(ADVISES(rule, 50, {{LOG, IO_WRITE, 800, 90, 1000, IO_SYNCHRONOUS}}));
    assert_true(ADVISES(rule, 50, {syncs, writes, {CLIENT, IO_READ, 800, 9, 2}}));
    assert_false(ADVISES(rule, 50, {syncs, writes, {CLIENT, IO_READ, 5600, 9, 2}}));
    assert_false(ADVISES(rule, 50, {syncs, {LOG, IO_WRITE, 800, MIB, 100}}));
    assert_false(ADVISES(rule, 50, {{LOG, IO_SYNC, 800, 0, 100}, writes}));
    assert_false(ADVISES(rule, 50, {{LOG, IO_SYNC, 4, 0, 200000}, {LOG, IO_WRITE, 4, 90, 3}}));
}

TEST(a_saturated_disk_must_queue_and_hold_the_program_up)
{
    static const char rule[] = "disk-saturated";
    const struct like_calls slow = {LOG, IO_READ, 90, 4096, 10000};
    assert_true(ADVISES(rule, 50, {slow}, 990, 3000, 10000));
    assert_true(ADVISES(rule, 50, {{DISK, IO_READ, 90, 4096, 10000}}, 990, 3000, 10000));
    assert_false(ADVISES(rule, 50, {slow}, 990, 95, 10000));
    assert_false(ADVISES(rule, 50, {slow}, 500, 3000, 10000));
    assert_false(ADVISES(rule, 50, {slow}, 990, 300000, 100));
    assert_false(ADVISES(rule, 900, {{LOG, IO_READ, 300000, 4096, 3}}, 990, 3000, 10000));
    assert_false(ADVISES(rule, 50, {{CLIENT, IO_READ, 90, 4096, 10000}}, 990, 3000, 10000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(diskstats_of_old_and_new_kernels_are_read),
        cmocka_unit_test(targets_are_named_and_folded),
        cmocka_unit_test(dividing_a_sum_among_stacks_loses_nothing),
        cmocka_unit_test(a_row_has_percentiles_and_losses_are_told),
        cmocka_unit_test(a_disk_has_the_machines_queue_and_the_programs_percentiles),
        cmocka_unit_test(a_run_without_load_has_its_bytes_and_a_volume_no_requests),
        cmocka_unit_test(small_writes_must_be_costly_and_joinable),
        cmocka_unit_test(synchronous_writes_must_be_slow_small_and_not_shared),
        cmocka_unit_test(a_saturated_disk_must_queue_and_hold_the_program_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
