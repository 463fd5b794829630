/* The tracker's life, and the events that change threads and mappings. */
#include "common/stacks/tracker_state.h"

#include "common/base/clock.h"
#include "common/stacks/generated_code.h"
#include "common/stacks/go_stacks.h"
#include "common/stacks/moved_code.h"

#define RESCAN_INTERVAL_NS NS_PER_S
#define UNKNOWN_NAME "[unknown]"

struct tracker *tracker_create(struct builder *builder, const struct tracker_options *options)
{
    struct tracker *tracker = NEW(struct tracker);
    tracker->builder = tracker->tasks.builder = builder;
    tracker->options = *options;
    tracker->sites = (struct site_cache){
        .builder = builder, .arch = options->arch, .waits_for_tables = options->is_offline};
    tracker_add_rewriter(tracker, go_stacks_create(builder));
    return tracker;
}

void tracker_destroy(struct tracker *tracker)
{
    if (!tracker)
        return;
    VECTOR_EACH (rewriter, &tracker->rewriters)
        if (rewriter->destroy)
            rewriter->destroy(rewriter->state);
    vector_deinit(&tracker->rewriters);
    vector_deinit(&tracker->walked);
    vector_deinit(&tracker->looked);
    captured_stack_deinit(&tracker->draft.stack);
    stitcher_deinit(&tracker->stitcher);
    sites_deinit(&tracker->sites);
    id_map_deinit(&tracker->foreseen);
    tasks_deinit(&tracker->tasks);
    free(tracker);
}

void tracker_add_rewriter(struct tracker *tracker, struct rewriter rewriter)
{
    vector_push(&tracker->rewriters, rewriter);
}

void tracker_set_call_graph(struct tracker *tracker, enum call_graph call_graph,
                            uint32_t chain_limit)
{
    tracker->options.call_graph = call_graph;
    tracker->options.chain_limit = chain_limit;
}

static uint32_t module_of(const struct tracker *tracker, const struct mapping_event *mapping)
{
    const struct code_finder *finder = &tracker->options.finder;
    return finder->module_of_mapping(finder->context, mapping);
}

uint32_t tracker_generated_module(struct tracker *tracker, struct process *process, uint32_t tid)
{
    const struct code_finder *finder = &tracker->options.finder;
    if (!process->generated_module) {
        process->generated_module = finder->generated_module(finder->context, process->pid, tid);
        builder_set_runtime(tracker->builder, process->generated_module, process->runtime);
    }
    return process->generated_module;
}

uint32_t tracker_add_symbolic_module(struct tracker *tracker, const char *name)
{
    return builder_add_module(tracker->builder, named_module_of_ours(MODULE_SYMBOLIC, name),
                              (struct bytes){0});
}

static void add_mapping(struct tracker *tracker, struct process *process,
                        const struct mapping_event *event, uint32_t module)
{
    if (module == GENERATED_CODE) /* while the process is there to ask about its namespaces */
        tracker_generated_module(tracker, process, event->tid);
    generated_code_on_mapping(tracker, process, event, module);
    const bool is_unknown = module != GENERATED_CODE &&
                            builder_module(tracker->builder, module)->kind == MODULE_UNKNOWN;
    AUTO_VECTOR mapping_vector moved = {0};
    if (!tracker_module_file(tracker, module))
        moved_code_find(tracker, process, event, &moved);
    address_map_insert(&process->map, (struct mapping){event->start, event->start + event->size,
                                                       event->file_offset, module, is_unknown});
    VECTOR_EACH (part, &moved)
        address_map_insert(&process->map, *part);
}

static void add_scanned_mapping(void *context, const struct mapping_event *event)
{
    struct tracker *tracker = context;
    add_mapping(tracker, tasks_process(&tracker->tasks, event->pid), event,
                module_of(tracker, event));
}

static bool scan_mappings(struct tracker *tracker, struct process *process, uint32_t tid)
{
    const struct code_finder *finder = &tracker->options.finder;
    process->scanned_at_ns = monotonic_ns();
    process->losses_seen = tracker->losses;
    return finder->each_mapping &&
           finder->each_mapping(process->pid, tid, add_scanned_mapping, tracker);
}

static struct tracked_thread *scan_thread(struct tracker *tracker, uint32_t pid, uint32_t tid)
{
    const struct code_finder *finder = &tracker->options.finder;
    AUTO_FREE char *name = finder->thread_name ? finder->thread_name(pid, tid) : NULL;
    const struct process *process = tasks_process(&tracker->tasks, pid);
    const char *fallback = pid == 0 ? "swapper" : process ? process->name : UNKNOWN_NAME;
    struct tracked_thread *thread =
        tasks_add_thread(&tracker->tasks, pid, tid, name ? name : fallback);
    thread->scanned = true;
    if (finder->thread_name && !name)
        tasks_end_thread(&tracker->tasks, thread);
    return thread;
}

void tracker_scan_process(struct tracker *tracker, uint32_t pid)
{
    struct tracked_thread *leader = tasks_thread(&tracker->tasks, pid, pid);
    if (!leader)
        leader = scan_thread(tracker, pid, pid);
    bool has_mappings = scan_mappings(tracker, leader->process, pid);

    AUTO_VECTOR u32_vector tids = {0};
    if (tracker->options.finder.list_threads)
        tracker->options.finder.list_threads(pid, &tids);
    VECTOR_EACH (tid, &tids) {
        if (*tid == pid)
            continue;
        const struct tracked_thread *thread = tasks_thread(&tracker->tasks, pid, *tid);
        if (!thread)
            thread = scan_thread(tracker, pid, *tid);
        has_mappings = has_mappings || scan_mappings(tracker, thread->process, *tid);
    }
}

struct process *tracker_find_process(struct tracker *tracker, uint32_t pid)
{
    if (!tasks_process(&tracker->tasks, pid))
        tracker_scan_process(tracker, pid);
    return tasks_process(&tracker->tasks, pid);
}

struct tracked_thread *tracker_find_thread(struct tracker *tracker, uint32_t pid, uint32_t tid)
{
    struct tracked_thread *thread = tasks_thread(&tracker->tasks, pid, tid);
    if (!thread) {
        tracker_find_process(tracker, pid);
        thread = tasks_thread(&tracker->tasks, pid, tid);
    }
    if (!thread)
        thread = scan_thread(tracker, pid, tid);
    struct process *process = thread->process;
    if (process->losses_seen != tracker->losses &&
        monotonic_ns() - process->scanned_at_ns >= RESCAN_INTERVAL_NS)
        scan_mappings(tracker, process, tid);
    return thread;
}

static uint64_t mapping_key(const struct mapping_event *mapping)
{
    const uint64_t fields[] = {mapping->tid, mapping->start, mapping->inode, mapping->clock_ns};
    return hash_bytes(fields, sizeof(fields));
}

void tracker_foresee_mapping(struct tracker *tracker, const struct mapping_event *mapping)
{
    id_map_set(&tracker->foreseen, mapping_key(mapping), module_of(tracker, mapping));
}

void tracker_on_mapping(struct tracker *tracker, const struct mapping_event *mapping)
{
    const uint64_t key = mapping_key(mapping);
    uint32_t module = id_map_get(&tracker->foreseen, key);
    id_map_remove(&tracker->foreseen, key);
    if (!module)
        module = module_of(tracker, mapping);
    struct process *process = tracker_find_process(tracker, mapping->pid);
    process->awaits_program = false;
    add_mapping(tracker, process, mapping, module);
}

void tracker_on_unseen_mapping(struct tracker *tracker, uint32_t pid, uint32_t tid,
                               uint64_t clock_ns)
{
    struct process *process = tracker_find_process(tracker, pid);
    if (process->scanned_at_ns <= clock_ns)
        scan_mappings(tracker, process, tid);
}

/* A process that is followed from its start need not be scanned. */
static struct process *start_process(struct tracker *tracker, uint32_t pid, const char *name)
{
    tasks_remove_process(&tracker->tasks, pid);
    struct process *process = tasks_add_thread(&tracker->tasks, pid, pid, name)->process;
    process->losses_seen = tracker->losses;
    return process;
}

void tracker_on_name(struct tracker *tracker, uint32_t pid, uint32_t tid, const char *name,
                     bool exec)
{
    if (exec)
        start_process(tracker, pid, name)->awaits_program = true;
    else
        tasks_rename(&tracker->tasks, tracker_find_thread(tracker, pid, tid), name);
}

void tracker_renew_thread(struct tracker *tracker, uint32_t pid, uint32_t tid)
{
    tracker_find_thread(tracker, pid, tid)->segment = 0;
}

void tracker_on_fork(struct tracker *tracker, uint32_t pid, uint32_t tid, uint32_t parent_pid,
                     uint32_t parent_tid)
{
    const struct tracked_thread parent = *tracker_find_thread(tracker, parent_pid, parent_tid);
    if (pid == tid && pid != parent_pid) {
        struct address_map inherited = {0};
        address_map_copy(&inherited, &parent.process->map);
        const struct process forked = *parent.process;
        struct process *child = start_process(tracker, pid, parent.name);
        child->map = inherited;
        child->python_module = forked.python_module;
        child->has_trampolines = forked.has_trampolines;
        child->runtime = forked.runtime;
        return;
    }
    struct tracked_thread *known = tasks_thread(&tracker->tasks, pid, tid);
    if (known && known->scanned && !known->exited)
        known->scanned = false;
    else
        tasks_add_thread(&tracker->tasks, pid, tid, parent.name);
}

void tracker_on_exit(struct tracker *tracker, uint32_t pid, uint32_t tid)
{
    struct tracked_thread *thread = tasks_thread(&tracker->tasks, pid, tid);
    if (thread)
        tasks_end_thread(&tracker->tasks, thread);
}

void tracker_on_lost(struct tracker *tracker)
{
    tracker->losses++;
}

bool tracker_knows_process(const struct tracker *tracker, uint32_t pid)
{
    return tasks_process(&tracker->tasks, pid) != NULL;
}

const char *tracker_unloaded_program(const struct tracker *tracker, uint32_t pid)
{
    const struct process *process = tasks_process(&tracker->tasks, pid);
    return process && process->awaits_program && process->losses_seen == tracker->losses
               ? process->name
               : NULL;
}

uint32_t tracker_thread(struct tracker *tracker, uint32_t pid, uint32_t tid)
{
    return tasks_thread_id(&tracker->tasks, tracker_find_thread(tracker, pid, tid));
}

uint32_t tracker_carry_thread(struct tracker *tracker, uint32_t thread)
{
    return tasks_carry_thread(&tracker->tasks, thread);
}

uint32_t tracker_carry_stack(struct tracker *tracker, uint32_t stack)
{
    return builder_carry_stack(tracker->builder, stack);
}

const struct segment_history *tracker_history(const struct tracker *tracker)
{
    return builder_history(tracker->builder);
}

void tracker_each_thread(struct tracker *tracker, thread_visitor *visit, void *context)
{
    /* The visitor may ask about threads, which can add some. */
    AUTO_VECTOR u64_vector alive = {0};
    size_t position = 0;
    for (const struct tracked_thread *thread;
         (thread = tasks_next_thread(&tracker->tasks, &position));)
        if (!thread->exited)
            vector_push(&alive, key_pair(thread->process->pid, thread->tid));
    VECTOR_EACH (pair, &alive)
        visit(context, (uint32_t)(*pair >> 32), (uint32_t)*pair);
}

void tracker_list_mapped_modules(const struct tracker *tracker, struct id_map *modules)
{
    CLEANUP(id_map_deinit) struct id_map listed = {0};
    size_t position = 0;
    for (const struct tracked_thread *thread;
         (thread = tasks_next_thread(&tracker->tasks, &position));)
        if (!thread->exited &&
            id_map_intern(&listed, thread->process->pid, thread->serial) == thread->serial)
            VECTOR_EACH (mapping, &thread->process->map.mappings)
                id_map_set(modules, mapping->module, true);
}

uint32_t tracker_address_space(struct tracker *tracker, uint32_t pid)
{
    return tracker_find_process(tracker, pid)->address_space;
}

uint32_t tracker_module_count(const struct tracker *tracker)
{
    return builder_module_count(tracker->builder);
}

struct elf_file *tracker_module_file(struct tracker *tracker, uint32_t module)
{
    if (!module || module > tracker_module_count(tracker))
        return NULL;
    return builder_module(tracker->builder, module)->file;
}
