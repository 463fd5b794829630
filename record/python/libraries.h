/* Finds the modules that hold a Python interpreter, be they programs or libraries. */
#pragma once

#include "common/stacks/tracker.h"
#include "common/symbols/elf_file.h"
#include "common/symbols/symbol_table.h"
#include "record/python/cpython/layout.h"

struct python_library {
    uint32_t module;
    const struct elf_file *file;
    const char *problem;           /* why its frames cannot be read; or NULL */
    struct python_runtime runtime; /* at the file's addresses */
    bool is_only_python;           /* and not a program that has it linked in */

    /* Read when a stack first needs them. */
    bool has_read_code;
    struct symbol_table functions;
    struct symbol loop, cold_loop; /* the two parts of the evaluation loop */
    struct id_map roles;           /* by address, plus 1 */
};

/* Fill in the tracker, and leave the rest zero. */
struct python_libraries {
    struct tracker *tracker;
    VECTOR(struct python_library *) list;
    u32_vector numbers; /* by module, less 1: its index in the list plus 1, or 0 */
};

void python_libraries_deinit(struct python_libraries *libraries);
/* Looks at the modules that are new. */
void python_libraries_update(struct python_libraries *libraries);
/* NULL for any other module. */
struct python_library *python_library_of(const struct python_libraries *libraries, uint32_t module);

enum python_role {
    PYTHON_ROLE_FOREIGN, /* no part of the interpreter, or one that readers must see */
    PYTHON_ROLE_INTERNAL,
    PYTHON_ROLE_LOOP,
};

enum python_role python_role_of(const struct python_libraries *libraries,
                                const struct captured_frame *frame);
