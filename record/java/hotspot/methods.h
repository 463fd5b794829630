/* What is known of each Method in the JVM's metadata, and the frames that are made of methods. */
#pragma once

#include "common/builder/frames.h"
#include "record/java/hotspot/streams.h"
#include "record/java/hotspot/unloading.h"

/* It never changes. A method that takes over the address of an unloaded one gets another. */
struct java_method {
    uint32_t number;
    const char *function; /* package.Class.method */
    const char *file;     /* under its package's directory; or NULL */
    uint32_t first_line;
    uint64_t bytecodes; /* their address */
    uint32_t bytecode_count;
    const struct line_start *lines;
    size_t line_count;
    uint64_t certain_from_ns; /* before that, its address may have been another method's */
};

struct java_frame {
    struct frame_symbol symbol;
    uint64_t certain_from_ns; /* the latest of its methods' */
    uint32_t id;              /* for the builder */
};

/* Fill in the JVM, and leave the rest zero. All that it gives lives until it is deinitialised. */
struct java_methods {
    const struct hotspot *vm;
    uint64_t now_ns, sample_ns;       /* its owner keeps these up */
    struct class_unloading unloading; /* and has this look, before each stack */
    size_t used_bytes;

    struct arena arena;
    VECTOR(struct known_method) known;
    struct id_map by_address;
    VECTOR(struct java_frame *) frames;
    struct id_map frame_by_bytecode;
};

void java_methods_deinit(struct java_methods *methods);
/* For a new segment. */
void java_methods_forget_ids(struct java_methods *methods);

/* NULL unless a Method is at the address, which may be any number. */
const struct java_method *java_method_at(struct java_methods *methods, uint64_t address);

#define BYTECODE_OF_ENTRY UINT32_MAX
struct symbol_level java_method_level(const struct java_method *method, uint32_t bytecode_index);

/* Copies the levels, but not their names. */
struct java_frame *java_frame_of_levels(struct java_methods *methods, enum language language,
                                        const struct symbol_level *levels, size_t count,
                                        uint64_t certain_from_ns);
/* A frame with nothing inlined. */
struct java_frame *java_frame_in_method(struct java_methods *methods,
                                        const struct java_method *method, uint32_t bytecode_index);
/* One of the JVM's own generated code. It copies the name. */
struct java_frame *java_frame_of_stub(struct java_methods *methods, const char *name);
