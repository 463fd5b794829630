#include "record/bpf/relay.h"

#include "common/base/vector.h"

#include <unistd.h>

struct relay {
    struct loaded *loaded, *mappings;
    bool watches_calls;
    struct relay_state *state; /* shared with the kernel */
};

static struct error *load(struct relay *relay, const struct roster *roster, bool may_watch_calls)
{
    TRY(loaded_create(OBJECT_RELAY, roster_object(roster), &relay->loaded));
    TRY(loaded_share(relay->loaded, "relay_state", (void **)&relay->state));
    relay->state->page_bytes = (uint64_t)getpagesize();
    struct error *error = loaded_create(OBJECT_RELAY_PROBE, relay->loaded, &relay->mappings);
    if (!error || !may_watch_calls)
        return error;
    error_destroy(error);
    relay->watches_calls = true;
    return loaded_create(OBJECT_RELAY_CALLS, relay->loaded, &relay->mappings);
}

struct error *relay_create(const struct roster *roster, bool may_watch_calls, struct relay **relay)
{
    *relay = NEW(struct relay);
    struct error *error = load(*relay, roster, may_watch_calls);
    if (error)
        relay_destroy(TAKE(*relay));
    return error;
}

void relay_destroy(struct relay *relay)
{
    if (!relay)
        return;
    loaded_destroy(relay->mappings);
    loaded_destroy(relay->loaded);
    free(relay);
}

bool relay_watches_calls(const struct relay *relay)
{
    return relay->watches_calls;
}

struct error *relay_add_output(struct relay *relay, uint32_t cpu, int fd)
{
    return loaded_put(relay->loaded, "relayed", cpu, (uint32_t)fd);
}

void relay_set_telling(struct relay *relay, bool is_telling)
{
    __atomic_store_n(&relay->state->is_telling, is_telling, __ATOMIC_RELEASE);
}

uint64_t relay_misses(const struct relay *relay)
{
    return __atomic_load_n(&relay->state->undelivered_count, __ATOMIC_RELAXED) +
           loaded_skipped_runs(relay->loaded, NULL) + loaded_skipped_runs(relay->mappings, NULL);
}

struct error *relay_make_round(struct relay *relay, uint32_t *living_tid)
{
    relay->state->living_tid = 0;
    TRY(loaded_iterate(relay->loaded, 1, NULL, NULL));
    *living_tid = relay->state->living_tid;
    return NULL;
}

void relay_set_counting(struct relay *relay, bool is_counting)
{
    __atomic_store_n(&relay->state->is_counting, is_counting, __ATOMIC_RELEASE);
}

uint64_t relay_sum(const struct relay *relay, enum relay_count count)
{
    return __atomic_load_n(&relay->state->sums[count], __ATOMIC_RELAXED);
}
