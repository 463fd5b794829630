#include "record/locks/trace/tables.h"

#define IDLE_WORD_LIMIT 65536

static void destroy_thread(struct traced_thread *thread)
{
    thread_leave_sleepers(thread);
    vector_deinit(&thread->release.owed);
    vector_deinit(&thread->queuing.held);
    free(thread);
}

void tables_deinit(struct machine_tables *tables)
{
    VECTOR_EACH (thread, &tables->threads)
        destroy_thread(*thread);
    VECTOR_EACH (word, &tables->words)
        free(*word);
    vector_deinit(&tables->threads);
    vector_deinit(&tables->words);
    id_map_deinit(&tables->thread_by_tid);
    id_map_deinit(&tables->word_by_key);
    *tables = (struct machine_tables){0};
}

struct traced_thread *tables_find_thread(const struct machine_tables *tables, uint32_t tid)
{
    const uint32_t number = id_map_get(&tables->thread_by_tid, tid);
    return number ? tables->threads.items[number - 1] : NULL;
}

struct traced_thread *tables_add_thread(struct machine_tables *tables, struct task task)
{
    struct traced_thread *thread = NEW(struct traced_thread);
    thread->task = task;
    vector_push(&tables->threads, thread);
    id_map_set(&tables->thread_by_tid, task.tid, (uint32_t)tables->threads.count);
    return thread;
}

void tables_remove_thread(struct machine_tables *tables, struct traced_thread *thread)
{
    const uint32_t number = id_map_get(&tables->thread_by_tid, thread->task.tid);
    struct traced_thread *last = tables->threads.items[--tables->threads.count];
    tables->threads.items[number - 1] = last;
    id_map_set(&tables->thread_by_tid, last->task.tid, number);
    id_map_remove(&tables->thread_by_tid, thread->task.tid);
    destroy_thread(thread);
}

/* Two words share a key only by a 64-bit coincidence. */
static uint64_t word_key(uint32_t pid, uint64_t address)
{
    return address ^ hash_number(pid);
}

struct futex_word *tables_find_word(const struct machine_tables *tables, uint32_t pid,
                                    uint64_t address)
{
    const uint32_t number = id_map_get(&tables->word_by_key, word_key(pid, address));
    return number ? tables->words.items[number - 1] : NULL;
}

static void forget_idle_words(struct machine_tables *tables)
{
    uint32_t kept = 0;
    id_map_clear(&tables->word_by_key);
    for (size_t index = 0; index < tables->words.count; index++) {
        struct futex_word *word = tables->words.items[index];
        if (word->sleeper_count == 0) {
            free(word);
            continue;
        }
        tables->words.items[kept++] = word;
        id_map_set(&tables->word_by_key, word->key, kept);
    }
    tables->words.count = tables->kept_words = kept;
}

struct futex_word *tables_word(struct machine_tables *tables, uint32_t pid, uint64_t address)
{
    struct futex_word *word = tables_find_word(tables, pid, address);
    if (word)
        return word;
    if (tables->words.count >= tables->kept_words + IDLE_WORD_LIMIT)
        forget_idle_words(tables);
    word = NEW(struct futex_word);
    word->key = word_key(pid, address);
    vector_push(&tables->words, word);
    id_map_set(&tables->word_by_key, word->key, (uint32_t)tables->words.count);
    return word;
}

void thread_join_sleepers(struct traced_thread *thread, struct futex_word *word, uint64_t time_ns)
{
    LIST_INSERT_HEAD(&word->sleepers, thread, link);
    if (word->sleeper_count++ == 0 || word->held_since_ns == 0)
        word->held_since_ns = time_ns;
    thread->sleeps_on = word;
    thread->blamed_until_ns = time_ns;
}

void thread_leave_sleepers(struct traced_thread *thread)
{
    if (!thread->sleeps_on)
        return;
    LIST_REMOVE(thread, link);
    thread->sleeps_on->sleeper_count--;
    thread->sleeps_on = NULL;
}

struct futex_use *thread_find_use(struct traced_thread *thread, uint64_t address)
{
    for (size_t index = 0; index < USES_PER_THREAD; index++)
        if (thread->uses[index].address == address)
            return &thread->uses[index];
    return NULL;
}

struct futex_use *thread_use(struct traced_thread *thread, uint64_t address)
{
    struct futex_use *use = thread_find_use(thread, address);
    if (use)
        return use;
    /* An outer lock may be held while many inner ones come and go, so held ones go last. */
    for (size_t tries = 0; tries <= USES_PER_THREAD; tries++) {
        use = &thread->uses[thread->next_use++ % USES_PER_THREAD];
        if (use->acquired_ns == 0)
            break;
    }
    *use = (struct futex_use){.address = address};
    return use;
}
