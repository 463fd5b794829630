#include "common/import/pprof/wire.h"

#define RECOGNISED_FIELDS 8

enum wire_type {
    TYPE_VARINT = 0,
    TYPE_64BIT = 1,
    TYPE_COUNTED = 2,
    TYPE_32BIT = 5,
};

static bool holds_bytes(uint64_t number)
{
    return number <= FIELD_TEXT || number == FIELD_PERIOD_TYPE;
}

enum wire_step wire_next_field(struct cursor *cursor, struct wire_field *field)
{
    if (!cursor->left)
        return WIRE_END;
    const uint64_t key = cursor_varint(cursor);
    const uint64_t type = key & 7;
    *field = (struct wire_field){key >> 3, type == TYPE_COUNTED};
    const bool is_free = field->number == FIELD_COMMENT || field->number > FIELD_DOCUMENTATION;
    if (cursor->failed)
        return WIRE_CUT;
    if (!field->number || (!is_free && field->is_counted != holds_bytes(field->number)))
        return WIRE_MALFORMED;
    if (field->is_counted)
        field->bytes = cursor_counted(cursor);
    else if (type == TYPE_VARINT)
        field->value = cursor_varint(cursor);
    else if (is_free && (type == TYPE_64BIT || type == TYPE_32BIT))
        cursor_bytes(cursor, type == TYPE_64BIT ? 8 : 4);
    else
        return WIRE_MALFORMED;
    return cursor->failed ? WIRE_CUT : WIRE_FIELD;
}

bool pprof_recognise(struct bytes file)
{
    struct cursor cursor = cursor_over(file);
    struct wire_field field;
    size_t count = 0;
    enum wire_step step = WIRE_FIELD;
    while (count < RECOGNISED_FIELDS && (step = wire_next_field(&cursor, &field)) == WIRE_FIELD) {
        if (field.number > FIELD_DOCUMENTATION)
            return false;
        count++;
    }
    return step != WIRE_MALFORMED && count >= 2;
}
