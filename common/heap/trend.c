#include "common/heap/trend.h"

#include "common/format/system_records.h"
#include "common/profile/passes.h"

#include <math.h>

#define SETTLED_PART 2
/* Of the mean rise from one part to the next. */
#define LEAST_STEP 0.25
#define LEAST_LAST_STEP 0.4
#define LEAST_RESIDENT_READINGS 4

/* The integral up to a time of a ramp from 0 to 1, which then stays there. */
static double ramp_area(double from, double to, double time)
{
    if (time >= to)
        return time - (from + to) / 2;
    return time > from ? (time - from) * (time - from) / (2 * (to - from)) : 0;
}

static double part_ns(const struct trend *trend)
{
    return (double)(trend->to_ns - trend->from_ns) / TREND_PARTS;
}

void trend_add(struct trend *trend, uint64_t from_ns, uint64_t to_ns, double change)
{
    const double from = ((double)from_ns - (double)trend->from_ns) / part_ns(trend);
    const double to = ((double)to_ns - (double)trend->from_ns) / part_ns(trend);
    for (int i = 0; i < TREND_PARTS; i++)
        trend->means[i] += change * (ramp_area(from, to, i + 1) - ramp_area(from, to, i));
}

struct rise trend_rise(const struct trend *trend)
{
    const double *last = &trend->means[TREND_PARTS - 1];
    const double bytes = *last - trend->means[SETTLED_PART];
    const double step = bytes / (TREND_PARTS - 1 - SETTLED_PART);
    size_t stalls = 0, falls = 0;
    for (const double *mean = &trend->means[SETTLED_PART]; mean < last; mean++) {
        stalls += mean[1] - mean[0] < LEAST_STEP * step;
        falls += mean[1] - mean[0] < -LEAST_STEP * step;
    }
    return (struct rise){bytes, step / part_ns(trend) * (double)NS_PER_S,
                         bytes >= 1 && stalls <= 1 && !falls &&
                             last[0] - last[-1] >= LEAST_LAST_STEP * step &&
                             trend->to_ns - trend->from_ns >= TREND_LEAST_NS};
}

struct resident_reading {
    uint64_t time_ns;
    double bytes, mapped_bytes;
};

struct resident_readings {
    const struct query *query;
    VECTOR(struct resident_reading) all;
};

static void add_reading(void *context, const struct input *input, const void *decoded)
{
    struct resident_readings *readings = context;
    const struct system_sample_record *record = decoded;
    const struct time_window window = input_window(&readings->query->filter, input);
    const uint64_t time_ns = record->time_us * NS_PER_US;
    if (record->values.count > SYSTEM_TARGET_RSS_KIB && time_ns >= window.from_ns &&
        time_ns <= window.to_ns && record->values.items[SYSTEM_TARGET_RSS_KIB] != NOT_MEASURED)
        vector_push(&readings->all,
                    (struct resident_reading){
                        axis_time_ns(input, time_ns),
                        (double)record->values.items[SYSTEM_TARGET_RSS_KIB] * (double)KIB,
                        record->data_kib ? (double)record->data_kib * (double)KIB : NAN});
}

static int compare_readings(const void *left, const void *right)
{
    const struct resident_reading *a = left, *b = right;
    return COMPARE(a->time_ns, b->time_ns);
}

struct resident_growth resident_growth(const struct query *query)
{
    static const struct record_handler handler = {&system_sample_schema, add_reading};
    struct resident_readings readings = {query};
    if (profile_is_one_series(query->profile))
        profile_each_record(query->profile, &handler, 1, &readings);
    vector_sort(&readings.all, compare_readings);
    AUTO_FREE struct resident_reading *all = readings.all.items;
    const size_t count = readings.all.count;
    if (count < LEAST_RESIDENT_READINGS || all[0].time_ns == all[count - 1].time_ns)
        return (struct resident_growth){0};
    struct trend trend = {all[0].time_ns, all[count - 1].time_ns};
    for (size_t i = 1; i < count; i++)
        trend_add(&trend, all[i - 1].time_ns, all[i].time_ns, all[i].bytes - all[i - 1].bytes);
    return (struct resident_growth){trend_rise(&trend), all[0].bytes, all[count - 1].bytes,
                                    trend.to_ns - trend.from_ns,
                                    all[count - 1].mapped_bytes - all[0].mapped_bytes};
}
