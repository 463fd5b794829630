#include "common/locks/catalog.h"

#include "common/base/text.h"
#include "common/locks/judge.h"
#include "common/locks/lock_groups.h"
#include "common/profile/passes.h"
#include "common/render/short_name.h"

#include <inttypes.h>

struct definition {
    uint32_t input;
    struct lock_record record; /* with the profile's stack, and an interned name */
};

struct catalog_loading {
    struct lock_catalog *catalog;
    struct lock_capture_record *captures; /* by input */
    bool *captured;
    VECTOR(struct definition) definitions;
    struct id_map by_name; /* of the functions */
};

static void on_capture(void *context, const struct input *input, const void *record)
{
    struct catalog_loading *loading = context;
    loading->captures[input->index] = *(const struct lock_capture_record *)record;
    loading->captured[input->index] = true;
}

static void on_lock(void *context, const struct input *input, const void *record)
{
    struct catalog_loading *loading = context;
    const uint32_t id = ((const struct lock_record *)record)->id;
    if (!id)
        return;
    const uint32_t number = id_map_intern(&loading->catalog->lock_ids, key_pair(input->index, id),
                                          (uint32_t)loading->definitions.count + 1);
    vector_resize(&loading->definitions, MAX(loading->definitions.count, number));
    struct definition *definition = &loading->definitions.items[number - 1];
    struct lock_record *lock = &definition->record;
    definition->input = input->index;
    *lock = *(const struct lock_record *)record;
    lock->kind = lock->kind < LOCK_KIND_COUNT ? lock->kind : LOCK_FUTEX;
    lock->name = interner_string(&loading->catalog->strings, lock->name);
    lock->first_stack = lock->first_stack ? input_stack(input, lock->first_stack) : STACK_EMPTY;
}

static void on_hidden_locks(void *context, UNUSED const struct input *input, const void *record)
{
    struct lock_catalog *catalog = ((struct catalog_loading *)context)->catalog;
    catalog->hidden_runtime =
        interner_string(&catalog->strings, ((const struct hidden_locks_record *)record)->runtime);
}

static void on_function(void *context, const struct input *input, const void *record)
{
    struct catalog_loading *loading = context;
    struct lock_catalog *catalog = loading->catalog;
    const struct lock_function_record *function = record;
    const char *name = interner_string(&catalog->strings, function->name);
    const uint32_t index =
        id_map_intern(&loading->by_name, (uintptr_t)name, (uint32_t)catalog->functions.count);
    if (index == catalog->functions.count)
        vector_push(&catalog->functions, (struct lock_function){name, function->probed});
    if (function->id)
        id_map_set(&catalog->function_ids, key_pair(input->index, function->id), index);
}

void catalog_name_after(struct lock_catalog *catalog, uint32_t lock, uint32_t location)
{
    const struct profile *profile = catalog->profile;
    struct lock_identity *identity = &catalog->locks.items[lock];
    if (identity->is_global || !identity->address)
        return;
    AUTO_BUFFER struct buffer name = {0};
    buffer_printf(&name, "0x%" PRIx64, identity->address);
    const uint32_t function = profile->locations.items[location].function;
    if (function >= FUNCTION_FIRST_REAL) {
        buffer_append_string(&name, " (");
        bare_name_append(&name, profile->functions.items[function].name);
        buffer_append_byte(&name, ')');
    }
    identity->name = interner_string(&catalog->strings, buffer_string(&name));
}

static uint32_t add_lock(struct lock_catalog *catalog, const struct lock_record *record)
{
    const bool is_global = *record->name;
    vector_push(&catalog->locks, (struct lock_identity){is_global ? record->name : "[other locks]",
                                                        record->kind, is_global, record->pid,
                                                        record->address, record->first_stack});
    const uint32_t index = (uint32_t)catalog->locks.count - 1;
    catalog_name_after(catalog, index, site_of_stack(&catalog->sites, record->first_stack));
    return index;
}

/*
 * The Nth lock of a name in one input is the Nth of that name in another. One without a name is
 * known again by its process and address, within one host's inputs on one time axis.
 */
static void merge_locks(struct catalog_loading *loading)
{
    struct lock_catalog *catalog = loading->catalog;
    CLEANUP(id_map_deinit) struct id_map namesakes = {0};
    CLEANUP(interner_deinit) struct interner keys = {0};
    VECTOR_EACH (definition, &loading->definitions) {
        const struct lock_record *record = &definition->record;
        const struct input *input = &catalog->profile->inputs.items[definition->input];
        uint64_t key[] = {(uintptr_t)record->name, 0, 0, 0, definition->input, 0};
        if (!*record->name && record->address) {
            key[1] = key_pair(input->axis, input->first_of_host);
            key[2] = record->pid;
            key[3] = record->address;
        }
        const uint64_t in_input = hash_bytes(key, sizeof(key));
        const uint32_t rank = id_map_get(&namesakes, in_input) + 1;
        id_map_set(&namesakes, in_input, rank);
        key[4] = *record->name || record->address ? rank : 0;
        key[5] = record->kind;
        const uint32_t index = interner_add(&keys, key, sizeof(key));
        if (index == catalog->locks.count)
            add_lock(catalog, record);
        struct lock_identity *lock = &catalog->locks.items[index];
        lock->pid = lock->pid == record->pid ? lock->pid : 0;
        lock->address = lock->address == record->address ? lock->address : 0;
        id_map_set(&catalog->lock_ids, key_pair(definition->input, record->id), index);
    }
}

static bool merge_captures(const struct catalog_loading *loading)
{
    struct lock_catalog *catalog = loading->catalog;
    bool any = false;
    for (size_t i = 0; i < catalog->profile->inputs.count; i++) {
        const struct lock_capture_record *capture = &loading->captures[i];
        if (!loading->captured[i])
            continue;
        catalog->mode = any ? catalog->mode : capture->mode;
        catalog->measures = any ? catalog->measures & capture->measures : capture->measures;
        catalog->lost_events += capture->lost_events;
        any = true;
    }
    return any;
}

/* Older recordings do not say so, but Go's functions do. */
static const char *runtime_by_functions(const struct profile *profile)
{
    VECTOR_EACH (function, &profile->functions)
        if (string_starts_with(function->name, "runtime.goexit") ||
            string_starts_with(function->name, "runtime.mstart"))
            return "Go";
    return NULL;
}

void lock_catalog_judge(struct lock_catalog *catalog)
{
    CLEANUP(habits_deinit) struct habits habits;
    habits_gather(&habits, catalog);
    judge_habits(&habits, catalog);
    group_locks(&habits, catalog);
    catalog->hidden_runtime = catalog->hidden_runtime ?: runtime_by_functions(catalog->profile);
}

struct error *lock_catalog_init_unjudged(struct lock_catalog *catalog, const struct query *query)
{
    const struct profile *profile = query->profile;
    static const struct record_handler handlers[] = {
        {&lock_capture_schema, on_capture},
        {&lock_schema, on_lock},
        {&lock_function_schema, on_function},
        {&hidden_locks_schema, on_hidden_locks},
    };
    *catalog = (struct lock_catalog){.query = query, .profile = profile};
    site_finder_init(&catalog->sites, profile);
    vector_push(&catalog->locks, (struct lock_identity){.name = "[unknown lock]"});
    vector_push(&catalog->functions, (struct lock_function){.name = "[unknown]"});
    vector_push(&catalog->groups, (struct lock_group){"[unknown lock]", "futex"});

    AUTO_FREE struct lock_capture_record *captures =
        NEW_ARRAY(struct lock_capture_record, profile->inputs.count);
    AUTO_FREE bool *captured = NEW_ARRAY(bool, profile->inputs.count);
    struct catalog_loading loading = {catalog, captures, captured};
    profile_each_record(profile, handlers, ARRAY_COUNT(handlers), &loading);
    merge_locks(&loading);
    vector_deinit(&loading.definitions);
    id_map_deinit(&loading.by_name);
    if (!merge_captures(&loading))
        return error_no_data("the recording has no data on locks or waits. Record it again with "
                             "'krecord --locks'%s",
                             input_is_from_perf(profile->inputs.items)
                                 ? ", or for waits alone with 'perf record --switch-events'"
                                 : "");
    return NULL;
}

struct error *lock_catalog_init(struct lock_catalog *catalog, const struct query *query)
{
    TRY(lock_catalog_init_unjudged(catalog, query));
    lock_catalog_judge(catalog);
    return NULL;
}

void lock_catalog_deinit(struct lock_catalog *catalog)
{
    vector_deinit(&catalog->locks);
    vector_deinit(&catalog->functions);
    site_finder_deinit(&catalog->sites);
    interner_deinit(&catalog->strings);
    id_map_deinit(&catalog->lock_ids);
    id_map_deinit(&catalog->function_ids);
    vector_deinit(&catalog->groups);
    interner_deinit(&catalog->habit_keys);
    vector_deinit(&catalog->verdicts);
    id_map_deinit(&catalog->locks_in_groups);
}

uint32_t catalog_lock(const struct lock_catalog *catalog, const struct input *input, uint32_t id)
{
    return id_map_get(&catalog->lock_ids, key_pair(input->index, id));
}

uint32_t catalog_function(const struct lock_catalog *catalog, const struct input *input,
                          uint32_t id)
{
    return id_map_get(&catalog->function_ids, key_pair(input->index, id));
}

struct habit_key catalog_habit_key(const struct lock_catalog *catalog, struct wait_key key)
{
    const struct lock_identity *lock = &catalog->locks.items[key.lock];
    const enum lock_kind kind = !key.lock && key.reason == WAIT_COND ? LOCK_COND : lock->kind;
    return (struct habit_key){key.reason, kind, lock->is_global ? key.lock : 0, key.stack};
}

struct habit_verdict catalog_verdict(const struct lock_catalog *catalog, struct wait_key *key)
{
    if (key->reason == WAIT_RUNQUEUE)
        return (struct habit_verdict){EVIDENCE_NO_CPU};
    const struct habit_key habit = catalog_habit_key(catalog, *key);
    const uint32_t number = interner_find(&catalog->habit_keys, &habit, sizeof(habit));
    if (!number || number > catalog->verdicts.count)
        return (struct habit_verdict){0};
    const struct habit_verdict verdict = catalog->verdicts.items[number - 1];
    key->lock =
        id_map_get(&catalog->locks_in_groups, key_pair(key->lock, verdict.group)) ?: key->lock;
    return verdict;
}

const char *lock_mode_name(enum lock_mode mode)
{
    static const char *const names[] = {[LOCK_MODE_TRACE] = "trace",
                                        [LOCK_MODE_EXACT] = "exact",
                                        [LOCK_MODE_SWITCHES] = "switches"};
    return mode < ARRAY_COUNT(names) ? names[mode] : "unknown";
}
