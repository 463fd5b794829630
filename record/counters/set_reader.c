#include "record/counters/set_reader.h"

#include "record/counters/group.h"

struct pass {
    struct set_reader *reader;
    struct count_table enabled_ns; /* the most so far, by thread */
};

void set_reader_init(struct set_reader *reader, size_t members)
{
    *reader = (struct set_reader){.last.width = READING_COUNTS + members,
                                  .grown.width = READING_COUNTS + members};
}

void set_reader_deinit(struct set_reader *reader)
{
    count_table_deinit(&reader->last);
    count_table_deinit(&reader->grown);
}

static void add_reading(void *context, const struct event_reading *totals)
{
    struct pass *pass = context;
    struct set_reader *reader = pass->reader;
    uint64_t reading[READING_LIMIT] = {totals->enabled_ns, totals->running_ns};
    memcpy(reading + READING_COUNTS, totals->values,
           (reader->last.width - READING_COUNTS) * sizeof(*reading));
    count_table_advance(&reader->last, key_pair(totals->tid, (uint32_t)totals->cpu), reading);
    if (!reading[READING_ENABLED_NS] && !reading[READING_RUNNING_NS])
        return;
    if (totals->tid) {
        /* A task's group on one CPU is "enabled" while the task runs on any: count that once. */
        uint64_t *counted_ns = count_table_find(&pass->enabled_ns, totals->tid);
        reading[READING_ENABLED_NS] -= MIN(reading[READING_ENABLED_NS], *counted_ns);
        *counted_ns += reading[READING_ENABLED_NS];
    }
    count_table_add(&reader->grown, totals->tid ? ANY_CPU : (uint64_t)totals->cpu, reading);
}

void set_reader_read(struct set_reader *reader)
{
    struct pass pass = {reader, {.width = 1}};
    count_table_clear(&reader->grown);
    event_set_read(reader->set, add_reading, &pass);
    count_table_deinit(&pass.enabled_ns);
}
