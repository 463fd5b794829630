#include "common/symbols/symbol_table.h"

#include "common/base/interner.h"
#include "common/symbols/demangle.h"

/* Assembly may put a few entry points with their own sizes inside one function. */
#define NESTED_SYMBOL_LIMIT 8

void symbol_table_deinit(struct symbol_table *table)
{
    vector_deinit(&table->symbols);
    vector_deinit(&table->aliases);
    vector_deinit(&table->groups);
    arena_deinit(&table->names);
    id_map_deinit(&table->by_origin);
    *table = (struct symbol_table){0};
}

const char *symbol_table_keep(struct symbol_table *table, const void *text, size_t size)
{
    table->name_bytes += size;
    return arena_copy(&table->names, text, size);
}

size_t symbol_table_bytes(const struct symbol_table *table)
{
    return table->name_bytes +
           (table->symbols.capacity + table->aliases.capacity) * sizeof(struct symbol) +
           table->by_origin.capacity * sizeof(struct id_map_entry);
}

/* The order depends on nothing but the aliases themselves, so every run picks the same one. */
static int compare_aliases(const struct symbol *a, const struct symbol *b)
{
    const size_t keys[][2] = {
        {a->flags / SYMBOL_UNSIZED, b->flags / SYMBOL_UNSIZED},
        {strspn(a->name, "_"), strspn(b->name, "_")},
        {a->flags, b->flags},
        {strcspn(a->name, "@"), strcspn(b->name, "@")},
    };
    for (size_t i = 0; i < ARRAY_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return COMPARE(keys[i][0], keys[i][1]);
    return strcmp(a->name, b->name);
}

static int compare_starts(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

static bool is_sorted(const struct symbol_table *table)
{
    for (size_t i = 1; i < table->symbols.count; i++)
        if (table->symbols.items[i].start < table->symbols.items[i - 1].start)
            return false;
    return true;
}

/* A radix sort, which keeps equals in order. It passes over the bytes that all starts share. */
static void sort_by_start(struct symbol_table *table)
{
    const size_t count = table->symbols.count;
    uint64_t differing = 0;
    AUTO_FREE struct symbol *spare = reallocate(NULL, count, sizeof(*spare));
    struct symbol *from = table->symbols.items, *to = spare;
    for (size_t i = 1; i < count; i++)
        differing |= from[i].start ^ from->start;
    for (uint32_t shift = 0; shift < 64; shift += 8) {
        if (!(uint8_t)(differing >> shift))
            continue;
        size_t places[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < count; i++)
            places[(uint8_t)(from[i].start >> shift) + 1]++;
        for (size_t digit = 1; digit <= UINT8_MAX; digit++)
            places[digit] += places[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[places[(uint8_t)(from[i].start >> shift)]++] = from[i];
        struct symbol *const sorted = to;
        to = from;
        from = sorted;
    }
    if (from == spare)
        memcpy(table->symbols.items, spare, count * sizeof(*spare));
}

static bool is_label_inside(const struct symbol *symbol, const struct symbol *outer)
{
    return (symbol->flags & SYMBOL_UNSIZED) && !(outer->flags & SYMBOL_UNSIZED) &&
           symbol->start - outer->start < outer->size;
}

static int compare_starts_and_names(const void *left, const void *right)
{
    return compare_starts(left, right) ?: compare_aliases(left, right);
}

/* Of two symbols at one address. */
static void keep_better(struct symbol_table *table, struct symbol *kept, struct symbol other)
{
    if (!other.name)
        return;
    const struct symbol first = *kept;
    if (!first.name || compare_aliases(&other, &first) < 0) {
        *kept = other;
        other = first;
    }
    if (table->keeps_aliases && other.name && other.size == kept->size &&
        !(other.flags & SYMBOL_UNSIZED) && strcmp(other.name, kept->name) != 0)
        vector_push(&table->aliases, other);
}

void symbol_table_finish(struct symbol_table *table)
{
    if (!is_sorted(table))
        sort_by_start(table);
    size_t kept = 0;
    struct symbol *const symbols = table->symbols.items;
    VECTOR_EACH (symbol, &table->symbols) {
        struct symbol *last = kept ? &symbols[kept - 1] : NULL;
        if (last && last->start == symbol->start) {
            keep_better(table, last, *symbol);
        } else if (!last || !is_label_inside(symbol, last)) {
            symbols[kept++] = *symbol;
        }
    }
    table->symbols.count = kept;
    vector_sort(&table->aliases, compare_starts_and_names);
    id_map_clear(&table->by_origin);
}

size_t symbol_table_rank(const struct symbol_table *table, uint64_t address)
{
    size_t low = 0, high = table->symbols.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (table->symbols.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct symbol *symbol_table_at(const struct symbol_table *table, uint64_t address)
{
    const size_t rank = symbol_table_rank(table, address);
    for (size_t back = 1; back <= MIN(rank, NESTED_SYMBOL_LIMIT); back++) {
        const struct symbol *symbol = &table->symbols.items[rank - back];
        const bool ended_by_next = back > 1 && (symbol->flags & SYMBOL_UNSIZED);
        if (address - symbol->start < symbol->size && !ended_by_next)
            return symbol;
    }
    return NULL;
}

static bool is_part(const struct symbol *symbol)
{
    return symbol->name[symbol_origin_length(symbol->name)] == '.';
}

static uint64_t origin_key(const struct symbol *symbol, uint32_t group)
{
    return hash_bytes(symbol->name, symbol_origin_length(symbol->name)) + group;
}

/* Where the function itself was optimised away, its shortest-named clone stands for it. */
static void index_origins(struct symbol_table *table)
{
    for (uint32_t i = 0; i < table->symbols.count; i++) {
        const struct symbol *symbol = &table->symbols.items[i];
        if (!symbol->name || (symbol->flags & SYMBOL_PLT))
            continue;
        const uint64_t key = origin_key(symbol, symbol->group);
        const uint32_t first = id_map_intern(&table->by_origin, key, i + 1);
        if (first != i + 1 && strlen(symbol->name) < strlen(table->symbols.items[first - 1].name))
            id_map_set(&table->by_origin, key, i + 1);
    }
}

static const struct symbol *find_origin(const struct symbol_table *table, const struct symbol *part,
                                        uint32_t group)
{
    const uint32_t number = id_map_get(&table->by_origin, origin_key(part, group));
    return number ? &table->symbols.items[number - 1] : NULL;
}

const struct symbol *symbol_table_whole(struct symbol_table *table, const struct symbol *part)
{
    if (!part->name || !is_part(part))
        return part;
    if (!table->by_origin.count)
        index_origins(table);
    /* Parts are local symbols. Their function is a static one of the same file, or a global. */
    const struct symbol *local = find_origin(table, part, part->group);
    const struct symbol *global = find_origin(table, part, 0);
    const struct symbol *origin = global && (!local || is_part(local)) ? global : local;
    return origin && origin->start != part->start ? origin : part;
}
