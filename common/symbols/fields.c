#include "common/symbols/fields.h"

#include "common/base/text.h"
#include "common/symbols/dwarf_names.h"
#include "common/symbols/lines.h"

#include <dwarf.h>

#define DEPTH_LIMIT 32 /* of scopes and of types, which a damaged file may make endless */

struct field_reader {
    struct line_reader *lines;
    struct id_map by_address; /* to an index plus 1 */
    VECTOR(Dwarf_Die) types;
};

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

static bool number_of(Dwarf_Die *die, uint32_t name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

static bool fixed_address(Dwarf_Die *variable, Dwarf_Addr *address)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    if (!dwarf_attr(variable, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &operations, &count) != 0 || count != 1)
        return false;
    *address = operations->number;
    return operations->atom == DW_OP_addr ||
           (operations->atom == DW_OP_addrx &&
            dwarf_getlocation_attr(&location, operations, &indexed) == 0 &&
            dwarf_formaddr(&indexed, address) == 0);
}

static void list_variables(struct field_reader *reader, Dwarf_Die *scope, size_t depth)
{
    Dwarf_Die die, type;
    for (bool more = depth < DEPTH_LIMIT && dwarf_child(scope, &die) == 0; more;
         more = dwarf_siblingof(&die, &die) == 0) {
        const int tag = dwarf_tag(&die);
        Dwarf_Addr address;
        if (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram) {
            list_variables(reader, &die, depth + 1);
        } else if (tag == DW_TAG_variable && fixed_address(&die, &address) &&
                   type_of(&die, &type)) {
            vector_push(&reader->types, type);
            id_map_set(&reader->by_address, address, (uint32_t)reader->types.count);
        }
    }
}

struct field_reader *field_reader_create(struct binary *binary)
{
    struct field_reader *reader = NEW(struct field_reader);
    reader->lines = line_reader_create(binary);
    Dwarf_CU *cu = NULL;
    for (Dwarf_Die unit; reader->lines && dwarf_get_units(line_reader_dwarf(reader->lines), cu, &cu,
                                                          NULL, NULL, &unit, NULL) == 0;)
        if (unit.addr)
            list_variables(reader, &unit, 0);
    return reader;
}

void field_reader_destroy(struct field_reader *reader)
{
    if (!reader)
        return;
    if (reader->lines)
        line_reader_destroy(reader->lines);
    id_map_deinit(&reader->by_address);
    vector_deinit(&reader->types);
    free(reader);
}

/* 0 unless it counts from zero, as in C. */
static uint64_t length_of(Dwarf_Die *range)
{
    Dwarf_Die unit;
    Dwarf_Sword first = 0;
    Dwarf_Word number = 0;
    dwarf_default_lower_bound(dwarf_srclang(dwarf_diecu(range, &unit, NULL, NULL)), &first);
    if (first || (number_of(range, DW_AT_lower_bound, &number) && number))
        return 0;
    if (number_of(range, DW_AT_count, &number))
        return number;
    return number_of(range, DW_AT_upper_bound, &number) ? number + 1 : 0;
}

/* These two go one type inwards, and are false where the path ends. */
static bool enter_array(Dwarf_Die *type, uint64_t *offset, field_path *path)
{
    Dwarf_Die range;
    Dwarf_Word size = 0;
    if (dwarf_aggregate_size(type, &size) != 0 || dwarf_child(type, &range) != 0)
        return false;
    do {
        const uint64_t length = length_of(&range);
        if (!length || size < length || path->count >= DEPTH_LIMIT)
            return false;
        if (vector_last(path)->element_bytes)
            vector_push(path, (struct field_step){.size_bytes = size, .name = ""});
        vector_last(path)->element_bytes = size /= length;
        *offset %= size;
    } while (dwarf_siblingof(&range, &range) == 0);
    return type_of(type, type);
}

static bool enter_member(Dwarf_Die *type, uint64_t *offset, field_path *path)
{
    Dwarf_Die member, inner;
    for (bool more = dwarf_child(type, &member) == 0; more;
         more = dwarf_siblingof(&member, &member) == 0) {
        Dwarf_Word start = 0, size = 0;
        if (!number_of(&member, DW_AT_data_member_location, &start) || *offset < start ||
            dwarf_hasattr(&member, DW_AT_bit_size) || !type_of(&member, &inner) ||
            dwarf_aggregate_size(&inner, &size) != 0 || *offset - start >= size)
            continue;
        const char *name = dwarf_diename(&member) ?: "";
        if (string_starts_with(name, "_M_") || string_starts_with(name, "__"))
            return false;
        if (!*name && size == 1) /* an empty base class */
            continue;
        vector_push(path, (struct field_step){start, size, .name = name});
        *offset -= start;
        *type = inner;
        return true;
    }
    return false;
}

void field_reader_follow(struct field_reader *reader, uint64_t start, uint64_t offset,
                         field_path *path)
{
    const uint32_t number = id_map_get(&reader->by_address, start);
    if (!number)
        return;
    Dwarf_Die type = reader->types.items[number - 1];
    for (size_t depth = 0; depth < DEPTH_LIMIT; depth++) {
        const int tag = dwarf_tag(&type);
        const bool has_members = tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
        if (tag == DW_TAG_array_type ? !enter_array(&type, &offset, path)
                                     : !has_members || !enter_member(&type, &offset, path))
            return;
    }
}
