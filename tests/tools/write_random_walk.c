/*
 * write_random_walk SAMPLES >RECORDING: a synthetic recording in which no stack repeats. Each is 60
 * frames deep: main, and then a random walk through the functions f0 to f7.
 */
#include "common/base/id_map.h"
#include "common/format/records.h"
#include "common/format/symbol_records.h"
#include "common/format/writer.h"
#include "tests/unit/support/unit.h"

#include <unistd.h>

#define FUNCTIONS 8
#define DEPTH 60
#define SHARED_DEPTH 10 /* below it, two samples hardly ever still agree */

/* Frame N + 1 is in function N, and the last in main. */
static void define(struct writer *writer)
{
    writer_add(writer, &header_schema, &(struct header_record){.arch = "x86_64", .target = "walk"});
    writer_add(writer, &event_schema, &(struct event_record){1, "cpu-clock", EVENT_CLOCK, 1000});
    writer_add(writer, &module_schema, &(struct module_record){1, MODULE_ELF, "/bin/walk"});
    writer_add(writer, &thread_schema, &(struct thread_record){1, 100, 100, "walk", "walk"});
    for (uint32_t id = 1; id <= FUNCTIONS + 1; id++) {
        AUTO_FREE char *name = id > FUNCTIONS ? string_copy("main") : string_format("f%u", id - 1);
        const uint64_t start = UINT64_C(0x1000) * id;
        writer_add(writer, &function_schema,
                   &(struct function_record){id, 1, name, "", start, 0x100});
        const struct frame_name frame = {writer_add_frame(writer, 1, start + 1), id};
        writer_add(writer, &frame_names_schema, &(struct frame_names_record){{&frame, 1}});
    }
}

static uint32_t walk(struct writer *writer, struct id_map *known, uint64_t *seed)
{
    uint32_t stack = STACK_EMPTY;
    for (uint32_t depth = 0; depth < DEPTH; depth++) {
        const uint32_t frame = 1 + (depth ? (uint32_t)(random_next(seed) % FUNCTIONS) : FUNCTIONS);
        const uint64_t key = key_pair(stack, frame);
        stack = id_map_get(known, key) ?: writer_add_stack(writer, stack, frame);
        if (depth < SHARED_DEPTH)
            id_map_set(known, key, stack);
    }
    return stack;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    CLEANUP(writer_destroyp) struct writer *writer = writer_create(STDOUT_FILENO, "the output");
    CLEANUP(id_map_deinit) struct id_map known = {0};
    define(writer);
    uint64_t seed = 1;
    struct sample sample = {.period = NS_PER_MS, .event = 1, .thread = 1};
    for (uint64_t left = strtoull(argv[1], NULL, 10); left; left--) {
        sample.time_ns += NS_PER_MS;
        sample.stack = walk(writer, &known, &seed);
        writer_add_sample(writer, &sample);
    }
    writer_add(writer, &status_schema,
               &(struct status_record){sample.time_ns, sample.time_ns, NOT_MEASURED});
    writer_add(writer, &end_schema, &(struct end_record){END_TARGET_EXITED});
    assert_ok(writer_flush(writer));
    return 0;
}
