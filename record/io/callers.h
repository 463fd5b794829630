/* The stacks that came with each call path: see kernel/stacks.bpf.h. A zeroed one is empty. */
#pragma once

#include "common/base/id_map.h"
#include "common/base/vector.h"
#include "record/io/kernel/protocol.h"

struct io_origin {
    uint32_t thread, stack;
    uint32_t samples;
};
typedef VECTOR(struct io_origin) io_origin_vector;

struct io_path {
    io_origin_vector origins; /* of the latest round in which it had any */
    uint32_t round;
};

struct io_callers {
    struct id_map path_numbers; /* by fine or coarse path: an index plus one */
    VECTOR(struct io_path) paths;
    struct id_map ticket_numbers[2]; /* the same for this round and the one before */
    io_origin_vector tickets[2];
    uint32_t round;
};

void io_callers_deinit(struct io_callers *callers);
void io_callers_add(struct io_callers *callers, const struct io_ticket *ticket, uint32_t thread,
                    uint32_t stack);
/* These two give NULL if there is none. */
const struct io_origin *io_callers_of_ticket(const struct io_callers *callers, uint32_t ticket);
const io_origin_vector *io_callers_of_path(const struct io_callers *callers, uint64_t path);

/* Later stacks replace their paths' present ones. True if it has forgotten all paths, for room. */
bool io_callers_next_round(struct io_callers *callers);

typedef void origin_visitor(void *context, struct io_origin *origin);
void io_callers_each(struct io_callers *callers, origin_visitor *visit, void *context);
