#include "common/symbols/dwarf_names.h"

#include "common/base/text.h"
#include "common/symbols/demangle.h"
#include "common/symbols/dwarf_scopes.h"

#include <dwarf.h>

/* Hostile references can form cycles. */
#define STEP_LIMIT 400

struct speller {
    struct buffer *text;
    uint32_t steps;
};

static void spell_type(struct speller *speller, Dwarf_Die *owner, bool drop_qualifiers);
static void spell_function(struct speller *speller, Dwarf_Die *function);

const char *die_string(Dwarf_Die *die, uint32_t attribute)
{
    Dwarf_Attribute value;
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &value));
}

const char *die_mangled_name(Dwarf_Die *die)
{
    const char *name = die_string(die, DW_AT_linkage_name);
    name = name ? name : die_string(die, DW_AT_MIPS_linkage_name);
    const bool is_mangled =
        name && (string_starts_with(name, "_Z") || string_starts_with(name, "_R") ||
                 string_starts_with(name, "_Q") || strstr(name, "_MOD_"));
    return is_mangled ? name : NULL;
}

static void put(struct speller *speller, const char *text)
{
    buffer_append_string(speller->text, text);
}

static Dwarf_Die declaration_of(struct speller *speller, Dwarf_Die die)
{
    while (speller->steps++ < STEP_LIMIT && (die_follow(&die, DW_AT_abstract_origin, &die) ||
                                             die_follow(&die, DW_AT_specification, &die)))
        continue;
    return die;
}

/* Replaces `scope` with its child that is or holds the DIE. DIEs have no link to their parents. */
static bool step_towards(Dwarf_Die *scope, const Dwarf_Die *die)
{
    Dwarf_Die next;
    if (scope->addr == die->addr || dwarf_child(scope, &next) != 0)
        return false;
    do
        *scope = next;
    while (dwarf_siblingof(scope, &next) == 0 && (uintptr_t)next.addr <= (uintptr_t)die->addr);
    return true;
}

static void spell_unqualified(struct speller *speller, Dwarf_Die *die)
{
    const char *name = die_string(die, DW_AT_name);
    put(speller, name                                 ? name
                 : dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)"
                                                      : "{lambda}");
}

static void spell_qualified(struct speller *speller, Dwarf_Die *die)
{
    const size_t start = speller->text->size;
    Dwarf_Die scope;
    const bool has_unit = dwarf_diecu(die, &scope, NULL, NULL);
    while (has_unit && speller->steps++ < STEP_LIMIT && step_towards(&scope, die) &&
           scope.addr != die->addr) {
        if (dwarf_tag(&scope) == DW_TAG_lexical_block)
            continue;
        if (dwarf_tag(&scope) == DW_TAG_subprogram) {
            speller->text->size = start;
            spell_function(speller, &scope);
        } else {
            spell_unqualified(speller, &scope);
        }
        put(speller, "::");
    }
    spell_unqualified(speller, die);
}

static const char *base_type_name(const char *name)
{
    static const char *const spellings[][2] = {
        {"short int", "short"},
        {"short unsigned int", "unsigned short"},
        {"long int", "long"},
        {"long unsigned int", "unsigned long"},
        {"long long int", "long long"},
        {"long long unsigned int", "unsigned long long"},
        {"__int128 unsigned", "unsigned __int128"},
    };
    for (size_t i = 0; name && i < ARRAY_COUNT(spellings); i++)
        if (string_equal(name, spellings[i][0]))
            return spellings[i][1];
    return name ? name : "?";
}

static bool type_of(Dwarf_Die *owner, Dwarf_Die *type)
{
    Dwarf_Attribute value;
    return dwarf_formref_die(dwarf_attr_integrate(owner, DW_AT_type, &value), type);
}

static bool points_to_const(Dwarf_Die *parameter)
{
    Dwarf_Die type;
    return type_of(parameter, &type) && dwarf_peel_type(&type, &type) == 0 &&
           type_of(&type, &type) && dwarf_tag(&type) == DW_TAG_const_type;
}

static void spell_parameters(struct speller *speller, Dwarf_Die *function)
{
    const char *separator = "", *ending = ")";
    Dwarf_Die child;
    put(speller, "(");
    for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        if (tag != DW_TAG_formal_parameter && tag != DW_TAG_unspecified_parameters)
            continue;
        if (dwarf_hasattr_integrate(&child, DW_AT_artificial)) {
            ending = points_to_const(&child) ? ") const" : ending;
            continue;
        }
        put(speller, separator);
        separator = ", ";
        if (tag == DW_TAG_formal_parameter)
            spell_type(speller, &child, true);
        else
            put(speller, "...");
    }
    put(speller, ending);
}

static const char *type_suffix(int tag, bool drop_qualifiers)
{
    switch (tag) {
    case DW_TAG_pointer_type:
        return "*";
    case DW_TAG_reference_type:
        return "&";
    case DW_TAG_rvalue_reference_type:
        return "&&";
    case DW_TAG_array_type:
        return " []";
    case DW_TAG_const_type:
        return drop_qualifiers ? "" : " const";
    case DW_TAG_volatile_type:
        return drop_qualifiers ? "" : " volatile";
    case DW_TAG_restrict_type:
    case DW_TAG_typedef:
        return "";
    default:
        return NULL;
    }
}

/* The type of `owner`. A parameter's own const is no part of its function's name. */
static void spell_type(struct speller *speller, Dwarf_Die *owner, bool drop_qualifiers)
{
    Dwarf_Die type, inner;
    if (speller->steps++ > STEP_LIMIT || !type_of(owner, &type)) {
        put(speller, speller->steps > STEP_LIMIT ? "?" : "void");
        return;
    }
    const int tag = dwarf_tag(&type);
    const bool has_inner = type_of(&type, &inner);
    const bool names_inner = tag == DW_TAG_typedef && has_inner && !dwarf_diename(&inner) &&
                             !type_suffix(dwarf_tag(&inner), false);
    const char *suffix = names_inner ? NULL : type_suffix(tag, drop_qualifiers);
    if (tag == DW_TAG_pointer_type && has_inner && dwarf_tag(&inner) == DW_TAG_subroutine_type) {
        spell_type(speller, &inner, false);
        put(speller, " (*)");
        spell_parameters(speller, &inner);
    } else if (suffix) {
        spell_type(speller, &type, drop_qualifiers && !*suffix);
        put(speller, suffix);
    } else if (tag == DW_TAG_base_type) {
        put(speller, base_type_name(dwarf_diename(&type)));
    } else {
        type = declaration_of(speller, type);
        spell_qualified(speller, &type);
    }
}

static void spell_function(struct speller *speller, Dwarf_Die *function)
{
    const char *mangled = die_mangled_name(function);
    if (mangled) {
        AUTO_FREE char *name = demangle(mangled);
        put(speller, name);
        return;
    }
    Dwarf_Die declaration = declaration_of(speller, *function);
    const size_t start = speller->text->size;
    spell_qualified(speller, &declaration);
    /* A global that is not mangled is main(), or extern "C". */
    if (!dwarf_hasattr(&declaration, DW_AT_external) ||
        strpbrk(buffer_string(speller->text) + start, ":<"))
        spell_parameters(speller, &declaration);
}

void dwarf_spell_function(Dwarf_Die *function, struct buffer *name)
{
    spell_function(&(struct speller){.text = name}, function);
}
