/* What a wait means, and why we think so. */
#pragma once

#include "common/base/macros.h"

enum wait_role {
    ROLE_UNKNOWN,
    ROLE_CONTENTION, /* others have what it needs */
    ROLE_DEPENDENCY, /* it awaits a result: a join, a reply, a disk */
    ROLE_IDLE,       /* it has nothing to do */
    WAIT_ROLE_COUNT
};

/* Its name in the data, the role that follows from it, and the reason in words. */
#define ROLE_EVIDENCE(X)                                                                          \
    X(NONE, "none", ROLE_UNKNOWN, "the evidence does not decide")                                 \
    X(TOLD_CONTENDED, "option", ROLE_CONTENTION, "--contended matches its stack")                 \
    X(TOLD_IDLE, "option", ROLE_IDLE, "--idle matches its stack")                                 \
    X(EXCLUSION, "primitive", ROLE_CONTENTION, "another thread held the lock")                    \
    X(NO_CPU, "run-queue", ROLE_CONTENTION, "it was ready to run, but had no CPU")                \
    X(RUNTIME_LOCK, "runtime", ROLE_CONTENTION, "it is a lock of the language's runtime")         \
    X(HANDOVER, "handover", ROLE_CONTENTION,                                                      \
      "its peers wake it, and they wait in the same way themselves")                              \
    X(JOIN, "primitive", ROLE_DEPENDENCY, "it waits for other threads or processes to finish")    \
    X(RUNTIME_RESULT, "runtime", ROLE_DEPENDENCY, "the language's runtime awaits a result there") \
    X(DISK, "disk", ROLE_DEPENDENCY, "it waits for a disk or for memory")                         \
    X(REPLY, "reply", ROLE_DEPENDENCY,                                                            \
      "it waits in the midst of its work, and a thread with another job wakes it")                \
    X(AMID_WORK, "amid-work", ROLE_DEPENDENCY, "it waits for input in the midst of its work")     \
    X(OUTPUT, "output", ROLE_DEPENDENCY, "it waits for the other end to take its output")         \
    X(SLEEP, "primitive", ROLE_IDLE, "it chose to sleep")                                         \
    X(RUNTIME_IDLE, "runtime", ROLE_IDLE, "the language's runtime waits for work there")          \
    X(TIMER, "timeout", ROLE_IDLE, "its own timeout ends it")                                     \
    X(NEVER_WOKEN, "never-woken", ROLE_IDLE, "nothing woke it while it was recorded")             \
    X(LIFELONG, "never-woken", ROLE_IDLE, "its threads waited there once, and did little else")   \
    X(NO_HOLDER, "no-holder", ROLE_IDLE, "all its threads wait there at once, so none holds it")  \
    X(FOLLOWER, "follower", ROLE_IDLE, "its threads take turns at awaiting the next request")     \
    X(PRODUCER, "producer", ROLE_IDLE, "it waits between pieces of work, which others bring")     \
    X(BESIDE_WORK, "beside-work", ROLE_IDLE, "it waits in its loop, between pieces of work")

enum role_evidence {
#define X(id, name, role, reason) EVIDENCE_##id,
    ROLE_EVIDENCE(X)
#undef X
    ROLE_EVIDENCE_COUNT
};

enum wait_role evidence_role(enum role_evidence evidence);
/* One word, like "handover". */
const char *evidence_name(enum role_evidence evidence);
/* A clause that can follow "because". */
const char *evidence_reason(enum role_evidence evidence);
const char *wait_role_name(enum wait_role role);

static inline bool evidence_is_told(enum role_evidence evidence)
{
    return evidence == EVIDENCE_TOLD_CONTENDED || evidence == EVIDENCE_TOLD_IDLE;
}

/* What is not understood may be contention, and is ranked with it. */
static inline bool role_is_ranked(enum wait_role role)
{
    return role == ROLE_CONTENTION || role == ROLE_UNKNOWN;
}
