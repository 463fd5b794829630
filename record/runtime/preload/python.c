#include "record/runtime/preload/python.h"

#include "record/python/cpython/builds.h"
#include "record/runtime/preload/mapping.h"
#include "record/runtime/preload/side_stack.h"

#include <string.h>

#define WEAK(name) __asm__(#name) __attribute__((weak))
#define DECLARE(member, name) extern const char exported_##member[] WEAK(name);
PYTHON_EXPORTS(DECLARE)
void *own_thread_state(void) WEAK(PyGILState_GetThisThreadState);
int is_finalizing_before_3_13(void) WEAK(_Py_IsFinalizing);
int is_finalizing_from_3_13(void) WEAK(Py_IsFinalizing);

/* A child inherits all of it. */
static struct {
    enum {
        INTERPRETER_UNSEEN,
        INTERPRETER_UNUSABLE, /* also while one thread looks at it */
        INTERPRETER_KNOWN
    } state;
    struct python_runtime runtime;
    int (*is_finalizing)(void);
    struct code_log *log;
    size_t last_offset;
} python;

/*
 * An interpreter that is ending frees the frames of its daemon threads under them. It says so
 * first, so an address that was found before then is still good. memcpy() goes byte by byte here.
 */
PYTHON_INLINE bool python_read(UNUSED const void *memory, __u64 address, void *bytes, __u32 size)
{
    if (address < 4 * KIB || python.is_finalizing())
        return false;
    size_t at = 0;
    for (uint64_t word; at + sizeof(word) <= size; at += sizeof(word)) {
        __builtin_memcpy(&word, (const char *)address + at, sizeof(word));
        __asm__("" : "+r"(word));
        __builtin_memcpy((char *)bytes + at, &word, sizeof(word));
    }
    memcpy((char *)bytes + at, (const char *)address + at, size - at);
    return true;
}

static void identify(UNUSED void *argument)
{
#define ADDRESS(member, name) .member = (uintptr_t)exported_##member,
    const struct python_exports exports = {PYTHON_EXPORTS(ADDRESS)};
    const size_t slot_count = LOAD(runtime_channel->slot_count);
    python.is_finalizing = is_finalizing_from_3_13 ?: is_finalizing_before_3_13;
    if (!LOAD(runtime_channel->wants_python) || !python.is_finalizing || !own_thread_state ||
        python_identify(NULL, &exports, &python.runtime) != PYTHON_BUILD_KNOWN)
        return;
    python.log = mapping_code_log(&runtime_client.layout, runtime_channel, slot_count);
    python.last_offset = code_log_last_offset(slot_count);
    if (python.log)
        STORE_RELEASE(python.state, INTERPRETER_KNOWN);
}

static bool is_known(struct runtime_thread *thread)
{
    __typeof__(python.state) unseen = INTERPRETER_UNSEEN;
    if (LOAD(python.state) == unseen &&
        __atomic_compare_exchange_n(&python.state, &unseen, INTERPRETER_UNUSABLE, false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        side_stack_run(thread->side_stack, identify, NULL);
    return LOAD_ACQUIRE(python.state) == INTERPRETER_KNOWN;
}

/* NULL if the log is full. */
static struct code_log_entry *claim_entry(uint32_t size)
{
    for (size_t offset = LOAD(python.log->used_bytes); offset <= python.last_offset;) {
        struct code_log_entry *entry = (struct code_log_entry *)(python.log->entries + offset);
        uint32_t taken = 0;
        if (__atomic_compare_exchange_n(&entry->size, &taken, size, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
            STORE(python.log->used_bytes, (uint32_t)offset + size);
            return entry;
        }
        offset += taken;
    }
    STORE(python.log->is_full, true);
    return NULL;
}

static void tell_code(void *walk)
{
    struct python_code_copy copy = {0};
    const size_t size = python_copy_code(NULL, &python.runtime.layout, walk, &copy);
    struct code_log_entry *entry =
        claim_entry((uint32_t)(offsetof(struct code_log_entry, copy) + size + 7) / 8 * 8);
    if (!entry)
        return;
    memcpy(&entry->copy, &copy, size);
    STORE_RELEASE(entry->is_ready, true);
}

static void learn_code(struct runtime_thread *thread, struct python_walk *walk)
{
    uint32_t *told = &python.log->told[walk->code.key % CODE_LOG_TOLD_SLOTS];
    const uint32_t tag = (uint32_t)(walk->code.key / CODE_LOG_TOLD_SLOTS) + 1;
    if (LOAD_ACQUIRE(*told) == tag || LOAD(python.log->is_full))
        return;
    side_stack_run(thread->side_stack, tell_code, walk);
    STORE_RELEASE(*told, tag);
}

static uintptr_t thread_pointer(void)
{
    uintptr_t pointer;
#ifdef __x86_64__
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
#else
    __asm__("mrs %0, tpidr_el0" : "=r"(pointer));
#endif
    return pointer;
}

/* Finding the thread's own id in its state also shows that the layout is the one that we know. */
static bool begin_walk(struct runtime_thread *thread)
{
    struct python_walk *walk = &thread->slot->python;
    if (!is_known(thread))
        return false;
    const uintptr_t state = (uintptr_t)own_thread_state();
    if (!python_is_id_of(python_follow(NULL, walk, state, python.runtime.layout.threads.id),
                         thread_pointer()))
        return false;
    python_begin(NULL, &python.runtime.layout, walk, state);
    return walk->frame;
}

struct word_list {
    uint64_t *words;
    size_t room, count; /* the count may be greater */
    uint64_t hash;
};

INLINE void add_word(struct word_list *list, uint64_t word)
{
    if (list->count < list->room)
        list->words[list->count] = word;
    list->count++;
    list->hash = python_mix(list->hash, word);
}

static void walk_frames(struct runtime_thread *thread, struct word_list *list, size_t limit)
{
    struct python_walk *walk = &thread->slot->python;
    if (!begin_walk(thread))
        return;
    for (size_t i = 0; walk->frame; i++) {
        if (i == limit || !python_step(NULL, &python.runtime.layout, walk) ||
            (walk->code_address && !python_read_code(NULL, &python.runtime, walk))) {
            add_word(list, PYTHON_CUT);
            return;
        }
        if (walk->code_address) {
            learn_code(thread, walk);
            add_word(list, python_frame_word(walk->code.key, walk->position));
        }
        /* Its address differs between threads, and places nothing among return addresses. */
        if (walk->boundary)
            add_word(list, python_boundary_word(0));
    }
}

uint64_t python_stack_hash(struct runtime_thread *thread, size_t limit)
{
    struct word_list list = {0};
    walk_frames(thread, &list, limit);
    return list.hash;
}

uint64_t python_stack_append(struct runtime_thread *thread, uint64_t *words, uint32_t *depth,
                             bool *is_whole, size_t limit)
{
    struct word_list list = {words + *depth, limit - *depth};
    walk_frames(thread, &list, limit);
    if (list.count > list.room && *depth > limit / 2) {
        *depth = (uint32_t)(limit - MIN(list.count, limit / 2));
        *is_whole = false;
        list = (struct word_list){words + *depth, limit - *depth};
        walk_frames(thread, &list, limit);
    }
    if (list.count > list.room)
        words[limit - 1] = PYTHON_CUT;
    *depth += (uint32_t)MIN(list.count, list.room);
    return list.hash;
}
