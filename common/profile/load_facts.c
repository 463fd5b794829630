/* The first pass over an input: its header, status, notes, events, threads and modules. */
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/format/chunk_index.h"
#include "common/profile/passes.h"
#include "common/profile/state.h"

struct loading {
    struct profile *profile;
    struct input *input;
    struct buffer last_status;
    VECTOR(struct thread) threads; /* a later record may still rename one */
    u32_vector thread_ids;
};

static const char *keep(const struct loading *loading, const char *text)
{
    return interner_string(&loading->profile->state->strings, text);
}

static bool is_cpu_time(enum event_role role)
{
    return role == EVENT_CLOCK || role == EVENT_CYCLES;
}

/* The length of the name before its modifiers, and a bit for each of those that sets its scope. */
static uint64_t event_stem(const char *name)
{
    static const char scopes[] = "ukh";
    const char *colon = strrchr(name, ':');
    if (!colon || colon[1 + strspn(colon + 1, "ukhpPGHSDIWe")])
        return key_pair(0, (uint32_t)strlen(name));
    uint32_t scope = 0;
    for (uint32_t i = 0; scopes[i]; i++)
        scope |= strchr(colon, scopes[i]) ? 1U << i : 0;
    return key_pair(scope, (uint32_t)(colon - name));
}

static void read_own_scope(struct input_event *event, const char *name)
{
    const uint64_t modes = event_stem(name) >> 32;
    const bool user = modes & 1, kernel = modes & 2;
    event->has_own_scope = user || kernel;
    event->scope = user == kernel ? SCOPE_ALL : user ? SCOPE_USER : SCOPE_KERNEL;
}

bool event_names_agree(const char *a, const char *b)
{
    const uint64_t stem = event_stem(a);
    return stem == event_stem(b) && strncmp(a, b, (uint32_t)stem) == 0;
}

static uint32_t merge_event(const struct loading *loading, const struct event_record *record)
{
    struct profile *profile = loading->profile;
    const char *name = keep(loading, record->name);
    const char *unit = keep(loading, record->unit);
    if (profile->events.count > 1 && record->id == 1 && is_cpu_time(record->role) &&
        is_cpu_time(profile->events.items[1].role)) {
        struct event *first = &profile->events.items[1];
        if (first->role != record->role)
            first->role = EVENT_CLOCK;
        if (first->name != name)
            first->name = "cpu-time";
        if (first->frequency_hz != record->frequency_hz || first->period != record->period)
            first->frequency_hz = first->period = 0;
        first->flags |= record->flags;
        return 1;
    }
    for (uint32_t i = 1; i < profile->events.count; i++) {
        struct event *known = &profile->events.items[i];
        const bool is_alike = known->name == name || (event_names_agree(known->name, name) &&
                                                      !input_has_event(loading->input, i));
        if (is_alike && known->unit == unit) {
            known->flags |= record->flags;
            return i;
        }
    }
    vector_push(&profile->events, (struct event){.name = name,
                                                 .unit = unit,
                                                 .role = record->role,
                                                 .flags = record->flags,
                                                 .frequency_hz = record->frequency_hz,
                                                 .period = record->period,
                                                 .leaf_only = record->leaf_only});
    return (uint32_t)profile->events.count - 1;
}

static void add_event(struct loading *loading, const void *decoded)
{
    const struct event_record *record = decoded;
    struct input_source *source = loading->input->source;
    if (source->events.count >= EVENT_LIMIT || input_find_event(loading->input, record->id)) {
        source->malformed_records++;
        return;
    }
    vector_push(&source->events, (struct input_event){.id = record->id,
                                                      .event = merge_event(loading, record),
                                                      .role = record->role,
                                                      .weight_per_period = 1});
    read_own_scope(vector_last(&source->events), record->name);
    id_map_set(&source->event_slots, record->id, (uint32_t)source->events.count);
}

static void add_thread(struct loading *loading, const void *decoded)
{
    const struct thread_record *record = decoded;
    const uint32_t index = id_table_intern(&loading->input->source->threads, record->id,
                                           (uint32_t)loading->threads.count);
    if (index == loading->threads.count) {
        vector_add(&loading->threads);
        vector_push(&loading->thread_ids, record->id);
    }
    loading->threads.items[index] = (struct thread){
        .input = loading->input->index,
        .pid = record->pid,
        .tid = record->tid,
        .name = keep(loading, record->name),
        .process = keep(loading, record->process),
    };
}

/* The Nth thread with some ids and names in one input is the Nth with them in the next. */
static void merge_threads(const struct loading *loading)
{
    struct profile *profile = loading->profile;
    struct input *input = loading->input;
    CLEANUP(id_map_deinit) struct id_map namesakes = {0};
    const char *host = keep(loading, input->header->host);
    for (size_t i = 0; i < loading->threads.count; i++) {
        const struct thread *thread = &loading->threads.items[i];
        uint64_t key[] = {input->axis,
                          (uintptr_t)host,
                          key_pair(thread->pid, thread->tid),
                          (uintptr_t)thread->name,
                          (uintptr_t)thread->process,
                          0};
        const uint64_t likeness = hash_bytes(key, sizeof(key));
        const uint32_t rank = id_map_get(&namesakes, likeness) + 1;
        id_map_set(&namesakes, likeness, rank);
        key[ARRAY_COUNT(key) - 1] = rank;
        const uint32_t index = interner_add(&profile->state->thread_keys, key, sizeof(key));
        if (index == profile->threads.count)
            vector_push(&profile->threads, *thread);
        id_table_set(&input->source->threads, loading->thread_ids.items[i], index);
    }
}

static void add_module(struct loading *loading, const void *decoded)
{
    const struct module_record *record = decoded;
    struct profile *profile = loading->profile;
    const struct input *input = loading->input;
    const char *path = keep(loading, record->path);
    const char *arch = keep(loading, input->header ? input->header->arch : "");

    /* Without a build id, nothing says that two files of one name hold the same code. */
    const bool alone = record->kind == MODULE_ELF && !record->build_id.size;
    const uint64_t identity[] = {key_pair(record->has_offsets, record->kind), (uintptr_t)path,
                                 (uintptr_t)arch, alone ? key_pair(input->index, record->id) : 0};
    AUTO_BUFFER struct buffer key = {0};
    buffer_append(&key, identity, sizeof(identity));
    buffer_append(&key, record->build_id.data, record->build_id.size);
    const uint32_t index = interner_add(&profile->state->module_keys, key.data, key.size);
    id_map_set(&input->source->modules, record->id, index);
    if (index < profile->modules.count)
        return;
    const uint8_t *kept_key = interner_key(&profile->state->module_keys, index);
    vector_push(&profile->modules,
                (struct module){
                    .name = keep(loading, path_basename(path)),
                    .path = path,
                    .arch = arch,
                    .kind = record->kind,
                    .build_id = {kept_key + sizeof(identity), record->build_id.size},
                });
}

static void add_note(struct loading *loading, const void *decoded)
{
    const struct note_record *note = decoded;
    /* An importer speaks of "the file", of which there may be several. */
    if (string_starts_with(note->code, "import-"))
        profile_warn(loading->profile, note->code, "%s: %s", loading->input->name, note->message);
    else
        load_note(loading->profile, loading->input, note);
}

static const struct {
    const struct schema *schema;
    void (*add)(struct loading *loading, const void *record);
} definitions[] = {
    {&event_schema, add_event},
    {&thread_schema, add_thread},
    {&module_schema, add_module},
    {&note_schema, add_note},
};

static void read_record(struct loading *loading, struct record record, struct arena *scratch)
{
    struct input *input = loading->input;
    struct arena *lasting = &loading->profile->state->arena;
    if (record.type == RECORD_HEADER && !input->header) {
        input->header = input_decode(input, &header_schema, record.payload, lasting);
    } else if (record.type == RECORD_END && !input->end) {
        input->end = input_decode(input, &end_schema, record.payload, lasting);
    } else if (record.type == RECORD_STATUS) {
        loading->last_status.size = 0;
        buffer_append(&loading->last_status, record.payload.data, record.payload.size);
    }
    for (size_t i = 0; i < ARRAY_COUNT(definitions); i++) {
        if (definitions[i].schema->type != record.type)
            continue;
        arena_reset(scratch);
        const void *decoded = input_decode(input, definitions[i].schema, record.payload, scratch);
        if (decoded)
            definitions[i].add(loading, decoded);
    }
}

/* With its first chunk damaged, a file still has samples; what they are of is no longer known. */
static void stand_in_for_lost_facts(struct loading *loading)
{
    struct input *input = loading->input;
    struct arena *arena = &loading->profile->state->arena;
    if (!input->header)
        input->header = schema_decode(&header_schema, (struct bytes){0}, arena);
    if (!input->status)
        input->status = schema_decode(&status_schema, (struct bytes){0}, arena);
    if (!input->source->events.count &&
        (reader_types(input->source->reader) & RECORD_BIT(RECORD_SAMPLES)) &&
        reader_damage(input->source->reader)->damaged_places)
        add_event(loading, &(struct event_record){.id = 1, .name = "[damaged]", .unit = ""});
}

static void loading_deinit(struct loading *loading)
{
    buffer_deinit(&loading->last_status);
    vector_deinit(&loading->threads);
    vector_deinit(&loading->thread_ids);
}

/* Returns whether the input's file has an index, which is only good for its first segment. */
static bool begin_scan(const struct input *input, struct arena *arena)
{
    struct input_source *source = input->source;
    record_types types =
        RECORD_BIT(RECORD_HEADER) | RECORD_BIT(RECORD_END) | RECORD_BIT(RECORD_STATUS);
    for (size_t i = 0; i < ARRAY_COUNT(definitions); i++)
        types |= RECORD_BIT(definitions[i].schema->type);
    const struct index_record *index =
        reader_segment(source->reader).data == source->file.bytes.data
            ? chunk_index_find(source->file, arena)
            : NULL;
    if (index) {
        reader_rewind(source->reader, types);
        reader_use_index(source->reader, index);
    }
    return index;
}

struct error *load_facts(struct profile *profile, struct input *input)
{
    CLEANUP(loading_deinit) struct loading loading = {profile, input};
    CLEANUP(arena_deinit) struct arena scratch = {0}, for_index = {0};
    const bool is_indexed = begin_scan(input, &for_index);
    struct input_pass scan = {input->source->reader, input->source->file};
    for (struct record record; input_pass_next(&scan, &record);)
        read_record(&loading, record, &scratch);
    input->status = input_decode(input, &status_schema, buffer_bytes(&loading.last_status),
                                 &profile->state->arena);
    TRY(reader_check_limits(input->source->reader, input->name));
    stand_in_for_lost_facts(&loading);
    if (profile->events.count > EVENT_LIMIT + 1)
        return error_failed("with %s, there are more than the limit of %d different events. Read "
                            "fewer recordings at a time",
                            input->name, EVENT_LIMIT);
    merge_threads(&loading);
    input->duration_ns = input->status->time_ns;
    input->source->is_summed = is_indexed && profile->options->needs_only_calls &&
                               (reader_types(input->source->reader) & RECORD_BIT(RECORD_SUMS)) &&
                               !input_seeks_symbols(profile, input);
    /* Code names more functions, whose numbers would break ties among those of a later input. */
    input->source->skips_code = input->source->is_summed && profile->state->has_one_file;
    return NULL;
}
