/*
 * list_import FILE [SYMBOL_PATH]: converts another tool's file, and prints what was stored as
 * tab-separated lines. A frame is MODULE:ADDRESS, and a stack starts with its innermost.
 *
 *     sample EVENT PID TID THREAD MICROSECONDS PERIOD CPU DATA_ADDRESS whole|stitched|cut FRAME...
 *     branch EXECUTED MISPREDICTED FRAME
 */
#include "common/base/file.h"
#include "common/format/batches.h"
#include "common/format/counter_records.h"
#include "common/format/reader.h"
#include "common/import/import.h"

#include <inttypes.h>
#include <stdio.h>

/* Each vector is indexed by id. */
struct stored_tables {
    struct arena arena;
    VECTOR(struct event_record) events;
    VECTOR(struct thread_record) threads;
    VECTOR(struct module_record) modules;
    VECTOR(struct frame_entry) frames;
    VECTOR(struct stack_entry) stacks;
};

#define STORE(vector, item)                                          \
    do {                                                             \
        const __typeof__(*(vector)->items) stored = (item);          \
        vector_resize(vector, MAX((vector)->count, stored.id + 1U)); \
        (vector)->items[stored.id] = stored;                         \
    } while (0)
#define DECODED(type) \
    (*(struct type##_record *)schema_decode(&type##_schema, payload, &tables->arena))

static void tables_deinit(struct stored_tables *tables)
{
    vector_deinit(&tables->events);
    vector_deinit(&tables->threads);
    vector_deinit(&tables->modules);
    vector_deinit(&tables->frames);
    vector_deinit(&tables->stacks);
    arena_deinit(&tables->arena);
}

static void define(struct stored_tables *tables, uint32_t type, struct bytes payload)
{
    if (type == RECORD_EVENT)
        STORE(&tables->events, DECODED(event));
    else if (type == RECORD_THREAD)
        STORE(&tables->threads, DECODED(thread));
    else if (type == RECORD_MODULE)
        STORE(&tables->modules, DECODED(module));
    else if (type == RECORD_FRAMES)
        for (struct frame_reader frames = frame_reader_over(payload); frame_reader_next(&frames);)
            STORE(&tables->frames, frames.frame);
    else if (type == RECORD_STACKS)
        for (struct stack_reader stacks = stack_reader_over(payload); stack_reader_next(&stacks);)
            STORE(&tables->stacks, stacks.stack);
}

static void print_stack(const struct stored_tables *tables, uint32_t stack)
{
    for (; stack >= STACK_FIRST_DEFINED; stack = tables->stacks.items[stack].parent) {
        const struct frame_entry *frame = &tables->frames.items[tables->stacks.items[stack].frame];
        printf("\t%s:%" PRIx64, path_basename(tables->modules.items[frame->module].path),
               frame->address);
    }
    putchar('\n');
}

static void print_sample(const struct stored_tables *tables, const struct sample *sample)
{
    const struct thread_record *thread = &tables->threads.items[sample->thread];
    uint32_t root = sample->stack;
    while (root >= STACK_FIRST_DEFINED)
        root = tables->stacks.items[root].parent;
    printf("sample\t%s\t%d\t%d\t%s\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu32 "\t%" PRIx64 "\t%s",
           tables->events.items[sample->event].name, (int32_t)thread->pid, (int32_t)thread->tid,
           thread->name, sample->time_ns / NS_PER_US, sample->period, sample->cpu,
           sample->data_address,
           root == STACK_TRUNCATED ? "cut"
           : sample->stitched      ? "stitched"
                                   : "whole");
    print_stack(tables, sample->stack);
}

static void print_record(struct stored_tables *tables, uint32_t type, struct bytes payload)
{
    if (type == RECORD_SAMPLES) {
        for (struct sample_reader samples = sample_reader_over(payload);
             sample_reader_next(&samples);)
            print_sample(tables, &samples.sample);
        return;
    }
    const struct branch_sites_record record = DECODED(branch_sites);
    VECTOR_EACH (site, &record.sites) {
        printf("branch\t%" PRIu64 "\t%" PRIu64, site->executed, site->mispredicted);
        print_stack(tables, site->stack);
    }
}

static struct error *list(const char *path, const struct import_options *options)
{
    AUTO_CLOSE int fd = file_open_regular(path);
    AUTO_CLOSE int converted_fd = -1;
    CLEANUP(input_file_deinit) struct input_file file = {0};
    CLEANUP(input_file_deinit) struct input_file converted = {0};
    CLEANUP(reader_destroyp) struct reader *reader = NULL;
    TRY(input_file_init(&file, fd, path));
    TRY(import_foreign(&file, path, options, &converted_fd));
    TRY(input_file_init(&converted, converted_fd, path));
    TRY(reader_create(converted.bytes, path, &reader));

    CLEANUP(tables_deinit) struct stored_tables tables = {0};
    vector_resize(&tables.events, 1);
    vector_resize(&tables.threads, 1);
    vector_resize(&tables.modules, 1);
    vector_resize(&tables.frames, 1);
    vector_resize(&tables.stacks, STACK_FIRST_DEFINED);
    for (struct record record; reader_next(reader, &record);)
        define(&tables, record.type, record.payload);
    reader_rewind(reader, RECORD_BIT(RECORD_SAMPLES) | RECORD_BIT(RECORD_BRANCH_SITES));
    for (struct record record; reader_next(reader, &record);)
        print_record(&tables, record.type, record.payload);
    return NULL;
}

int main(int count, char **arguments)
{
    const enum embed embed = EMBED_NAMES;
    const struct import_options options = {
        .symbol_paths = {(const char **)arguments + 2, count > 2}, .embed = &embed};
    AUTO_ERROR struct error *error =
        count < 2 ? error_usage("name a file") : list(arguments[1], &options);
    if (error)
        fprintf(stderr, "%s\n", error->message);
    return error != NULL;
}
