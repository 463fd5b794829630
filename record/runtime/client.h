/*
 * What a collector tells the injected runtime about its library. preload/runtime.h is the other
 * side, and preload/channel.h what lies between them.
 */
#pragma once

#include "record/runtime/preload/channel.h"

/* A thread of the target that has a slot. */
struct injected_thread {
    size_t index;              /* of the slot, below SLOT_LIMIT */
    struct channel_slot *slot; /* the target can write all of it, at any moment */
    uint32_t pid;
    uint32_t thread; /* the tracker's id */
    struct injection *injection;
};

/* Copies an item out of a slot, so that it cannot change once it has been checked. */
#define SNAPSHOT(item) (*(const volatile __typeof__(item) *)&(item))

/* A count in a slot, whose items are then there to be read. */
static inline size_t count_up_to(const uint32_t *count, size_t limit)
{
    const size_t claimed = LOAD_ACQUIRE(*count);
    return MIN(claimed, limit);
}

struct injection_client {
    const char *name; /* NAME in libkrecord-NAME.so, and the start of its notes' codes */
    struct channel_layout layout;

    bool goes_first; /* before the user's libraries, which may define what it wraps */

    /* For messages. */
    const char *counted;     /* "locks" */
    const char *mode;        /* "exact mode" */
    const char *alternative; /* the option that needs no library */

    /*
     * NULL if it has no pages. The tracker has the mappings that the page's addresses belong to.
     * `page` is 0 or 1.
     */
    void (*read_page)(void *context, const struct injected_thread *thread, size_t page);
    void (*clear_page)(struct channel_slot *slot, size_t page);
    /* Optional. The thread or the recording has ended, and both pages have been read. */
    void (*end_thread)(void *context, const struct injected_thread *thread, uint64_t time_ns);
    /* Optional. Readies all but the pages for the slot's next owner. */
    void (*clear_slot)(void *context, const struct injected_thread *thread);
};
