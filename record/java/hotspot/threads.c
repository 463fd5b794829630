#include "record/java/hotspot/threads.h"

#define THREAD_LIMIT 65536
#define FIRST_JDK_WITH_THREAD_HANDLES 16

void java_threads_deinit(struct java_threads *threads)
{
    vector_deinit(&threads->addresses);
    id_map_deinit(&threads->by_tid);
}

uint32_t java_thread_tid(const struct hotspot *vm, uint64_t thread)
{
    const uint64_t system = vm_read_named(vm, thread, "JavaThread::_osthread|Thread::_osthread");
    return system ? (uint32_t)vm_read_named(vm, system, "OSThread::_thread_id") : 0;
}

static uint64_t remembered(const struct java_threads *threads, uint32_t tid)
{
    const uint32_t number = id_map_get(&threads->by_tid, tid);
    return number ? threads->addresses.items[number - 1] : 0;
}

static uint32_t remember(struct java_threads *threads, uint64_t thread)
{
    const uint32_t tid = java_thread_tid(threads->vm, thread);
    if (remembered(threads, tid) != thread) {
        vector_push(&threads->addresses, thread);
        id_map_set(&threads->by_tid, tid, (uint32_t)threads->addresses.count);
    }
    return tid;
}

void java_threads_list(const struct hotspot *vm, u64_vector *threads)
{
    const uint64_t list = vm_read_named(vm, 0, "ThreadsSMRSupport::_java_thread_list");
    if (list) {
        const uint64_t length = vm_read_named(vm, list, "ThreadsList::_length");
        vector_resize(threads, MIN(length, THREAD_LIMIT));
        if (!target_read(vm->memory, vm_read_named(vm, list, "ThreadsList::_threads"),
                         threads->items, threads->count * sizeof(uint64_t)))
            threads->count = 0;
        return;
    }
    threads->count = 0;
    for (uint64_t thread = vm_read_named(vm, 0, "Threads::_thread_list");
         thread && threads->count < THREAD_LIMIT;
         thread = vm_read_named(vm, thread, "JavaThread::_next"))
        vector_push(threads, thread);
}

/* Most searches are for a thread that has just started, and from JDK 10 those come last. */
static uint64_t search(struct java_threads *threads, uint32_t tid)
{
    AUTO_VECTOR u64_vector all = {0};
    java_threads_list(threads->vm, &all);
    for (size_t i = all.count; i-- > 0;)
        if (all.items[i] && remember(threads, all.items[i]) == tid)
            return all.items[i];
    return 0;
}

static uint64_t find_thread(struct java_threads *threads, uint32_t tid)
{
    const uint64_t thread = remembered(threads, tid);
    if (thread && java_thread_tid(threads->vm, thread) == tid)
        return thread;
    if (threads->addresses.count > THREAD_LIMIT) {
        threads->addresses.count = 0;
        id_map_clear(&threads->by_tid);
    }
    return search(threads, tid);
}

bool java_threads_know_heap(struct java_threads *threads)
{
    if (!threads->knows_heap)
        threads->knows_heap = java_heap_init(&threads->heap, threads->vm);
    return threads->knows_heap;
}

static uint64_t reference_of(const struct hotspot *vm, uint64_t thread)
{
    const uint64_t stored = thread ? vm_read_named(vm, thread, "JavaThread::_threadObj") : 0;
    return stored && vm->jdk >= FIRST_JDK_WITH_THREAD_HANDLES ? target_word(vm->memory, stored)
                                                              : stored;
}

uint64_t java_thread_object(struct java_threads *threads, uint64_t thread)
{
    const uint64_t reference = reference_of(threads->vm, thread);
    return reference && java_threads_know_heap(threads)
               ? java_heap_resolve(&threads->heap, reference, java_heap_is_instance,
                                   threads->heap.thread_class)
               : 0;
}

bool java_threads_append_name(struct java_threads *threads, uint32_t tid, struct buffer *name)
{
    const uint64_t reference = reference_of(threads->vm, find_thread(threads, tid));
    return reference && java_threads_know_heap(threads) &&
           java_heap_append_thread_name(&threads->heap, reference, name);
}
