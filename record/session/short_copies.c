#include "record/session/short_copies.h"

void short_copies_deinit(struct short_copies *copies)
{
    vector_deinit(&copies->twins);
}

struct error *short_copies_add_twin(struct short_copies *copies, struct session *session,
                                    struct event_request request, struct event_set *full_copies,
                                    struct event_set **twin)
{
    request.stack_bytes = copies->policy.short_bytes;
    request.stands_by = true;
    request.on_lost = NULL; /* losses are the ring's, and the other set hears of them */
    TRY(session_open_events(session, &request, twin));
    vector_push(&copies->twins, (struct twin_sets){full_copies, *twin});
    return NULL;
}

void short_copies_observe(struct short_copies *copies, size_t needed_bytes)
{
    copy_policy_observe(&copies->policy, needed_bytes);
    VECTOR_EACH (twins, &copies->twins) {
        if (copies->policy.wants_short)
            event_set_hand_over(twins->full_copies, twins->short_copies);
        else
            event_set_hand_over(twins->short_copies, twins->full_copies);
    }
}
