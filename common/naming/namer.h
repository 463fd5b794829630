/*
 * Writes the records that name frames: functions within a second of their first use, and lines,
 * inlines, source hashes and code at the end. It works on a thread of its own, so reading a large
 * module's symbols never holds up the caller. One thread calls it.
 */
#pragma once

#include "common/format/records.h"
#include "common/format/writer.h"
#include "common/naming/frame_symbol.h"

struct elf_file;    /* common/symbols/elf_file.h */
struct jit_runtime; /* common/naming/jit_runtimes.h */
struct namer;
struct recorded_kernel; /* common/symbols/recorded_kernel.h */

struct naming_options {
    enum embed embed;
    uint64_t code_budget_bytes; /* for EMBED_CODE; 0 for the default */
    uint64_t size_limit_bytes;  /* of the whole file, which code and then lines yield to; or 0 */
    bool kernel_code;           /* also embed hot kernel functions, from /proc/kcore */
    bool converts; /* the frames are from another tool's file, and no user waits for a prompt */
    bool is_continuous; /* however short a segment is, it is part of a long recording */
    string_vector symbol_paths;
    string_vector source_paths;
};

/* A jitdump file, as its process sees it. */
struct named_dump {
    const char *path;  /* it outlives the namer; NULL if there is none */
    uint64_t since_ns; /* no frame is from before this time of the dump's clock */
};

struct named_module {
    uint32_t id; /* the caller has written its module record */
    enum module_kind kind;
    const char *path;
    const char *found_path; /* where `file` or a JIT's map was found; it outlives the namer */
    struct elf_file *file;  /* outlives the namer; NULL if there is none or it could not be had */
    const char *problem;    /* why it could not be had; or NULL */
    int root_fd;            /* the root of its mount namespace, borrowed; -1 if that is ours */
    uint32_t pid;           /* of a MODULE_JIT: its process, as we and as it knows itself */
    uint32_t inner_pid;
    int64_t written_unix_s; /* when the file last was; 0 if unknown */
    uint32_t owner_uid; /* of the process that mapped it, with whose rights its files are read */
    /* Of a MODULE_KERNEL in another tool's file; it outlives the namer. NULL for the running one.
     */
    const struct recorded_kernel *kernel;
    const struct jit_runtime *runtime; /* of a MODULE_JIT, like the next; or NULL */
    struct named_dump dump;
};

/* One whose files are read as our own. */
struct named_module named_module_of_ours(enum module_kind kind, const char *path);

/* The options must outlive it. */
struct namer *namer_create(struct writer *writer, const struct naming_options *options);
void namer_destroy(struct namer *namer);

/*
 * Before its first use, and again when its runtime or dump becomes known. All kernel addresses may
 * be given under one module.
 */
void namer_add_module(struct namer *namer, const struct named_module *module);
void namer_add_frame(struct namer *namer, uint32_t frame, uint32_t module, uint64_t address);
/* A frame of generated code was on a stack at this time of CLOCK_MONOTONIC. */
void namer_date_frame(struct namer *namer, uint32_t frame, uint64_t clock_ns);
/* Copies the symbol. */
void namer_add_symbolic_frame(struct namer *namer, uint32_t frame, uint32_t module,
                              const struct frame_symbol *symbol);
/* Samples or waits ended in this frame. It decides whose code is worth embedding. */
void namer_count_leaf(struct namer *namer, uint32_t frame, uint32_t samples);
/* Returns once the writer has the names of all frames so far. Their lines may still wait. */
void namer_flush(struct namer *namer);
/* Writes all that is left, and waits for it. */
void namer_finish(struct namer *namer);

/*
 * For the readers: finds names, lines and code that a recording lacks, by build id under the paths
 * or from debuginfod. *fd is left as a second recording, to be read after the first, or as -1.
 */
MUST_CHECK struct error *naming_supplement(struct bytes recording,
                                           const string_vector *symbol_paths, int *fd);
