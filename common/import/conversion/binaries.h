/*
 * Finds the file behind a mapping in another tool's profile. With a build id, only that build will
 * do, wherever it lies. Without, a file is known only by its name, and checked by where its code
 * is.
 */
#pragma once

#include "common/import/conversion/conversion.h"

/* Of executable memory. */
struct foreign_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    const char *path;      /* may be empty, or like "[vdso]" */
    struct bytes build_id; /* may be empty */
};

/* Whether it may be the program's, and not a library's. */
bool foreign_mapping_is_program(const struct foreign_mapping *mapping);

/*
 * A module that is not yet in the builder: with its file, or with why there is none, in the arena.
 * As with pprof, the program itself may be given to --symbols under another name.
 */
struct named_module foreign_module_find(struct conversion *conversion,
                                        const struct foreign_mapping *mapping, bool is_program,
                                        struct arena *arena);

/* A frame's address, from a run-time one. The file may be NULL. */
uint64_t foreign_mapping_address(const struct foreign_mapping *mapping, const struct elf_file *file,
                                 uint64_t run_time_address);
