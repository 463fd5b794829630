/* Branch stacks, built from the kernel's own structures; and callgrind's files. */
#include "tests/unit/support/unit.h"

#include "common/base/buffer.h"
#include "common/perf_event/branch_stack.h"
#include "common/perf_event/parse.h"
#include "record/counters/callgrind.h"

static void describe_branch(void *text, const struct taken_branch *branch)
{
    buffer_printf(text, "%llx kind %u%s x%llu;", (unsigned long long)branch->address, branch->kind,
                  branch->mispredicted ? " missed" : "", (unsigned long long)branch->weight);
}

TEST(a_sample_gives_its_branches_and_shares_its_period_out)
{
    const struct {
        struct perf_event_header header;
        uint64_t identifier, ip;
        uint32_t pid, tid;
        uint64_t time, cpu, period, count;
        struct perf_branch_entry entries[5];
    } sample = {
        {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(sample)},
        .period = 1001,
        .count = 5,
        .entries =
            {
                {.from = 0x10, .to = 0x20, .mispred = 1, .cycles = 0xffff, .type = PERF_BR_COND},
                {.from = 0x30, .to = 0x40, .predicted = 1, .in_tx = 1, .type = PERF_BR_IND_CALL},
                {.from = 0x50, .to = 0x60, .type = PERF_BR_COND},
                {.from = 0, .to = 0x70, .predicted = 1, .type = PERF_BR_SYSRET},
                {.from = 0x80, .to = 0x90, .mispred = 1, .type = PERF_BR_RET},
            },
    };
    const struct perf_event_attr attr = {
        .sample_type = SAMPLE_TYPE_COMMON | PERF_SAMPLE_PERIOD | PERF_SAMPLE_BRANCH_STACK,
        .branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_TYPE_SAVE};
    struct ring_record record;
    struct perf_sample parsed;
    assert_true(parse_record((struct bytes){(const uint8_t *)&sample, sizeof(sample)}, &record));
    assert_true(parse_sample(&record, &attr, &parsed));

    AUTO_BUFFER struct buffer text = {0};
    branch_stack_decode(parsed.branches, parsed.period, describe_branch, &text);
    assert_string_equal(buffer_string(&text),
                        "10 kind 1 missed x201;30 kind 2 x200;80 kind 4 missed x200;");
    text.size = 0;
    branch_stack_decode((struct bytes){parsed.branches.data, 23}, 1, describe_branch, &text);
    assert_int_equal(text.size, 0);
}

static void describe_line(void *text, const struct callgrind_line *line)
{
    buffer_append(text, line->object.data, line->object.size);
    buffer_printf(text, "+%llx", (unsigned long long)line->address);
    for (size_t i = 0; i < CALLGRIND_COST_COUNT; i++)
        buffer_printf(text, " %llu", (unsigned long long)line->costs[i]);
    buffer_append_byte(text, ';');
}

static const char callgrind_file[] = "events: Ir Bc Bcm Bi Bim\n"
                                     "ob=/a b\nfn=work\n0x11b7 100 100 50\n"
                                     "cob=/lib\ncalls=7 0x1090 \n0x11ad 5000 800 60 7 5\n"
                                     "0x11c0 1 0 0 1 1\n\ntotals: 101 100 50 1 1\n";

static struct bytes text_bytes(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

TEST(callgrind_costs_are_read_without_those_of_calls)
{
    AUTO_BUFFER struct buffer text = {0};
    assert_ok(callgrind_parse(text_bytes(callgrind_file), describe_line, &text));
    assert_string_equal(buffer_string(&text), "/a b+11b7 100 100 50 0 0;/a b+11c0 1 0 0 1 1;");
    assert_error(callgrind_parse(text_bytes("events: Ir Dr\n0x1 2 3\n"), describe_line, &text),
                 "line 2");
}

TEST(a_cut_callgrind_file_is_never_complete)
{
    AUTO_BUFFER struct buffer text = {0};
    assert_true(callgrind_is_complete(text_bytes(callgrind_file)));
    for (size_t size = 0; size < strlen(callgrind_file); size++) {
        const struct bytes cut = {(const uint8_t *)callgrind_file, size};
        assert_false(callgrind_is_complete(cut));
        error_destroy(callgrind_parse(cut, describe_line, &text));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_gives_its_branches_and_shares_its_period_out),
        cmocka_unit_test(callgrind_costs_are_read_without_those_of_calls),
        cmocka_unit_test(a_cut_callgrind_file_is_never_complete),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
