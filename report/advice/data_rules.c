/* Data that is laid out, walked or placed badly. */
#include "common/cli/units.h"
#include "common/query/filter.h"
#include "report/advice/hot_loops.h"
#include "report/advice/phrases.h"

#include <inttypes.h>

#define MOST_FINDINGS 3
#define LEAST_SPAN_BYTES MIB /* less may well stay in a core's own caches */
#define LEAST_TRUE_SHARING_PCT 30
#define LEAST_LOOP_PCT 25
#define LEAST_UNMEASURED_STRIDE_BYTES KIB
#define MOSTLY_REMOTE_PCT 75
#define ONE_NODE_PCT 90

static const char *say_share(struct advice *advice, const struct data_usage *usage, double pct)
{
    return say(advice, "%.0f%% of the %s", pct,
               usage->base.weight           ? "CPU time"
               : usage->base_latency_cycles ? "sampled latency"
                                            : "samples");
}

static const char *say_location(struct advice *advice, uint64_t location)
{
    return say_site(advice, site_at(advice->evidence.profile, (uint32_t)location));
}

static const char *name_of(const struct data_usage *usage, uint64_t object)
{
    return usage->objects.all.items[object].name;
}

static double at_stake_ns(const struct data_usage *usage, uint64_t samples)
{
    return usage->base.weight ? (double)data_time_ns(usage, samples) : 0;
}

static struct pointer point_to_data(struct advice *advice, const struct data_usage *usage,
                                    const char *by)
{
    const bool differs = usage->has_hardware && usage->source == ACCESS_FROM_REGISTERS;
    return point_to_view(advice, "data", differs ? "--addresses registers --by" : "--by", by);
}

static const char *say_field(struct advice *advice, const struct data_usage *usage,
                             const struct line_party *party)
{
    return data_field_name(&usage->objects, advice->arena, party->object, party->offset);
}

static const char *say_party(struct advice *advice, const struct data_usage *usage,
                             const struct line_party *party)
{
    const struct thread *thread = &advice->evidence.profile->threads.items[party->thread];
    return say(advice, "%s (%" PRIu32 ") %s %s, at offset %" PRIu32 " of the line, in %s",
               thread->name, thread->tid, party->writes ? "writes" : "reads",
               say_field(advice, usage, party), party->line_offset,
               say_location(advice, party->site));
}

static const char *say_padding(struct advice *advice, const struct data_usage *usage,
                               const struct line_party *party)
{
    const uint64_t size = usage->line_bytes;
    const char *how =
        usage->objects.all.items[party->object].kind == DATA_IMAGE
            ? say(advice, "declare each with _Alignas(%" PRIu64 "), or alignas in C++", size)
            : say(advice,
                  "align and pad each to %" PRIu64 " bytes, with alignas and aligned_alloc()",
                  size);
    return say(advice,
               "Give each thread's data a cache line of its own: %s. Or work in a local variable, "
               "and store it once at the end.",
               how);
}

/* A stack has no names for its places. */
static const char *say_pair(struct advice *advice, const struct data_usage *usage,
                            const struct line_party *pair)
{
    const char *first = say_field(advice, usage, pair),
               *second = say_field(advice, usage, pair + 1);
    return strcmp(first, second) ? say(advice, "%s and %s", first, second)
                                 : say(advice, "two places in %s", first);
}

/* The costliest line speaks for all the falsely shared ones of its object. */
static void add_false_sharing(struct advice *advice, const struct rule *rule,
                              const struct data_usage *usage, const struct line_party *pair,
                              struct data_tally sum)
{
    const double pct = data_share_pct(usage, &sum);
    const struct finding finding = {
        .rule = rule,
        .finding = say(advice, "False sharing: %s lie in one cache line, which takes %s.",
                       say_pair(advice, usage, pair), say_share(advice, usage, pct)),
        .evidence =
            say(advice,
                "Thread %s. At the same time thread %s. Neither was seen to touch what the "
                "other writes, but a write takes all %" PRIu64 " bytes from the other CPU. "
                "Such lines of %s have %s samples.",
                say_party(advice, usage, pair), say_party(advice, usage, pair + 1),
                usage->line_bytes, name_of(usage, usage->objects.all.items[pair->object].whole),
                format_count(sum.samples).text),
        .suggestion = say_padding(advice, usage, pair),
        .more = point_to_data(advice, usage, "cacheline"),
        .site = site_at(advice->evidence.profile, pair[!pair->writes].site),
        .at_stake_ns = at_stake_ns(usage, sum.samples),
        .share_pct = pct,
    };
    advice_add(advice, &finding);
}

/* That is the program's design, and locks have rules of their own. */
static void doubt_true_sharing(struct advice *advice, const struct data_usage *usage,
                               const struct cache_lines *lines)
{
    const struct cache_line *line = lines->all.items;
    if (!lines->all.count || line->sharing != SHARING_TRUE ||
        line->share_pct < LEAST_TRUE_SHARING_PCT || advice->findings.count)
        return;
    advice->doubt = say(advice,
                        "%s goes to %s, which the threads truly share. Padding will not help; a "
                        "copy for each thread would.",
                        say_share(advice, usage, line->share_pct),
                        say_field(advice, usage, &lines->parties.items[line->first_party]));
}

static void check_false_sharing(struct advice *advice, const struct rule *rule)
{
    struct data_usage *usage = evidence_data(&advice->evidence);
    if (!usage)
        return;
    AUTO_CACHE_LINES struct cache_lines lines;
    cache_lines_init(&lines, usage);
    doubt_true_sharing(advice, usage, &lines);
    const struct data_object *objects = usage->objects.all.items;
    AUTO_FREE struct data_tally *sums = NEW_ARRAY(struct data_tally, usage->objects.all.count);
    VECTOR_EACH (line, &lines.all) {
        if (line->sharing != SHARING_FALSE)
            continue;
        sums[objects[line->object].whole].samples += line->tally.samples;
        sums[objects[line->object].whole].latency_cycles += line->tally.latency_cycles;
    }
    size_t count = 0;
    VECTOR_EACH (line, &lines.all) {
        struct data_tally *sum = &sums[objects[line->object].whole];
        if (line->sharing != SHARING_FALSE || data_share_pct(usage, sum) < rule->least_pct ||
            count++ >= MOST_FINDINGS)
            continue;
        add_false_sharing(advice, rule, usage, &lines.parties.items[line->first_party], *sum);
        *sum = (struct data_tally){0};
    }
}

#define STRIDE_REMEDY                                                                            \
    "If the loop walks down a column, swap the loops, so that the inner one moves along a row. " \
    "If it must cross the rows, work in blocks that fit the cache. If it takes one member of "   \
    "large structures, keep that member in an array of its own."

static void check_measured_strides(struct advice *advice, const struct rule *rule,
                                   struct data_usage *usage)
{
    AUTO_DATA_GROUPS struct data_groups sites;
    data_groups_init(&sites, usage, GROUP_BY_SITE, NULL);
    VECTOR_EACH (site, &sites.all) {
        int64_t stride_bytes;
        const bool has_address = site->traits[DATA_OBJECT].samples;
        if (site->share_pct < rule->least_pct || !data_group_stride(site, &stride_bytes) ||
            stride_length(stride_bytes) < MAX(LARGE_STRIDE_BYTES, 2 * usage->line_bytes) ||
            2 * site->skipping_samples < site->deduced_samples ||
            (has_address ? data_group_span_bytes(site) < LEAST_SPAN_BYTES
                         : stride_length(stride_bytes) < LEAST_UNMEASURED_STRIDE_BYTES))
            continue;
        const char *stride = stride_text(advice->arena, stride_bytes);
        const char *where = say_location(advice, site->traits[DATA_SITE].value);
        const struct finding finding = {
            .rule = rule,
            .finding = say(advice, "%s walks %s with a stride of %s, which takes %s.", where,
                           has_address ? name_of(usage, site->traits[DATA_OBJECT].value) : "memory",
                           stride, say_share(advice, usage, site->share_pct)),
            .evidence = say(
                advice,
                "Each round of the loop in %s moves the address by %s, and so needs another cache "
                "line of %" PRIu64 " bytes. The access has %s samples%s%s.",
                say_location(advice, site->traits[DATA_LOOP].value), stride, usage->line_bytes,
                format_count(site->tally.samples).text, has_address ? ", spread over " : "",
                has_address ? format_size(data_group_span_bytes(site)).text : ""),
            .suggestion = STRIDE_REMEDY,
            .more = point_to_data(advice, usage, "site"),
            .site = site_at(advice->evidence.profile, (uint32_t)site->traits[DATA_SITE].value),
            .at_stake_ns = at_stake_ns(usage, site->tally.samples),
            .share_pct = site->share_pct,
        };
        advice_add(advice, &finding);
    }
}

static bool has_evident_stride(const struct hot_loop *loop)
{
    return hot_loop_stalls(loop) &&
           stride_length(loop->stall.stride_bytes) >= LEAST_UNMEASURED_STRIDE_BYTES;
}

static void check_evident_strides(struct advice *advice, const struct rule *rule)
{
    AUTO_VECTOR loop_vector loops = {0};
    hot_loops_find(&advice->evidence, LEAST_LOOP_PCT, &loops);
    VECTOR_EACH (loop, &loops) {
        const double pct = evidence_pct(&advice->evidence, loop->stall.cost);
        if (!has_evident_stride(loop) || pct < rule->least_pct)
            continue;
        const char *stride = stride_text(advice->arena, loop->stall.stride_bytes);
        const struct finding finding = {
            .rule = rule,
            .finding = say(
                advice, "%s walks memory with a stride of %s, which takes %.0f%% of the CPU time.",
                say_site(advice, loop->stall_site), stride, pct),
            .evidence = say(advice,
                            "The loop's code moves the address by %s in each round, so each needs "
                            "another cache line. That access took %s.",
                            stride, say_cost(advice, loop->stall.cost)),
            .suggestion = STRIDE_REMEDY " krecord --data names the array.",
            .more = point_to_code(advice, loop->function),
            .site = loop->stall_site,
            .at_stake_ns = (double)loop->stall.cost.weight,
            .share_pct = pct,
        };
        advice_add(advice, &finding);
    }
}

static bool has_deduced_data(struct evidence *evidence)
{
    const struct data_usage *usage = evidence_data(evidence);
    return usage && usage->source == ACCESS_FROM_REGISTERS;
}

static void check_strides(struct advice *advice, const struct rule *rule)
{
    if (has_deduced_data(&advice->evidence))
        check_measured_strides(advice, rule, evidence_data(&advice->evidence));
    else
        check_evident_strides(advice, rule);
}

static const char *say_node(struct advice *advice, uint64_t node, const char *otherwise)
{
    return node == NOT_MEASURED ? otherwise : say(advice, "node %" PRIu64, node);
}

static const char *say_movers(struct advice *advice, const struct data_groups *groups)
{
    const struct node_mover *mover = groups->movers.items;
    if (!groups->movers.count)
        return "";
    const struct thread *thread = &advice->evidence.profile->threads.items[mover->thread];
    return say(advice, " Thread %s (%" PRIu32 ") moved between nodes %s time%s%s.", thread->name,
               thread->tid, format_count(mover->move_count).text, mover->move_count == 1 ? "" : "s",
               groups->movers.count > 1 ? ", and others moved too" : "");
}

/*
 * What all nodes use and is spread over all of them is remote for most, and cannot be helped. Pages
 * without a node, like those of a process's last moments, have no say.
 */
static bool is_misplaced(const struct data_group *object)
{
    const bool is_mostly_remote =
        100 * object->remote.samples >= MOSTLY_REMOTE_PCT * object->located_samples;
    if (!object->placed_samples)
        return is_mostly_remote;
    const uint64_t node_pct = 100 * object->traits[DATA_NODE].samples / object->placed_samples;
    return node_pct >= ONE_NODE_PCT || (node_pct >= 50 && is_mostly_remote);
}

static void check_remote_memory(struct advice *advice, const struct rule *rule)
{
    struct data_usage *usage = evidence_data(&advice->evidence);
    if (!usage || usage->node_count == 1)
        return;
    AUTO_DATA_GROUPS struct data_groups objects;
    data_groups_init(&objects, usage, GROUP_BY_WHOLE_OBJECT, NULL);
    VECTOR_EACH (object, &objects.all) {
        const double pct = data_share_pct(usage, &object->remote);
        if (pct < rule->least_pct || data_group_span_bytes(object) < LEAST_SPAN_BYTES ||
            !is_misplaced(object))
            continue;
        const uint64_t site = object->traits[DATA_SITE].value;
        const uint32_t whole = usage->objects.all.items[object->traits[DATA_OBJECT].value].whole;
        const struct finding finding = {
            .rule = rule,
            .finding = say(advice, "%s lies on %s but is used from %s, which takes %s.",
                           name_of(usage, whole),
                           say_node(advice, object->traits[DATA_NODE].value, "one node"),
                           say_node(advice, object->traits[DATA_REMOTE_CPU_NODE].value, "another"),
                           say_share(advice, usage, pct)),
            .evidence = say(advice, "%s of its %s samples were remote. Most are in %s.%s",
                            format_count(object->remote.samples).text,
                            format_count(object->tally.samples).text, say_location(advice, site),
                            say_movers(advice, &objects)),
            .suggestion =
                "A page goes to the node of the thread that first writes it. Let each "
                "thread fill the memory that it will use, and bind it to that node; or run "
                "under numactl --cpunodebind=N --membind=N. Spread what all threads use "
                "with numactl --interleave=all.",
            .more = point_to_data(advice, usage, "node"),
            .site = site_at(advice->evidence.profile, (uint32_t)site),
            .at_stake_ns = at_stake_ns(usage, object->remote.samples),
            .share_pct = pct,
        };
        advice_add(advice, &finding);
    }
}

struct thread_search {
    const struct profile *profile;
    uint32_t function, first_thread;
    bool has_second;
};

static void find_second_thread(void *context, const struct profile_sample *sample)
{
    struct thread_search *search = context;
    const struct profile *profile = search->profile;
    if (frame_outermost(profile, stack_frame(profile, sample->stack))->function != search->function)
        return;
    search->first_thread = search->first_thread ?: sample->thread;
    search->has_second |= sample->thread != search->first_thread;
}

/* A counter of one's own looks just like one that is fought over, so this is no finding. */
static void doubt_update(struct advice *advice, struct thread_search *search,
                         const struct hot_loop *loop, double pct)
{
    const struct query *query = advice->evidence.query;
    search->function = loop->function;
    query_each_sample(query, query->event, find_second_thread, search);
    if (search->has_second && !advice_find(advice, "spinning"))
        advice->doubt = say(
            advice,
            "%.0f%% of the CPU time is at one write in %s, and several threads write like that. "
            "krecord --data tells whether they share a cache line.",
            pct, say_site(advice, loop->stall_site));
}

static void add_stalled_load(struct advice *advice, const struct rule *rule,
                             const struct hot_loop *loop, double pct)
{
    const struct finding finding = {
        .rule = rule,
        .finding = say(advice, "One load in %s takes %.0f%% of the CPU time.",
                       say_site(advice, loop->stall_site), pct),
        .evidence = say(advice,
                        "It took %s, and does not step through memory in order. The recording does "
                        "not tell which data it waits for, or why.",
                        say_cost(advice, loop->stall.cost)),
        .suggestion =
            loop->stall.pattern == PATTERN_POINTER
                ? "Record again with krecord --data. This load overwrites its own pointer, so only "
                  "a CPU with SPE or IBS can give its address. If it follows links, keep the nodes "
                  "in an array, in the order of their use."
                : "Record again with krecord --data, which names the data, its stride and who "
                  "shares it.",
        .more = point_to_code(advice, loop->function),
        .site = loop->stall_site,
        .at_stake_ns = (double)loop->stall.cost.weight,
        .share_pct = pct,
    };
    advice_add(advice, &finding);
}

static void doubt_pointers(struct advice *advice, const struct rule *rule,
                           const struct data_usage *usage)
{
    const double pct = data_share_pct(usage, &(struct data_tally){usage->gaps[GAP_OVERWRITTEN]});
    if (pct >= rule->least_pct)
        advice->doubt =
            say(advice,
                "%s is at loads that overwrite their own pointer, as in following links, "
                "and so has no address. 'kreport data --by site' shows where.",
                say_share(advice, usage, pct));
}

static bool has_data(struct evidence *evidence)
{
    return evidence_data(evidence);
}

static void check_stalled_loads(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    if (has_data(evidence)) {
        doubt_pointers(advice, rule, evidence_data(evidence));
        return;
    }
    AUTO_VECTOR loop_vector loops = {0};
    hot_loops_find(evidence, rule->least_pct, &loops);
    struct thread_search search = {evidence->profile};
    VECTOR_EACH (loop, &loops) {
        const double pct = evidence_pct(evidence, loop->stall.cost);
        if (pct < rule->least_pct || !hot_loop_stalls(loop) || has_evident_stride(loop) ||
            evidence->profile->functions.items[loop->function].flags & FUNCTION_UNOPTIMIZED)
            continue;
        if (loop->stall.pattern == PATTERN_FIXED_UPDATE)
            doubt_update(advice, &search, loop, pct);
        else if (loop->stall.pattern >= PATTERN_UNKNOWN && loop->stall.loads)
            add_stalled_load(advice, rule, loop, pct);
    }
}

static const struct need need_data = {"krecord --data", "--data", has_data};

const struct rule data_rules[] = {
    {"false-sharing", check_false_sharing, 5, SEVERITY_BY_SHARE, NEEDS(&need_samples, &need_data),
     &need_data},
    {"strided-access", check_strides, 15, SEVERITY_BY_SHARE, NEEDS(&need_samples, &need_data)},
    {"remote-memory", check_remote_memory, 15, SEVERITY_BY_SHARE, NEEDS(&need_samples, &need_data),
     &need_data},
    {"stalled-load", check_stalled_loads, 30, SEVERITY_NOTE, NEEDS(&need_samples, &need_code),
     &need_data},
    {0},
};
