#include "common/graph/block_graph.h"

#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/code/listing_rows.h"
#include "common/graph/block_choice.h"
#include "common/graph/dot.h"
#include "common/render/short_name.h"

#include <inttypes.h>

#define HOT_BLOCK_ROWS 24
#define COLD_BLOCK_ROWS 5
#define ROW_WIDTH 48

static const uint32_t fills[] = {0xf7f7f5, 0xfeeed2, 0xfdcf96, 0xf7925a, 0xd23f28, 0x8c0f14};

struct drawing {
    struct buffer *dot;
    const struct listing *listing;
    const char *id_prefix;
    const bool *chosen;
    bool whole; /* no instruction is left out */
    uint64_t hottest;
};

/* What the shading follows: CPU time, or mispredicts where that is all there is. */
static uint64_t shade_of(const struct listing *listing, const struct code_cost *cost)
{
    return listing->cost.self.weight ? cost->self.weight : cost->mispredicted;
}

static void append_cut(struct buffer *dot, const char *text)
{
    AUTO_BUFFER struct buffer cut = {0};
    for (size_t width = 0; *text && width < ROW_WIDTH; width++)
        utf8_append(&cut, utf8_next(&text));
    buffer_append_string(&cut, *text ? "…" : "");
    dot_append_text(dot, buffer_string(&cut));
}

/* By the block's instruction, for the caller to free: its last, its hottest, then its first. */
static bool *choose_rows(const struct drawing *drawing, const struct block *block, size_t room)
{
    const struct listing *listing = drawing->listing;
    bool *shown = NEW_ARRAY(bool, block->count);
    if (drawing->whole || block->count <= room + 1)
        return memset(shown, true, block->count);
    shown[block->count - 1] = true;
    while (--room) {
        uint32_t best = 0;
        double best_pct = -1;
        for (uint32_t i = 0; i < block->count; i++) {
            const double pct =
                listing_heat_pct(listing, &listing->instruction_costs[block->first + i]);
            if (!shown[i] && pct > best_pct) {
                best = i;
                best_pct = pct;
            }
        }
        shown[best] = true;
    }
    return shown;
}

static void append_instruction(const struct drawing *drawing, uint32_t index)
{
    const struct listing *listing = drawing->listing;
    struct instruction instruction = listing->instructions.items[index];
    const struct code_cost *cost = &listing->instruction_costs[index];
    if (instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP) {
        const struct block *block = &listing->flow.blocks.items[listing->flow.block_of[index]];
        if (block->exit == EXIT_BRANCH ||
            block->exit == EXIT_JUMP) /* the edge says where it goes */
            instruction.target_name = NULL;
    }
    AUTO_BUFFER struct buffer text = {0};
    if (cost->self.samples)
        buffer_printf(&text, "%5.2f%% ", cost_pct(&listing->charges->sampled, cost->self));
    else
        buffer_append_repeated(&text, " ", 7);
    instruction_append(&text, &instruction, 22);
    buffer_append_string(&text, instruction.text ? "" : "(no code)");
    append_cut(drawing->dot, buffer_string(&text));
    buffer_append_string(drawing->dot, "<br/>");
}

static void append_instructions(const struct drawing *drawing, const struct block *block, bool hot)
{
    AUTO_FREE bool *shown = choose_rows(drawing, block, hot ? HOT_BLOCK_ROWS : COLD_BLOCK_ROWS);
    buffer_append_string(drawing->dot,
                         "<tr><td align=\"left\" balign=\"left\"><font face=\"" DOT_CODE_FONT
                         "\" point-size=\"11\">");
    for (uint32_t i = 0; i < block->count; i++) {
        const uint32_t first = i;
        while (!shown[i])
            i++;
        if (i == first + 1)
            append_instruction(drawing, block->first + first);
        else if (i > first)
            buffer_printf(drawing->dot, "       ⋯ %" PRIu32 " more<br/>", i - first);
        append_instruction(drawing, block->first + i);
    }
    buffer_append_string(drawing->dot, "</font></td></tr>");
}

static void describe_block(struct buffer *text, const struct listing *listing, uint32_t index)
{
    const struct instruction_mix *mix = &listing->flow.blocks.items[index].mix;
    const struct code_cost *cost = &listing->block_costs[index];
    const uint32_t depth = block_loop_depth(&listing->flow, index);
    block_lines_append(text, listing, index);
    if (depth)
        buffer_printf(text, " · loop depth %" PRIu32, depth);
    if (mix->vector)
        buffer_printf(text, " · %" PRIu32 " vector", mix->vector);
    if (mix->atomic)
        buffer_printf(text, " · %" PRIu32 " atomic", mix->atomic);
    if (cost->wait_ns)
        buffer_printf(text, " · waits %s", format_duration(cost->wait_ns).text);
    if (cost->mispredicted)
        buffer_printf(text, " · %s mispredict%s", format_magnitude(cost->mispredicted).text,
                      cost->mispredicted == 1 ? "" : "s");
}

static void append_head(const struct drawing *drawing, uint32_t index, const char *description)
{
    const struct stack_costs *cpu = &drawing->listing->charges->sampled;
    const struct code_cost *cost = &drawing->listing->block_costs[index];
    struct buffer *dot = drawing->dot;
    buffer_printf(dot, "<tr><td align=\"left\" balign=\"left\"><b>block %" PRIu32,
                  block_number(index));
    if (cost->self.samples)
        buffer_printf(dot, " · %.2f%%", cost_pct(cpu, cost->self));
    buffer_append_string(dot, "</b>");
    if (cost->total.samples > cost->self.samples)
        buffer_printf(dot, " · total %.2f%%", cost_pct(cpu, cost->total));
    if (*description) {
        buffer_append_string(dot, "<br/><font point-size=\"11\">");
        append_cut(dot, description + (string_starts_with(description, " · ") ? strlen(" · ") : 0));
        buffer_append_string(dot, "</font>");
    }
    buffer_append_string(dot, "</td></tr>");
}

/* Where the block leads that no edge can show. */
static void append_ending(const struct drawing *drawing, const struct block *block)
{
    const struct listing *listing = drawing->listing;
    AUTO_BUFFER struct buffer text = {0};
    for (uint32_t i = 0; i < block->edge_count; i++)
        if (!drawing->chosen[block->edges[i].to])
            buffer_printf(&text, "%s%" PRIu32, text.size ? ", " : "block ",
                          block_number(block->edges[i].to));
    if (text.size)
        buffer_append_string(&text, " (not drawn)");
    if (block->exit == EXIT_UNKNOWN &&
        listing->instructions.items[block->first + block->count - 1].flow == FLOW_INDIRECT_JUMP)
        buffer_append_string(&text, "unknown (indirect jump)");
    if (text.size)
        buffer_printf(drawing->dot,
                      "<tr><td align=\"left\"><font point-size=\"11\"><i>→ %s</i></font></td></tr>",
                      buffer_string(&text));
}

static void append_block(const struct drawing *drawing, uint32_t index)
{
    const struct listing *listing = drawing->listing;
    const struct block *block = &listing->flow.blocks.items[index];
    const double heat =
        (double)shade_of(listing, &listing->block_costs[index]) / (double)drawing->hottest;
    const uint32_t fill = COLOUR_ON_RAMP(fills, pow(heat, 0.7));
    AUTO_BUFFER struct buffer description = {0};
    describe_block(&description, listing, index);

    struct buffer *dot = drawing->dot;
    buffer_printf(dot,
                  "  b%" PRIu32 " [id=\"%sblock-%" PRIu32 "\" class=\"block\" fillcolor=\"#%06x\""
                  " fontcolor=\"#%06x\" label=<" DOT_TABLE,
                  block_number(index), drawing->id_prefix, block_number(index), fill,
                  colour_of_text_on(fill));
    append_head(drawing, index, buffer_string(&description));
    append_instructions(drawing, block, heat >= 0.5);
    append_ending(drawing, block);
    buffer_append_string(dot, "</table>>");
    AUTO_FREE char *place =
        string_format("0x%" PRIx64 ", %s, %s", listing->instructions.items[block->first].address,
                      format_counted(block->count, "instructions").text,
                      format_counted(listing->block_costs[index].self.samples, "samples").text);
    dot_append_tooltip(dot, buffer_string(&description), place);
    buffer_append_string(dot, "];\n");
}

/* Edges have no labels: Graphviz 2.43 loses them when it packs the pieces of a graph. */
static void append_edges(const struct drawing *drawing, uint32_t from)
{
    const struct flow_graph *flow = &drawing->listing->flow;
    const struct block *block = &flow->blocks.items[from];
    AUTO_VECTOR u32_vector passed = {0};
    for (uint32_t i = 0; i < block->edge_count; i++) {
        const struct block_edge *edge = &block->edges[i];
        const uint32_t to = blocks_nearest_chosen(flow, drawing->chosen, edge->to, &passed);
        if (to == NO_INDEX)
            continue;
        buffer_printf(drawing->dot, "  b%" PRIu32 " -> b%" PRIu32 " [", block_number(from),
                      block_number(to));
        if (passed.count)
            buffer_printf(drawing->dot, "style=dashed color=\"#999999\" tooltip=\"via %zu\"",
                          passed.count);
        else if (edge->back)
            buffer_append_string(drawing->dot, "class=\"back\" color=\"#1f66b3\" penwidth=2.5");
        else if (edge->taken && block->edge_count == 2)
            buffer_append_string(drawing->dot, "class=\"taken\" color=\"#1a8a3c\" arrowhead=empty");
        else
            buffer_append_string(drawing->dot, "weight=4");
        buffer_append_string(drawing->dot, "];\n");
    }
}

static void append_legend(const struct drawing *drawing)
{
    const struct listing *listing = drawing->listing;
    const struct stack_costs *cpu = &listing->charges->sampled;
    struct cost drawn = {0};
    size_t drawn_count = 0, count = 0;
    for (uint32_t block = 0; block < listing->flow.blocks.count; block++) {
        count += drawing->chosen[block] || (listing_has_block(listing, block) &&
                                            listing->flow.blocks.items[block].exit != EXIT_PADDING);
        drawn_count += drawing->chosen[block];
        if (drawing->chosen[block])
            cost_add(&drawn, listing->block_costs[block].self);
    }
    AUTO_BUFFER struct buffer name = {0};
    short_name_append(&name, listing->name, 60);
    AUTO_BUFFER struct buffer text = {0};
    const struct cost self = listing->cost.self;
    const bool is_amount = cpu->measure->is_amount || !cpu->measure->is_counted;
    if (cpu->base.samples)
        buffer_printf(&text, "self %.1f%% (%s%s), total %.1f%%\n", cost_pct(cpu, self),
                      is_amount ? measure_format(cpu->measure, self.weight).text
                                : format_count(self.samples).text,
                      is_amount ? "" : " samples", cost_pct(cpu, listing->cost.total));
    if (listing->charges->branch_source)
        buffer_printf(&text, "Mispredicts: %s\n", listing->charges->branch_source);
    if (drawn_count < count)
        buffer_printf(&text, "Showing %zu of %s, with self %.1f%%. Dashed: via blocks left out.\n",
                      drawn_count, format_counted(count, "blocks").text,
                      fmax(0, cost_pct(cpu, drawn)));
    buffer_append_string(
        &text, "Darker is hotter. Thick blue: back edge of a loop. Hollow green: branch taken.");
    dot_append_legend(drawing->dot, buffer_string(&name), buffer_string(&text));
}

void block_graph_append_dot(struct buffer *dot, const struct listing *listing, size_t node_limit,
                            const char *id_prefix)
{
    AUTO_FREE bool *chosen = blocks_choose(listing, node_limit ? node_limit : SIZE_MAX);
    struct drawing drawing = {dot, listing, id_prefix, chosen, .whole = !node_limit, .hottest = 1};
    const uint32_t count = (uint32_t)listing->flow.blocks.count;
    for (uint32_t block = 0; block < count; block++)
        drawing.hottest = MAX(drawing.hottest, shade_of(listing, &listing->block_costs[block]));

    dot_begin(dot, "blocks");
    buffer_printf(
        dot,
        "  graph [id=\"%sblocks\" nodesep=0.3 ranksep=0.4 pack=24 packmode=\"array_t\"];\n"
        "  node [shape=box style=\"filled,rounded\" color=\"#8a8a8a\" fontsize=13"
        " margin=\"0.08,0.04\"];\n"
        "  edge [color=\"#555555\" penwidth=1.3 arrowsize=0.9];\n",
        id_prefix);
    append_legend(&drawing);
    for (uint32_t block = 0; block < count; block++)
        if (chosen[block])
            append_block(&drawing, block);
    for (uint32_t block = 0; block < count; block++)
        if (chosen[block])
            append_edges(&drawing, block);
    buffer_append_string(dot, "}\n");
}
