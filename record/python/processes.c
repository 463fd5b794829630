#include "record/python/processes.h"

static void destroy_process(struct python_process *process)
{
    if (process->has_opened)
        live_memory_deinit(&process->memory);
    python_guesser_deinit(&process->guesser);
    error_destroy(process->unwalked);
    error_destroy(process->unreadable);
    free(process);
}

void python_processes_deinit(struct python_processes *processes)
{
    VECTOR_EACH (process, &processes->list)
        destroy_process(*process);
    vector_deinit(&processes->list);
    id_map_deinit(&processes->by_pid);
    python_walker_destroy(processes->walker);
    error_destroy(processes->without_walker);
}

void python_processes_expect(struct python_processes *processes)
{
    if (!processes->walker && !processes->without_walker)
        processes->without_walker =
            python_walker_create(processes->roster, processes->walker_options, &processes->walker);
}

void python_processes_end(struct python_processes *processes, uint32_t pid)
{
    if (processes->walker)
        python_walker_remove(processes->walker, pid);
    const uint32_t number = id_map_get(&processes->by_pid, pid);
    if (!number)
        return;
    struct python_process *last = processes->list.items[--processes->list.count];
    id_map_set(&processes->by_pid, last->pid, number);
    id_map_remove(&processes->by_pid, pid);
    destroy_process(processes->list.items[number - 1]);
    processes->list.items[number - 1] = last;
}

static struct python_process *add_process(struct python_processes *processes, uint32_t pid,
                                          const struct python_library *library, uint64_t bias)
{
    struct python_process *process = NEW(struct python_process);
    *process = (struct python_process){
        pid, tracker_address_space(processes->libraries->tracker, pid), library, library->runtime};
    process->runtime.address += bias;
    process->runtime.code_type += bias;
    if (!library->problem)
        python_processes_expect(processes);
    if (processes->walker && !library->problem)
        process->unwalked = python_walker_add(processes->walker, pid, &process->runtime);
    vector_push(&processes->list, process);
    id_map_set(&processes->by_pid, pid, (uint32_t)processes->list.count);
    return process;
}

/* A program's own interpreter hides that of a library which an extension brought along. */
static const struct python_library *find_library(const struct python_libraries *libraries,
                                                 uint32_t pid, uint64_t *bias)
{
    const struct python_library *found = NULL;
    VECTOR_EACH (library, &libraries->list)
        if ((!found || (*library)->file->is_program) &&
            tracker_load_bias(libraries->tracker, pid, (*library)->module, bias))
            found = *library;
    return found;
}

struct python_process *python_processes_find(struct python_processes *processes, uint32_t pid)
{
    struct python_libraries *libraries = processes->libraries;
    python_libraries_update(libraries);
    if (!libraries->list.count)
        return NULL;
    const uint32_t number = id_map_get(&processes->by_pid, pid);
    struct python_process *known = number ? processes->list.items[number - 1] : NULL;
    if (known && known->address_space == tracker_address_space(libraries->tracker, pid))
        return known;
    if (known)
        python_processes_end(processes, pid);
    uint64_t bias = 0;
    const struct python_library *library = find_library(libraries, pid, &bias);
    return library ? add_process(processes, pid, library, bias) : NULL;
}

bool python_process_open(struct python_process *process)
{
    if (!process->has_opened)
        process->unreadable = live_memory_init(&process->memory, process->pid);
    process->has_opened = true;
    return !process->unreadable;
}
