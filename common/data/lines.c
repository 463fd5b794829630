#include "common/data/lines.h"

#define TOUCH_LIMIT (1 << 21)
#define MEETING_NS (50 * NS_PER_MS)
#define LEAST_MEETINGS 5
/* With fewer samples, two threads might only seem to keep to bytes of their own. */
#define LEAST_SAMPLES_A_THREAD 5
#define LEAST_SAMPLES_A_PLACE 4
#define PARTY_LIMIT 16
#define MASK_WORDS (LONGEST_LINE_BYTES / 64)

struct touch {
    uint64_t line; /* a hash of which */
    uint64_t time_ns, address, offset, latency_cycles;
    uint32_t thread, cpu, object, site;
    uint32_t footprint; /* its thread's, while its line is judged */
    uint16_t flags;
    uint8_t size_bytes, level;
};

/* The bytes of a line that one thread was seen to touch. */
struct footprint {
    uint64_t touched[MASK_WORDS], written[MASK_WORDS];
    uint64_t samples, place_count;
    uint32_t party; /* the busiest of those that write, or else of all */
    bool writes;
};

struct line_judge {
    struct cache_lines *lines;
    const struct data_usage *usage;
    VECTOR(struct touch) touches;
    VECTOR(struct footprint) footprints; /* this and the next are of one line */
    VECTOR(struct line_party) parties;
};

struct meetings {
    uint64_t count;
    uint64_t weaker_samples; /* of the pair whose lesser thread has the most */
    uint32_t parties[2];
};

static uint64_t line_of(const struct cache_lines *lines, const struct data_access *access)
{
    const uint64_t key[] = {access->space, access->place / lines->line_bytes};
    return hash_bytes(key, sizeof(key));
}

static void add_touch(void *context, const struct data_access *access)
{
    struct line_judge *judge = context;
    const struct access_row *row = access->row;
    if (row->gap || !access->is_counted)
        return;
    if (judge->touches.count == TOUCH_LIMIT) {
        judge->lines->omitted_samples++;
        return;
    }
    vector_push(&judge->touches,
                (struct touch){line_of(judge->lines, access), access->time_ns, row->address,
                               row->offset, row->latency_cycles, access->thread,
                               (uint32_t)MIN(row->cpu, CPU_UNKNOWN), access->object, access->site,
                               .flags = (uint16_t)row->flags,
                               .size_bytes = (uint8_t)MIN(MAX(row->size_bytes, 1), UINT8_MAX),
                               .level = (uint8_t)row->level});
}

static int compare_places(const void *left, const void *right)
{
    const struct touch *a = left, *b = right;
    return COMPARE(a->line, b->line) ?:
           COMPARE(a->thread, b->thread) ?:
           COMPARE(a->address, b->address) ?: COMPARE(a->site, b->site);
}

static int compare_times(const void *left, const void *right)
{
    const struct touch *a = left, *b = right;
    return COMPARE(a->time_ns, b->time_ns) ?: compare_places(a, b);
}

static void mark_bytes(struct footprint *footprint, const struct touch *touch, uint64_t line_bytes)
{
    const uint64_t first = touch->address % line_bytes;
    for (uint64_t at = first; at < MIN(first + touch->size_bytes, line_bytes); at++) {
        footprint->touched[at / 64] |= UINT64_C(1) << at % 64;
        footprint->written[at / 64] |= (uint64_t)access_writes(touch->flags) << at % 64;
    }
}

/* Takes the touches that have the first one's thread and address, and returns their end. */
static struct touch *add_party(struct line_judge *judge, struct touch *first,
                               const struct touch *end)
{
    const uint64_t line_bytes = judge->lines->line_bytes;
    struct footprint *footprint = vector_last(&judge->footprints);
    struct line_party party = {0,
                               first->offset,
                               first->thread,
                               first->object,
                               first->site,
                               (uint32_t)(first->address % line_bytes)};
    struct touch *touch = first;
    for (size_t run = 0, longest = 0;
         touch < end && touch->thread == first->thread && touch->address == first->address;
         touch++) {
        run = touch > first && touch->site == touch[-1].site ? run + 1 : 1;
        if (run > longest) {
            longest = run;
            party.site = touch->site;
        }
        if (judge->usage->objects.all.items[touch->object].kind == DATA_BLOCK) { /* once known */
            party.object = touch->object;
            party.offset = touch->offset;
        }
        party.samples++;
        party.writes |= access_writes(touch->flags);
        touch->footprint = (uint32_t)judge->footprints.count - 1;
        mark_bytes(footprint, touch, line_bytes);
    }
    if (!footprint->samples || party.writes > footprint->writes ||
        (party.writes == footprint->writes &&
         party.samples > judge->parties.items[footprint->party].samples))
        footprint->party = (uint32_t)judge->parties.count;
    footprint->samples += party.samples;
    footprint->place_count++;
    footprint->writes |= party.writes;
    vector_push(&judge->parties, party);
    return touch;
}

static bool is_well_known(const struct footprint *footprint)
{
    return footprint->samples >=
           MAX(LEAST_SAMPLES_A_THREAD, LEAST_SAMPLES_A_PLACE * footprint->place_count);
}

static enum sharing sharing_between(const struct footprint *a, const struct footprint *b)
{
    for (size_t i = 0; i < MASK_WORDS; i++)
        if ((a->written[i] & b->touched[i]) | (b->written[i] & a->touched[i]))
            return SHARING_TRUE;
    return (a->writes || b->writes) && is_well_known(a) && is_well_known(b) ? SHARING_FALSE
                                                                            : SHARING_NONE;
}

static bool touches_meet(const struct touch *earlier, const struct touch *later)
{
    return earlier->thread != later->thread && later->time_ns - earlier->time_ns <= MEETING_NS &&
           (earlier->cpu != later->cpu || later->cpu == CPU_UNKNOWN);
}

static enum sharing judge_meetings(const struct line_judge *judge, struct touch *first,
                                   size_t count, struct meetings *example)
{
    struct meetings all[SHARING_FALSE + 1] = {0};
    qsort(first, count, sizeof(*first), compare_times);
    for (const struct touch *touch = first + 1; touch < first + count; touch++) {
        if (!touches_meet(touch - 1, touch))
            continue;
        const uint32_t one = touch[-1].footprint, other = touch->footprint;
        const struct footprint *a = &judge->footprints.items[MIN(one, other)];
        const struct footprint *b = &judge->footprints.items[MAX(one, other)];
        struct meetings *meetings = &all[sharing_between(a, b)];
        meetings->count++;
        if (MIN(a->samples, b->samples) > meetings->weaker_samples)
            *meetings = (struct meetings){
                meetings->count, MIN(a->samples, b->samples), {a->party, b->party}};
    }
    const enum sharing verdict =
        all[SHARING_FALSE].count > all[SHARING_TRUE].count ? SHARING_FALSE : SHARING_TRUE;
    *example = all[verdict];
    return example->count >= LEAST_MEETINGS ? verdict : SHARING_NONE;
}

static int compare_parties(const void *left, const void *right)
{
    const struct line_party *a = left, *b = right;
    return COMPARE(b->samples, a->samples) ?:
           COMPARE(a->thread, b->thread) ?: COMPARE(a->line_offset, b->line_offset);
}

static void keep_parties(struct line_judge *judge, struct cache_line *line,
                         const struct meetings *example)
{
    struct cache_lines *lines = judge->lines;
    struct line_party *parties = judge->parties.items;
    const bool swaps =
        parties[example->parties[0]].line_offset > parties[example->parties[1]].line_offset;
    line->first_party = (uint32_t)lines->parties.count;
    for (size_t i = 0; i < 2; i++) {
        struct line_party *party = &parties[example->parties[i ^ swaps]];
        vector_push(&lines->parties, *party);
        party->samples = 0;
    }
    vector_sort(&judge->parties, compare_parties);
    line->party_count = (uint32_t)MIN(judge->parties.count, PARTY_LIMIT);
    for (size_t i = 2; i < line->party_count; i++)
        vector_push(&lines->parties, parties[i - 2]);
    line->object = lines->parties.items[line->first_party].object;
}

static void add_line(struct line_judge *judge, struct touch *first, struct touch *end)
{
    struct cache_lines *lines = judge->lines;
    struct cache_line line = {.address = first->address - first->address % lines->line_bytes,
                              .thread = first->thread};
    judge->footprints.count = judge->parties.count = 0;
    uint64_t most_samples = 0;
    for (struct touch *touch = first; touch < end;) {
        if (touch == first || touch->thread != touch[-1].thread)
            vector_add(&judge->footprints);
        touch = add_party(judge, touch, end);
        if (vector_last(&judge->parties)->samples > most_samples) {
            most_samples = vector_last(&judge->parties)->samples;
            line.object = vector_last(&judge->parties)->object;
        }
    }
    for (const struct touch *touch = first; touch < end; touch++)
        data_tally_add(&line.tally, touch->flags, touch->level, touch->latency_cycles);
    line.share_pct = data_share_pct(judge->usage, &line.tally);
    line.thread_count = (uint32_t)judge->footprints.count;
    struct meetings example = {0};
    if (line.thread_count > 1)
        line.sharing = judge_meetings(judge, first, (size_t)(end - first), &example);
    if (line.sharing) {
        keep_parties(judge, &line, &example);
        id_map_set(&lines->verdicts, first->line, line.sharing);
    }
    vector_push(&lines->all, line);
}

static int compare_lines(const void *left, const void *right)
{
    const struct cache_line *a = left, *b = right;
    return COMPARE(b->share_pct, a->share_pct) ?:
           COMPARE(b->tally.samples, a->tally.samples) ?:
           COMPARE(a->address, b->address) ?: COMPARE(a->thread, b->thread);
}

void cache_lines_init(struct cache_lines *lines, struct data_usage *usage)
{
    *lines = (struct cache_lines){usage->line_bytes};
    struct line_judge judge = {lines, usage};
    data_usage_each(usage, add_touch, &judge);
    vector_sort(&judge.touches, compare_places);
    struct touch *touches = judge.touches.items;
    for (size_t first = 0, end = 0; first < judge.touches.count; first = end) {
        while (end < judge.touches.count && touches[end].line == touches[first].line)
            end++;
        add_line(&judge, touches + first, touches + end);
    }
    vector_sort(&lines->all, compare_lines);
    vector_deinit(&judge.touches);
    vector_deinit(&judge.footprints);
    vector_deinit(&judge.parties);
}

void cache_lines_deinit(struct cache_lines *lines)
{
    vector_deinit(&lines->all);
    vector_deinit(&lines->parties);
    id_map_deinit(&lines->verdicts);
}

enum sharing cache_lines_sharing(const struct cache_lines *lines, const struct data_access *access)
{
    return lines->verdicts.count ? id_map_get(&lines->verdicts, line_of(lines, access))
                                 : SHARING_NONE;
}

const char *sharing_name(enum sharing sharing)
{
    return sharing == SHARING_FALSE ? "false" : sharing == SHARING_TRUE ? "true" : NULL;
}
