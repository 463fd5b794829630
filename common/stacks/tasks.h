/* The threads and processes that exist at the moment of the event in hand. */
#pragma once

#include "common/base/id_map.h"
#include "common/builder/builder.h"
#include "common/stacks/address_map.h"

#define TASK_NAME_BYTES 256 /* a runtime knows longer names than the kernel */
/* A thread is still sampled for a moment after its exit, so this many of the last stay known. */
#define EXITED_THREADS_KEPT 512

struct process {
    uint32_t pid;
    char name[TASK_NAME_BYTES];
    uint32_t thread_count;
    uint32_t address_space;
    struct address_map map;
    uint32_t generated_module;         /* or 0 */
    uint32_t python_module;            /* or 0 */
    bool has_trampolines;              /* of python -X perf */
    const struct jit_runtime *runtime; /* or NULL, like the next */
    struct dump_follower *follower;
    bool loading;           /* not yet seen in its own code, so it may be inside execve */
    bool awaits_program;    /* no mapping has been announced since its exec */
    uint64_t scanned_at_ns; /* when its mappings were last scanned, or were whole */
    uint64_t losses_seen;
};

struct tracked_thread {
    uint32_t tid;
    struct process *process;
    char name[TASK_NAME_BYTES];
    uint32_t id;      /* in the file; 0 until it is needed */
    uint32_t segment; /* in which that id holds */
    uint32_t past_id; /* in the segment before that one; or 0 */
    uint32_t serial;  /* changes with an exec, and is never another thread's */
    bool exited;
    bool scanned; /* by the finder, so that its fork may be yet to come */
};

/* Numbered slots that own what they point to. */
struct task_table {
    VECTOR(void *) slots;
    u32_vector free_slots;
    struct id_map by_key;
};

/* Fill in the builder, and leave the rest zero. */
struct tasks {
    struct builder *builder;
    struct task_table threads, processes;
    uint32_t last_serial;
    uint32_t exited[EXITED_THREADS_KEPT]; /* a ring of tids */
    size_t exit_count;
    uint32_t carried_segment;
    struct id_map
        carried; /* threads that are gone, from their ids in the segment before that one */
};

void tasks_deinit(struct tasks *tasks);

/* NULL if unknown. The result is good until the next call that adds or ends a thread. */
struct process *tasks_process(const struct tasks *tasks, uint32_t pid);
struct tracked_thread *tasks_thread(const struct tasks *tasks, uint32_t pid, uint32_t tid);

/* Replaces any thread of that tid, and adds the process if it is unknown. */
struct tracked_thread *tasks_add_thread(struct tasks *tasks, uint32_t pid, uint32_t tid,
                                        const char *name);
/* Forgets a process and its threads, as when its pid is reused. */
void tasks_remove_process(struct tasks *tasks, uint32_t pid);
void tasks_end_thread(struct tasks *tasks, struct tracked_thread *thread);
void tasks_rename(struct tasks *tasks, struct tracked_thread *thread, const char *name);

/* The thread's id in the file, where it is defined now if it was not yet. */
uint32_t tasks_thread_id(struct tasks *tasks, struct tracked_thread *thread);
/* The same, of the thread that had this id in the segment before. */
uint32_t tasks_carry_thread(struct tasks *tasks, uint32_t past_id);

/* The next known thread, or NULL. Start with *position at 0. Threads may be removed meanwhile. */
struct tracked_thread *tasks_next_thread(const struct tasks *tasks, size_t *position);
