/* Puts loads and stores into a recording, each with the object that its address lies in. */
#pragma once

#include "common/accesses/globals.h"
#include "common/accesses/spaces.h"

struct pending_access {
    struct access_row row;
    enum access_source source;
    enum data_kind kind;
    uint32_t pid, tid;
};

/* Set up the spaces, and zero the rest. */
struct access_sink {
    struct data_spaces spaces;
    VECTOR(struct pending_access) pending; /* its owner may add what it learns of them */

    /* Private. */
    struct touched_globals globals;
    struct interner object_keys;
    VECTOR(struct data_object_entry) new_objects;
};

void access_sink_deinit(struct access_sink *sink);

/*
 * Finds its object, unless that is known to be a stack. An address that came from registers and
 * lies in no mapping is left out: it may be a number that only looks like one.
 */
void access_sink_add(struct access_sink *sink, struct pending_access access, uint64_t clock_ns);
/* The id of an object, in this segment. */
uint32_t access_sink_object(struct access_sink *sink, const struct data_object_entry *object);
/* Writes what is pending. */
void access_sink_write(struct access_sink *sink);
/* That too, and the variables' names. Objects are then numbered afresh. */
void access_sink_end_segment(struct access_sink *sink);
