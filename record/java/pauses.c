#include "record/java/pauses.h"

#include "common/base/clock.h"

/* A look that is further than this from a pause does not tell how full the heap was then. */
#define NEAR_NS (25 * NS_PER_MS)
#define CAUSE_LIMIT 256

void pause_finder_deinit(struct pause_finder *finder)
{
    vector_deinit(&finder->pauses);
    interner_deinit(&finder->causes);
}

void pause_finder_skip(struct pause_finder *finder, const struct gc_look *look)
{
    memcpy(finder->known, look->collectors, sizeof(finder->known));
}

static uint64_t latest_exit_ns(const struct gc_look *look)
{
    uint64_t latest_ns = 0;
    for (size_t i = 0; i < GC_COLLECTOR_LIMIT; i++)
        latest_ns = MAX(latest_ns, look->collectors[i].exit_ns);
    return latest_ns;
}

/* The JVM tells the cause of the collection under way, and that of the one before. */
static const char *cause_of(struct pause_finder *finder, const struct gc_look *look, size_t index,
                            bool is_latest)
{
    const struct gc_collector_kind *kind = finder->kinds[index];
    const bool was_seen =
        finder->last.collectors[index].entry_ns == look->collectors[index].entry_ns;
    const char *cause = was_seen ? finder->last.cause : "";
    if (!*cause && (is_latest || kind->flags & GC_PAUSE_CONCURRENT))
        cause = *look->cause ? look->cause : look->last_cause;
    return kind->has_no_cause || finder->causes.keys.count >= CAUSE_LIMIT
               ? ""
               : interner_string(&finder->causes, cause);
}

/* Of the pauses that ended since the last look, the counters describe the latest in full. */
static struct gc_pause describe_latest(struct pause_finder *finder, const struct gc_look *look,
                                       size_t index, uint64_t now_ns, bool is_alone)
{
    const struct gc_collector_state *state = &look->collectors[index];
    const struct gc_collector_kind *kind = finder->kinds[index];
    const bool is_latest = state->exit_ns == latest_exit_ns(look) && !look->is_pausing;
    const uint64_t start_ns = finder->origin_ns + state->entry_ns;
    const bool was_seen = finder->last.collectors[index].entry_ns == state->entry_ns;
    const bool is_concurrent = kind->flags & GC_PAUSE_CONCURRENT;
    const bool knows_before = finder->looked_ns && finder->looked_ns + NEAR_NS >= start_ns &&
                              (is_alone || was_seen || is_concurrent);
    const bool knows_after =
        (is_latest || is_concurrent) && finder->origin_ns + state->exit_ns + NEAR_NS >= now_ns;
    const uint64_t after_bytes = is_concurrent ? look->used_bytes : look->left_bytes;
    return (struct gc_pause){start_ns,
                             state->exit_ns - state->entry_ns,
                             1,
                             kind->flags,
                             kind->name,
                             cause_of(finder, look, index, is_latest),
                             knows_before ? finder->level_bytes : NOT_MEASURED,
                             knows_after ? after_bytes : NOT_MEASURED};
}

static void add_pauses(struct pause_finder *finder, const struct gc_look *look, size_t index,
                       uint64_t now_ns, bool is_alone)
{
    const struct gc_collector_state *state = &look->collectors[index];
    const uint64_t count = state->count - finder->known[index].count;
    const uint64_t total_ns = state->total_ns - finder->known[index].total_ns;
    struct gc_pause latest = {.time_ns = finder->origin_ns + state->entry_ns};
    if (state->entry_ns <= state->exit_ns)
        latest = describe_latest(finder, look, index, now_ns, is_alone);
    if (count > latest.count) {
        const uint64_t rest_ns = elapsed_ns(latest.pause_ns, total_ns);
        vector_push(&finder->pauses,
                    (struct gc_pause){MIN(finder->looked_ns, elapsed_ns(rest_ns, latest.time_ns)),
                                      rest_ns, count - latest.count, finder->kinds[index]->flags,
                                      finder->kinds[index]->name, "", NOT_MEASURED, NOT_MEASURED});
    }
    if (latest.count)
        vector_push(&finder->pauses, latest);
    finder->known[index] = *state;
}

/* The JVM writes a pause's end a moment before it adds the pause to the total. */
static bool has_ended_more(const struct gc_collector_state *known,
                           const struct gc_collector_state *state)
{
    return state->count > known->count && state->total_ns > known->total_ns &&
           state->exit_ns > known->exit_ns;
}

void pause_finder_add(struct pause_finder *finder, const struct gc_look *look, uint64_t now_ns)
{
    /* The JVM's clock began no later than any of its readings imply. */
    const uint64_t origin_ns = elapsed_ns(look->latest_ns, now_ns);
    finder->origin_ns = finder->looked_ns ? MIN(finder->origin_ns, origin_ns) : origin_ns;
    const size_t found = finder->pauses.count;
    uint64_t ended = 0;
    for (size_t i = 0; i < GC_COLLECTOR_LIMIT; i++)
        ended += look->collectors[i].count - finder->known[i].count;
    for (size_t i = 0; i < GC_COLLECTOR_LIMIT; i++)
        if (finder->kinds[i] && has_ended_more(&finder->known[i], &look->collectors[i]))
            add_pauses(finder, look, i, now_ns, ended == 1);
    if (look->is_pausing || look->used_bytes != finder->last.used_bytes)
        finder->changed_ns = now_ns;
    const bool same_pause = finder->pauses.count == found && (look->is_pausing || ended);
    finder->level_bytes = MAX(same_pause ? finder->level_bytes : 0, look->used_bytes);
    finder->last = *look;
    finder->looked_ns = now_ns;
}
