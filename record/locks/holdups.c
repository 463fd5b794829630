#include "record/locks/holdups.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/locks/runtimes.h"
#include "common/symbols/demangle.h"
#include "record/locks/trace/module_symbols.h"

#define LEAST_WORK_SAMPLES 8
#define LEAST_ROUNDS 2
#define MOST_ROUNDS 64 /* so that a thread which takes up another loop is soon known by that */
#define MONITOR_FRAME_LIMIT 8
#define ENTRY_LIMIT (128 * 1024) /* of paths or threads, after which all is learned anew */

/* Unlike a stack's id it outlasts a segment. Path 0 is empty, and a parent has a lower index. */
struct path {
    uint32_t parent;
    struct code_place place; /* of module 0 for a frame that is no machine code */
    bool is_studied, enters_monitor;
    uint64_t samples; /* in it and under it */
};

/* Where a thread waits most often, and by how many waits that place leads. */
struct rest {
    uint32_t path;
    uint32_t rounds;
    uint64_t retried_ns; /* a JVM waits for a monitor in turns of at most a second */
};

struct holdups {
    struct tracker *tracker;
    struct module_symbols symbols;
    VECTOR(struct path) paths;
    struct id_map path_by_step, path_by_stack;
    u32_vector unknown_stacks;
    VECTOR(struct rest) rests;
    struct id_map rest_by_tid; /* an index plus 1 */
    uint64_t longest_ns, ignored_beyond_ns;
};

struct holdups *holdups_create(struct tracker *tracker)
{
    struct holdups *holdups = NEW(struct holdups);
    *holdups = (struct holdups){tracker, {tracker}, .ignored_beyond_ns = UINT64_MAX};
    vector_add(&holdups->paths);
    return holdups;
}

void holdups_destroy(struct holdups *holdups)
{
    if (!holdups)
        return;
    module_symbols_deinit(&holdups->symbols);
    vector_deinit(&holdups->paths);
    id_map_deinit(&holdups->path_by_step);
    id_map_deinit(&holdups->path_by_stack);
    vector_deinit(&holdups->unknown_stacks);
    vector_deinit(&holdups->rests);
    id_map_deinit(&holdups->rest_by_tid);
    free(holdups);
}

void holdups_begin_segment(struct holdups *holdups)
{
    id_map_clear(&holdups->path_by_stack);
    if (MAX(holdups->paths.count, holdups->rests.count) < ENTRY_LIMIT)
        return;
    holdups->paths.count = 1;
    holdups->rests.count = 0;
    id_map_clear(&holdups->path_by_step);
    id_map_clear(&holdups->rest_by_tid);
}

static uint64_t site_of(const struct past_frame *frame)
{
    if (!frame->symbol)
        return frame->place.address;
    uint64_t site = 0;
    VECTOR_EACH (level, &frame->symbol->levels)
        site =
            hash_number(site + level->line) ^ hash_bytes(level->function, strlen(level->function));
    return site;
}

static uint32_t add_step(struct holdups *holdups, uint32_t parent, const struct past_frame *frame)
{
    const uint32_t path = id_map_intern(
        &holdups->path_by_step, hash_number(key_pair(parent, frame->place.module)) ^ site_of(frame),
        (uint32_t)holdups->paths.count);
    if (path == holdups->paths.count)
        vector_push(&holdups->paths,
                    (struct path){parent, frame->symbol ? (struct code_place){0} : frame->place});
    return path;
}

/* Without its innermost frame, which is no call. Stacks that are cut start nowhere in common. */
static uint32_t path_of_callers(struct holdups *holdups, uint32_t stack)
{
    const struct segment_history *history = tracker_history(holdups->tracker);
    if (stack < STACK_FIRST_DEFINED || stack >= history->stacks.count)
        return 0;
    const struct past_stack *stacks = history->stacks.items;
    u32_vector *unknown = &holdups->unknown_stacks;
    uint32_t path = 0;
    for (unknown->count = 0; (stack = stacks[stack].parent) >= STACK_FIRST_DEFINED &&
                             !(path = id_map_get(&holdups->path_by_stack, stack));)
        vector_push(unknown, stack);
    while (unknown->count) {
        stack = unknown->items[--unknown->count];
        path = add_step(holdups, path, &history->frames.items[stacks[stack].frame]);
        id_map_set(&holdups->path_by_stack, stack, path);
    }
    return path;
}

void holdups_add_work(struct holdups *holdups, uint32_t stack)
{
    for (uint32_t path = path_of_callers(holdups, stack); path;
         path = holdups->paths.items[path].parent)
        holdups->paths.items[path].samples++;
}

static struct rest *rest_of(struct holdups *holdups, uint32_t thread)
{
    const struct segment_history *history = tracker_history(holdups->tracker);
    const uint32_t tid = thread < history->threads.count ? history->threads.items[thread].tid : 0;
    const uint32_t number =
        id_map_intern(&holdups->rest_by_tid, tid, (uint32_t)holdups->rests.count + 1);
    if (number > holdups->rests.count)
        vector_push(&holdups->rests, (struct rest){0});
    return &holdups->rests.items[number - 1];
}

/* A running vote, which the place with the majority wins. */
static void count_rounds(struct rest *rest, uint32_t path, uint64_t count)
{
    if (rest->path == path)
        rest->rounds = (uint32_t)MIN(rest->rounds + count, MOST_ROUNDS);
    else if (count <= rest->rounds)
        rest->rounds -= (uint32_t)count;
    else
        *rest = (struct rest){path, (uint32_t)MIN(count - rest->rounds, MOST_ROUNDS)};
}

static bool is_amid_work(const struct path *paths, uint32_t path, struct rest rest)
{
    uint32_t branch = 0;
    while (path != rest.path) {
        if (path > rest.path)
            path = paths[branch = path].parent;
        else
            rest.path = paths[rest.path].parent;
    }
    return rest.rounds >= LEAST_ROUNDS && path && paths[branch].samples >= LEAST_WORK_SAMPLES &&
           paths[branch].samples > paths[path].samples / 2;
}

static bool place_enters_monitor(struct holdups *holdups, struct code_place place)
{
    const struct elf_file *file =
        place.module ? tracker_module_file(holdups->tracker, place.module) : NULL;
    const char *name = file && string_starts_with(path_basename(file->name), "libjvm")
                           ? module_symbols_function(&holdups->symbols, place)
                           : NULL;
    AUTO_FREE char *demangled = name ? demangle(name) : NULL;
    return demangled && runtime_lock_of_function(demangled) == RUNTIME_LOCK_MONITOR;
}

static bool enters_monitor(struct holdups *holdups, uint32_t index)
{
    for (uint32_t depth = 0; index && depth < MONITOR_FRAME_LIMIT; depth++) {
        struct path *path = &holdups->paths.items[index];
        if (!path->is_studied)
            path->enters_monitor = place_enters_monitor(holdups, path->place);
        path->is_studied = true;
        if (path->enters_monitor)
            return true;
        index = path->parent;
    }
    return false;
}

/* No idle thread waits for these. */
static bool holds_up_anyone(const struct ledger_wait *wait)
{
    const enum lock_kind kind = wait->lock.kind;
    const bool is_held =
        kind == LOCK_MUTEX || kind == LOCK_RWLOCK || kind == LOCK_SPINLOCK || kind == LOCK_MONITOR;
    return (wait->reason == WAIT_LOCK && is_held) || wait->reason == WAIT_RUNQUEUE ||
           wait->waker.kind == WAKER_DISK;
}

static void note_holdup(struct holdups *holdups, uint64_t length_ns, bool goes_on)
{
    if (!goes_on || length_ns <= holdups->ignored_beyond_ns)
        holdups->longest_ns = MAX(holdups->longest_ns, length_ns);
}

static void note_monitor(struct holdups *holdups, struct rest *rest, const struct ledger_wait *wait,
                         uint64_t count, uint64_t length_ns)
{
    const bool is_retried = count && wait->waker.kind == WAKER_TIMER;
    note_holdup(holdups, rest->retried_ns + length_ns, !count || is_retried);
    if (count)
        rest->retried_ns = is_retried ? rest->retried_ns + wait->times.wait_ns : 0;
}

void holdups_add_waits(struct holdups *holdups, const struct ledger_wait *wait, uint64_t count,
                       uint64_t longest_ns)
{
    if (holds_up_anyone(wait)) {
        note_holdup(holdups, longest_ns, !count);
        return;
    }
    const uint32_t path = path_of_callers(holdups, wait->stack);
    if (!path)
        return;
    struct rest *rest = rest_of(holdups, wait->thread);
    const bool may_be_lock = wait->reason == WAIT_LOCK || wait->reason == WAIT_COND;
    if (may_be_lock && enters_monitor(holdups, path)) {
        note_monitor(holdups, rest, wait, count, longest_ns);
        return;
    }
    if (may_be_lock && is_amid_work(holdups->paths.items, path, *rest))
        note_holdup(holdups, longest_ns, !count);
    rest->retried_ns = 0;
    count_rounds(rest, path, count);
}

void holdups_ignore_beyond(struct holdups *holdups, uint64_t length_ns)
{
    holdups->ignored_beyond_ns = length_ns;
}

uint64_t holdups_take_longest_ns(struct holdups *holdups)
{
    const uint64_t longest_ns = holdups->longest_ns;
    holdups->longest_ns = 0;
    return longest_ns;
}
