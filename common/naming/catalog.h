/*
 * What has been named so far, and under which ids. The recorder's namer and the readers' supplement
 * both fill one, and it writes the records. For one thread.
 */
#pragma once

#include "common/format/symbol_records.h"
#include "common/naming/namer.h"
#include "common/symbols/function_code.h"

struct catalog_frame {
    uint64_t address;
    uint32_t id;
    uint32_t function;       /* an index plus 1; 0 while it has no name */
    bool has_lines, is_leaf; /* as the supplement finds it in the recording */
    uint32_t leaves;
    uint64_t first_seen_ns, last_seen_ns; /* of generated code that has a dump; else 0 */
};

struct catalog_function {
    uint64_t start, size;
    uint64_t leaves; /* samples that ended in it */
    uint32_t id;
    uint32_t flags;
    bool has_source, wants_code;
    const struct code_record *recorded_code; /* for the supplement: bytes that still lack lines */
};

/* A kernel function as it lay in memory, by which a vmlinux is lined up. */
struct anchor {
    const char *symbol;
    uint64_t address;
};

struct catalog_module {
    struct named_module named;
    struct bytes build_id; /* for the supplement, like the next */
    bool has_offsets;
    struct binary *binary; /* NULL until needed, and where there is no file */
    uint64_t bias;         /* a frame's address less the binary's */
    VECTOR(struct catalog_frame) frames;
    size_t named_count; /* the frames from here on are new */
    VECTOR(struct catalog_function) functions;
    struct id_map functions_by_key; /* by start; for a JIT, by the hash of the name */
    VECTOR(struct anchor) anchors;

    const char *names_from, *lines_from, *producer, *problem; /* each may be NULL */
    struct dumped_names *dumped; /* NULL until a jitdump file is open */
    int jit_directory_fd;
    uint64_t jit_started_unix_ns, jit_next_read_ns;
    bool awaits_names; /* some frames were not in the list or map when it was last read */
    bool was_sampled, was_described;
};

struct symbolic_frame {
    uint32_t id, module;
    struct frame_symbol symbol;
};

struct catalog {
    struct writer *writer;
    const struct naming_options *options;
    struct search_places places;
    bool reads_sources;
    bool saw_edited_source;
    bool lacks_room; /* for lines */
    bool is_trivial; /* the recording is too short to be worth what is slow to read */
    struct arena arena;
    VECTOR(struct catalog_module *) modules;
    struct id_map modules_by_id;
    uint32_t last_function_id, last_file_id, note_count, unreadable_count;
    struct interner inlined_keys, file_keys;
    u32_vector inlined_ids, file_ids; /* by the keys' numbers, less 1 */
    VECTOR(struct function_source) pending_sources;
    uint64_t source_room_bytes; /* left for embedded text */

    struct symbol_table kallsyms;
    const char *kallsyms_origin;
    uint64_t kallsyms_next_read_ns; /* 0 before the first reading */
    struct interner kernel_modules;
    bool kernel_code_failed;
};

/* catalog.c */
void catalog_init(struct catalog *catalog, struct writer *writer,
                  const struct naming_options *options);
void catalog_deinit(struct catalog *catalog);
/* Copies the strings. */
struct catalog_module *catalog_add_module(struct catalog *catalog,
                                          const struct named_module *named);
struct catalog_module *catalog_find_module(const struct catalog *catalog, uint32_t id);
struct file_access module_access(const struct catalog_module *module);
/* Writes the record under a new id, and returns the function's index plus 1. */
uint32_t catalog_add_function(struct catalog *catalog, struct catalog_module *module, uint64_t key,
                              struct function_record record);
/* Writes which function each of these frames is in. They are indexes. */
void catalog_write_names(struct catalog *catalog, const struct catalog_module *module,
                         const u32_vector *frames);
/* Writes where the module's symbols came from. */
void catalog_write_origin(struct catalog *catalog, const struct catalog_module *module);
void catalog_note(struct catalog *catalog, const char *code, const char *format, ...)
    PRINTF_LIKE(3);
/* Drops the symbol tables of the other modules, if together they have grown large. */
void catalog_trim(struct catalog *catalog, const struct catalog_module *in_use);

/* names.c, kernel_names.c, jit_names.c: these name the module's new frames. */
void name_binary_frames(struct catalog *catalog, struct catalog_module *module);
void name_kernel_frames(struct catalog *catalog, struct catalog_module *module, bool is_last);
void name_jit_frames(struct catalog *catalog, struct catalog_module *module, bool is_last);
/* `owner` is the module id for the record. Returns the function's index plus 1. */
uint32_t catalog_symbol(struct catalog *catalog, struct catalog_module *module, uint32_t owner,
                        struct symbol_table *table, const struct symbol *symbol);
void module_add_anchor(struct catalog *catalog, struct catalog_module *module, const char *symbol,
                       uint64_t address);
/* Sets `binary` and `bias`. False if no vmlinux of that build was found and lined up. */
bool module_open_vmlinux(struct catalog *catalog, struct catalog_module *module,
                         const struct file_request *request);

/* jit_dump_names.c */
struct jit_naming {
    uint32_t frame;    /* an index */
    uint32_t function; /* as in the frame */
    uint64_t name_hash;
    bool is_mixed;        /* its address held other code for a part of its samples */
    bool may_be_outdated; /* by what the runtime has yet to write */
};
typedef VECTOR(struct jit_naming) jit_naming_vector;
/* Fills in what the module's dump says of these frames. */
MUST_CHECK struct error *name_from_dump(struct catalog *catalog, struct catalog_module *module,
                                        jit_naming_vector *namings);
bool dump_has_grown(const struct catalog_module *module);
/* Writes the lines, and the code that is wanted, of a module whose dump is open. */
void describe_dumped_code(struct catalog *catalog, struct catalog_module *module, bool with_lines);
void dumped_names_destroy(struct dumped_names *names);

/* symbolic.c */
void name_symbolic_frames(struct catalog *catalog, const struct symbolic_frame *frames,
                          size_t count);

/* details.c: writes the module's lines, the code that is wanted and its origin; drops its frames.
 */
void describe_module(struct catalog *catalog, struct catalog_module *module, bool with_lines);
/* The id of a function that has no symbol. Where it is defined waits for catalog_write_sources().
 */
uint32_t catalog_function_by_name(struct catalog *catalog, const struct catalog_module *module,
                                  const struct source_function *function, enum language language);
void catalog_write_sources(struct catalog *catalog);
/* The levels with ids in place of strings, in the arena. */
const struct inline_level *catalog_levels(struct catalog *catalog, struct catalog_module *module,
                                          const struct source_level *levels, size_t count,
                                          struct arena *arena);

/* code.c */
/* Chooses, within about this much room in the file. False if that meant leaving any out. */
bool choose_code(struct catalog *catalog, uint64_t room_bytes);
/* A listing needs all the parts of a function, also those that were never sampled. */
void choose_other_parts(struct catalog *catalog, struct catalog_module *module);
void catalog_write_code(struct catalog *catalog, struct catalog_module *module,
                        const struct catalog_function *function, struct function_code *code);
/* `reader` may be NULL. */
void write_code(struct catalog *catalog, struct catalog_module *module, struct line_reader *reader);

/* sources.c: a file's id, or 0 for NULL. Its first use writes its record, hash and text. */
uint32_t catalog_file(struct catalog *catalog, const struct catalog_module *module,
                      const char *path);
/* For a file that the recording already has. */
void catalog_seed_file(struct catalog *catalog, const struct source_file_record *record);
