#include "common/symbols/split_file.h"

#include "common/base/cursor.h"

#include <dwarf.h>

#define SIGNATURE_BYTES 8
#define CELL_BYTES 4

static const struct {
    const char *name;
    uint32_t column; /* its number in a package's index */
} sections[SPLIT_SECTION_COUNT] = {
    [SPLIT_INFO] = {".debug_info.dwo", 1},
    [SPLIT_ABBREVIATIONS] = {".debug_abbrev.dwo", 3},
    [SPLIT_STRING_OFFSETS] = {".debug_str_offsets.dwo", 6},
    [SPLIT_RANGE_LISTS] = {".debug_rnglists.dwo", 8},
};

struct split_file {
    struct elf_view view;
    struct bytes index; /* empty in a .dwo */
    size_t numbers[SPLIT_SECTION_COUNT];
    struct bytes contents[SPLIT_SECTION_COUNT];
    VECTOR(Dwarf *) opened;
};

static uint64_t cell_at(struct bytes table, uint64_t index, size_t size)
{
    struct cursor cursor = cursor_over(table);
    cursor_bytes(&cursor, index * size);
    return cursor_fixed(&cursor, size);
}

/* The table is open-addressed, with the id's upper half as the step. Rows count from 1. */
static uint64_t find_row(struct bytes signatures, struct bytes rows, uint64_t id)
{
    const uint64_t count = rows.size / CELL_BYTES;
    for (uint64_t tries = 0, slot = id; tries < count; tries++, slot += id >> 32 | 1) {
        const uint64_t row = cell_at(rows, slot % count, CELL_BYTES);
        if (!row || cell_at(signatures, slot % count, SIGNATURE_BYTES) == id)
            return row;
    }
    return 0;
}

bool package_index_find(struct bytes index, uint64_t unit_id,
                        struct bytes parts[SPLIT_SECTION_COUNT])
{
    struct cursor cursor = cursor_over(index);
    cursor_bytes(&cursor, 4); /* the version: GNU's 2 and DWARF's 5 agree on all that we read */
    const uint64_t column_count = cursor_u32(&cursor), unit_count = cursor_u32(&cursor);
    const uint64_t slot_count = cursor_u32(&cursor);
    const struct bytes signatures = cursor_bytes(&cursor, slot_count * SIGNATURE_BYTES);
    const struct bytes rows = cursor_bytes(&cursor, slot_count * CELL_BYTES);
    const struct bytes columns = cursor_bytes(&cursor, column_count * CELL_BYTES);
    const struct bytes offsets = cursor_bytes(&cursor, unit_count * columns.size);
    const struct bytes sizes = cursor_bytes(&cursor, offsets.size);
    const uint64_t row = find_row(signatures, rows, unit_id);
    if (cursor.failed || !row || row > unit_count)
        return false;
    for (size_t i = 0; i < SPLIT_SECTION_COUNT; i++) {
        uint64_t column = 0;
        while (column < column_count && cell_at(columns, column, CELL_BYTES) != sections[i].column)
            column++;
        const uint64_t cell = (row - 1) * column_count + column;
        struct cursor whole = cursor_over(column < column_count ? parts[i] : (struct bytes){0});
        cursor_bytes(&whole, cell_at(offsets, cell, CELL_BYTES));
        parts[i] = cursor_bytes(&whole, cell_at(sizes, cell, CELL_BYTES));
    }
    return true;
}

void split_file_destroy(struct split_file *split)
{
    if (!split)
        return;
    VECTOR_EACH (dwarf, &split->opened) {
        Elf *elf = dwarf_getelf(*dwarf);
        dwarf_end(*dwarf);
        elf_end(elf);
    }
    vector_deinit(&split->opened);
    elf_view_deinit(&split->view);
    free(split);
}

struct error *split_file_create(const struct elf_file *file, struct split_file **created)
{
    struct split_file *split = NEW(struct split_file);
    struct error *error = elf_view_init(&split->view, file, ELF_PART_SPLIT_DWARF);
    if (error) {
        split_file_destroy(split);
        return error;
    }
    for (size_t i = 0; i < SPLIT_SECTION_COUNT; i++) {
        split->numbers[i] = elf_file_section_number(file, sections[i].name);
        split->contents[i] = elf_view_section(&split->view, split->numbers[i]);
    }
    split->index = elf_view_section(&split->view, elf_file_section_number(file, ".debug_cu_index"));
    *created = split;
    return NULL;
}

static bool find_unit(Dwarf *dwarf, uint64_t wanted_id, Dwarf_Die *die)
{
    uint64_t id = 0;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, die, NULL) == 0;)
        if (dwarf_cu_info(cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) == 0 && id == wanted_id)
            return true;
    return false;
}

/* With its sections narrowed to one unit's parts, a package is a .dwo file to libdw. */
bool split_file_unit(struct split_file *split, uint64_t unit_id, struct split_unit *unit)
{
    struct bytes parts[SPLIT_SECTION_COUNT];
    memcpy(parts, split->contents, sizeof(parts));
    if (split->index.size && !package_index_find(split->index, unit_id, parts))
        return false;
    for (size_t i = 0; i < SPLIT_SECTION_COUNT; i++)
        elf_view_narrow(&split->view, split->numbers[i], parts[i]);
    Elf *elf = elf_memory((char *)split->view.image, split->view.size);
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (!dwarf) {
        elf_end(elf);
        return false;
    }
    vector_push(&split->opened, dwarf);
    *unit = (struct split_unit){.info = parts[SPLIT_INFO], .range_lists = parts[SPLIT_RANGE_LISTS]};
    return find_unit(dwarf, unit_id, &unit->die);
}
