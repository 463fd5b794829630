#include "record/drops/traced.h"

#include "common/base/text.h"
#include "record/io/collector.h"

#define REASON_PREFIX "SKB_DROP_REASON_"

struct traced_drops {
    struct session *session;
    struct loaded *programs;
    volatile struct drop_control *control;
    uint64_t uncounted; /* as last told */
    struct id_map reason_numbers;
    string_vector reasons;
    struct arena reason_texts;
    bool has_reasons;
};

struct taking {
    struct traced_drops *traced;
    const struct net_namespaces *namespaces;
    struct drop_batch *batch;
};

static struct error *load(struct traced_drops *traced)
{
    const struct loaded *lender = NULL;
    void *control = NULL;
    TRY(io_programs(traced->session, &lender));
    AUTO_ERROR struct error *error = loaded_create(OBJECT_DROPS, lender, &traced->programs);
    if (error)
        return error_failed("the kernel refuses the BPF programs, which need Linux 5.17 or later");
    TRY(loaded_share(traced->programs, ".bss", &control));
    traced->control = control;
    return NULL;
}

struct error *traced_drops_create(struct session *session, struct traced_drops **traced)
{
    *traced = NEW(struct traced_drops);
    (*traced)->session = session;
    struct error *error = load(*traced);
    if (error)
        traced_drops_destroy(TAKE(*traced));
    return error;
}

void traced_drops_destroy(struct traced_drops *traced)
{
    if (!traced)
        return;
    loaded_destroy(traced->programs);
    id_map_deinit(&traced->reason_numbers);
    vector_deinit(&traced->reasons);
    arena_deinit(&traced->reason_texts);
    free(traced);
}

struct error *traced_drops_find_sockets(struct traced_drops *traced)
{
    return loaded_iterate(traced->programs, 1, NULL, NULL);
}

void traced_drops_enable(struct traced_drops *traced, bool enabled)
{
    traced->control->enabled = enabled;
}

void traced_drops_cut(struct traced_drops *traced)
{
    loaded_run(traced->programs, "read_listeners");
    traced->control->epoch++;
}

static void add_reason(void *context, const char *name, uint32_t value)
{
    struct traced_drops *traced = context;
    if (!string_starts_with(name, REASON_PREFIX))
        return;
    vector_push(&traced->reasons,
                arena_string(&traced->reason_texts, name + strlen(REASON_PREFIX)));
    id_map_set(&traced->reason_numbers, value, (uint32_t)traced->reasons.count);
}

/* The numbers change with every release of the kernel, so the file has the names. */
static const char *name_reason(struct taking *taking, const struct drop_key *key)
{
    struct traced_drops *traced = taking->traced;
    if (key->event != DROP_FREED)
        return key->event == DROP_RETRANSMITTED ? REASON_RETRANSMIT : REASON_LISTEN_OVERFLOW;
    if (!traced->has_reasons)
        kernel_each_enumerator("skb_drop_reason", add_reason, traced);
    traced->has_reasons = true;
    const uint32_t number = id_map_get(&traced->reason_numbers, key->reason);
    return number ? traced->reasons.items[number - 1]
                  : arena_format(&taking->batch->texts, "REASON_%#x", key->reason);
}

static uint64_t true_count(const struct taking *taking, const struct drop_key *key,
                           const char *reason, uint64_t count)
{
    if (!string_equal(reason, REASON_LISTEN_OVERFLOW))
        return count;
    if (key->event == DROP_FREED) /* the listener counts these too */
        return 0;
    struct net_counters *counters = net_namespaces_find(taking->namespaces, key->namespace_inode);
    return counters ? net_counters_confirm_listen_drops(counters, count) : count;
}

static bool is_past(void *context, const void *key)
{
    const struct taking *taking = context;
    return ((const struct drop_key *)key)->epoch != taking->traced->control->epoch;
}

static void add_tally(void *context, const void *raw_key, const void *value)
{
    struct taking *taking = context;
    const struct drop_key *key = raw_key;
    struct drop_batch *batch = taking->batch;
    struct tracker *tracker = session_tracker(taking->traced->session);
    const char *reason = name_reason(taking, key);
    const uint64_t count = true_count(taking, key, reason, *(const uint64_t *)value);
    if (!count)
        return;
    const struct bytes location = {(const uint8_t *)&key->location, sizeof(key->location)};
    vector_push(&batch->drops,
                (struct packet_drop){
                    .reason = reason,
                    .stack = key->location ? tracker_kernel_stack(tracker, location) : 0,
                    .device = arena_copy(&batch->texts, key->device, sizeof(key->device)),
                    .protocol = key->protocol,
                    .local = drop_batch_endpoint(batch, key->local, key->local_port),
                    .peer = drop_batch_endpoint(batch, key->peer, key->peer_port),
                    .thread = key->pid ? tracker_thread(tracker, key->pid, key->pid) : 0,
                    .count = count,
                    .limit = key->limit,
                });
}

void traced_drops_take(struct traced_drops *traced, const struct net_namespaces *namespaces,
                       struct drop_batch *batch)
{
    loaded_take_entries(traced->programs, "tallies", is_past, add_tally,
                        &(struct taking){traced, namespaces, batch});
    const uint64_t uncounted = traced->control->uncounted;
    batch->uncounted += uncounted - traced->uncounted;
    traced->uncounted = uncounted;
}
