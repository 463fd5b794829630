#include "record/continuous/triggers.h"

void triggers_request(struct triggers *triggers, const char *cause)
{
    if (!triggers->pending)
        triggers->pending = cause;
}

void triggers_observe(struct triggers *triggers, enum trigger_kind kind, double value,
                      uint64_t time_ns)
{
    const struct trigger_option *option = &triggers->options[kind];
    struct trigger_state *state = &triggers->states[kind];
    const bool holds = option->text && value > option->threshold;
    state->has_fired &= holds;
    if (!holds || state->has_fired || time_ns < state->rest_end_ns)
        return;
    const bool was_calm =
        !state->rest_ns || time_ns >= state->rest_end_ns + TRIGGER_LONGEST_REST_NS;
    state->rest_ns =
        was_calm ? TRIGGER_FIRST_REST_NS : MIN(2 * state->rest_ns, TRIGGER_LONGEST_REST_NS);
    state->rest_end_ns = time_ns + state->rest_ns;
    state->has_fired = true;
    triggers_request(triggers, option->text);
}

const char *triggers_take(struct triggers *triggers, uint64_t time_ns)
{
    const char *cause = triggers->pending;
    if (!cause || time_ns < triggers->gap_end_ns)
        return NULL;
    triggers->pending = NULL;
    triggers->gap_end_ns = time_ns + TRIGGER_GAP_NS;
    return cause;
}
