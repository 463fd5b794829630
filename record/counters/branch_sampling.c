#include "record/counters/branch_sampling.h"

#include "common/cli/units.h"
#include "common/perf_event/branch_stack.h"
#include "common/tallies/site_table.h"
#include "record/counters/group.h"
#include "record/counters/set_reader.h"

#define TRIAL_FREQUENCY_HZ 100
#define ZERO_SKID_REQUESTED 2

/* Two events share a group, so that they run at the same times and their ratio holds. */
static const char *const sampled_counters[][BRANCH_EVENT_LIMIT] = {
    [BRANCH_SOURCE_SKID] = {"branches", "branch_misses"},
    [BRANCH_SOURCE_PRECISE] = {"precise_branches", "precise_misses"},
    [BRANCH_SOURCE_STACK] = {"taken_branches"},
};

struct branch_sampling {
    struct session *session;
    enum branch_source source;
    VECTOR(struct set_reader) sets; /* one for each kind of core */
    struct site_table sites;
    struct branch_losses losses;
    const struct raw_stack *sampled; /* while its branch stack is decoded */
};

/* The group that a source samples: branches, then perhaps misses. 0 if the CPU has no such. */
static size_t branch_source_events(const struct pmu_plan *plan, enum branch_source source,
                                   uint64_t frequency_hz, struct perf_event_attr *attrs)
{
    size_t count = 0;
    for (; count < BRANCH_EVENT_LIMIT && sampled_counters[source][count]; count++) {
        struct perf_event_attr *attr = &attrs[count];
        if (!pmu_plan_encode(plan, sampled_counters[source][count], attr))
            return 0;
        attr->freq = true;
        attr->sample_freq = frequency_hz;
        attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD;
        attr->precise_ip = source == BRANCH_SOURCE_PRECISE ? ZERO_SKID_REQUESTED : 0;
        if (source == BRANCH_SOURCE_STACK) {
            /* With no privilege level named, the stack takes those of the event. */
            attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
            attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_TYPE_SAVE;
        }
    }
    return count;
}

enum branch_source branch_source_choose(const struct pmu_plan *plans, size_t plan_count,
                                        group_test *accepts)
{
    for (enum branch_source source = BRANCH_SOURCE_STACK; source > BRANCH_SOURCE_COUNTS; source--) {
        bool everywhere = true;
        for (size_t i = 0; everywhere && i < plan_count; i++) {
            struct perf_event_attr attrs[BRANCH_EVENT_LIMIT];
            const size_t count = branch_source_events(&plans[i], source, TRIAL_FREQUENCY_HZ, attrs);
            everywhere = count && accepts(plans[i].pmu, attrs, count);
        }
        if (everywhere)
            return source;
    }
    return BRANCH_SOURCE_COUNTS;
}

static void add_site(struct branch_sampling *sampling, const struct raw_stack *place,
                     struct branch_site_row row)
{
    struct tracker *tracker = session_tracker(sampling->session);
    row.thread = tracker_thread(tracker, place->pid, place->tid);
    row.stack = tracker_leaf(tracker, place);
    site_table_add(&sampling->sites, row);
}

static void add_taken_branch(void *context, const struct taken_branch *branch)
{
    struct branch_sampling *sampling = context;
    const struct raw_stack place = {.pid = sampling->sampled->pid,
                                    .tid = sampling->sampled->tid,
                                    .ip = branch->address,
                                    .in_kernel = branch->address >> 63};
    add_site(sampling, &place,
             (struct branch_site_row){.kind = branch->kind,
                                      .executed = branch->weight,
                                      .mispredicted = branch->mispredicted ? branch->weight : 0,
                                      .sightings = 1});
}

static void on_sample(void *context, size_t member, const struct perf_sample *sample)
{
    struct branch_sampling *sampling = context;
    sampling->sampled = &sample->stack;
    if (sampling->source == BRANCH_SOURCE_STACK)
        branch_stack_decode(sample->branches, sample->period, add_taken_branch, sampling);
    else if (member == 0)
        add_site(sampling, &sample->stack,
                 (struct branch_site_row){.executed = sample->period, .sightings = 1});
    else
        add_site(sampling, &sample->stack,
                 (struct branch_site_row){.mispredicted = sample->period});
}

static void count_lost(void *context, UNUSED uint64_t time_ns, uint64_t count)
{
    ((struct branch_sampling *)context)->losses.lost_count += count;
}

static void count_throttle(void *context, uint64_t duration_ns)
{
    ((struct branch_sampling *)context)->losses.throttled_ns += duration_ns;
}

static struct error *open_on_pmu(struct branch_sampling *sampling, const struct pmu_plan *plan)
{
    const struct session_target *target = session_target(sampling->session);
    struct perf_event_attr attrs[BRANCH_EVENT_LIMIT];
    const size_t count = branch_source_events(plan, sampling->source, target->frequency_hz, attrs);
    for (size_t i = 0; i < count; i++)
        attr_set_scope(&attrs[i], target->scope);
    const struct event_request request = {
        .name = "the branch samples",
        .attrs = attrs,
        .attr_count = count,
        .cpus = plan->cpus,
        .ring = RING_TRACE,
        .context = sampling,
        .on_sample = on_sample,
        .on_lost = sampling->sets.count ? NULL : count_lost, /* the sets share their rings */
        .on_throttle = count_throttle,
    };
    struct set_reader reader;
    set_reader_init(&reader, count);
    TRY(set_reader_open(&reader, sampling->session, &request));
    vector_push(&sampling->sets, reader);
    return NULL;
}

struct error *branch_sampling_start(struct session *session, const struct pmu_plan *plans,
                                    size_t plan_count, enum branch_source source,
                                    struct branch_sampling **sampling)
{
    *sampling = NEW(struct branch_sampling);
    **sampling = (struct branch_sampling){.session = session, .source = source};
    struct error *error = NULL;
    for (size_t i = 0; !error && i < plan_count; i++)
        error = open_on_pmu(*sampling, &plans[i]);
    if (error) {
        VECTOR_EACH (reader, &(*sampling)->sets)
            set_reader_stop(reader);
        branch_sampling_destroy(TAKE(*sampling));
    }
    return error;
}

void branch_sampling_destroy(struct branch_sampling *sampling)
{
    if (!sampling)
        return;
    VECTOR_EACH (reader, &sampling->sets)
        set_reader_deinit(reader);
    vector_deinit(&sampling->sets);
    site_table_deinit(&sampling->sites);
    free(sampling);
}

void branch_sampling_read(struct branch_sampling *sampling)
{
    VECTOR_EACH (reader, &sampling->sets)
        set_reader_read(reader);
}

void branch_sampling_write_interval(struct branch_sampling *sampling, uint64_t from_ns,
                                    uint64_t to_ns)
{
    struct branch_sites_record record = {from_ns, to_ns, .instructions = NOT_MEASURED};
    uint64_t task_enabled_ns = 0; /* the same for each kind of core */
    VECTOR_EACH (reader, &sampling->sets) {
        for (size_t i = 0; i < reader->grown.keys.count; i++) {
            const uint64_t *reading = count_table_at(&reader->grown, i);
            record.running_ns += reading[READING_RUNNING_NS];
            if (reader->grown.keys.items[i] == ANY_CPU)
                task_enabled_ns = MAX(task_enabled_ns, reading[READING_ENABLED_NS]);
            else
                record.enabled_ns += reading[READING_ENABLED_NS];
        }
    }
    record.enabled_ns += task_enabled_ns;
    site_table_write(&sampling->sites, session_writer(sampling->session), record);
}

void branch_losses_note(struct branch_losses *losses, struct session *session)
{
    if (losses->lost_count)
        session_note(
            session, NOTE_BRANCHES_LOST,
            "the kernel dropped %s records from the rings of the branch samples, so counts "
            "by function and by branch may be low. Record with a lower -F",
            format_count(losses->lost_count).text);
    if (losses->throttled_ns)
        session_note(session, "branch-samples-throttled",
                     "the kernel paused branch sampling for %s, so counts by function and by "
                     "branch may be low. Record with a lower -F",
                     format_duration(losses->throttled_ns).text);
    losses->lost_count = losses->throttled_ns = 0;
}

void branch_sampling_note_losses(struct branch_sampling *sampling)
{
    branch_losses_note(&sampling->losses, sampling->session);
}
