#include "record/counters/operation_sampling.h"

#include "common/base/text.h"
#include "common/operations/ibs.h"
#include "common/pmu/terms.h"
#include "record/counters/branch_sampling.h"
#include "record/counters/spe_events.h"
#include "record/counters/spe_sampling.h"
#include "record/perf/refusal.h"

#include <errno.h>

/*
 * The period is this over -F. A core runs some billions of operations a second, so that gives a few
 * for each CPU sample: only one in six is a branch. IBS takes an interrupt for each.
 */
#define SPE_OPERATIONS_A_SECOND (UINT64_C(1) << 29)
#define IBS_OPERATIONS_A_SECOND (UINT64_C(1) << 30)
#define PERIOD_STEP 256 /* both drivers take multiples of this as they are */
#define LONGEST_PERIOD ((UINT64_C(1) << 24) - PERIOD_STEP)
#define ACCESS_STRIDE 4 /* which leaves about one for each CPU sample */

struct operation_sampling {
    struct session *session;
    struct operation_sink sink;
    struct spe_sampling *spe; /* or NULL, with IBS */
    struct branch_losses losses;
};

static const struct pmu *find_pmu(const struct machine *machine)
{
    VECTOR_EACH (pmu, &machine->pmus)
        if (string_starts_with(pmu->name, "arm_spe") || string_equal(pmu->name, IBS_PMU_NAME))
            return pmu;
    return NULL;
}

enum branch_source operation_source_find(const struct machine *machine)
{
    const struct pmu *pmu = find_pmu(machine);
    if (!pmu)
        return BRANCH_SOURCE_COUNTS;
    return string_equal(pmu->name, IBS_PMU_NAME) ? BRANCH_SOURCE_IBS : BRANCH_SOURCE_SPE;
}

static uint64_t period_of(uint64_t operations_a_second, uint64_t frequency_hz)
{
    return MIN(operations_a_second / frequency_hz / PERIOD_STEP * PERIOD_STEP, LONGEST_PERIOD);
}

/* IBS cannot leave out a mode. From Linux 6.14 the kernel can, which then needs no privilege. */
static struct error *ibs_encode(const struct pmu *pmu, uint64_t period, enum scope scope,
                                struct perf_event_attr *attr)
{
    *attr = (struct perf_event_attr){.sample_period = period, .sample_type = PERF_SAMPLE_RAW};
    if (scope == SCOPE_USER) {
        AUTO_ERROR struct error *no_filter = pmu_encode(pmu, "swfilt=1", attr);
        attr->exclude_kernel = !no_filter;
    }
    return pmu_encode(pmu, "cnt_ctl=1", attr);
}

static struct error *explain_ibs(struct error *error)
{
    if (error && error->system_code == EINVAL)
        return error_remedy(error, "IBS follows single processes only from Linux 6.2; before that, "
                                   "record with -a or --cgroup");
    return error;
}

struct error *operation_source_try(const struct machine *machine)
{
    const struct pmu *pmu = find_pmu(machine);
    const bool is_ibs = operation_source_find(machine) == BRANCH_SOURCE_IBS;
    struct perf_event_attr attr;
    TRY((is_ibs ? ibs_encode : spe_encode)(pmu, LONGEST_PERIOD, SCOPE_USER, &attr));
    struct error *error = event_try(attr, pmu->name, (struct event_site){0}, -1);
    return is_ibs ? explain_ibs(error) : error;
}

static void on_ibs_sample(void *context, UNUSED size_t member, const struct perf_sample *sample)
{
    struct operation_sampling *sampling = context;
    const enum scope scope = session_target(sampling->session)->scope;
    struct sampled_operation operation;
    if (sample->stack.in_guest || !ibs_decode(sample->raw, &operation) ||
        scope == (operation.in_kernel ? SCOPE_USER : SCOPE_KERNEL))
        return;
    const struct operation_origin origin = {sample->stack.pid, sample->stack.tid, sample->cpu,
                                            sample->time_ns, sample->period};
    operation_sink_add(&sampling->sink, &operation, &origin);
}

static void count_lost(void *context, UNUSED uint64_t time_ns, uint64_t count)
{
    ((struct operation_sampling *)context)->losses.lost_count += count;
}

static void count_throttle(void *context, uint64_t duration_ns)
{
    ((struct operation_sampling *)context)->losses.throttled_ns += duration_ns;
}

static struct error *start_ibs(struct operation_sampling *sampling, const struct pmu *pmu)
{
    const struct session_target *target = session_target(sampling->session);
    struct perf_event_attr attr;
    TRY(ibs_encode(pmu, period_of(IBS_OPERATIONS_A_SECOND, target->frequency_hz), target->scope,
                   &attr));
    const struct event_request request = {.name = "AMD IBS",
                                          .attrs = &attr,
                                          .attr_count = 1,
                                          .ring = RING_TRACE,
                                          .context = sampling,
                                          .on_sample = on_ibs_sample,
                                          .on_lost = count_lost,
                                          .on_throttle = count_throttle};
    return explain_ibs(session_open_events(sampling->session, &request, NULL));
}

struct error *operation_sampling_start(struct session *session, const struct machine *machine,
                                       struct operation_sampling **result)
{
    struct operation_sampling *sampling = *result = NEW(struct operation_sampling);
    *sampling = (struct operation_sampling){session,
                                            {.tracker = session_tracker(session),
                                             .writer = session_writer(session),
                                             .source = operation_source_find(machine),
                                             .access_stride = ACCESS_STRIDE}};
    const struct pmu *pmu = find_pmu(machine);
    const uint64_t period =
        period_of(SPE_OPERATIONS_A_SECOND, session_target(session)->frequency_hz);
    struct error *error =
        sampling->sink.source == BRANCH_SOURCE_IBS
            ? start_ibs(sampling, pmu)
            : spe_sampling_start(session, machine, pmu, period, &sampling->sink, &sampling->spe);
    if (error)
        operation_sampling_destroy(TAKE(*result));
    return error;
}

void operation_sampling_destroy(struct operation_sampling *sampling)
{
    if (!sampling)
        return;
    spe_sampling_destroy(sampling->spe);
    operation_sink_deinit(&sampling->sink);
    free(sampling);
}

void operation_sampling_hand_accesses(struct operation_sampling *sampling, access_taker *take,
                                      void *context)
{
    sampling->sink.take_access = take;
    sampling->sink.taker = context;
    sampling->sink.access_stride = 1;
}

void operation_sampling_forgo_branches(struct operation_sampling *sampling)
{
    sampling->sink.filter = KEEPS_NO_FAIR_SHARE;
}

void operation_sampling_pause(struct operation_sampling *sampling, bool paused)
{
    if (sampling->spe)
        spe_sampling_enable(sampling->spe, !paused);
}

void operation_sampling_retarget(struct operation_sampling *sampling)
{
    if (sampling->spe)
        session_note(sampling->session, "branches-not-followed",
                     "SPE does not follow a restart, so branch sites cover only the processes that "
                     "were there at the start and their children. Record with -a to have all");
}

void operation_sampling_read(struct operation_sampling *sampling)
{
    if (sampling->spe)
        spe_sampling_drain(sampling->spe);
    else
        session_drain(sampling->session);
}

void operation_sampling_write_interval(struct operation_sampling *sampling, uint64_t from_ns,
                                       uint64_t to_ns)
{
    operation_sink_write(&sampling->sink, (struct branch_sites_record){
                                              from_ns, to_ns, .instructions = NOT_MEASURED});
}

void operation_sampling_note_losses(struct operation_sampling *sampling)
{
    if (sampling->spe)
        spe_sampling_note_gaps(sampling->spe);
    branch_losses_note(&sampling->losses, sampling->session);
}
