/*
 * The records that give frames their names, lines and code. They may come before or after what
 * they refer to, and a later one about the same frame, function or module replaces an earlier one.
 */
#pragma once

#include "common/format/container.h"
#include "common/format/schema.h"

/* The note that a JVM described only calls and safepoints in its compiled code. */
#define NOTE_JAVA_INLINING_COARSE "java-inlining-coarse"

enum function_flag {
    FUNCTION_UNNAMED = 1,     /* no symbol: the name is "module+0xSTART" */
    FUNCTION_PLT = 2,         /* "name@plt" */
    FUNCTION_UNOPTIMIZED = 4, /* its debug information shows that it was built without -O */
};

/* With LANGUAGE_OF_MODULE, the module's kind says whether it is native, kernel or generated code.
 */
enum language {
    LANGUAGE_OF_MODULE,
    LANGUAGE_JAVA,
    LANGUAGE_PYTHON,
    LANGUAGE_KERNEL,
    LANGUAGE_JIT,
};

/*
 * A symbol, or (with size 0) a function that is only known as inlined or by name. Readers take
 * those of one module with the same name, file and line as one function.
 */
struct function_record {
    uint32_t id;
    uint32_t module;
    const char *name;   /* demangled and whole, without a suffix like ".cold" or ".isra.0" */
    const char *symbol; /* as the symbol table spells it; empty if that is the name */
    uint64_t start;
    uint64_t size;
    uint32_t flags;
    uint32_t part_of; /* the function that this ".cold" part or clone belongs to */
    enum language language;
};

struct frame_name {
    uint32_t frame;
    uint32_t function; /* the symbol that holds the address */
};

struct frame_names_record {
    LIST(struct frame_name) names;
};

struct function_source {
    uint32_t function;
    uint32_t file; /* where it is defined */
    uint32_t line;
    uint32_t flags; /* more function flags */
};

struct function_sources_record {
    LIST(struct function_source) sources;
};

/*
 * An address has one of these for each level of inlining, innermost first. The last is in the
 * symbol itself, and has function 0. In all but the first, the line is that of the inlined call.
 */
struct inline_level {
    uint32_t function;
    uint32_t file;
    uint32_t line;
};

struct frame_lines {
    uint32_t frame;
    LIST(struct inline_level) levels;
};

struct frame_lines_record {
    LIST(struct frame_lines) frames;
};

struct source_file_record {
    uint32_t id;
    const char *path;
    struct bytes hash; /* see source_hash(); empty if the recorder could not read the file */
};

struct source_text_record {
    uint32_t file;
    struct bytes text; /* as it was on the disk */
};

struct module_symbols_record {
    uint32_t module;
    const char *names_from; /* in words, like ".dynsym of /usr/bin/python3"; empty if none */
    const char *lines_from;
    LIST(string_item) tried; /* each a path, with why it did not serve */
    const char *producer;    /* compiler and flags of its most sampled unit, where known */
};

struct code_row {
    uint32_t size; /* in bytes; rows follow one another from the start of the code */
    LIST(struct inline_level) levels;
};

struct code_target {
    uint64_t address;
    const char *name;
};

/* The machine code of one symbol, with what a listing needs. */
struct code_record {
    uint32_t function;
    uint64_t address;
    struct bytes bytes;
    LIST(struct code_row) rows;
    LIST(struct code_target) targets; /* what it calls, or jumps to outside itself */
};

extern const struct schema function_schema, frame_names_schema, function_sources_schema,
    frame_lines_schema, source_file_schema, source_text_schema, module_symbols_schema, code_schema;
