/* The notes that say where an injected library could not run, or stood aside. */
#pragma once

#include "record/runtime/channel_memory.h"
#include "record/session/session.h"

void gaps_note_obstacle(struct session *session, const struct injection_client *client,
                        const char *obstacle);
/* `programs` is how many the target has executed. */
void gaps_note_programs(struct session *session, const struct injection_client *client,
                        const struct channel_memory *memory, uint32_t programs);
void gaps_note_threads(struct session *session, const struct injection_client *client,
                       const struct channel_memory *memory);
