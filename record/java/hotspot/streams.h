/* HotSpot's packed numbers, and the table of line numbers that is made of them. All is pure. */
#pragma once

#include "common/base/cursor.h"
#include "common/base/vector.h"

#define PACKED_NUMBER_LIMIT_BYTES 5

/* UNSIGNED5, as that JDK writes it. */
uint32_t packed_number(struct cursor *cursor, uint32_t jdk);

struct line_start {
    uint16_t bytecode_index;
    uint16_t line;
};
typedef VECTOR(struct line_start) line_table;

/* Replaces the table. It is empty if the bytes end before it does. */
void line_table_decode(struct bytes bytes, uint32_t jdk, line_table *table);
/* 0 if there is none. The starts are in no order. */
uint32_t line_of_bytecode(const struct line_start *starts, size_t count, uint32_t bytecode_index);
