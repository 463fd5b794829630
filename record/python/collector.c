/* Python: finds the interpreters among the targets, and gives every stack their frames. */
#include "record/python/collector.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "record/python/processes.h"
#include "record/target/own_process.h"

#include <errno.h>
#include <inttypes.h>

/* So many stacks deep in the evaluation loop, and none with a Python frame, are no accident. */
#define FRUITLESS_LIMIT 50

struct python_collection {
    struct session *session;
    struct python_libraries libraries;
    struct python_processes processes;
    struct python_placer placer;
    struct python_codes codes;
    struct python_codes given_codes;  /* these are never told again, so they stay */
    const struct python_stack *given; /* for the draft in hand; or NULL */
    uint32_t fruitless_count;
};

static struct python_reader reader_of(struct python_collection *python,
                                      const struct python_process *process)
{
    return (struct python_reader){&process->memory.memory, &process->runtime, &python->codes};
}

static void mend_code(void *context, uint32_t pid, const struct python_code_copy *seen)
{
    struct python_collection *python = context;
    const uint32_t number = id_map_get(&python->processes.by_pid, pid);
    struct python_process *process = number ? python->processes.list.items[number - 1] : NULL;
    if (!process || !python_process_open(process))
        return;
    const struct python_reader reader = reader_of(python, process);
    python_reader_mend(&reader, seen);
}

static void note_unreadable(struct python_collection *python, uint32_t pid, const char *cause)
{
    session_note(python->session, "python-unreadable",
                 "pid %" PRIu32 " has native stacks, without its Python functions: %s", pid, cause);
}

static void note_approximate(struct python_collection *python, const struct error *cause)
{
    session_note(python->session, "python-callers-approximate",
                 "Python's running functions are nearly all right, but their callers are "
                 "approximate, and count as stitched. Exact ones need BPF: %s",
                 cause->message);
}

static void guess(struct python_collection *python, struct stack_draft *draft,
                  struct python_stack *stack)
{
    struct python_process *process = python_processes_find(&python->processes, draft->raw->pid);
    if (!process || process->library->problem)
        return;
    const struct error *unwalked = python->processes.without_walker ?: process->unwalked;
    if (!draft->unwound) {
        if (unwalked && draft->raw->registers.size && !draft->is_leaf_only)
            note_unreadable(python, process->pid, "without BPF they need --call-graph dwarf");
        return;
    }
    if (!python_process_open(process)) {
        if (unwalked)
            note_unreadable(python, process->pid,
                            process->unreadable->system_code == ESRCH
                                ? "it exited before they could be read"
                                : process->unreadable->message);
        return;
    }
    const struct python_reader reader = reader_of(python, process);
    live_memory_begin_moment(&process->memory);
    *stack = python_guess(&process->guesser, &reader, draft, &python->placer.loops);
    live_memory_end_moment(&process->memory);
    if (unwalked && stack->is_approximate)
        note_approximate(python, unwalked);
}

static bool find_walked(struct python_collection *python, const struct raw_stack *raw,
                        struct python_stack *stack)
{
    struct registers registers;
    return python->processes.walker && raw->clock_ns &&
           registers_load(&registers, HOST_ARCH->sample_layout, raw->registers) &&
           python_walker_find(python->processes.walker, raw->tid, raw->clock_ns,
                              registers.values[HOST_ARCH->stack_pointer], stack);
}

static void count_outcome(struct python_collection *python, uint32_t pid, bool has_frames)
{
    if (has_frames)
        python->fruitless_count = 0;
    else if (python->placer.loops.count > 1 && ++python->fruitless_count == FRUITLESS_LIMIT)
        note_unreadable(python, pid, "its frames are not where CPython's releases have them");
}

static void rewrite(void *state, struct stack_draft *draft)
{
    struct python_collection *python = state;
    python_libraries_update(&python->libraries);
    if (!python->libraries.list.count)
        return;
    const struct python_library *library = python_placer_survey(&python->placer, draft);
    if (library && library->problem) {
        AUTO_FREE char *cause = string_format("%s is not a CPython that can be read, as %s",
                                              library->file->name, library->problem);
        note_unreadable(python, draft->raw->pid, cause);
        return;
    }
    if (!library && draft->unwound && draft->end == WALK_ROOT)
        return;
    struct python_stack stack = {0};
    if (python->given)
        stack = *python->given;
    else if (find_walked(python, draft->raw, &stack))
        count_outcome(python, draft->raw->pid, stack.count);
    else if (python->placer.loops.count)
        guess(python, draft, &stack);
    python_placer_place(&python->placer, draft, &stack);
}

void python_learn_code(struct session *session, const struct python_code_copy *copy, size_t size)
{
    struct python_collection *python = session_collector_state(session, &python_collector);
    if (python)
        python_codes_add(&python->given_codes, copy, size);
}

uint32_t python_stack_of_returns(struct session *session, uint32_t pid, const uint64_t *words,
                                 size_t count, bool is_whole)
{
    struct python_collection *python = session_collector_state(session, &python_collector);
    size_t depth = 0;
    while (depth < count && !(words[depth] & PYTHON_WORD))
        depth++;
    struct tracker *tracker = session_tracker(session);
    if (!python || depth == count)
        return tracker_stack_of_returns(tracker, pid, words, depth, is_whole);
    const bool is_cut = words[count - 1] == PYTHON_CUT;
    const struct python_stack given = {words + depth, count - depth - is_cut, !is_cut,
                                       .codes = &python->given_codes};
    python->given = &given;
    const uint32_t stack = tracker_stack_of_returns(tracker, pid, words, depth, is_whole);
    python->given = NULL;
    return stack;
}

static struct error *create(struct session *session, UNUSED const void *options, void **state)
{
    const struct session_target *target = session_target(session);
    if (!target->reads_runtimes || target->forgoes_samples)
        return NULL;
    struct python_collection *python = *state = NEW(struct python_collection);
    python->session = session;
    python->processes.libraries = python->placer.libraries = &python->libraries;
    python->placer.keeps_internals = target->shows_interpreters;
    python->processes.walker_options = (struct python_walker_options){
        &python->codes, own_process_clock_offset_ns(), mend_code, python};
    python->processes.without_walker = session_roster(session, &python->processes.roster);
    return NULL;
}

static struct error *prepare_launch(void *state, struct launch_plan *plan)
{
    VECTOR_EACH (argument, &plan->arguments)
        if (string_starts_with(path_basename(*argument), "python") ||
            string_ends_with(*argument, ".py"))
            python_processes_expect(&((struct python_collection *)state)->processes);
    return NULL;
}

/* This comes before the mapping is known, but the loader maps more after the interpreter. */
static void notice_mapping(void *context, uint32_t pid, UNUSED uint64_t time_ns)
{
    struct python_collection *python = context;
    struct python_process *process = python_processes_find(&python->processes, pid);
    if (process && python->processes.without_walker)
        python_process_open(process);
}

static void notice_thread(void *context, uint32_t pid, uint32_t tid)
{
    if (pid == tid)
        python_processes_find(&((struct python_collection *)context)->processes, pid);
}

static void notice_end(void *context, uint32_t pid, uint32_t tid, UNUSED uint64_t time_ns,
                       bool exec)
{
    if (exec || pid == tid)
        python_processes_end(&((struct python_collection *)context)->processes, pid);
}

static void find_running(void *state)
{
    struct python_collection *python = state;
    tracker_each_thread(python->libraries.tracker, notice_thread, python);
}

static struct error *start(void *state)
{
    struct python_collection *python = state;
    python->libraries.tracker = session_tracker(python->session);
    tracker_add_rewriter(python->libraries.tracker, (struct rewriter){python, rewrite});
    session_observe_mappings(python->session, notice_mapping, python);
    session_observe_task_ends(python->session, notice_end, python);
    find_running(python);
    return NULL;
}

static void forget_codes(struct python_collection *python)
{
    python_codes_deinit(&python->codes);
    VECTOR_EACH (process, &python->processes.list)
        python_guesser_deinit(&(*process)->guesser);
    if (python->processes.walker)
        python_walker_start_afresh(python->processes.walker);
}

static void tick(void *state, uint64_t time_ns)
{
    struct python_collection *python = state;
    if (!python->libraries.list.count)
        return;
    if (python_codes_are_full(&python->codes))
        forget_codes(python);
    VECTOR_EACH (process, &python->processes.list)
        python_guesser_tick(&(*process)->guesser);
    const uint64_t now_ns = monotonic_ns();
    if (python->processes.walker)
        python_walker_forget(python->processes.walker,
                             now_ns - (session_time_ns(python->session, now_ns) - time_ns));
}

static void destroy(void *state)
{
    AUTO_FREE struct python_collection *python = state;
    python_processes_deinit(&python->processes);
    python_placer_deinit(&python->placer);
    python_libraries_deinit(&python->libraries);
    python_codes_deinit(&python->codes);
    python_codes_deinit(&python->given_codes);
}

const struct collector python_collector = {
    .create = create,
    .prepare_launch = prepare_launch,
    .start = start,
    .tick = tick,
    .retarget = find_running,
    .destroy = destroy,
};
