#include "record/java/hotspot/threads.h"

#define THREAD_LIMIT 65536
#define FIRST_JDK_WITH_THREAD_HANDLES 16

void java_threads_deinit(struct java_threads *threads)
{
    vector_deinit(&threads->addresses);
    id_map_deinit(&threads->by_tid);
}

static uint32_t tid_of(const struct hotspot *vm, uint64_t thread)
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
    const uint32_t tid = tid_of(threads->vm, thread);
    if (remembered(threads, tid) != thread) {
        vector_push(&threads->addresses, thread);
        id_map_set(&threads->by_tid, tid, (uint32_t)threads->addresses.count);
    }
    return tid;
}

/* The newest come first, as most searches are for a thread that has just started. */
static uint64_t search(struct java_threads *threads, uint32_t tid)
{
    const struct hotspot *vm = threads->vm;
    const uint64_t list = vm_read_named(vm, 0, "ThreadsSMRSupport::_java_thread_list");
    const uint64_t array = vm_read_named(vm, list, "ThreadsList::_threads");
    uint64_t left = list ? vm_read_named(vm, list, "ThreadsList::_length") : THREAD_LIMIT;
    uint64_t thread = 0;
    for (left = MIN(left, THREAD_LIMIT); left-- > 0;) {
        thread = list ? target_word(vm->memory, array + left * sizeof(uint64_t))
                      : vm_read_named(vm, thread,
                                      thread ? "JavaThread::_next" : "Threads::_thread_list");
        if (!thread || remember(threads, thread) == tid)
            return thread;
    }
    return 0;
}

static uint64_t find_thread(struct java_threads *threads, uint32_t tid)
{
    const uint64_t thread = remembered(threads, tid);
    if (thread && tid_of(threads->vm, thread) == tid)
        return thread;
    if (threads->addresses.count > THREAD_LIMIT) {
        threads->addresses.count = 0;
        id_map_clear(&threads->by_tid);
    }
    return search(threads, tid);
}

bool java_threads_append_name(struct java_threads *threads, uint32_t tid, struct buffer *name)
{
    const struct hotspot *vm = threads->vm;
    const uint64_t thread = find_thread(threads, tid);
    uint64_t reference = thread ? vm_read_named(vm, thread, "JavaThread::_threadObj") : 0;
    if (!reference)
        return false;
    if (vm->jdk >= FIRST_JDK_WITH_THREAD_HANDLES)
        reference = target_word(vm->memory, reference);
    if (!threads->knows_heap)
        threads->knows_heap = java_heap_init(&threads->heap, vm);
    return threads->knows_heap && java_heap_append_thread_name(&threads->heap, reference, name);
}
