/* The hub when a relay does the work of the events on threads: see record/bpf/relay.h. */
#include "record/perf/hub_private.h"

#include "common/base/clock.h"
#include "common/base/cursor.h"
#include "common/base/file.h"

#include <errno.h>
#include <unistd.h>

/* The exit of the thread that is watched may be lost, and an exec changes a thread's id. */
#define LONGEST_TRUST_NS NS_PER_S

static bool find_count(const struct perf_event_attr *attr, enum relay_count *count)
{
    static const uint64_t configs[RELAY_COUNT_COUNT] = {
        [RELAY_CPU_NS] = PERF_COUNT_SW_TASK_CLOCK,
        [RELAY_MINOR_FAULTS] = PERF_COUNT_SW_PAGE_FAULTS_MIN,
        [RELAY_MAJOR_FAULTS] = PERF_COUNT_SW_PAGE_FAULTS_MAJ};
    for (*count = 0; attr->type == PERF_TYPE_SOFTWARE && *count < RELAY_COUNT_COUNT; ++*count)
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

static struct error *open_bells(struct hub *hub)
{
    struct perf_event_attr attr = hub->sets.items[0]->request.attrs[0];
    attr.disabled = false;
    relay_mark_bell(hub->relaying.relay, &attr);
    const struct event_site site = {.whole_cpu = true};
    VECTOR_EACH (cpu, hub->settings.cpus) {
        const int fd = event_site_open(site, &attr, (int32_t)*cpu, -1);
        if (fd < 0)
            return refusal_explain(errno, &attr, "the threads", site);
        vector_push(&hub->relaying.bell_fds, (uint32_t)fd);
    }
    return NULL;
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

static struct error *start_relay(struct hub *hub)
{
    TRY(relay_create(hub->settings.roster, &hub->relaying.relay));
    TRY(open_output(hub));
    return open_bells(hub);
}

bool hub_leave_threads_alone(struct hub *hub)
{
    if (!hub->settings.roster)
        return false;
    VECTOR_EACH (set, &hub->sets)
        if (is_on_threads(*set) && !can_be_relayed(*set))
            return false;
    AUTO_ERROR struct error *error = start_relay(hub);
    if (error) {
        relaying_deinit(&hub->relaying);
        return false;
    }
    VECTOR_EACH (set, &hub->sets)
        (*set)->is_relayed = is_on_threads(*set);
    roster_trust_relay(hub->settings.roster);
    return true;
}

void relaying_stop(struct relaying *relaying)
{
    while (relaying->bell_fds.count)
        close((int)relaying->bell_fds.items[--relaying->bell_fds.count]);
}

void relaying_deinit(struct relaying *relaying)
{
    relaying_stop(relaying);
    vector_deinit(&relaying->bell_fds);
    relay_destroy(relaying->relay);
    *relaying = (struct relaying){0};
}

/* After one that fails, the sums are those of the last, and the targets are taken to live. */
void relaying_make_round(struct relaying *relaying)
{
    AUTO_ERROR struct error *error = relay_make_round(relaying->relay, &relaying->living_tid);
    relaying->are_gone = !error && !relaying->living_tid;
    relaying->trusted_until_ns = monotonic_ns() + LONGEST_TRUST_NS;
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
    if (record->type == PERF_RECORD_EXIT && record->tid == relaying->living_tid)
        relaying->trusted_until_ns = 0;
}
