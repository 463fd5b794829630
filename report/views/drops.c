/* Lost packets, full buffers and queues, and retransmissions, each with its remedy. */
#include "report/views/drops.h"

#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/drops/losses.h"
#include "common/pmu/counts.h"
#include "common/query/filter.h"
#include "report/views/views.h"

#include <netinet/in.h>

struct drop_row {
    const char *reason, *where;
    struct number_cell count;
    const char *local, *peer, *protocol, *device, *process;
    struct number_cell pid, limit;
    const char *cause;
    struct flag_cell harmless;
    const char *remedy;
    const char *socket; /* the local end, or why there is none */
};

static const struct column columns[] = {
    SCREEN_COLUMN(drop_row, count, "Count", COLUMN_COUNT),
    COLUMN(drop_row, reason, "Reason", COLUMN_TEXT),
    COLUMN(drop_row, where, "Where", COLUMN_FUNCTION),
    DATA_COLUMN(drop_row, count, COLUMN_COUNT),
    DATA_COLUMN(drop_row, local, COLUMN_TEXT),
    SCREEN_COLUMN(drop_row, socket, "Socket", COLUMN_TEXT),
    COLUMN(drop_row, peer, "Peer", COLUMN_TEXT),
    DATA_COLUMN(drop_row, protocol, COLUMN_TEXT),
    COLUMN(drop_row, device, "Device", COLUMN_TEXT),
    DATA_COLUMN(drop_row, process, COLUMN_TEXT),
    DATA_COLUMN(drop_row, pid, COLUMN_ID),
    DATA_COLUMN(drop_row, limit, COLUMN_COUNT),
    DATA_COLUMN(drop_row, cause, COLUMN_TEXT),
    DATA_COLUMN(drop_row, harmless, COLUMN_FLAG),
    DATA_COLUMN(drop_row, remedy, COLUMN_TEXT),
};

struct drop_members {
    const char *source;
    struct number_cell watched_ns, dropped, retransmitted, elsewhere, uncounted;
};

static const struct column member_columns[] = {
    DATA_COLUMN(drop_members, source, COLUMN_TEXT),
    DATA_COLUMN(drop_members, watched_ns, COLUMN_DURATION),
    DATA_COLUMN(drop_members, dropped, COLUMN_COUNT),
    DATA_COLUMN(drop_members, retransmitted, COLUMN_COUNT),
    DATA_COLUMN(drop_members, elsewhere, COLUMN_COUNT),
    DATA_COLUMN(drop_members, uncounted, COLUMN_COUNT),
};

static const char *name_protocol(struct arena *arena, uint32_t protocol)
{
    static const char *const names[] = {[IPPROTO_ICMP] = "icmp",
                                        [IPPROTO_TCP] = "tcp",
                                        [IPPROTO_UDP] = "udp",
                                        [IPPROTO_ICMPV6] = "icmpv6"};
    if (protocol < ARRAY_COUNT(names) && names[protocol])
        return names[protocol];
    return protocol ? arena_format(arena, "%u", protocol) : NULL;
}

static const char *copy_text(struct arena *arena, const char *text)
{
    return text ? arena_string(arena, text) : NULL;
}

static void add_row(struct table *rows, const struct profile *profile, const struct loss *loss)
{
    struct arena *arena = rows->arena;
    const struct loss_key *key = &loss->key;
    const struct thread *owner = key->process ? &profile->threads.items[key->process] : NULL;
    const char *protocol = name_protocol(arena, key->protocol);
    TABLE_ADD(rows, drop_row, copy_text(arena, key->reason), copy_text(arena, key->where),
              number_cell(whole_count(loss->count)), copy_text(arena, key->local),
              copy_text(arena, key->peer), protocol, copy_text(arena, key->device),
              owner ? owner->process : NULL, nonzero_cell(owner ? owner->pid : 0),
              nonzero_cell(loss->limit), loss->cause->name,
              flag_cell(loss->cause->effect == DROP_IS_HARMLESS), loss->cause->remedy,
              arena_format(arena, "%s%s%s", protocol ?: "", protocol ? " " : "",
                           key->local
                               ?: owner ? owner->process
                                        : "(namespace)"));
}

static const char *say_count(struct arena *arena, double count, const char *noun)
{
    const uint64_t whole = whole_count(count);
    return arena_format(arena, "%s %s%s", whole ? format_count(whole).text : "no", noun,
                        whole == 1 ? "" : "s");
}

static void add_totals(struct document *document, const struct losses *losses)
{
    struct arena *arena = &document->arena;
    double dropped = 0, resent = 0, elsewhere = 0;
    VECTOR_EACH (loss, &losses->all) {
        const enum drop_effect effect = loss->cause->effect;
        if (effect != DROP_IS_HARMLESS)
            *(!loss->key.process            ? &elsewhere
              : effect == DROP_IS_RESENDING ? &resent
                                            : &dropped) += loss->count;
    }
    *DOCUMENT_MEMBERS(document, drop_members, member_columns) =
        (struct drop_members){losses->is_counted ? "counters" : "kernel",
                              number_cell(losses->watched_ns),
                              number_cell(whole_count(dropped)),
                              number_cell(losses->is_counted ? NOT_MEASURED : whole_count(resent)),
                              number_cell(whole_count(elsewhere)),
                              number_cell(whole_count(losses->uncounted))};
    const char *own = losses->is_counted ? arena_format(arena, "UDP buffers lost %s",
                                                        say_count(arena, dropped, "packet"))
                                         : arena_format(arena, "sockets lost %s and sent %s again",
                                                        say_count(arena, dropped, "packet"),
                                                        say_count(arena, resent, "segment"));
    document->title = arena_format(
        arena, "In %s the program's %s%s", format_duration(losses->watched_ns).text, own,
        elsewhere ? arena_format(arena, "; its network namespace counts %s more",
                                 format_count(whole_count(elsewhere)).text)
                  : "");
}

/* Once for each cause, under the reasons that it has among the rows that are shown. */
static void add_remedies(struct document *document, const struct losses *losses, size_t row_limit)
{
    const struct loss *all = losses->all.items;
    const size_t count = MIN(losses->all.count, row_limit);
    CLEANUP(interner_deinit) struct interner told = {0};
    for (size_t first = 0; first < count; first++) {
        const struct drop_cause *cause = all[first].cause;
        if (interner_find(&told, &cause, sizeof(void *)))
            continue;
        interner_add(&told, &cause, sizeof(void *));
        CLEANUP(interner_deinit) struct interner named = {0};
        AUTO_BUFFER struct buffer reasons = {0};
        for (const struct loss *loss = all + first; loss < all + count; loss++) {
            const size_t named_count = named.keys.count;
            if (loss->cause == cause &&
                interner_add(&named, &loss->key.reason, sizeof(void *)) > named_count)
                buffer_printf(&reasons, "%s%s", named_count ? ", " : "", loss->key.reason);
        }
        document_footnote(document, "%s: because %s. %s", buffer_string(&reasons), cause->meaning,
                          cause->remedy);
    }
}

static void add_caveats(struct document *document, const struct losses *losses,
                        const struct query *query)
{
    bool has_others = false;
    VECTOR_EACH (loss, &losses->all)
        has_others |= !loss->key.process;
    if (has_others)
        document_footnote(document, "(namespace) stands for all programs in the network namespace. "
                                    "A device's own counter may repeat another row.");
    if (losses->is_counted)
        document_footnote(document, "The counters in /proc do not show what a firewall drops, nor "
                                    "whose TCP socket lost anything.");
    if (losses->uncounted)
        document_warn(document, "drops-uncounted",
                      "the kernel dropped %s, from too many peers at once to be told apart",
                      format_counted(whole_count(losses->uncounted), "more packets").text);
    if (query->options->cpus.count || filters_stacks(query))
        document_warn(document, "filter-ignored", "a drop has no CPU or stack to be filtered by");
}

static struct error *build(const struct view_request *request, struct document *document)
{
    DOCUMENT_ROWS(document, columns);
    const bool by_reason = string_equal(request->by, "reason");
    AUTO_LOSSES struct losses losses;
    TRY(losses_init(&losses, request->query, by_reason ? LOSSES_BY_REASON : LOSSES_BY_SOCKET));
    VECTOR_EACH (loss, &losses.all)
        if (whole_count(loss->count))
            add_row(document->rows, request->profile, loss);
    if (by_reason) {
        TABLE_COLUMN(document->rows, drop_row, socket)->heading = "Of";
        TABLE_COLUMN(document->rows, drop_row, peer)->heading = NULL;
        TABLE_COLUMN(document->rows, drop_row, device)->heading = NULL;
    }
    add_totals(document, &losses);
    add_remedies(document, &losses, request->row_limit);
    add_caveats(document, &losses, request->query);
    return NULL;
}

bool drops_has_losses(const struct document *document)
{
    const struct drop_members *totals = MEMBERS_OF(document, drop_members);
    return cell_number(totals->dropped) || cell_number(totals->elsewhere) ||
           cell_number(totals->uncounted) ||
           (cell_known(totals->retransmitted) && cell_number(totals->retransmitted));
}

const struct view drops_view = {
    .name = "drops",
    .summary = "lost packets, full buffers and listen queues, and retransmissions",
    .by = "socket|reason",
    .text_rows = 30,
    .build = build,
};
