#include "common/import/perf/modules.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/import/conversion/binaries.h"
#include "common/symbols/own_vdso.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define DELETED_SUFFIX " (deleted)"
#define BINARY_LIMIT 16384
#define NOTED_NAME_LIMIT 5

void perf_modules_deinit(struct perf_modules *modules)
{
    interner_deinit(&modules->keys);
    vector_deinit(&modules->by_key);
    vector_deinit(&modules->loadable);
    vector_deinit(&modules->found_by_path);
    arena_deinit(&modules->arena);
}

static uint32_t kernel_module(void *context)
{
    const struct perf_modules *modules = context;
    if (modules->survey->kernel_is_assumed)
        conversion_note(
            modules->conversion, "symbols-unverified",
            "the file has no build id for the kernel. It was taken for the running one, "
            "as host, release and load address are the same");
    struct named_module named = named_module_of_ours(MODULE_KERNEL, "[kernel]");
    named.kernel = &modules->survey->kernel;
    return builder_add_module(modules->conversion->builder, named, named.kernel->build_id);
}

static uint32_t loadable_module(void *context, uint64_t address)
{
    struct perf_modules *modules = context;
    const struct recorded_kernel *kernel = &modules->survey->kernel;
    /* A precise event's address can be from before the thread entered the kernel. */
    if (kernel->reference_address >> 63 && !(address >> 63))
        return builder_unknown_module(modules->conversion->builder);
    const struct loaded_module *loaded = recorded_kernel_module_at(kernel, address);
    if (!loaded)
        return 0;
    vector_resize(&modules->loadable, kernel->modules.count);
    uint32_t *id = &modules->loadable.items[loaded - kernel->modules.items];
    if (!*id) {
        struct named_module named = named_module_of_ours(MODULE_KERNEL, loaded->name);
        named.kernel = kernel;
        *id = builder_add_module(modules->conversion->builder, named, loaded->build_id);
    }
    return *id;
}

/*
 * A file that a runtime wrote at that path; or NULL. Anybody can leave one in /tmp, and on another
 * machine the pid in its name is another process's.
 */
static const char *find_written(struct perf_modules *modules, const char *own, const char **problem)
{
    struct stat status;
    VECTOR_EACH (place, &modules->conversion->naming.symbol_paths) {
        const char *path = string_equal(path_basename(*place), path_basename(own))
                               ? *place
                               : arena_format(&modules->arena, "%s/%s", *place, path_basename(own));
        if (stat(path, &status) == 0)
            return path;
    }
    const char *cause = !perf_facts_are_of_this_host(&modules->survey->facts)
                            ? "is not the recording machine's"
                        : lstat(own, &status) != 0                    ? "does not exist"
                        : status.st_uid && status.st_uid != geteuid() ? "belongs to another user"
                                                                      : NULL;
    if (cause)
        *problem = arena_format(&modules->arena, "%s %s; --symbols can give it", own, cause);
    return cause ? NULL : own;
}

static const char *find_dump(void *context, const char *path)
{
    struct perf_modules *modules = context;
    const char *problem = NULL;
    const char *found = find_written(modules, path, &problem);
    if (!found) {
        conversion_note(modules->conversion, "jit-dump-unreadable", "%s", problem);
        return NULL;
    }
    AUTO_FREE char *absolute = realpath(found, NULL);
    return absolute ? arena_string(&modules->arena, absolute) : NULL;
}

static uint32_t generated_module(void *context, uint32_t pid, UNUSED uint32_t tid)
{
    struct perf_modules *modules = context;
    struct named_module named = named_module_of_ours(MODULE_JIT, "[jit]");
    named.pid = named.inner_pid = pid;
    named.found_path = find_written(
        modules, arena_format(&modules->arena, "/tmp/perf-%" PRIu32 ".map", pid), &named.problem);
    return builder_add_module(modules->conversion->builder, named, (struct bytes){0});
}

/* Ours is the one that was profiled if it has the same build id, or comes with the same kernel. */
static struct named_module find_vdso(struct perf_modules *modules,
                                     const struct foreign_mapping *mapping)
{
    const struct bytes id = mapping->build_id;
    struct named_module named = named_module_of_ours(MODULE_VDSO, mapping->path);
    AUTO_ERROR struct error *error = own_vdso_open(&named.file);
    if (!error && (id.size ? bytes_equal(id, named.file->build_id)
                           : string_equal(mapping->path, "[vdso]") &&
                                 recorded_kernel_is_running(&modules->survey->kernel)))
        return named;
    elf_file_destroy(named.file);
    const struct file_request request = {
        .wanted = WANT_CODE, .path = mapping->path, .build_id = id, .access = OWN_FILES};
    CLEANUP(search_log_deinit) struct search_log log = {0};
    named.file = id.size ? file_search(&modules->conversion->places, &request, &log) : NULL;
    if (!named.file)
        named.problem = id.size ? "it is not this kernel's, nor in perf's cache or under --symbols"
                                : "the file has no build id for it or for its kernel";
    return named;
}

static uint32_t add_binary(struct perf_modules *modules, const struct foreign_mapping *mapping,
                           bool is_ambiguous)
{
    struct named_module named = named_module_of_ours(MODULE_ELF, mapping->path);
    if (is_ambiguous)
        named.problem = "several builds had this path. Record with --buildid-mmap";
    else if (string_starts_with(mapping->path, "[vdso"))
        named = find_vdso(modules, mapping);
    else
        named = foreign_module_find(modules->conversion, mapping, false, &modules->arena);
    const uint32_t id = builder_add_module(modules->conversion->builder, named, mapping->build_id);
    if (named.kind == MODULE_ELF && named.file && !mapping->build_id.size)
        vector_push(&modules->found_by_path, id);
    return id;
}

/* Without a build id, the inode at least tells a file from its successor. */
static uint32_t key_of(struct perf_modules *modules, const struct foreign_mapping *mapping,
                       uint64_t inode)
{
    AUTO_BUFFER struct buffer key = {0};
    buffer_append_hex(&key, mapping->build_id);
    buffer_printf(&key, " %" PRIx64 " %s", mapping->build_id.size ? 0 : inode, mapping->path);
    return modules->by_key.count < BINARY_LIMIT ? interner_add(&modules->keys, key.data, key.size)
                                                : interner_find(&modules->keys, key.data, key.size);
}

static uint32_t module_of_mapping(void *context, const struct mapping_event *event)
{
    struct perf_modules *modules = context;
    const bool is_vdso = string_equal(event->path, "[vdso]");
    const char *spelled = is_vdso && event->start <= UINT32_MAX ? "[vdso32]" : event->path;
    const struct listed_build build = event->build_id.size
                                          ? (struct listed_build){event->build_id}
                                          : perf_facts_build(&modules->survey->facts, spelled);
    if (mapping_is_anonymous(spelled) || (string_starts_with(spelled, "/memfd:") && !build.id.size))
        return GENERATED_CODE;
    AUTO_FREE char *path = string_copy(spelled);
    if (string_ends_with(path, DELETED_SUFFIX))
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
    const struct foreign_mapping mapping = {.start = event->start,
                                            .end = event->start + event->size,
                                            .file_offset = event->file_offset,
                                            .path = path,
                                            .build_id = build.id};
    const uint32_t number = key_of(modules, &mapping, event->inode);
    if (!number)
        return builder_unknown_module(modules->conversion->builder);
    if (number > modules->by_key.count)
        vector_push(&modules->by_key, add_binary(modules, &mapping, build.is_ambiguous));
    return modules->by_key.items[number - 1];
}

struct code_finder perf_modules_finder(struct perf_modules *modules)
{
    return (struct code_finder){.context = modules,
                                .module_of_mapping = module_of_mapping,
                                .kernel_module = kernel_module,
                                .generated_module = generated_module,
                                .loadable_module = loadable_module,
                                .find_dump = find_dump};
}

void perf_modules_note_unverified(const struct perf_modules *modules)
{
    const struct builder *builder = modules->conversion->builder;
    AUTO_BUFFER struct buffer names = {0};
    size_t count = 0;
    VECTOR_EACH (id, &modules->found_by_path)
        if (builder_module_has_frames(builder, *id) && count++ < NOTED_NAME_LIMIT)
            buffer_printf(&names, "%s%s", names.size ? ", " : "",
                          path_basename(builder_module(builder, *id)->path));
    if (count > NOTED_NAME_LIMIT)
        buffer_printf(&names, " and %zu more", count - NOTED_NAME_LIMIT);
    if (count)
        conversion_note(modules->conversion, "symbols-unverified",
                        "the file has no build id for %s, so names rest on the path, and are wrong "
                        "if another build is there now. Record with 'perf record --buildid-mmap'",
                        buffer_string(&names));
}
