#include "common/code/listing.h"

#include "common/base/text.h"
#include "common/code/listing_code.h"
#include "common/code/listing_costs.h"
#include "common/code/origins.h"
#include "common/render/short_name.h"

#include <math.h>

static bool frame_is_in(const struct profile *profile, const struct frame *frame, uint32_t function)
{
    for (uint32_t level = 0; level < frame->location_count; level++)
        if (frame_innermost(profile, frame)[level].function == function)
            return true;
    return false;
}

static struct listing_symbol symbol_of(const struct profile *profile, const struct frame *frame)
{
    const uint32_t function = frame_outermost(profile, frame)->function;
    const struct function_part *part = profile->functions.items[function].parts;
    while (part && (part->module != frame->module || frame->address - part->start >= part->size))
        part = part->next;
    return (struct listing_symbol){function, frame->module, part};
}

static uint32_t add_symbol(struct listing *listing, struct listing_symbol symbol)
{
    for (uint32_t i = 0; i < listing->symbols.count; i++) {
        const struct listing_symbol *known = &listing->symbols.items[i];
        if (known->part == symbol.part && known->function == symbol.function &&
            known->module == symbol.module)
            return i;
    }
    vector_push(&listing->symbols, symbol);
    return (uint32_t)listing->symbols.count - 1;
}

static bool is_cold(const struct listing_symbol *symbol)
{
    return symbol->part && strstr(symbol->part->symbol, ".cold");
}

/* The function's own come first, with cold parts after bodies; then the costliest. */
static int compare_symbols(const void *left, const void *right, void *context)
{
    const struct listing *listing = context;
    const struct listing_symbol *a = left, *b = right;
    int order = COMPARE(a->function != listing->function, b->function != listing->function);
    order = order ? order : COMPARE(is_cold(a), is_cold(b));
    order = order ? order : COMPARE(b->activity, a->activity);
    return order ? order : COMPARE(a->part ? a->part->start : 0, b->part ? b->part->start : 0);
}

static int compare_sites(const void *left, const void *right, void *context)
{
    const struct frame *frames = ((const struct listing *)context)->profile->frames.items;
    const struct listing_site *a = left, *b = right;
    const int order = COMPARE(a->symbol, b->symbol);
    return order ? order : COMPARE(frames[a->frame].address, frames[b->frame].address);
}

static struct origin frame_origin(struct listing *listing, const struct frame *frame)
{
    const struct profile *profile = listing->profile;
    AUTO_VECTOR level_vector levels = {0};
    for (uint32_t level = 0; level < frame->location_count; level++) {
        const struct location *location = frame_innermost(profile, frame) + level;
        vector_push(&levels, (struct named_level){
                                 profile->functions.items[location->function].name,
                                 listing_add_file(listing, &profile->files.items[location->file]),
                                 location->line});
    }
    return listing_add_origin(listing, &levels);
}

static void add_sites(struct listing *listing)
{
    const struct profile *profile = listing->profile;
    for (const struct function_part *part = profile->functions.items[listing->function].parts; part;
         part = part->next)
        if (part->size)
            add_symbol(listing, (struct listing_symbol){listing->function, part->module, part});
    for (uint32_t index = 0; index < profile->frames.count; index++) {
        const struct frame *frame = &profile->frames.items[index];
        if (!listing->charges->activity[index] || !frame_is_in(profile, frame, listing->function))
            continue;
        const uint32_t symbol = add_symbol(listing, symbol_of(profile, frame));
        listing->symbols.items[symbol].activity += listing->charges->activity[index];
        vector_push(&listing->sites, (struct listing_site){.frame = index,
                                                           .instruction = NO_INDEX,
                                                           .origin = frame_origin(listing, frame)});
    }
    if (!listing->sites.count)
        return;
    qsort_r(listing->symbols.items, listing->symbols.count, sizeof(*listing->symbols.items),
            compare_symbols, listing);
    VECTOR_EACH (site, &listing->sites)
        site->symbol = add_symbol(listing, symbol_of(profile, &profile->frames.items[site->frame]));
    qsort_r(listing->sites.items, listing->sites.count, sizeof(*listing->sites.items),
            compare_sites, listing);
}

/*
 * The lines of the function's code decide its file where the recording names none, or the same
 * one by a shorter path, as link-time optimisation leaves it.
 */
static void add_definition(struct listing *listing)
{
    const struct function *function = &listing->profile->functions.items[listing->function];
    const struct source_file *declared = &listing->profile->files.items[function->file];
    VECTOR_EACH (line, &listing->lines)
        if (!listing->file && line->file && line->function == listing->name &&
            (!declared->path ||
             string_ends_with(listing_path(listing, line->file), declared->path)))
            listing->file = line->file;
    if (!listing->file)
        listing->file = listing_add_file(listing, declared);
    if (declared->path && function->line)
        listing_add_line(listing,
                         (struct named_level){listing->name, listing->file, function->line});
}

struct error *listing_build(struct listing *listing, const struct charges *charges,
                            uint32_t function, const struct listing_options *options)
{
    const struct profile *profile = charges->profile;
    *listing = (struct listing){.charges = charges, .profile = profile, .function = function};
    listing->name = interner_string(&listing->names, profile->functions.items[function].name);
    listing_add_file(listing, &(struct source_file){0});
    add_sites(listing);
    struct error *error = listing_add_code(listing, options);
    local_binaries_deinit(&listing->binaries);
    TRY(error);
    add_definition(listing);
    listing_add_costs(listing);
    for (uint32_t index = 1; options->read_source && index < listing->files.count; index++) {
        struct listing_file *file = &listing->files.items[index];
        file->source = source_find(profile, &file->recorded, index == listing->file,
                                   &options->source, &listing->arena);
    }
    return NULL;
}

void listing_deinit(struct listing *listing)
{
    vector_deinit(&listing->files);
    vector_deinit(&listing->lines);
    vector_deinit(&listing->levels);
    vector_deinit(&listing->sites);
    vector_deinit(&listing->symbols);
    vector_deinit(&listing->ranges);
    vector_deinit(&listing->instructions);
    vector_deinit(&listing->origins);
    free(listing->instruction_costs);
    flow_graph_deinit(&listing->flow);
    free(listing->block_costs);
    arena_deinit(&listing->arena);
    interner_deinit(&listing->names);
    interner_deinit(&listing->file_keys);
    interner_deinit(&listing->line_keys);
}

struct error *listing_need_code(const struct listing *listing)
{
    if (listing->has_code)
        return NULL;
    AUTO_BUFFER struct buffer name = {0};
    short_name_append(&name, listing->name, 80);
    const char *cause = listing->symbols.count ? listing->symbols.items[0].no_code : NULL;
    return error_no_data("no machine code for %s: %s", buffer_string(&name),
                         cause ? cause : "it is inlined, and none of its copies was sampled");
}

uint64_t listing_address(const struct listing *listing, uint32_t instruction)
{
    const struct block *block = &listing->flow.blocks.items[listing->flow.block_of[instruction]];
    const uint32_t module = listing->symbols.items[block->range].module;
    return listing->profile->modules.items[module].kind == MODULE_SYMBOLIC
               ? NOT_MEASURED
               : listing->instructions.items[instruction].address;
}

bool listing_has_block(const struct listing *listing, uint32_t index)
{
    const struct block *block = &listing->flow.blocks.items[index];
    for (uint32_t i = block->first; i < block->first + block->count; i++)
        if (listing_has_instruction(listing, i))
            return true;
    return false;
}

const char *listing_path(const struct listing *listing, uint32_t file)
{
    return listing->files.items[file].recorded.path;
}

const char *listing_text(const struct listing *listing, uint32_t file, uint32_t number)
{
    return source_text_line(&listing->files.items[file].source.text, number);
}

static double share_pct(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : NAN;
}

double listing_self_pct(const struct listing *listing, const struct code_cost *cost)
{
    return share_pct(cost->self.weight, listing->cost.self.weight);
}

double listing_heat_pct(const struct listing *listing, const struct code_cost *cost)
{
    const struct code_cost *whole = &listing->cost;
    double pct = fmax(0, listing_self_pct(listing, cost));
    pct = fmax(pct, share_pct(cost->total.weight, whole->total.weight));
    pct = fmax(pct, share_pct(cost->wait_ns, whole->wait_ns));
    return fmax(pct, share_pct(cost->mispredicted, whole->mispredicted));
}

void code_cost_add(struct code_cost *sum, const struct code_cost *cost)
{
    cost_add(&sum->self, cost->self);
    cost_add(&sum->total, cost->total);
    sum->wait_ns += cost->wait_ns;
    sum->mispredicted += cost->mispredicted;
    const bool unknown = sum->executed == NOT_MEASURED || cost->executed == NOT_MEASURED;
    sum->executed = unknown ? NOT_MEASURED : sum->executed + cost->executed;
}
