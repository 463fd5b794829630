/* Writes that are too small or too often synced, and disks that cannot keep up. */
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/format/size_class.h"
#include "common/io/disk_usage.h"
#include "common/io/io_sites.h"
#include "report/advice/phrases.h"

#define LARGEST_SMALL_WRITE_BYTES 512
#define LEAST_SMALL_WRITES_PER_S 1000
#define LEAST_SMALL_WRITES 5000
/* With fewer, each write may be the answer to a request, and cannot wait for the next. */
#define LEAST_WRITES_A_REQUEST 4
#define MOST_PROFILING_PCT 75
#define LEAST_SYNCS 50
#define LARGEST_SMALL_SYNC_BYTES (64 * KIB)
/* With more, the syncs commit whole transactions, or those of several clients. */
#define MOST_REQUESTS_A_SYNC 1.5
#define LEAST_BUSY_PCT 90
#define LEAST_QUEUE_DEPTH 8
#define LEAST_MEAN_NS (2 * NS_PER_MS)
/* A call that is done sooner has not stood in such a queue. */
#define SLOW_CALL_NS NS_PER_MS

/* The calls that a rule holds against one site or file. */
struct io_suspect {
    struct io_total total;
    const struct io_flow *heaviest;
};

struct io_suspects {
    struct interner keys;
    VECTOR(struct io_suspect) list;
};

static void suspects_deinit(struct io_suspects *suspects)
{
    VECTOR_EACH (suspect, &suspects->list)
        io_total_deinit(&suspect->total);
    vector_deinit(&suspects->list);
    interner_deinit(&suspects->keys);
}

static void suspect_add(struct io_suspect *suspect, const struct io_flow *flow)
{
    io_total_add(&suspect->total, &flow->total);
    if (!suspect->heaviest || flow->total.wait_ns > suspect->heaviest->total.wait_ns)
        suspect->heaviest = flow;
}

static void accuse(struct io_suspects *suspects, struct site key, const struct io_flow *flow)
{
    const uint32_t number = interner_add(&suspects->keys, &key, sizeof(key));
    if (number > suspects->list.count)
        vector_add(&suspects->list);
    suspect_add(&suspects->list.items[number - 1], flow);
}

static struct site site_of(struct evidence *evidence, const struct io_flow *flow)
{
    return site_at(evidence->profile, io_site(&evidence->io_sites, flow->key.stack));
}

static bool is_request(const struct io_flows *flows, const struct io_flow *flow)
{
    return flow->key.operation == IO_READ && flow->total.bytes &&
           io_kind_has_peer(io_target_of(flows, flow)->kind);
}

/* Datagrams and event counters cannot be joined. */
static bool is_small_write(const struct io_flows *flows, const struct io_flow *flow)
{
    const enum io_target_kind kind = io_target_of(flows, flow)->kind;
    return flow->key.operation == IO_WRITE && flow->key.size_class &&
           size_class_largest(flow->key.size_class) <= LARGEST_SMALL_WRITE_BYTES &&
           !(flow->key.flags & IO_SYNCHRONOUS) && kind != IO_TARGET_UDP &&
           kind != IO_TARGET_SOCKET && kind != IO_TARGET_OTHER;
}

static void find_small_writes(struct evidence *evidence, const struct io_flows *flows,
                              struct io_suspects *suspects)
{
    AUTO_FREE uint64_t *requests = NEW_ARRAY(uint64_t, evidence->profile->threads.count);
    const io_flow_vector *lists[] = {&flows->shown, &flows->hidden};
    for (size_t i = 0; i < ARRAY_COUNT(lists); i++)
        VECTOR_EACH (flow, lists[i])
            requests[flow->key.thread] += is_request(flows, flow) ? flow->total.calls : 0;
    VECTOR_EACH (flow, &flows->shown)
        if (is_small_write(flows, flow) &&
            flow->total.calls >= LEAST_WRITES_A_REQUEST * MAX(requests[flow->key.thread], 1))
            accuse(suspects, site_of(evidence, flow), flow);
}

/* Counting a call may take longer than a small one does. */
static double own_cpu_ns(struct evidence *evidence)
{
    const struct cost profiling = evidence_activities(evidence)->costs[ACTIVITY_PROFILING];
    return evidence->cpu_ns *
           (1 - fmin(evidence_pct(evidence, profiling), MOST_PROFILING_PCT) / 100);
}

static void check_small_writes(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    const struct io_flows *flows = evidence_io(evidence);
    CLEANUP(suspects_deinit) struct io_suspects suspects = {0};
    if (flows && evidence->cpu_ns > 0)
        find_small_writes(evidence, flows, &suspects);
    VECTOR_EACH (suspect, &suspects.list) {
        const double calls = (double)suspect->total.calls;
        /* The slow ones waited for a reader or a CPU, which joining them would not mend. */
        const double usual_ns = (double)io_percentile_ns(&suspect->total, 50);
        const double cost_ns = fmin((double)suspect->total.wait_ns, calls * usual_ns);
        if (calls < LEAST_SMALL_WRITES ||
            calls * NS_PER_S < LEAST_SMALL_WRITES_PER_S * evidence->duration_ns)
            continue;
        const double cpu_ns = fmax(own_cpu_ns(evidence), cost_ns), pct = 100 * cost_ns / cpu_ns;
        if (pct < rule->least_pct)
            continue;
        const struct site site = site_of(evidence, suspect->heaviest);
        const struct finding finding = {
            .rule = rule,
            .finding = say(advice, "%s writes only %s at a time, to %s.", say_site(advice, site),
                           format_size(suspect->total.bytes / suspect->total.calls).text,
                           io_target_of(flows, suspect->heaviest)->name),
            .evidence = say(advice,
                            "%s such writes moved %s. At %s each they took %s, of the program's "
                            "own %s of CPU time.",
                            say_count(advice, calls), format_size(suspect->total.bytes).text,
                            say_time(advice, cost_ns / calls), say_time(advice, cost_ns),
                            say_time(advice, cpu_ns)),
            .suggestion = "Collect them in a buffer, and write that when it is full (64 KiB is "
                          "plenty) or an answer is due. With a buffered stream, do not flush after "
                          "each piece: std::endl does, and so does stderr.",
            .more = point_to_view(advice, "io", "--by", "site"),
            .site = site,
            .at_stake_ns = cost_ns,
            .share_pct = pct,
        };
        advice_add(advice, &finding);
    }
}

/* Of the run; or, where many threads wait at once, of all their waiting and computing. */
static double waiting_pct(const struct evidence *evidence, double wait_ns)
{
    return wait_ns > 0 ? 100 * wait_ns / fmax(evidence->duration_ns, wait_ns + evidence->cpu_ns)
                       : 0;
}

static bool is_sync(const struct io_flow *flow)
{
    return !(flow->key.flags & IO_FAILED) &&
           (flow->key.operation == IO_SYNC || flow->key.flags & IO_SYNCHRONOUS);
}

/* The bytes that were written to the files which this site syncs. */
static uint64_t synced_bytes(struct evidence *evidence, const struct io_flows *flows,
                             struct site site)
{
    AUTO_FREE bool *is_synced = NEW_ARRAY(bool, flows->targets.count);
    VECTOR_EACH (flow, &flows->shown) {
        const struct site other = is_sync(flow) ? site_of(evidence, flow) : (struct site){0};
        is_synced[flow->key.target] |= is_sync(flow) && memcmp(&other, &site, sizeof(site)) == 0;
    }
    uint64_t bytes = 0;
    const io_flow_vector *lists[] = {&flows->shown, &flows->hidden};
    for (size_t i = 0; i < ARRAY_COUNT(lists); i++)
        VECTOR_EACH (flow, lists[i])
            if (flow->key.operation == IO_WRITE && is_synced[flow->key.target])
                bytes += flow->total.bytes;
    return bytes;
}

static void check_synchronous_writes(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    const struct io_flows *flows = evidence_io(evidence);
    if (!flows)
        return;
    CLEANUP(suspects_deinit) struct io_suspects suspects = {0};
    double requests = 0;
    VECTOR_EACH (flow, &flows->shown) {
        requests += is_request(flows, flow) ? (double)flow->total.calls : 0;
        if (is_sync(flow))
            accuse(&suspects, site_of(evidence, flow), flow);
    }
    VECTOR_EACH (suspect, &suspects.list) {
        const uint64_t syncs = suspect->total.calls;
        const double wait_ns = (double)suspect->total.wait_ns, pct = waiting_pct(evidence, wait_ns);
        if (pct < rule->least_pct || syncs < LEAST_SYNCS ||
            requests > MOST_REQUESTS_A_SYNC * (double)syncs)
            continue;
        const struct site site = site_of(evidence, suspect->heaviest);
        const uint64_t each_bytes = synced_bytes(evidence, flows, site) / syncs;
        if (!each_bytes || each_bytes > LARGEST_SMALL_SYNC_BYTES)
            continue;
        const bool is_by_flag = suspect->heaviest->key.operation == IO_WRITE;
        const struct finding finding = {
            .rule = rule,
            .finding = say(advice, "%s waits for the disk after every %s that is written to %s.",
                           say_site(advice, site), format_size(each_bytes).text,
                           io_target_of(flows, suspect->heaviest)->name),
            .evidence = say(advice, "%s %s took %s in a run of %s, with a median of %s.",
                            format_count(syncs).text,
                            is_by_flag ? "writes under O_SYNC or O_DSYNC" : "syncs",
                            say_time(advice, wait_ns), say_time(advice, evidence->duration_ns),
                            format_duration(io_percentile_ns(&suspect->total, 50)).text),
            .suggestion =
                say(advice,
                    "%s once for a batch of records: one transaction, or one commit for "
                    "all who are waiting. A crash loses what is not yet synced, so "
                    "acknowledge the batch only afterwards.",
                    is_by_flag ? "Open the file without that flag, and call fdatasync" : "Sync"),
            .more = point_to_view(advice, "io", "--by", "site"),
            .site = site,
            .at_stake_ns = wait_ns,
            .share_pct = pct,
        };
        advice_add(advice, &finding);
    }
}

static double slow_time_ns(const struct io_total *total)
{
    double slow_ns = 0;
    VECTOR_EACH (bucket, &total->latency.buckets)
        slow_ns += bucket->bucket >= wait_bucket(SLOW_CALL_NS) ? bucket->total_ns : 0;
    return fmin(slow_ns, (double)total->wait_ns);
}

static void judge_disk(struct advice *advice, const struct rule *rule, const struct io_flows *flows,
                       const struct disk_usage *disk)
{
    struct evidence *evidence = &advice->evidence;
    struct io_suspect calls = {0}, own = {0};
    VECTOR_EACH (flow, &flows->shown)
        if (string_equal(io_target_of(flows, flow)->disk ?: "", disk->name))
            suspect_add(&calls, flow);
    VECTOR_EACH (flow, &flows->requests)
        if (evidence->is_whole && disk_served(disk, flows, flow))
            suspect_add(&own, flow);
    const double calls_ns = slow_time_ns(&calls.total);
    /* Requests also tell of mapped files, io_uring and overlays, but one call may make several. */
    const double wait_ns = fmax(calls_ns, fmin(slow_time_ns(&own.total), evidence->duration_ns));
    io_total_deinit(&calls.total);
    io_total_deinit(&own.total);
    if (waiting_pct(evidence, wait_ns) < rule->least_pct)
        return;
    const struct disk_requests all = disk_total(disk);
    const struct finding finding = {
        .rule = rule,
        .finding =
            say(advice, "The disk %s is saturated, and the program waits for it.", disk->name),
        .evidence =
            say(advice,
                "It was busy for %.0f%% of the time, with %.0f requests under way that took "
                "%s each. They moved %s, of which the program itself asked for %s. It "
                "waited for %s.",
                disk_busy_pct(disk), disk_queue_depth(disk),
                format_duration(all.wait_ns / all.count).text, format_size(all.bytes).text,
                format_size(MIN(own.total.bytes, all.bytes)).text, say_time(advice, wait_ns)),
        .suggestion = "More threads would only lengthen the queue. Ask less of this disk: cache "
                      "what is read again, write less, and move other programs or some of the "
                      "files to another. 'krecord --load-test' measures what it can do.",
        .more = point_to_view(advice, "io", "--by", "device"),
        .site = calls_ns >= wait_ns / 2 ? site_of(evidence, calls.heaviest) : (struct site){0},
        .at_stake_ns = wait_ns,
        .share_pct = waiting_pct(evidence, wait_ns),
    };
    advice_add(advice, &finding);
}

/* Being busy is not enough, as an SSD serves many requests at once. */
static bool is_saturated(const struct disk_usage *disk)
{
    const struct disk_requests all = disk_total(disk);
    return all.count && all.wait_ns / all.count >= LEAST_MEAN_NS &&
           disk_busy_pct(disk) >= LEAST_BUSY_PCT && disk_queue_depth(disk) >= LEAST_QUEUE_DEPTH;
}

static void check_disks(struct advice *advice, const struct rule *rule)
{
    const struct io_flows *flows = evidence_io(&advice->evidence);
    if (!flows)
        return;
    AUTO_DISK_USAGES struct disk_usages usages;
    error_destroy(disk_usages_init(&usages, flows->query));
    VECTOR_EACH (disk, &usages.disks)
        if (is_saturated(disk))
            judge_disk(advice, rule, flows, disk);
}

static bool has_calls(struct evidence *evidence)
{
    return profile_has_io_calls(evidence->profile);
}

static const struct need need_calls = {"krecord --io, with BPF", "--io", has_calls};

const struct rule io_rules[] = {
    {"small-writes", check_small_writes, 15, SEVERITY_BY_SHARE, NEEDS(&need_calls)},
    {"synchronous-writes", check_synchronous_writes, 30, SEVERITY_BY_SHARE, NEEDS(&need_calls)},
    {"disk-saturated", check_disks, 25, SEVERITY_BY_SHARE, NEEDS(&need_calls)},
    {0},
};
