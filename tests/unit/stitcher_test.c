/* Which evidence singles out a caller. Each stack is one recursive frame under a numbered caller.
 */
#include "tests/unit/support/unit.h"

#include "common/stacks/stitcher.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    CUT,
    PARSE,
    EVALUATE
};

struct step {
    enum {
        SAMPLE = 1,
        LOOK,
        ASK
    } kind;
    uint64_t clock_ns;
    uint32_t fingerprint;
    uint32_t caller; /* what is seen, or what an ASK must get */
};

static void play(const struct step *steps)
{
    static const struct naming_options naming = {0};
    const int fd = open("/dev/null", O_WRONLY);
    struct builder *builder = builder_create(fd, "nowhere", &naming);
    const uint32_t module = builder_unknown_module(builder);
    struct stitcher stitcher = {0};
    for (const struct step *step = steps; step->kind; step++) {
        struct captured_frame frames[] = {
            {{module, 100}, .pc = 100, .stack_pointer = 0x1000, .fingerprint = step->fingerprint},
            {{module, step->caller}, .pc = step->caller, .stack_pointer = 0x2000},
        };
        const struct sighting sighting = {1, step->clock_ns, step->kind == LOOK};
        struct captured_stack stack = {.frames = {frames, step->kind == ASK ? 1 : 2}};
        if (step->kind != ASK) {
            builder_stack(builder, &stack, 0);
            stitcher_remember(&stitcher, sighting, &stack, 0, builder);
            continue;
        }
        uint32_t depth = 0;
        assert_int_equal(stitcher_finish(&stitcher, sighting, &stack, &depth), step->caller != CUT);
        const struct captured_stack callers = {.frames = {frames + 1, 1}};
        if (step->caller != CUT)
            assert_int_equal(stack.root, builder_stack(builder, &callers, 0));
    }
    stitcher_deinit(&stitcher);
    builder_finish_names(builder);
    builder_destroy(builder);
    close(fd);
}

#define PLAY(...) play((const struct step[]){__VA_ARGS__, {0}})

TEST(without_a_look_the_frame_must_be_unchanged_and_have_had_one_caller)
{
    PLAY({SAMPLE, 0, 7, PARSE}, {ASK, 0, 7, PARSE}, {ASK, 0, 8, CUT});
    PLAY({SAMPLE, 0, 7, PARSE}, {SAMPLE, 0, 8, PARSE}, {ASK, 0, 9, CUT});
    PLAY({SAMPLE, 0, 7, PARSE}, {SAMPLE, 0, 7, EVALUATE}, {ASK, 0, 7, CUT});
}

TEST(a_look_after_the_sample_needs_a_sighting_before_it)
{
    PLAY({LOOK, 20, 7, PARSE}, {ASK, 10, 7, CUT}, {LOOK, 40, 7, PARSE}, {ASK, 30, 7, PARSE});
    PLAY({LOOK, 20, 7, PARSE}, {LOOK, 40, 7, PARSE}, {ASK, 30, 8, CUT});
    PLAY({LOOK, 20, 7, PARSE}, {LOOK, 40, 9, PARSE}, {ASK, 30, 8, PARSE}, {ASK, 50, 8, CUT});
}

TEST(samples_around_a_change_of_callers_are_cut_and_a_second_change_ends_stitching)
{
    PLAY({SAMPLE, 10, 7, PARSE}, {LOOK, 30, 7, EVALUATE}, {ASK, 20, 7, CUT}, {ASK, 40, 7, CUT},
         {LOOK, 50, 7, EVALUATE}, {ASK, 40, 7, EVALUATE}, {LOOK, 70, 7, PARSE},
         {LOOK, 90, 7, PARSE}, {ASK, 80, 7, CUT});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_look_the_frame_must_be_unchanged_and_have_had_one_caller),
        cmocka_unit_test(a_look_after_the_sample_needs_a_sighting_before_it),
        cmocka_unit_test(
            samples_around_a_change_of_callers_are_cut_and_a_second_change_ends_stitching),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
