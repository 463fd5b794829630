/* Time that goes to the allocator and the kernel. */
#include "common/cli/units.h"
#include "common/heap/usage.h"
#include "common/query/filter.h"
#include "report/advice/phrases.h"

/* Faults take less than this, so with fewer the kernel's time has another cause. */
#define LONGEST_FAULT_NS 6e3
/* Large calls spend their time on the data, and hardly any on entering and leaving the kernel. */
#define LEAST_CROSSING_PCT 5
#define LEAST_CALL_SAMPLES 10
/* Reads and writes that average more are not small, and if each took longer they are not the cause.
 */
#define LARGEST_SMALL_TRANSFER_BYTES 1024
#define LONGEST_SMALL_TRANSFER_NS 20e3
/* A process takes some hundreds of faults just to start. */
#define LEAST_SHORT_PROCESSES 20
#define MOST_STARTING_FAULTS 1000
#define LEAST_KEPT_BYTES (32.0 * MIB)
#define LEAST_KEPT_BYTES_A_FAULT 1024

static const char fault_remedy[] =
    "The first touch of each fresh page enters the kernel. Reuse large buffers in place of freeing "
    "and allocating them again. Memory that is needed anyway comes cheaper in huge pages "
    "(madvise with MADV_HUGEPAGE) or all at once (mmap with MAP_POPULATE).";

static const char jvm_fault_remedy[] =
    "A JVM takes a fault for each page of its heap that it uses for the first time. If that goes "
    "on after warming up, set -Xms as high as -Xmx. -XX:+AlwaysPreTouch moves the faults to the "
    "start, and -XX:+UseTransparentHugePages makes them fewer.";

static const char syscall_remedy[] =
    "Make fewer, larger calls: buffer small reads and writes (64 KiB is plenty), gather them with "
    "writev or sendmmsg, pipeline requests, and keep answers that do not change.";

/* The CPU time in the kernel, if that was counted but could not be sampled; else NAN. */
static double unsampled_kernel_ns(const struct evidence *evidence)
{
    const struct profile *profile = evidence->profile;
    const struct input *input = profile->inputs.items;
    const struct status_record *status = input->status;
    if (profile->inputs.count > 1 || !evidence->is_whole || filter_narrows(evidence->query) ||
        input->header->scope != SCOPE_USER || status->cpu_time_ns == NOT_MEASURED ||
        status->user_time_ns > status->cpu_time_ns ||
        status->cpu_time_ns < LEAST_SAMPLES * NS_PER_MS)
        return NAN;
    return (double)(status->cpu_time_ns - status->user_time_ns);
}

static const char *say_kernel_time(struct advice *advice, double kernel_ns)
{
    return say(advice, "The kernel, which was not sampled, took %s of %s of CPU time",
               say_time(advice, kernel_ns), say_time(advice, advice->evidence.cpu_ns));
}

static double count_faults(struct evidence *evidence)
{
    const struct system_load *load = evidence->is_whole ? evidence_load(evidence) : NULL;
    return load ? system_total(load, SYSTEM_TARGET_MINOR_FAULTS) +
                      system_total(load, SYSTEM_TARGET_MAJOR_FAULTS)
                : NAN;
}

/* Reusing buffers is no remedy where the pages stay in use. */
static const char *say_kept_memory(struct advice *advice, double faults)
{
    struct evidence *evidence = &advice->evidence;
    const struct system_load *load = evidence_load(evidence);
    const bool is_from_start = evidence->profile->inputs.items->header->command.count;
    if (!load || !is_from_start || filter_narrows(evidence->query))
        return NULL;
    const double kept_bytes = load->peaks[SYSTEM_TARGET_RSS_KIB];
    if (!(kept_bytes >= LEAST_KEPT_BYTES && kept_bytes >= faults * LEAST_KEPT_BYTES_A_FAULT))
        return NULL;
    return say(advice,
               "Its memory grows, to at least %s. If it should not, %sread "
               "'kreport leaks'. Memory that is needed comes cheaper in huge pages (madvise with "
               "MADV_HUGEPAGE) or all at once (mmap with MAP_POPULATE).",
               format_size(whole_count(kept_bytes)).text,
               profile_has_heap(evidence->profile) ? "" : "record with --heap and ");
}

static const char *say_fault_remedy(struct advice *advice, double faults)
{
    const struct profile *profile = advice->evidence.profile;
    uint32_t processes = 0;
    for (uint32_t i = 0; i < profile->threads.count; i++)
        processes +=
            profile->threads.items[i].pid && profile->threads.items[i].first_of_process == i;
    if (processes < LEAST_SHORT_PROCESSES || !(faults <= (double)processes * MOST_STARTING_FAULTS))
        return profile_has_jvm(profile) ? jvm_fault_remedy : say_kept_memory(advice, faults) ?: fault_remedy;
    return say(
        advice,
        "It ran at least %s processes, and each takes faults just to start. Start fewer, "
        "and give each more to do: many files at once (xargs, find -exec {} +), or a shell's "
        "built-in in place of a program.",
        say_count(advice, processes));
}

static void find_counted_faults(struct advice *advice, const struct rule *rule)
{
    const double kernel_ns = unsampled_kernel_ns(&advice->evidence);
    const double faults = count_faults(&advice->evidence);
    const double pct = 100 * kernel_ns / advice->evidence.cpu_ns;
    if (!(pct >= 2 * rule->least_pct && faults * LONGEST_FAULT_NS >= kernel_ns))
        return;
    const struct finding finding = {
        .rule = rule,
        .finding = say(
            advice, "The program took %s page faults, and %.0f%% of its CPU time is in the kernel.",
            say_count(advice, faults), pct),
        .evidence = say(
            advice, "%s, or %s for each fault. 'krecord -e page-faults' shows where they happen.",
            say_kernel_time(advice, kernel_ns), say_time(advice, kernel_ns / faults)),
        .suggestion = say_fault_remedy(advice, faults),
        .more = point_to_view(advice, "system", NULL, NULL),
        .at_stake_ns = kernel_ns,
        .share_pct = pct,
    };
    advice_add(advice, &finding);
}

static void check_page_faults(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    const struct cost cost = evidence_activities(evidence)->costs[ACTIVITY_PAGE_FAULT];
    const double pct = evidence_pct(evidence, cost);
    if (pct < rule->least_pct) {
        find_counted_faults(advice, rule);
        return;
    }
    const struct activity_source source = evidence_source(evidence, ACTIVITY_PAGE_FAULT);
    const double faults = count_faults(evidence);
    const struct finding finding = {
        .rule = rule,
        .finding = say(advice, "%.0f%% of the CPU time goes to page faults%s.", pct,
                       say_mostly(advice, &source)),
        .evidence = say(advice, "Handling %s faults took %s. %s.",
                        isnan(faults) ? "the" : say_count(advice, faults), say_cost(advice, cost),
                        say_source(advice, &source)),
        .suggestion = say_fault_remedy(advice, faults),
        .more = point_to_callers(advice, source.callee),
        .site = source.site,
        .at_stake_ns = (double)cost.weight,
        .share_pct = pct,
    };
    advice_add(advice, &finding);
}

/* Each of these two gives a sentence that shows the calls to be small, or NULL. */
static const char *say_small_transfers(struct advice *advice, double calls_ns)
{
    const struct system_load *load =
        advice->evidence.is_whole ? evidence_load(&advice->evidence) : NULL;
    if (!load)
        return NULL;
    const double calls = system_total(load, SYSTEM_TARGET_TRANSFERS);
    const double mean_bytes = system_total(load, SYSTEM_TARGET_TRANSFERRED_BYTES) / calls;
    if (!(mean_bytes <= LARGEST_SMALL_TRANSFER_BYTES &&
          calls * LONGEST_SMALL_TRANSFER_NS >= calls_ns))
        return NULL;
    return say(advice, "At least %s reads and writes moved %s each on average",
               say_count(advice, calls), format_size(whole_count(mean_bytes)).text);
}

static const char *say_crossings(struct advice *advice, bool sampled)
{
    const struct cost crossing = evidence_activities(&advice->evidence)->crossing;
    if (100 * (double)crossing.weight < LEAST_CROSSING_PCT * advice->evidence.cpu_ns ||
        crossing.samples < LEAST_CALL_SAMPLES)
        return NULL;
    return say(advice, "Merely entering and leaving the kernel took %s %s",
               sampled ? "at least" : "another", say_time(advice, (double)crossing.weight));
}

static void check_syscalls(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    const struct activities *activities = evidence_activities(evidence);
    const struct cost cost = activities->costs[ACTIVITY_SYSCALL];
    const double kernel_ns =
        advice_find(advice, "page-faults") ? NAN : unsampled_kernel_ns(evidence);
    const bool sampled = isnan(kernel_ns);
    const double calls_ns = (double)cost.weight + (sampled ? 0 : kernel_ns);
    const double pct =
        sampled ? evidence_pct(evidence, cost) : fmin(100, 100 * calls_ns / evidence->cpu_ns);
    /* The way into a futex call looks like that of any other. */
    const bool from_futexes = activities->costs[ACTIVITY_WAKING].weight > cost.weight / 2;
    if (pct < rule->least_pct || from_futexes || !evidence->charges.sampled.measure->is_cpu_time ||
        cost.samples < LEAST_CALL_SAMPLES || advice_find(advice, "small-writes") ||
        advice_find(advice, "synchronous-writes"))
        return;
    const char *smallness = say_small_transfers(advice, calls_ns) ?: say_crossings(advice, sampled);
    if (!smallness)
        return;
    const struct activity_source source = evidence_source(evidence, ACTIVITY_SYSCALL);
    const char *call = public_name(say_function(advice, source.callee));
    const struct finding finding = {
        .rule = rule,
        .finding = say(advice, "%.0f%% of the CPU time goes to many small system calls, led by %s.",
                       pct, call),
        .evidence = say(advice, "%s. %s. %s.",
                        sampled ? say(advice, "System calls took %s", say_cost(advice, cost))
                                : say_kernel_time(advice, kernel_ns),
                        say_source(advice, &source), smallness),
        .suggestion = syscall_remedy,
        .more = point_to_callers(advice, source.callee),
        .site = source.site,
        .at_stake_ns = calls_ns,
        .share_pct = pct,
    };
    advice_add(advice, &finding);
}

static void check_allocator(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    const struct cost cost = evidence_activities(evidence)->costs[ACTIVITY_ALLOCATING];
    const double pct = evidence_pct(evidence, cost);
    if (pct < rule->least_pct)
        return;
    const struct activity_source source = evidence_source(evidence, ACTIVITY_ALLOCATING);
    const struct finding finding = {
        .rule = rule,
        .finding = say(advice, "%.0f%% of the CPU time goes to allocating and freeing memory%s.",
                       pct, say_mostly(advice, &source)),
        .evidence = say(advice, "malloc, free and their relatives took %s. %s.",
                        say_cost(advice, cost), say_source(advice, &source)),
        .suggestion =
            "Allocate less often: move the allocation out of the loop, reuse objects, reserve "
            "containers ahead, or take short-lived objects from an arena. Without a change to "
            "the code, preloading jemalloc or tcmalloc may help.",
        .more = point_to_callers(advice, source.callee),
        .site = source.site,
        .at_stake_ns = (double)cost.weight,
        .share_pct = pct,
    };
    advice_add(advice, &finding);
}

const struct rule resource_rules[] = {
    {"page-faults", check_page_faults, 20, SEVERITY_BY_SHARE, NEEDS(&need_samples)},
    {"syscall-heavy", check_syscalls, 30, SEVERITY_BY_SHARE, NEEDS(&need_samples)},
    {"allocator-heavy", check_allocator, 20, SEVERITY_BY_SHARE, NEEDS(&need_samples)},
    {0},
};
