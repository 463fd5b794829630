/* The ring records here are synthetic, laid out as perf_event_open(2) describes. */
#include "tests/unit/support/unit.h"

#include "common/base/buffer.h"
#include "common/perf_event/parse.h"

#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))
#define HEADER(type, misc) PAIR(type, misc)
#define TRAILER PAIR(10, 11), 5000, 3, 77
#define RECORD_OF(words) sized_record((words), sizeof(words))

static struct bytes sized_record(uint64_t *words, size_t size)
{
    words[0] = (words[0] & (UINT64_MAX >> 16)) | (uint64_t)size << 48;
    return (struct bytes){(const uint8_t *)words, size};
}

static uint64_t first_word(struct bytes bytes)
{
    uint64_t word;
    memcpy(&word, bytes.data, sizeof(word));
    return word;
}

static const struct perf_event_attr full_attr = {
    .sample_type = SAMPLE_TYPE_KNOWN,
    .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_ID,
    .sample_regs_user = 0x5,
};

/* clang-format off */
#define FULL_SAMPLE {                                                                        \
    HEADER(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL), 77, 0x1234, PAIR(10, 11), 5000, 3,  \
    999,                                  /* period */                                       \
    2, 40, 100, 1, 200, 2,                /* read */                                         \
    2, PERF_CONTEXT_KERNEL, 0x1234,       /* call chain */                                   \
    PAIR(12, 7), 8,                       /* raw */                                          \
    1, 0xf00, 0xba2, 1,                   /* branches */                                     \
    PERF_SAMPLE_REGS_ABI_64, 21, 22,      /* registers */                                    \
    24, 31, 32, 33, 16}                   /* stack, of which 16 bytes were copied */
/* clang-format on */

TEST(a_sample_gives_every_part)
{
    uint64_t words[] = FULL_SAMPLE;
    struct ring_record record;
    struct perf_sample sample;
    assert_true(parse_record(RECORD_OF(words), &record));
    assert_int_equal(record.event_id, 77);
    assert_int_equal(record.clock_ns, 5000);
    assert_true(parse_sample(&record, &full_attr, &sample));
    assert_int_equal(sample.stack.pid, 10);
    assert_int_equal(sample.stack.tid, 11);
    assert_int_equal(sample.stack.ip, 0x1234);
    assert_true(sample.stack.in_kernel);
    assert_int_equal(sample.cpu, 3);
    assert_int_equal(sample.period, 999);
    assert_int_equal(sample.read.size, 48);
    assert_int_equal(sample.stack.call_chain.size, 16);
    assert_int_equal(sample.raw.size, 12);
    assert_int_equal(first_word(sample.branches), 0xf00);
    assert_int_equal(first_word(sample.stack.registers), 21);
    assert_int_equal(sample.stack.memory.size, 16);
    assert_ptr_equal(sample.stack.memory.data, &words[ARRAY_COUNT(words) - 4]);
}

TEST(a_kernel_thread_has_no_registers_or_stack)
{
    uint64_t words[] = {HEADER(PERF_RECORD_SAMPLE, 1), 77, 1, 0, 5000, 3,
                        PERF_SAMPLE_REGS_ABI_NONE,     0};
    const struct perf_event_attr attr = {.sample_type = SAMPLE_TYPE_COMMON | PERF_SAMPLE_REGS_USER |
                                                        PERF_SAMPLE_STACK_USER,
                                         .sample_regs_user = 0xff,
                                         .sample_period = 42};
    struct ring_record record;
    struct perf_sample sample;
    assert_true(parse_record(RECORD_OF(words), &record));
    assert_true(parse_sample(&record, &attr, &sample));
    assert_int_equal(sample.stack.registers.size + sample.stack.memory.size, 0);
    assert_int_equal(sample.period, 42);
}

TEST(the_address_of_a_guest_is_not_taken_for_one_of_the_process)
{
    uint64_t words[] = {
        HEADER(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_GUEST_USER), 77, 0x401000, 0, 5000, 3};
    const struct perf_event_attr attr = {.sample_type = SAMPLE_TYPE_COMMON};
    struct ring_record record;
    struct perf_sample sample;
    assert_true(parse_record(RECORD_OF(words), &record));
    assert_true(parse_sample(&record, &attr, &sample));
    assert_int_equal(sample.stack.ip, 0);
    assert_true(sample.stack.in_kernel);
}

TEST(a_cut_sample_is_refused)
{
    uint64_t words[] = FULL_SAMPLE;
    for (size_t size = 8; size < sizeof(words); size += 8) {
        struct ring_record record;
        struct perf_sample sample;
        assert_false(parse_record(sized_record(words, size), &record) &&
                     parse_sample(&record, &full_attr, &sample));
    }
}

static void assert_within(struct bytes part, struct bytes whole)
{
    assert_true(!part.size || (part.data >= whole.data && part.size <= whole.size &&
                               part.data + part.size <= whole.data + whole.size));
}

TEST(no_count_leads_outside_the_record)
{
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        uint64_t words[] = FULL_SAMPLE;
        const uint64_t damage = random_next(&seed) >> random_next(&seed) % 64;
        words[1 + random_next(&seed) % (ARRAY_COUNT(words) - 1)] =
            round % 2 ? damage : damage << 61;
        const struct bytes bytes = RECORD_OF(words);
        struct ring_record record;
        struct perf_sample sample;
        assert_true(parse_record(bytes, &record));
        if (!parse_sample(&record, &full_attr, &sample))
            continue;
        const struct bytes parts[] = {
            sample.read,     sample.stack.call_chain, sample.raw,
            sample.branches, sample.stack.registers,  sample.stack.memory};
        for (size_t i = 0; i < ARRAY_COUNT(parts); i++)
            assert_within(parts[i], bytes);
    }
}

TEST(a_mapping_needs_the_end_of_its_path)
{
    uint64_t words[] = {HEADER(PERF_RECORD_MMAP2, 0),
                        PAIR(20, 21),
                        0x1000,
                        0x2000,
                        0x3000,
                        PAIR(8, 1),
                        555,
                        6,
                        0,
                        0,
                        TRAILER};
    memcpy(&words[9], "/bin/ls", 8);
    struct ring_record record;
    struct mapping_event mapping;
    assert_true(parse_record(RECORD_OF(words), &record));
    assert_int_equal(record.event_id, 77);
    assert_int_equal(record.tid, 11);
    assert_true(parse_mapping(&record, &mapping));
    assert_int_equal(mapping.pid, 20);
    assert_int_equal(mapping.file_offset, 0x3000);
    assert_int_equal(mapping.inode, 555);
    assert_int_equal(mapping.generation, 6);
    assert_int_equal(mapping.clock_ns, 5000);
    assert_string_equal(mapping.path, "/bin/ls");
    words[9] = UINT64_MAX;
    assert_false(parse_mapping(&record, &mapping));
}

TEST(names_forks_and_losses)
{
    uint64_t name_words[] = {HEADER(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC), PAIR(20, 21),
                             'x', TRAILER};
    uint64_t fork_words[] = {HEADER(PERF_RECORD_FORK, 0), PAIR(1, 2), PAIR(3, 4), 5000, TRAILER};
    uint64_t lost_words[] = {HEADER(PERF_RECORD_LOST, 0), 77, 123, TRAILER};
    struct ring_record record;
    struct name_change name = {0};
    assert_true(parse_record(RECORD_OF(name_words), &record) && parse_name_change(&record, &name));
    assert_true(name.exec);
    assert_string_equal(name.name, "x");
    struct task_change task = {0};
    assert_true(parse_record(RECORD_OF(fork_words), &record) && parse_task_change(&record, &task));
    assert_int_equal(task.parent_pid, 2);
    assert_int_equal(task.tid, 3);
    uint64_t count = 0;
    assert_true(parse_record(RECORD_OF(lost_words), &record) && parse_lost(&record, &count));
    assert_int_equal(count, 123);
}

TEST(readings_of_one_counter_and_of_a_group)
{
    const uint64_t both = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    const uint64_t words[] = {2, 50, 40, 7, 1, 8, 2};
    const struct bytes bytes = {(const uint8_t *)words, sizeof(words)};
    struct counter_times times;
    uint64_t values[3];
    assert_true(parse_reading(bytes, both, &times, values, 1));
    assert_int_equal(values[0], 2);
    assert_int_equal(times.running_ns, 40);
    assert_true(parse_reading(bytes, both | PERF_FORMAT_GROUP | PERF_FORMAT_ID, &times, values, 2));
    assert_int_equal(values[1], 8);
    assert_int_equal(times.enabled_ns, 50);
    assert_false(parse_reading(bytes, both | PERF_FORMAT_GROUP, &times, values, 3));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_gives_every_part),
        cmocka_unit_test(a_kernel_thread_has_no_registers_or_stack),
        cmocka_unit_test(the_address_of_a_guest_is_not_taken_for_one_of_the_process),
        cmocka_unit_test(a_cut_sample_is_refused),
        cmocka_unit_test(no_count_leads_outside_the_record),
        cmocka_unit_test(a_mapping_needs_the_end_of_its_path),
        cmocka_unit_test(names_forks_and_losses),
        cmocka_unit_test(readings_of_one_counter_and_of_a_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
