/* The profile's sums against the known contents of synthetic recordings. */
#include "common/profile/trust.h"
#include "common/query/call_tree.h"
#include "common/view/measures.h"
#include "report/views/hotspots.h"
#include "report/views/views.h"
#include "tests/unit/support/synthetic.h"
#include "tests/unit/support/unit.h"

#include <unistd.h>

#define AUTO_PROFILE CLEANUP(profile_destroyp)

static const struct query_options unfiltered = {0};

static struct profile *open_paths(const char **paths, size_t count)
{
    static const struct profile_options places = {0};
    struct profile *profile = NULL;
    assert_ok(profile_open(&(string_vector){paths, count}, &places, &profile));
    return profile;
}

#define OPEN(recording) open_paths((const char *[]){(recording).path}, 1)

static struct query *ask(const struct profile *profile, const struct query_options *options)
{
    struct query *query = NULL;
    assert_ok(view_query(profile, options, &query));
    return query;
}

/* Its number, or SYNTHETIC_FUNCTIONS for one of the roots. */
static size_t number_of(const struct profile *profile, uint32_t function)
{
    const char *name = profile->functions.items[function].name;
    return *name == 'f' ? strtoul(name + 1, NULL, 10) : SYNTHETIC_FUNCTIONS;
}

TEST(self_and_total_are_exact_under_recursion_and_inlining)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        AUTO_SYNTHETIC struct synthetic recording;
        synthetic_init(&recording, (struct synthetic_plan){seed << 32, 500, 70, 1000});
        AUTO_PROFILE struct profile *profile = OPEN(recording);
        AUTO_QUERY struct query *query = ask(profile, &unfiltered);
        AUTO_COSTS struct stack_costs costs = {0};
        assert_ok(stack_costs_collect(&costs, query, query->measure));
        AUTO_FREE struct tally *tallies = tally_by_function(profile, &costs);
        assert_int_equal(profile->functions.count, FUNCTION_FIRST_REAL + SYNTHETIC_FUNCTIONS);
        for (uint32_t i = FUNCTION_FIRST_REAL; i < profile->functions.count; i++) {
            assert_int_equal(tallies[i].self.samples, recording.self[number_of(profile, i)]);
            assert_int_equal(tallies[i].total.weight,
                             recording.total[number_of(profile, i)] * 1000);
        }
        assert_int_equal(tallies[FUNCTION_TRUNCATED].total.samples, query->census.truncated);
    }
}

TEST(trees_agree_with_the_flat_profile)
{
    AUTO_SYNTHETIC struct synthetic recording;
    synthetic_init(&recording, (struct synthetic_plan){1, 2000, 500, 1000});
    AUTO_PROFILE struct profile *profile = OPEN(recording);
    AUTO_QUERY struct query *query = ask(profile, &unfiltered);
    AUTO_COSTS struct stack_costs costs = {0};
    assert_ok(stack_costs_collect(&costs, query, query->measure));
    AUTO_CALL_TREE struct call_tree tree, inverted;
    call_tree_init(&tree, profile, &costs, (struct call_tree_shape){0});
    call_tree_init(&inverted, profile, &costs, (struct call_tree_shape){.inverted = true});
    assert_int_equal(tree.total.samples, 2000);
    assert_int_equal(inverted.total.samples, 2000);
    for (call_tree_start(&inverted, 0); call_tree_next(&inverted, false);)
        assert_int_equal(inverted.call.total.samples,
                         recording.self[number_of(profile, inverted.call.function)]);

    bool chosen[FUNCTION_FIRST_REAL + SYNTHETIC_FUNCTIONS] = {[FUNCTION_FIRST_REAL] = true};
    for (int callers = 0; callers < 2; callers++) {
        AUTO_CALL_TREE struct call_tree part;
        call_tree_init(&part, profile, &costs,
                       (struct call_tree_shape){.inverted = callers, .chosen = chosen});
        assert_int_equal(part.total.samples,
                         recording.total[number_of(profile, FUNCTION_FIRST_REAL)]);
    }
}

/* The number of frames to a function chooses between the two ways, and nothing else reads it. */
TEST(callers_are_the_same_with_and_without_merging_first)
{
    AUTO_SYNTHETIC struct synthetic recording;
    synthetic_init(&recording, (struct synthetic_plan){4, 2000, 500, 1000});
    AUTO_PROFILE struct profile *profile = OPEN(recording);
    AUTO_QUERY struct query *query = ask(profile, &unfiltered);
    AUTO_COSTS struct stack_costs costs = {0};
    assert_ok(stack_costs_collect(&costs, query, query->measure));
    struct profile many_frames = *profile, few_frames = *profile;
    many_frames.frames.count = UINT32_MAX;
    few_frames.frames.count = 1;
    AUTO_CALL_TREE struct call_tree merged, unmerged;
    call_tree_init(&merged, &many_frames, &costs, (struct call_tree_shape){.inverted = true});
    call_tree_init(&unmerged, &few_frames, &costs, (struct call_tree_shape){.inverted = true});
    size_t inlined_count = 0;
    for (call_tree_start(&merged, 0), call_tree_start(&unmerged, 0);
         call_tree_next(&merged, true);) {
        assert_true(call_tree_next(&unmerged, true));
        assert_int_equal(merged.call.function, unmerged.call.function);
        assert_int_equal(merged.call.depth, unmerged.call.depth);
        assert_int_equal(merged.call.total.weight, unmerged.call.total.weight);
        assert_int_equal(merged.call.inlined, unmerged.call.inlined);
        inlined_count += merged.call.inlined;
    }
    assert_false(call_tree_next(&unmerged, true));
    assert_true(inlined_count > 0);
}

TEST(every_grouping_sums_to_the_total)
{
    static const char *const keys[] = {"function", "line",    "file", "module",
                                       "thread",   "process", "cpu",  "host"};
    AUTO_SYNTHETIC struct synthetic recording;
    synthetic_init(&recording, (struct synthetic_plan){2, 1000, 300, 1000});
    AUTO_PROFILE struct profile *profile = OPEN(recording);
    AUTO_QUERY struct query *query = ask(profile, &unfiltered);
    for (size_t i = 0; i < ARRAY_COUNT(keys); i++) {
        AUTO_DOCUMENT struct document document;
        assert_ok(view_build(&hotspots_view, query, keys[i], SIZE_MAX, &document));
        uint64_t sum_ns = 0;
        for (size_t row = 0; row < document.rows->row_count; row++) {
            sum_ns += cell_number(TABLE_AT(document.rows, hotspot_row, row)->self_ns);
            assert_true(cell_real(TABLE_AT(document.rows, hotspot_row, row)->total_pct) <= 100);
        }
        assert_int_equal(sum_ns, 1000 * 1000);
    }
}

TEST(selecting_filters_change_the_base_and_focus_keeps_it)
{
    AUTO_SYNTHETIC struct synthetic recording;
    synthetic_init(&recording, (struct synthetic_plan){3, 1000, 300, 1000});
    const struct query_options narrow = {
        .tids = {&(uint32_t){102}, 1},
        .time = {{BOUND_OFFSET, 200 * NS_PER_MS}, {BOUND_OFFSET, 700 * NS_PER_MS}}};
    uint64_t expected = 0;
    VECTOR_EACH (sample, &recording.samples)
        expected += sample->thread == 2 && sample->time_ns >= narrow.time.from.time_ns &&
                    sample->time_ns < narrow.time.to.time_ns;
    const struct {
        struct query_options options;
        uint64_t base, shown;
    } cases[] = {
        {narrow, expected, expected},
        {{.focus = "^f3$"}, 1000, recording.total[3]},
        {{.ignore = "^f3$"}, 1000, 1000 - recording.total[3]},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        AUTO_PROFILE struct profile *profile = OPEN(recording);
        AUTO_QUERY struct query *query = ask(profile, &cases[i].options);
        AUTO_COSTS struct stack_costs costs = {0};
        assert_ok(stack_costs_collect(&costs, query, query->measure));
        assert_int_equal(costs.base.samples, cases[i].base);
        assert_int_equal(costs.shown.samples, cases[i].shown);
    }
}

TEST(merging_weighs_by_time_and_shares_stacks)
{
    AUTO_SYNTHETIC struct synthetic fast, slow;
    synthetic_init(&fast, (struct synthetic_plan){4, 1000, 300, 1000, "a"});
    synthetic_init(&slow, (struct synthetic_plan){4, 100, 30, 30000, "b"});
    AUTO_PROFILE struct profile *both = open_paths((const char *[]){fast.path, slow.path}, 2);
    AUTO_QUERY struct query *query = ask(both, &unfiltered);
    AUTO_DOCUMENT struct document hosts;
    assert_ok(view_build(&hotspots_view, query, "host", SIZE_MAX, &hosts));
    assert_string_equal(TABLE_AT(hosts.rows, hotspot_row, 0)->host, "b");
    assert_true(cell_real(TABLE_AT(hosts.rows, hotspot_row, 0)->self_pct) == 75);

    const char *paths[100];
    for (size_t i = 0; i < ARRAY_COUNT(paths); i++)
        paths[i] = fast.path;
    AUTO_PROFILE struct profile *one = OPEN(fast);
    AUTO_PROFILE struct profile *many = open_paths(paths, ARRAY_COUNT(paths));
    assert_int_equal(many->events.items[1].census.samples, 100 * 1000);
    assert_int_equal(many->stacks.count, one->stacks.count);
    assert_int_equal(many->functions.count, one->functions.count);
}

TEST(samples_that_need_a_damaged_chunk_are_marked)
{
    AUTO_SYNTHETIC struct synthetic recording;
    synthetic_init(&recording, (struct synthetic_plan){5, 900, 300, 1000});
    assert_int_equal(pwrite(recording.fd, "XXXX", 4, (off_t)recording.chunk_ends.items[0] + 50), 4);
    AUTO_PROFILE struct profile *profile = OPEN(recording);
    AUTO_QUERY struct query *query = ask(profile, &unfiltered);
    assert_int_equal(query->census.samples, 900);
    assert_true(query->census.damaged > 0);
    assert_non_null(profile_note(profile, "damaged"));
    assert_false(profile_trust(profile, 1).complete);

    /* That was a chunk of definitions. The samples written with it are in the next. */
    assert_int_equal(pwrite(recording.fd, "XXXX", 4, (off_t)recording.chunk_ends.items[1] - 50), 4);
    AUTO_PROFILE struct profile *fewer = OPEN(recording);
    assert_int_equal(fewer->events.items[1].census.samples, 600);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(self_and_total_are_exact_under_recursion_and_inlining),
        cmocka_unit_test(trees_agree_with_the_flat_profile),
        cmocka_unit_test(callers_are_the_same_with_and_without_merging_first),
        cmocka_unit_test(every_grouping_sums_to_the_total),
        cmocka_unit_test(selecting_filters_change_the_base_and_focus_keeps_it),
        cmocka_unit_test(merging_weighs_by_time_and_shares_stacks),
        cmocka_unit_test(samples_that_need_a_damaged_chunk_are_marked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
