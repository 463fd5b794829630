#include "record/preload/state.h"

#include "record/preload/free_mutex.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#ifndef MADV_WIPEONFORK
#define MADV_WIPEONFORK 18
#endif
#define NO_PID UINT32_MAX

struct shared_header *shared;
uint64_t clock_cost_ns;
struct process_state process;
THREAD_LOCAL struct thread_state self = {.pid = NO_PID, .recorded_pid = NO_PID};

static enum {
    UNATTACHED,
    ATTACHING,
    ATTACHED
} attachment;

static struct shared_header *map_segment(const char *variable)
{
    char *rest;
    const int id = (int)strtol(variable, &rest, 10);
    struct shmid_ds status;
    if (*rest != ':' || shmctl(id, IPC_STAT, &status) != 0 || status.shm_segsz < HEADER_BYTES)
        return NULL;
    struct shared_header *header = shmat(id, NULL, 0);
    if (header == MAP_FAILED)
        return NULL;
    if (header->cookie != (strtoull(rest + 1, NULL, 16) ^ SHARED_LAYOUT)) {
        shmdt(header);
        return NULL;
    }
    /* Unused slots stay out of core dumps, and out of the reach of mlockall(). */
    madvise(header, status.shm_segsz, MADV_DONTDUMP);
    mprotect(shared_slot_at(header, 0), status.shm_segsz - HEADER_BYTES, PROT_NONE);
    return header;
}

static uint64_t measure_clock_cost_ns(void)
{
    uint64_t least_ns = UINT64_MAX;
    for (int i = 0; i < 16; i++) {
        const uint64_t before_ns = monotonic_ns();
        const uint64_t cost_ns = monotonic_ns() - before_ns;
        least_ns = MIN(least_ns, cost_ns);
    }
    return least_ns;
}

static void forget_parent(void)
{
    memset(&process, 0, sizeof(process));
}

/* False while another call is at it, perhaps further up this very stack. */
static bool attach(void)
{
    __typeof__(attachment) seen = UNATTACHED;
    if (!__atomic_compare_exchange_n(&attachment, &seen, ATTACHING, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_ACQUIRE))
        return seen == ATTACHED;
    const char *variable = getenv(SHARED_VARIABLE);
    shared = variable ? map_segment(variable) : NULL;
    if (shared) {
        __atomic_fetch_add(&shared->processes, 1, __ATOMIC_RELAXED);
        clock_cost_ns = measure_clock_cost_ns();
        /* The kernel's way also covers _Fork(), clone() and other libraries' fork handlers. */
        if (madvise(&process, sizeof(process), MADV_WIPEONFORK) != 0)
            pthread_atfork(NULL, NULL, forget_parent);
    }
    STORE_RELEASE(attachment, ATTACHED);
    return true;
}

/* glibc exports no stat() before 2.33. */
static bool is_in_other_namespace(void)
{
    struct stat status;
    return syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &status, 0) == 0 &&
           status.st_ino != shared->pid_namespace;
}

static void join_process(uint32_t pid)
{
    if (shared && shared->pid_namespace && is_in_other_namespace()) {
        process.foreign = true;
        __atomic_fetch_add(&shared->foreign_processes, 1, __ATOMIC_RELAXED);
    }
    STORE_RELEASE(process.pid, pid);
}

static struct shared_slot *claim_slot(uint32_t pid, uint32_t tid)
{
    for (size_t i = 0; i < shared->slot_count; i++) {
        struct slot_owner *owner = &shared->owners[i];
        uint32_t vacant = 0;
        if (LOAD(owner->tid) || !__atomic_compare_exchange_n(&owner->tid, &vacant, tid, false,
                                                             __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            continue;
        owner->pid = pid;
        STORE_RELEASE(owner->claimed_ns, monotonic_ns());
        struct shared_slot *slot = shared_slot_at(shared, i);
        if (mprotect(slot, SLOT_BYTES, PROT_READ | PROT_WRITE) == 0)
            return slot;
        break;
    }
    __atomic_fetch_add(&shared->threads_without_slot, 1, __ATOMIC_RELAXED);
    return NULL;
}

static void join_thread(void)
{
    const uint32_t pid = (uint32_t)getpid();
    if (!LOAD_ACQUIRE(process.pid))
        join_process(pid);
    if (LOAD(process.pid) != pid) /* a child of vfork(), in its parent's memory */
        return;
    const uint32_t tid = (uint32_t)syscall(SYS_gettid);
    const uint64_t now_ns = monotonic_ns(); /* so that no serial of the slot's last owner recurs */
    self = (struct thread_state){
        .pid = pid, .recorded_pid = NO_PID, .tid = tid, .page_serial = now_ns, .random = now_ns};
    if (shared && !process.foreign)
        self.slot = claim_slot(pid, tid);
    if (!self.slot || !real_functions_are_known())
        return;
    self.mutex_owner = free_mutex_owner();
    STORE_RELEASE(self.recorded_pid, pid);
}

struct shared_slot *thread_join(void)
{
    const int saved_errno = errno;
    self.slot = NULL;
    if (attach())
        join_thread();
    errno = saved_errno;
    return self.slot;
}

/* Early, before the program can clear its environment or give up its user. */
__attribute__((constructor)) static void start(void)
{
    const int saved_errno = errno;
    if (real_functions_are_known())
        free_mutex_check();
    if (attach() && !LOAD(process.pid))
        join_process((uint32_t)getpid());
    errno = saved_errno;
}
