/* The tracker's life, and the events that change threads and mappings. */
#include "common/stacks/tracker_state.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/stacks/proc_text.h"

#include <dirent.h>
#include <linux/perf_event.h>

#define RESCAN_INTERVAL_NS NS_PER_S
#define UNKNOWN_NAME "[unknown]"

struct tracker *tracker_create(struct writer *writer, struct namer *namer,
                               enum call_graph call_graph)
{
    AUTO_FREE char *chain_limit = file_read_text("/proc/sys/kernel/perf_event_max_stack");
    struct tracker *tracker = NEW(struct tracker);
    tracker->call_graph = call_graph;
    tracker->tasks.writer = writer;
    tracker->modules = (struct modules){.writer = writer, .namer = namer};
    tracker->sites.modules = &tracker->modules;
    tracker->tree = (struct stack_tree){writer, STACK_GENERATION_LIMIT};
    tracker->kernel_chain_limit =
        chain_limit ? (uint32_t)strtoul(chain_limit, NULL, 10) : PERF_MAX_STACK_DEPTH;
    return tracker;
}

void tracker_destroy(struct tracker *tracker)
{
    if (!tracker)
        return;
    vector_deinit(&tracker->walked);
    vector_deinit(&tracker->frames);
    vector_deinit(&tracker->places);
    stitcher_deinit(&tracker->stitcher);
    stack_tree_deinit(&tracker->tree);
    sites_deinit(&tracker->sites);
    id_map_deinit(&tracker->foreseen);
    modules_deinit(&tracker->modules);
    tasks_deinit(&tracker->tasks);
    free(tracker);
}

uint32_t tracker_generated_module(struct tracker *tracker, struct process *process, uint32_t tid)
{
    if (!process->generated_module)
        process->generated_module = modules_add_generated(&tracker->modules, process->pid, tid);
    return process->generated_module;
}

static void add_mapping(struct tracker *tracker, struct process *process,
                        const struct mapping_event *event, uint32_t module)
{
    if (module == GENERATED_CODE) /* while the process is there to ask about its namespaces */
        tracker_generated_module(tracker, process, event->tid);
    address_map_insert(&process->map, (struct mapping){event->start, event->start + event->size,
                                                       event->file_offset, module});
}

/* False if the thread shows no mappings, as a leader that has exited does not. */
static bool scan_mappings(struct tracker *tracker, struct process *process, uint32_t tid)
{
    process->scanned_at_ns = monotonic_ns();
    process->losses_seen = tracker->losses;
    AUTO_FREE char *text = file_read_text("/proc/%u/task/%u/maps", process->pid, tid);
    if (!text || !*text)
        return false;
    char *rest = text;
    for (char *line; (line = strsep(&rest, "\n"));) {
        struct mapping_event event = {.pid = process->pid, .tid = tid};
        if (proc_parse_mapping(line, &event))
            add_mapping(tracker, process, &event, modules_of_mapping(&tracker->modules, &event));
    }
    return true;
}

static struct tracked_thread *scan_thread(struct tracker *tracker, uint32_t pid, uint32_t tid)
{
    AUTO_FREE char *name = file_read_text("/proc/%u/task/%u/comm", pid, tid);
    const struct process *process = tasks_process(&tracker->tasks, pid);
    const char *fallback = pid == 0 ? "swapper" : process ? process->name : UNKNOWN_NAME;
    struct tracked_thread *thread =
        tasks_add_thread(&tracker->tasks, pid, tid, name ? name : fallback);
    thread->scanned = true;
    if (!name)
        tasks_end_thread(&tracker->tasks, thread);
    return thread;
}

void tracker_scan_process(struct tracker *tracker, uint32_t pid)
{
    struct tracked_thread *leader = tasks_thread(&tracker->tasks, pid, pid);
    if (!leader)
        leader = scan_thread(tracker, pid, pid);
    bool has_mappings = scan_mappings(tracker, leader->process, pid);

    AUTO_FREE char *path = string_format("/proc/%u/task", pid);
    DIR *directory = opendir(path);
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        const uint32_t tid = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (!tid || tid == pid)
            continue;
        const struct tracked_thread *thread = tasks_thread(&tracker->tasks, pid, tid);
        if (!thread)
            thread = scan_thread(tracker, pid, tid);
        has_mappings = has_mappings || scan_mappings(tracker, thread->process, tid);
    }
    if (directory)
        closedir(directory);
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
    id_map_set(&tracker->foreseen, mapping_key(mapping),
               modules_of_mapping(&tracker->modules, mapping));
}

void tracker_on_mapping(struct tracker *tracker, const struct mapping_event *mapping)
{
    const uint64_t key = mapping_key(mapping);
    uint32_t module = id_map_get(&tracker->foreseen, key);
    id_map_remove(&tracker->foreseen, key);
    if (!module)
        module = modules_of_mapping(&tracker->modules, mapping);
    add_mapping(tracker, tracker_find_process(tracker, mapping->pid), mapping, module);
}

/* A process that is followed from its start has no need of /proc. */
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
        start_process(tracker, pid, name);
    else
        tasks_rename(&tracker->tasks, tracker_find_thread(tracker, pid, tid), name);
}

void tracker_on_fork(struct tracker *tracker, uint32_t pid, uint32_t tid, uint32_t parent_pid,
                     uint32_t parent_tid)
{
    const struct tracked_thread parent = *tracker_find_thread(tracker, parent_pid, parent_tid);
    if (pid == tid && pid != parent_pid) {
        struct address_map inherited = {0};
        address_map_copy(&inherited, &parent.process->map);
        start_process(tracker, pid, parent.name)->map = inherited;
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

uint32_t tracker_thread(struct tracker *tracker, uint32_t pid, uint32_t tid)
{
    return tasks_thread_id(&tracker->tasks, tracker_find_thread(tracker, pid, tid));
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

uint32_t tracker_address_space(struct tracker *tracker, uint32_t pid)
{
    return tracker_find_process(tracker, pid)->address_space;
}

uint32_t tracker_module_count(const struct tracker *tracker)
{
    return (uint32_t)tracker->modules.all.count;
}

struct elf_file *tracker_module_file(struct tracker *tracker, uint32_t module)
{
    if (!module || module > tracker_module_count(tracker))
        return NULL;
    return modules_get(&tracker->modules, module)->file;
}
