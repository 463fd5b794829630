/* What samples of cycles weigh, in made-up recordings with one second of CPU time. */
#include "tests/unit/support/unit.h"

#include "common/base/file.h"
#include "common/format/writer.h"
#include "common/profile/passes.h"

#include <sys/mman.h>

#define PERIOD 1000000
#define BUSY_SAMPLES 100

struct scene {
    const char *event;
    enum scope scope;
    enum target_kind target_kind;
    uint64_t user_ms; /* 0 if it was not measured */
    uint64_t idle_samples, lost_samples, counted;
    const char *warning;
};

static void write_scene(int fd, const struct scene *scene)
{
    CLEANUP(writer_destroyp) struct writer *writer = writer_create(fd, "the scene");
    writer_add(writer, &header_schema,
               &(struct header_record){.target_kind = scene->target_kind, .scope = scene->scope});
    writer_add(writer, &event_schema, &(struct event_record){1, scene->event, EVENT_CYCLES});
    writer_add(writer, &thread_schema, &(struct thread_record){1, 100, 100, "busy", "busy"});
    writer_add(writer, &thread_schema, &(struct thread_record){2, 0, 0, "swapper", "swapper"});
    for (uint64_t i = 0; i < BUSY_SAMPLES + scene->idle_samples; i++)
        writer_add_sample(writer, &(struct sample){.period = PERIOD,
                                                   .event = 1,
                                                   .thread = i < BUSY_SAMPLES ? 1 : 2,
                                                   .stack = STACK_TRUNCATED});
    const struct event_total total = {1, scene->counted, NS_PER_S, NS_PER_S};
    writer_add(writer, &status_schema,
               &(struct status_record){.time_ns = NS_PER_S,
                                       .cpu_time_ns = NS_PER_S,
                                       .user_time_ns = scene->user_ms ? scene->user_ms * NS_PER_MS
                                                                      : NOT_MEASURED,
                                       .lost_samples = scene->lost_samples,
                                       .totals = {&total, scene->counted != 0}});
    writer_add(writer, &end_schema, &(struct end_record){0});
    assert_ok(writer_flush(writer));
}

static void add_if_busy(void *sum_ns, const struct profile_sample *sample)
{
    *(uint64_t *)sum_ns += sample->thread == 1 ? sample->cost.weight : 0;
}

/* The time of the busy thread; or NOT_MEASURED. */
static uint64_t busy_ms(struct scene scene)
{
    AUTO_CLOSE int fd = memfd_create("scene", MFD_CLOEXEC);
    write_scene(fd, &scene);
    AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
    static const struct profile_options places = {0};
    CLEANUP(profile_destroyp) struct profile *profile = NULL;
    assert_ok(profile_open(&(string_vector){(const char *[]){path}, 1}, &places, &profile));
    assert_int_equal(profile_note(profile, "user-time-unmeasured") != NULL, scene.warning != NULL);
    assert_int_equal(profile_note(profile, "idle-cycles") != NULL, scene.idle_samples > 0);
    uint64_t sum_ns = NS_PER_MS / 2;
    profile_each_sample(profile, &(struct sample_filter){0}, 1, add_if_busy, &sum_ns);
    return profile->events.items[1].is_cpu_time ? sum_ns / NS_PER_MS : NOT_MEASURED;
}

TEST(cycles_of_one_mode_get_the_time_of_that_mode_or_none)
{
    assert_int_equal(busy_ms((struct scene){"cycles", .user_ms = 140}), 1000);
    assert_int_equal(busy_ms((struct scene){"cycles:u", .user_ms = 140}), 140);
    assert_int_equal(busy_ms((struct scene){"cycles:ppk", .user_ms = 140}), 860);
    assert_int_equal(busy_ms((struct scene){"cycles:uk", SCOPE_USER, .user_ms = 140}), 1000);
    assert_int_equal(busy_ms((struct scene){"cycles:pp", SCOPE_USER, .user_ms = 140}), 140);
    assert_int_equal(busy_ms((struct scene){"cycles:u"}), NOT_MEASURED);
    assert_int_equal(busy_ms((struct scene){"cycles", SCOPE_USER, .warning = "a bound"}), 1000);
}

TEST(the_cycles_of_idle_cpus_take_none_of_the_busy_time)
{
    assert_int_equal(
        busy_ms((struct scene){"cycles", .target_kind = TARGET_SYSTEM, .idle_samples = 300}), 1000);
}

TEST(lost_samples_weigh_what_the_counter_says_is_missing)
{
    const uint64_t kept = BUSY_SAMPLES * (uint64_t)PERIOD;
    /* At the start, with periods of 1; then in mid-run; then beside threads that were too short. */
    assert_int_equal(busy_ms((struct scene){"cycles", .lost_samples = 100, kept + 100}), 1000);
    assert_int_equal(busy_ms((struct scene){"cycles", .lost_samples = 100, 2 * kept}), 500);
    assert_int_equal(busy_ms((struct scene){"cycles", .lost_samples = 25, 2 * kept}), 800);
    assert_int_equal(busy_ms((struct scene){"cycles", .lost_samples = 100}), 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cycles_of_one_mode_get_the_time_of_that_mode_or_none),
        cmocka_unit_test(the_cycles_of_idle_cpus_take_none_of_the_busy_time),
        cmocka_unit_test(lost_samples_weigh_what_the_counter_says_is_missing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
