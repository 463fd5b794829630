/* Stored sums against the samples that they were made from. */
#include "common/base/file.h"
#include "common/profile/stored_sums.h"
#include "common/query/call_tree.h"
#include "common/query/stitched.h"
#include "common/view/measures.h"
#include "tests/unit/support/synthetic.h"
#include "tests/unit/support/unit.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

static const struct sums_policy always = {UINT64_MAX, true};

static uint64_t size_of(int fd)
{
    return (uint64_t)lseek(fd, 0, SEEK_END);
}

/* Returns whether the file took them. */
static bool add_sums(int fd, struct sums_policy policy)
{
    const uint64_t size = size_of(fd);
    CLEANUP(writer_destroyp) struct writer *writer = writer_create_after(fd, "the file", size);
    assert_true(sums_store(fd, writer, policy));
    return size_of(fd) > size;
}

static void describe_calls(struct buffer *text, const struct profile *profile,
                           const struct stack_costs *costs, bool inverted)
{
    AUTO_CALL_TREE struct call_tree tree;
    call_tree_init(&tree, profile, costs, (struct call_tree_shape){inverted});
    for (call_tree_start(&tree, 0); call_tree_next(&tree, true);)
        buffer_printf(text, "%u %s %d %" PRIu64 " %" PRIu64 "\n", tree.call.depth,
                      profile->functions.items[tree.call.function].name, tree.call.inlined,
                      tree.call.total.samples, tree.call.total.weight);
}

/* All that the sums must keep. Returns whether they were read. */
static bool describe(struct buffer *text, const char *path, size_t copies, bool needs_only_calls)
{
    AUTO_VECTOR string_vector paths = {0};
    while (paths.count < copies)
        vector_push(&paths, path);
    const struct profile_options options = {.needs_only_calls = needs_only_calls};
    const struct query_options unfiltered = {0};
    CLEANUP(profile_destroyp) struct profile *profile = NULL;
    AUTO_QUERY struct query *query = NULL;
    assert_ok(profile_open(&paths, &options, &profile));
    assert_ok(view_query(profile, &unfiltered, &query));
    const struct sample_census *census = &query->census;
    buffer_printf(text, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
                  census->samples, census->stitched, census->truncated, census->unresolved,
                  profile->duration_ns);
    VECTOR_EACH (warning, &profile->warnings)
        buffer_printf(text, "%s\n", warning->message);
    AUTO_COSTS struct stack_costs costs = {0}, stitched = {0};
    error_destroy(stack_costs_collect(&costs, query, query->measure));
    stitched_costs_collect(&stitched, query, &costs);
    describe_calls(text, profile, &costs, false);
    describe_calls(text, profile, &costs, true);
    describe_calls(text, profile, &stitched, false);
    return profile->frames.count > FUNCTION_FIRST_REAL && !vector_last(&profile->frames)->address;
}

/* Returns whether one of the two readings was of sums. */
static bool assert_read_alike(const char *path, size_t copies)
{
    AUTO_BUFFER struct buffer sampled = {0}, summed = {0};
    assert_false(describe(&sampled, path, copies, false));
    const bool was_summed = describe(&summed, path, copies, true);
    assert_string_equal(buffer_string(&sampled), buffer_string(&summed));
    return was_summed;
}

TEST(recursion_inlining_and_stitching_are_kept)
{
    for (uint64_t seed = 0; seed < 8; seed++) {
        AUTO_SYNTHETIC struct synthetic recording;
        synthetic_init(&recording, (struct synthetic_plan){seed << 32, 300, 70, 1000});
        assert_true(add_sums(recording.fd, always));
        assert_true(assert_read_alike(recording.path, seed ? 1 : 20));
    }
}

/* Each sample's time is rounded, which the sum of their periods would not show. */
TEST(cycles_weigh_the_same_to_the_nanosecond)
{
    AUTO_CLOSE int fd = memfd_create("cycles", MFD_CLOEXEC);
    CLEANUP(writer_destroyp) struct writer *writer = writer_create(fd, "cycles");
    writer_add(writer, &header_schema, &(struct header_record){.arch = "aarch64"});
    writer_add(writer, &event_schema, &(struct event_record){1, "cycles", EVENT_CYCLES, 999});
    writer_add(writer, &module_schema, &(struct module_record){1, MODULE_ELF, "/bin/a"});
    uint32_t stack = STACK_EMPTY;
    uint64_t seed = 1;
    for (uint64_t i = 1; i < 1000; i++) {
        if (i % 100 == 1)
            stack = writer_add_stack(writer, stack, writer_add_frame(writer, 1, i));
        writer_add_sample(writer, &(struct sample){i * NS_PER_MS, 1 + random_next(&seed) % 3000000,
                                                   .event = 1, .stack = stack});
    }
    writer_add(writer, &status_schema,
               &(struct status_record){NS_PER_S, 987654321, .lost_samples = 7});
    writer_add(writer, &end_schema, &(struct end_record){0});
    assert_ok(writer_flush(writer));
    assert_true(add_sums(fd, always));
    AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
    assert_true(assert_read_alike(path, 1));
    assert_true(assert_read_alike(path, 3));
}

static void flip_bit(int fd, uint64_t offset)
{
    uint8_t byte = 0;
    assert_int_equal(pread(fd, &byte, 1, (off_t)offset), 1);
    byte ^= (uint8_t)(1 << offset % 8);
    assert_int_equal(pwrite(fd, &byte, 1, (off_t)offset), 1);
}

TEST(damage_anywhere_is_found_as_without_sums)
{
    AUTO_SYNTHETIC struct synthetic recording;
    synthetic_init(&recording, (struct synthetic_plan){3, 40, 20, 1000});
    assert_true(add_sums(recording.fd, always));
    for (uint64_t offset = PREAMBLE_BYTES; offset < size_of(recording.fd); offset += 13) {
        flip_bit(recording.fd, offset);
        assert_false(assert_read_alike(recording.path, 1));
        flip_bit(recording.fd, offset);
    }
    assert_true(assert_read_alike(recording.path, 1));
}

TEST(a_file_that_is_cut_within_its_sums_is_still_whole)
{
    AUTO_SYNTHETIC struct synthetic recording;
    synthetic_init(&recording, (struct synthetic_plan){4, 40, 20, 1000});
    AUTO_BUFFER struct buffer before = {0}, after = {0};
    describe(&before, recording.path, 1, true);
    const uint64_t end = size_of(recording.fd);
    assert_true(add_sums(recording.fd, always));
    for (uint64_t size = size_of(recording.fd) - 1; size > end; size -= 7) {
        assert_int_equal(ftruncate(recording.fd, (off_t)size), 0);
        after.size = 0;
        assert_false(describe(&after, recording.path, 1, true));
        assert_string_equal(buffer_string(&before), buffer_string(&after));
    }
}

TEST(they_are_left_out_where_they_would_mislead_or_not_fit)
{
    AUTO_SYNTHETIC struct synthetic recording;
    synthetic_init(&recording, (struct synthetic_plan){5, 300, 70, 1000});
    const uint64_t size = size_of(recording.fd);
    assert_false(add_sums(recording.fd, (struct sums_policy){UINT64_MAX}));
    assert_false(add_sums(recording.fd, (struct sums_policy){size + 1000, true}));
    flip_bit(recording.fd, size / 2);
    assert_false(add_sums(recording.fd, always));
    flip_bit(recording.fd, size / 2);
    assert_true(add_sums(recording.fd, always));
    assert_false(add_sums(recording.fd, always));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recursion_inlining_and_stitching_are_kept),
        cmocka_unit_test(cycles_weigh_the_same_to_the_nanosecond),
        cmocka_unit_test(damage_anywhere_is_found_as_without_sums),
        cmocka_unit_test(a_file_that_is_cut_within_its_sums_is_still_whole),
        cmocka_unit_test(they_are_left_out_where_they_would_mislead_or_not_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
