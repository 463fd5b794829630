#include "common/code/listing_code.h"

#include "common/base/text.h"
#include "common/code/origins.h"
#include "common/code/symbol_code.h"
#include "common/render/short_name.h"

#include <inttypes.h>

/* A small function may be inlined into hundreds, and each costs a run of objdump. */
#define DISASSEMBLED_SYMBOL_LIMIT 40
#define TARGET_NAME_WIDTH 48

static const char never_returning[] =
    "abort exit _exit _Exit quick_exit pthread_exit longjmp _longjmp siglongjmp __longjmp_chk "
    "__stack_chk_fail __chk_fail __assert_fail _Unwind_Resume __cxa_throw __cxa_rethrow "
    "__cxa_throw_bad_array_new_length std::terminate() std::__throw_* core::panicking::* "
    "runtime.gopanic runtime.panicIndex";

struct site_range {
    struct listing_site *items;
    size_t count;
};

static uint64_t site_address(const struct listing *listing, const struct listing_site *site)
{
    return listing->profile->frames.items[site->frame].address;
}

static bool never_returns(const char *name)
{
    AUTO_FREE char *plain = string_copy_bytes(name, strcspn(name, "@"));
    return word_is_among(plain, never_returning);
}

/* "function+0x10" for an address in this symbol or in another part of its function; or NULL. */
static const char *name_own_address(struct listing *listing, const struct listing_symbol *symbol,
                                    const char *short_name, uint64_t address)
{
    const struct function *function = &listing->profile->functions.items[symbol->function];
    for (const struct function_part *part = function->parts; part; part = part->next) {
        const uint64_t offset = address - part->start;
        if (part->module != symbol->module || offset >= part->size)
            continue;
        const char *suffix = strstr(part->symbol, ".cold") ? ".cold" : "";
        if (!offset)
            return arena_format(&listing->arena, "%s%s", short_name, suffix);
        return arena_format(&listing->arena, "%s%s+0x%" PRIx64, short_name, suffix, offset);
    }
    return NULL;
}

static bool names_a_part_of(const char *name, const char *function)
{
    return string_starts_with(name, function) &&
           word_is_among(name + strlen(function), ".cold* +0x*");
}

static void name_targets(struct listing *listing, const struct listing_symbol *symbol,
                         const struct symbol_code *code, size_t first)
{
    const char *function = listing->profile->functions.items[symbol->function].name;
    AUTO_BUFFER struct buffer own_name = {0};
    short_name_append(&own_name, function, TARGET_NAME_WIDTH);
    for (size_t i = first; i < listing->instructions.count; i++) {
        struct instruction *instruction = &listing->instructions.items[i];
        if (!instruction->has_target)
            continue;
        const char *name = symbol_code_target(code, instruction->target);
        if (!name)
            name = name_own_address(listing, symbol, buffer_string(&own_name), instruction->target);
        instruction->target_name = name;
        instruction->target_is_own = name && (names_a_part_of(name, function) ||
                                              names_a_part_of(name, buffer_string(&own_name)));
        if (name && instruction->flow == FLOW_CALL && never_returns(name))
            instruction->flow = FLOW_STOP;
    }
}

static struct error *add_instructions(struct listing *listing, const struct listing_symbol *symbol,
                                      const struct symbol_code *code,
                                      const struct disassembler_options *options)
{
    const size_t first = listing->instructions.count;
    TRY(disassemble(&code->machine, options, &listing->arena, &listing->instructions));
    listing->has_code = true;
    name_targets(listing, symbol, code, first);

    struct named_level nowhere = {listing->name};
    const struct origin unknown = listing_add_origin(listing, &(level_vector){&nowhere, 1});
    for (size_t i = first; i < listing->instructions.count; i++) {
        const struct code_span *span =
            symbol_code_span(code, listing->instructions.items[i].address);
        struct origin origin = span ? span->origin : (struct origin){0};
        if (!origin.count && symbol->function == listing->function)
            origin = unknown;
        vector_push(&listing->origins, origin);
    }
    return NULL;
}

static void add_stand_ins(struct listing *listing, struct site_range sites)
{
    VECTOR_EACH (site, &sites) {
        vector_push(&listing->instructions,
                    (struct instruction){.address = site_address(listing, site), .size = 1});
        site->instruction = (uint32_t)listing->origins.count;
        vector_push(&listing->origins, site->origin);
    }
}

/* Whichever of a site and its instruction knows its line tells the other. */
static void place_sites(struct listing *listing, struct site_range sites,
                        const struct symbol_code *code, const struct code_range *range)
{
    VECTOR_EACH (site, &sites) {
        const uint64_t address = site_address(listing, site);
        const struct code_span *span = symbol_code_span(code, address);
        if (span && span->origin.count && !origin_line(listing, site->origin, 0)->number)
            site->origin = span->origin;
        site->instruction = range_find(range, &listing->instructions, address);
        if (site->instruction != NO_INDEX)
            listing->origins.items[site->instruction] = site->origin;
    }
}

static bool covers(const struct listing *listing, const struct machine_code *code,
                   struct site_range sites)
{
    VECTOR_EACH (site, &sites)
        if (site_address(listing, site) < code->address ||
            site_address(listing, site) - code->address >= code->bytes.size)
            return false;
    return true;
}

static struct error *load_code(struct symbol_code *code, struct listing *listing, uint32_t index,
                               struct site_range sites)
{
    if (index >= DISASSEMBLED_SYMBOL_LIMIT)
        return error_no_data("only the %d costliest places where it is inlined are disassembled",
                             DISASSEMBLED_SYMBOL_LIMIT);
    TRY(symbol_code_load(code, listing, &listing->symbols.items[index]));
    if (!covers(listing, &code->machine, sites))
        return error_no_data("the recording holds only a part of it");
    return NULL;
}

static uint32_t group_of(const struct listing *listing, const struct listing_symbol *symbol)
{
    uint32_t group = 0;
    while (listing->symbols.items[group].function != symbol->function ||
           listing->symbols.items[group].module != symbol->module)
        group++;
    return group;
}

static struct error *add_symbol(struct listing *listing, uint32_t index, struct site_range sites,
                                const struct listing_options *options)
{
    struct listing_symbol *symbol = &listing->symbols.items[index];
    CLEANUP(symbol_code_deinit) struct symbol_code code = {0};
    AUTO_ERROR struct error *absent = load_code(&code, listing, index, sites);
    if (absent)
        symbol->no_code = arena_string(&listing->arena, absent->message);

    struct code_range range = {(uint32_t)listing->instructions.count};
    if (options->disassemble && absent)
        add_stand_ins(listing, sites);
    else if (options->disassemble)
        TRY(add_instructions(listing, symbol, &code, &options->disassembler));
    range.count = (uint32_t)listing->instructions.count - range.first;
    range.group = absent ? NO_INDEX : group_of(listing, symbol);
    vector_push(&listing->ranges, range);
    if (!absent)
        place_sites(listing, sites, &code, &range);
    return NULL;
}

struct error *listing_add_code(struct listing *listing, const struct listing_options *options)
{
    size_t next = 0;
    for (uint32_t symbol = 0; symbol < listing->symbols.count; symbol++) {
        struct site_range sites = {0};
        for (; next < listing->sites.count && listing->sites.items[next].symbol == symbol; next++)
            if (!sites.count++)
                sites.items = &listing->sites.items[next];
        TRY(add_symbol(listing, symbol, sites, options));
    }
    flow_graph_build(&listing->flow, &listing->instructions, &listing->ranges);
    return NULL;
}
