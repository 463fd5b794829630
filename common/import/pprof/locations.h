/*
 * Makes frames of a pprof profile's locations. Most come with their names, and need no binary. One
 * is used where a mapping's locations have no names, or --symbols has the build whose lines agree
 * with theirs: only then are there addresses, and machine code to show.
 */
#pragma once

#include "common/import/conversion/binaries.h"
#include "common/import/pprof/tables.h"

#define PPROF_INLINE_LIMIT 256

struct pprof_module {
    struct foreign_mapping mapping;
    uint64_t named_count, unnamed_count; /* of its locations */
    struct named_module found;           /* its file is ours until `of_code` is set */
    uint32_t of_code, of_names;          /* in the builder; 0 until needed */
    bool uses_binary;                    /* for the locations that have names too */
    bool has_file_addresses;             /* as kreport pprof writes them, and not run-time ones */
};

struct pprof_locations {
    const struct pprof_tables *tables;
    struct conversion *conversion;
    struct arena arena;
    VECTOR(struct pprof_module) modules;  /* one for locations without a mapping, then by mapping */
    VECTOR(struct captured_frame) frames; /* by location; of module 0 until needed */
    uint64_t name_bytes;
    bool met_undefined;
};

/* Looks for the binaries, but adds no module yet. */
void pprof_locations_init(struct pprof_locations *locations, const struct pprof_tables *tables,
                          struct conversion *conversion);
void pprof_locations_deinit(struct pprof_locations *locations);
/* That of the binaries that were found; or NULL. The profile does not say. */
const char *pprof_locations_arch(const struct pprof_locations *locations);

/* Replaces the stack with the sample's. */
MUST_CHECK struct error *pprof_locations_capture(struct pprof_locations *locations,
                                                 const Pprof__Sample *sample,
                                                 struct captured_stack *stack);
