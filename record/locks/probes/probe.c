#include "record/locks/probes/probe.h"

#include "common/unwind/arch.h"
#include "record/locks/functions/exits.h"
#include "record/locks/trace/sites.h"
#include "record/locks/trace/tracepoints.h"

#define STACK_COPY_BYTES (4 * 1024)
#define BURST_NS NS_PER_S

static void spend_budget(struct hit_budget *budget, uint64_t time_ns, uint64_t hits)
{
    budget->spent_until_ns =
        MAX(budget->spent_until_ns, time_ns) + hits * (NS_PER_S / PROBE_HITS_PER_S);
    budget->exceeded |= budget->spent_until_ns > time_ns + BURST_NS;
}

static struct open_call call_of(struct probe *probe, const struct perf_sample *sample)
{
    struct registers registers = {0};
    registers_load(&registers, HOST_ARCH->sample_layout, sample->stack.registers);
    return (struct open_call){.thread = tracker_thread(session_tracker(probe->session),
                                                       sample->stack.pid, sample->stack.tid),
                              .stack_pointer = registers.values[HOST_ARCH->stack_pointer],
                              .start_ns = sample->time_ns};
}

static void on_entry(void *context, UNUSED size_t member, const struct perf_sample *sample)
{
    struct probe *probe = context;
    struct open_call call = call_of(probe, sample);
    call.stack = sites_unwind_user(session_tracker(probe->session), sample->stack);
    probe->calls++;
    spend_budget(&probe->own, sample->time_ns, 1);
    if (probe->timed)
        open_calls_enter(&probe->open_calls, call);
    ledger_add_calls(probe->ledger, (struct call_tally){probe->function, call.thread, call.stack, 1,
                                                        probe->timed ? 0 : NOT_MEASURED});
}

static void on_return(void *context, UNUSED size_t member, const struct perf_sample *sample)
{
    struct probe *probe = context;
    const struct open_call now = call_of(probe, sample);
    struct open_call call;
    const bool is_own = open_calls_leave(&probe->open_calls, now.thread, now.stack_pointer, &call);
    spend_budget(is_own ? &probe->own : &probe->strays, sample->time_ns, 1);
    if (!is_own)
        return;
    probe->returns++;
    ledger_add_calls(probe->ledger,
                     (struct call_tally){probe->function, call.thread, call.stack, 0,
                                         MAX(now.start_ns, call.start_ns) - call.start_ns});
}

/* The ring is shared, so these may have been another's; but they hide a probe that floods it. */
static void on_lost(void *context, uint64_t time_ns, uint64_t count)
{
    struct probe *probe = context;
    probe->lost_hits += count;
    struct hit_budget *busier =
        probe->strays.spent_until_ns > probe->own.spent_until_ns ? &probe->strays : &probe->own;
    if (busier->spent_until_ns > time_ns + BURST_NS / 100)
        spend_budget(busier, time_ns, count);
}

static struct error *open_places(struct probe *probe, struct uprobes *uprobes, int file_fd,
                                 const uint64_t *offsets, struct event_request request,
                                 struct event_set **set)
{
    struct perf_event_attr attrs[EXIT_LIMIT];
    for (size_t i = 0; i < request.attr_count; i++) {
        struct tracepoint tracepoint;
        TRY(uprobes_define(uprobes, file_fd, offsets[i], &tracepoint));
        attrs[i] = tracepoint_attr(&tracepoint);
        attrs[i].sample_type = 0;
    }
    request.name = "its probe";
    request.attrs = attrs;
    request.ring = RING_STACKS;
    request.context = probe;
    return session_open_events(probe->session, &request, set);
}

struct error *probe_open(struct probe *probe, struct uprobes *uprobes, int file_fd,
                         const struct probed_function *match)
{
    probe->name = string_copy(match->name);
    if (match->exits.count) {
        /* Asking for any stack brings the registers, of which a return needs one. */
        const struct event_request exits = {
            .attr_count = match->exits.count, .stack_bytes = WORD_BYTES, .on_sample = on_return};
        AUTO_ERROR struct error *error =
            open_places(probe, uprobes, file_fd, match->exits.items, exits, &probe->exits);
        probe->timed = !error;
    }
    const struct event_request entries = {.attr_count = 1,
                                          .stack_bytes = STACK_COPY_BYTES,
                                          .on_sample = on_entry,
                                          .on_lost = on_lost};
    TRY(open_places(probe, uprobes, file_fd, &match->entry, entries, &probe->entries));
    probe->function = ledger_function(probe->ledger, probe->name, true);
    return NULL;
}

void probe_stop_timing(struct probe *probe)
{
    event_set_stop(TAKE(probe->exits));
    probe->timed = false;
    ledger_add_calls(probe->ledger, (struct call_tally){probe->function, .time_ns = NOT_MEASURED});
}

void probe_close(struct probe *probe)
{
    if (probe->entries)
        event_set_stop(TAKE(probe->entries));
    if (probe->exits)
        event_set_stop(TAKE(probe->exits));
}

void probe_deinit(struct probe *probe)
{
    free(probe->name);
    open_calls_deinit(&probe->open_calls);
}
