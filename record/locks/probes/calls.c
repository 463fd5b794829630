#include "record/locks/probes/calls.h"

/* Reached only by threads that end inside the function. */
#define OPEN_CALL_LIMIT 65536

void open_calls_deinit(struct open_calls *calls)
{
    vector_deinit(&calls->slots);
    vector_deinit(&calls->free_numbers);
    id_map_deinit(&calls->innermost_by_thread);
    *calls = (struct open_calls){0};
}

bool open_calls_leave(struct open_calls *calls, uint32_t thread, uint64_t stack_pointer,
                      struct open_call *call)
{
    bool found = false;
    uint32_t number = id_map_get(&calls->innermost_by_thread, thread);
    while (number && calls->slots.items[number - 1].call.stack_pointer <= stack_pointer) {
        const struct call_slot *slot = &calls->slots.items[number - 1];
        *call = slot->call;
        found = call->stack_pointer == stack_pointer;
        vector_push(&calls->free_numbers, number);
        number = slot->outer;
    }
    if (number)
        id_map_set(&calls->innermost_by_thread, thread, number);
    else
        id_map_remove(&calls->innermost_by_thread, thread);
    return found;
}

void open_calls_enter(struct open_calls *calls, struct open_call call)
{
    struct open_call abandoned;
    open_calls_leave(calls, call.thread, call.stack_pointer, &abandoned);
    if (calls->free_numbers.count == 0) {
        if (calls->slots.count == OPEN_CALL_LIMIT)
            open_calls_deinit(calls);
        vector_add(&calls->slots);
        vector_push(&calls->free_numbers, (uint32_t)calls->slots.count);
    }
    const uint32_t number = calls->free_numbers.items[--calls->free_numbers.count];
    calls->slots.items[number - 1] =
        (struct call_slot){call, id_map_get(&calls->innermost_by_thread, call.thread)};
    id_map_set(&calls->innermost_by_thread, call.thread, number);
}

void open_calls_carry_ids(struct open_calls *calls, struct tracker *tracker)
{
    CLEANUP(id_map_deinit) struct id_map past = calls->innermost_by_thread;
    calls->innermost_by_thread = (struct id_map){0};
    for (const struct id_map_entry *entry = past.entries;
         entry && entry < past.entries + past.capacity; entry++) {
        if (!entry->id)
            continue;
        const uint32_t thread = tracker_carry_thread(tracker, (uint32_t)entry->key);
        id_map_set(&calls->innermost_by_thread, thread, entry->id);
        for (uint32_t number = entry->id; number; number = calls->slots.items[number - 1].outer) {
            struct open_call *call = &calls->slots.items[number - 1].call;
            call->thread = thread;
            call->stack = tracker_carry_stack(tracker, call->stack);
        }
    }
}
