#include "common/ledger/ledger_locks.h"

#include "common/base/file.h"

#include <inttypes.h>

#define FIRST_REAL_LOCK (1 + LOCK_KIND_COUNT)
#define DEFINITIONS_PER_SECOND 500
#define DEFINITION_BURST 4096
/* So many may be defined without any wait. After that the bar doubles every BAR_STEP locks. */
#define FREE_DEFINITIONS 8192
#define BAR_STEP 2048
#define FIRST_BAR_NS (10 * NS_PER_US)
/* A lock on the heap that nobody waited for is defined only if it is this busy, or among the first.
 */
#define BUSY_ACQUISITIONS 100
#define FIRST_FEW 1024

void lock_table_init(struct lock_table *table, struct writer *writer, struct tracker *tracker)
{
    *table = (struct lock_table){.writer = writer,
                                 .tracker = tracker,
                                 .first_candidate = FIRST_REAL_LOCK,
                                 .definitions.left = DEFINITION_BURST};
    vector_resize(&table->locks, FIRST_REAL_LOCK);
    for (uint32_t kind = 0; kind < LOCK_KIND_COUNT; kind++)
        table->locks.items[1 + kind].record.kind = kind;
}

void lock_table_deinit(struct lock_table *table)
{
    vector_deinit(&table->locks);
    id_map_deinit(&table->by_key);
    variable_names_deinit(&table->variables);
}

void lock_table_restart(struct lock_table *table)
{
    struct lock_table past = *table;
    lock_table_init(table, past.writer, past.tracker);
    table->variables = past.variables;
    past.variables = (struct variable_names){0};
    lock_table_deinit(&past);
}

static bool is_same_lock(const struct known_lock *known, struct lock_ref lock, uint32_t space)
{
    const struct lock_record *record = &known->record;
    return record->address == lock.address && record->pid == lock.pid &&
           known->address_space == space && record->life == lock.life &&
           (record->kind == lock.kind || record->kind == LOCK_FUTEX || lock.kind == LOCK_FUTEX);
}

static uint32_t add_candidate(struct lock_table *table, struct lock_ref lock, uint32_t space,
                              uint64_t key)
{
    struct known_lock *known = vector_add(&table->locks);
    known->record = (struct lock_record){.kind = lock.kind,
                                         .pid = lock.pid,
                                         .address = lock.address,
                                         .name = lock.name,
                                         .life = lock.life};
    known->key = key;
    known->address_space = space;
    if (lock.name || !tracker_locate(table->tracker, lock.pid, lock.address, &known->place))
        known->place.module = 0;
    const uint32_t index = (uint32_t)table->locks.count - 1;
    id_map_set(&table->by_key, key, index);
    return index;
}

uint32_t lock_table_find(struct lock_table *table, struct lock_ref lock, uint32_t user_stack)
{
    if (!lock.address)
        return 0;
    if (lock.kind >= LOCK_KIND_COUNT)
        lock.kind = LOCK_FUTEX;
    if (lock.address == LOCK_ADDRESS_OTHER)
        return 1 + lock.kind;

    struct code_place place;
    if (lock.life && tracker_locate(table->tracker, lock.pid, lock.address, &place))
        lock.life = 0; /* a global is the same lock, however often it is made anew */

    const uint32_t space = tracker_address_space(table->tracker, lock.pid);
    uint64_t key = lock.address ^ hash_number(key_pair(lock.pid, space) + hash_number(lock.life));
    uint32_t index;
    while ((index = id_map_get(&table->by_key, key)) &&
           !is_same_lock(&table->locks.items[index], lock, space))
        key = hash_number(key + 1);
    if (!index)
        index = add_candidate(table, lock, space, key);

    struct known_lock *known = &table->locks.items[index];
    if (known->record.kind == LOCK_FUTEX && lock.kind != LOCK_FUTEX) {
        known->record.kind = lock.kind;
        known->changed = true;
    }
    if (known->record.first_stack < STACK_FIRST_DEFINED && user_stack >= STACK_FIRST_DEFINED) {
        known->record.first_stack = user_stack;
        known->changed = true;
    }
    return index;
}

uint32_t lock_table_other(const struct lock_table *table, uint32_t index)
{
    return index ? 1 + table->locks.items[index].record.kind : 0;
}

/* For the caller to free; NULL unless the place lies in a module's file. */
static char *global_name(struct lock_table *table, struct code_place place)
{
    const struct elf_file *file =
        place.module ? tracker_module_file(table->tracker, place.module) : NULL;
    if (!file)
        return NULL;
    char *name = variable_names_find(&table->variables, file, place.address);
    return name ? name : string_format("%s+0x%" PRIx64, path_basename(file->name), place.address);
}

uint32_t lock_table_id(struct lock_table *table, uint32_t index)
{
    struct known_lock *known = &table->locks.items[index];
    if (!index || (known->record.id && !known->changed))
        return known->record.id;
    if (!known->record.id)
        known->record.id = ++table->last_id;
    known->changed = false;
    AUTO_FREE char *name = global_name(table, known->place);
    struct lock_record record = known->record;
    record.name = name ?: record.name;
    writer_add(table->writer, &lock_schema, &record);
    return record.id;
}

struct candidate {
    const struct known_lock *lock;
};

static int compare_candidates(const void *left, const void *right)
{
    const struct known_lock *a = ((const struct candidate *)left)->lock;
    const struct known_lock *b = ((const struct candidate *)right)->lock;
    if (a->wait_ns != b->wait_ns)
        return COMPARE(b->wait_ns, a->wait_ns);
    return a->acquisitions != b->acquisitions ? COMPARE(b->acquisitions, a->acquisitions)
                                              : COMPARE(a, b);
}

static bool deserves_definition(const struct lock_table *table, const struct known_lock *lock)
{
    const uint32_t defined = table->last_id;
    if (lock->record.id || !table->definitions.left)
        return false;
    if (defined >= FREE_DEFINITIONS)
        return lock->wait_ns >> MIN((defined - FREE_DEFINITIONS) / BAR_STEP, 63) >= FIRST_BAR_NS;
    return lock->wait_ns || lock->place.module || lock->acquisitions >= BUSY_ACQUISITIONS ||
           defined < FIRST_FEW;
}

void lock_table_admit(struct lock_table *table, uint64_t time_ns)
{
    allowance_refill(&table->definitions, time_ns, DEFINITIONS_PER_SECOND, DEFINITION_BURST);
    AUTO_VECTOR VECTOR(struct candidate) candidates = {0};
    for (size_t i = table->first_candidate; i < table->locks.count; i++)
        vector_push(&candidates, (struct candidate){&table->locks.items[i]});
    vector_sort(&candidates, compare_candidates);
    VECTOR_EACH (candidate, &candidates) {
        if (!deserves_definition(table, candidate->lock))
            continue;
        lock_table_id(table, (uint32_t)(candidate->lock - table->locks.items));
        table->definitions.left--;
    }
}

uint32_t lock_table_fold(const struct lock_table *table, uint32_t index)
{
    return table->locks.items[index].record.id ? index : lock_table_other(table, index);
}

void lock_table_forget(struct lock_table *table)
{
    size_t kept = table->first_candidate;
    for (size_t i = kept; i < table->locks.count; i++) {
        const struct known_lock lock = table->locks.items[i];
        if (lock.record.id) {
            id_map_set(&table->by_key, lock.key, (uint32_t)kept);
            table->locks.items[kept++] = lock;
        } else {
            id_map_remove(&table->by_key, lock.key);
        }
    }
    table->locks.count = table->first_candidate = kept;
}
