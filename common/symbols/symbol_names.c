#include "common/symbols/symbol_names.h"

#include "common/base/interner.h"
#include "common/base/text.h"
#include "common/symbols/demangle.h"
#include "common/symbols/dialects.h"

#define TWINS_SPELLED 3
/* A large C++ program folds thousands of empty destructors into one. */
#define TWINS_COUNTED 100

char *symbol_own_name(const struct symbol_table *table, const struct symbol *symbol)
{
    char *name = demangle(symbol->name);
    if (table->has_fortran)
        name[fortran_name_length(name)] = '\0';
    return name;
}

static bool is_mangled(const char *symbol)
{
    return string_starts_with(symbol, "_Z") || string_starts_with(symbol, "_R");
}

/*
 * The file does not say whether two symbols are two functions. But a C function's other names are
 * weak, of an older version, reserved, or its own with something added, and C++ and Rust have none.
 */
static bool is_mere_alias(const struct symbol *other, const struct symbol *chosen)
{
    if (is_mangled(other->name) && is_mangled(chosen->name))
        return false;
    AUTO_FREE char *a = string_copy_bytes(other->name, symbol_stem_length(other->name));
    AUTO_FREE char *b = string_copy_bytes(chosen->name, symbol_stem_length(chosen->name));
    return ((other->flags | chosen->flags) & (SYMBOL_WEAK | SYMBOL_OLD_VERSION)) || a[0] == '_' ||
           b[0] == '_' || strstr(a, b) || strstr(b, a);
}

static size_t first_alias(const struct symbol_table *table, uint64_t start)
{
    size_t low = 0, high = table->aliases.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (table->aliases.items[middle].start < start)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Adds the distinct names of the others. False if there are more than are counted. */
static bool find_twins(const struct symbol_table *table, const struct symbol *symbol,
                       struct interner *names)
{
    for (size_t i = first_alias(table, symbol->start);
         i < table->aliases.count && table->aliases.items[i].start == symbol->start; i++) {
        const struct symbol *other = &table->aliases.items[i];
        if (names->keys.count == TWINS_COUNTED)
            return false;
        AUTO_FREE char *name = is_mere_alias(other, symbol) ? NULL : symbol_own_name(table, other);
        if (name)
            interner_string(names, name);
    }
    return true;
}

char *symbol_name(const struct symbol_table *table, const struct symbol *symbol)
{
    AUTO_FREE char *name = symbol_own_name(table, symbol);
    if (symbol->flags & SYMBOL_PLT)
        return string_format("%s@plt", name);
    CLEANUP(interner_deinit) struct interner names = {0};
    interner_string(&names, name);
    const bool is_all = find_twins(table, symbol, &names);
    struct buffer text = {0};
    buffer_append_string(&text, name);
    uint32_t spelled = 1;
    for (; spelled < MIN(names.keys.count, TWINS_SPELLED); spelled++) {
        const char *twin = interner_key(&names, spelled + 1);
        if (text.size + strlen(twin) > FUNCTION_NAME_LIMIT_BYTES / 2)
            break;
        buffer_printf(&text, " | %s", twin);
    }
    if (spelled < names.keys.count && text.size < FUNCTION_NAME_LIMIT_BYTES / 2)
        buffer_printf(&text, " | %zu%s more", names.keys.count - spelled, is_all ? "" : "+");
    return buffer_take_string(&text);
}
