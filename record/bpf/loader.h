/*
 * Loads one of the BPF objects that krecord carries. All that it makes in the kernel hangs on
 * descriptors, so nothing stays when the recorder ends, however it ends. Only loader.c knows
 * libbpf; a build without that has loader_absent.c, and can load nothing.
 */
#pragma once

#include "common/base/error.h"

enum embedded_object {
    OBJECT_ROSTER,
    OBJECT_PYTHON,
    OBJECT_RELAY,
    OBJECT_RELAY_PROBE,
    OBJECT_RELAY_CALLS,
    OBJECT_WAITS,
    OBJECT_DROPS,
    OBJECT_IO,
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
void loaded_detach_latest(struct loaded *loaded);
int loaded_program_fd(const struct loaded *loaded, const char *name);
/* The value of an array of one that may be mapped, as ".bss" is. It lives as long as the object. */
MUST_CHECK struct error *loaded_share(struct loaded *loaded, const char *map, void **value);
/* For maps whose keys and values have 32 bits. */
MUST_CHECK struct error *loaded_put(struct loaded *loaded, const char *map, uint32_t key,
                                    uint32_t value);
/* The same with a value of the map's own size. */
MUST_CHECK struct error *loaded_put_value(struct loaded *loaded, const char *map, uint32_t key,
                                          const void *value);
void loaded_remove(struct loaded *loaded, const char *map, uint32_t key);

/* Runs the object's iterator. `visit`, unless NULL, is shown each item that this writes. */
typedef void item_visitor(void *context, const void *item);
MUST_CHECK struct error *loaded_iterate(struct loaded *loaded, size_t item_bytes,
                                        item_visitor *visit, void *context);

/* Runs a program of the section "raw_tp" once, on this thread. */
void loaded_run(struct loaded *loaded, const char *name);

/* Removes the wanted entries from a hash map, and shows each to `take`. */
typedef bool key_chooser(void *context, const void *key);
typedef void entry_taker(void *context, const void *key, const void *value);
void loaded_take_entries(struct loaded *loaded, const char *map, key_chooser *is_wanted,
                         entry_taker *take, void *context);

/* The members of an enum of the running kernel, if it has that. It reads all the kernel's types. */
typedef void enumerator_visitor(void *context, const char *name, uint32_t value);
void kernel_each_enumerator(const char *name, enumerator_visitor *visit, void *context);

/* Empties a hash map in bulk, and shows each entry. No program may be using the map. */
MUST_CHECK struct error *loaded_drain(struct loaded *loaded, const char *map, entry_taker *visit,
                                      void *context);
/* How often the kernel did not run the program, or any for NULL, as it was running on that CPU
 * already. */
uint64_t loaded_skipped_runs(const struct loaded *loaded, const char *name);

/* For the object's one ring buffer. Reading shows each new message to `visit`, which returns 0. */
typedef int message_visitor(void *context, void *bytes, size_t size);
MUST_CHECK struct error *loaded_open_ring(struct loaded *loaded, const char *map,
                                          message_visitor *visit, void *context);
void loaded_read_ring(struct loaded *loaded);
