/* Several queries of one profile, and a profile that grows. */
#include "common/query/stack_walk.h"
#include "common/view/measures.h"
#include "report/views/views.h"
#include "tests/unit/support/synthetic.h"
#include "tests/unit/support/unit.h"

#define AUTO_PROFILE CLEANUP(profile_destroyp)

static struct profile *open_paths(const char **paths, size_t count)
{
    static const struct profile_options places = {0};
    struct profile *profile = NULL;
    assert_ok(profile_open(&(string_vector){paths, count}, &places, &profile));
    return profile;
}

static struct query *ask(const struct profile *profile, const struct query_options *options)
{
    struct query *query = NULL;
    assert_ok(view_query(profile, options, &query));
    return query;
}

/* The samples in or under function "fN". */
static uint64_t total_of(const struct query *query, uint32_t number)
{
    AUTO_COSTS struct stack_costs costs;
    assert_ok(stack_costs_collect(&costs, query, query->measure));
    AUTO_FREE struct tally *tallies = tally_by_function(query->profile, &costs);
    AUTO_FREE char *name = string_format("f%u", number);
    uint64_t total = 0;
    for (size_t i = 0; i < query->profile->functions.count; i++)
        total +=
            strcmp(query->profile->functions.items[i].name, name) ? 0 : tallies[i].total.samples;
    return total;
}

static uint64_t shown(const struct query *query)
{
    return query->sums->items[query->event].shown.samples;
}

TEST(queries_of_one_profile_do_not_disturb_each_other)
{
    AUTO_SYNTHETIC struct synthetic recording;
    synthetic_init(&recording, (struct synthetic_plan){1, 3000, 500, 1000});
    AUTO_PROFILE struct profile *profile = open_paths((const char *[]){recording.path}, 1);
    const struct query_options options[] = {
        {.no_inline = true}, {.ignore = "^f3$"}, {.tids = {&(uint32_t){102}, 1}}, {.event = NULL}};
    AUTO_QUERY struct query *flat = ask(profile, &options[0]),
                            *ignoring = ask(profile, &options[1]),
                            *one_thread = ask(profile, &options[2]),
                            *all = ask(profile, &options[3]);
    uint64_t of_thread = 0;
    VECTOR_EACH (sample, &recording.samples)
        of_thread += sample->thread == 2;
    assert_int_equal(shown(one_thread), of_thread);
    assert_int_equal(shown(ignoring), 3000 - recording.total[3]);
    assert_int_equal(total_of(ignoring, 3), 0);
    assert_int_equal(shown(flat), 3000);
    assert_true(total_of(flat, 3) < recording.total[3]);
    assert_int_equal(total_of(all, 3), recording.total[3]);
}

TEST(appending_adds_to_the_answers_and_keeps_the_ids)
{
    AUTO_SYNTHETIC struct synthetic first, second;
    synthetic_init(&first, (struct synthetic_plan){2, 700, 300, 1000});
    synthetic_init(&second, (struct synthetic_plan){3, 900, 300, 1000});
    const struct query_options all = {0}, focused = {.focus = "^f5$"};
    for (enum placing placing = ON_NEW_AXES; placing <= ON_LAST_AXIS; placing++) {
        AUTO_PROFILE struct profile *profile = open_paths((const char *[]){first.path}, 1);
        query_destroy(ask(profile, &focused));
        const size_t functions = profile->functions.count, last = profile->stacks.count - 1;
        const struct stack last_stack = profile->stacks.items[last];
        assert_ok(
            profile_append(profile, &(string_vector){(const char *[]){second.path}, 1}, placing));
        assert_ok(
            profile_append(profile, &(string_vector){(const char *[]){first.path}, 1}, placing));

        assert_int_equal(profile->functions.count, functions);
        assert_memory_equal(&profile->stacks.items[last], &last_stack, sizeof(last_stack));
        assert_int_equal(profile->threads.count, placing == ON_NEW_AXES ? 1 + 9 : 1 + 3);
        AUTO_QUERY struct query *whole = ask(profile, &all), *part = ask(profile, &focused);
        assert_int_equal(whole->census.samples, 2300);
        assert_int_equal(shown(part), 2 * first.total[5] + second.total[5]);
        for (uint32_t i = 0; i < SYNTHETIC_FUNCTIONS; i++)
            assert_int_equal(total_of(whole, i), 2 * first.total[i] + second.total[i]);
    }
}

/* So many that two threads share them, and that the second input's ids are not kept. */
TEST(large_inputs_add_up_exactly)
{
    AUTO_SYNTHETIC struct synthetic small, large;
    synthetic_init(&small, (struct synthetic_plan){4, 100, 100, 1000});
    synthetic_init(&large, (struct synthetic_plan){5, 280000, 40000, 1000});
    AUTO_PROFILE struct profile *profile = open_paths((const char *[]){small.path, large.path}, 2);
    assert_null(profile->inputs.items[1].stack_ids);
    const struct query_options all = {0}, ignoring = {.ignore = "^f7$"};
    AUTO_QUERY struct query *whole = ask(profile, &all), *part = ask(profile, &ignoring);
    assert_int_equal(total_of(whole, 7), small.total[7] + large.total[7]);
    assert_int_equal(shown(part), 280100 - small.total[7] - large.total[7]);
}

static void check_walk(const struct profile *profile, const cost_list *costs)
{
    AUTO_FREE uint32_t *steps = NEW_ARRAY(uint32_t, profile->stacks.count);
    uint32_t at = STACK_EMPTY;
    size_t met = 0;
    AUTO_STACK_WALK struct stack_walk walk;
    for (stack_walk_init(&walk, profile, costs); stack_walk_next(&walk);) {
        const uint32_t parent = profile->stacks.items[walk.stack].parent;
        assert_int_equal(at, walk.entering ? parent : walk.stack);
        at = walk.entering ? walk.stack : parent;
        steps[walk.stack]++;
        met += walk.entering && walk.own && walk.own->stack == walk.stack;
    }
    assert_int_equal(at, STACK_EMPTY);
    assert_int_equal(met, costs->count);
    AUTO_FREE bool *needed = NEW_ARRAY(bool, profile->stacks.count);
    VECTOR_EACH (entry, costs)
        for (at = entry->stack; at != STACK_EMPTY; at = profile->stacks.items[at].parent)
            needed[at] = true;
    for (size_t i = 0; i < profile->stacks.count; i++)
        assert_int_equal(steps[i], needed[i] ? 2 : 0);
}

TEST(a_walk_enters_and_leaves_just_the_stacks_that_lead_to_a_cost)
{
    uint64_t seed = 6;
    for (uint32_t round = 0; round < 200; round++) {
        struct profile profile = {0};
        AUTO_VECTOR cost_list costs = {0};
        vector_add(&profile.stacks);
        for (uint32_t i = 1; i < round; i++) {
            const uint32_t parent = random_next(&seed) % 3 ? i - 1 : random_next(&seed) % i;
            vector_push(&profile.stacks, (struct stack){parent});
            if (random_next(&seed) % (1 + round % 7) == 0)
                vector_push(&costs, (struct stack_cost){i, {1, 1}});
        }
        check_walk(&profile, &costs);
        vector_deinit(&profile.stacks);
    }
}

TEST(a_time_of_day_follows_the_clocks_when_they_change)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
    struct time_range range;
    assert_ok(time_range_parse("2026-03-28T12:00..12:00", &range));
    assert_int_equal(range.from.time_ns, 1774695600 * NS_PER_S);
    const uint64_t next_ns = time_of_day_after(&range.to, range.from.time_ns);
    assert_int_equal(next_ns - range.from.time_ns, NS_PER_S * 3600 * 23);
    assert_int_equal(time_of_day_before(&range.to, next_ns), range.from.time_ns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queries_of_one_profile_do_not_disturb_each_other),
        cmocka_unit_test(appending_adds_to_the_answers_and_keeps_the_ids),
        cmocka_unit_test(large_inputs_add_up_exactly),
        cmocka_unit_test(a_walk_enters_and_leaves_just_the_stacks_that_lead_to_a_cost),
        cmocka_unit_test(a_time_of_day_follows_the_clocks_when_they_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
