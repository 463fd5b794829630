/* The variables, heap sites and mappings that a profile's accesses touched, merged and named. */
#pragma once

#include "common/base/interner.h"
#include "common/format/access_records.h"
#include "common/heap/allocators.h"

/* Object 0 is the unknown one. */
struct data_object {
    enum data_kind kind;
    const char *name;    /* like "slots[].hits" */
    uint32_t whole;      /* the variable that it is a member of; else itself */
    uint32_t module;     /* of a variable */
    struct site site;    /* that allocated a block */
    uint64_t size_bytes; /* 0 if unknown */
};

struct known_part {
    struct data_part part; /* its parent is an index plus 1 here */
    uint32_t module;
    uint32_t object; /* 0 until it is touched */
};

struct part_place {
    uint64_t owner, offset;
    uint32_t part;
};

struct data_objects {
    VECTOR(struct data_object) all;

    /* Private. */
    struct allocation_finder allocations;
    VECTOR(struct known_part) parts;
    VECTOR(struct part_place) places; /* in order */
    struct interner part_keys, keys, names;
    u32_vector by_key;
};

void data_objects_init(struct data_objects *objects, const struct profile *profile);
void data_objects_deinit(struct data_objects *objects);

/* First for all the records, with the profile's id for their module; then the next, once. */
void data_objects_add_variables(struct data_objects *objects, uint32_t module,
                                const struct data_variables_record *record);
void data_objects_index(struct data_objects *objects);

/* The object of an entry that has the profile's ids. Only a nameless mapping needs its process. */
uint32_t data_objects_define(struct data_objects *objects, const struct data_object_entry *entry,
                             uint32_t process);
/* In a module's image: the variable or member at the offset. Any other object stays itself. */
uint32_t data_objects_narrow(struct data_objects *objects, uint32_t object, uint64_t offset);

/* Just what lies at that offset, like "slots[3].hits" or "counts+8". */
const char *data_field_name(const struct data_objects *objects, struct arena *arena,
                            uint32_t object, uint64_t offset);
const char *data_kind_name(enum data_kind kind);
