/*
 * Input: sample_type, read_format, branch_sample_type and sample_regs_user; then ring records. What
 * parses goes on to the tracker, as in krecord.
 */
#include "common/base/file.h"
#include "common/perf_event/branch_stack.h"
#include "common/perf_event/parse.h"
#include "record/counters/group.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/unit/support/tracking.h"

#include <fcntl.h>

/* Above the kernel's highest pid, so that the tracker finds no real process in /proc. */
static uint32_t absent(uint32_t pid)
{
    return pid | UINT32_C(1) << 30;
}

static void see_branch(UNUSED void *context, UNUSED const struct taken_branch *branch)
{
}

static void read_sample(struct tracker *tracker, const struct ring_record *record,
                        const struct perf_event_attr *attr)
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
    sample.stack.pid = absent(sample.stack.pid);
    sample.stack.tid = absent(sample.stack.tid);
    REQUIRE(tracker_thread(tracker, sample.stack.pid, sample.stack.tid));
    tracker_stack(tracker, &sample.stack);
    tracker_leaf(tracker, &sample.stack);
}

static void read_change(struct tracker *tracker, const struct ring_record *record)
{
    struct mapping_event mapping;
    struct name_change name;
    struct task_change task;
    uint64_t lost = 0;
    if (record->type == PERF_RECORD_MMAP2 && parse_mapping(record, &mapping)) {
        mapping.pid = absent(mapping.pid);
        mapping.tid = absent(mapping.tid);
        tracker_foresee_mapping(tracker, &mapping);
        tracker_on_mapping(tracker, &mapping);
    } else if (record->type == PERF_RECORD_COMM && parse_name_change(record, &name)) {
        tracker_on_name(tracker, absent(name.pid), absent(name.tid), name.name, name.exec);
    } else if (record->type == PERF_RECORD_FORK && parse_task_change(record, &task)) {
        tracker_on_fork(tracker, absent(task.pid), absent(task.tid), absent(task.parent_pid),
                        absent(task.parent_tid));
    } else if (record->type == PERF_RECORD_EXIT && parse_task_change(record, &task)) {
        tracker_on_exit(tracker, absent(task.pid), absent(task.tid));
    } else if (record->type == PERF_RECORD_LOST && parse_lost(record, &lost)) {
        tracker_on_lost(tracker);
    }
}

static void read_records(struct tracker *tracker, struct cursor input,
                         const struct perf_event_attr *attr)
{
    for (struct perf_event_header header; input.left >= sizeof(header);) {
        memcpy(&header, input.next, sizeof(header));
        const struct bytes bytes = cursor_bytes(&input, MIN(MAX(header.size, 1), input.left));
        /* By itself, so that a read past its end is seen. */
        AUTO_FREE uint8_t *copy = memcpy(allocate(bytes.size, 1), bytes.data, bytes.size);
        struct ring_record record;
        if (!parse_record((struct bytes){copy, bytes.size}, &record))
            continue;
        fuzz_touch(record.body);
        if (record.type == PERF_RECORD_SAMPLE)
            read_sample(tracker, &record, attr);
        else
            read_change(tracker, &record);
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

    AUTO_CLOSE int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    CLEANUP(tracking_deinit) struct tracking tracking;
    tracking_init(&tracking, fd, EMBED_NAMES, size % 4 ? CALL_GRAPH_DWARF : CALL_GRAPH_FP);
    read_records(tracking.tracker, input, &attr);
    return 0;
}
