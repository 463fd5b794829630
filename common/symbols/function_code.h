/* One symbol's machine code, with its lines and the names of what it calls. */
#pragma once

#include "common/symbols/lines.h"

#define FUNCTION_CODE_LIMIT_BYTES MIB

struct source_row {
    uint32_t size; /* in bytes; rows follow one another from the start of the code */
    const struct source_level *levels; /* innermost first */
    size_t level_count;
};

struct named_target {
    uint64_t address; /* of a function, of a place in a cold part, or of a GOT slot */
    const char *name;
};

struct function_code {
    uint64_t address;
    struct bytes bytes;
    VECTOR(struct source_row) rows;
    VECTOR(struct named_target) targets;

    struct arena arena;
};

void function_code_deinit(struct function_code *code);
#define AUTO_FUNCTION_CODE CLEANUP(function_code_deinit)

/*
 * These build on `address` and `bytes`. `bias` is how far the code lies above its place in the
 * files: 0, except in a relocated kernel. The rows' strings are the reader's.
 */
void function_code_add_rows(struct function_code *code, struct line_reader *reader, uint64_t bias);
void function_code_add_targets(struct function_code *code, struct binary *binary, uint64_t bias);
/* The same from a bare table. */
void function_code_add_targets_from(struct function_code *code, const char *arch,
                                    struct symbol_table *functions);

struct local_code_request {
    const char *path; /* of the module, as recorded */
    struct bytes build_id;
    const string_vector *symbol_paths;
    const char *kernel_release; /* for a function of the kernel's image; else NULL */
    const char *symbol;         /* as spelled; it places a kernel function in vmlinux */
    uint64_t start, size;
};

/* The binaries opened so far, as opening one costs far more than reading from it. Starts zeroed. */
struct local_binaries {
    struct local_binary *first;
};

void local_binaries_deinit(struct local_binaries *binaries);

/*
 * For a function whose code was not recorded: reads it from a binary of the same build, at the
 * recorded path, under the symbol paths or from debuginfod. Fills a zeroed `code`, whose rows
 * last as long as `binaries`.
 */
MUST_CHECK struct error *function_code_find(struct local_binaries *binaries,
                                            const struct local_code_request *request,
                                            struct function_code *code);
