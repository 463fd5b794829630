/* What a JVM's collector costs, and whether it keeps up. */
#include "common/cli/units.h"
#include "common/gc/pauses.h"
#include "common/profile/passes.h"
#include "report/advice/phrases.h"

#define FEWEST_PAUSES 5
#define LEAST_GROWTH_BYTES (16 * MIB)

static void check_pauses(struct advice *advice, const struct rule *rule)
{
    AUTO_GC_PAUSES struct gc_pauses pauses;
    error_destroy(gc_pauses_init(&pauses, advice->evidence.query));
    VECTOR_EACH (process, &pauses.processes) {
        if (process->count < FEWEST_PAUSES || gc_pause_pct(process) < rule->least_pct)
            continue;
        const struct finding finding = {
            .rule = rule,
            .finding = say(advice, "Garbage collection stops pid %u for %.0f%% of the time.",
                           process->pid, gc_pause_pct(process)),
            .evidence = say(
                advice, "%s took %s of %s.", format_counted(process->count, "pauses").text,
                format_duration(process->pause_ns).text, format_duration(process->watched_ns).text),
            .suggestion = "Give the heap more room with -Xmx, or allocate less: krecord --heap "
                          "shows where. If pauses matter more than throughput, try -XX:+UseZGC.",
            .more = point_to_view(advice, "gc", NULL, NULL),
            .at_stake_ns = (double)process->pause_ns,
            .share_pct = gc_pause_pct(process),
        };
        advice_add(advice, &finding);
    }
}

/* Each part must lie well above the one before, so that a heap that has levelled off is left be. */
static bool keeps_rising(const struct gc_floor *floor)
{
    const uint64_t first = floor->bytes[0], last = floor->bytes[GC_FLOOR_PARTS - 1];
    const uint64_t growth = last > first ? last - first : 0;
    bool rises = floor->count && growth >= MAX(LEAST_GROWTH_BYTES, first / 10);
    for (size_t i = 1; i < GC_FLOOR_PARTS; i++)
        rises &= floor->bytes[i] > floor->bytes[i - 1] + growth / 10;
    return rises;
}

static void check_growth(struct advice *advice, const struct rule *rule)
{
    AUTO_GC_PAUSES struct gc_pauses pauses;
    error_destroy(gc_pauses_init(&pauses, advice->evidence.query));
    for (uint32_t i = 0; i < pauses.processes.count; i++) {
        const struct gc_floor floor = gc_floor_of(&pauses, i);
        if (!keeps_rising(&floor))
            continue;
        const struct finding finding = {
            .rule = rule,
            .finding = say(advice, "The heap that collections leave in pid %u keeps rising.",
                           pauses.processes.items[i].pid),
            .evidence = say(advice, "At its lowest it went from %s to %s, over %s pauses in %s.",
                            format_size(floor.bytes[0]).text,
                            format_size(floor.bytes[GC_FLOOR_PARTS - 1]).text,
                            format_count(floor.count).text, format_duration(floor.span_ns).text),
            .suggestion = "Unless the program is still warming up, something keeps objects that it "
                          "no longer needs. krecord --java-heap shows which classes grow.",
            .more = point_to_view(advice, "gc", NULL, NULL),
        };
        advice_add(advice, &finding);
    }
}

/* Without a JVM there is nothing to check. */
static bool has_pauses(struct evidence *evidence)
{
    return !profile_has_jvm(evidence->profile) ||
           profile_has_records(evidence->profile, RECORD_GC_PAUSES);
}

static const struct need need_pauses = {"the JVM's pauses", NULL, has_pauses};

const struct rule gc_rules[] = {
    {"gc-pauses", check_pauses, 10, SEVERITY_BY_SHARE, NEEDS(&need_pauses)},
    {"gc-heap-growth", check_growth, 0, SEVERITY_MEDIUM, NEEDS(&need_pauses)},
    {0},
};
