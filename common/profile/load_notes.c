/* Each file of a long recording may have the same note, with figures of its own. It is told once.
 */
#include "common/base/file.h"
#include "common/profile/state.h"

static uint32_t key_of(struct profile_state *state, const struct input *input,
                       const struct note_record *note)
{
    AUTO_BUFFER struct buffer key = {0};
    buffer_printf(&key, "%u %s ", input->axis, note->code);
    for (const char *next = note->message; *next; next++)
        if (!strchr("0123456789,.", *next))
            buffer_append(&key, next, 1);
    return interner_add(&state->note_keys, key.data, key.size);
}

void load_note(struct profile *profile, const struct input *input, const struct note_record *note)
{
    struct profile_state *state = profile->state;
    const uint32_t number = key_of(state, input, note);
    if (number <= state->notes.count) {
        struct repeated_note *known = &state->notes.items[number - 1];
        if (known->first_input == input->index) {
            profile_warn(profile, note->code, "%s", note->message);
        } else if (known->last_input != input->index &&
                   strcmp(known->message, note->message) != 0) {
            known->last_input = input->index;
            known->input_count++;
        }
        return;
    }
    const size_t before = profile->warnings.count;
    profile_warn(profile, note->code, "%s", note->message);
    const size_t warning = profile->warnings.count > before ? profile->warnings.count : 0;
    vector_push(&state->notes,
                (struct repeated_note){interner_string(&state->strings, note->message), warning,
                                       input->index, input->index});
}

void count_repeated_notes(struct profile *profile)
{
    VECTOR_EACH (note, &profile->state->notes)
        if (note->warning && note->input_count)
            profile->warnings.items[note->warning - 1].message = arena_format(
                &profile->state->arena, "%s (in %s; with other figures, in %u more)", note->message,
                path_basename(profile->inputs.items[note->first_input].name), note->input_count);
}
