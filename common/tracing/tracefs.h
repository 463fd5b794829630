/*
 * Access to tracefs. Where it is not mounted, it is mounted where no other process can see it, and
 * goes away with this one, however that ends.
 */
#pragma once

#include "common/base/cursor.h"
#include "common/base/error.h"

struct tracefs {
    int fd; /* of its root */
    bool private_mount;
};

MUST_CHECK struct error *tracefs_init(struct tracefs *tracefs);
/* Accepts one that failed. */
void tracefs_deinit(struct tracefs *tracefs);

#define TRACEPOINT_FIELD_LIMIT 4

struct tracepoint {
    uint64_t id; /* for attr.config */
    struct {
        uint32_t offset, size;
    } fields[TRACEPOINT_FIELD_LIMIT];
};

struct tracepoint_spec {
    const char *system, *name;
    const char *fields[TRACEPOINT_FIELD_LIMIT]; /* numbers; the rest are NULL */
};

/* The layout differs from kernel to kernel, so it is taken from the event's format file. */
MUST_CHECK struct error *tracepoint_load(const struct tracefs *tracefs,
                                         const struct tracepoint_spec *spec,
                                         struct tracepoint *tracepoint);
MUST_CHECK struct error *tracepoint_parse(const char *format, const struct tracepoint_spec *spec,
                                          struct tracepoint *tracepoint);
/* Opens tracefs just for this. */
MUST_CHECK struct error *tracepoint_find_id(const char *system, const char *name, uint64_t *id);

/* The field at this index of the spec; 0 if the record is too short. */
static inline uint64_t tracepoint_field(const struct tracepoint *tracepoint, size_t index,
                                        struct bytes record)
{
    struct cursor cursor = cursor_over(record);
    cursor_bytes(&cursor, tracepoint->fields[index].offset);
    return tracepoint->fields[index].size == 8 ? cursor_u64(&cursor) : cursor_u32(&cursor);
}
