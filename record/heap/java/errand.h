/*
 * The commands that one JVM is given, in turn. Flight Recorder cannot tell that we were killed, so
 * each of our recordings is set to end by itself, and is replaced by the next well before that.
 */
#pragma once

#include "record/heap/java/accounts.h"
#include "record/java/attach.h"

struct java_wishes {
    bool allocations, census;
};

struct errand;

/* NULL, with a note, if the JVM takes no commands. */
struct errand *errand_create(struct java_books *books, struct java_wishes wishes,
                             const struct hotspot *vm, uint32_t pid);
/* Removes its files. */
void errand_destroy(struct errand *errand);

struct java_accounts *errand_accounts(struct errand *errand);
/* Takes the next steps that need no waiting. False once there are no more. */
bool errand_advance(struct errand *errand, bool jvm_is_gone);
/* The next steps are then the last ones. The time is the recording's end. */
void errand_conclude(struct errand *errand, uint64_t time_ns);
