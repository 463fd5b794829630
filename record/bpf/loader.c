#include "record/bpf/loader.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/base/vector.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#define DISABLING_VARIABLE "KPROF_NO_BPF"
#define DRAINED_AT_ONCE 256

/* The assembler finds the objects through scripts/make/bpf.mk. */
#define EMBED(name, path)                                                               \
    __asm__(".pushsection .rodata\n.balign 8\n" #name ":\n.incbin \"" path "\"\n" #name \
            "_end:\n.popsection");                                                      \
    __attribute__((visibility("hidden"))) extern const char name[], name##_end[]

EMBED(roster_bytes, "record/bpf/roster.bpf.o");
EMBED(python_bytes, "record/bpf/python.bpf.o");
EMBED(relay_bytes, "record/bpf/relay.bpf.o");
EMBED(relay_probe_bytes, "record/bpf/relay_probe.bpf.o");
EMBED(relay_calls_bytes, "record/bpf/relay_calls.bpf.o");
EMBED(waits_bytes, "record/locks/kernel/waits.bpf.o");
EMBED(drops_bytes, "record/drops/kernel/drops.bpf.o");
EMBED(io_bytes, "record/io/kernel/io.bpf.o");

static const struct {
    const char *start, *end;
} objects[] = {
    [OBJECT_ROSTER] = {roster_bytes, roster_bytes_end},
    [OBJECT_PYTHON] = {python_bytes, python_bytes_end},
    [OBJECT_RELAY] = {relay_bytes, relay_bytes_end},
    [OBJECT_RELAY_PROBE] = {relay_probe_bytes, relay_probe_bytes_end},
    [OBJECT_RELAY_CALLS] = {relay_calls_bytes, relay_calls_bytes_end},
    [OBJECT_WAITS] = {waits_bytes, waits_bytes_end},
    [OBJECT_DROPS] = {drops_bytes, drops_bytes_end},
    [OBJECT_IO] = {io_bytes, io_bytes_end},
};

struct shared_value {
    void *memory;
    size_t size;
};

struct loaded {
    struct bpf_object *object;
    VECTOR(struct bpf_link *) links;
    struct bpf_link *iterator; /* one of the links */
    VECTOR(struct shared_value) shared;
    struct ring_buffer *ring; /* or NULL */
};

static struct error *refusal(int system_code)
{
    return error_remedy(error_system(system_code, "the kernel refuses the BPF programs"),
                        system_code == EPERM
                            ? "Run as root, or with CAP_BPF and CAP_PERFMON"
                            : "They need Linux 5.15 or later, with CONFIG_DEBUG_INFO_BTF");
}

static int map_fd(const struct loaded *loaded, const char *name)
{
    return bpf_object__find_map_fd_by_name(loaded->object, name);
}

static struct error *borrow_maps(struct loaded *loaded, const struct loaded *lender)
{
    struct bpf_map *map;
    bpf_object__for_each_map(map, loaded->object)
    {
        const int fd = bpf_map__is_internal(map) ? -1 : map_fd(lender, bpf_map__name(map));
        if (fd >= 0 && bpf_map__reuse_fd(map, fd) != 0)
            return refusal(errno);
    }
    return NULL;
}

struct error *loaded_attach(struct loaded *loaded, const char *name)
{
    const struct bpf_program *program = bpf_object__find_program_by_name(loaded->object, name);
    struct bpf_link *link = bpf_program__attach(program);
    if (!link)
        return refusal(errno);
    vector_push(&loaded->links, link);
    if (bpf_program__expected_attach_type(program) == BPF_TRACE_ITER)
        loaded->iterator = link;
    return NULL;
}

void loaded_detach_latest(struct loaded *loaded)
{
    bpf_link__destroy(loaded->links.items[--loaded->links.count]);
}

static struct error *attach(struct loaded *loaded)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, loaded->object)
    {
        if (string_starts_with(bpf_program__name(program), "on_"))
            TRY(loaded_attach(loaded, bpf_program__name(program)));
    }
    return NULL;
}

static struct error *load(struct loaded *loaded, enum embedded_object object,
                          const struct loaded *lender)
{
    libbpf_set_print(NULL);
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "krecord");
    const size_t size = (size_t)(objects[object].end - objects[object].start);
    loaded->object = bpf_object__open_mem(objects[object].start, size, &options);
    if (!loaded->object)
        return refusal(errno);
    if (lender)
        TRY(borrow_maps(loaded, lender));
    return bpf_object__load(loaded->object) == 0 ? attach(loaded) : refusal(errno);
}

struct error *loaded_create(enum embedded_object object, const struct loaded *lender,
                            struct loaded **loaded)
{
    *loaded = NULL;
    const char *disabled = secure_getenv(DISABLING_VARIABLE);
    if (disabled && *disabled)
        return error_failed(DISABLING_VARIABLE " is set");
    *loaded = NEW(struct loaded);
    struct error *error = load(*loaded, object, lender);
    if (error)
        loaded_destroy(TAKE(*loaded));
    return error;
}

void loaded_destroy(struct loaded *loaded)
{
    if (!loaded)
        return;
    while (loaded->links.count)
        loaded_detach_latest(loaded);
    vector_deinit(&loaded->links);
    VECTOR_EACH (value, &loaded->shared)
        munmap(value->memory, value->size);
    vector_deinit(&loaded->shared);
    ring_buffer__free(loaded->ring);
    bpf_object__close(loaded->object);
    free(loaded);
}

int loaded_program_fd(const struct loaded *loaded, const char *name)
{
    return bpf_program__fd(bpf_object__find_program_by_name(loaded->object, name));
}

struct error *loaded_share(struct loaded *loaded, const char *map, void **value)
{
    const size_t size = bpf_map__value_size(bpf_object__find_map_by_name(loaded->object, map));
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, map_fd(loaded, map), 0);
    if (memory == MAP_FAILED)
        return refusal(errno);
    vector_push(&loaded->shared, (struct shared_value){memory, size});
    *value = memory;
    return NULL;
}

struct error *loaded_put(struct loaded *loaded, const char *map, uint32_t key, uint32_t value)
{
    return loaded_put_value(loaded, map, key, &value);
}

struct error *loaded_put_value(struct loaded *loaded, const char *map, uint32_t key,
                               const void *value)
{
    if (bpf_map_update_elem(map_fd(loaded, map), &key, value, BPF_ANY) != 0)
        return error_system(errno, "cannot add to the BPF map %s", map);
    return NULL;
}

void loaded_remove(struct loaded *loaded, const char *map, uint32_t key)
{
    bpf_map_delete_elem(map_fd(loaded, map), &key);
}

/* After a million tasks with nothing to show, the kernel asks to be read again. */
struct error *loaded_iterate(struct loaded *loaded, size_t item_bytes, item_visitor *visit,
                             void *context)
{
    AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(loaded->iterator));
    AUTO_FREE char *item = NEW_ARRAY(char, item_bytes);
    size_t filled = 0;
    for (ssize_t size = 1; size;) {
        size = fd < 0 ? -1 : read(fd, item + filled, item_bytes - filled);
        if (size < 0 && (fd < 0 || errno != EAGAIN))
            return error_system(errno, "cannot list the threads through BPF");
        filled = (filled + (size_t)MAX(size, 0)) % item_bytes;
        if (size > 0 && !filled && visit)
            visit(context, item);
    }
    return NULL;
}

void loaded_run(struct loaded *loaded, const char *name)
{
    LIBBPF_OPTS(bpf_test_run_opts, options);
    bpf_prog_test_run_opts(loaded_program_fd(loaded, name), &options);
}

/* The keys are listed first, as the kernel would start over after one that is gone. */
void loaded_take_entries(struct loaded *loaded, const char *map, key_chooser *is_wanted,
                         entry_taker *take, void *context)
{
    const struct bpf_map *found = bpf_object__find_map_by_name(loaded->object, map);
    const size_t key_bytes = bpf_map__key_size(found);
    AUTO_BUFFER struct buffer keys = {0};
    AUTO_FREE char *key = NEW_ARRAY(char, key_bytes);
    AUTO_FREE char *value = NEW_ARRAY(char, bpf_map__value_size(found));
    for (const char *last = NULL; bpf_map_get_next_key(bpf_map__fd(found), last, key) == 0;
         last = key)
        if (is_wanted(context, key))
            buffer_append(&keys, key, key_bytes);
    for (size_t offset = 0; offset < keys.size; offset += key_bytes)
        if (bpf_map_lookup_and_delete_elem(bpf_map__fd(found), keys.data + offset, value) == 0)
            take(context, keys.data + offset, value);
}

void kernel_each_enumerator(const char *name, enumerator_visitor *visit, void *context)
{
    struct btf *types = btf__load_vmlinux_btf();
    const int32_t id = types ? btf__find_by_name_kind(types, name, BTF_KIND_ENUM) : -1;
    const struct btf_type *type = id > 0 ? btf__type_by_id(types, (uint32_t)id) : NULL;
    for (size_t i = 0; type && i < btf_vlen(type); i++)
        visit(context, btf__name_by_offset(types, btf_enum(type)[i].name_off),
              (uint32_t)btf_enum(type)[i].val);
    btf__free(types);
}

struct error *loaded_drain(struct loaded *loaded, const char *map, entry_taker *visit,
                           void *context)
{
    const struct bpf_map *found = bpf_object__find_map_by_name(loaded->object, map);
    const size_t key_bytes = bpf_map__key_size(found), value_bytes = bpf_map__value_size(found);
    AUTO_FREE char *keys = NEW_ARRAY(char, DRAINED_AT_ONCE *key_bytes);
    AUTO_FREE char *values = NEW_ARRAY(char, DRAINED_AT_ONCE *value_bytes);
    uint32_t position = 0;
    for (int result = 0; result != -ENOENT;) {
        uint32_t count = DRAINED_AT_ONCE;
        result = bpf_map_lookup_and_delete_batch(bpf_map__fd(found), &position, &position, keys,
                                                 values, &count, NULL);
        if (result != 0 && result != -ENOENT)
            return error_system(-result, "cannot read the BPF map %s", map);
        for (size_t i = 0; i < count; i++)
            visit(context, keys + i * key_bytes, values + i * value_bytes);
    }
    return NULL;
}

static uint64_t skipped_runs(const struct bpf_program *program)
{
    struct bpf_prog_info info = {0};
    uint32_t size = sizeof(info);
    bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size);
    return info.recursion_misses;
}

uint64_t loaded_skipped_runs(const struct loaded *loaded, const char *name)
{
    uint64_t count = 0;
    struct bpf_program *program;
    bpf_object__for_each_program(program, loaded->object)
    {
        if (!name || string_equal(bpf_program__name(program), name))
            count += skipped_runs(program);
    }
    return count;
}

struct error *loaded_open_ring(struct loaded *loaded, const char *map, message_visitor *visit,
                               void *context)
{
    loaded->ring = ring_buffer__new(map_fd(loaded, map), visit, context, NULL);
    return loaded->ring ? NULL : refusal(errno);
}

void loaded_read_ring(struct loaded *loaded)
{
    ring_buffer__consume(loaded->ring);
}
