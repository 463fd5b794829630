#include "record/java/hotspot/tables.h"

#include "common/base/text.h"

#include <stdio.h>

/* JDK 25 has about 900 fields. */
#define ENTRY_LIMIT 8192
#define NAME_BYTES 128

/* clang-format off */
enum vm_export {
    FIELDS, FIELD_STRIDE, FIELD_OWNER, FIELD_NAME, FIELD_TYPE, FIELD_OFFSET, FIELD_ADDRESS,
    TYPES, TYPE_STRIDE, TYPE_NAME, TYPE_SIZE,
    CONSTANTS, CONSTANT_STRIDE, CONSTANT_NAME, CONSTANT_VALUE,
};
/* clang-format on */

const char *const vm_export_names[VM_EXPORT_COUNT] = {
    [FIELDS] = "gHotSpotVMStructs",
    [FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
    [FIELD_OWNER] = "gHotSpotVMStructEntryTypeNameOffset",
    [FIELD_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
    [FIELD_TYPE] = "gHotSpotVMStructEntryTypeStringOffset",
    [FIELD_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
    [FIELD_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
    [TYPES] = "gHotSpotVMTypes",
    [TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
    [TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
    [TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
    [CONSTANTS] = "gHotSpotVMIntConstants",
    [CONSTANT_STRIDE] = "gHotSpotVMIntConstantEntryArrayStride",
    [CONSTANT_NAME] = "gHotSpotVMIntConstantEntryNameOffset",
    [CONSTANT_VALUE] = "gHotSpotVMIntConstantEntryValueOffset",
};

struct table_reader {
    struct vm_tables *tables;
    const struct target_memory *memory;
    uint64_t exported[VM_EXPORT_COUNT];
    uint8_t entry[128]; /* the one in hand */
};

static uint64_t entry_word(const struct table_reader *reader, enum vm_export member)
{
    uint64_t word = 0;
    if (reader->exported[member] <= sizeof(reader->entry) - sizeof(word))
        memcpy(&word, reader->entry + reader->exported[member], sizeof(word));
    return word;
}

static const char *entry_text(const struct table_reader *reader, enum vm_export member,
                              char text[NAME_BYTES])
{
    target_string(reader->memory, entry_word(reader, member), text, NAME_BYTES);
    return text;
}

static void define(struct vm_tables *tables, const char *name, struct vm_field field)
{
    if (interner_add(&tables->names, name, strlen(name)) > tables->entries.count)
        vector_push(&tables->entries, field);
}

static void add_type(struct table_reader *reader, const char *name)
{
    define(reader->tables, name, (struct vm_field){0, (uint32_t)entry_word(reader, TYPE_SIZE)});
}

static void add_constant(struct table_reader *reader, const char *name)
{
    const int32_t value = (int32_t)entry_word(reader, CONSTANT_VALUE);
    define(reader->tables, name, (struct vm_field){(uint64_t)(int64_t)value, sizeof(value)});
}

/* Most pointer types are not listed. */
static uint32_t size_of_type(const struct vm_tables *tables, const char *type)
{
    static const char *const qualifiers[] = {"const ", "volatile "};
    for (size_t i = 0; i < ARRAY_COUNT(qualifiers); i++)
        type += string_starts_with(type, qualifiers[i]) ? strlen(qualifiers[i]) : 0;
    return (strchr(type, '*') ? 0 : vm_tables_find(tables, type).size) ?: sizeof(uint64_t);
}

static void add_field(struct table_reader *reader, const char *owner)
{
    char member[NAME_BYTES], type[NAME_BYTES], name[2 * NAME_BYTES + 2];
    snprintf(name, sizeof(name), "%s::%s", owner, entry_text(reader, FIELD_NAME, member));
    define(reader->tables, name,
           (struct vm_field){entry_word(reader, FIELD_ADDRESS) ?: entry_word(reader, FIELD_OFFSET),
                             size_of_type(reader->tables, entry_text(reader, FIELD_TYPE, type))});
}

/* A table's stride and the offset of its names follow it in enum vm_export. A null name ends it. */
static size_t read_table(struct table_reader *reader, enum vm_export table,
                         void (*add)(struct table_reader *reader, const char *name))
{
    const uint64_t stride = reader->exported[table + 1];
    char name[NAME_BYTES];
    size_t count = 0;
    for (; count < ENTRY_LIMIT && stride && stride <= sizeof(reader->entry); count++) {
        const uint64_t address = reader->exported[table] + count * stride;
        if (!target_read(reader->memory, address, reader->entry, stride) ||
            !entry_word(reader, table + 2))
            break;
        add(reader, entry_text(reader, table + 2, name));
    }
    return count;
}

bool vm_tables_init(struct vm_tables *tables, const struct target_memory *memory,
                    const uint64_t exports[VM_EXPORT_COUNT])
{
    *tables = (struct vm_tables){0};
    struct table_reader reader = {tables, memory};
    for (size_t i = 0; i < VM_EXPORT_COUNT; i++)
        reader.exported[i] = target_word(memory, exports[i]);
    read_table(&reader, TYPES, add_type);
    read_table(&reader, CONSTANTS, add_constant);
    return read_table(&reader, FIELDS, add_field) > 0;
}

void vm_tables_deinit(struct vm_tables *tables)
{
    interner_deinit(&tables->names);
    vector_deinit(&tables->entries);
}

struct vm_field vm_tables_find(const struct vm_tables *tables, const char *names)
{
    for (const char *name = names; *name;) {
        const size_t length = strcspn(name, "|");
        const uint32_t number = interner_find(&tables->names, name, length);
        if (number)
            return tables->entries.items[number - 1];
        name += length + (name[length] == '|');
    }
    return (struct vm_field){0};
}
