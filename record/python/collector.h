/* What other collectors need of Python's. */
#pragma once

#include "record/python/cpython/words.h"
#include "record/session/collector.h"

extern const struct collector python_collector;

/* For a library in the target that walks its own thread's frames. The copy is untrusted. */
void python_learn_code(struct session *session, const struct python_code_copy *copy, size_t size);
/* As tracker_stack_of_returns(), but the addresses may be followed by Python's words. */
uint32_t python_stack_of_returns(struct session *session, uint32_t pid, const uint64_t *words,
                                 size_t count, bool is_whole);
