/* Segments, symbolic frames and rewriters, on a machine that is made up. */
#include "tests/unit/support/unit.h"

#include "common/base/file.h"
#include "common/profile/passes.h"
#include "common/stacks/tracker.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

enum {
    PID = 40,
    CODE = 0x10000,
    INTERPRETER = CODE + 0x100,
};

struct scene {
    int fds[2];
    struct naming_options naming;
    struct builder *builder;
    struct tracker *tracker;
    uint32_t event, script;
    struct profile *profile;
};

static uint32_t add_module(struct scene *scene, enum module_kind kind, const char *path)
{
    return builder_add_module(scene->builder, named_module_of_ours(kind, path), (struct bytes){0});
}

static uint32_t module_of_mapping(void *scene, const struct mapping_event *mapping)
{
    return add_module(scene, MODULE_ELF, mapping->path);
}

static void add_header(struct scene *scene)
{
    writer_add(builder_writer(scene->builder), &header_schema, &(struct header_record){"test"});
}

static int set_up(void **state)
{
    struct scene *scene = *state = NEW(struct scene);
    *scene = (struct scene){{memfd_create("first", 0), memfd_create("second", 0)}};
    scene->naming.converts = true;
    scene->builder = builder_create(scene->fds[0], "first", &scene->naming);
    builder_keep_history(scene->builder);
    add_header(scene);
    scene->event = builder_add_event(scene->builder, (struct event_record){.name = "ticks"});
    scene->script = add_module(scene, MODULE_SYMBOLIC, "[python]");
    scene->tracker = tracker_create(scene->builder,
                                    &(struct tracker_options){.finder = {scene, module_of_mapping},
                                                              .call_graph = CALL_GRAPH_FP,
                                                              .chain_limit = 100});
    tracker_on_name(scene->tracker, PID, PID, "server", true);
    tracker_on_mapping(scene->tracker, &(struct mapping_event){PID, PID, CODE, MIB, .path = "/a"});
    tracker_on_mapping(scene->tracker, &(struct mapping_event){PID, PID, GIB, MIB, .path = "/b"});
    return 0;
}

static int tear_down(void **state)
{
    AUTO_FREE struct scene *scene = *state;
    profile_destroy(scene->profile);
    tracker_destroy(scene->tracker);
    builder_destroy(scene->builder);
    close_variable(&scene->fds[0]);
    close_variable(&scene->fds[1]);
    return 0;
}

static void add_sample(struct scene *scene, uint64_t leaf, uint64_t caller)
{
    const uint64_t chain[] = {PERF_CONTEXT_USER, leaf, caller + 1};
    const struct raw_stack raw = {PID, PID, .call_chain = {(const uint8_t *)chain, sizeof(chain)}};
    const struct sample sample = {.period = 1,
                                  .event = scene->event,
                                  .thread = tracker_thread(scene->tracker, PID, PID),
                                  .stack = tracker_stack(scene->tracker, &raw).stack};
    writer_add_sample(builder_writer(scene->builder), &sample);
}

static void end_segment(struct scene *scene)
{
    assert_ok(builder_end_segment(scene->builder, &(struct end_record){0}));
}

static void begin_segment(struct scene *scene, int fd)
{
    end_segment(scene);
    builder_begin_segment(scene->builder, fd, "next");
    add_header(scene);
}

/* Every stack that is more than a root, as "function@address:line;...", in the order of its id. */
static void assert_stacks(struct scene *scene, int fd, const char *expected)
{
    static const struct profile_options options;
    AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
    profile_destroy(TAKE(scene->profile));
    assert_ok(profile_open(&(string_vector){(const char *[]){path}, 1}, &options, &scene->profile));
    const struct profile *profile = scene->profile;
    AUTO_BUFFER struct buffer text = {0};
    AUTO_VECTOR u32_vector locations = {0};
    for (uint32_t stack = STACK_DAMAGED + 1; stack < profile->stacks.count; stack++) {
        stack_locations(profile, stack, &locations);
        VECTOR_EACH (index, &locations) {
            const struct location *location = &profile->locations.items[*index];
            buffer_printf(&text, "%s:%u;", profile->functions.items[location->function].name,
                          location->line);
        }
        buffer_printf(&text, "@%x ", (uint32_t)stack_frame(profile, stack)->address);
    }
    assert_string_equal(buffer_string(&text), expected);
    assert_string_equal(profile->events.items[1].name, "ticks");
    assert_string_equal(vector_last(&profile->threads)->name, "server");
    assert_int_equal(profile->events.items[1].census.damaged, 0);
    VECTOR_EACH (warning, &profile->warnings)
        assert_string_equal(warning->code, "");
}

TEST(each_segment_stands_alone_and_defines_only_what_it_uses)
{
    struct scene *scene = *state;
    add_sample(scene, GIB + 1, CODE + 2);
    add_sample(scene, CODE + 3, CODE + 2);
    begin_segment(scene, scene->fds[1]);
    add_sample(scene, CODE + 3, CODE + 2);
    end_segment(scene);

    assert_stacks(scene, scene->fds[0], "[a]:0;@2 [a]:0;[b]:0;@1 [a]:0;[a]:0;@3 ");
    assert_stacks(scene, scene->fds[1], "[a]:0;@2 [a]:0;[a]:0;@3 ");
    assert_int_equal(scene->profile->modules.count, 2);
}

TEST(ids_are_carried_into_the_next_segment_while_the_last_is_still_open)
{
    struct scene *scene = *state;
    const struct frame_symbol symbol = {
        .levels = {&(struct symbol_level){"handle", "app.py", .line = 7}, 1}};
    struct captured_frame frames[] = {{{scene->script}, &symbol}, {{scene->script + 1, 5}}};
    const uint32_t gone =
        builder_add_thread(scene->builder, (struct thread_record){0, 9, 9, "server", "gone"});
    add_sample(scene, GIB + 1, CODE + 2);
    const uint32_t thread = tracker_thread(scene->tracker, PID, PID);
    const uint32_t stack = builder_stack(scene->builder, &(struct captured_stack){{frames, 2}}, 0);

    struct open_segment *last = builder_take_segment(scene->builder);
    builder_begin_segment(scene->builder, scene->fds[1], "next");
    add_header(scene);
    assert_int_equal(tracker_thread(scene->tracker, PID, PID), 1);
    for (int repeat = 0; repeat < 2; repeat++) {
        assert_int_equal(tracker_carry_thread(scene->tracker, thread), 1);
        assert_int_equal(tracker_carry_thread(scene->tracker, gone), 2);
        assert_int_equal(tracker_carry_stack(scene->tracker, stack), STACK_FIRST_DEFINED + 1);
    }
    assert_int_equal(tracker_carry_stack(scene->tracker, STACK_TRUNCATED), STACK_TRUNCATED);
    end_segment(scene);
    assert_ok(open_segment_end(last, &(struct end_record){0}));
    open_segment_destroy(last);

    assert_stacks(scene, scene->fds[0], "[a]:0;@2 [a]:0;[b]:0;@1 [a]:0;@5 [a]:0;handle:7;@0 ");
    assert_stacks(scene, scene->fds[1], "[a]:0;@5 [a]:0;handle:7;@0 ");
}

TEST(the_module_of_a_process_that_is_gone_is_used_again_but_not_in_its_own_segment)
{
    struct scene *scene = *state;
    const uint32_t first = add_module(scene, MODULE_JIT, "[jit]");
    builder_release_module(scene->builder, first);
    assert_int_equal(add_module(scene, MODULE_JIT, "[jit]"), first + 1);
    begin_segment(scene, scene->fds[1]);
    assert_int_equal(add_module(scene, MODULE_ELF, "/c"), first + 2);
    assert_int_equal(add_module(scene, MODULE_JIT, "[jit]"), first);
    assert_int_equal(add_module(scene, MODULE_JIT, "[jit]"), first + 3);
}

TEST(segments_follow_one_another_in_one_file)
{
    struct scene *scene = *state;
    add_sample(scene, CODE + 1, CODE + 2);
    begin_segment(scene, scene->fds[0]);
    add_sample(scene, GIB + 3, GIB + 4);
    end_segment(scene);

    assert_stacks(scene, scene->fds[0], "[a]:0;@2 [a]:0;[a]:0;@1 [b]:0;@4 [b]:0;[b]:0;@3 ");
    assert_int_equal(scene->profile->inputs.count, 2);
    assert_int_equal(scene->profile->events.items[1].census.samples, 2);
}

static void show_script(void *state, struct stack_draft *draft)
{
    static const struct symbol_level inner[] = {{"helper", "b.py", 7}, {"work", "a.py", 20}};
    static const struct symbol_level outer[] = {{"<module>", "a.py", 3}};
    static const struct frame_symbol symbols[] = {{LANGUAGE_PYTHON, {inner, 2}},
                                                  {LANGUAGE_PYTHON, {outer, 1}}};
    const struct scene *scene = state;
    const struct captured_frame frames[] = {{{scene->script}, &symbols[0]},
                                            {{scene->script}, &symbols[1]}};
    const struct code_place loop = stack_draft_frame_at(draft, INTERPRETER).place;
    for (size_t i = 0; i < draft->stack.frames.count; i++)
        if (draft->stack.frames.items[i].place.module == loop.module &&
            draft->stack.frames.items[i].place.address == loop.address)
            captured_stack_splice(&draft->stack, i, 1, frames, ARRAY_COUNT(frames));
}

static void mark_as_cut(UNUSED void *state, struct stack_draft *draft)
{
    if (vector_last(&draft->stack.frames)->symbol)
        draft->end = WALK_STUCK;
}

TEST(rewriters_run_in_turn_and_may_put_in_frames_without_addresses)
{
    struct scene *scene = *state;
    tracker_add_rewriter(scene->tracker, (struct rewriter){scene, show_script});
    tracker_add_rewriter(scene->tracker, (struct rewriter){NULL, mark_as_cut});
    for (int segment = 0; segment < 2; segment++) {
        if (segment)
            begin_segment(scene, scene->fds[1]);
        add_sample(scene, INTERPRETER, GIB + 5);
        add_sample(scene, INTERPRETER, GIB + 5);
        add_sample(scene, GIB + 6, INTERPRETER);
    }
    end_segment(scene);

    for (int segment = 0; segment < 2; segment++)
        assert_stacks(scene, scene->fds[segment],
                      "[b]:0;@5 [b]:0;<module>:3;@0 [b]:0;<module>:3;work:20;helper:7;@0 "
                      "[truncated]:0;<module>:3;@0 [truncated]:0;<module>:3;work:20;helper:7;@0 "
                      "[truncated]:0;<module>:3;work:20;helper:7;[b]:0;@6 ");
    const struct profile *profile = scene->profile;
    const struct location *inlined =
        frame_innermost(profile, stack_frame(profile, vector_last(&profile->stacks)->parent));
    assert_string_equal(profile->files.items[inlined->file].path, "b.py");
    assert_int_equal(profile->functions.items[inlined->function].language, LANGUAGE_PYTHON);
}

#define WITH_SCENE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_SCENE(each_segment_stands_alone_and_defines_only_what_it_uses),
        WITH_SCENE(ids_are_carried_into_the_next_segment_while_the_last_is_still_open),
        WITH_SCENE(the_module_of_a_process_that_is_gone_is_used_again_but_not_in_its_own_segment),
        WITH_SCENE(segments_follow_one_another_in_one_file),
        WITH_SCENE(rewriters_run_in_turn_and_may_put_in_frames_without_addresses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
