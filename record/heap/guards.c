#include "record/heap/guards.h"

#include "common/base/file.h"
#include "common/cli/options.h"
#include "common/cli/units.h"
#include "common/format/guard_records.h"
#include "record/runtime/client.h"

#include <unistd.h>

#define SAMPLED_PLACES 1024
#define USUAL_MAPPING_LIMIT 65530
#define MAPPINGS_PER_PLACE 2
#define ANY_PID 0
#define COUNTS_NS NS_PER_S
/* A place of the smallest size takes a whole page. */
#define SMALL_PLACES_BYTES (256 * MIB)

static uint32_t stack_of(const struct guards *guards, uint32_t pid, const struct guard_stack *stack)
{
    const size_t depth = stack->shape % STACK_IS_WHOLE;
    if (!depth || depth > STACK_DEPTH_LIMIT)
        return STACK_EMPTY;
    return tracker_stack_of_returns(session_tracker(guards->session), pid, stack->returns, depth,
                                    stack->shape & STACK_IS_WHOLE);
}

static void write_error(struct guards *guards, const struct guard_report *report, uint64_t count)
{
    const struct guard_finding *finding = &report->finding;
    const struct memory_error_record record = {
        .time_ns = session_time_ns(guards->session, report->clock_ns),
        .thread = tracker_thread(session_tracker(guards->session), report->pid, report->tid),
        .kind = finding->kind,
        .access = finding->access,
        .moment = finding->moment,
        .count = count,
        .size_bytes = finding->size_bytes,
        .offset_bytes = finding->offset_bytes,
        .access_stack = stack_of(guards, report->pid, &report->access),
        .alloc_stack = stack_of(guards, report->pid, &report->allocation),
        .free_stack = stack_of(guards, report->pid, &report->release),
    };
    writer_add(session_writer(guards->session), &memory_error_schema, &record);
    guards->error_count += count;
}

/* Those up to that time, by which the tracker has the mappings that their addresses belong to. */
static void read_reports(struct guards *guards, uint32_t pid, uint64_t time_ns)
{
    struct guard_shared *shared = guards->shared;
    for (size_t i = 0; i < GUARD_REPORT_LIMIT; i++) {
        if (!(LOAD_ACQUIRE(shared->states[i]) & REPORT_COUNT_MASK))
            continue;
        const struct guard_report report = SNAPSHOT(shared->reports[i]);
        if ((pid != ANY_PID && report.pid != pid) ||
            session_time_ns(guards->session, report.clock_ns) > time_ns)
            continue;
        const uint64_t state = __atomic_exchange_n(&shared->states[i], 0, __ATOMIC_ACQ_REL);
        if (tracker_knows_process(session_tracker(guards->session), report.pid))
            write_error(guards, &report, state & REPORT_COUNT_MASK);
        else
            GUARD_COUNT(shared, lost_errors, 1);
    }
}

static void on_task_end(void *context, uint32_t pid, UNUSED uint32_t tid, uint64_t time_ns,
                        UNUSED bool exec)
{
    read_reports(context, pid, time_ns);
}

static void write_counts(struct guards *guards)
{
    const struct guard_counts now =
        guards->shared ? SNAPSHOT(guards->shared->counts) : guards->written;
    const struct guard_counts *before = &guards->written;
    const struct guard_coverage_record record = {
        guards->mode,
        now.allocations - before->allocations,
        now.guarded - before->guarded,
        now.without_room - before->without_room,
        now.too_large - before->too_large,
        now.lost_errors - before->lost_errors,
    };
    writer_add(session_writer(guards->session), &guard_coverage_schema, &record);
    guards->written = now;
}

/* Guards take at most half of the mappings that the kernel allows a process. */
static uint32_t count_places(struct guards *guards)
{
    AUTO_FREE char *text = file_read_text("/proc/sys/vm/max_map_count");
    guards->mapping_limit = text ? strtoull(text, NULL, 10) : USUAL_MAPPING_LIMIT;
    const uint64_t wanted =
        guards->mode == GUARD_ALL ? SMALL_PLACES_BYTES / (uint64_t)getpagesize() : SAMPLED_PLACES;
    return (uint32_t)MIN(wanted, guards->mapping_limit / 2 / MAPPINGS_PER_PLACE);
}

struct error *guards_init(struct guards *guards, struct session *session, const char *mode,
                          const char *side)
{
    *guards = (struct guards){session};
    if (!mode && !side)
        return NULL;
    uint32_t choice = 0;
    struct error *error = parse_choice(mode ?: "sample", "sample|all", &choice);
    if (error)
        return error_prefix(error, "--heap-guard");
    guards->mode = GUARD_SAMPLE + choice;
    error = parse_choice(side ?: "both", "both|end|start|unaligned", &choice);
    if (error)
        return error_prefix(error, "--heap-guard-side");
    guards->side = choice;
    if (session_target(session)->kind != TARGET_LAUNCHED)
        return error_usage("--heap-guard must be in a program from its start. Launch it: krecord "
                           "--heap-guard -- COMMAND");
    return NULL;
}

void guards_start(struct guards *guards, struct guard_shared *shared, const char *obstacle)
{
    if (guards->mode == GUARD_OFF)
        return;
    if (!shared) {
        session_note(guards->session, "guard-not-preloaded",
                     "nothing is guarded: %s. Build it with -fsanitize=address instead", obstacle);
        write_counts(guards);
        return;
    }
    guards->shared = shared;
    shared->mode = guards->mode;
    shared->side = guards->side;
    shared->place_count = count_places(guards);
    session_observe_task_ends(guards->session, on_task_end, guards);
    write_counts(guards);
}

void guards_tick(struct guards *guards, uint64_t time_ns)
{
    if (!guards->shared)
        return;
    read_reports(guards, ANY_PID, time_ns);
    if (time_ns < guards->next_counts_ns)
        return;
    guards->next_counts_ns = time_ns + COUNTS_NS;
    write_counts(guards);
}

static void note_gaps(const struct guards *guards)
{
    const struct guard_counts *counts = &guards->written;
    if (guards->mode == GUARD_ALL && counts->without_room)
        session_note(
            guards->session, "guard-full",
            "%s allocations were not guarded: guarding stops while a process's live blocks "
            "take their share of its memory, or of the kernel's %s mappings "
            "(vm.max_map_count). Run a smaller case, or raise that limit",
            format_count(counts->without_room).text, format_count(guards->mapping_limit).text);
    if (counts->processes_without_pool)
        session_note(guards->session, "guard-no-room",
                     "nothing was guarded in %s that could not map the memory for it. "
                     "Raise ulimit -v or -l",
                     format_counted(counts->processes_without_pool, "processes").text);
    if (counts->processes_bypassing)
        session_note(guards->session, "guard-stood-aside",
                     "nothing was guarded in %s handing blocks to jemalloc's or tcmalloc's "
                     "own functions, such as sdallocx(). Build the program for glibc's allocator",
                     format_counted(counts->processes_bypassing, "processes").text);
    if (counts->lost_errors)
        session_note(guards->session, "guard-errors-lost",
                     "%s memory errors came too fast, or from processes that are not recorded, and "
                     "are not listed. Mend the others, and record again",
                     format_count(counts->lost_errors).text);
}

void guards_flush(struct guards *guards, uint64_t time_ns)
{
    if (!guards->shared)
        return;
    read_reports(guards, ANY_PID, time_ns);
    write_counts(guards);
    note_gaps(guards);
}

void guards_finish(struct guards *guards, uint64_t time_ns)
{
    guards_flush(guards, time_ns);
    if (guards->error_count)
        session_inform(guards->session, "caught %s memory error%s. See: kreport memory-errors",
                       format_count(guards->error_count).text, guards->error_count == 1 ? "" : "s");
}
