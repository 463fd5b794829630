/* Reads the Python code objects that the target has logged, before a stack refers to them. */
#pragma once

#include "record/runtime/channel_memory.h"
#include "record/session/session.h"

/* Fill in the first two, and leave the rest zero. */
struct code_log_reader {
    struct session *session;
    const struct channel_memory *memory;
    size_t offset;
    u32_vector unready; /* the offsets of entries that were still being written */
};

void code_log_reader_deinit(struct code_log_reader *reader);

/* As tracker_stack_of_returns(), but Python's words may follow the addresses. */
uint32_t code_log_stack(struct code_log_reader *reader, uint32_t pid, const uint64_t *words,
                        size_t count, bool is_whole);
