/*
 * Loads one of the BPF objects that krecord carries. All that it makes in the kernel hangs on
 * descriptors, so nothing stays when the recorder ends, however it ends. Only loader.c knows
 * libbpf; a build without that has loader_absent.c, and can load nothing.
 */
#pragma once

#include "common/base/error.h"

enum embedded_object {
    OBJECT_ROSTER,
    OBJECT_WAITS,
};

struct loaded;

/*
 * Also attaches the programs whose names begin with on_, in their order in the source. A map that
 * `lender` has under the same name is shared with it; that may be NULL. An error says why this
 * cannot be done, and what would change that.
 */
MUST_CHECK struct error *loaded_create(enum embedded_object object, const struct loaded *lender,
                                       struct loaded **loaded);
void loaded_destroy(struct loaded *loaded);

MUST_CHECK struct error *loaded_attach(struct loaded *loaded, const char *name);
int loaded_program_fd(const struct loaded *loaded, const char *name);
/* The value of an array of one that may be mapped, as ".bss" is. It lives as long as the object. */
MUST_CHECK struct error *loaded_share(struct loaded *loaded, const char *map, void **value);
/* For maps whose keys and values have 32 bits. */
MUST_CHECK struct error *loaded_put(struct loaded *loaded, const char *map, uint32_t key,
                                    uint32_t value);
void loaded_remove(struct loaded *loaded, const char *map, uint32_t key);

/* Runs the object's iterator. `visit`, unless NULL, is shown each item that this writes. */
typedef void item_visitor(void *context, const void *item);
MUST_CHECK struct error *loaded_iterate(struct loaded *loaded, size_t item_bytes,
                                        item_visitor *visit, void *context);
