#include "record/heap/preload/state.h"

#include "record/heap/preload/real.h"

#include <sys/mman.h>

#ifndef MADV_WIPEONFORK
#define MADV_WIPEONFORK 18
#endif

#define SPINS 200
#define NAP_NS 50000
#define NAP_LIMIT 40000 /* some seconds' worth */

THREAD_LOCAL struct heap_thread heap_self = {.runtime = RUNTIME_THREAD_INIT};
struct heap_settings heap_settings;
struct heap_process heap_process;
const char *heap_single_threaded = "";

static bool prepare_thread(void)
{
    const uint32_t rank = __atomic_fetch_add(&heap_process.thread_count, 1, __ATOMIC_RELAXED);
    heap_self.shown_tid = rank < LEDGER_THREAD_LIMIT ? heap_self.runtime.tid : 0;
    heap_self.last_depth = 0;
    heap_self.knows_recent = false;
    heap_self.random ^= (uint64_t)heap_self.runtime.tid << 32; /* or children would sample alike */
    return true;
}

const struct runtime_client runtime_client = {
    .layout = HEAP_LAYOUT,
    .process_state = &heap_process,
    .process_state_bytes = sizeof(heap_process),
    .prepare_thread = prepare_thread,
};

bool heap_settle(void)
{
    if (LOAD_ACQUIRE(heap_settings.known))
        return true;
    if (!real_find())
        return false;
    runtime_slot(&heap_self.runtime);
    if (heap_self.runtime.pid == NO_PID)
        return false;
    if (runtime_channel) {
        heap_settings.counts_blocks = LOAD(heap_header()->counts_blocks);
        heap_settings.interval_bytes = LOAD(heap_header()->interval_bytes);
        heap_settings.is_exact = heap_settings.counts_blocks && !heap_settings.interval_bytes;
    }
    heap_settings.first_pid = heap_self.runtime.pid;
    STORE_RELEASE(heap_settings.known, true);
    return true;
}

void heap_flag(uint32_t flag)
{
    struct ledger_head *head = LOAD_ACQUIRE(heap_process.head);
    if (head)
        __atomic_fetch_or(&head->flags, flag, __ATOMIC_RELEASE);
}

static bool try_lock(uint32_t *lock)
{
    return !LOAD(*lock) && !__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE);
}

bool heap_await_lock(uint32_t *lock)
{
    static const struct timespec nap = {.tv_nsec = NAP_NS};
    for (size_t i = 0; i < SPINS; i++)
        if (try_lock(lock))
            return true;
    for (size_t naps = 0; naps < NAP_LIMIT && !LOAD(heap_process.stuck);
         naps += !LOAD(heap_process.scanning)) {
        SYSTEM_CALL(clock_nanosleep, CLOCK_MONOTONIC, 0, (long)&nap);
        if (try_lock(lock))
            return true;
    }
    STORE(heap_process.stuck, true);
    heap_flag(LEDGER_MISSED);
    return false;
}

void *heap_map(size_t size)
{
    void *memory = mapped_or_null(
        SYSTEM_CALL(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1));
    if (memory)
        SYSTEM_CALL(madvise, (long)memory, size, MADV_WIPEONFORK);
    return memory;
}

void heap_unmap(void *memory, size_t size)
{
    if (memory)
        SYSTEM_CALL(munmap, (long)memory, size);
}
