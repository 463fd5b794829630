#include "record/locks/kernel/kernel.h"

#include "record/locks/kernel/feed.h"
#include "record/locks/kernel/programs.h"
#include "record/target/own_process.h"

#include <errno.h>
#include <sys/stat.h>

#define DISABLING_VARIABLE "KPROF_NO_BPF"

struct kernel_capture {
    struct programs *programs;
    struct feed feed;
    bool stacks_lost; /* after the kernel had told them */
};

struct error *kernel_capture_create(struct kernel_capture **kernel)
{
    const char *disabled = secure_getenv(DISABLING_VARIABLE);
    if (disabled && *disabled)
        return error_failed(DISABLING_VARIABLE " is set");
    struct programs *programs;
    TRY(programs_create(&programs));
    *kernel = NEW(struct kernel_capture);
    (*kernel)->programs = programs;
    return NULL;
}

void kernel_capture_destroy(struct kernel_capture *kernel)
{
    if (!kernel)
        return;
    programs_destroy(kernel->programs);
    feed_deinit(&kernel->feed);
    free(kernel);
}

static void on_event(void *context, UNUSED size_t member, const struct perf_sample *sample)
{
    struct kernel_capture *kernel = context;
    struct kernel_event event;
    event.returned.clock_ns = 0;
    memcpy(&event, sample->raw.data, MIN(sample->raw.size, sizeof(event)));
    if (sample->raw.size < offsetof(struct kernel_event, frames))
        event.returned = (struct kernel_return){0};
    kernel->stacks_lost |= sample->shed;
    const bool has_stack = sample->stack.registers.size && !sample->shed;
    feed_event(&kernel->feed, &event, sample->time_ns, has_stack ? &sample->stack : NULL);
}

static void on_lost(void *context, UNUSED uint64_t time_ns, uint64_t count)
{
    capture_on_lost(((struct kernel_capture *)context)->feed.capture, count);
}

/* An event that does not fit with its stack is told without, so only the plain ones can be lost. */
static struct error *open_output(struct kernel_capture *kernel, bool stacks)
{
    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_BPF_OUTPUT,
                                         .sample_period = 1,
                                         .sample_type = PERF_SAMPLE_RAW,
                                         .exclude_callchain_kernel = true};
    const struct event_request request = {.name = stacks ? "the stacks of waits" : "waits",
                                          .attrs = &attr,
                                          .attr_count = 1,
                                          .ring = stacks ? RING_STACKS : RING_TRACE,
                                          .stack_bytes = stacks ? STACK_COPY_BYTES : 0,
                                          .filtered_in_kernel = true,
                                          .context = kernel,
                                          .on_sample = on_event,
                                          .on_lost = stacks ? NULL : on_lost};
    struct event_set *set;
    TRY(session_open_events(kernel->feed.session, &request, &set));
    uint32_t cpu;
    int fd;
    for (size_t index = 0; (fd = event_set_descriptor(set, index, &cpu)) >= 0; index++)
        TRY(programs_set_output(kernel->programs, stacks, cpu, fd));
    return NULL;
}

/* A cgroup's id is the inode number of its directory. */
static struct error *set_scope(struct programs *programs, const struct session_target *target)
{
    struct stat directory;
    if (target->kind == TARGET_SYSTEM)
        return programs_set_scope(programs, KERNEL_SCOPE_EVERYONE, 0);
    if (target->kind == TARGET_CGROUP)
        return fstat(target->cgroup_fd, &directory) == 0
                   ? programs_set_scope(programs, KERNEL_SCOPE_CGROUP, directory.st_ino)
                   : error_system(errno, "cannot identify the cgroup");
    VECTOR_EACH (pid, &target->pids)
        TRY(programs_choose_process(programs, *pid));
    return programs_set_scope(
        programs, target->kind == TARGET_LAUNCHED ? KERNEL_SCOPE_FROM_EXEC : KERNEL_SCOPE_CHOSEN,
        0);
}

struct error *kernel_capture_start(struct kernel_capture *kernel, struct session *session,
                                   struct capture *capture)
{
    feed_init(&kernel->feed, session, capture, own_process_clock_offset_ns());
    TRY(open_output(kernel, true));
    TRY(open_output(kernel, false));
    return set_scope(kernel->programs, session_target(session));
}

void kernel_capture_tick(struct kernel_capture *kernel)
{
    if (feed_forget_if_full(&kernel->feed) || kernel->stacks_lost)
        programs_forget_paths(kernel->programs);
    kernel->stacks_lost = false;
}

static void on_untold(void *context, const struct kernel_event *event)
{
    feed_untold(context, event);
}

static void take_census(struct kernel_capture *kernel, kernel_event_visitor *visit)
{
    AUTO_ERROR struct error *error = programs_take_census(kernel->programs, visit, &kernel->feed);
    if (error)
        session_note(kernel->feed.session, "lock-ends-unknown",
                     "some waits that had ended may be counted as open: %s", error->message);
}

void kernel_capture_finish(struct kernel_capture *kernel, uint64_t time_ns)
{
    kernel->feed.until_ns = time_ns;
    take_census(kernel, on_untold);
}

void kernel_capture_pause(struct kernel_capture *kernel, bool paused, uint64_t time_ns)
{
    if (paused) {
        kernel_capture_finish(kernel, time_ns);
        return;
    }
    take_census(kernel, NULL);
    kernel->feed.from_ns = time_ns;
    kernel->feed.until_ns = UINT64_MAX;
}

void kernel_capture_end_segment(struct kernel_capture *kernel)
{
    if (!session_paused(kernel->feed.session))
        take_census(kernel, on_untold);
}

void kernel_capture_begin_segment(struct kernel_capture *kernel, uint64_t time_ns)
{
    programs_forget_paths(kernel->programs);
    paths_deinit(&kernel->feed.paths);
    id_map_clear(&kernel->feed.waker_by_tid);
    kernel->feed.from_ns = time_ns;
}

void kernel_capture_retarget(struct kernel_capture *kernel)
{
    struct session *session = kernel->feed.session;
    AUTO_ERROR struct error *error = set_scope(kernel->programs, session_target(session));
    if (error)
        session_note(session, "locks-not-followed", "waits are missing since the restart: %s",
                     error->message);
}
