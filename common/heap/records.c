/*
 * One pass sums the changes and finds the reading at which most was live. A second stops there, to
 * learn what each site then had.
 */
#include "common/heap/records.h"

#include "common/query/filter.h"

#include <math.h>

/* The inputs of one target on one axis, such as rotated files. */
struct heap_series {
    const struct input *last_input; /* that --time touches */
    /* The highest reading so far. */
    double peak_bytes;
    uint64_t peak_reading; /* 0 if there is none */
    uint32_t peak_input;
    bool peak_is_inner;   /* it came within the reading's interval */
    bool peak_is_earlier; /* it stands for the start of --time, having come before that */
};

struct heap_progress {
    double live_bytes;
    uint64_t end_reading; /* or 0 */
};

struct heap_replay {
    struct heap_usage *usage;
    struct id_map series_numbers;
    VECTOR(struct heap_series) series;
    VECTOR(struct heap_progress) progress; /* as `heaps` */

    uint64_t reading; /* counts from 1; the records of one interval share a number */
    uint32_t input;
    double live_bytes;               /* in that input */
    double alloc_bytes, above_bytes; /* of the reading so far */
};

static struct heap_series *series_of(struct heap_replay *replay, const struct input *input)
{
    const uint32_t number =
        id_map_intern(&replay->series_numbers, key_pair(input->axis, input->first_of_source),
                      (uint32_t)replay->series.count + 1);
    vector_resize(&replay->series, MAX(replay->series.count, number));
    return &replay->series.items[number - 1];
}

static struct time_window window_of(const struct heap_replay *replay, const struct input *input)
{
    return input_window(&replay->usage->query->filter, input);
}

static bool is_touched(const struct heap_replay *replay, const struct input *input)
{
    const struct time_window window = window_of(replay, input);
    return window.to_ns && window.from_ns <= input->duration_ns;
}

/* How much of the record's interval lies before the end of --time. */
static double share_before_end(struct time_window window, const struct heap_changes_record *record)
{
    if (record->to_ns <= window.to_ns)
        return 1;
    return record->from_ns >= window.to_ns ? 0
                                           : (double)(window.to_ns - record->from_ns) /
                                                 (double)(record->to_ns - record->from_ns);
}

/* The index plus one; 0 if the heap has no sites. */
static uint32_t heap_number(const struct heap_usage *usage, const struct input *input, uint32_t id)
{
    return id_map_get(&usage->heap_numbers, key_pair(input->index, id));
}

bool change_walk_next(struct change_walk *walk)
{
    const struct heap_usage *usage = walk->usage;
    while (walk->position < walk->record->changes.count) {
        walk->change = &walk->record->changes.items[walk->position++];
        walk->site_id += (uint64_t)walk->change->site_step;
        const uint32_t number =
            id_map_get(&usage->site_numbers, key_pair(walk->input->index, (uint32_t)walk->site_id));
        walk->site = number - 1;
        if (number && usage->sites.items[walk->site].selection != SELECTION_OUT)
            return true;
    }
    return false;
}

static void read_capture(void *context, UNUSED const struct input *input, const void *decoded)
{
    struct heap_usage *usage = ((struct heap_replay *)context)->usage;
    const struct heap_capture_record *record = decoded;
    if (record->source >= HEAP_SOURCE_COUNT)
        return;
    const bool only_exact_yet = !usage->measured || usage->source == HEAP_EXACT;
    if (record->source == HEAP_EXACT ? !usage->measured
                                     : only_exact_yet || record->source > usage->source)
        usage->source = record->source;
    usage->measured |= record->measured;
    uint64_t *interval_bytes = &usage->interval_bytes[record->source];
    *interval_bytes = MAX(*interval_bytes, record->interval_bytes);
}

static void read_sites(void *context, const struct input *input, const void *decoded)
{
    struct heap_replay *replay = context;
    struct heap_usage *usage = replay->usage;
    const struct heap_sites_record *record = decoded;
    if (record->source >= HEAP_SOURCE_COUNT || !is_touched(replay, input))
        return;
    const uint32_t number =
        id_map_intern(&usage->heap_numbers, key_pair(input->index, record->heap),
                      (uint32_t)usage->heaps.count + 1);
    if (number > usage->heaps.count) {
        vector_push(&usage->heaps,
                    (struct process_heap){input->index, record->source, .end_ns = NOT_MEASURED});
        vector_add(&replay->progress);
    }
    for (uint32_t i = 0; i < record->sites.count; i++) {
        const struct heap_site_entry *entry = &record->sites.items[i];
        heap_add_site(
            usage, number - 1,
            (struct heap_site){
                .stack = input_stack(input, entry->stack),
                .thread = input_thread(input, entry->thread),
                .size_class = entry->size_class < SIZE_CLASS_LIMIT ? entry->size_class : 0,
                .class_name =
                    *entry->class_name ? arena_string(&usage->arena, entry->class_name) : NULL,
                .is_mapping = entry->flags & HEAP_SITE_IS_MAPPING,
                .is_census = entry->flags & HEAP_SITE_IS_CENSUS,
            });
        id_map_set(&usage->site_numbers, key_pair(input->index, record->first_site + i),
                   (uint32_t)usage->sites.count);
    }
}

static void add_changes(struct heap_replay *replay, struct change_walk walk,
                        struct heap_progress *progress)
{
    const struct heap_changes_record *record = walk.record;
    const double inside =
        filter_share(replay->usage->query, walk.input, record->from_ns, record->to_ns);
    const double before = share_before_end(window_of(replay, walk.input), record);
    while (change_walk_next(&walk)) {
        const struct heap_change *change = walk.change;
        struct heap_site *site = &replay->usage->sites.items[walk.site];
        const double kept_bytes = before * (double)change->kept_bytes;
        heap_amount_add(&site->amounts[HEAP_ALLOC],
                        (struct heap_amount){inside * (double)change->alloc_bytes,
                                             inside * (double)change->alloc_count});
        heap_amount_add(&site->amounts[HEAP_LIVE],
                        (struct heap_amount){kept_bytes, before * (double)change->kept_count});
        site->temporary_count += inside * (double)change->temporary_count;
        if (site->is_census) {
            site->growth_bytes += record->flags & HEAP_OPENS ? 0 : kept_bytes;
            continue;
        }
        progress->live_bytes += kept_bytes;
        replay->live_bytes += kept_bytes;
        replay->alloc_bytes += (double)change->alloc_bytes;
        replay->above_bytes += (double)change->above_bytes;
    }
}

/* Sites are read one by one while the program runs, so their sum can exceed any true one. */
static double highest_own_bytes(const struct heap_changes_record *record, double bytes)
{
    return record->peak_bytes == NOT_MEASURED ? bytes : fmin(bytes, (double)record->peak_bytes);
}

static void close_reading(struct heap_replay *replay, const struct input *input,
                          const struct heap_changes_record *record, struct heap_progress *progress)
{
    struct heap_usage *usage = replay->usage;
    struct heap_series *series = series_of(replay, input);
    const struct time_window window = window_of(replay, input);
    const bool is_earlier = record->to_ns <= window.from_ns && window.from_ns;
    const bool is_inner = record->flags & HEAP_HAD_PEAK && record->from_ns >= window.from_ns &&
                          record->to_ns <= window.to_ns && replay->above_bytes >= 0;
    const double own_bytes =
        highest_own_bytes(record, progress->live_bytes + (is_inner ? replay->above_bytes : 0));
    const double highest_bytes = replay->live_bytes - progress->live_bytes + own_bytes;
    usage->largest_peak_bytes = fmax(usage->largest_peak_bytes, own_bytes);
    if (record->flags & HEAP_ENDS) {
        replay->live_bytes -= progress->live_bytes;
        *progress = (struct heap_progress){.end_reading = replay->reading};
    }
    const uint64_t to_ns = axis_time_ns(input, record->to_ns);
    vector_push(&usage->levels,
                (struct heap_level){axis_time_ns(input, record->from_ns), to_ns,
                                    replay->alloc_bytes, highest_bytes, replay->live_bytes});
    if (is_earlier || !series->peak_reading || highest_bytes > series->peak_bytes ||
        (is_inner && highest_bytes == series->peak_bytes)) {
        *series = (struct heap_series){
            series->last_input, is_earlier ? replay->live_bytes : highest_bytes,
            replay->reading,    input->index,
            is_inner,           is_earlier};
        usage->peak_ns = axis_time_ns(input, MAX(MIN(record->to_ns, window.to_ns), window.from_ns));
    }
}

static void note_process(struct heap_usage *usage, const struct heap_changes_record *record)
{
    usage->has_own_malloc |= (record->flags & HEAP_OWN_MALLOC) != 0;
    if (record->anonymous_bytes != NOT_MEASURED)
        usage->anonymous_bytes = usage->anonymous_bytes == NOT_MEASURED
                                     ? record->anonymous_bytes
                                     : MAX(usage->anonymous_bytes, record->anonymous_bytes);
}

static void read_changes(void *context, const struct input *input, const void *decoded)
{
    struct heap_replay *replay = context;
    struct heap_usage *usage = replay->usage;
    const struct heap_changes_record *record = decoded;
    const uint32_t number = heap_number(usage, input, record->heap);
    const bool is_due = is_touched(replay, input) && record->from_ns <= record->to_ns &&
                        share_before_end(window_of(replay, input), record) > 0;
    if (replay->input != input->index)
        replay->live_bytes = 0;
    replay->input = input->index;
    if (is_due)
        note_process(usage, record);
    if (is_due && number)
        add_changes(replay, (struct change_walk){usage, input, record},
                    &replay->progress.items[number - 1]);
    if (record->flags & HEAP_GOES_ON)
        return;
    if (is_due && number)
        close_reading(replay, input, record, &replay->progress.items[number - 1]);
    if (is_due && number && record->flags & HEAP_ENDS)
        usage->heaps.items[number - 1].end_ns = axis_time_ns(input, record->to_ns);
    replay->reading++;
    replay->alloc_bytes = replay->above_bytes = 0;
}

static void read_scan(void *context, const struct input *input, const void *decoded)
{
    struct heap_replay *replay = context;
    struct heap_usage *usage = replay->usage;
    const struct heap_scan_record *record = decoded;
    const struct time_window window = window_of(replay, input);
    const uint32_t heap = heap_number(usage, input, record->heap);
    if (!heap || record->time_ns < window.from_ns || record->time_ns > window.to_ns)
        return;
    usage->unscanned_threads += usage->heaps.items[heap - 1].is_scanned ? 0 : record->other_threads;
    usage->heaps.items[heap - 1].is_scanned = true;
    for (size_t i = 0; i < record->leaks.count; i++) {
        const struct heap_leak *leak = &record->leaks.items[i];
        const uint32_t number =
            id_map_get(&usage->site_numbers, key_pair(input->index, leak->site));
        struct heap_site *site = number ? &usage->sites.items[number - 1] : NULL;
        if (!site)
            continue;
        heap_amount_add(&site->amounts[HEAP_LEAK],
                        (struct heap_amount){(double)leak->bytes, (double)leak->count});
        site->indirect_bytes += (double)leak->indirect_bytes;
    }
}

static void add_to_peak(void *context, const struct input *input, const void *decoded)
{
    struct heap_replay *replay = context;
    const struct heap_changes_record *record = decoded;
    const struct heap_series *series = series_of(replay, input);
    const uint64_t reading = replay->reading;
    const uint32_t number = heap_number(replay->usage, input, record->heap);
    replay->reading += !(record->flags & HEAP_GOES_ON);
    if (!number || input->index != series->peak_input || reading > series->peak_reading ||
        record->from_ns > record->to_ns)
        return;
    const uint64_t end_reading = replay->progress.items[number - 1].end_reading;
    if (end_reading && end_reading < series->peak_reading + series->peak_is_earlier)
        return;
    const double before = share_before_end(window_of(replay, input), record);
    const bool is_above = reading == series->peak_reading && series->peak_is_inner;
    for (struct change_walk walk = {replay->usage, input, record}; change_walk_next(&walk);) {
        const struct heap_change *change = walk.change;
        struct heap_amount *peak = &replay->usage->sites.items[walk.site].amounts[HEAP_PEAK];
        peak->bytes += before * (double)change->kept_bytes;
        peak->count += before * (double)change->kept_count;
        if (!is_above || !change->above_bytes)
            continue;
        /* How many blocks those were is not stored. A site's are of much the same size. */
        const double freed_bytes = (double)change->alloc_bytes - (double)change->kept_bytes;
        const double freed_count = (double)change->alloc_count - (double)change->kept_count;
        const double size = freed_count > 0 ? freed_bytes / freed_count : peak->bytes / peak->count;
        peak->bytes += (double)change->above_bytes;
        peak->count = size > 0 ? peak->bytes / size : 1;
    }
}

/* A process that goes on into a later input has its live blocks counted there. */
static void settle_live(struct heap_replay *replay)
{
    struct heap_usage *usage = replay->usage;
    VECTOR_EACH (heap, &usage->heaps) {
        const struct input *input = &usage->query->profile->inputs.items[heap->input];
        heap->is_current =
            heap->end_ns == NOT_MEASURED
                ? series_of(replay, input)->last_input == input
                : heap->end_ns >= axis_time_ns(input, window_of(replay, input).from_ns);
    }
    VECTOR_EACH (site, &usage->sites)
        if (!usage->heaps.items[site->heap].is_current)
            site->amounts[HEAP_LIVE] = (struct heap_amount){0};
}

void heap_read_records(struct heap_usage *usage)
{
    static const struct record_handler first[] = {{&heap_capture_schema, read_capture},
                                                  {&heap_sites_schema, read_sites},
                                                  {&heap_changes_schema, read_changes},
                                                  {&heap_scan_schema, read_scan}};
    static const struct record_handler second = {&heap_changes_schema, add_to_peak};
    const struct profile *profile = usage->query->profile;
    struct heap_replay replay = {usage, .reading = 1};
    VECTOR_EACH (input, &profile->inputs) {
        const struct input **last = &series_of(&replay, input)->last_input;
        if (is_touched(&replay, input) && (!*last || input->offset_ns >= (*last)->offset_ns))
            *last = input;
    }
    profile_each_record(profile, first, ARRAY_COUNT(first), &replay);
    settle_live(&replay);
    replay.reading = 1;
    if (usage->measured & HEAP_MEASURES_PEAK)
        profile_each_record(profile, &second, 1, &replay);
    if (replay.series.count > 1 || !(usage->measured & HEAP_MEASURES_PEAK))
        usage->peak_ns = NOT_MEASURED;
    id_map_deinit(&replay.series_numbers);
    vector_deinit(&replay.series);
    vector_deinit(&replay.progress);
}
