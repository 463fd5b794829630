/*
 * Remembers what is at each address of a JVM's generated code. The JVM frees compiled methods and
 * puts others in their room, so a blob is checked again before it is believed.
 */
#pragma once

#include "record/java/hotspot/blobs.h"

struct java_site {
    const struct code_blob *blob;
    struct java_frame *frame;
    bool ends_place; /* the compiler described this very address, as it does each call's end */
};

/* Fill in the methods' JVM, and leave the rest zero. */
struct code_cache {
    struct java_methods methods;
    bool trusts_callers; /* for a walk, which fails if one of them has gone */
    struct java_frame *interpreter_frame;
    VECTOR(struct known_blob) blobs;
    struct id_map blob_by_block;
    VECTOR(struct known_site) sites;
    struct id_map site_by_address;
    VECTOR(struct java_frame *) scope_frames;
    struct id_map frame_by_scope, frame_by_gap; /* the second is of the code before a place */
};

void code_cache_deinit(struct code_cache *cache);
/* Before each stack. It brings the cache back within its bounds, which ends all that it gave. */
void code_cache_begin(struct code_cache *cache, uint64_t now_ns, uint64_t sample_ns /* or 0 */);
/* Whether it has grown so far within one stack that it learns no more. */
bool code_cache_is_full(const struct code_cache *cache);

/* For a caller, give the call's last byte. False if no blob is there, or the interpreter is. */
bool code_cache_find(struct code_cache *cache, uint64_t address, struct java_site *site);
/* For where the interpreter's method is not known. */
struct java_frame *code_cache_interpreter_frame(struct code_cache *cache);

static inline bool vm_interprets_at(const struct hotspot *vm, uint64_t address)
{
    return address >= vm->interpreter_start && address < vm->interpreter_end;
}
