#include "record/bpf/relay.h"

#include "common/base/clock.h"
#include "common/base/vector.h"

#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define FIRST_CALM_NS (2 * NS_PER_S)
#define LONGEST_CALM_NS (32 * NS_PER_S)

struct relay {
    struct loaded *loaded, *mappings;
    bool watches_calls;
    struct relay_state *state; /* shared with the kernel */
    bool has_lookout;
    uint32_t code_changes;
    uint64_t changed_ns;
    uint64_t calm_ns; /* without new code, after which the lookout will do */
};

/* Before that, the tracepoints of the mmap lock take a global lock at each use. */
static bool lookout_is_cheap(void)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, "6.14") >= 0;
}

static struct error *watch_calls(struct relay *relay)
{
    TRY(loaded_attach(relay->mappings, "watch_call"));
    __atomic_store_n(&relay->state->watches_calls, true, __ATOMIC_SEQ_CST);
    return NULL;
}

static uint32_t code_changes(const struct relay *relay)
{
    return __atomic_load_n(&relay->state->code_changes, __ATOMIC_SEQ_CST);
}

/*
 * A call that the lookout has just left to the watcher shows in the count. One that has been
 * filling its pages all through the calm is missed.
 */
static void leave_calls_alone(struct relay *relay)
{
    __atomic_store_n(&relay->state->watches_calls, false, __ATOMIC_SEQ_CST);
    if (code_changes(relay) != relay->code_changes) {
        __atomic_store_n(&relay->state->watches_calls, true, __ATOMIC_SEQ_CST);
        return;
    }
    loaded_detach_latest(relay->mappings);
}

/* If watching cannot begin again, the lookout goes on. */
void relay_adapt(struct relay *relay, uint64_t clock_ns)
{
    if (!relay->has_lookout)
        return;
    const uint32_t changes = code_changes(relay);
    if (changes == relay->code_changes) {
        if (relay->state->watches_calls && clock_ns > relay->changed_ns + relay->calm_ns)
            leave_calls_alone(relay);
        return;
    }
    relay->code_changes = changes;
    relay->changed_ns = clock_ns;
    if (!relay->state->watches_calls) {
        relay->calm_ns = MIN(2 * relay->calm_ns, LONGEST_CALM_NS);
        error_destroy(watch_calls(relay));
    }
}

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
    TRY(loaded_create(OBJECT_RELAY_CALLS, relay->loaded, &relay->mappings));
    relay->has_lookout = lookout_is_cheap();
    relay->changed_ns = monotonic_ns();
    relay->calm_ns = FIRST_CALM_NS;
    if (relay->has_lookout)
        TRY(loaded_attach(relay->mappings, "look_out"));
    return watch_calls(relay);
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
