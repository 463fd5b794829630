#include "record/locks/probes/matches.h"

#include "common/base/text.h"
#include "common/symbols/demangle.h"
#include "common/symbols/elf_symbols.h"
#include "record/locks/functions/exits.h"
#include "record/locks/trace/module_symbols.h"
#include "record/locks/trace/rules.h"

/* Far more than are ever probed. It only bounds the work that a wide pattern causes. */
#define EXAMINED_LIMIT 256

void matches_deinit(match_vector *matches)
{
    VECTOR_EACH (match, matches) {
        free(match->name);
        vector_deinit(&match->exits);
    }
    vector_deinit(matches);
}

static uint64_t read_code(void *context, uint64_t address, uint8_t *bytes)
{
    struct binary *binary = context;
    const struct symbol function = binary_function_at(binary, address);
    if (function.size == 0 || (function.name && is_standard_function(function.name)))
        return 0;
    const uint64_t left = function.start + function.size - address;
    return elf_file_read(binary->code, address, bytes, MIN(left, INSTRUCTION_LIMIT_BYTES)) ? left
                                                                                           : 0;
}

static bool to_file_offset(const struct elf_file *file, uint64_t *place)
{
    const struct elf_segment *segment = elf_file_segment_at(file, *place);
    if (!segment || !segment->executable)
        return false;
    *place = *place - segment->address + segment->file_offset;
    return true;
}

static void place_probes(struct binary *binary, struct probed_function *match)
{
    const struct elf_file *file = binary->code;
    const struct code_reader code = {instruction_decoder_for(file->arch), binary, read_code};
    if (!code.decode || !exits_can_probe(&code, match->entry))
        return;
    /* A return is paired with its call by the stack pointer, and Go moves its stacks. */
    bool timed =
        !elf_file_section(file, ".gopclntab") && exits_find(&code, match->entry, &match->exits);
    VECTOR_EACH (exit, &match->exits)
        timed &= to_file_offset(file, exit);
    if (!timed)
        match->exits.count = 0;
    match->can_probe = to_file_offset(file, &match->entry);
}

/* A table that is not finished still has every alias. */
static void read_all_names(const struct elf_file *file, struct symbol_table *table)
{
    AUTO_ELF_VIEW struct elf_view view = {0};
    AUTO_ERROR struct error *error = elf_view_init(&view, file, ELF_PART_SYMBOLS);
    if (!error)
        elf_symbols_read(file, &view, SYMBOLS_OF_CODE, table);
}

static bool is_named_in_full(const struct selection *selection, const char *name)
{
    VECTOR_EACH (pattern, &selection->patterns)
        if (string_equal(pattern->text, name))
            return true;
    return false;
}

static bool is_candidate(const struct symbol *symbol)
{
    return symbol->name && !(symbol->flags & SYMBOL_UNSIZED) && !strstr(symbol->name, ".cold") &&
           !strstr(symbol->name, ".part.");
}

void matches_find(const struct elf_file *file, struct selection *selection, match_vector *matches)
{
    CLEANUP(search_places_deinit) struct search_places places = {0};
    CLEANUP(binary_destroyp) struct binary *binary = binary_of_target_file(&places, file);
    CLEANUP(id_map_deinit) struct id_map taken = {0};
    AUTO_SYMBOL_TABLE struct symbol_table names = {0};
    read_all_names(file, &names);
    if (binary->debug && binary->debug != file)
        read_all_names(binary->debug, &names);
    const bool full_names_only = is_c_library(file->name);
    VECTOR_EACH (symbol, &names.symbols) {
        if (!is_candidate(symbol))
            continue;
        AUTO_FREE char *name = demangle(symbol->name);
        if ((full_names_only && !is_named_in_full(selection, name)) ||
            !selection_matches(selection, name) || is_standard_function(name))
            continue;
        selection_claim(selection, name);
        if (id_map_get(&taken, symbol->start))
            continue;
        id_map_set(&taken, symbol->start, 1);
        vector_push(matches, (struct probed_function){TAKE(name), .entry = symbol->start});
        if (matches->count <= EXAMINED_LIMIT)
            place_probes(binary, vector_last(matches));
    }
}
