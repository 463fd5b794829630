#include "record/java/hotspot/blockers.h"

#include "common/base/text.h"
#include "record/java/hotspot/names.h"

#define CLASS_LIMIT 4096
#define NAME_LIMIT 65536
#define LOCK_STACK_LIMIT 16
#define FIRST_JDK_WITH_MONITOR_HANDLES 16
/* The low bits of an object's first word, while it has a monitor. */
#define MARK_LOCK_BITS 3
#define MARK_MONITOR 2

#define CONCURRENT "java.util.concurrent."

static const struct {
    const char *name; /* threads park on it, or on a class within it */
    enum lock_kind kind;
} known_locks[] = {
    {CONCURRENT "locks.ReentrantLock", LOCK_MUTEX},
    {CONCURRENT "locks.ReentrantReadWriteLock", LOCK_RWLOCK},
    {CONCURRENT "locks.StampedLock", LOCK_RWLOCK},
    {CONCURRENT "Semaphore", LOCK_SEMAPHORE},
};

struct blocker_class {
    const char *name;      /* NULL if it does not read as a class */
    const char *lock_name; /* if it is one of the known locks */
    enum lock_kind kind;
    uint32_t owner_offset;
};

void java_blockers_deinit(struct java_blockers *blockers)
{
    vector_deinit(&blockers->classes);
    id_map_deinit(&blockers->class_numbers);
}

static bool append_name(struct buffer *name, const struct hotspot *vm, uint64_t class)
{
    AUTO_BUFFER struct buffer internal = {0};
    if (!java_append_symbol(&internal, vm, vm_read(vm, class, vm->layout.class_name)))
        return false;
    java_append_type_name(name, buffer_string(&internal));
    return true;
}

static uint32_t find_owner_offset(const struct hotspot *vm, uint64_t class)
{
    for (uint32_t i = 0; class && i < SUPERCLASS_LIMIT; i++) {
        AUTO_BUFFER struct buffer name = {0};
        append_name(&name, vm, class);
        if (string_equal(buffer_string(&name), CONCURRENT "locks.AbstractOwnableSynchronizer"))
            return java_field_offset(vm, class, "exclusiveOwnerThread");
        class = vm_read_named(vm, class, "Klass::_super");
    }
    return 0;
}

static struct blocker_class study_class(struct java_blockers *blockers, uint64_t class)
{
    const struct hotspot *vm = blockers->threads->vm;
    AUTO_BUFFER struct buffer name = {0};
    if (blockers->names->keys.count >= NAME_LIMIT || !append_name(&name, vm, class))
        return (struct blocker_class){0};
    struct blocker_class found = {interner_string(blockers->names, buffer_string(&name)),
                                  .kind = LOCK_MUTEX, .owner_offset = find_owner_offset(vm, class)};
    AUTO_FREE char *outer = string_copy_bytes(found.name, strcspn(found.name, "$"));
    for (size_t i = 0; i < ARRAY_COUNT(known_locks); i++)
        if (string_equal(outer, known_locks[i].name)) {
            found.lock_name = known_locks[i].name;
            found.kind = known_locks[i].kind;
        }
    return found;
}

/* A class that takes over the address of an unloaded one has another name. */
static struct blocker_class class_at(struct java_blockers *blockers, uint64_t class)
{
    const struct hotspot *vm = blockers->threads->vm;
    if (blockers->classes.count >= CLASS_LIMIT) {
        blockers->classes.count = 0;
        id_map_clear(&blockers->class_numbers);
    }
    const uint64_t key = class ^ hash_number(vm_read(vm, class, vm->layout.class_name));
    const uint32_t number =
        id_map_intern(&blockers->class_numbers, key, (uint32_t)blockers->classes.count + 1);
    if (number > blockers->classes.count)
        vector_push(&blockers->classes, study_class(blockers, class));
    return blockers->classes.items[number - 1];
}

/* The tables give these members no type, and so no size. */
static uint64_t monitor_word(const struct hotspot *vm, uint64_t monitor, const char *member)
{
    const uint64_t offset = vm_tables_find(&vm->tables, member).place;
    return offset ? target_word(vm->memory, monitor + offset) : 0;
}

/* An object that has moved no longer leads back to its monitor. */
static bool has_monitor(const struct java_heap *heap, uint64_t object, uint64_t monitor)
{
    const uint64_t mark = target_word(heap->vm->memory, object);
    return heap->compact_headers ? (mark & MARK_LOCK_BITS) == MARK_MONITOR
                                 : mark == (monitor | MARK_MONITOR);
}

/* A static method locks the object that stands for its class. */
static void name_after_mirrored(struct java_blockers *blockers, struct java_blocker *blocker)
{
    const struct hotspot *vm = blockers->threads->vm;
    const uint64_t offset = vm_read_named(vm, 0, "java_lang_Class::_klass_offset");
    const uint64_t class = offset ? target_word(vm->memory, blocker->object + offset) : 0;
    const char *name = class ? class_at(blockers, class).name : NULL;
    if (!name)
        return;
    AUTO_FREE char *literal = string_format("%s.class", name);
    blocker->name = interner_string(blockers->names, literal);
    blocker->class = class + 1;
}

static bool read_monitor(struct java_blockers *blockers, uint64_t monitor,
                         struct java_blocker *blocker)
{
    const struct java_heap *heap = &blockers->threads->heap;
    uint64_t reference = monitor_word(heap->vm, monitor, "ObjectMonitor::_object");
    if (heap->vm->jdk >= FIRST_JDK_WITH_MONITOR_HANDLES)
        reference = target_word(heap->vm->memory, reference);
    const uint64_t object = java_heap_resolve(heap, reference, has_monitor, monitor);
    const uint64_t class = object ? java_heap_class_of(heap, object) : 0;
    if (!class)
        return false;
    *blocker =
        (struct java_blocker){LOCK_MONITOR, class, class_at(blockers, class).name, object, monitor};
    if (blocker->name && string_equal(blocker->name, "java.lang.Class"))
        name_after_mirrored(blockers, blocker);
    return blocker->name && has_monitor(heap, object, monitor);
}

static bool has_class(const struct java_heap *heap, uint64_t object, UNUSED uint64_t wanted)
{
    return java_heap_class_of(heap, object);
}

/* A synchronizer of the program's own is a lock if it has an owner. */
static bool read_parking(struct java_blockers *blockers, uint64_t thread,
                         struct java_blocker *blocker)
{
    const struct java_heap *heap = &blockers->threads->heap;
    const uint64_t parked = java_thread_object(blockers->threads, thread);
    const uint64_t reference =
        parked ? java_heap_reference_at(heap, parked + blockers->blocker_offset) : 0;
    const uint64_t object = reference ? java_heap_resolve(heap, reference, has_class, 0) : 0;
    if (!object)
        return false;
    const uint64_t class = java_heap_class_of(heap, object);
    const struct blocker_class found = class_at(blockers, class);
    *blocker = (struct java_blocker){found.kind, class, found.lock_name ?: found.name,
                                     object,     0,     found.owner_offset};
    return found.lock_name ||
           (found.owner_offset && java_heap_reference_at(heap, object + found.owner_offset));
}

bool java_blocker_of(struct java_blockers *blockers, uint64_t thread, struct java_blocker *blocker)
{
    const struct hotspot *vm = blockers->threads->vm;
    if (!java_threads_know_heap(blockers->threads))
        return false;
    const uint64_t monitor = vm_read_named(
        vm, thread, "JavaThread::_current_pending_monitor|Thread::_current_pending_monitor");
    if (monitor)
        return read_monitor(blockers, monitor, blocker);
    if (!blockers->blocker_offset)
        blockers->blocker_offset =
            java_field_offset(vm, blockers->threads->heap.thread_class, "parkBlocker");
    return blockers->blocker_offset && read_parking(blockers, thread, blocker);
}

/* Newer JDKs list there the objects that a thread locked before anyone else came. */
static bool is_on_lock_stack(const struct java_heap *heap, const struct java_blocker *blocker,
                             uint64_t thread)
{
    const struct hotspot *vm = heap->vm;
    const uint64_t offset = vm_tables_find(&vm->tables, "JavaThread::_lock_stack").place;
    const uint64_t end =
        offset ? thread + vm_read_named(vm, thread + offset, "LockStack::_top") : 0;
    uint64_t at = thread + offset + vm_tables_find(&vm->tables, "LockStack::_base[0]").place;
    for (uint32_t i = 0; i < LOCK_STACK_LIMIT && at < end; i++, at += sizeof(uint64_t))
        if (target_word(vm->memory, at) == blocker->object)
            return true;
    return false;
}

/* By JDK and by how it was locked, the owner is a thread, its id, or a place on its stack. */
static bool holds_monitor(const struct java_heap *heap, const struct java_blocker *blocker,
                          uint64_t thread)
{
    const struct hotspot *vm = heap->vm;
    const uint64_t owner = monitor_word(vm, blocker->monitor, "ObjectMonitor::_owner");
    const uint64_t place = monitor_word(vm, blocker->monitor, "ObjectMonitor::_stack_locker");
    const uint64_t base = vm_read_named(vm, thread, "JavaThread::_stack_base|Thread::_stack_base");
    const uint64_t size = vm_read_named(vm, thread, "JavaThread::_stack_size|Thread::_stack_size");
    return owner && (owner == thread || base - (place ?: owner) - 1 < size ||
                     owner == vm_read_named(vm, thread, "JavaThread::_monitor_owner_id") ||
                     is_on_lock_stack(heap, blocker, thread));
}

bool java_blocker_is_held_by(struct java_blockers *blockers, const struct java_blocker *blocker,
                             uint64_t thread)
{
    const struct java_heap *heap = &blockers->threads->heap;
    if (blocker->monitor)
        return holds_monitor(heap, blocker, thread);
    const uint64_t reference =
        blocker->owner_offset
            ? java_heap_reference_at(heap, blocker->object + blocker->owner_offset)
            : 0;
    const uint64_t owner =
        java_heap_resolve(heap, reference, java_heap_is_instance, heap->thread_class);
    return owner && owner == java_thread_object(blockers->threads, thread);
}
