/*
 * Reads one blob of the code cache: a compiled method, which HotSpot calls an nmethod, or a stub.
 * A compiled method lists places in its code, each with the inlined calls and bytecodes there.
 */
#pragma once

#include "record/java/hotspot/methods.h"

enum blob_kind {
    BLOB_STUB,
    BLOB_ADAPTER, /* moves arguments, between the interpreter and compiled code */
    BLOB_COMPILED,
    BLOB_NATIVE_WRAPPER, /* calls a JNI function, and has no places */
};

/* HotSpot's PcDesc. It describes the code that ends at its offset, as a call does. */
struct blob_place {
    uint32_t end_offset;
    uint32_t scope_offset;
};

/* Tells a blob from whatever takes its room later. */
struct blob_stamp {
    uint64_t name, size;
    uint64_t compile_id; /* 0 for a stub */
};

struct code_blob {
    enum blob_kind kind;
    uint64_t block; /* the address of its room in the heap */
    struct blob_stamp stamp;
    uint64_t code_start, end;
    uint32_t frame_bytes;     /* with the return address; 0 for a stub that does not say */
    struct java_frame *frame; /* of the stub, or of the method's entry */

    /* The rest is of methods. */
    const struct java_method *method;
    uint64_t entry;              /* its prologue starts here */
    uint64_t stubs_start;        /* among them is the one that a deoptimised frame returns to */
    uint32_t original_pc_offset; /* from the stack pointer, in such a frame */
    uint64_t scopes, metadata;
    const struct blob_place *places; /* sorted */
    size_t place_count;
};

static inline bool blob_kind_is_method(enum blob_kind kind)
{
    return kind == BLOB_COMPILED || kind == BLOB_NATIVE_WRAPPER;
}

/* The address of the heap block that holds an address; or 0. */
uint64_t blob_find_block(const struct hotspot *vm, uint64_t address);
/* False unless the block holds a finished blob. What it points to belongs to `methods`. */
bool blob_read(struct code_blob *blob, struct java_methods *methods, uint64_t block);
/* Whether it still is in its block. */
bool blob_is_present(const struct code_blob *blob, const struct hotspot *vm);

/* The first place that ends after the address; or NULL. */
const struct blob_place *blob_place_after(const struct code_blob *blob, uint64_t address);
/* A new frame with the methods that are inlined at a place; NULL unless they end in the blob's. */
struct java_frame *blob_frame_of_scope(const struct code_blob *blob, struct java_methods *methods,
                                       uint32_t scope_offset);
