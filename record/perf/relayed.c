/* The hub when a relay does the work of the events on threads: see record/bpf/relay.h. */
#include "record/perf/hub_private.h"

#include "common/base/clock.h"
#include "common/base/cursor.h"

/* The exit of the thread that is watched may be lost, and an exec changes a thread's id. */
#define LONGEST_TRUST_NS NS_PER_S

static bool find_count(const struct perf_event_attr *attr, enum relay_count *count)
{
    static const uint64_t configs[RELAY_ACCOUNT_COUNT] = {
        [RELAY_CPU_NS] = PERF_COUNT_SW_TASK_CLOCK,
        [RELAY_MINOR_FAULTS] = PERF_COUNT_SW_PAGE_FAULTS_MIN,
        [RELAY_MAJOR_FAULTS] = PERF_COUNT_SW_PAGE_FAULTS_MAJ};
    for (*count = 0; attr->type == PERF_TYPE_SOFTWARE && *count < RELAY_ACCOUNT_COUNT; ++*count)
        if (attr->config == configs[*count])
            return true;
    return false;
}

static bool is_on_threads(const struct event_set *set)
{
    return !set->stopped && !set->request.filtered_in_kernel;
}

static bool can_be_relayed(const struct event_set *set)
{
    enum relay_count count;
    for (size_t i = 0; set->index && i < set->request.attr_count; i++)
        if (!set->request.is_total || !find_count(&set->request.attrs[i], &count))
            return false;
    return true;
}

static struct error *open_output(struct hub *hub)
{
    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_BPF_OUTPUT,
                                         .sample_period = 1,
                                         .sample_type = PERF_SAMPLE_RAW};
    const struct event_request request = {.name = "the threads",
                                          .attrs = &attr,
                                          .attr_count = 1,
                                          .ring = RING_TASKS,
                                          .filtered_in_kernel = true};
    struct event_set *output;
    TRY(hub_add_set(hub, &request, &output));
    output->is_never_paused = true;
    TRY(hub_open_set(output, (struct event_site){.whole_cpu = true}));
    uint32_t cpu;
    int fd;
    for (size_t index = 0; (fd = event_set_descriptor(output, index, &cpu)) >= 0; index++)
        TRY(relay_add_output(hub->relaying.relay, cpu, fd));
    hub->relaying.output = output;
    return NULL;
}

static struct error *start_relay(struct hub *hub, bool may_watch_calls)
{
    hub->relaying.tracker = hub->tracker;
    TRY(relay_create(hub->settings.roster, may_watch_calls, &hub->relaying.relay));
    TRY(open_output(hub));
    relay_set_telling(hub->relaying.relay, true);
    return NULL;
}

bool hub_leave_threads_alone(struct hub *hub, bool may_watch_calls)
{
    if (!hub->settings.roster)
        return false;
    VECTOR_EACH (set, &hub->sets)
        if (is_on_threads(*set) && !can_be_relayed(*set))
            return false;
    AUTO_ERROR struct error *error = start_relay(hub, may_watch_calls);
    if (error) {
        relaying_deinit(&hub->relaying);
        return false;
    }
    VECTOR_EACH (set, &hub->sets)
        (*set)->is_relayed = is_on_threads(*set);
    roster_trust_relay(hub->settings.roster);
    return true;
}

uint64_t hub_watched_calls(const struct hub *hub)
{
    return hub->relaying.relay ? relay_sum(hub->relaying.relay, RELAY_WATCHED_CALLS) : 0;
}

void relaying_stop(struct relaying *relaying)
{
    if (relaying->relay)
        relay_set_telling(relaying->relay, false);
}

void relaying_deinit(struct relaying *relaying)
{
    buffer_deinit(&relaying->mapping);
    relay_destroy(relaying->relay);
    *relaying = (struct relaying){0};
}

/* After one that fails, the sums are those of the last, and the targets are taken to live. */
void relaying_make_round(struct relaying *relaying)
{
    AUTO_ERROR struct error *error = relay_make_round(relaying->relay, &relaying->living_tid);
    relaying->are_gone = !error && !relaying->living_tid;
    relaying->trusted_until_ns = monotonic_ns() + LONGEST_TRUST_NS;
    const uint64_t miss_count = relay_misses(relaying->relay);
    if (miss_count != relaying->miss_count)
        tracker_on_lost(relaying->tracker);
    relaying->miss_count = miss_count;
}

void relaying_set_enabled(struct relaying *relaying, bool enabled)
{
    relaying_make_round(relaying);
    relay_set_counting(relaying->relay, enabled);
}

bool relaying_targets_gone(struct relaying *relaying)
{
    if (monotonic_ns() >= relaying->trusted_until_ns)
        relaying_make_round(relaying);
    return relaying->are_gone;
}

void relaying_read(struct relaying *relaying, const struct event_request *request, uint64_t *values)
{
    relaying_make_round(relaying);
    enum relay_count count;
    for (size_t i = 0; i < request->attr_count; i++)
        values[i] = find_count(&request->attrs[i], &count) ? relay_sum(relaying->relay, count) : 0;
}

/* Gives the body of the kernel's own record, which lasts until the next. */
static struct bytes with_plain_path(struct relaying *relaying, struct bytes body)
{
    struct cursor cursor = cursor_over(body);
    const struct bytes fields = cursor_bytes(&cursor, offsetof(struct relayed_mapping, path) -
                                                          sizeof(struct perf_event_header));
    const uint32_t name_bytes = cursor_u32(&cursor);
    /* Even if it is not whole, /proc/PID/map_files may lead to the file. */
    cursor_bytes(&cursor, sizeof(uint32_t));
    struct buffer *plain = &relaying->mapping;
    plain->size = 0;
    buffer_append(plain, fields.data, fields.size);
    const struct bytes names = cursor_bytes(&cursor, name_bytes ? name_bytes : cursor.left);
    if (name_bytes)
        walked_path_join(names, plain);
    else
        buffer_append(plain, names.data, names.size);
    buffer_append(plain, "", 1);
    return buffer_bytes(plain);
}

void relaying_unwrap(struct relaying *relaying, struct ring_record *record)
{
    struct perf_sample sample;
    if (record->type != PERF_RECORD_SAMPLE ||
        !parse_sample(record, relaying->output->request.attrs, &sample))
        return;
    struct cursor cursor = cursor_over(sample.raw);
    record->type = cursor_u32(&cursor);
    record->misc = cursor_u16(&cursor);
    cursor_bytes(&cursor, sizeof(uint16_t)); /* the size */
    record->body = cursor_bytes(&cursor, cursor.left);
    if (record->type == PERF_RECORD_MMAP2)
        record->body = with_plain_path(relaying, record->body);
    if (record->type == PERF_RECORD_EXIT && record->tid == relaying->living_tid)
        relaying->trusted_until_ns = 0;
}
