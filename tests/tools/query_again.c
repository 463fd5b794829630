/*
 * query_again RECORDING: loads it and builds its flat profile. Then does so again under each kind
 * of filter, and prints what each of those took: milliseconds, samples shown, and the options.
 */
#include "common/base/clock.h"
#include "common/view/measures.h"
#include "report/views/views.h"
#include "tests/unit/support/unit.h"

#include <inttypes.h>
#include <stdio.h>

static void ask(const struct profile *profile, const char *name, struct query_options options)
{
    const uint64_t start_ns = monotonic_ns();
    AUTO_QUERY struct query *query = NULL;
    assert_ok(view_query(profile, &options, &query));
    AUTO_DOCUMENT struct document document;
    assert_ok(view_build(&hotspots_view, query, NULL, SIZE_MAX, &document));
    if (name)
        printf("%.2f %" PRIu64 " %s\n", (double)(monotonic_ns() - start_ns) / NS_PER_MS,
               query->sums->items[query->event].shown.samples, name);
}

/* The stack with the most samples, which no filter below may leave out. */
static uint32_t hottest_stack(const struct profile *profile)
{
    struct stack_cost hottest = {0};
    VECTOR_EACH (entry, &profile_sums(profile)->items[1].by_stack)
        hottest = entry->cost.samples > hottest.cost.samples ? *entry : hottest;
    return hottest.stack;
}

int main(int argc, char **argv)
{
    const struct profile_options places = {0};
    CLEANUP(profile_destroyp) struct profile *profile = NULL;
    assert_ok(profile_open(&(string_vector){(const char **)argv + 1, (size_t)argc - 1}, &places,
                           &profile));
    ask(profile, NULL, (struct query_options){0});

    const struct frame *frame = stack_frame(profile, hottest_stack(profile));
    const char *module = profile->modules.items[frame->module].name, *any = "*";
    const char *function = profile->functions.items[frame_innermost(profile, frame)->function].name;
    const struct time_range later = {{BOUND_OFFSET, profile->duration_ns / 10}};
    ask(profile, "--time", (struct query_options){.time = later});
    ask(profile, "--comm", (struct query_options){.comms = {&any, 1}});
    ask(profile, "--module", (struct query_options){.modules = {&module, 1}});
    ask(profile, "--focus", (struct query_options){.focus = function});
    ask(profile, "--no-inline", (struct query_options){.no_inline = true});
    ask(profile, "--time --comm --ignore --no-inline",
        (struct query_options){
            .comms = {&any, 1}, .time = later, .ignore = "^absent$", .no_inline = true});
    return 0;
}
