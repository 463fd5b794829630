/* Packets that the program's own sockets lose. Others in its namespace are never held against it.
 */
#include "common/cli/units.h"
#include "common/drops/losses.h"
#include "common/profile/passes.h"
#include "report/advice/phrases.h"

#define FEWEST_DROPS 10
#define LEAST_DROPPED_PCT 0.1
#define FEWEST_RETRANSMISSIONS 20

/* All the losses of one cause, and the socket that has the most. */
struct cause_sum {
    const struct loss *worst;
    double count;
};
typedef VECTOR(struct cause_sum) cause_vector;

static void sum_causes(const struct losses *losses, cause_vector *sums)
{
    VECTOR_EACH (loss, &losses->all) {
        if (!loss->key.process || loss->cause->effect == DROP_IS_HARMLESS)
            continue;
        size_t index = 0;
        while (index < sums->count && sums->items[index].worst->cause != loss->cause)
            index++;
        if (index == sums->count)
            vector_push(sums, (struct cause_sum){loss});
        sums->items[index].count += loss->count;
    }
}

static const char *say_worst(struct advice *advice, const struct loss *worst)
{
    const struct loss_key *key = &worst->key;
    const char *limit = "";
    if (worst->limit && worst->cause->effect == DROP_DELAYS_CONNECTION)
        limit = say(advice, " Its backlog is %s.", format_count(worst->limit).text);
    else if (worst->limit)
        limit = say(advice, " Its buffer has %s.", format_size(worst->limit).text);
    return say(advice, "The socket %s of %s had %s%s%s (%s%s%s).%s", key->local ?: "",
               advice->evidence.profile->threads.items[key->process].process,
               say_count(advice, worst->count), key->peer ? " with " : "", key->peer ?: "",
               key->reason, key->where ? ", " : "", key->where ?: "", limit);
}

static void add_finding(struct advice *advice, const struct rule *rule, const struct cause_sum *sum,
                        const char *what, const char *scale)
{
    const struct finding finding = {
        .rule = rule,
        .finding = say(advice, "%s %s, because %s.", say_count(advice, sum->count), what,
                       sum->worst->cause->meaning),
        .evidence = say(advice, "%s%s", say_worst(advice, sum->worst), scale),
        .suggestion = sum->worst->cause->remedy,
        .more = point_to_view(advice, "drops", NULL, NULL),
    };
    advice_add(advice, &finding);
}

static void check_drops(struct advice *advice, const struct rule *rule)
{
    AUTO_LOSSES struct losses losses;
    AUTO_VECTOR cause_vector sums = {0};
    error_destroy(losses_init(&losses, advice->evidence.query, LOSSES_BY_SOCKET));
    sum_causes(&losses, &sums);
    VECTOR_EACH (sum, &sums) {
        const enum drop_effect effect = sum->worst->cause->effect;
        if (sum->count < FEWEST_DROPS)
            continue;
        if (effect == DROP_DELAYS_CONNECTION)
            add_finding(advice, rule, sum, "attempts to connect were turned away", "");
        if (effect == DROP_LOSES_DATA && !(100 * sum->count < LEAST_DROPPED_PCT * losses.packets))
            add_finding(advice, rule, sum, "packets were lost", "");
    }
}

/* Drops on this machine would explain them. */
static void check_resending(struct advice *advice, const struct rule *rule)
{
    if (advice_find(advice, "packet-drops"))
        return;
    AUTO_LOSSES struct losses losses;
    AUTO_VECTOR cause_vector sums = {0};
    error_destroy(losses_init(&losses, advice->evidence.query, LOSSES_BY_SOCKET));
    sum_causes(&losses, &sums);
    VECTOR_EACH (sum, &sums) {
        const double pct = 100 * sum->count / (sum->count + losses.sent_segments);
        if (sum->worst->cause->effect == DROP_IS_RESENDING &&
            sum->count >= FEWEST_RETRANSMISSIONS && pct >= rule->least_pct)
            add_finding(
                advice, rule, sum, "TCP segments were sent again",
                say(advice, " In all that is %.1f%% of what its network namespace sent.", pct));
    }
}

static bool has_drops(struct evidence *evidence)
{
    return profile_has_records(evidence->profile, RECORD_DROPS);
}

static bool has_traced_drops(struct evidence *evidence)
{
    return !profile_note(evidence->profile, "drops-counted");
}

static const struct need need_drops = {"krecord --io", "--io", has_drops};
static const struct need need_traced_drops = {
    "the kernel's own account of drops (root, and Linux 5.17)", NULL, has_traced_drops};

const struct rule drop_rules[] = {
    {"packet-drops", check_drops, 0, SEVERITY_MEDIUM, NEEDS(&need_drops, &need_traced_drops)},
    {"retransmissions", check_resending, 1, SEVERITY_MEDIUM,
     NEEDS(&need_drops, &need_traced_drops)},
    {0},
};
