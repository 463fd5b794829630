#include "common/system/load.h"

#include "common/base/id_map.h"
#include "common/base/text.h"
#include "common/profile/passes.h"
#include "common/query/filter.h"

#define PCT_PER_US_A_SECOND 1e-4

const struct system_metric system_metrics[] = {
    {METRIC_BUSY, "machine_busy_pct", "CPUs busy", COLUMN_PERCENT, 1},
    {METRIC_STEAL, "steal_pct", "Stolen by the hypervisor", COLUMN_PERCENT, 1},
    {METRIC_IO_WAIT, "iowait_pct", "Idle, waiting for a disk", COLUMN_PERCENT, 1},
    {SYSTEM_RUNNABLE_TASKS, "runnable_tasks", "Runnable tasks", COLUMN_REAL, 1},
    {SYSTEM_BLOCKED_TASKS, "blocked_tasks", "Tasks blocked on a disk", COLUMN_REAL, 1},
    {SYSTEM_CONTEXT_SWITCHES, "switches_per_s", "Context switches/s", COLUMN_COUNT, 1},
    {SYSTEM_CPU_PRESSURE_US, "cpu_pressure_pct", "CPU pressure", COLUMN_PERCENT,
     PCT_PER_US_A_SECOND},
    {SYSTEM_MEMORY_PRESSURE_US, "memory_pressure_pct", "Memory pressure", COLUMN_PERCENT,
     PCT_PER_US_A_SECOND},
    {SYSTEM_IO_PRESSURE_US, "io_pressure_pct", "I/O pressure", COLUMN_PERCENT, PCT_PER_US_A_SECOND},
    {SYSTEM_AVAILABLE_KIB, "memory_available_bytes", "Memory available", COLUMN_SIZE, KIB},
    {SYSTEM_SWAP_USED_KIB, "swap_used_bytes", "Swap used", COLUMN_SIZE, KIB},
    {SYSTEM_SWAPPED_IN_PAGES, "swap_in_pages_per_s", "Pages swapped in/s", COLUMN_REAL, 1},
    {SYSTEM_SWAPPED_OUT_PAGES, "swap_out_pages_per_s", "Pages swapped out/s", COLUMN_REAL, 1},
    {SYSTEM_DISK_READ_BYTES, "disk_read_bytes_per_s", "Disk read/s", COLUMN_SIZE, 1},
    {SYSTEM_DISK_WRITTEN_BYTES, "disk_written_bytes_per_s", "Disk written/s", COLUMN_SIZE, 1},
    {SYSTEM_RECEIVED_BYTES, "net_received_bytes_per_s", "Network received/s", COLUMN_SIZE, 1},
    {SYSTEM_SENT_BYTES, "net_sent_bytes_per_s", "Network sent/s", COLUMN_SIZE, 1},
    {SYSTEM_DROPPED_PACKETS, "net_drops_per_s", "Packets dropped/s", COLUMN_REAL, 1},
    {SYSTEM_THROTTLED_US, "throttled_cpus", "Target: CPUs held back by its quota", COLUMN_REAL,
     1e-6},
    {SYSTEM_TARGET_THREADS, "target_threads", "Target: threads", COLUMN_REAL, 1},
    {SYSTEM_TARGET_RUNQUEUE_US, "target_waiting_threads", "Target: threads waiting for a CPU",
     COLUMN_REAL, 1e-6},
    {SYSTEM_TARGET_SWITCHES, "target_switches_per_s", "Target: context switches/s", COLUMN_COUNT,
     1},
    {SYSTEM_TARGET_RSS_KIB, "target_rss_bytes", "Target: resident memory", COLUMN_SIZE, KIB},
    {SYSTEM_TARGET_MINOR_FAULTS, "target_minor_faults_per_s", "Target: minor faults/s",
     COLUMN_COUNT, 1},
    {SYSTEM_TARGET_MAJOR_FAULTS, "target_major_faults_per_s", "Target: major faults/s", COLUMN_REAL,
     1},
    {SYSTEM_TARGET_READ_BYTES, "target_read_bytes_per_s", "Target: read from disk/s", COLUMN_SIZE,
     1},
    {SYSTEM_TARGET_WRITTEN_BYTES, "target_written_bytes_per_s", "Target: written to disk/s",
     COLUMN_SIZE, 1},
    {SYSTEM_TARGET_TRANSFERS, "target_transfers_per_s", "Target: read and write calls/s",
     COLUMN_COUNT, 1},
    {SYSTEM_TARGET_TRANSFERRED_BYTES, "target_transferred_bytes_per_s",
     "Target: moved by those calls/s", COLUMN_SIZE, 1},
    {0},
};

/* A rate over less time than this is mostly rounding, and makes no peak. */
#define SHORTEST_PEAK_S 0.1

struct system_loading {
    struct system_load *load;
    const struct query *query;
    struct id_map cpu_slots;
};

void system_load_deinit(struct system_load *load)
{
    arena_deinit(&load->arena);
    vector_deinit(&load->cpus);
}

double system_mean(const struct metric_sum *sums, uint32_t index)
{
    const struct system_metric *metric = system_metrics;
    while (metric->key && metric->index != index)
        metric++;
    const double scale = metric->key ? metric->scale : 1;
    return sums[index].seconds > 0 ? sums[index].amount / sums[index].seconds * scale : NAN;
}

double system_total(const struct system_load *load, enum system_value value)
{
    return load->whole[value].seconds > 0 ? load->whole[value].amount : NAN;
}

bool system_has_feature(const struct system_load *load, const char *name)
{
    VECTOR_EACH (feature, &load->layout->features)
        if (string_equal(*feature, name))
            return true;
    return false;
}

struct value system_value(const struct system_metric *metric, double mean)
{
    if (metric->type == COLUMN_PERCENT || metric->type == COLUMN_REAL)
        return value_real(metric->type == COLUMN_PERCENT && mean > 100 ? 100 : mean);
    return value_number(mean >= 0 && mean < 0x1p63 ? (uint64_t)(mean + 0.5) : NOT_MEASURED);
}

double cpu_state_pct(const struct cpu_ticks *cpu, enum cpu_state state)
{
    double all = 0;
    double wanted = 0;
    for (size_t i = 0; i < CPU_STATE_COUNT; i++) {
        all += (double)cpu->ticks[i];
        if (i == state || (state == CPU_STATE_COUNT && i <= CPU_INTERRUPT))
            wanted += (double)cpu->ticks[i];
    }
    return all > 0 ? 100 * wanted / all : NAN;
}

static void keep_layout(void *context, UNUSED const struct input *input, const void *record)
{
    struct system_load *load = ((struct system_loading *)context)->load;
    AUTO_BUFFER struct buffer payload = {0};
    schema_encode(&system_layout_schema, record, &payload);
    load->layout = schema_decode(&system_layout_schema, buffer_bytes(&payload), &load->arena);
}

static struct cpu_ticks add_cpus(struct system_loading *loading,
                                 const struct system_sample_record *sample, double share)
{
    struct system_load *load = loading->load;
    struct cpu_ticks machine = {0};
    VECTOR_EACH (cpu, &sample->cpus) {
        const uint32_t slot =
            id_map_intern(&loading->cpu_slots, cpu->cpu, (uint32_t)load->cpus.count + 1);
        if (slot > load->cpus.count)
            vector_push(&load->cpus, (struct cpu_ticks){cpu->cpu});
        for (size_t state = 0; state < CPU_STATE_COUNT; state++) {
            const double ticks = fmin((double)cpu->ticks[state], 0x1p40);
            load->cpus.items[slot - 1].ticks[state] += (uint64_t)(ticks * share + 0.5);
            machine.ticks[state] += cpu->ticks[state];
        }
    }
    return machine;
}

static void add_share(struct metric_sum *sums, const struct metric_sum *interval, double share)
{
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        sums[i].amount += interval[i].amount * share;
        sums[i].seconds += interval[i].seconds * share;
    }
}

static struct metric_sum level(double value, double seconds)
{
    return isnan(value) ? (struct metric_sum){0} : (struct metric_sum){value * seconds, seconds};
}

static void add_sample(void *context, const struct input *input, const void *record)
{
    struct system_loading *loading = context;
    struct system_load *load = loading->load;
    const struct system_sample_record *sample = record;
    const uint64_t end_ns = sample->time_us * NS_PER_US;
    const uint64_t start_ns = end_ns - MIN(sample->interval_us * NS_PER_US, end_ns);
    const uint64_t from_ns = axis_time_ns(input, start_ns), to_ns = axis_time_ns(input, end_ns);
    const double length_ns = (double)(to_ns - from_ns);
    const double share =
        (double)filter_overlap_ns(loading->query, input, start_ns, end_ns) / length_ns;
    if (!(share > 0))
        return;

    const double seconds = length_ns / (double)NS_PER_S;
    struct metric_sum interval[METRIC_COUNT] = {{0}};
    for (size_t i = 0; i < MIN(sample->values.count, SYSTEM_VALUE_COUNT); i++) {
        const double value = (double)sample->values.items[i];
        if (sample->values.items[i] != NOT_MEASURED)
            interval[i] = level(i < SYSTEM_FIRST_COUNTER ? value : value / seconds, seconds);
    }
    const struct cpu_ticks machine = add_cpus(loading, sample, share);
    interval[METRIC_BUSY] = level(cpu_state_pct(&machine, CPU_STATE_COUNT), seconds);
    interval[METRIC_STEAL] = level(cpu_state_pct(&machine, CPU_STEAL), seconds);
    interval[METRIC_IO_WAIT] = level(cpu_state_pct(&machine, CPU_IO_WAIT), seconds);

    add_share(load->whole, interval, share);
    for (uint32_t i = 0; i < METRIC_COUNT; i++)
        if (seconds >= SHORTEST_PEAK_S || i < SYSTEM_FIRST_COUNTER)
            load->peaks[i] = fmax(load->peaks[i], system_mean(interval, i));
    const struct steps *steps = &load->steps;
    for (size_t step = steps_index(steps, from_ns);
         step < steps->count && steps_start_ns(steps, step) < to_ns; step++)
        add_share(load->by_step[step], interval,
                  (double)steps_overlap_ns(steps, step, from_ns, to_ns) / length_ns);
}

struct error *system_load_init(struct system_load *load, const struct query *query,
                               struct steps steps)
{
    const struct profile *profile = query->profile;
    static const struct record_handler handlers[] = {{&system_layout_schema, keep_layout},
                                                     {&system_sample_schema, add_sample}};
    *load = (struct system_load){.steps = steps};
    if (!profile_is_one_series(profile))
        return error_no_data("machines cannot be merged. Give one recording at a time");
    load->by_step = arena_allocate(&load->arena, steps.count, sizeof(*load->by_step));
    load->layout = schema_decode(&system_layout_schema, (struct bytes){0}, &load->arena);
    for (size_t i = 0; i < METRIC_COUNT; i++)
        load->peaks[i] = NAN;
    if (!profile_has_records(profile, RECORD_SYSTEM_LAYOUT))
        return error_no_data("the recording says nothing of its machine's load. Record with "
                             "krecord, and without --no-system");
    struct system_loading loading = {load, query};
    profile_each_record(profile, handlers, ARRAY_COUNT(handlers), &loading);
    id_map_deinit(&loading.cpu_slots);
    for (uint32_t i = 0; i < METRIC_COUNT; i++)
        load->peaks[i] =
            isnan(load->peaks[i]) ? NAN : fmax(load->peaks[i], system_mean(load->whole, i));
    return NULL;
}
