#include "record/locks/exact/signallers.h"

#define REMEMBERED_LIMIT 65536

void signallers_deinit(struct signallers *signallers)
{
    id_map_deinit(&signallers->stack_by_mark);
    id_map_deinit(&signallers->ended_threads[0]);
    id_map_deinit(&signallers->ended_threads[1]);
}

void signallers_learn_stack(struct signallers *signallers, uint32_t pid, uint32_t mark,
                            uint32_t stack)
{
    if (signallers->stack_by_mark.count >= REMEMBERED_LIMIT)
        id_map_clear(&signallers->stack_by_mark);
    if (stack)
        id_map_set(&signallers->stack_by_mark, key_pair(pid, mark), stack);
}

void signallers_on_exit(struct signallers *signallers, uint32_t pid, uint32_t tid)
{
    struct id_map *ended = signallers->ended_threads;
    if (ended[0].count >= REMEMBERED_LIMIT) {
        id_map_deinit(&ended[1]);
        ended[1] = ended[0];
        ended[0] = (struct id_map){0};
    }
    id_map_set(&ended[0], key_pair(pid, tid),
               tracker_thread(session_tracker(signallers->session), pid, tid));
}

void signallers_on_birth(struct signallers *signallers, uint32_t pid, uint32_t tid)
{
    id_map_remove(&signallers->ended_threads[0], key_pair(pid, tid));
    id_map_remove(&signallers->ended_threads[1], key_pair(pid, tid));
}

static uint32_t find_thread(struct signallers *signallers, uint32_t pid, uint32_t tid)
{
    for (size_t i = 0; i < ARRAY_COUNT(signallers->ended_threads); i++) {
        const uint32_t thread = id_map_get(&signallers->ended_threads[i], key_pair(pid, tid));
        if (thread)
            return thread;
    }
    return tracker_thread(session_tracker(signallers->session), pid, tid);
}

/* Where the signaller's page has not been read yet, its slot still has the stack. */
static uint32_t find_stack(struct signallers *signallers, uint32_t pid, struct shared_waker waker)
{
    const uint32_t known = id_map_get(&signallers->stack_by_mark, key_pair(pid, waker.mark));
    const struct channel_slot *slot =
        known ? NULL : injection_find_slot(signallers->injection, waker.tid);
    for (uint32_t i = 0; slot && i < KNOWN_STACK_LIMIT; i++) {
        const size_t depth = LOAD(slot->stacks[i].shape) % STACK_IS_WHOLE;
        if (!depth)
            break;
        if (stack_mark(slot->stacks[i].returns, MIN(depth, STACK_DEPTH_LIMIT)) != waker.mark)
            continue;
        const struct injected_thread owner = {
            .slot = (struct channel_slot *)slot, .pid = pid, .injection = signallers->injection};
        const uint32_t stack = return_stacks_captured(&(struct return_stacks){&owner}, i);
        signallers_learn_stack(signallers, pid, waker.mark, stack);
        return stack;
    }
    return known;
}

struct waker signallers_find(struct signallers *signallers, uint32_t pid, struct shared_waker waker)
{
    if (!waker.tid)
        return (struct waker){WAKER_UNKNOWN};
    return (struct waker){WAKER_THREAD, find_thread(signallers, pid, waker.tid),
                          waker.mark ? find_stack(signallers, pid, waker) : 0, pid};
}
