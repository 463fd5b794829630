#include "record/locks/trace/capture.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/cli/units.h"
#include "record/java/collector.h"
#include "record/locks/trace/booking.h"
#include "record/locks/trace/census.h"
#include "record/locks/trace/inspector.h"
#include "record/locks/trace/procfs.h"
#include "record/locks/trace/wakers.h"

/* A sleep this long is looked at through /proc. */
#define LONG_SLEEP_NS (100 * NS_PER_MS)
/* A thread that waits for a Java monitor on a timer wakes at least this often. */
#define LONGEST_RETRY_NS (1500 * NS_PER_MS)
#define CENSUS_INTERVAL_NS NS_PER_S
/* In sched_switch's prev_state. */
#define STATE_SLEEPING 0xff
#define STATE_UNINTERRUPTIBLE 0x2

struct capture {
    struct capture_setup setup;
    struct tracker *tracker;
    struct wait_machine *machine;
    struct sites *sites;
    struct booking booking;
    struct inspector inspector;
    struct census census;
    struct kernel_frames kernel;
    struct outsiders outsiders;
    bool paused;
    uint32_t launched_tid; /* until it is first seen */
    uint64_t launched_queued_ns;
    uint64_t census_ns;
    uint64_t lost_events, missing_stacks;
};

struct capture *capture_create(const struct capture_setup *setup)
{
    struct capture *capture = NEW(struct capture);
    capture->setup = *setup;
    capture->tracker = session_tracker(setup->session);
    capture->booking =
        (struct booking){setup->ledger, setup->exact, setup->selection->patterns.count > 0};
    struct jvms *jvms =
        setup->exact || capture->booking.narrowed ? NULL : session_jvms(setup->session);
    capture->booking.java = (struct java_waits){setup->session, setup->ledger, jvms};
    if (jvms)
        jvms->watches_locks = true;
    capture->machine = machine_create(booking_sink(&capture->booking));
    capture->sites = sites_create(capture->tracker, setup->ledger, setup->selection);
    capture->inspector =
        (struct inspector){setup->session, setup->ledger, capture->machine, capture->sites,
                           setup->fed || (setup->tracepoints &&
                                          session_target(setup->session)->kind == TARGET_SYSTEM)};
    capture->kernel.tracker = capture->tracker;
    census_init(&capture->census, capture->tracker, session_target(setup->session)->kind);
    return capture;
}

void capture_destroy(struct capture *capture)
{
    if (!capture)
        return;
    census_deinit(&capture->census);
    inspector_deinit(&capture->inspector);
    sites_destroy(capture->sites);
    machine_destroy(capture->machine);
    kernel_frames_deinit(&capture->kernel);
    outsiders_deinit(&capture->outsiders);
    booking_deinit(&capture->booking);
    free(capture);
}

struct wait_machine *capture_machine(struct capture *capture)
{
    return capture->machine;
}

struct sites *capture_sites(struct capture *capture)
{
    return capture->sites;
}

bool capture_task(struct capture *capture, uint32_t pid, uint32_t tid, struct task *task)
{
    return !capture->paused && census_task(&capture->census, pid, tid, task);
}

static bool is_traced(const struct capture *capture)
{
    return capture->setup.tracepoints || capture->setup.fed;
}

static uint64_t field(const struct capture *capture, const struct perf_sample *sample,
                      enum lock_tracepoint point, size_t index)
{
    return tracepoint_field(&capture->setup.tracepoints->points[point], index, sample->raw);
}

uint32_t capture_unwind(struct capture *capture, const struct raw_stack *stack)
{
    /* A task that has never been in user mode passes for 32-bit, but has no stack. */
    if (stack->is_32_bit && stack->memory.size)
        session_note(capture->setup.session, "locks-32-bit",
                     "the kernel does not trace the futex calls of 32-bit programs, so the locks "
                     "of pid %u are not measured. Their waits are only time off the CPU",
                     stack->pid);
    return sites_unwind_user(capture->tracker, *stack);
}

static bool keeps_kernel_stacks(const struct capture *capture)
{
    const struct session_target *target = session_target(capture->setup.session);
    return target->scope != SCOPE_USER && target->call_graph != CALL_GRAPH_NONE;
}

uint32_t capture_kernel_stack(struct capture *capture, struct bytes frames)
{
    return keeps_kernel_stacks(capture) ? kernel_frames_stack(&capture->kernel, frames) : 0;
}

/* 0 if the thread has had its share of unwinding for now. */
static uint32_t user_stack(struct capture *capture, const struct perf_sample *sample)
{
    if (sample->shed || !census_allow_stack(&capture->census, sample->stack.tid, sample->time_ns)) {
        capture->missing_stacks++;
        return 0;
    }
    return capture_unwind(capture, &sample->stack);
}

static void on_futex_enter(void *context, UNUSED size_t member, const struct perf_sample *sample)
{
    struct capture *capture = context;
    struct task task;
    if (capture_task(capture, sample->stack.pid, sample->stack.tid, &task))
        machine_futex_enter(
            capture->machine, task, sample->time_ns,
            futex_call_from(field(capture, sample, TRACE_FUTEX_ENTER, ENTER_ADDRESS),
                            field(capture, sample, TRACE_FUTEX_ENTER, ENTER_OPERATION),
                            field(capture, sample, TRACE_FUTEX_ENTER, ENTER_VALUE),
                            field(capture, sample, TRACE_FUTEX_ENTER, ENTER_TIMEOUT)));
}

static void on_futex_exit(void *context, UNUSED size_t member, const struct perf_sample *sample)
{
    struct capture *capture = context;
    struct task task;
    if (!capture_task(capture, sample->stack.pid, sample->stack.tid, &task))
        return;
    const int64_t result = (int64_t)field(capture, sample, TRACE_FUTEX_EXIT, EXIT_RESULT);
    machine_futex_exit(capture->machine, task, sample->time_ns, result);
}

static struct bytes kernel_chain(const struct perf_sample *sample)
{
    return call_chain_split(sample->stack.call_chain).kernel;
}

/* Some kernels also send a waking on behalf of the thread that is woken, so the waker may be
 * anyone. */
static struct waker waker_of(struct capture *capture, const struct perf_sample *sample,
                             bool has_stack)
{
    const uint32_t pid = sample->stack.pid;
    const uint32_t tid = sample->stack.tid;
    struct task task = {0};
    const bool may_be_recorded =
        machine_knows(capture->machine, tid) || census_has(&capture->census, tid);
    const struct waking_sample waking = {
        .flags = tracepoint_flags(sample->raw),
        .is_recorded = may_be_recorded && capture_task(capture, pid, tid, &task),
        .kernel = kernel_frames_read(&capture->kernel, kernel_chain(sample)),
        .in_kernel_thread = has_stack && !sample->stack.registers.size,
    };
    const enum waker_kind kind = waker_kind_of(&waking);
    if (kind == WAKER_THREAD)
        return (struct waker){kind, task.thread, .pid = pid};
    const bool named =
        pid && (kind == WAKER_PROCESS || (kind == WAKER_KERNEL && waking.in_kernel_thread));
    return (struct waker){kind, .pid = kind == WAKER_PROCESS ? pid : 0,
                          .name = named ? outsiders_name(&capture->outsiders, pid) : NULL};
}

/* A futex wake may wake many, from one place. */
static uint32_t waker_stack(struct capture *capture, const struct perf_sample *sample)
{
    const uint32_t known = machine_release_stack(capture->machine, sample->stack.tid);
    const uint32_t stack = known ? 0 : user_stack(capture, sample);
    return stack ? sites_of_release(capture->sites, stack) : known;
}

static void tell_waking(struct capture *capture, const struct perf_sample *sample, bool has_stack)
{
    const uint32_t tid =
        census_tid(&capture->census, (uint32_t)field(capture, sample, TRACE_WAKING, WAKING_TID));
    if (!machine_knows(capture->machine, tid))
        return;
    struct waker waker = waker_of(capture, sample, has_stack);
    if (has_stack && waker.kind == WAKER_THREAD)
        waker.stack = waker_stack(capture, sample);
    machine_waking(capture->machine, tid, sample->time_ns, waker, sample->stack.tid);
}

static void on_waking(void *context, UNUSED size_t member, const struct perf_sample *sample)
{
    tell_waking(context, sample, false);
}

static void on_waking_stack(void *context, UNUSED size_t member, const struct perf_sample *sample)
{
    tell_waking(context, sample, true);
}

/* The registers that a thread entered the kernel with still hold its call's arguments. */
static void describe_entry(struct capture *capture, const struct perf_sample *sample, bool sleeps,
                           struct wait_site *site)
{
    const struct kernel_reading kernel = kernel_frames_read(&capture->kernel, kernel_chain(sample));
    site->manner.entry = kernel.entry;
    site->awaits_disk = kernel.awaits_disk;
    if (sleeps && capture->kernel.symbols.symbols.count)
        site->manner.kernel_stack = capture_kernel_stack(capture, kernel_chain(sample));
    struct registers registers;
    if (kernel.entry != ENTRY_SYSCALL ||
        !registers_load(&registers, HOST_ARCH->sample_layout, sample->stack.registers))
        return;
    uint64_t arguments[SYSCALL_ARGUMENT_COUNT];
    syscall_arguments(&registers, arguments);
    syscall_describe(&(struct syscall_state){kernel.syscall, arguments,
                                             registers.values[HOST_ARCH->stack_pointer],
                                             sample->stack.memory},
                     sample->stack.pid, site);
}

/* It comes just before the switch's own record, and only adds the stack. */
static void on_switch_stack(void *context, UNUSED size_t member, const struct perf_sample *sample)
{
    struct capture *capture = context;
    struct task task;
    if (!capture_task(capture, sample->stack.pid, sample->stack.tid, &task))
        return;
    census_learn_tid(&capture->census, (uint32_t)field(capture, sample, TRACE_SWITCH, SWITCH_TID),
                     task.tid);
    const uint32_t stack = user_stack(capture, sample);
    const uint64_t state = field(capture, sample, TRACE_SWITCH, SWITCH_STATE);
    const bool sleeps = state & STATE_SLEEPING;
    const struct futex_call *call = machine_current_call(capture->machine, task.tid);
    if (call && !stack)
        return;
    struct wait_site site = {.reason = sleeps ? WAIT_OTHER : WAIT_RUNQUEUE, .stack = stack};
    if (stack && (call || sleeps))
        site = sites_of_wait(capture->sites, task.pid, stack, call);
    describe_entry(capture, sample, sleeps, &site);
    if (!call && site.reason == WAIT_OTHER && (state & STATE_UNINTERRUPTIBLE))
        site.reason = WAIT_IO;
    machine_set_site(capture->machine, task, sample->time_ns, site);
}

static void on_switch(void *context, const struct perf_switch *change)
{
    struct capture *capture = context;
    struct task task;
    if (!capture_task(capture, change->pid, change->tid, &task))
        return;
    if (task.tid == capture->launched_tid && change->out) {
        machine_running(capture->machine, task, change->time_ns);
        machine_tell_queuing(capture->machine, task.tid, 0, capture->launched_queued_ns);
        capture->launched_tid = 0;
    }
    if (!change->out) {
        machine_switch_in(capture->machine, task, change->time_ns, change->cpu);
        return;
    }
    /* A preemption inside a wait that the library times is counted there, like the sleep. */
    const struct exact *exact = capture->setup.exact;
    machine_switch_out(capture->machine, task, change->time_ns,
                       change->preempted &&
                           !(exact && exact_was_blocked(exact, task.tid, change->time_ns)));
}

/* Contention that never sleeps has no other source of call sites, and spinning none at all. */
static void on_cpu_sample(void *context, const struct perf_sample *sample, uint32_t stack)
{
    struct capture *capture = context;
    struct task task;
    if (!capture_task(capture, sample->stack.pid, sample->stack.tid, &task))
        return;
    machine_running(capture->machine, task, sample->time_ns);
    sites_note_runtime(capture->sites, task.pid);
    if (!is_traced(capture))
        return;
    /* A source that feeds us has stacks of its own, and may tell of a futex call only later. */
    const struct futex_call *call =
        capture->setup.fed ? NULL : machine_current_call(capture->machine, task.tid);
    struct wait_site site;
    if (call) {
        stack = user_stack(capture, sample);
        if (stack)
            machine_set_site(capture->machine, task, sample->time_ns,
                             sites_of_wait(capture->sites, task.pid, stack, call));
    } else if (sites_of_spin(capture->sites, &sample->stack, stack, &site)) {
        const uint64_t spin_ns = session_sample_ns(capture->setup.session, sample);
        const struct ledger_wait spin = {
            site.reason, site.lock,       site.function,      task.thread,
            stack,       sample->time_ns, {spin_ns, spin_ns}, .waker.kind = WAKER_NONE};
        ledger_add_waits(capture->setup.ledger, &spin, 0, 0, NULL);
    }
}

static void on_birth(void *context, const struct task_change *born, uint64_t time_ns)
{
    struct capture *capture = context;
    struct task task;
    if (capture_task(capture, born->pid, born->tid, &task))
        machine_birth(capture->machine, task, born->parent_pid, time_ns);
}

static void on_task_end(void *context, uint32_t pid, uint32_t tid, uint64_t time_ns, bool exec)
{
    struct capture *capture = context;
    struct task task;
    if (exec)
        machine_exec(capture->machine, pid, time_ns);
    if (exec || !machine_knows(capture->machine, tid) || !capture_task(capture, pid, tid, &task))
        return;
    inspector_read_queuing(&capture->inspector, task);
    machine_exit(capture->machine, task, time_ns);
}

void capture_on_lost(struct capture *capture, uint64_t count)
{
    capture->lost_events += count;
    ledger_add_lost(capture->setup.ledger, count);
    machine_on_lost(capture->machine);
}

static void on_lost_events(void *context, UNUSED uint64_t time_ns, uint64_t count)
{
    capture_on_lost(context, count);
}

static void on_lost_stacks(void *context, UNUSED uint64_t time_ns, uint64_t count)
{
    ((struct capture *)context)->missing_stacks += count;
}

/* They are switched on in this order, so that a wait is seen only once all of it can be. */
static const struct traced_source {
    enum lock_tracepoint point; /* or LOCK_TRACEPOINT_COUNT for the switch records */
    struct event_request request;
} sources[] = {
    {TRACE_SWITCH,
     {"stacks at context switches", .filter = "prev_pid != 0", .ring = RING_STACKS,
      .stack_bytes = STACK_COPY_BYTES, .on_sample = on_switch_stack, .on_lost = on_lost_stacks}},
    /* Wakings come twice, so that their times survive when the stacks' ring overflows. */
    {TRACE_WAKING,
     {"stacks at wake-ups", .ring = RING_STACKS, .stack_bytes = STACK_COPY_BYTES,
      .on_sample = on_waking_stack}},
    {TRACE_WAKING, {"thread wake-ups", .ring = RING_TRACE, .on_sample = on_waking}},
    {LOCK_TRACEPOINT_COUNT,
     {"context switches", .ring = RING_TRACE, .on_switch = on_switch, .on_lost = on_lost_events}},
    {TRACE_FUTEX_EXIT, {"futex returns", .ring = RING_TRACE, .on_sample = on_futex_exit}},
    {TRACE_FUTEX_ENTER, {"futex calls", .ring = RING_TRACE, .on_sample = on_futex_enter}},
};

static struct error *open_source(struct capture *capture, const struct traced_source *source)
{
    const struct lock_tracepoints *tracepoints = capture->setup.tracepoints;
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .context_switch = true,
                                   .exclude_kernel = true,
                                   .exclude_hv = true};
    if (source->point != LOCK_TRACEPOINT_COUNT) {
        if (!tracepoints)
            return NULL;
        attr = tracepoint_attr(&tracepoints->points[source->point]);
        attr.exclude_callchain_kernel = !source->request.stack_bytes;
    }
    struct event_request request = source->request;
    struct event_set *set;
    request.attrs = &attr;
    request.attr_count = 1;
    request.context = capture;
    return session_open_events(capture->setup.session, &request, &set);
}

uint32_t capture_prepare(struct capture *capture)
{
    const struct session_target *target = session_target(capture->setup.session);
    uint32_t measures = MEASURES_THREADS | MEASURES_MIGRATIONS;
    const struct task self = {capture->census.own_pid, capture->census.own_pid};
    if (!is_traced(capture) && !capture->setup.exact && procfs_queued_ns(self) != NOT_MEASURED)
        measures |= MEASURES_RUNQUEUE;
    if (!is_traced(capture))
        return measures;
    measures |= MEASURES_WAKERS | MEASURES_SIGNAL_BLAME | MEASURES_TIMEOUTS;
    const uint32_t of_frames =
        MEASURES_SYSCALLS | (keeps_kernel_stacks(capture) ? MEASURES_KERNEL_STACKS : 0);
    if (capture->setup.fed)
        return measures | of_frames | MEASURES_EVERY_WAKER;
    if (target->call_graph == CALL_GRAPH_NONE)
        return measures;
    AUTO_ERROR struct error *error = kernel_frames_load(&capture->kernel);
    if (error) {
        session_note(capture->setup.session, "locks-kernel-hidden",
                     "waits other than for a futex will not name their system call: %s",
                     error->message);
        return measures;
    }
    return measures | of_frames | (target->kind == TARGET_SYSTEM ? MEASURES_EVERY_WAKER : 0);
}

/* The command was born before events began. */
static void note_launch(struct capture *capture, uint32_t pid)
{
    capture->launched_queued_ns = procfs_queued_ns((struct task){pid, pid});
    capture->launched_tid = capture->launched_queued_ns == NOT_MEASURED ? 0 : pid;
}

struct error *capture_start(struct capture *capture)
{
    for (size_t i = 0; i < ARRAY_COUNT(sources) && !capture->setup.fed; i++)
        TRY(open_source(capture, &sources[i]));
    session_observe_samples(capture->setup.session, on_cpu_sample, capture);
    session_observe_task_births(capture->setup.session, on_birth, capture);
    session_observe_task_ends(capture->setup.session, on_task_end, capture);
    census_take(&capture->census);
    capture->paused = session_paused(capture->setup.session);
    const struct session_target *target = session_target(capture->setup.session);
    if (!capture->paused && target->kind == TARGET_LAUNCHED)
        note_launch(capture, target->pids.items[0]);
    else if (!capture->paused)
        inspector_begin(&capture->inspector, 0);
    return NULL;
}

void capture_tick(struct capture *capture, uint64_t time_ns)
{
    machine_tick(capture->machine, time_ns);
    java_waits_settle(&capture->booking.java, elapsed_ns(LONGEST_RETRY_NS, time_ns));
    if (!capture->paused)
        java_waits_find_deadlocks(&capture->booking.java, &capture->inspector);
    inspector_read_all_queuing(&capture->inspector);
    if (time_ns >= capture->census_ns + CENSUS_INTERVAL_NS) {
        capture->census_ns = time_ns;
        outsiders_refresh(&capture->outsiders);
        machine_retain(capture->machine, census_take(&capture->census));
    }
    if (time_ns > LONG_SLEEP_NS)
        inspector_inspect(&capture->inspector, time_ns - LONG_SLEEP_NS);
}

static void close_all(struct capture *capture, uint64_t time_ns)
{
    machine_retain(capture->machine, census_take(&capture->census));
    inspector_read_all_queuing(&capture->inspector);
    capture->inspector.events_stopped = true;
    inspector_inspect(&capture->inspector, time_ns + 1);
    machine_close_all(capture->machine, time_ns);
}

void capture_pause(struct capture *capture, bool paused, uint64_t time_ns)
{
    capture->paused = paused;
    if (paused) {
        close_all(capture, time_ns);
    } else {
        machine_begin(capture->machine, time_ns);
        inspector_begin(&capture->inspector, time_ns);
    }
}

static void note_losses(struct capture *capture)
{
    if (capture->lost_events)
        session_note(capture->setup.session, "lock-events-lost",
                     "the kernel dropped %s lock and scheduler events, so waits are missing. Give "
                     "krecord a CPU of its own, or use --locks=exact",
                     format_count(capture->lost_events).text);
    if (capture->missing_stacks)
        session_note(capture->setup.session, "lock-stacks-skipped",
                     "%s stacks of waits and releases were skipped to keep up. Their time is "
                     "counted, at the site where the thread last used that lock",
                     format_count(capture->missing_stacks).text);
}

void capture_end_segment(struct capture *capture, uint64_t time_ns)
{
    machine_retain(capture->machine, census_take(&capture->census));
    machine_end_segment(capture->machine, time_ns);
    booking_settle(&capture->booking, true);
    note_losses(capture);
    capture->lost_events = capture->missing_stacks = 0;
}

/* Every sleep begins anew, so each segment finds the deadlocks for itself. */
void capture_begin_segment(struct capture *capture)
{
    machine_begin_segment(capture->machine, capture->tracker);
    booking_begin_segment(&capture->booking, capture->tracker);
    kernel_frames_forget(&capture->kernel);
    id_map_clear(&capture->inspector.deadlocked);
}

void capture_finish(struct capture *capture, uint64_t time_ns)
{
    close_all(capture, time_ns);
    booking_settle(&capture->booking, false);
    note_losses(capture);
}
