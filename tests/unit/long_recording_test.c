/* A synthetic recording with more addresses than the tracker and the namer keep. */
#include "tests/unit/support/unit.h"

#include "common/base/file.h"
#include "common/profile/profile.h"
#include "tests/unit/support/tracking.h"

#include <sys/mman.h>
#include <unistd.h>

#define FILLER_COUNT 530000
#define FILLER_START UINT64_C(0x100000000000)

static void add_filler(struct tracker *tracker, uint32_t pid)
{
    tracker_on_mapping(
        tracker, &(struct mapping_event){pid, pid, FILLER_START, FILLER_COUNT, .path = "//anon"});
    for (uint64_t offset = 0; offset < FILLER_COUNT; offset++)
        tracker_leaf(tracker, &(struct raw_stack){pid, pid, FILLER_START + offset});
}

static uint32_t add_probe(struct tracker *tracker, uint32_t pid, uint64_t address)
{
    return tracker_leaf(tracker, &(struct raw_stack){pid, pid, address});
}

static void write_recording(int fd)
{
    const uint32_t pid = (uint32_t)getpid();
    CLEANUP(tracking_deinit) struct tracking tracking;
    tracking_init(&tracking, fd, EMBED_LINES, CALL_GRAPH_NONE);
    writer_add(tracking.writer, &header_schema, &(struct header_record){.recorder = "synthetic"});
    struct tracker *tracker = tracking.tracker;

    const uint32_t first = add_probe(tracker, pid, (uint64_t)add_filler);
    assert_int_equal(add_probe(tracker, pid, (uint64_t)add_filler), first);
    add_filler(tracker, pid);
    builder_flush_names(tracking.builder);
    assert_int_not_equal(add_probe(tracker, pid, (uint64_t)add_filler), first);
    add_probe(tracker, pid, (uint64_t)add_probe);

    assert_ok(builder_end_segment(tracking.builder, NULL));
}

TEST(frames_before_and_after_the_tables_are_emptied_have_the_same_names_and_lines)
{
    AUTO_CLOSE int fd = memfd_create("recording", 0);
    write_recording(fd);
    AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
    const struct profile_options options = {0};
    CLEANUP(profile_destroyp) struct profile *profile = NULL;
    assert_ok(profile_open(&(string_vector){(const char *[]){path}, 1}, &options, &profile));

    AUTO_VECTOR VECTOR(struct location) probes = {0};
    vector_reserve(&probes, 3);
    VECTOR_EACH (frame, &profile->frames)
        if (frame->module && profile->modules.items[frame->module].kind == MODULE_ELF)
            vector_push(&probes, *frame_outermost(profile, frame));
    assert_int_equal(probes.count, 3);
    const struct location *before = probes.items, *after = before + 1, *late = before + 2;
    assert_string_equal(profile->functions.items[before->function].name, "add_filler");
    assert_int_equal(after->function, before->function);
    assert_true(before->line && after->line == before->line && after->file == before->file);
    assert_string_equal(profile->functions.items[late->function].name, "add_probe");
    assert_true(late->line > before->line);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            frames_before_and_after_the_tables_are_emptied_have_the_same_names_and_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
