#include "common/gc/pauses.h"

#include "common/query/filter.h"

#include <math.h>

#define MOST_MERGED UINT32_MAX

struct pause_pass {
    struct gc_pauses *pauses;
    const struct query *query;
    struct id_map process_numbers;
};

static void on_pauses(void *context, const struct input *input, const void *decoded)
{
    struct pause_pass *pass = context;
    struct gc_pauses *pauses = pass->pauses;
    const struct gc_pauses_record *record = decoded;
    const uint32_t thread = input_thread(input, record->thread);
    const uint32_t pid = pass->query->profile->threads.items[thread].pid;
    if (!filter_thread(pass->query, thread))
        return;
    const uint32_t number =
        id_map_intern(&pass->process_numbers, key_pair(input->first_of_source, pid),
                      (uint32_t)pauses->processes.count + 1);
    if (number > pauses->processes.count)
        vector_push(&pauses->processes, (struct gc_process){pid});
    struct gc_process *process = &pauses->processes.items[number - 1];
    process->watched_ns += filter_overlap_ns(pass->query, input, record->from_ns, record->to_ns);
    for (size_t i = 0; i < record->pauses.count; i++) {
        struct gc_pause pause = record->pauses.items[i];
        if (!pause.count || pause.count > MOST_MERGED || pause.pause_ns > INT64_MAX ||
            filter_share(pass->query, input, pause.time_ns, pause.time_ns) == 0)
            continue;
        pause.time_ns = axis_time_ns(input, pause.time_ns);
        pause.collector = interner_string(&pauses->texts, pause.collector);
        pause.cause = interner_string(&pauses->texts, pause.cause);
        process->pause_ns += pause.pause_ns;
        process->count += pause.count;
        vector_push(&pauses->list, (struct seen_pause){pause, thread, number - 1});
    }
}

static int compare_times(const void *left, const void *right)
{
    const struct seen_pause *a = left, *b = right;
    return COMPARE(a->pause.time_ns, b->pause.time_ns) ?: COMPARE(a->process, b->process);
}

struct error *gc_pauses_init(struct gc_pauses *pauses, const struct query *query)
{
    *pauses = (struct gc_pauses){0};
    if (!profile_has_records(query->profile, RECORD_GC_PAUSES))
        return error_no_data("%s has no garbage collector's pauses. Record a HotSpot JVM with: "
                             "krecord -p PID",
                             profile_name(query->profile));
    struct pause_pass pass = {pauses, query};
    profile_each_record(query->profile, &(struct record_handler){&gc_pauses_schema, on_pauses}, 1,
                        &pass);
    id_map_deinit(&pass.process_numbers);
    vector_sort(&pauses->list, compare_times);
    VECTOR_EACH (process, &pauses->processes) {
        pauses->total.watched_ns += process->watched_ns;
        pauses->total.pause_ns += process->pause_ns;
        pauses->total.count += process->count;
    }
    return pauses->total.watched_ns ? NULL : filter_explain_empty(query, "JVM");
}

void gc_pauses_deinit(struct gc_pauses *pauses)
{
    vector_deinit(&pauses->list);
    vector_deinit(&pauses->processes);
    interner_deinit(&pauses->texts);
}

double gc_pause_pct(const struct gc_process *process)
{
    const uint64_t whole_ns = MAX(process->watched_ns, process->pause_ns);
    return whole_ns ? 100 * (double)process->pause_ns / (double)whole_ns : 0;
}

struct pause_length {
    uint64_t each_ns, count;
};

static int compare_lengths(const void *left, const void *right)
{
    const struct pause_length *a = left, *b = right;
    return COMPARE(a->each_ns, b->each_ns);
}

uint64_t gc_percentile_ns(const struct gc_pauses *pauses, double percent)
{
    AUTO_VECTOR VECTOR(struct pause_length) lengths = {0};
    VECTOR_EACH (seen, &pauses->list)
        vector_push(&lengths, (struct pause_length){seen->pause.pause_ns / seen->pause.count,
                                                    seen->pause.count});
    vector_sort(&lengths, compare_lengths);
    double left = ceil((double)pauses->total.count * percent / 100);
    VECTOR_EACH (length, &lengths) {
        left -= (double)length->count;
        if (left <= 0)
            return length->each_ns;
    }
    return NOT_MEASURED;
}

struct gc_floor gc_floor_of(const struct gc_pauses *pauses, uint32_t process)
{
    AUTO_VECTOR VECTOR(struct gc_pause) told = {0};
    VECTOR_EACH (seen, &pauses->list)
        if (seen->process == process && seen->pause.after_bytes != NOT_MEASURED &&
            (told.count || seen->pause.flags))
            vector_push(&told, seen->pause);
    struct gc_floor floor = {.count = told.count};
    for (size_t part = 0; part < GC_FLOOR_PARTS; part++) {
        uint32_t flags = 0;
        floor.bytes[part] = UINT64_MAX;
        for (size_t i = part * told.count / GC_FLOOR_PARTS;
             i < (part + 1) * told.count / GC_FLOOR_PARTS; i++) {
            floor.bytes[part] = MIN(floor.bytes[part], told.items[i].after_bytes);
            floor.span_ns = told.items[i].time_ns - told.items[0].time_ns;
            flags |= told.items[i].flags;
        }
        if (!flags)
            return (struct gc_floor){0};
    }
    return floor;
}
