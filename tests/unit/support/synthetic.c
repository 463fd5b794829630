#include "tests/unit/support/synthetic.h"

#include "common/base/id_map.h"
#include "common/format/records.h"
#include "common/format/symbol_records.h"
#include "common/format/writer.h"
#include "tests/unit/support/unit.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define THREADS 3
#define DEEPEST 9
/* Frame N + 1 is in function N; frame N + 1 + SYNTHETIC_FUNCTIONS is too, in an inlined call. */
#define FRAMES (2 * SYNTHETIC_FUNCTIONS)

static uint32_t inlined_into(uint32_t function)
{
    return (function * 5 + 1) % SYNTHETIC_FUNCTIONS;
}

static void define_frame(struct writer *writer, uint32_t index)
{
    const uint32_t function = index % SYNTHETIC_FUNCTIONS;
    const uint32_t frame = writer_add_frame(writer, 1, 0x1000 + function * 0x100 + index);
    const struct inline_level levels[] = {{inlined_into(function) + 1, 1, 500 + index},
                                          {0, 1, 100 + index}};
    const bool inlined = index >= SYNTHETIC_FUNCTIONS;
    writer_add(writer, &frame_names_schema,
               &(struct frame_names_record){{&(struct frame_name){frame, function + 1}, 1}});
    writer_add(writer, &frame_lines_schema,
               &(struct frame_lines_record){
                   {&(struct frame_lines){frame, {levels + !inlined, 1 + inlined}}, 1}});
}

static void define(struct writer *writer, const struct synthetic_plan *plan)
{
    writer_add(writer, &header_schema,
               &(struct header_record){.arch = "x86_64", .host = plan->host});
    writer_add(writer, &event_schema,
               &(struct event_record){1, "cpu-clock", EVENT_CLOCK, .period = plan->period_ns});
    writer_add(
        writer, &module_schema,
        &(struct module_record){1, MODULE_ELF, "/bin/synthetic", {(const uint8_t *)"id", 2}});
    writer_add(writer, &source_file_schema, &(struct source_file_record){1, "/src/synthetic.c"});
    for (uint32_t i = 1; i <= THREADS; i++)
        writer_add(writer, &thread_schema, &(struct thread_record){i, 100, 100 + i, "t", "p"});
    for (uint32_t i = 0; i < SYNTHETIC_FUNCTIONS; i++) {
        AUTO_FREE char *name = string_format("f%u", i);
        writer_add(writer, &function_schema,
                   &(struct function_record){i + 1, 1, name, "", 0x1000 + i * 0x100, 0x100});
    }
    for (uint32_t i = 0; i < FRAMES; i++)
        define_frame(writer, i);
}

static uint32_t make_stack(struct synthetic *recording, struct writer *writer, struct id_map *known,
                           uint64_t *seed)
{
    uint32_t stack = random_next(seed) % 10 ? STACK_EMPTY : STACK_TRUNCATED;
    uint32_t on_stack = 0;
    uint32_t leaf = 0;
    for (uint64_t depth = 1 + random_next(seed) % DEEPEST; depth; depth--) {
        const uint32_t index = random_next(seed) % FRAMES;
        leaf = index % SYNTHETIC_FUNCTIONS;
        on_stack |= 1U << leaf;
        leaf = index >= SYNTHETIC_FUNCTIONS ? inlined_into(leaf) : leaf;
        on_stack |= 1U << leaf;
        const uint64_t key = key_pair(stack, index);
        if (!id_map_get(known, key))
            id_map_set(known, key, writer_add_stack(writer, stack, index + 1));
        stack = id_map_get(known, key);
    }
    recording->self[leaf]++;
    for (uint32_t i = 0; i < SYNTHETIC_FUNCTIONS; i++)
        recording->total[i] += on_stack >> i & 1;
    return stack;
}

static void end_chunk(struct synthetic *recording, struct writer *writer)
{
    assert_ok(writer_flush(writer));
    vector_push(&recording->chunk_ends, writer_written_bytes(writer));
    vector_push(&recording->samples_by_chunk_end, recording->samples.count);
}

void synthetic_init(struct synthetic *recording, struct synthetic_plan plan)
{
    *recording = (struct synthetic){memfd_create("synthetic", MFD_CLOEXEC)};
    snprintf(recording->path, sizeof(recording->path), "/proc/self/fd/%d", recording->fd);
    CLEANUP(writer_destroyp) struct writer *writer = writer_create(recording->fd, "synthetic");
    CLEANUP(id_map_deinit) struct id_map known = {0};
    define(writer, &plan);
    end_chunk(recording, writer);
    for (size_t i = 1; i <= plan.samples; i++) {
        const uint64_t noise = random_next(&plan.seed);
        const struct sample sample = {
            .time_ns = (i * 1000 + noise % 2000) * NS_PER_US, /* not always in order */
            .period = plan.period_ns,
            .event = 1,
            .thread = 1 + (noise >> 16) % THREADS,
            .cpu = (noise >> 24) % 200,
            .stack = make_stack(recording, writer, &known, &plan.seed),
            .stitched = noise >> 60 == 0,
        };
        vector_push(&recording->samples, sample);
        writer_add_sample(writer, &sample);
        if (i % plan.samples_per_chunk == 0)
            end_chunk(recording, writer);
    }
    writer_add(writer, &end_schema, &(struct end_record){0});
    end_chunk(recording, writer);
}

void synthetic_deinit(struct synthetic *recording)
{
    close(recording->fd);
    vector_deinit(&recording->samples);
    vector_deinit(&recording->chunk_ends);
    vector_deinit(&recording->samples_by_chunk_end);
}
