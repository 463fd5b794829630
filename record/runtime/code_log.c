#include "record/runtime/code_log.h"

#include "record/python/collector.h"

/* Each was left by a thread that is at it, or that was killed there. */
#define UNREADY_LIMIT SLOT_LIMIT

void code_log_reader_deinit(struct code_log_reader *reader)
{
    vector_deinit(&reader->unready);
}

static const struct code_log *log_of(const struct code_log_reader *reader)
{
    const struct channel_memory *memory = reader->memory;
    return (const void *)channel_memory_slot(memory, memory->slot_count *
                                                         (1 + memory->layout->spares_per_slot));
}

static const struct code_log_entry *entry_at(const struct code_log_reader *reader, size_t offset)
{
    return (const void *)(log_of(reader)->entries + offset);
}

/* 0 if there is no entry, or the target has damaged it. */
static size_t size_at(const struct code_log_reader *reader, size_t offset)
{
    if (offset > code_log_last_offset(reader->memory->slot_count))
        return 0;
    const size_t size = LOAD(entry_at(reader, offset)->size);
    return size % 8 == 0 && size > offsetof(struct code_log_entry, copy) &&
                   size <= sizeof(struct code_log_entry)
               ? size
               : 0;
}

static bool take_entry(const struct code_log_reader *reader, size_t offset)
{
    const struct code_log_entry *entry = entry_at(reader, offset);
    const size_t size = size_at(reader, offset);
    if (!size || !LOAD_ACQUIRE(entry->is_ready))
        return false;
    struct python_code_copy copy;
    memcpy(&copy, &entry->copy, size - offsetof(struct code_log_entry, copy));
    python_learn_code(reader->session, &copy, size - offsetof(struct code_log_entry, copy));
    return true;
}

static void read_entries(struct code_log_reader *reader)
{
    for (size_t i = reader->unready.count; i-- > 0;)
        if (take_entry(reader, reader->unready.items[i]))
            reader->unready.items[i] = reader->unready.items[--reader->unready.count];
    for (size_t size; (size = size_at(reader, reader->offset)); reader->offset += size)
        if (!take_entry(reader, reader->offset) && reader->unready.count < UNREADY_LIMIT)
            vector_push(&reader->unready, (uint32_t)reader->offset);
    if (LOAD(log_of(reader)->is_full))
        session_note(reader->session, "python-code-full",
                     "there was no room for the names of more Python functions, so later ones are "
                     "unknown in the heap and in exact lock mode. Record fewer processes at once");
}

uint32_t code_log_stack(struct code_log_reader *reader, uint32_t pid, const uint64_t *words,
                        size_t count, bool is_whole)
{
    if (count && words[count - 1] & PYTHON_WORD)
        read_entries(reader);
    return python_stack_of_returns(reader->session, pid, words, count, is_whole);
}
