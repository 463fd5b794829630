#include "common/stacks/modules.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/stacks/mapped_file.h"
#include "common/stacks/own_vdso.h"
#include "common/stacks/proc_text.h"
#include "common/symbols/elf_file.h"
#include "common/symbols/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define DELETED_SUFFIX " (deleted)"

void modules_deinit(struct modules *modules)
{
    VECTOR_EACH (module, &modules->all)
        if (module->file)
            elf_file_destroy(module->file);
    vector_deinit(&modules->all);
    interner_deinit(&modules->keys);
    id_map_deinit(&modules->by_key);
    roots_deinit(&modules->roots);
}

static struct named_module our_module(enum module_kind kind, const char *path)
{
    return (struct named_module){.kind = kind, .path = path, .root_fd = -1, .owner_uid = geteuid()};
}

static bool is_go(const struct elf_file *file)
{
    return file &&
           (elf_file_section(file, ".go.buildinfo") || elf_file_section(file, ".gopclntab"));
}

/* Takes the file over. */
static uint32_t add(struct modules *modules, struct named_module named, struct bytes build_id)
{
    vector_push(&modules->all, (struct tracked_module){named.kind, named.file, is_go(named.file)});
    named.id = (uint32_t)modules->all.count;
    writer_add(modules->writer, &module_schema,
               &(struct module_record){named.id, named.kind, named.path,
                                       named.file ? named.file->build_id : build_id});
    namer_add_module(modules->namer, &named);
    return named.id;
}

PRINTF_LIKE(2) static uint32_t key_of(struct modules *modules, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = string_vformat(format, arguments);
    va_end(arguments);
    return interner_add(&modules->keys, text, strlen(text));
}

uint32_t modules_kernel(struct modules *modules)
{
    if (!modules->kernel) {
        AUTO_BUFFER struct buffer build_id = {0};
        kernel_build_id(&build_id);
        modules->kernel =
            add(modules, our_module(MODULE_KERNEL, "[kernel]"), buffer_bytes(&build_id));
    }
    return modules->kernel;
}

uint32_t modules_unknown(struct modules *modules)
{
    if (!modules->unknown)
        modules->unknown = add(modules, our_module(MODULE_UNKNOWN, "[unknown]"), (struct bytes){0});
    return modules->unknown;
}

uint32_t modules_add_generated(struct modules *modules, uint32_t pid, uint32_t tid)
{
    struct named_module named = our_module(MODULE_JIT, "[jit]");
    struct proc_status status;
    named.pid = named.inner_pid = pid;
    if (proc_read_status(tid, &status) || proc_read_status(tid = pid, &status)) {
        named.owner_uid = status.uid;
        /* Outside its root, the inner pid would lead to some other process's map. */
        if (roots_of_thread(&modules->roots, tid, &named.root_fd))
            named.inner_pid = status.inner_pid;
    }
    return add(modules, named, (struct bytes){0});
}

static uint32_t module_without_file(struct modules *modules, enum module_kind kind,
                                    const char *path, const char *problem)
{
    const uint32_t key = key_of(modules, "missing %s: %s", path, problem);
    struct named_module named = our_module(kind, path);
    named.problem = problem;
    if (!id_map_get(&modules->by_key, key))
        id_map_set(&modules->by_key, key, add(modules, named, (struct bytes){0}));
    return id_map_get(&modules->by_key, key);
}

static uint32_t vdso_module(struct modules *modules, const struct mapping_event *mapping)
{
    if (mapping->start <= UINT32_MAX)
        return module_without_file(modules, MODULE_VDSO, "[vdso32]", "it is a 32-bit process's");
    if (!modules->vdso) {
        struct named_module named = our_module(MODULE_VDSO, "[vdso]");
        AUTO_ERROR struct error *error = own_vdso_open(&named.file);
        named.problem = error ? error->message : NULL;
        modules->vdso = add(modules, named, (struct bytes){0});
    }
    return modules->vdso;
}

/* The module under this key, if it has not been overwritten since. */
static uint32_t intact_module(const struct modules *modules, uint32_t key)
{
    const uint32_t id = id_map_get(&modules->by_key, key);
    return id && elf_file_is_intact(modules_get(modules, id)->file) ? id : 0;
}

/* Takes the file over. Containers of one image, and copies of one build, share a module. */
static uint32_t module_of_image(struct modules *modules, const struct mapping_event *mapping,
                                const struct found_file *found, struct named_module named)
{
    AUTO_BUFFER struct buffer build_id = {0};
    buffer_append_hex(&build_id, named.file->build_id);
    const uint32_t key = key_of(modules, "build %s %jd %s", buffer_string(&build_id),
                                (intmax_t)found->status.st_size, named.path);
    uint32_t id = build_id.size ? intact_module(modules, key) : 0;
    if (id) {
        elf_file_destroy(named.file);
        return id;
    }
    struct proc_status status;
    named.owner_uid = proc_read_status(mapping->tid, &status) ? status.uid : found->status.st_uid;
    named.written_unix_s = found->status.st_mtime;
    if (!roots_of_thread(&modules->roots, mapping->tid, &named.root_fd))
        named.root_fd = found->root_fd;
    id = add(modules, named, (struct bytes){0});
    vector_last(&modules->all)->written_at = found->status.st_mtim;
    vector_last(&modules->all)->inode = found->status.st_ino;
    id_map_set(&modules->by_key, key, id);
    return id;
}

static bool starts_like_elf(int fd)
{
    char magic[SELFMAG];
    return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static uint32_t module_of_found(struct modules *modules, const struct mapping_event *mapping,
                                const char *path, const struct found_file *found)
{
    const struct stat *status = &found->status;
    const uint32_t key = key_of(modules, "stamp %jx %jx %jd.%ld %s", (uintmax_t)status->st_dev,
                                (uintmax_t)status->st_ino, (intmax_t)status->st_ctim.tv_sec,
                                status->st_ctim.tv_nsec, path);
    uint32_t id = intact_module(modules, key);
    if (id)
        return id;
    AUTO_CLOSE int fd = mapped_file_open(found);
    if (fd < 0)
        return module_without_file(modules, MODULE_ELF, path, strerror(errno));
    if (status->st_size >= SELFMAG && !starts_like_elf(fd))
        return GENERATED_CODE;
    struct named_module named = our_module(MODULE_ELF, path);
    AUTO_ERROR struct error *error = elf_file_open(fd, path, &named.file);
    if (error)
        return module_without_file(modules, MODULE_ELF, path, error->message);
    id = module_of_image(modules, mapping, found, named);
    id_map_set(&modules->by_key, key, id);
    return id;
}

static uint32_t module_of_file(struct modules *modules, const struct mapping_event *mapping,
                               const char *path)
{
    const struct found_file found = mapped_file_find(mapping, path, &modules->roots);
    AUTO_CLOSE int path_fd = found.path_fd;
    /* An inode that we have mapped cannot be reused, so this finds a file that has no name left. */
    const uint32_t key = key_of(modules, "inode %x:%x %" PRIx64 " %s", mapping->device_major,
                                mapping->device_minor, mapping->inode, path);
    if (path_fd >= 0) {
        const uint32_t id = module_of_found(modules, mapping, path, &found);
        if (id != GENERATED_CODE && modules_get(modules, id)->file &&
            modules_get(modules, id)->inode == found.status.st_ino)
            id_map_set(&modules->by_key, key, id);
        return id;
    }
    const uint32_t id = intact_module(modules, key);
    if (id && !mapping_predates(mapping, modules_get(modules, id)->written_at))
        return id;
    if (string_starts_with(path, "/memfd:"))
        return GENERATED_CODE;
    return module_without_file(modules, MODULE_ELF, path, found.problem);
}

static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"//anon", "/anon_hugepage", "/dev/zero", "/SYSV",
                                           "[anon",  "[heap",          "[stack"};
    for (size_t i = 0; i < ARRAY_COUNT(prefixes); i++)
        if (string_starts_with(path, prefixes[i]))
            return true;
    return !*path;
}

uint32_t modules_of_mapping(struct modules *modules, const struct mapping_event *mapping)
{
    if (is_anonymous(mapping->path))
        return GENERATED_CODE;
    if (string_equal(mapping->path, "[vdso]"))
        return vdso_module(modules, mapping);
    if (mapping->path[0] != '/')
        return modules_unknown(modules);
    AUTO_FREE char *path = string_copy(mapping->path);
    if (string_ends_with(path, DELETED_SUFFIX))
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
    return module_of_file(modules, mapping, path);
}

uint32_t modules_of_path(struct modules *modules, const char *path)
{
    AUTO_CLOSE int path_fd = open(path, O_PATH | O_CLOEXEC);
    struct found_file found = {.path_fd = path_fd, .root_fd = -1};
    if (path_fd < 0 || fstat(path_fd, &found.status) != 0)
        return module_without_file(modules, MODULE_ELF, path, strerror(errno));
    const struct mapping_event ours = {.pid = (uint32_t)getpid(), .tid = (uint32_t)getpid()};
    const uint32_t id = S_ISREG(found.status.st_mode)
                            ? module_of_found(modules, &ours, path, &found)
                            : GENERATED_CODE;
    return id != GENERATED_CODE ? id
                                : module_without_file(modules, MODULE_ELF, path, "not an ELF file");
}
