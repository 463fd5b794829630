/*
 * Reads the memory of a running process from outside, for the runtimes whose frames are described
 * there. It never stops the process or writes to it. What it gives may change while it is read,
 * and may be meant to mislead.
 */
#pragma once

#include "common/base/error.h"

/* Tests and fuzzers put a snapshot behind it. */
struct target_memory {
    void *context;
    /* Returns how many of the first bytes it could copy. */
    size_t (*read)(void *context, uint64_t address, void *bytes, size_t size);
    void (*forget)(void *context, uint64_t address); /* see target_reread(); or NULL */
    bool is_gone; /* the process has exited, or become another program */
};

/* It must not move. It stays with this address space, whoever gets the pid later. */
struct live_memory {
    struct target_memory memory;
    int fd;
    struct memory_block *blocks; /* those last read */
    uint64_t moment;             /* odd while they serve */
};

/* The error's system_code is ESRCH if the process has gone. Deinit accepts one that failed. */
MUST_CHECK struct error *live_memory_init(struct live_memory *live, uint32_t pid);
void live_memory_deinit(struct live_memory *live);

/*
 * Between these two, small reads share a system call with their neighbours, and may give what was
 * there a few microseconds ago. A call costs far more than the bytes that it copies.
 */
void live_memory_begin_moment(struct live_memory *live);
void live_memory_end_moment(struct live_memory *live);

/* All the bytes, or false. */
bool target_read(const struct target_memory *memory, uint64_t address, void *bytes, size_t size);
/* An unsigned number of 1 to 8 bytes; 0 if it cannot be read. */
uint64_t target_number(const struct target_memory *memory, uint64_t address, size_t size);
/* Makes the next read of an aligned number see it as it is then, even within a moment. */
void target_reread(const struct target_memory *memory, uint64_t address);
/* A C string. False, and empty, if it cannot be read or does not fit. */
bool target_string(const struct target_memory *memory, uint64_t address, char *text, size_t size);

static inline uint64_t target_word(const struct target_memory *memory, uint64_t address)
{
    return target_number(memory, address, sizeof(uint64_t));
}
