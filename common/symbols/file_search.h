/* Finds a module's binary and debug files, and accepts only those of the same build. */
#pragma once

#include "common/base/interner.h"
#include "common/symbols/elf_file.h"
#include "common/symbols/target_files.h"

#define SYSTEM_DEBUG "/usr/lib/debug"

struct indexed_file {
    uint32_t build_id, path; /* numbers in the interners */
};

/* Where to look besides the system's own places. Zero it, and set the first two members. */
struct search_places {
    const string_vector *paths; /* each a file, a directory, a build-id tree or a sysroot */
    bool debuginfod;            /* ask the servers in DEBUGINFOD_URLS, if that is set */

    bool indexed; /* the directories have been listed, for files under other names */
    struct interner build_ids, index_paths;
    VECTOR(struct indexed_file) index;
};

void search_places_deinit(struct search_places *places);

enum wanted_file {
    WANT_DEBUG, /* DWARF, or failing that a .symtab */
    WANT_CODE,
    WANT_SHARED_DWARF, /* what dwz moved out of several debug files */
};

/* What came of a module's searches. A zeroed log is empty. */
struct search_log {
    struct arena arena;
    string_vector tried; /* "PATH: why it did not serve" */
    const char *refused; /* the first path that was meant for it but held another build */
    const char *failed;  /* the first line of `tried` that left its DWARF unread, or read in part */
};

void search_log_deinit(struct search_log *log);
/* Returns the line. */
const char *search_log_add(struct search_log *log, const char *path, const char *reason);

struct file_request {
    enum wanted_file wanted;
    const char *path;              /* of the module, or of the shared file, as the target saw it */
    struct bytes build_id;         /* with none, the name or the debug link's checksum decides */
    const struct elf_file *binary; /* for its debug link; NULL to try `path` itself too */
    const char *kernel_release;    /* for a vmlinux; else NULL */
    struct file_access access;
    bool given_places_only;
};

/* For the caller to destroy; or NULL. */
struct elf_file *file_search(struct search_places *places, const struct file_request *request,
                             struct search_log *log);

/* Where perf keeps what it profiled, for the caller to free; NULL without a home. */
char *perf_cache_directory(void);

bool elf_file_has_dwarf(const struct elf_file *file);
bool elf_file_has_code(const struct elf_file *file);
