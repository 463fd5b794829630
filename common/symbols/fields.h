/* Which member or element of a global variable lies at an offset, from DWARF. */
#pragma once

#include "common/symbols/binary.h"

/* One level of a variable: itself, a member, a base class, or a further dimension. */
struct field_step {
    uint64_t offset; /* in the level before, or in an element of that */
    uint64_t size_bytes;
    uint64_t element_bytes; /* if it is an array */
    const char *name;       /* of a member; else empty */
};
typedef VECTOR(struct field_step) field_path;

struct field_reader;

/* It goes through all units, which takes a while. Without usable DWARF it knows nothing. */
struct field_reader *field_reader_create(struct binary *binary);
void field_reader_destroy(struct field_reader *reader);

/*
 * Appends the levels below the path's one step, which is that of the variable at `start`. It stops
 * at a union, and at the innards of a library's type.
 */
void field_reader_follow(struct field_reader *reader, uint64_t start, uint64_t offset,
                         field_path *path);
