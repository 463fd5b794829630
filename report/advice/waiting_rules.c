/* Waiting for input and output, as far as that shows without --io. */
#include "common/cli/units.h"
#include "report/advice/phrases.h"

#define LEAST_IO_WAITS 10
#define LEAST_OWN_DISK_SHARE 0.5
/* Syncs have a sure remedy, so a smaller share is worth saying. */
#define LEAST_SYNC_PCT 30
#define LEAST_SYNC_SAMPLES 3
/* A journal and the metadata multiply a small write. */
#define LEAST_OWN_SYNCED_SHARE 0.1

static const char sync_calls[] = "fsync fdatasync msync";
static const char serving_calls[] = "epoll_* poll ppoll select pselect accept* recv* send*";
/* Those that move data. Waiting in poll or accept is a server's idleness. */
static const char file_calls[] = "pread* pwrite* fsync fdatasync msync open* close";
static const char stream_calls[] = "read* write* recv* send*";

static const char io_remedy[] =
    "Faster code will not help. Move more with each request, sync less often, cache what is read "
    "again, or overlap the waiting with work (another thread, posix_fadvise, io_uring).";

/* Whether it computed for half of the run, allowing for other programs' turns on the CPUs. */
static bool keeps_computing(struct evidence *evidence)
{
    const struct system_load *load = evidence_load(evidence);
    const double crowding =
        load ? system_mean(load->whole, SYSTEM_RUNNABLE_TASKS) / (double)load->layout->allowed_cpus
             : 1;
    const double ready_ns = fmin(evidence->cpu_ns + evidence_runqueue_ns(evidence),
                                 evidence->cpu_ns * fmax(crowding, 1));
    return ready_ns >= evidence->duration_ns / 2;
}

/* While the program computes, one who waits on a pipe or socket may be waiting for just that. */
static bool is_transfer(struct evidence *evidence, const struct site_cost *waits)
{
    const uint32_t callee = evidence_callee(evidence, waits->stack);
    const char *call = public_name(evidence->profile->functions.items[callee].name);
    return evidence_activities(evidence)->by_stack[waits->stack] == ACTIVITY_PAGE_FAULT ||
           word_is_among(call, file_calls) ||
           (word_is_among(call, stream_calls) && !keeps_computing(evidence));
}

static bool find_io_waits(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    const struct off_cpu *off_cpu = evidence_off_cpu(evidence);
    const struct site_cost *worst = NULL;
    double wait_ns = 0, count = 0;
    for (size_t i = 0; off_cpu && i < off_cpu->sites.sites.count; i++) {
        const struct site_cost *waits = &off_cpu->sites.sites.items[i];
        if (off_cpu->places.items[waits->group].reason != WAIT_IO ||
            waits->count < LEAST_IO_WAITS || !is_transfer(evidence, waits))
            continue;
        worst = worst ?: waits;
        wait_ns += (double)waits->time_ns;
        count += (double)waits->count;
    }
    const double pct = 100 * wait_ns / (wait_ns + evidence->cpu_ns);
    const double unqueued_ns = evidence->duration_ns - evidence_runqueue_ns(evidence);
    if (!worst || pct < rule->least_pct || 100 * wait_ns < rule->least_pct * unqueued_ns ||
        wait_ns < evidence->duration_ns / 4)
        return false;
    const struct site site = site_at(evidence->profile, worst->location);
    const uint32_t callee = evidence_callee(evidence, worst->stack);
    const struct finding finding = {
        .rule = rule,
        .finding = say(advice, "The program mostly waits for input and output, in %s.",
                       say_site(advice, site)),
        .evidence =
            say(advice, "It waited %s, for %s in all and most in %s, and computed for %s.",
                format_counted(whole_count(count), "times").text, say_time(advice, wait_ns),
                public_name(say_function(advice, callee)), say_time(advice, evidence->cpu_ns)),
        .suggestion = io_remedy,
        .more = point_to_view(advice, "waits", NULL, NULL),
        .site = site,
        .at_stake_ns = wait_ns,
        .share_pct = pct,
    };
    advice_add(advice, &finding);
    return true;
}

/* Without its waits: the program is off the CPU while the machine waits for a disk. */
struct disk_stall {
    double read_bytes, written_bytes;
    double own_share;   /* of the machine's disk traffic */
    double stalled_pct; /* of the time, in which tasks waited for a disk */
    double off_ns, wait_ns;
};

static struct disk_stall disk_stall_of(struct evidence *evidence)
{
    const struct system_load *load = evidence->is_whole ? evidence_load(evidence) : NULL;
    if (!load)
        return (struct disk_stall){0};
    const double disk_bytes =
        system_total(load, SYSTEM_DISK_READ_BYTES) + system_total(load, SYSTEM_DISK_WRITTEN_BYTES);
    const double idle_cpus = system_mean(load->whole, METRIC_IO_WAIT) * (double)load->cpus.count;
    struct disk_stall stall = {
        .read_bytes = system_total(load, SYSTEM_TARGET_READ_BYTES),
        .written_bytes = system_total(load, SYSTEM_TARGET_WRITTEN_BYTES),
        .stalled_pct = fmax(system_mean(load->whole, SYSTEM_IO_PRESSURE_US), idle_cpus),
        .off_ns = evidence->duration_ns - evidence->cpu_ns - evidence_runqueue_ns(evidence),
    };
    if (!(stall.stalled_pct > 0 && disk_bytes > 0))
        return (struct disk_stall){0};
    stall.own_share = (stall.read_bytes + stall.written_bytes) / disk_bytes;
    stall.wait_ns = fmin(stall.off_ns, evidence->duration_ns * stall.stalled_pct / 100);
    return stall;
}

static void find_disk_stalls(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    const struct disk_stall stall = disk_stall_of(evidence);
    const double pct = 100 * stall.wait_ns / evidence->duration_ns;
    if (!(pct >= rule->least_pct && stall.own_share >= LEAST_OWN_DISK_SHARE))
        return;
    const struct finding finding = {
        .rule = rule,
        .finding = "The program mostly waits for the disk.",
        .evidence =
            say(advice,
                "It read %s and wrote %s, most of the machine's disk traffic. In a run of %s it "
                "was blocked for %s, and the machine had tasks waiting for a disk %.0f%% of the "
                "time. 'krecord --locks' shows where.",
                format_size(whole_count(stall.read_bytes)).text,
                format_size(whole_count(stall.written_bytes)).text,
                say_time(advice, evidence->duration_ns), say_time(advice, stall.off_ns),
                fmin(stall.stalled_pct, 100)),
        .suggestion = io_remedy,
        .more = point_to_view(advice, "system", NULL, NULL),
        .at_stake_ns = stall.wait_ns,
        .share_pct = pct,
    };
    advice_add(advice, &finding);
}

static bool enters_by(struct evidence *evidence, uint32_t stack, const char *calls)
{
    const uint32_t callee = evidence_callee(evidence, stack);
    return word_is_among(public_name(evidence->profile->functions.items[callee].name), calls);
}

/* The samples in these calls, by the program's own line. A site's group is the call. */
static struct cost sample_calls(struct evidence *evidence, const char *calls,
                                struct site_costs *sites)
{
    const struct profile *profile = evidence->profile;
    struct cost total = {0};
    VECTOR_EACH (entry, &evidence->charges.sampled.stacks) {
        const struct cost cost = entry->cost;
        if (!cost.weight ||
            evidence_activities(evidence)->by_stack[entry->stack] != ACTIVITY_SYSCALL ||
            !enters_by(evidence, entry->stack, calls))
            continue;
        cost_add(&total, cost);
        if (!sites)
            continue;
        const uint32_t entered =
            activity_entry(evidence_activities(evidence), profile, entry->stack);
        site_costs_add(sites, (struct site_cost){.group = evidence_callee(evidence, entry->stack),
                                                 .stack = profile->stacks.items[entered].parent,
                                                 cost.samples,
                                                 cost.weight});
    }
    return total;
}

struct syncing {
    uint32_t location, callee;
    double wait_ns;
    const char *evidence;
};

static struct syncing traced_syncing(struct advice *advice, const struct off_cpu *off_cpu)
{
    struct syncing syncing = {0};
    double count = 0;
    VECTOR_EACH (waits, &off_cpu->sites.sites) {
        if (off_cpu->places.items[waits->group].reason == WAIT_RUNQUEUE ||
            waits->count < LEAST_IO_WAITS ||
            !enters_by(&advice->evidence, waits->stack, sync_calls))
            continue;
        if (!count)
            syncing =
                (struct syncing){waits->location, evidence_callee(&advice->evidence, waits->stack)};
        syncing.wait_ns += (double)waits->time_ns;
        count += (double)waits->count;
    }
    syncing.evidence =
        say(advice, "Syncs were blocked %s, for %s in all",
            format_counted(whole_count(count), "times").text, say_time(advice, syncing.wait_ns));
    return syncing;
}

/* A sync takes a little CPU time too, which shows the line. The waiting is the disk's stalls. */
static struct syncing sampled_syncing(struct advice *advice, const struct site_costs *sites,
                                      struct cost cost)
{
    const struct disk_stall stall = disk_stall_of(&advice->evidence);
    if (cost.samples < LEAST_SYNC_SAMPLES || !sites->sites.count ||
        !(stall.written_bytes > stall.read_bytes && stall.own_share >= LEAST_OWN_SYNCED_SHARE))
        return (struct syncing){0};
    return (struct syncing){
        sites->sites.items->location, sites->sites.items->group, stall.wait_ns,
        say(advice,
            "Syncs have %s. The program wrote %s, and by the machine's counters it "
            "waited for the disk for about %s ('krecord --io' measures that)",
            format_counted(cost.samples, "samples").text,
            format_size(whole_count(stall.written_bytes)).text, say_time(advice, stall.wait_ns))};
}

/* A server that syncs what it acknowledges does as it should. */
static bool find_syncs(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    if (!evidence->charges.sampled.measure->is_cpu_time)
        return false;
    CLEANUP(site_costs_deinit) struct site_costs sites = {0};
    const struct cost cost = sample_calls(evidence, sync_calls, &sites);
    site_costs_finish(&sites, &evidence->sites);
    const struct off_cpu *off_cpu = evidence_off_cpu(evidence);
    const struct syncing syncing =
        off_cpu ? traced_syncing(advice, off_cpu) : sampled_syncing(advice, &sites, cost);
    const double at_stake_ns = syncing.wait_ns + (double)cost.weight;
    const double unqueued_ns = evidence->duration_ns - evidence_runqueue_ns(evidence);
    const double pct = 100 * at_stake_ns / fmax(unqueued_ns, syncing.wait_ns + evidence->cpu_ns);
    if (!(syncing.wait_ns > 0 && pct >= LEAST_SYNC_PCT) ||
        4 * sample_calls(evidence, serving_calls, NULL).samples > cost.samples)
        return false;
    const struct site site = site_at(evidence->profile, syncing.location);
    const uint32_t callee = syncing.callee;
    const struct finding finding = {
        .rule = rule,
        .finding = say(advice, "%s%.0f%% of the run goes to %s, in %s.", off_cpu ? "" : "About ",
                       pct, public_name(say_function(advice, callee)), say_site(advice, site)),
        .evidence = say(advice, "%s, in a run of %s.", syncing.evidence,
                        say_time(advice, evidence->duration_ns)),
        .suggestion =
            "Sync once for a batch of records, and acknowledge the batch only afterwards. "
            "What can be made again after a crash needs no sync at all.",
        .more =
            off_cpu ? point_to_view(advice, "waits", NULL, NULL) : point_to_callers(advice, callee),
        .site = site,
        .at_stake_ns = at_stake_ns,
        .share_pct = pct,
    };
    advice_add(advice, &finding);
    return true;
}

static void check_io(struct advice *advice, const struct rule *rule)
{
    if (advice_find(advice, "synchronous-writes") || advice_find(advice, "disk-saturated"))
        return;
    if (!find_syncs(advice, rule) && !find_io_waits(advice, rule))
        find_disk_stalls(advice, rule);
}

const struct rule waiting_rules[] = {
    {"io-bound", check_io, 50, SEVERITY_BY_SHARE, NEEDS(&need_load), &need_locks},
    {0},
};
