/* Pairs the entries of one function with its returns, by thread and stack pointer. Pure. */
#pragma once

#include "common/base/id_map.h"
#include "common/base/vector.h"
#include "common/stacks/tracker.h"

struct open_call {
    uint32_t thread, stack;
    uint64_t stack_pointer;
    uint64_t start_ns;
};

/* A zeroed one is empty. */
struct open_calls {
    VECTOR(struct call_slot {
        struct open_call call;
        uint32_t outer; /* the number of the thread's next call further out; or 0 */
    }) slots;
    u32_vector free_numbers;
    struct id_map innermost_by_thread;
};

void open_calls_deinit(struct open_calls *calls);

/* Calls that lay as deep or deeper were left by an exception or a longjmp, and are forgotten. */
void open_calls_enter(struct open_calls *calls, struct open_call call);
/* False if the return belongs to no call that was seen. */
bool open_calls_leave(struct open_calls *calls, uint32_t thread, uint64_t stack_pointer,
                      struct open_call *call);
/* As a segment begins. A call counts in the one in which it returns. */
void open_calls_carry_ids(struct open_calls *calls, struct tracker *tracker);
