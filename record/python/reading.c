#include "record/python/reading.h"

#include "record/python/cpython/frames.h"

#define THREAD_LIMIT 4096

PYTHON_INLINE bool python_read(const void *memory, __u64 address, void *bytes, __u32 size)
{
    return !size || target_read(memory, address, bytes, size);
}

static void copy_code(const struct python_reader *reader, struct python_walk *walk)
{
    struct python_code_copy copy = {0};
    const size_t size = python_copy_code(reader->memory, &reader->runtime->layout, walk, &copy);
    python_codes_add(reader->codes, &copy, size);
}

void python_reader_mend(const struct python_reader *reader, const struct python_code_copy *seen)
{
    struct python_walk walk = {.code_address = seen->code.address};
    if (!python_read_code(reader->memory, reader->runtime, &walk))
        return;
    /* Only the key tells it from a successor, but it differs if a string could not be read. */
    if (!seen->name_bytes || !seen->file_bytes)
        walk.code.key = seen->code.key;
    if (memcmp(&walk.code, &seen->code, sizeof(walk.code)) == 0)
        copy_code(reader, &walk);
}

static bool learn_code(const struct python_reader *reader, struct python_walk *walk)
{
    if (!python_read_code(reader->memory, reader->runtime, walk))
        return false;
    if (!python_codes_have(reader->codes, walk->code.key))
        copy_code(reader, walk);
    return python_codes_have(reader->codes, walk->code.key);
}

bool python_reader_code(const struct python_reader *reader, uint64_t address,
                        struct python_code *code)
{
    struct python_walk walk = {.code_address = address};
    const bool is_code = learn_code(reader, &walk);
    *code = walk.code;
    return is_code;
}

/*
 * glibc and musl keep a thread's structure, which is its id, just above its stack. The first
 * thread's lies elsewhere, but its stack is above all ids, and its state is the oldest.
 */
uint64_t python_reader_find_thread(const struct python_reader *reader, uint64_t stack_pointer)
{
    const struct target_memory *memory = reader->memory;
    const struct python_thread_offsets *offsets = &reader->runtime->layout.threads;
    uint64_t nearest = 0, nearest_id = UINT64_MAX, oldest = 0;
    size_t step_count = 0;
    for (uint64_t interpreter =
             target_word(memory, reader->runtime->address + offsets->first_interpreter);
         interpreter && step_count++ < THREAD_LIMIT;
         interpreter = target_word(memory, interpreter + offsets->next_interpreter))
        for (uint64_t thread = target_word(memory, interpreter + offsets->first);
             thread && step_count++ < THREAD_LIMIT;
             thread = target_word(memory, thread + offsets->next)) {
            const uint64_t id = target_word(memory, thread + offsets->id);
            oldest = thread;
            if (id > stack_pointer && id < nearest_id) {
                nearest = thread;
                nearest_id = id;
            }
        }
    return nearest ?: oldest;
}

bool python_reader_walk(const struct python_reader *reader, uint64_t thread, u64_vector *words)
{
    const struct python_layout *layout = &reader->runtime->layout;
    struct python_walk walk = {0};
    words->count = 0;
    python_begin(reader->memory, layout, &walk, thread);
    for (size_t i = 0; i < PYTHON_STEP_LIMIT && python_step(reader->memory, layout, &walk); i++) {
        if (walk.code_address && !learn_code(reader, &walk))
            return false;
        if (walk.code_address)
            vector_push(words, python_frame_word(walk.code.key, walk.position));
        if (walk.boundary)
            vector_push(words, walk.boundary);
        if (!walk.frame)
            return true;
    }
    return false;
}
