#include "record/live/live_code.h"

#include "common/base/file.h"
#include "common/base/interner.h"
#include "common/base/text.h"
#include "common/symbols/elf_file.h"
#include "common/symbols/kernel.h"
#include "common/symbols/own_vdso.h"
#include "record/live/lost_file.h"
#include "record/live/mapped_file.h"
#include "record/live/proc_text.h"
#include "record/live/process.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <unistd.h>

#define DELETED_SUFFIX " (deleted)"

/* Of a module's file. */
struct file_stamp {
    uint64_t inode;
    struct timespec written_at;
};

struct live_code {
    struct builder *builder;
    VECTOR(struct file_stamp) stamps; /* by module */
    struct interner keys;             /* of the several ways to recognise a file */
    struct id_map by_key;
    struct roots roots;
    uint32_t vdso;
};

struct live_code *live_code_create(struct builder *builder)
{
    struct live_code *live = NEW(struct live_code);
    live->builder = builder;
    return live;
}

void live_code_destroy(struct live_code *live)
{
    if (!live)
        return;
    vector_deinit(&live->stamps);
    interner_deinit(&live->keys);
    id_map_deinit(&live->by_key);
    roots_deinit(&live->roots);
    free(live);
}

static const struct elf_file *file_of(const struct live_code *live, uint32_t module)
{
    return builder_module(live->builder, module)->file;
}

static struct file_stamp *stamp_of(struct live_code *live, uint32_t module)
{
    if (module >= live->stamps.count)
        vector_resize(&live->stamps, (size_t)module + 1);
    return &live->stamps.items[module];
}

/* Takes the file over. */
static uint32_t add(struct live_code *live, struct named_module named)
{
    return builder_add_module(live->builder, named, (struct bytes){0});
}

PRINTF_LIKE(2) static uint32_t key_of(struct live_code *live, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = string_vformat(format, arguments);
    va_end(arguments);
    return interner_add(&live->keys, text, strlen(text));
}

static uint32_t kernel_module(void *context)
{
    struct live_code *live = context;
    AUTO_BUFFER struct buffer build_id = {0};
    kernel_build_id(&build_id);
    return builder_add_module(live->builder, named_module_of_ours(MODULE_KERNEL, "[kernel]"),
                              buffer_bytes(&build_id));
}

static uint32_t generated_module(void *context, uint32_t pid, uint32_t tid)
{
    struct live_code *live = context;
    struct named_module named = named_module_of_ours(MODULE_JIT, "[jit]");
    struct proc_status status;
    named.pid = named.inner_pid = pid;
    if (proc_read_status(tid, &status) || proc_read_status(tid = pid, &status)) {
        named.owner_uid = status.uid;
        /* Outside its root, the inner pid would lead to some other process's map. */
        if (roots_of_thread(&live->roots, tid, &named.root_fd))
            named.inner_pid = status.inner_pid;
    }
    return add(live, named);
}

static uint32_t module_without_file(struct live_code *live, enum module_kind kind, const char *path,
                                    const char *problem)
{
    const uint32_t key = key_of(live, "missing %s: %s", path, problem);
    struct named_module named = named_module_of_ours(kind, path);
    named.problem = problem;
    if (!id_map_get(&live->by_key, key))
        id_map_set(&live->by_key, key, add(live, named));
    return id_map_get(&live->by_key, key);
}

static uint32_t vdso_module(struct live_code *live, const struct mapping_event *mapping)
{
    if (mapping->start <= UINT32_MAX)
        return module_without_file(live, MODULE_VDSO, "[vdso32]", "it is a 32-bit process's");
    if (!live->vdso) {
        struct named_module named = named_module_of_ours(MODULE_VDSO, "[vdso]");
        AUTO_ERROR struct error *error = own_vdso_open(&named.file);
        named.problem = error ? error->message : NULL;
        live->vdso = add(live, named);
    }
    return live->vdso;
}

/* The module under this key, if it has not been overwritten since. */
static uint32_t intact_module(const struct live_code *live, uint32_t key)
{
    const uint32_t id = id_map_get(&live->by_key, key);
    return id && elf_file_is_intact(file_of(live, id)) ? id : 0;
}

/* Takes the file over. Containers of one image, and copies of one build, share a module. */
static uint32_t module_of_image(struct live_code *live, const struct mapping_event *mapping,
                                const struct found_file *found, struct named_module named)
{
    AUTO_BUFFER struct buffer build_id = {0};
    buffer_append_hex(&build_id, named.file->build_id);
    const uint32_t key = key_of(live, "build %s %jd %s", buffer_string(&build_id),
                                (intmax_t)found->status.st_size, named.path);
    uint32_t id = build_id.size ? intact_module(live, key) : 0;
    if (id) {
        elf_file_destroy(named.file);
        return id;
    }
    struct proc_status status;
    named.owner_uid = proc_read_status(mapping->tid, &status) ? status.uid : found->status.st_uid;
    named.written_unix_s = found->status.st_mtime;
    if (!roots_of_thread(&live->roots, mapping->tid, &named.root_fd))
        named.root_fd = found->root_fd;
    id = add(live, named);
    stamp_of(live, id)->written_at = found->status.st_mtim;
    stamp_of(live, id)->inode = found->status.st_ino;
    id_map_set(&live->by_key, key, id);
    return id;
}

static bool starts_like_elf(int fd)
{
    char magic[SELFMAG];
    return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static uint32_t module_of_found(struct live_code *live, const struct mapping_event *mapping,
                                const char *path, const struct found_file *found)
{
    const struct stat *status = &found->status;
    const uint32_t key = key_of(live, "stamp %jx %jx %jd.%ld %s", (uintmax_t)status->st_dev,
                                (uintmax_t)status->st_ino, (intmax_t)status->st_ctim.tv_sec,
                                status->st_ctim.tv_nsec, path);
    uint32_t id = intact_module(live, key);
    if (id)
        return id;
    AUTO_CLOSE int fd = mapped_file_open(found);
    if (fd < 0)
        return module_without_file(live, MODULE_ELF, path, strerror(errno));
    if (status->st_size >= SELFMAG && !starts_like_elf(fd))
        return GENERATED_CODE;
    struct named_module named = named_module_of_ours(MODULE_ELF, path);
    AUTO_ERROR struct error *error = elf_file_open(fd, path, &named.file);
    if (error)
        return module_without_file(live, MODULE_ELF, path, error->message);
    id = module_of_image(live, mapping, found, named);
    id_map_set(&live->by_key, key, id);
    return id;
}

/* 0 if the process's memory does not tell what it is either. A JIT may map one memfd many times. */
static uint32_t module_of_lost(struct live_code *live, const struct mapping_event *mapping,
                               const char *path)
{
    const uint32_t key = key_of(live, "lost %u %x:%x %" PRIx64 " %s", mapping->pid,
                                mapping->device_major, mapping->device_minor, mapping->inode, path);
    struct named_module named = named_module_of_ours(MODULE_ELF, path);
    if (!id_map_get(&live->by_key, key))
        named.file = lost_file_recover(mapping, path);
    if (!named.file) {
        id_map_set(&live->by_key, key, GENERATED_CODE);
        return 0;
    }
    const struct found_file nowhere = {.path_fd = -1, .root_fd = -1, .status.st_uid = getuid()};
    return module_of_image(live, mapping, &nowhere, named);
}

static uint32_t module_of_file(struct live_code *live, const struct mapping_event *mapping,
                               const char *path)
{
    const struct found_file found = mapped_file_find(mapping, path, &live->roots);
    AUTO_CLOSE int path_fd = found.path_fd;
    /* An inode that we have mapped cannot be reused, so this finds a file that has no name left. */
    const uint32_t key = key_of(live, "inode %x:%x %" PRIx64 " %s", mapping->device_major,
                                mapping->device_minor, mapping->inode, path);
    if (path_fd >= 0) {
        const uint32_t id = module_of_found(live, mapping, path, &found);
        if (id != GENERATED_CODE && file_of(live, id) &&
            stamp_of(live, id)->inode == found.status.st_ino)
            id_map_set(&live->by_key, key, id);
        return id;
    }
    const uint32_t id = intact_module(live, key);
    if (id && !mapping_predates(mapping, stamp_of(live, id)->written_at))
        return id;
    const uint32_t recovered = found.was_rewritten ? 0 : module_of_lost(live, mapping, path);
    if (recovered)
        return recovered;
    if (string_starts_with(path, "/memfd:"))
        return GENERATED_CODE;
    return module_without_file(live, MODULE_ELF, path, found.problem);
}

static uint32_t module_of_mapping(void *context, const struct mapping_event *mapping)
{
    struct live_code *live = context;
    if (mapping_is_anonymous(mapping->path))
        return GENERATED_CODE;
    if (string_equal(mapping->path, "[vdso]"))
        return vdso_module(live, mapping);
    if (mapping->path[0] != '/')
        return builder_unknown_module(live->builder);
    AUTO_FREE char *path = string_copy(mapping->path);
    if (string_ends_with(path, DELETED_SUFFIX))
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
    return module_of_file(live, mapping, path);
}

struct tracker *live_code_create_tracker(struct live_code *live, enum call_graph call_graph)
{
    AUTO_FREE char *limit = file_read_text("/proc/sys/kernel/perf_event_max_stack");
    const struct tracker_options options = {
        .finder = {.context = live,
                   .module_of_mapping = module_of_mapping,
                   .kernel_module = kernel_module,
                   .generated_module = generated_module,
                   .thread_name = proc_thread_name,
                   .list_threads = list_threads,
                   .each_mapping = proc_each_mapping,
                   .read_memory = proc_read_memory},
        .call_graph = call_graph,
        .arch = HOST_ARCH,
        .registers = HOST_ARCH->sample_layout,
        .chain_limit = limit ? (uint32_t)strtoul(limit, NULL, 10) : PERF_MAX_STACK_DEPTH,
    };
    return tracker_create(live->builder, &options);
}

uint32_t live_code_module_of_path(struct live_code *live, const char *path)
{
    AUTO_CLOSE int path_fd = open(path, O_PATH | O_CLOEXEC);
    struct found_file found = {.path_fd = path_fd, .root_fd = -1};
    if (path_fd < 0 || fstat(path_fd, &found.status) != 0)
        return module_without_file(live, MODULE_ELF, path, strerror(errno));
    const struct mapping_event ours = {.pid = (uint32_t)getpid(), .tid = (uint32_t)getpid()};
    const uint32_t id =
        S_ISREG(found.status.st_mode) ? module_of_found(live, &ours, path, &found) : GENERATED_CODE;
    return id != GENERATED_CODE ? id
                                : module_without_file(live, MODULE_ELF, path, "not an ELF file");
}
