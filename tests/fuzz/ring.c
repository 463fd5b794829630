/* Input: sample_type, read_format, branch_sample_type and sample_regs_user; then a ring record. */
#include "record/counters/branch_stack.h"
#include "record/counters/group.h"
#include "record/perf/parse.h"
#include "tests/fuzz/support/fuzz.h"

static void see_branch(UNUSED void *context, UNUSED const struct taken_branch *branch)
{
}

static void read_sample(const struct ring_record *record, const struct perf_event_attr *attr)
{
    struct perf_sample sample;
    if (!parse_sample(record, attr, &sample))
        return;
    fuzz_touch(sample.raw);
    fuzz_touch(sample.read);
    fuzz_touch(sample.stack.call_chain);
    fuzz_touch(sample.stack.registers);
    fuzz_touch(sample.stack.memory);
    branch_stack_decode(sample.branches, sample.period, see_branch, NULL);
    uint64_t values[READING_LIMIT];
    struct counter_times times;
    for (size_t members = 1; members <= 3; members++) {
        reading_parse(sample.read, members, values);
        parse_reading(sample.read, attr->read_format, &times, values, members);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over((struct bytes){data, size});
    struct perf_event_attr attr = {0};
    attr.sample_type = (cursor_u64(&input) & SAMPLE_TYPE_KNOWN) | SAMPLE_TYPE_COMMON;
    attr.read_format = cursor_u64(&input);
    attr.branch_sample_type = cursor_u64(&input);
    attr.sample_regs_user = cursor_u64(&input);
    struct ring_record record;
    if (!parse_record(cursor_bytes(&input, input.left), &record))
        return 0;
    fuzz_touch(record.body);
    read_sample(&record, &attr);

    struct mapping_event mapping;
    struct name_change name;
    struct task_change task;
    uint64_t lost = 0;
    if (parse_mapping(&record, &mapping))
        fuzz_touch_string(mapping.path);
    if (parse_name_change(&record, &name))
        fuzz_touch_string(name.name);
    parse_task_change(&record, &task);
    parse_lost(&record, &lost);
    return 0;
}
