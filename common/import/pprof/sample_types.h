/* Makes an event of each of a pprof profile's sample types. */
#pragma once

#include "common/import/conversion/conversion.h"
#include "common/import/pprof/tables.h"

struct pprof_type {
    uint32_t event; /* 0 if it is left out */
    uint64_t scale; /* from its unit to the event's */
};

struct pprof_types {
    struct pprof_type all[PPROF_TYPE_LIMIT];
    size_t sample_count_index; /* of the type that counts the others' samples; or SIZE_MAX */
};

/* Reads the samples once, as a type with a negative or an overflowing value must be left out. */
MUST_CHECK struct error *pprof_types_define(struct pprof_types *types,
                                            const struct pprof_tables *tables,
                                            struct conversion *conversion);
