/* Memory that is lost, that keeps growing, or that is freed as soon as it is allocated. */
#include "common/base/interner.h"
#include "common/heap/trend.h"
#include "report/advice/phrases.h"

/* Less is usually a table or a name that is set up once, and harms nobody. */
#define LEAST_LOST_BYTES (64.0 * KIB)
#define LEAST_LOST_COUNT 1000
#define LEAST_GROWN_BYTES (1.0 * MIB)
#define MOST_LEAK_FINDINGS 3
#define GRAVE_BYTES (100.0 * MIB)
#define NOTABLE_BYTES (10.0 * MIB)
#define LEAST_RESIDENT_RISE_BYTES (16.0 * MIB)
#define LEAST_RESIDENT_RISE_SHARE 0.05
/* Of that rise. A leak needs ever new mappings, while a pool that warms up has had its own. */
#define LEAST_MAPPED_SHARE 0.5
/* A healthy JVM grows until it has used all of its heap once, however little it keeps. */
#define LEAST_JVM_RISE_NS (60 * NS_PER_S)
/* A malloc and its free take about this long at best, with the work on a fresh block. */
#define PAIR_NS 20
#define LEAST_CHURN_COUNT 100000
#define SECONDS_PER_HOUR 3600

static const char *say_size(struct advice *advice, double bytes)
{
    return say(advice, "%s", format_size(heap_whole(bytes)).text);
}

/* Severity goes by shares of time, which memory has none of. These give high, medium and low. */
static double share_for_size(double bytes)
{
    return bytes >= GRAVE_BYTES ? 50 : bytes >= NOTABLE_BYTES ? 25 : bytes / NOTABLE_BYTES;
}

static const char *say_rate(struct advice *advice, double bytes_per_s)
{
    return say(advice, "%s a second, or %s an hour", say_size(advice, bytes_per_s),
               say_size(advice, bytes_per_s * SECONDS_PER_HOUR));
}

static void describe_lost(struct advice *advice, const struct leak *leak, struct finding *finding)
{
    finding->finding = say(advice, "%s allocated in %s is lost: nothing points to it at exit.",
                           say_size(advice, leak->amount.bytes), say_site(advice, finding->site));
    finding->evidence = say(advice, "%s %s unreachable.%s", say_count(advice, leak->amount.count),
                            whole_count(leak->amount.count) == 1 ? "block was" : "blocks were",
                            isnan(leak->bytes_per_s) ? ""
                                                     : say(advice, " They grew by %s.",
                                                           say_rate(advice, leak->bytes_per_s)));
    finding->suggestion =
        leak->indirect_bytes > leak->amount.bytes / 2
            ? "Most of them hang from other lost blocks. Free them where their owner is freed, "
              "and mend the owner's leak first."
            : "Free each block before the last pointer to it goes. Look at early returns, error "
              "paths, and pointers that are overwritten.";
}

static void describe_growing(struct advice *advice, const struct leaks *leaks,
                             const struct leak *leak, struct finding *finding)
{
    const bool by_faults = leaks->usage.source == HEAP_PAGE_FAULTS;
    finding->finding = say(advice, "Memory %s in %s keeps growing, by %s a second.",
                           by_faults ? "first touched" : "allocated",
                           say_site(advice, finding->site), say_size(advice, leak->bytes_per_s));
    finding->evidence = say(
        advice, "%sIt rose steadily through %s, to %s%s. That is %s.",
        by_faults ? "This is judged by page faults. " : "",
        say_time(advice, (double)leaks->judged_ns), heap_is_sampled(&leaks->usage) ? "about " : "",
        say_size(advice, leak->amount.bytes), say_rate(advice, leak->bytes_per_s));
    finding->suggestion =
        "Free it when its request or object ends, or put a limit on the list or cache that holds "
        "it. If it is meant to fill up, record for longer to see it level off.";
}

static bool is_worth_saying(const struct leak *leak)
{
    if (leak->verdict == LEAK_GROWING)
        return leak->amount.bytes >= LEAST_GROWN_BYTES;
    return leak->amount.bytes >= LEAST_LOST_BYTES || leak->amount.count >= LEAST_LOST_COUNT;
}

static void check_leaks(struct advice *advice, const struct rule *rule)
{
    const struct leaks *leaks = evidence_leaks(&advice->evidence);
    size_t count = 0;
    for (size_t i = 0; leaks && i < leaks->all.count && count < MOST_LEAK_FINDINGS; i++) {
        const struct leak *leak = &leaks->all.items[i];
        if (!is_worth_saying(leak))
            continue;
        struct finding finding = {
            .rule = rule,
            .more = point_to_view(advice, "leaks", NULL, NULL),
            .site = site_at(advice->evidence.profile, leak->location),
            .share_pct = share_for_size(leak->amount.bytes),
            .is_of_memory = true,
        };
        if (leak->verdict == LEAK_UNREACHABLE)
            describe_lost(advice, leak, &finding);
        else
            describe_growing(advice, leaks, leak, &finding);
        advice_add(advice, &finding);
        count++;
    }
}

static const char *resident_remedy(bool is_jvm, bool has_heap)
{
    if (is_jvm)
        return "A JVM grows until it has used all of its heap once. If it is past -Xmx, native "
               "memory grows: launch it under krecord --heap and read 'kreport leaks'.";
    return has_heap ? "No one site of the heap explains it. The program may be filling memory "
                      "that it took earlier, reading mapped files, or fragmenting its heap."
                    : "If it should have levelled off by now, record it with --heap and read "
                      "'kreport leaks'. A program that is still loading its data looks the same.";
}

static void check_resident(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    if (!evidence->is_whole || advice_find(advice, "memory-leak") || !evidence_load(evidence))
        return;
    const struct resident_growth growth = resident_growth(evidence->query);
    if (!growth.rise.is_steady || growth.rise.bytes < LEAST_RESIDENT_RISE_BYTES ||
        growth.rise.bytes < LEAST_RESIDENT_RISE_SHARE * growth.last_bytes)
        return;
    const bool is_jvm = profile_has_jvm(evidence->profile);
    if (is_jvm && growth.duration_ns < LEAST_JVM_RISE_NS)
        return;
    if (growth.mapped_bytes < LEAST_MAPPED_SHARE * growth.rise.bytes) {
        advice_remark(advice,
                      say(advice,
                          "The resident size rose by %s, but mostly within memory that was mapped "
                          "before or is shared, as when a buffer pool warms up.",
                          say_size(advice, growth.last_bytes - growth.first_bytes)));
        return;
    }
    const bool has_heap = evidence_leaks(evidence);
    const struct finding finding = {
        .rule = rule,
        .finding = say(advice, "The program's memory keeps growing, by %s a second.%s",
                       say_size(advice, growth.rise.bytes_per_s),
                       has_heap || is_jvm ? "" : " 'krecord --heap' shows where."),
        .evidence = say(advice,
                        "Its resident size went from %s to %s in %s. After the first quarter of "
                        "that, it rose steadily by %s.",
                        say_size(advice, growth.first_bytes), say_size(advice, growth.last_bytes),
                        say_time(advice, (double)growth.duration_ns),
                        say_rate(advice, growth.rise.bytes_per_s)),
        .suggestion = resident_remedy(is_jvm, has_heap),
        .more = point_to_view(advice, "timeline", NULL, NULL),
        .share_pct = share_for_size(growth.rise.bytes) / 2,
        .is_of_memory = true,
    };
    advice_add(advice, &finding);
}

struct churn {
    struct site site;
    double temporary_count;
    struct heap_amount allocated;
};

static struct churn find_churn(struct leaks *leaks)
{
    const struct profile *profile = leaks->usage.query->profile;
    CLEANUP(interner_deinit) struct interner keys = {0};
    AUTO_VECTOR VECTOR(struct churn) all = {0};
    struct churn worst = {0};
    vector_reserve(&all, 1);
    VECTOR_EACH (site, &leaks->usage.sites) {
        if (site->selection != SELECTION_SHOWN || site->temporary_count < 1)
            continue;
        const struct site key = site_at(profile, allocation_site(&leaks->finder, site->stack));
        const uint32_t number = interner_add(&keys, &key, sizeof(key));
        if (number > all.count)
            vector_push(&all, (struct churn){key});
        struct churn *churn = &all.items[number - 1];
        churn->temporary_count += site->temporary_count;
        heap_amount_add(&churn->allocated, site->amounts[HEAP_ALLOC]);
        if (churn->temporary_count > worst.temporary_count)
            worst = *churn;
    }
    return worst;
}

/* The library's own counting is no time of the program's. */
static double program_cpu_ns(struct evidence *evidence)
{
    const struct profile *profile = evidence->profile;
    struct cost own = {0};
    VECTOR_EACH (entry, &evidence->charges.sampled.stacks)
        if (strstr(profile->modules.items[stack_frame(profile, entry->stack)->module].name,
                   "libkrecord-heap"))
            cost_add(&own, entry->cost);
    return evidence->cpu_ns *
           (1 - fmin(fmax(cost_pct(&evidence->charges.sampled, own), 0), 95) / 100);
}

static void check_churn(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    struct leaks *leaks = evidence_leaks(evidence);
    if (!leaks || evidence->cpu_ns <= 0)
        return;
    const struct churn churn = find_churn(leaks);
    const double cpu_ns = program_cpu_ns(evidence);
    const double at_stake_ns = fmin(churn.temporary_count * PAIR_NS, cpu_ns);
    const double pct = 100 * at_stake_ns / cpu_ns;
    if (churn.temporary_count < LEAST_CHURN_COUNT || pct < rule->least_pct ||
        heap_amount_error(churn.allocated) > churn.allocated.bytes)
        return;
    const struct finding finding = {
        .rule = rule,
        .finding = say(advice, "%s allocates %s%s blocks that are freed again at once.",
                       say_site(advice, churn.site), heap_is_sampled(&leaks->usage) ? "about " : "",
                       format_magnitude(heap_whole(churn.temporary_count)).text),
        .evidence =
            say(advice,
                "They average %s, and each was freed before its thread allocated another. "
                "At %d ns a pair, that is %.0f%% of the program's CPU time.",
                say_size(advice, churn.allocated.bytes / churn.allocated.count), PAIR_NS, pct),
        .suggestion = "Keep one buffer and reuse it: move it out of the loop, put it on the stack "
                      "if it is small, or pass a view in place of a copy.",
        .more = point_to_view(advice, "heap", NULL, NULL),
        .site = churn.site,
        .at_stake_ns = at_stake_ns,
        .share_pct = pct,
    };
    advice_add(advice, &finding);
}

static bool has_resident_trend(struct evidence *evidence)
{
    const uint64_t least_ns =
        profile_has_jvm(evidence->profile) ? LEAST_JVM_RISE_NS : TREND_LEAST_NS;
    return resident_growth(evidence->query).duration_ns >= least_ns;
}

static const struct need need_resident_trend = {"a second of load, or a minute of a JVM's", NULL,
                                                has_resident_trend};

const struct rule heap_rules[] = {
    {"memory-leak", check_leaks, 0, SEVERITY_BY_SHARE, NEEDS(&need_heap)},
    {"memory-growth", check_resident, 0, SEVERITY_BY_SHARE,
     NEEDS(&need_load, &need_resident_trend)},
    {"allocation-churn", check_churn, 10, SEVERITY_BY_SHARE, NEEDS(&need_heap)},
    {0},
};
