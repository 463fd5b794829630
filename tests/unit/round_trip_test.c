/* Write then read is the identity, for every type of record and with values at the extremes. */
#include "common/format/batches.h"
#include "common/format/counter_records.h"
#include "common/format/lock_records.h"
#include "common/format/records.h"
#include "common/format/symbol_records.h"
#include "common/format/system_records.h"
#include "tests/unit/support/unit.h"

#define ROUNDS 200
#define BATCH_ENTRIES 1500

typedef LIST(uint8_t) any_list;

static const struct schema *const schemas[] = {
    &header_schema,
    &event_schema,
    &status_schema,
    &note_schema,
    &end_schema,
    &thread_schema,
    &module_schema,
    &function_schema,
    &frame_names_schema,
    &function_sources_schema,
    &frame_lines_schema,
    &source_file_schema,
    &source_text_schema,
    &module_symbols_schema,
    &code_schema,
    &lock_capture_schema,
    &lock_schema,
    &lock_function_schema,
    &wait_interval_schema,
    &long_waits_schema,
    &deadlock_schema,
    &hidden_locks_schema,
    &pmu_schema,
    &counter_group_schema,
    &counter_totals_schema,
    &counter_shares_schema,
    &branch_source_schema,
    &branch_sites_schema,
    &system_layout_schema,
    &system_sample_schema,
};

/* Of any length, and often next to a power of two. */
static uint64_t any_number(uint64_t *seed)
{
    const uint64_t choice = random_next(seed);
    const uint64_t bits = choice & 1 ? random_next(seed) : UINT64_MAX;
    return (bits >> (choice >> 8) % 64) + (choice >> 1 & 1);
}

static struct bytes any_bytes(uint64_t *seed, struct arena *arena, uint8_t lowest)
{
    const size_t size = any_number(seed) % 200;
    uint8_t *bytes = arena_allocate(arena, size + 1, 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = MAX((uint8_t)random_next(seed), lowest);
    return (struct bytes){bytes, size};
}

static void make_up(const struct schema *schema, uint8_t *record, uint64_t *seed,
                    struct arena *arena)
{
    for (const struct field *field = schema->fields; field < schema->fields + schema->field_count;
         field++) {
        void *member = record + field->offset;
        if (field->kind == FIELD_BOOL) {
            *(bool *)member = random_next(seed) & 1;
        } else if (field->kind == FIELD_U32) {
            *(uint32_t *)member = (uint32_t)any_number(seed);
        } else if (field->kind == FIELD_STRING) {
            *(const void **)member = any_bytes(seed, arena, 1).data;
        } else if (field->kind == FIELD_BYTES) {
            *(struct bytes *)member = any_bytes(seed, arena, 0);
        } else if (field->kind == FIELD_LIST) {
            const size_t count = random_next(seed) % 4;
            uint8_t *items = arena_allocate(arena, count, field->item->size);
            for (size_t i = 0; i < count; i++)
                make_up(field->item, items + i * field->item->size, seed, arena);
            *(any_list *)member = (any_list){items, count};
        } else {
            *(uint64_t *)member = any_number(seed);
        }
    }
}

static void assert_same(const struct schema *schema, const uint8_t *left, const uint8_t *right)
{
    for (const struct field *field = schema->fields; field < schema->fields + schema->field_count;
         field++) {
        const void *a = left + field->offset, *b = right + field->offset;
        if (field->kind == FIELD_STRING) {
            assert_string_equal(*(const string_item *)a, *(const string_item *)b);
        } else if (field->kind == FIELD_BYTES) {
            assert_true(bytes_equal(*(const struct bytes *)a, *(const struct bytes *)b));
        } else if (field->kind == FIELD_LIST) {
            const any_list *list = a, *other = b;
            assert_int_equal(list->count, other->count);
            for (size_t at = 0; at < list->count * field->item->size; at += field->item->size)
                assert_same(field->item, list->items + at, other->items + at);
        } else {
            assert_memory_equal(a, b,
                                field->kind == FIELD_BOOL  ? 1
                                : field->kind == FIELD_U32 ? 4
                                                           : 8);
        }
    }
}

TEST(every_record_comes_back)
{
    uint64_t seed = 0;
    for (size_t i = 0; i < ROUNDS * ARRAY_COUNT(schemas); i++) {
        const struct schema *schema = schemas[i % ARRAY_COUNT(schemas)];
        CLEANUP(arena_deinit) struct arena arena = {0};
        AUTO_BUFFER struct buffer payload = {0};
        uint8_t *written = arena_allocate(&arena, 1, schema->size);
        make_up(schema, written, &seed, &arena);
        schema_encode(schema, written, &payload);
        const uint8_t *read = schema_decode(schema, buffer_bytes(&payload), &arena);
        assert_non_null(read);
        assert_same(schema, written, read);
    }
}

TEST(a_string_past_the_limit_is_cut_so_that_it_can_be_read)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    AUTO_BUFFER struct buffer text = {0}, payload = {0};
    buffer_append_repeated(&text, "x", STRING_LIMIT_BYTES + 1);
    schema_encode(&note_schema, &(struct note_record){buffer_string(&text), "after"}, &payload);
    const struct note_record *note = schema_decode(&note_schema, buffer_bytes(&payload), &arena);
    assert_int_equal(strlen(note->code), STRING_LIMIT_BYTES);
    assert_string_equal(note->message, "after");
}

/* Whether to start a new run: in some rounds always, and in some too seldom for its length byte. */
static bool changes(uint64_t *seed, uint32_t round)
{
    return random_next(seed) % (1U << round % 12) == 0;
}

TEST(frames_come_back)
{
    uint64_t seed = 0;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        struct frame_entry written[BATCH_ENTRIES],
            frame = {round % 2 ? UINT32_MAX - BATCH_ENTRIES : 0};
        struct frame_batch batch = {0};
        for (size_t i = 0; i < BATCH_ENTRIES; i++) {
            frame.id++;
            frame.module = changes(&seed, round) ? (uint32_t)any_number(&seed) : frame.module;
            frame.address = any_number(&seed);
            frame_batch_add(&batch, written[i] = frame);
        }
        AUTO_BUFFER struct buffer payload = batch.payload;
        struct frame_reader reader = frame_reader_over(buffer_bytes(&payload));
        for (size_t i = 0; i < BATCH_ENTRIES; i++) {
            assert_true(frame_reader_next(&reader));
            assert_memory_equal(&reader.frame, &written[i], sizeof(frame));
        }
        assert_false(frame_reader_next(&reader) || reader.cursor.failed);
    }
}

TEST(stacks_come_back)
{
    uint64_t seed = 0;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        struct stack_entry written[BATCH_ENTRIES],
            stack = {round % 2 ? UINT32_MAX - BATCH_ENTRIES : STACK_TRUNCATED};
        struct stack_batch batch = {0};
        for (size_t i = 0; i < BATCH_ENTRIES; i++) {
            stack.parent = changes(&seed, round) ? any_number(&seed) % stack.id : stack.id;
            stack.id++;
            stack.frame = (uint32_t)any_number(&seed);
            stack_batch_add(&batch, written[i] = stack);
        }
        AUTO_BUFFER struct buffer payload = batch.payload;
        struct stack_reader reader = stack_reader_over(buffer_bytes(&payload));
        for (size_t i = 0; i < BATCH_ENTRIES; i++) {
            assert_true(stack_reader_next(&reader));
            assert_memory_equal(&reader.stack, &written[i], sizeof(stack));
        }
        assert_false(stack_reader_next(&reader) || reader.cursor.failed);
    }
}

TEST(samples_come_back)
{
    uint64_t seed = 0;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        struct sample written[BATCH_ENTRIES], sample = {.event = (uint32_t)any_number(&seed)};
        struct sample_batch batch = {0};
        for (size_t i = 0; i < BATCH_ENTRIES; i++) {
            sample.time_ns = any_number(&seed) / NS_PER_US * NS_PER_US;
            sample.period = changes(&seed, round) ? any_number(&seed) : sample.period;
            sample.thread = changes(&seed, round) ? (uint32_t)any_number(&seed) : sample.thread;
            sample.cpu = changes(&seed, round) ? (uint32_t)any_number(&seed) : sample.cpu;
            sample.stack = changes(&seed, round) ? (uint32_t)any_number(&seed) : sample.stack;
            sample.stitched = changes(&seed, round);
            written[i] = sample;
            sample_batch_add(&batch, &sample);
        }
        AUTO_BUFFER struct buffer payload = batch.payload;
        struct sample_reader reader = sample_reader_over(buffer_bytes(&payload));
        for (size_t i = 0; i < BATCH_ENTRIES; i++) {
            assert_true(sample_reader_next(&reader));
            assert_memory_equal(&reader.sample, &written[i], offsetof(struct sample, stitched) + 1);
        }
        assert_false(sample_reader_next(&reader) || reader.cursor.failed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_record_comes_back),
        cmocka_unit_test(a_string_past_the_limit_is_cut_so_that_it_can_be_read),
        cmocka_unit_test(frames_come_back),
        cmocka_unit_test(stacks_come_back),
        cmocka_unit_test(samples_come_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
