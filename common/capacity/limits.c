#include "common/capacity/limits.h"

#include "common/capacity/demand.h"
#include "common/query/filter.h"

#include <math.h>

struct test_pass {
    struct limits *limits;
    bool *is_test; /* by input */
};

static double per_second(uint64_t count, uint64_t duration_ns)
{
    return count == NOT_MEASURED ? NAN : (double)count * (double)NS_PER_S / (double)duration_ns;
}

static void add_test(void *context, const struct input *input, const void *decoded)
{
    struct test_pass *pass = context;
    struct arena *texts = &pass->limits->texts;
    struct load_test_record test = *(const struct load_test_record *)decoded;
    pass->is_test[input->index] = true;
    if (test.test >= LOAD_TEST_COUNT || !test.duration_ns)
        return;
    test.target = arena_string(texts, test.target);
    test.place = arena_string(texts, test.place);
    test.tool = arena_string(texts, test.tool);
    vector_push(&pass->limits->all,
                (struct limit){test, input->first_of_host, per_second(test.bytes, test.duration_ns),
                               per_second(test.operations, test.duration_ns)});
}

struct error *limits_init(struct limits *limits, const struct query *query)
{
    const struct profile *profile = query->profile;
    *limits = (struct limits){0};
    AUTO_FREE bool *is_test = NEW_ARRAY(bool, profile->inputs.count);
    if (profile_has_records(profile, RECORD_LOAD_TEST))
        profile_each_record(profile, &(struct record_handler){&load_test_schema, add_test}, 1,
                            &(struct test_pass){limits, is_test});
    if (!limits->all.count)
        return error_no_data("%s holds no load test. Make one with krecord --load-test disk=DIR or "
                             "net=HOST, and give it with -i",
                             profile_name(profile));
    if (!filter_leaves_a_thread(query))
        return filter_explain_empty(query, "threads");

    CLEANUP(demand_deinit) struct demand demand;
    demand_init(&demand, query, is_test);
    limits->has_calls = demand_has_calls(&demand);
    VECTOR_EACH (limit, &limits->all)
        limit->use = demand_on(&demand, limit);
    VECTOR_EACH (input, &profile->inputs) {
        limits->has_program |= !is_test[input->index];
        VECTOR_EACH (limit, &limits->all)
            limits->is_from_other_host |=
                !is_test[input->index] && input->first_of_host != limit->host;
    }
    return NULL;
}

void limits_deinit(struct limits *limits)
{
    vector_deinit(&limits->all);
    arena_deinit(&limits->texts);
}
