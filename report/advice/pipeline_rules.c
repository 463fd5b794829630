/* Where the CPU stalls or guesses wrongly, by its counters or by the simulation of branches. */
#include "common/base/text.h"
#include "report/advice/phrases.h"

/* Typical figures, for where top-down did not measure what mispredicts cost. */
#define CYCLES_PER_MISPREDICT 15
#define CYCLES_PER_NS 3
#define LEAST_MISPREDICTS 10000
#define DOMINANT_FUNCTION_PCT 50

static const char branch_remedy[] =
    "Make the outcome regular, by sorting or grouping the data. Or remove the branch: compute "
    "both results and select one (x = test ? a : b), which an optimising compiler can turn into "
    "a conditional move.";

struct branch_line {
    struct site site;
    enum branch_kind kind;
    struct branch_tally tally;
    uint64_t all_mispredicted; /* in the whole program */
};

/* The simulator expects every indirect branch to go where it last went. No real CPU is so simple.
 */
static bool is_credible(const struct branch_sites *branches, const struct branch_site *branch)
{
    return branches->source != BRANCH_SOURCE_SIMULATED || branch->kind == BRANCH_CONDITIONAL;
}

static struct site site_of_branch(const struct profile *profile, const struct branch_site *branch)
{
    return site_at(profile, profile->frames.items[branch->frame].first_location);
}

/* The worst branch, together with its copies on the same line. */
static struct branch_line worst_line(const struct profile *profile,
                                     const struct branch_sites *branches)
{
    struct branch_line line = {0};
    const struct branch_site *worst = NULL;
    VECTOR_EACH (branch, &branches->sites) {
        line.all_mispredicted += branch->tally.mispredicted;
        if (is_credible(branches, branch) &&
            (!worst || branch->tally.mispredicted > worst->tally.mispredicted))
            worst = branch;
    }
    if (!worst)
        return line;
    line.site = site_of_branch(profile, worst);
    line.kind = worst->kind;
    VECTOR_EACH (branch, &branches->sites) {
        const struct site site = site_of_branch(profile, branch);
        if (branch == worst || (site.line && memcmp(&site, &line.site, sizeof(site)) == 0 &&
                                branch->tally.mispredicted > worst->tally.mispredicted / 10))
            branch_tally_add(&line.tally, branch->tally);
    }
    return line;
}

/* The share of the slots that mispredicts waste; NAN if top-down cannot tell. */
static double wasted_pct(struct evidence *evidence)
{
    const struct topdown *topdown = evidence_topdown(evidence);
    const double pct = topdown ? topdown_figure(topdown, "branch_mispredicts") : NAN;
    return topdown && isnan(pct) ? topdown_figure(topdown, "bad_speculation") : pct;
}

static double estimate_pct(struct evidence *evidence, const struct branch_line *line)
{
    const struct branch_sites *branches = &evidence->charges.branches;
    const double misses = (double)line->tally.mispredicted;
    const double all_misses = (double)line->all_mispredicted;
    if (branches->source == BRANCH_SOURCE_SIMULATED) /* at one instruction a cycle */
        return 100 * misses / ((double)branches->instructions / CYCLES_PER_MISPREDICT + all_misses);
    if (!isnan(wasted_pct(evidence)))
        return wasted_pct(evidence) * misses / all_misses;
    const double cycles = evidence->cpu_ns * CYCLES_PER_NS;
    return cycles ? fmin(100, 100 * misses * CYCLES_PER_MISPREDICT / cycles) : NAN;
}

static bool find_branch(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    const enum branch_source source = evidence->charges.branches.source;
    const struct branch_line line = worst_line(evidence->profile, &evidence->charges.branches);
    const double pct = estimate_pct(evidence, &line);
    if (line.tally.mispredicted < LEAST_MISPREDICTS || !(pct >= rule->least_pct))
        return false;
    const bool simulated = source == BRANCH_SOURCE_SIMULATED, skids = source == BRANCH_SOURCE_SKID;
    const double rate_pct = skids ? NAN : branch_tally_pct(line.tally, source);
    const struct finding finding = {
        .rule = rule,
        .finding = say(advice, "The CPU guesses a branch %s %s wrongly %s%s.",
                       skids ? "near" : "in", say_site(advice, line.site),
                       isnan(rate_pct) ? "very often" : say(advice, "%.0f%% of the time", rate_pct),
                       simulated ? " (simulated)" : ""),
        .evidence =
            say(advice,
                "%s%s mispredicts, %.0f%% of all in the program. They cost an estimated %.0f%% "
                "of its time. %s",
                simulated ? "In a simulated run: " : "",
                say_count(advice, (double)line.tally.mispredicted),
                100 * (double)line.tally.mispredicted / (double)line.all_mispredicted, pct,
                branch_source_caveat(source)),
        .suggestion =
            line.kind == BRANCH_INDIRECT
                ? "Its target keeps changing. Group the items by type or by handler, so that "
                  "the same one is called many times in a row."
                : branch_remedy,
        .more = point_to_view(advice, "branches", NULL, NULL),
        .site = line.site,
        .at_stake_ns = simulated ? 0 : evidence->cpu_ns * pct / 100,
        .share_pct = pct,
    };
    advice_add(advice, &finding);
    return true;
}

/* Counts of the whole program point at a function only if that takes most of the time. */
static struct site dominant_function(const struct evidence *evidence)
{
    if (!evidence->hot.count ||
        evidence_pct(evidence, evidence->hot.items->self) < DOMINANT_FUNCTION_PCT)
        return (struct site){0};
    return site_of_function(evidence->profile, evidence->hot.items->function);
}

/* The largest part of the metric, as a sentence with a space before it; or nothing. */
static const char *say_largest_part(struct advice *advice, const struct topdown *topdown,
                                    const char *metric)
{
    const struct topdown_node *largest = NULL;
    VECTOR_EACH (node, &topdown->nodes) {
        const struct metric *parent = metric_parent(node->metric);
        if (parent && string_equal(parent->name, metric) &&
            node->pct > (largest ? largest->pct : 0))
            largest = node;
    }
    return largest ? say(advice, " Its largest part is \"%s\" (%.0f%%): %s.",
                         largest->metric->title, largest->pct, largest->metric->meaning)
                   : "";
}

struct stall {
    const char *metric;
    const char *cause;
    const char *remedy;
};

static void find_stall(struct advice *advice, const struct rule *rule, struct stall stall)
{
    struct evidence *evidence = &advice->evidence;
    const struct topdown *topdown = evidence_topdown(evidence);
    const double pct = topdown ? topdown_figure(topdown, stall.metric) : NAN;
    if (!topdown || !(pct >= rule->least_pct))
        return;
    const struct site site = dominant_function(evidence);
    const struct finding finding = {
        .rule = rule,
        .finding = say(advice, "The CPU loses %.0f%% of its capacity %s%s%s.", pct, stall.cause,
                       site.function ? "; most of the time is spent in " : "",
                       site.function ? say_site(advice, site) : ""),
        .evidence = say(advice, "Top-down on %s puts %.0f%% of all pipeline slots under %s.%s",
                        topdown->pmu->model.name, pct, stall.metric,
                        say_largest_part(advice, topdown, stall.metric)),
        .suggestion = stall.remedy,
        .more = point_to_view(advice, "topdown", NULL, NULL),
        .site = site,
        .at_stake_ns = evidence->cpu_ns * pct / 100,
        .share_pct = pct,
    };
    advice_add(advice, &finding);
}

static void check_branches(struct advice *advice, const struct rule *rule)
{
    const bool has_sites = advice->evidence.charges.branch_source;
    if (has_sites && find_branch(advice, rule))
        return;
    const char *remedy =
        has_sites ? "No one branch is to blame. Start with those that 'kreport branches' lists "
                    "first, or build with profile feedback (-fprofile-use)."
                  : say(advice, "Find the branch with 'krecord --branches'. %s", branch_remedy);
    find_stall(advice, rule,
               (struct stall){"branch_mispredicts", "to wrongly guessed branches", remedy});
    if (evidence_topdown(&advice->evidence) &&
        isnan(topdown_figure(evidence_topdown(&advice->evidence), "branch_mispredicts")))
        find_stall(
            advice, rule,
            (struct stall){"bad_speculation", "to wrong guesses, mostly at branches", remedy});
}

static void check_memory(struct advice *advice, const struct rule *rule)
{
    find_stall(advice, rule,
               (struct stall){"memory_bound", "waiting for data from memory",
                              "Touch less memory, and in order: use arrays in place of linked "
                              "nodes, keep the fields that are used together side by side, and "
                              "work in blocks that fit the cache."});
}

static void check_frontend(struct advice *advice, const struct rule *rule)
{
    find_stall(advice, rule,
               (struct stall){"frontend_bound", "waiting for instructions",
                              "The hot code is too large or too scattered. Build with profile "
                              "feedback and link-time optimisation (-fprofile-use -flto), inline "
                              "and unroll less, or put the code on huge pages."});
}

const struct rule pipeline_rules[] = {
    {"branch-mispredicts", check_branches, 15, SEVERITY_BY_SHARE, NEEDS(&need_branches),
     &need_topdown},
    {"memory-bound", check_memory, 30, SEVERITY_BY_SHARE, NEEDS(&need_topdown)},
    {"frontend-bound", check_frontend, 30, SEVERITY_BY_SHARE, NEEDS(&need_topdown)},
    {0},
};
