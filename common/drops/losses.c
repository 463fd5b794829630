#include "common/drops/losses.h"

#include "common/query/filter.h"

#include <math.h>

struct loss_pass {
    struct losses *losses;
    const struct query *query;
    enum loss_grouping grouping;
    bool has_interval;
};

static const char *keep_text(struct losses *losses, const char *text)
{
    return *text ? interner_string(&losses->texts, text) : NULL;
}

static const char *place_of(const struct loss_pass *pass, const struct input *input,
                            const struct packet_drop *drop)
{
    const struct profile *profile = pass->query->profile;
    const uint32_t stack = input_stack(input, drop->stack);
    if (stack > STACK_DAMAGED) {
        const struct location *place = frame_outermost(profile, stack_frame(profile, stack));
        return profile->functions.items[place->function].name;
    }
    if (*drop->counter)
        return drop->counter;
    if (strcmp(drop->reason, REASON_LISTEN_OVERFLOW) == 0)
        return "listen queue";
    return strcmp(drop->reason, REASON_RETRANSMIT) == 0 ? "tcp_retransmit_skb" : "";
}

static void add_drop(struct loss_pass *pass, const struct input *input,
                     const struct packet_drop *drop, double share)
{
    struct losses *losses = pass->losses;
    const uint32_t thread = input_thread(input, drop->thread);
    if (!drop->count ||
        (thread ? !filter_thread(pass->query, thread) : filters_threads(pass->query)))
        return;
    struct loss_key key = {
        .reason = interner_string(&losses->texts, drop->reason),
        .where = keep_text(losses, place_of(pass, input, drop)),
        .protocol = drop->protocol,
        .process = thread ? pass->query->profile->threads.items[thread].first_of_process : 0,
    };
    if (pass->grouping == LOSSES_BY_SOCKET) {
        key.device = keep_text(losses, drop->device);
        key.local = keep_text(losses, drop->local);
        key.peer = keep_text(losses, drop->peer);
    }
    const uint32_t number = interner_add(&losses->keys, &key, sizeof(key));
    if (number > losses->all.count)
        vector_push(&losses->all, (struct loss){key, drop_cause_of(key.reason, key.protocol)});
    struct loss *loss = &losses->all.items[number - 1];
    loss->count += share * (double)drop->count;
    loss->limit = pass->grouping == LOSSES_BY_SOCKET ? MAX(loss->limit, drop->limit) : 0;
}

static void add_traffic(double *sum, uint64_t count, double share)
{
    if (count != NOT_MEASURED)
        *sum = fmax(*sum, 0) + share * (double)count;
}

static void on_drops(void *context, const struct input *input, const void *decoded)
{
    struct loss_pass *pass = context;
    struct losses *losses = pass->losses;
    const struct drops_record *record = decoded;
    const double share = filter_share(pass->query, input, record->from_ns, record->to_ns);
    if (share == 0)
        return;
    pass->has_interval = true;
    losses->watched_ns += filter_overlap_ns(pass->query, input, record->from_ns, record->to_ns);
    losses->uncounted += share * (double)record->uncounted;
    losses->is_counted |= record->source != DROPS_TRACED;
    add_traffic(&losses->sent_segments, record->sent_segments, share);
    add_traffic(&losses->packets, record->packets, share);
    for (size_t i = 0; i < record->drops.count; i++)
        add_drop(pass, input, &record->drops.items[i], share);
}

static int rank_of(const struct loss *loss)
{
    return 2 * (loss->cause->effect == DROP_IS_HARMLESS) + !loss->key.process;
}

static int compare_losses(const void *left, const void *right)
{
    const struct loss *a = left, *b = right;
    return COMPARE(rank_of(a), rank_of(b)) ?:
           COMPARE(b->count, a->count) ?:
           strcmp(a->key.reason, b->key.reason) ?:
           strcmp(a->key.local ?: "", b->key.local ?: "") ?:
                                              strcmp(a->key.peer ?: "", b->key.peer ?: "");
}

struct error *losses_init(struct losses *losses, const struct query *query,
                          enum loss_grouping grouping)
{
    *losses = (struct losses){.sent_segments = NAN, .packets = NAN};
    if (!profile_has_records(query->profile, RECORD_DROPS))
        return error_no_data("%s says nothing of lost packets. Record with: krecord --io",
                             profile_name(query->profile));
    struct loss_pass pass = {losses, query, grouping};
    profile_each_record(query->profile, &(struct record_handler){&drops_schema, on_drops}, 1,
                        &pass);
    vector_sort(&losses->all, compare_losses);
    return pass.has_interval && filter_leaves_a_thread(query)
               ? NULL
               : filter_explain_empty(query, "sockets");
}

void losses_deinit(struct losses *losses)
{
    vector_deinit(&losses->all);
    interner_deinit(&losses->texts);
    interner_deinit(&losses->keys);
}
