/*
 * Reads what callgrind writes under --dump-instr=yes --dump-line=no, with neither names nor
 * positions compressed. A pure function: any bytes are safe to give it.
 */
#pragma once

#include "common/base/bytes.h"
#include "common/base/error.h"

enum callgrind_cost {
    CALLGRIND_INSTRUCTIONS,
    CALLGRIND_CONDITIONAL,
    CALLGRIND_CONDITIONAL_MISSED,
    CALLGRIND_INDIRECT,
    CALLGRIND_INDIRECT_MISSED,
    CALLGRIND_COST_COUNT
};

/* One address may come many times: its costs add up. */
struct callgrind_line {
    struct bytes object; /* a path; or "???", and then the address is the run-time one */
    uint64_t address;    /* as in the ELF file */
    uint64_t costs[CALLGRIND_COST_COUNT];
};

typedef void callgrind_visitor(void *context, const struct callgrind_line *line);

/* Whether callgrind has finished writing it. */
bool callgrind_is_complete(struct bytes text);
MUST_CHECK struct error *callgrind_parse(struct bytes text, callgrind_visitor *visit,
                                         void *context);
