/* Finds the JVMs among the recorded processes, and opens each for reading. */
#pragma once

#include "common/stacks/tracker.h"
#include "record/java/gc_watch.h"
#include "record/java/hotspot/code_cache.h"
#include "record/java/hotspot/threads.h"
#include "record/java/lock_watch.h"

enum jvm_state {
    JVM_STARTING,
    JVM_READABLE,
    JVM_UNREADABLE, /* see its problem */
};

struct jvm {
    uint32_t pid;
    uint32_t address_space; /* the tracker's */
    enum jvm_state state;
    struct error *problem; /* why it is not readable */

    /* These three only with JVM_READABLE. */
    struct hotspot vm;
    struct code_cache cache;
    struct java_threads threads;

    /* For the collector. */
    bool has_started;
    struct gc_watch gc;
    struct outer_tids tids;
    struct lock_watch locks;

    /* For the rewriter. */
    uint32_t segment;
    struct id_map name_due_ms; /* by tid: when to read its name again */

    struct live_memory memory;

    /* Private. */
    uint64_t exports[VM_EXPORT_COUNT];
    uint64_t next_try_ns;
    uint32_t try_count, sweeps_since_gone;
};

/* Fill in the tracker, and leave the rest zero. */
struct jvms {
    struct tracker *tracker;
    VECTOR(struct jvm *) list;
    struct id_map by_address_space;
    VECTOR(struct jvm_library) libraries;
    uint32_t examined_modules;
    bool watches_locks;         /* for the collector of locks to set */
    struct interner lock_names; /* they outlive their JVMs */
};

void jvms_deinit(struct jvms *jvms);

/*
 * NULL unless the process has mapped a libjvm, as a child also has between its fork and its exec.
 * It costs nothing until some process has. The JVM is good until the next sweep.
 */
struct jvm *jvms_find(struct jvms *jvms, uint32_t pid);
/* Only among those that were found, but also for a while after it has exited. */
struct jvm *jvms_recall(const struct jvms *jvms, uint32_t pid);
/* Of one that was starting, looks whether it has. Each sweep does that too. */
void jvm_try_reading(struct jvm *jvm);
/* For each tick. Brings the list up to date, but keeps a JVM while its last samples may come. */
void jvms_sweep(struct jvms *jvms);
