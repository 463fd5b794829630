#include "record/runtime/gaps.h"

#include "common/cli/units.h"

/* The client's name goes before the code. */
static void note(struct session *session, const struct injection_client *client, const char *code,
                 const char *format, ...) PRINTF_LIKE(4);

static void note(struct session *session, const struct injection_client *client, const char *code,
                 const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = string_vformat(format, arguments);
    va_end(arguments);
    AUTO_FREE char *whole_code = string_format("%s-%s", client->name, code);
    session_note(session, whole_code, "%s", text);
}

void gaps_note_obstacle(struct session *session, const struct injection_client *client,
                        const char *obstacle)
{
    note(session, client, "not-preloaded", "%s", obstacle);
}

void gaps_note_programs(struct session *session, const struct injection_client *client,
                        const struct channel_memory *memory, uint32_t programs)
{
    const uint32_t counted = LOAD(memory->header->processes);
    programs = MAX(programs, 1);
    if (counted < programs)
        note(session, client, counted ? "partly-preloaded" : "not-preloaded",
             "%s were not counted in %u of the %u programs that ran: %s misses those that are "
             "static or setuid, do not use glibc, or start under another user, in a sandbox or "
             "without its environment. %s sees them",
             client->counted, programs - counted, programs, client->mode, client->alternative);
}

void gaps_note_threads(struct session *session, const struct injection_client *client,
                       const struct channel_memory *memory)
{
    const uint32_t foreign = LOAD(memory->header->foreign_processes);
    const uint32_t without_slot = LOAD(memory->header->threads_without_slot);
    const uint32_t without_room = LOAD(memory->header->threads_without_room);
    if (foreign)
        note(session, client, "other-namespace",
             "%s were not counted in %s in another pid namespace. Use %s, or run "
             "krecord inside the namespace",
             client->counted, format_counted(foreign, "processes").text, client->alternative);
    if (without_slot)
        note(session, client, "too-many-threads",
             "%s were not counted in %u threads, as %s follows %u at a time. %s has no such limit",
             client->counted, without_slot, client->mode, memory->slot_count, client->alternative);
    if (without_room)
        note(session, client, "no-room",
             "%s were not counted in %s that could not map the memory for it. Raise "
             "ulimit -v or -l, have a sandbox allow mremap(), or use %s",
             client->counted, format_counted(without_room, "threads").text, client->alternative);
}
