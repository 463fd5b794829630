/*
 * The allocations in a Flight Recorder file. A thread allocates from a buffer of its own, and the
 * object that did not fit into one stands for all of the next. Nothing else is read, so what other
 * recordings of the JVM added to the file, like its environment, goes no further.
 */
#pragma once

#include "common/base/error.h"
#include "common/builder/frames.h"

/* The settings that ask for just these events. */
extern const char jfr_allocation_settings[];

struct java_allocation {
    uint64_t wall_ns; /* since 1970 */
    uint32_t tid;     /* as the JVM knows it */
    uint32_t stack;
    const char *class_name;
    uint64_t object_bytes;
    uint64_t weight_bytes; /* that it stands for */
    bool is_sampled;
};

struct allocation_sink {
    void *context;
    /* Returns an id for the stack, which is innermost first, and lasts only for the call. */
    uint32_t (*stack)(void *context, const struct symbol_level *levels, size_t count,
                      bool is_whole);
    void (*allocation)(void *context, const struct java_allocation *allocation);
};

/*
 * Recordings that overlap share chunks, so those that began by *latest_ns are passed over, and it
 * is then moved on. After an error, what came before it has been given.
 */
MUST_CHECK struct error *jfr_read_allocations(struct bytes file, uint64_t *latest_ns,
                                              const struct allocation_sink *sink);
