/* What the frames of C libraries and of languages' runtimes say of a wait. No program is named. */
#pragma once

#include "common/locks/roles.h"
#include "common/profile/profile.h"

enum runtime_lock {
    RUNTIME_LOCK_NONE,
    RUNTIME_LOCK_STREAM,
    RUNTIME_LOCK_HEAP,
    RUNTIME_LOCK_GIL,
    RUNTIME_LOCK_MONITOR,
    RUNTIME_LOCK_COUNT
};

struct runtime_sign {
    enum role_evidence evidence; /* EVIDENCE_NONE if the frames say nothing */
    enum runtime_lock lock;
};

struct runtime_signs {
    const struct profile *profile;
    uint8_t *by_function; /* its row in the table plus 1, once looked up */
};

void runtime_signs_init(struct runtime_signs *signs, const struct profile *profile);
void runtime_signs_deinit(struct runtime_signs *signs);

bool global_is_in_gil(const char *name);
/* Of a wait on a futex, under the name of its global if it has one. */
struct runtime_sign runtime_sign_of_wait(struct runtime_signs *signs, uint32_t stack,
                                         const char *global);
/* Whether a waker with this stack is a thread that tells its joiners of its end. */
bool runtime_ends_thread(struct runtime_signs *signs, uint32_t stack);

/* The lock that a language's runtime waits for in the function of that demangled name. */
enum runtime_lock runtime_lock_of_function(const char *name);
/* Like "a Java monitor"; NULL for RUNTIME_LOCK_NONE. */
const char *runtime_lock_name(enum runtime_lock lock);
