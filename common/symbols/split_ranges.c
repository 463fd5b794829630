#include "common/symbols/split_ranges.h"

#include "common/base/cursor.h"

#include <dwarf.h>

#define LIST_HEADER_BYTES 12
#define OFFSET_BYTES 4

static struct cursor cursor_from(struct bytes bytes, uint64_t offset)
{
    struct cursor cursor = cursor_over(bytes);
    cursor_bytes(&cursor, offset);
    return cursor;
}

static uint64_t address_at(const struct split_addresses *unit, uint64_t index)
{
    struct cursor table = cursor_from(unit->addresses, index * unit->address_bytes);
    return cursor_fixed(&table, unit->address_bytes);
}

static void read_old_list(const struct split_addresses *unit, struct cursor list,
                          range_visitor *visit, void *context)
{
    const uint64_t sets_base = UINT64_MAX >> (64 - 8 * unit->address_bytes);
    for (uint64_t base = unit->base;;) {
        const uint64_t low = cursor_fixed(&list, unit->address_bytes);
        const uint64_t high = cursor_fixed(&list, unit->address_bytes);
        if (list.failed || (!low && !high))
            return;
        if (low == sets_base)
            base = high;
        else
            visit(context, base + low, base + high);
    }
}

/* Nothing relocates a split file, so its lists have no entries with addresses of their own. */
static void read_list(const struct split_addresses *unit, struct cursor list, range_visitor *visit,
                      void *context)
{
    for (uint64_t base = unit->base;;) {
        const uint8_t kind = cursor_u8(&list);
        const uint64_t first = cursor_varint(&list);
        const uint64_t second = kind == DW_RLE_base_addressx ? 0 : cursor_varint(&list);
        switch (list.failed ? DW_RLE_end_of_list : kind) {
        case DW_RLE_base_addressx:
            base = address_at(unit, first);
            break;
        case DW_RLE_startx_endx:
            visit(context, address_at(unit, first), address_at(unit, second));
            break;
        case DW_RLE_startx_length:
            visit(context, address_at(unit, first), address_at(unit, first) + second);
            break;
        case DW_RLE_offset_pair:
            visit(context, base + first, base + second);
            break;
        default:
            return;
        }
    }
}

void split_ranges_of_list(const struct split_addresses *unit, uint64_t offset, range_visitor *visit,
                          void *context)
{
    (unit->version < 5 ? read_old_list : read_list)(unit, cursor_from(unit->lists, offset), visit,
                                                    context);
}

/* An index or an offset as it is stored: libdw would try to follow it. */
static uint64_t stored_number(const struct split_addresses *unit, const Dwarf_Attribute *value)
{
    struct cursor cursor = cursor_from(unit->info, (uint64_t)(value->valp - unit->info.data));
    if (value->form >= DW_FORM_addrx1 && value->form <= DW_FORM_addrx4)
        return cursor_fixed(&cursor, value->form - DW_FORM_addrx1 + 1);
    return value->form == DW_FORM_sec_offset ? cursor_u32(&cursor) : cursor_varint(&cursor);
}

static uint64_t list_offset(const struct split_addresses *unit, const Dwarf_Attribute *value)
{
    const uint64_t number = stored_number(unit, value);
    if (value->form != DW_FORM_rnglistx)
        return number;
    struct cursor offsets = cursor_from(unit->lists, LIST_HEADER_BYTES + number * OFFSET_BYTES);
    return LIST_HEADER_BYTES + cursor_fixed(&offsets, OFFSET_BYTES);
}

void split_ranges_each(const struct split_addresses *unit, Dwarf_Die *die, range_visitor *visit,
                       void *context)
{
    Dwarf_Attribute start, end;
    Dwarf_Word size = 0;
    if (dwarf_attr(die, DW_AT_ranges, &start)) {
        split_ranges_of_list(unit, list_offset(unit, &start), visit, context);
    } else if (dwarf_attr(die, DW_AT_low_pc, &start) &&
               dwarf_formudata(dwarf_attr(die, DW_AT_high_pc, &end), &size) == 0) {
        const uint64_t low = address_at(unit, stored_number(unit, &start));
        visit(context, low, low + size);
    }
}
