#include "common/capacity/demand.h"

#include "common/base/text.h"
#include "common/format/system_records.h"
#include "common/query/filter.h"

#include <math.h>

static const enum system_value traffic_values[TRAFFIC_KIND_COUNT] = {
    SYSTEM_TARGET_READ_BYTES, SYSTEM_TARGET_WRITTEN_BYTES, SYSTEM_SENT_BYTES,
    SYSTEM_RECEIVED_BYTES};

static const struct limit_use unknown_use = {USE_UNKNOWN, NAN, NAN, NAN, NAN};

static void add_traffic(struct traffic *traffic, double bytes, double seconds)
{
    traffic->bytes += bytes;
    traffic->seconds += seconds;
    traffic->recent_bytes += bytes;
    traffic->recent_seconds += seconds;
    if (traffic->recent_seconds < 1)
        return;
    traffic->peak_bytes_per_s =
        fmax(traffic->peak_bytes_per_s, traffic->recent_bytes / traffic->recent_seconds);
    traffic->recent_bytes = traffic->recent_seconds = 0;
}

static void on_load(void *context, const struct input *input, const void *decoded)
{
    struct demand *demand = context;
    const struct system_sample_record *sample = decoded;
    const uint64_t to_ns = sample->time_us * NS_PER_US;
    const uint64_t from_ns = to_ns - MIN(sample->interval_us * NS_PER_US, to_ns);
    const double overlap_ns = (double)filter_overlap_ns(demand->query, input, from_ns, to_ns);
    for (size_t i = 0; i < TRAFFIC_KIND_COUNT && overlap_ns > 0; i++) {
        const size_t place = traffic_values[i];
        if (place < sample->values.count && sample->values.items[place] != NOT_MEASURED)
            add_traffic(&demand->traffic[i],
                        (double)sample->values.items[place] * overlap_ns /
                            (double)(to_ns - from_ns),
                        overlap_ns / (double)NS_PER_S);
    }
}

static void on_calls(void *context, const struct input *input, UNUSED const void *decoded)
{
    ((struct demand *)context)->has_calls[input->index] = true;
}

/* Pauses are taken to be spread evenly. */
static double flow_seconds(const struct demand *demand)
{
    double sum_ns = 0;
    VECTOR_EACH (input, &demand->query->profile->inputs) {
        if (demand->is_test[input->index] || !input->duration_ns)
            continue;
        if (!demand->has_calls[input->index])
            return 0;
        const double paused =
            fmin((double)input->status->paused_ns / (double)input->duration_ns, 1);
        sum_ns +=
            (double)filter_overlap_ns(demand->query, input, 0, input->duration_ns) * (1 - paused);
    }
    return sum_ns / (double)NS_PER_S;
}

void demand_init(struct demand *demand, const struct query *query, const bool *is_test)
{
    static const struct record_handler handlers[] = {{&system_sample_schema, on_load},
                                                     {&io_calls_schema, on_calls}};
    *demand = (struct demand){query, .is_test = is_test,
                              .has_calls = NEW_ARRAY(bool, query->profile->inputs.count)};
    for (size_t i = 0; i < TRAFFIC_KIND_COUNT; i++)
        demand->traffic[i].peak_bytes_per_s = NAN;
    profile_each_record(query->profile, handlers, ARRAY_COUNT(handlers), demand);
    AUTO_ERROR struct error *error = io_flows_init(&demand->flows, query);
    demand->flow_seconds = error ? 0 : flow_seconds(demand);
}

void demand_deinit(struct demand *demand)
{
    io_flows_deinit(&demand->flows);
    free(demand->has_calls);
}

static bool is_whole(const struct demand *demand)
{
    return !filters_threads(demand->query) && !filters_stacks(demand->query);
}

static struct limit_use use_of_traffic(const struct traffic *traffic, double share,
                                       const struct limit *limit, enum use_source source)
{
    if (!(traffic->seconds > 0))
        return unknown_use;
    const double bytes = share * traffic->bytes / traffic->seconds;
    const double peak = share * traffic->peak_bytes_per_s;
    return (struct limit_use){source, bytes, NAN, 100 * bytes / limit->bytes,
                              100 * (peak < bytes ? bytes : peak) / limit->bytes};
}

static struct limit_use use_of_operations(const struct demand *demand, double count,
                                          const struct limit *limit)
{
    const double operations = count / demand->flow_seconds;
    return (struct limit_use){USE_OF_TARGET, NAN, operations, 100 * operations / limit->operations,
                              NAN};
}

/* On an overlay, and over the network, neither a file nor a test knows its disk. */
static bool is_on_disk(const struct io_target *file, const struct load_test_record *test)
{
    if (file->disk && *test->place)
        return string_equal(file->disk, test->place);
    return string_starts_with(file->name, test->target) &&
           (file->name[strlen(test->target)] == '/' || !file->name[strlen(test->target)]);
}

struct own_requests {
    bool are_known;
    double count, bytes;
};

/* A logical volume or RAID hands its requests to the disks below, and so never shows any. */
static struct own_requests requests_to(const struct demand *demand, const char *disk,
                                       enum io_operation operation)
{
    const struct io_flows *flows = &demand->flows;
    struct own_requests own = {0};
    VECTOR_EACH (flow, &flows->requests) {
        if (!string_equal(io_target_of(flows, flow)->name, disk))
            continue;
        own.are_known = demand->flow_seconds > 0;
        own.count += flow->key.operation == operation ? (double)flow->total.calls : 0;
        own.bytes += flow->key.operation == operation ? (double)flow->total.bytes : 0;
    }
    return own;
}

/* For a run that is too short for a reading of its load, or was recorded without that. */
static struct limit_use use_without_load(const struct demand *demand, const struct limit *limit,
                                         enum io_operation operation, double called_bytes)
{
    const struct own_requests own = requests_to(demand, limit->test.place, operation);
    if (operation == IO_READ && !own.are_known)
        return unknown_use;
    const struct traffic traffic = {operation == IO_READ ? own.bytes
                                                         : fmax(own.bytes, called_bytes),
                                    demand->flow_seconds, NAN};
    return use_of_traffic(&traffic, 1, limit, USE_OF_TARGET);
}

/* The kernel counts the bytes that reach storage, and the calls say how they divide among disks. */
static struct limit_use use_of_disk(const struct demand *demand, const struct limit *limit,
                                    enum io_operation operation)
{
    if (!is_whole(demand))
        return unknown_use;
    double here = 0, anywhere = 0;
    VECTOR_EACH (flow, &demand->flows.shown) {
        const struct io_target *file = io_target_of(&demand->flows, flow);
        const bool is_here = is_on_disk(file, &limit->test);
        if (file->kind != IO_TARGET_FILE || flow->key.operation != operation ||
            !(is_here || file->disk))
            continue;
        anywhere += (double)flow->total.bytes;
        here += is_here ? (double)flow->total.bytes : 0;
    }
    const struct traffic *traffic =
        &demand->traffic[operation == IO_READ ? TRAFFIC_READ : TRAFFIC_WRITTEN];
    if (!traffic->seconds)
        return use_without_load(demand, limit, operation, here);
    const bool is_divided = demand->flow_seconds > 0 && anywhere > 0 && *limit->test.place;
    return use_of_traffic(traffic, is_divided ? here / anywhere : 1, limit,
                          is_divided ? USE_OF_TARGET : USE_OF_ANY_DISK);
}

static struct limit_use use_of_requests(const struct demand *demand, const struct limit *limit,
                                        enum io_operation operation)
{
    const struct own_requests own = requests_to(demand, limit->test.place, operation);
    return own.are_known && is_whole(demand) ? use_of_operations(demand, own.count, limit)
                                             : unknown_use;
}

static struct limit_use use_of_syncs(const struct demand *demand, const struct limit *limit)
{
    double count = 0;
    VECTOR_EACH (flow, &demand->flows.shown)
        if ((flow->key.operation == IO_SYNC || flow->key.flags & IO_SYNCHRONOUS) &&
            !(flow->key.flags & IO_FAILED) &&
            is_on_disk(io_target_of(&demand->flows, flow), &limit->test))
            count += (double)flow->total.calls;
    return demand->flow_seconds ? use_of_operations(demand, count, limit) : unknown_use;
}

static bool is_loopback(const char *address)
{
    address += *address == '[';
    address += string_starts_with(address, "::ffff:") ? strlen("::ffff:") : 0;
    return string_starts_with(address, "127.") || string_equal(address, "::1") ||
           string_starts_with(address, "::1]");
}

/* All peers share this machine's link, whichever of them was tested. */
static struct limit_use use_of_link(const struct demand *demand, const struct limit *limit,
                                    enum io_operation operation)
{
    const bool loops = is_loopback(limit->test.place);
    if (!demand->flow_seconds && (loops || !is_whole(demand)))
        return unknown_use;
    if (!demand->flow_seconds)
        return use_of_traffic(
            &demand->traffic[operation == IO_READ ? TRAFFIC_RECEIVED : TRAFFIC_SENT], 1, limit,
            USE_OF_MACHINE);
    struct traffic traffic = {.seconds = demand->flow_seconds, .peak_bytes_per_s = NAN};
    VECTOR_EACH (flow, &demand->flows.shown) {
        const struct io_target *peer = io_target_of(&demand->flows, flow);
        if ((peer->kind == IO_TARGET_TCP || peer->kind == IO_TARGET_UDP) &&
            flow->key.operation == operation &&
            loops == (is_loopback(peer->name) || is_loopback(peer->local ?: "")))
            traffic.bytes += (double)flow->total.bytes;
    }
    return use_of_traffic(&traffic, 1, limit, USE_OF_TARGET);
}

bool demand_has_calls(const struct demand *demand)
{
    return demand->flow_seconds > 0;
}

struct limit_use demand_on(const struct demand *demand, const struct limit *limit)
{
    switch (limit->test.test) {
    case LOAD_SEQUENTIAL_READ:
        return use_of_disk(demand, limit, IO_READ);
    case LOAD_SEQUENTIAL_WRITE:
        return use_of_disk(demand, limit, IO_WRITE);
    case LOAD_RANDOM_READ:
        return use_of_requests(demand, limit, IO_READ);
    case LOAD_RANDOM_WRITE:
        return use_of_requests(demand, limit, IO_WRITE);
    case LOAD_SYNC:
        return use_of_syncs(demand, limit);
    case LOAD_SEND:
        return use_of_link(demand, limit, IO_WRITE);
    case LOAD_RECEIVE:
        return use_of_link(demand, limit, IO_READ);
    default:
        return unknown_use;
    }
}
