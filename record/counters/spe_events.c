#include "record/counters/spe_events.h"

#include "common/pmu/terms.h"
#include "record/counters/set_reader.h"
#include "record/perf/refusal.h"
#include "record/perf/ring_pool.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define NAME "Arm SPE"
/* About 250 operations. Until then a running thread's trace stays with its CPU. */
#define CHUNK_BYTES (16 * KIB)

struct error *spe_encode(const struct pmu *pmu, uint64_t period, enum scope scope,
                         struct perf_event_attr *attr)
{
    *attr = (struct perf_event_attr){.size = sizeof(*attr),
                                     .sample_period = period,
                                     .disabled = true,
                                     .exclude_user = scope == SCOPE_KERNEL,
                                     .exclude_kernel = scope == SCOPE_USER,
                                     .context_switch = true,
                                     .aux_watermark = MAX(CHUNK_BYTES, (size_t)getpagesize())};
    attr_join_rings(attr);
    return pmu_encode(pmu, "ts_enable=1,jitter=1", attr);
}

static struct error *open_one(struct perf_event_attr attr, struct event_site site, uint32_t cpu,
                              u32_vector *fds)
{
    const int fd = event_site_open(site, &attr, (int32_t)cpu, -1);
    if (fd < 0)
        return refusal_explain(errno, &attr, NAME, site);
    vector_push(fds, (uint32_t)fd);
    return NULL;
}

/* For tasks the owner is an idle event on our own thread, so that the ring outlives them. */
static struct error *add_ring(struct spe_events *events, struct event_site site, uint32_t cpu)
{
    u32_vector *fds = site.whole_cpu ? &events->target_fds : &events->owner_fds;
    TRY(open_one(events->attr, site, cpu, fds));
    struct ring *ring = vector_add(&events->rings);
    ring->cpu = cpu;
    return trace_ring_map(ring, vector_add(&events->areas), (int)*vector_last(fds));
}

struct thread_opening {
    struct spe_events *events;
    struct perf_event_attr attr;
    struct error *error;
};

/* EBUSY means that the thread has inherited ours already. */
static void open_on_thread(void *context, uint32_t pid, uint32_t tid)
{
    struct thread_opening *opening = context;
    u32_vector *fds = &opening->events->target_fds;
    VECTOR_EACH (ring, &opening->events->rings) {
        if (opening->error)
            return;
        AUTO_ERROR struct error *error =
            open_one(opening->attr, (struct event_site){pid, tid}, ring->cpu, fds);
        if (!error && ioctl((int)*vector_last(fds), PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0)
            error = error_system(errno, "cannot connect " NAME " to a ring buffer");
        if (error && error->system_code != ESRCH && !(error->system_code == EBUSY && fds->count))
            opening->error = TAKE(error);
    }
}

static struct error *open_on_tasks(struct spe_events *events, struct session *session)
{
    const struct session_target *target = session_target(session);
    struct thread_opening opening = {events, events->attr};
    opening.attr.inherit = true;
    opening.attr.enable_on_exec = target->kind == TARGET_LAUNCHED && !session_paused(session);
    if (target->kind == TARGET_LAUNCHED)
        open_on_thread(&opening, target->pids.items[0], target->pids.items[0]);
    else
        tracker_each_thread(session_tracker(session), open_on_thread, &opening);
    return opening.error;
}

struct error *spe_events_open(struct spe_events *events, struct session *session,
                              const struct pmu *pmu)
{
    const struct session_target *target = session_target(session);
    const struct event_site site = {.whole_cpu = targets_are_cpus(session),
                                    .in_cgroup = target->kind == TARGET_CGROUP,
                                    .cgroup_fd = target->cgroup_fd};
    VECTOR_EACH (cpu, target->cpus) {
        if (!cpus_include(pmu->cpus.count ? &pmu->cpus : NULL, *cpu))
            return error_failed("%s does not cover CPU %u", pmu->name, *cpu);
        TRY(add_ring(events, site, *cpu));
    }
    if (!site.whole_cpu)
        TRY(open_on_tasks(events, session));
    if (target->kind != TARGET_LAUNCHED && !session_paused(session))
        spe_events_enable(events, true);
    return NULL;
}

static void close_all(u32_vector *fds)
{
    VECTOR_EACH (fd, fds)
        close((int)*fd);
    vector_deinit(fds);
}

void spe_events_close(struct spe_events *events)
{
    close_all(&events->target_fds);
    for (size_t i = 0; i < events->rings.count; i++)
        trace_ring_unmap(&events->rings.items[i], &events->areas.items[i]);
    close_all(&events->owner_fds);
    vector_deinit(&events->rings);
    vector_deinit(&events->areas);
}

void spe_events_enable(const struct spe_events *events, bool enabled)
{
    VECTOR_EACH (fd, &events->target_fds)
        ioctl((int)*fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}
