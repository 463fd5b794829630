#include "record/runtime/preload/runtime.h"

#include "record/runtime/preload/mapping.h"
#include "record/runtime/preload/side_stack.h"
#include "record/runtime/preload/unwinder_imports.h"

#include <errno.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#ifndef MADV_WIPEONFORK
#define MADV_WIPEONFORK 18
#endif

#pragma weak gnu_get_libc_version
/* What glibc's pthread_atfork() calls. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *module) __attribute__((weak));

struct channel_header *runtime_channel;
struct runtime_process runtime_process;

/* What this process has mapped for each slot. The slot's next owner takes it over. */
static struct slot_memory {
    struct channel_slot *slot;
    void *side_stack;
} slot_memories[SLOT_LIMIT];

static enum {
    UNATTACHED,
    ATTACHING,
    ATTACHED
} attachment;
static bool needs_fork_handler;

static void forget_parent(void)
{
    memset(&runtime_process, 0, sizeof(runtime_process));
    if (runtime_client.process_state)
        memset(runtime_client.process_state, 0, runtime_client.process_state_bytes);
}

/* From Linux 4.14. It also covers _Fork(), clone() and other libraries' fork handlers. */
static bool wipe_on_fork(void *pages, size_t size)
{
    return SYSTEM_CALL(madvise, (long)pages, size, MADV_WIPEONFORK) == 0;
}

/* Under another C library the wrappers cannot know what they are handed, so they stand aside. */
static void open_channel(void)
{
    runtime_channel = gnu_get_libc_version ? mapping_open(&runtime_client.layout) : NULL;
    if (!runtime_channel)
        return;
    __atomic_fetch_add(&runtime_channel->processes, 1, __ATOMIC_RELAXED);
    system_find_clock();
    needs_fork_handler =
        !wipe_on_fork(&runtime_process, sizeof(runtime_process)) ||
        !wipe_on_fork(runtime_client.process_state, runtime_client.process_state_bytes);
}

/* False while another call is at it, perhaps further up this very stack. */
static bool attach(void)
{
    __typeof__(attachment) seen = UNATTACHED;
    if (!__atomic_compare_exchange_n(&attachment, &seen, ATTACHING, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_ACQUIRE))
        return seen == ATTACHED;
    open_channel();
    STORE_RELEASE(attachment, ATTACHED);
    return true;
}

static OUT_OF_LINE bool is_in_other_namespace(void)
{
    struct stat status = {0};
    return SYSTEM_CALL(newfstatat, AT_FDCWD, (long)"/proc/self/ns/pid", (long)&status) == 0 &&
           status.st_ino != runtime_channel->pid_namespace;
}

static void join_process(uint32_t pid)
{
    if (runtime_channel && runtime_channel->pid_namespace && is_in_other_namespace()) {
        runtime_process.foreign = true;
        __atomic_fetch_add(&runtime_channel->foreign_processes, 1, __ATOMIC_RELAXED);
    }
    STORE_RELEASE(runtime_process.pid, pid);
}

/* Its index, or SLOT_LIMIT. */
static size_t claim_slot(uint32_t pid, uint32_t tid)
{
    const size_t count = LOAD(runtime_channel->slot_count);
    for (size_t i = 0; i < MIN(count, SLOT_LIMIT); i++) {
        struct slot_owner *owner = &runtime_channel->owners[i];
        uint32_t vacant = 0;
        if (LOAD(owner->tid) || !__atomic_compare_exchange_n(&owner->tid, &vacant, tid, false,
                                                             __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            continue;
        owner->pid = pid;
        STORE_RELEASE(owner->claimed_ns, system_now_ns());
        return i;
    }
    return SLOT_LIMIT;
}

/* NULL, and counted for krecord to tell, if the thread cannot be recorded. */
static const struct slot_memory *take_slot(uint32_t pid, uint32_t tid)
{
    const size_t index = claim_slot(pid, tid);
    if (index == SLOT_LIMIT) {
        __atomic_fetch_add(&runtime_channel->threads_without_slot, 1, __ATOMIC_RELAXED);
        return NULL;
    }
    struct slot_memory *memory = &slot_memories[index];
    if (!memory->slot)
        memory->slot = mapping_slot(&runtime_client.layout, runtime_channel, index);
    if (memory->slot && !memory->side_stack)
        memory->side_stack = side_stack_create();
    if (memory->side_stack)
        return memory;
    __atomic_fetch_add(&runtime_channel->threads_without_room, 1, __ATOMIC_RELAXED);
    return NULL;
}

static void join_thread(struct runtime_thread *thread)
{
    const uint32_t pid = (uint32_t)SYSTEM_CALL(getpid, 0);
    if (!LOAD_ACQUIRE(runtime_process.pid))
        join_process(pid);
    if (LOAD(runtime_process.pid) != pid) /* a child of vfork(), in its parent's memory */
        return;
    thread->tid = (uint32_t)SYSTEM_CALL(gettid, 0);
    thread->stack_count = 0;
    thread->next_unwind_ns = 0;
    const struct slot_memory *memory =
        runtime_channel && !runtime_process.foreign ? take_slot(pid, thread->tid) : NULL;
    const bool ready =
        memory && (!runtime_client.prepare_thread || runtime_client.prepare_thread());
    if (memory) {
        thread->page_serial = system_now_ns(); /* so that none of the slot's last owner recurs */
        thread->side_stack = memory->side_stack;
        thread->slot = memory->slot;
    }
    STORE_RELEASE(thread->pid, pid);
    STORE_RELEASE(thread->ready_pid, ready ? pid : NO_PID);
}

struct channel_slot *runtime_join(struct runtime_thread *thread)
{
    if (LOAD(thread->joining))
        return NULL;
    STORE(thread->joining, true);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (thread->pid != LOAD(runtime_process.pid)) { /* or else a signal handler came first */
        thread->slot = NULL;
        if (attach())
            join_thread(thread);
    }
    STORE_RELEASE(thread->joining, false);
    return thread->slot;
}

THREAD_LOCAL volatile bool runtime_is_looking;

bool runtime_look_up(void (*look_up)(void))
{
    if (runtime_is_looking)
        return false;
    const int saved_errno = errno;
    runtime_is_looking = true;
    look_up();
    dlerror();
    runtime_is_looking = false;
    errno = saved_errno;
    return true;
}

/* Early, before the program can clear its environment or give up its user. */
__attribute__((constructor)) static void start(void)
{
    if (attach() && !LOAD(runtime_process.pid))
        join_process((uint32_t)SYSTEM_CALL(getpid, 0));
    if (runtime_channel)
        runtime_look_up(unwinder_look_up);
    if (needs_fork_handler) /* which allocates, so could not be done on the way from a wrapper */
        __register_atfork(NULL, NULL, forget_parent, NULL);
}
