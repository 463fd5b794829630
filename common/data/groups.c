#include "common/data/groups.h"

#include "common/cli/units.h"

#define THREAD_VOTE DATA_TRAIT_COUNT

struct thread_place {
    uint64_t time_ns, move_count;
    uint64_t node; /* plus 1 */
};

struct grouper {
    struct data_groups *groups;
    const struct data_usage *usage;
    enum data_grouping grouping;
    const struct cache_lines *lines;
    struct id_map by_key, votes; /* by hashes */
    struct thread_place *threads;
};

static uint64_t site_key(const struct profile *profile, uint32_t location)
{
    const struct site site = site_at(profile, location);
    return hash_bytes(&site, sizeof(site));
}

static uint64_t key_of(const struct grouper *grouper, const struct data_access *access)
{
    switch (grouper->grouping) {
    case GROUP_BY_OBJECT:
        return access->object;
    case GROUP_BY_WHOLE_OBJECT:
        return grouper->usage->objects.all.items[access->object].whole;
    case GROUP_BY_SITE:
        return site_key(grouper->usage->query->profile, access->site) ^
               key_pair(access->row->gap, access->object);
    case GROUP_BY_INSTRUCTION:
        return access->frame;
    default:
        return access->row->node;
    }
}

/* Returns how many the value now has. */
static uint32_t count_vote(struct grouper *grouper, const struct data_group *group, uint32_t trait,
                           uint64_t value)
{
    const uint64_t key[] = {key_pair((uint32_t)(group - grouper->groups->all.items), trait), value};
    const uint64_t hash = hash_bytes(key, sizeof(key));
    const uint32_t count = MIN(id_map_get(&grouper->votes, hash), UINT32_MAX - 1) + 1;
    id_map_set(&grouper->votes, hash, count);
    return count;
}

static void vote(struct grouper *grouper, struct data_group *group, enum data_trait trait,
                 uint64_t value)
{
    const uint32_t count = count_vote(grouper, group, trait, value);
    if (count > group->traits[trait].samples)
        group->traits[trait] = (struct commonest){value, count};
}

static void add_stride(struct grouper *grouper, struct data_group *group,
                       const struct data_access *access)
{
    group->deduced_samples++;
    if (!(access->row->flags & ACCESS_HAS_STRIDE))
        return;
    vote(grouper, group, DATA_STRIDE, (uint64_t)access->row->stride_bytes);
    vote(grouper, group, DATA_LOOP, access->loop);
    group->skipping_samples += !(access->row->flags & ACCESS_FILLS_STRIDE);
}

/* Where the page and the CPU are tells more than the hardware's flag, which a cache hit lacks. */
static void add_nodes(struct grouper *grouper, struct data_group *group,
                      const struct access_row *row)
{
    const bool has_nodes = row->node != NOT_MEASURED && row->cpu_node != NOT_MEASURED;
    if (row->node != NOT_MEASURED) {
        group->placed_samples++;
        vote(grouper, group, DATA_NODE, row->node);
    } else if (!group->placed_samples) {
        group->traits[DATA_NODE].value = NOT_MEASURED;
    }
    if (!has_nodes && !row->level && !(row->flags & ACCESS_IS_REMOTE))
        return;
    group->located_samples++;
    if (has_nodes ? row->node == row->cpu_node : !(row->flags & ACCESS_IS_REMOTE))
        return;
    data_tally_add(&group->remote, row->flags, row->level, row->latency_cycles);
    vote(grouper, group, DATA_REMOTE_CPU_NODE, row->cpu_node);
}

static void add_address(struct grouper *grouper, struct data_group *group,
                        const struct data_access *access)
{
    if (!group->traits[DATA_OBJECT].samples) {
        group->space = access->space;
        group->lowest = group->highest = access->place;
    } else if (group->space == access->space) {
        group->lowest = MIN(group->lowest, access->place);
        group->highest = MAX(group->highest, access->place);
    }
    vote(grouper, group, DATA_OBJECT, access->object);
    if (grouper->lines)
        vote(grouper, group, DATA_SHARING, cache_lines_sharing(grouper->lines, access));
    add_nodes(grouper, group, access->row);
}

/* Rows of several CPUs may be out of order, and one that comes late is no move. */
static void follow_thread(struct thread_place *place, const struct data_access *access)
{
    const uint64_t node = access->row->cpu_node + 1;
    if (!node || access->time_ns < place->time_ns)
        return;
    place->move_count += place->node && place->node != node;
    place->node = node;
    place->time_ns = access->time_ns;
}

static void add_access(void *context, const struct data_access *access)
{
    struct grouper *grouper = context;
    struct data_groups *groups = grouper->groups;
    const struct access_row *row = access->row;
    follow_thread(&grouper->threads[access->thread], access);
    if (row->gap && grouper->grouping != GROUP_BY_SITE && grouper->grouping != GROUP_BY_INSTRUCTION)
        return;
    const uint32_t number =
        id_map_intern(&grouper->by_key, key_of(grouper, access), (uint32_t)groups->all.count + 1);
    if (number > groups->all.count)
        vector_push(&groups->all, (struct data_group){.frame = access->frame});
    struct data_group *group = &groups->all.items[number - 1];
    if (access->is_deduced)
        add_stride(grouper, group, access);
    if (!access->is_counted)
        return;
    data_tally_add(&group->tally, row->flags, row->level, row->latency_cycles);
    group->thread_count += count_vote(grouper, group, THREAD_VOTE, access->thread) == 1;
    vote(grouper, group, DATA_SITE, access->site);
    vote(grouper, group, DATA_GAP, row->gap);
    if (!row->gap)
        add_address(grouper, group, access);
}

static int compare_groups(const void *left, const void *right)
{
    const struct data_group *a = left, *b = right;
    return COMPARE(b->share_pct, a->share_pct) ?:
           COMPARE(b->tally.samples, a->tally.samples) ?:
           COMPARE(a->frame, b->frame) ?: memcmp(a->traits, b->traits, sizeof(a->traits));
}

static int compare_movers(const void *left, const void *right)
{
    const struct node_mover *a = left, *b = right;
    return COMPARE(b->move_count, a->move_count) ?: COMPARE(a->thread, b->thread);
}

void data_groups_init(struct data_groups *groups, struct data_usage *usage,
                      enum data_grouping grouping, const struct cache_lines *lines)
{
    const size_t thread_count = usage->query->profile->threads.count;
    AUTO_FREE struct thread_place *threads = NEW_ARRAY(struct thread_place, thread_count);
    struct grouper grouper = {groups, usage, grouping, lines, .threads = threads};
    *groups = (struct data_groups){0};
    data_usage_each(usage, add_access, &grouper);
    id_map_deinit(&grouper.by_key);
    id_map_deinit(&grouper.votes);
    VECTOR_EACH (group, &groups->all)
        group->share_pct = data_share_pct(usage, &group->tally);
    vector_sort(&groups->all, compare_groups);
    while (groups->all.count && !vector_last(&groups->all)->tally.samples)
        groups->all.count--;
    for (uint32_t thread = 1; thread < thread_count; thread++)
        if (threads[thread].move_count)
            vector_push(&groups->movers, (struct node_mover){thread, threads[thread].move_count});
    vector_sort(&groups->movers, compare_movers);
}

void data_groups_deinit(struct data_groups *groups)
{
    vector_deinit(&groups->all);
    vector_deinit(&groups->movers);
}

bool data_group_stride(const struct data_group *group, int64_t *stride_bytes)
{
    const struct commonest stride = group->traits[DATA_STRIDE];
    *stride_bytes = (int64_t)stride.value;
    return stride.samples && 2 * stride.samples >= group->deduced_samples;
}

static uint64_t majority(const struct data_group *group, enum data_trait trait)
{
    return 2 * group->traits[trait].samples >= group->tally.samples ? group->traits[trait].value
                                                                    : 0;
}

enum sharing data_group_sharing(const struct data_group *group)
{
    return (enum sharing)majority(group, DATA_SHARING);
}

enum access_gap data_group_gap(const struct data_group *group)
{
    return (enum access_gap)majority(group, DATA_GAP);
}

const char *stride_text(struct arena *arena, int64_t stride_bytes)
{
    return arena_format(arena, "%s%s", stride_bytes < 0 ? "-" : "",
                        format_size(stride_length(stride_bytes)).text);
}

static const struct gap_words {
    const char *name, *phrase;
} gap_words[GAP_COUNT] = {
    [GAP_OVERWRITTEN] = {"overwritten", "a load that overwrites its own pointer"},
    [GAP_JUMPED_TO] = {"jump-target", "the target of a jump"},
    [GAP_HIDDEN_BASE] = {"hidden-base", "thread-local data or a vector of addresses"},
    [GAP_UNMAPPED] = {"unmapped", "memory that was soon unmapped"},
    [GAP_UNDECODED] = {"undecoded", "generated or unknown code"},
};

const char *access_gap_name(enum access_gap gap)
{
    return gap_words[gap].name;
}

const char *access_gap_phrase(enum access_gap gap)
{
    return gap_words[gap].phrase;
}
