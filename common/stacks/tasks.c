#include "common/stacks/tasks.h"

#include "common/base/text.h"
#include "common/format/records.h"
#include "common/stacks/generated_code.h"

#include <stdio.h>

#define KERNEL_NAME_LENGTH 15
#define IDLE_TID 0 /* /proc does not show it, but it never ends */

static void *table_get(const struct task_table *table, uint32_t key)
{
    const uint32_t slot = id_map_get(&table->by_key, key);
    return slot ? table->slots.items[slot - 1] : NULL;
}

static void table_add(struct task_table *table, uint32_t key, void *item)
{
    if (!table->free_slots.count) {
        vector_push(&table->slots, NULL);
        vector_push(&table->free_slots, (uint32_t)table->slots.count);
    }
    const uint32_t slot = table->free_slots.items[--table->free_slots.count];
    table->slots.items[slot - 1] = item;
    id_map_set(&table->by_key, key, slot);
}

static void table_remove(struct task_table *table, uint32_t key)
{
    const uint32_t slot = id_map_get(&table->by_key, key);
    free(TAKE(table->slots.items[slot - 1]));
    vector_push(&table->free_slots, slot);
    id_map_remove(&table->by_key, key);
}

static void table_deinit(struct task_table *table)
{
    vector_deinit(&table->slots);
    vector_deinit(&table->free_slots);
    id_map_deinit(&table->by_key);
}

struct tracked_thread *tasks_next_thread(const struct tasks *tasks, size_t *position)
{
    struct tracked_thread *thread = NULL;
    while (!thread && *position < tasks->threads.slots.count)
        thread = tasks->threads.slots.items[(*position)++];
    return thread;
}

/* A process lasts as long as any of its threads is known. */
static void remove_thread(struct tasks *tasks, struct tracked_thread *thread)
{
    struct process *process = thread->process;
    table_remove(&tasks->threads, thread->tid);
    if (--process->thread_count == 0) {
        if (process->generated_module)
            builder_release_module(tasks->builder, process->generated_module);
        dump_follower_destroy(process->follower);
        address_map_deinit(&process->map);
        table_remove(&tasks->processes, process->pid);
    }
}

void tasks_deinit(struct tasks *tasks)
{
    id_map_deinit(&tasks->carried);
    size_t position = 0;
    for (struct tracked_thread *thread; (thread = tasks_next_thread(tasks, &position));)
        remove_thread(tasks, thread);
    table_deinit(&tasks->threads);
    table_deinit(&tasks->processes);
}

struct process *tasks_process(const struct tasks *tasks, uint32_t pid)
{
    return table_get(&tasks->processes, pid);
}

struct tracked_thread *tasks_thread(const struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    struct tracked_thread *thread = table_get(&tasks->threads, tid);
    return thread && thread->process->pid == pid ? thread : NULL;
}

static void set_name(char name[TASK_NAME_BYTES], const char *text)
{
    size_t length = strnlen(text, TASK_NAME_BYTES - 1);
    while (length && (text[length] & 0xc0) == 0x80) /* not within a character */
        length--;
    snprintf(name, TASK_NAME_BYTES, "%.*s", (int)length, text);
}

struct tracked_thread *tasks_add_thread(struct tasks *tasks, uint32_t pid, uint32_t tid,
                                        const char *name)
{
    struct tracked_thread *thread = NEW(struct tracked_thread);
    *thread = (struct tracked_thread){.tid = tid, .serial = ++tasks->last_serial};
    set_name(thread->name, name);
    struct process *process = tasks_process(tasks, pid);
    if (!process) {
        process = NEW(struct process);
        *process = (struct process){.pid = pid, .address_space = thread->serial, .loading = true};
        set_name(process->name, name);
        table_add(&tasks->processes, pid, process);
    }
    thread->process = process;
    process->thread_count++;

    struct tracked_thread *replaced = table_get(&tasks->threads, tid);
    if (replaced)
        remove_thread(tasks, replaced);
    table_add(&tasks->threads, tid, thread);
    return thread;
}

void tasks_remove_process(struct tasks *tasks, uint32_t pid)
{
    struct tracked_thread *leader = tasks_thread(tasks, pid, pid);
    if (leader)
        remove_thread(tasks, leader);
    if (!tasks_process(tasks, pid))
        return;
    size_t position = 0;
    for (struct tracked_thread *thread; (thread = tasks_next_thread(tasks, &position));)
        if (thread->process->pid == pid)
            remove_thread(tasks, thread);
}

void tasks_end_thread(struct tasks *tasks, struct tracked_thread *thread)
{
    if (thread->exited)
        return;
    uint32_t *place = &tasks->exited[tasks->exit_count++ % EXITED_THREADS_KEPT];
    struct tracked_thread *oldest = table_get(&tasks->threads, *place);
    if (oldest && oldest->exited && oldest->tid != IDLE_TID)
        remove_thread(tasks, oldest);
    *place = thread->tid;
    thread->exited = true;
}

static struct thread_record record_of(const struct tracked_thread *thread)
{
    return (struct thread_record){thread->id, thread->process->pid, thread->tid, thread->name,
                                  thread->process->name};
}

static bool has_id(const struct tasks *tasks, const struct tracked_thread *thread)
{
    return thread->segment == builder_segment(tasks->builder);
}

static void write_thread(struct tasks *tasks, const struct tracked_thread *thread)
{
    const struct thread_record record = record_of(thread);
    if (has_id(tasks, thread))
        builder_rename_thread(tasks->builder, record);
}

void tasks_rename(struct tasks *tasks, struct tracked_thread *thread, const char *name)
{
    struct process *process = thread->process;
    /* The kernel's word on a name may come after a runtime has told all of it. */
    if (string_equal(thread->name, name) ||
        (strlen(name) == KERNEL_NAME_LENGTH && string_starts_with(thread->name, name)))
        return;
    set_name(thread->name, name);
    if (thread->tid == process->pid)
        set_name(process->name, name);
    if (thread->tid != process->pid || process->thread_count == 1) {
        write_thread(tasks, thread);
        return;
    }
    size_t position = 0;
    for (struct tracked_thread *sibling; (sibling = tasks_next_thread(tasks, &position));)
        if (sibling->process == process)
            write_thread(tasks, sibling);
}

static uint32_t past_id_of(const struct tasks *tasks, const struct tracked_thread *thread)
{
    if (has_id(tasks, thread))
        return thread->past_id;
    return thread->segment && thread->segment + 1 == builder_segment(tasks->builder) ? thread->id
                                                                                     : 0;
}

uint32_t tasks_thread_id(struct tasks *tasks, struct tracked_thread *thread)
{
    if (!has_id(tasks, thread)) {
        thread->past_id = past_id_of(tasks, thread);
        thread->id = builder_add_thread(tasks->builder, record_of(thread));
        thread->segment = builder_segment(tasks->builder);
    }
    return thread->id;
}

uint32_t tasks_carry_thread(struct tasks *tasks, uint32_t past_id)
{
    const struct thread_record *past = builder_past_thread(tasks->builder, past_id);
    if (!past)
        return 0;
    struct tracked_thread *thread = tasks_thread(tasks, past->pid, past->tid);
    if (thread && past_id_of(tasks, thread) == past_id)
        return tasks_thread_id(tasks, thread);
    if (tasks->carried_segment != builder_segment(tasks->builder))
        id_map_clear(&tasks->carried);
    tasks->carried_segment = builder_segment(tasks->builder);
    if (!id_map_get(&tasks->carried, past_id))
        id_map_set(&tasks->carried, past_id, builder_add_thread(tasks->builder, *past));
    return id_map_get(&tasks->carried, past_id);
}
