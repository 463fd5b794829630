/*
 * A wait for Python's GIL mostly ends by a timeout, after which the waiter asks for it. Nobody
 * wakes it, so nobody is blamed. But only the holder runs Python code, and the CPU samples show who
 * did.
 */
#pragma once

#include "common/locks/contention.h"

/* Takes locks that stand at their ids, and holders that are not yet finished. */
void blame_gil_holders(struct contention *contention);

/* Whether it is in Python code itself, and not in C code or the kernel, which may need no GIL. */
bool stack_ends_in_python(const struct profile *profile, uint32_t stack);
