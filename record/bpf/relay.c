#include "record/bpf/relay.h"

#include "common/base/clock.h"
#include "common/base/vector.h"

#include <unistd.h>

struct relay {
    struct loaded *loaded;
    struct relay_state *state; /* shared with the kernel */
};

static struct error *load(struct relay *relay, const struct roster *roster)
{
    TRY(loaded_create(OBJECT_RELAY, roster_object(roster), &relay->loaded));
    TRY(loaded_share(relay->loaded, ".bss", (void **)&relay->state));
    relay->state->page_bytes = (uint64_t)getpagesize();
    /* Another recorder's bells must have another. */
    relay->state->bell_mark = clock_read_ns(CLOCK_REALTIME);
    return NULL;
}

struct error *relay_create(const struct roster *roster, struct relay **relay)
{
    *relay = NEW(struct relay);
    struct error *error = load(*relay, roster);
    if (error)
        relay_destroy(TAKE(*relay));
    return error;
}

void relay_destroy(struct relay *relay)
{
    if (!relay)
        return;
    loaded_destroy(relay->loaded);
    free(relay);
}

void relay_mark_bell(const struct relay *relay, struct perf_event_attr *attr)
{
    attr->config1 = relay->state->bell_mark;
}

struct error *relay_add_output(struct relay *relay, uint32_t cpu, int fd)
{
    return loaded_put(relay->loaded, "relayed", cpu, (uint32_t)fd);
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
