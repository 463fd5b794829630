#include "common/annotation/margin.h"

#include "common/render/screen.h"

#define LANE_LIMIT 5

/* By loop, for the caller to free. A bracket stays within the symbol of its loop's header. */
static struct bracket *measure_loops(const struct listing *listing, const bool *shown, bool *wanted)
{
    const struct flow_graph *flow = &listing->flow;
    struct bracket *brackets = NEW_ARRAY(struct bracket, flow->loops.count);
    for (uint32_t loop = 0; loop < flow->loops.count; loop++)
        brackets[loop] = (struct bracket){.loop = loop, .first = NO_INDEX};
    VECTOR_EACH (block, &flow->blocks) {
        const bool visible = memchr(shown + block->first, true, block->count) != NULL;
        for (uint32_t loop = block->loop; loop != NO_INDEX; loop = flow->loops.items[loop].parent) {
            if (block->range != flow->blocks.items[flow->loops.items[loop].header].range)
                continue;
            brackets[loop].first = MIN(brackets[loop].first, block->first);
            brackets[loop].last = block->first + block->count - 1;
            wanted[loop] |= visible;
        }
    }
    return brackets;
}

static int compare_lengths(const void *left, const void *right)
{
    const struct bracket *a = left, *b = right;
    const int order = COMPARE(a->last - a->first, b->last - b->first);
    return order ? order : COMPARE(b->loop, a->loop);
}

void margin_init(struct margin *margin, const struct listing *listing, const bool *shown)
{
    *margin = (struct margin){listing};
    AUTO_FREE bool *wanted = NEW_ARRAY(bool, listing->flow.loops.count);
    AUTO_FREE struct bracket *all = measure_loops(listing, shown, wanted);
    qsort(all, listing->flow.loops.count, sizeof(*all), compare_lengths);
    for (size_t i = 0; i < listing->flow.loops.count; i++) {
        struct bracket bracket = all[i];
        VECTOR_EACH (shorter, &margin->brackets)
            if (shorter->first <= bracket.last && bracket.first <= shorter->last)
                bracket.lane = MAX(bracket.lane, shorter->lane + 1);
        if (!wanted[bracket.loop] || bracket.lane >= LANE_LIMIT)
            continue;
        vector_push(&margin->brackets, bracket);
        margin->lanes = MAX(margin->lanes, bracket.lane + 1);
    }
}

void margin_deinit(struct margin *margin)
{
    vector_deinit(&margin->brackets);
}

size_t margin_width(const struct margin *margin)
{
    return margin->lanes ? margin->lanes + 2 : 0;
}

static const char *stroke_of(const struct margin *margin, const struct bracket *bracket,
                             uint32_t instruction, bool before)
{
    const struct flow_graph *flow = &margin->listing->flow;
    if (before && instruction == bracket->first)
        return NULL;
    if (!before && instruction == bracket->first)
        return "╭";
    if (!before && instruction == bracket->last)
        return "╰";
    return loop_contains(flow, bracket->loop, flow->block_of[instruction]) ? "│" : "┆";
}

static void print_strokes(const struct margin *margin, struct output *output, uint32_t instruction,
                          bool before)
{
    const char *strokes[LANE_LIMIT] = {0};
    const char *tip = " ";
    uint32_t reach = 0; /* the lanes that a horizontal stroke crosses */
    VECTOR_EACH (bracket, &margin->brackets) {
        if (instruction < bracket->first || instruction > bracket->last)
            continue;
        strokes[bracket->lane] = stroke_of(margin, bracket, instruction, before);
        if (!before && (instruction == bracket->first || instruction == bracket->last)) {
            reach = MAX(reach, bracket->lane);
            tip = instruction == bracket->first ? "►" : "─";
        }
    }
    AUTO_BUFFER struct buffer text = {0};
    for (uint32_t lane = margin->lanes; lane--;)
        buffer_append_string(&text, strokes[lane] ? strokes[lane] : lane < reach ? "─" : " ");
    if (margin->lanes)
        screen_print(output, STYLE_GOOD, "%s%s ", buffer_string(&text), tip);
}

void margin_print(const struct margin *margin, struct output *output, uint32_t instruction)
{
    print_strokes(margin, output, instruction, false);
}

void margin_print_before(const struct margin *margin, struct output *output, uint32_t instruction)
{
    print_strokes(margin, output, instruction, true);
}
