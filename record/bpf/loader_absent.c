/* Stands in for loader.c in a build without libbpf or clang. Nothing can be created. */
#include "record/bpf/loader.h"

#include <stdlib.h>

struct error *loaded_create(UNUSED enum embedded_object object, UNUSED const struct loaded *lender,
                            struct loaded **loaded)
{
    *loaded = NULL;
    return error_failed("this krecord was built without BPF. Build it with clang and libbpf 1.0 "
                        "or later installed");
}

void loaded_destroy(UNUSED struct loaded *loaded)
{
}

struct error *loaded_attach(UNUSED struct loaded *loaded, UNUSED const char *name)
{
    abort();
}

void loaded_detach_latest(UNUSED struct loaded *loaded)
{
    abort();
}

int loaded_program_fd(UNUSED const struct loaded *loaded, UNUSED const char *name)
{
    abort();
}

struct error *loaded_share(UNUSED struct loaded *loaded, UNUSED const char *map,
                           UNUSED void **value)
{
    abort();
}

struct error *loaded_put(UNUSED struct loaded *loaded, UNUSED const char *map, UNUSED uint32_t key,
                         UNUSED uint32_t value)
{
    abort();
}

void loaded_remove(UNUSED struct loaded *loaded, UNUSED const char *map, UNUSED uint32_t key)
{
    abort();
}

struct error *loaded_iterate(UNUSED struct loaded *loaded, UNUSED size_t item_bytes,
                             UNUSED item_visitor *visit, UNUSED void *context)
{
    abort();
}

void loaded_run(UNUSED struct loaded *loaded, UNUSED const char *name)
{
    abort();
}

void loaded_take_entries(UNUSED struct loaded *loaded, UNUSED const char *map,
                         UNUSED key_chooser *is_wanted, UNUSED entry_taker *take,
                         UNUSED void *context)
{
    abort();
}

void kernel_each_enumerator(UNUSED const char *name, UNUSED enumerator_visitor *visit,
                            UNUSED void *context)
{
}

struct error *loaded_drain(UNUSED struct loaded *loaded, UNUSED const char *map,
                           UNUSED entry_taker *visit, UNUSED void *context)
{
    abort();
}

uint64_t loaded_skipped_runs(UNUSED const struct loaded *loaded, UNUSED const char *name)
{
    abort();
}

struct error *loaded_put_value(UNUSED struct loaded *loaded, UNUSED const char *map,
                               UNUSED uint32_t key, UNUSED const void *value)
{
    abort();
}

struct error *loaded_open_ring(UNUSED struct loaded *loaded, UNUSED const char *map,
                               UNUSED message_visitor *visit, UNUSED void *context)
{
    abort();
}

void loaded_read_ring(UNUSED struct loaded *loaded)
{
    abort();
}
