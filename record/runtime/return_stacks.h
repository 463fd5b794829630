/* Turns the return addresses that a thread has captured into the recording's stacks. */
#pragma once

#include "common/base/id_map.h"
#include "record/runtime/client.h"
#include "record/session/session.h"

/* Set the first two, and zero the rest. What is missing or damaged gives STACK_EMPTY. */
struct return_stacks {
    const struct injected_thread *thread;
    const struct page_stacks *page; /* NULL if only the last two functions are used */
    struct id_map known;
};

void return_stacks_deinit(struct return_stacks *stacks);

/* For a result of stack_in_page(). `leaf` is one more, innermost address; or 0. */
uint32_t return_stacks_in_page(struct return_stacks *stacks, uint16_t index, uint64_t leaf);
/* For a result of stack_capture(), while the thread is still in that call. */
uint32_t return_stacks_captured(const struct return_stacks *stacks, uint32_t index);
/* A stack of one return address; or of none, for 0. */
uint32_t return_stacks_site(const struct return_stacks *stacks, uint64_t site);

void page_stacks_clear(struct page_stacks *page);
