#include "common/data/notes.h"

#include "common/data/groups.h"

#include <math.h>

static uint64_t key_of(uint32_t module, uint64_t address)
{
    return hash_number(module) ^ address;
}

static struct data_note note_of(struct arena *arena, const struct data_usage *usage,
                                const struct data_group *group)
{
    const struct commonest object = group->traits[DATA_OBJECT];
    const enum access_gap gap = data_group_gap(group);
    const struct data_tally *tally = &group->tally;
    struct data_note note = {.sharing = sharing_name(data_group_sharing(group)),
                             .samples = tally->samples,
                             .stride_bytes = NAN};
    AUTO_BUFFER struct buffer text = {0};
    if (gap || !object.samples) {
        buffer_append_string(&text,
                             gap == GAP_OVERWRITTEN ? "overwrites its pointer" : "no address");
    } else {
        note.object = arena_string(arena, usage->objects.all.items[object.value].name);
        buffer_append_string(&text, note.object);
        if (10 * object.samples < 9 * tally->samples)
            buffer_printf(&text, " (%.0f%%)",
                          100 * (double)object.samples / (double)tally->samples);
    }
    int64_t stride_bytes;
    if (data_group_stride(group, &stride_bytes))
        note.stride_bytes = (double)stride_bytes;
    if (!isnan(note.stride_bytes) && stride_bytes)
        buffer_printf(&text, ", stride %s", stride_text(arena, stride_bytes));
    if (note.sharing)
        buffer_printf(&text, ", %s sharing", note.sharing);
    if (tally->timed_samples)
        buffer_printf(&text, ", %.0f cycles",
                      (double)tally->latency_cycles / (double)tally->timed_samples);
    if (2 * group->remote.samples > tally->samples)
        buffer_append_string(&text, ", remote");
    note.text = arena_string(arena, buffer_string(&text));
    return note;
}

void data_notes_init(struct data_notes *notes, const struct query *query)
{
    *notes = (struct data_notes){0};
    AUTO_DATA_USAGE struct data_usage usage;
    AUTO_ERROR struct error *error = data_usage_init(&usage, query, PREFER_HARDWARE);
    if (error)
        return;
    notes->are_recorded = true;
    AUTO_CACHE_LINES struct cache_lines lines;
    cache_lines_init(&lines, &usage);
    AUTO_DATA_GROUPS struct data_groups groups;
    data_groups_init(&groups, &usage, GROUP_BY_INSTRUCTION, &lines);
    VECTOR_EACH (group, &groups.all) {
        const enum access_gap gap = data_group_gap(group);
        if (gap == GAP_JUMPED_TO || gap == GAP_UNDECODED) /* it need not be a load or store */
            continue;
        const struct frame *frame = &query->profile->frames.items[group->frame];
        vector_push(&notes->all, note_of(&notes->arena, &usage, group));
        id_map_set(&notes->by_place, key_of(frame->module, frame->address),
                   (uint32_t)notes->all.count);
    }
}

void data_notes_deinit(struct data_notes *notes)
{
    vector_deinit(&notes->all);
    id_map_deinit(&notes->by_place);
    arena_deinit(&notes->arena);
}

const struct data_note *data_notes_find(const struct data_notes *notes, uint32_t module,
                                        uint64_t address)
{
    const uint32_t number = id_map_get(&notes->by_place, key_of(module, address));
    return number ? &notes->all.items[number - 1] : NULL;
}
