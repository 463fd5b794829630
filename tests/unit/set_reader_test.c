/* The reading of counters, against a session that only notes when its rings are drained. */
#include "tests/unit/support/unit.h"

#include "record/counters/group.h"
#include "record/counters/set_reader.h"
#include "record/perf/hub.h"

#define GROUP_COUNT 5000

struct session {
    struct session_target target;
    size_t readings_since_drain, longest_stretch;
};

const struct session_target *session_target(const struct session *session)
{
    return &session->target;
}

void session_drain(struct session *session)
{
    session->readings_since_drain = 0;
}

struct error *session_open_events(struct session *session,
                                  UNUSED const struct event_request *request,
                                  struct event_set **set)
{
    *set = (struct event_set *)session;
    return NULL;
}

void event_set_stop(UNUSED struct event_set *set)
{
}

void event_set_read(struct event_set *set, reading_visitor *visit, void *context)
{
    struct session *session = (struct session *)set;
    for (int32_t cpu = 0; cpu < GROUP_COUNT; cpu++) {
        session->readings_since_drain++;
        session->longest_stretch = MAX(session->longest_stretch, session->readings_since_drain);
        visit(context, &(struct event_reading){0, 0, cpu, 1, 1, (const uint64_t[]){7}});
    }
}

TEST(the_rings_are_drained_before_and_while_many_groups_are_read)
{
    struct session session = {{TARGET_SYSTEM}, .readings_since_drain = GROUP_COUNT};
    CLEANUP(set_reader_deinit) struct set_reader reader;
    set_reader_init(&reader, 1);
    assert_ok(set_reader_open(&reader, &session, &(struct event_request){0}));
    set_reader_read(&reader);
    assert_int_equal(reader.grown.keys.count, GROUP_COUNT);
    assert_in_range(session.longest_stretch, 1, GROUPS_BETWEEN_DRAINS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rings_are_drained_before_and_while_many_groups_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
