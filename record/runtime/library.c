#include "record/runtime/library.h"

#include "common/base/file.h"
#include "common/base/subprocess.h"
#include "common/base/text.h"
#include "common/symbols/elf_file.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define STRING_TABLE_LIMIT_BYTES (64 * MIB)

static struct error *find_library(const struct injection_client *client, char **path)
{
    AUTO_FREE char *name = string_format("libkrecord-%s.so", client->name);
    AUTO_FREE char *directory = realpath("/proc/self/exe", NULL);
    if (!directory)
        return error_system(errno, "cannot find %s: /proc/self/exe", name);
    *strrchr(directory, '/') = '\0';
    static const char *const places[] = {"", "/../lib/kprof"};
    for (size_t i = 0; i < ARRAY_COUNT(places); i++) {
        AUTO_FREE char *candidate = string_format("%s%s/%s", directory, places[i], name);
        *path = realpath(candidate, NULL);
        if (*path)
            return NULL;
    }
    return error_failed("cannot find %s in %s or %s/../lib/kprof. Copy it there, or use %s.", name,
                        directory, directory, client->alternative);
}

/* NULL for a script, and for whatever cannot be read. */
static struct elf_file *open_program(const char *command)
{
    AUTO_FREE char *path = strchr(command, '/') ? string_copy(command) : program_find(command);
    struct elf_file *file = NULL;
    AUTO_ERROR struct error *error = path ? elf_file_open_path(path, &file) : NULL;
    return error ? NULL : file;
}

/* False if the program names no loader. The path is empty if it cannot be read. */
static bool read_interpreter(const struct elf_file *file, char path[PATH_MAX])
{
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    memset(path, 0, PATH_MAX);
    if (!elf_file_read_offset(file, 0, &header, sizeof(header)))
        return true;
    for (size_t i = 0; i < header.e_phnum; i++) {
        if (!elf_file_read_offset(file, header.e_phoff + i * header.e_phentsize, &segment,
                                  sizeof(segment)))
            return true;
        if (segment.p_type != PT_INTERP)
            continue;
        if (!elf_file_read_offset(file, segment.p_offset, path,
                                  MIN(segment.p_filesz, PATH_MAX - 1)))
            *path = '\0';
        return true;
    }
    return false;
}

static const char *find_obstacle(const struct elf_file *file)
{
    struct stat status = {0};
    stat(file->name, &status);
    if (status.st_mode & S_ISUID && status.st_uid != getuid())
        return "is setuid, so the loader will not preload a library into it";
    if (status.st_mode & S_ISGID && status.st_gid != getgid())
        return "is setgid, so the loader will not preload a library into it";
    if (getuid() != 0 && getxattr(file->name, "security.capability", NULL, 0) > 0)
        return "has file capabilities, so the loader will not preload a library into it";
    if (!file->is_64_bit)
        return "is a 32-bit program, and krecord's library is not";
    char interpreter[PATH_MAX];
    if (!read_interpreter(file, interpreter))
        return "is statically linked, so no library can be preloaded into it";
    if (strstr(interpreter, "ld-musl"))
        return "uses musl, and krecord's library works only with glibc";
    return NULL;
}

const char *injection_obstacle(const char *command)
{
    CLEANUP(elf_file_destroyp) struct elf_file *file = open_program(command);
    return file ? find_obstacle(file) : NULL;
}

static char *describe_obstacle(const struct injection_client *client, const char *command)
{
    const char *obstacle = injection_obstacle(command);
    if (!obstacle)
        return NULL;
    return string_format("%s cannot count the %s of %s: it %s. Use %s, as root", client->mode,
                         client->counted, command, obstacle, client->alternative);
}

static bool needs_address_sanitizer(const char *command)
{
    static const char name[] = "libasan.so";
    CLEANUP(elf_file_destroyp) struct elf_file *file = open_program(command);
    const struct elf_section *strings = file ? elf_file_section(file, ".dynstr") : NULL;
    if (!strings || strings->size > STRING_TABLE_LIMIT_BYTES)
        return false;
    AUTO_FREE char *text = allocate(strings->size + 1, 1);
    return elf_file_read_offset(file, strings->file_offset, text, strings->size) &&
           memmem(text, strings->size, name, strlen(name));
}

struct error *injected_library_init(struct injected_library *library,
                                    const struct injection_client *client)
{
    *library = (struct injected_library){client};
    TRY(find_library(client, &library->path));
    if (strpbrk(library->path, ":;$"))
        return error_failed("cannot preload %s: the loader takes no path with ':', ';' or '$' in "
                            "it. Install krecord elsewhere, or use %s.",
                            library->path, client->alternative);
    return NULL;
}

void injected_library_deinit(struct injected_library *library)
{
    free(library->path);
    free(library->obstacle);
    arena_deinit(&library->arena);
}

static void append_to_variable(struct injected_library *library, struct launch_plan *plan,
                               const char *name, const char *value)
{
    const char *old = launch_plan_variable(plan, name);
    vector_push(&plan->environment, arena_format(&library->arena, "%s=%s%s%s", name, old ? old : "",
                                                 old && *old ? ":" : "", value));
}

void injected_library_add_to_plan(struct injected_library *library, struct launch_plan *plan)
{
    const char *path = library->path, *command = plan->arguments.items[0];
    library->obstacle = describe_obstacle(library->client, command);
    if (strchr(path, ' ')) { /* which separates entries in LD_PRELOAD, but not in this */
        const char *name = path_basename(path);
        append_to_variable(library, plan, "LD_LIBRARY_PATH",
                           arena_copy(&library->arena, path, (size_t)(name - path)));
        path = name;
    }
    const char *others = launch_plan_variable(plan, "LD_PRELOAD");
    if (library->client->goes_first && others && *others)
        vector_push(&plan->environment,
                    arena_format(&library->arena, "LD_PRELOAD=%s:%s", path, others));
    else
        append_to_variable(library, plan, "LD_PRELOAD", path);
    /* It would refuse to start behind a preloaded library, lest that hide malloc() from it. */
    if (needs_address_sanitizer(command))
        append_to_variable(library, plan, "ASAN_OPTIONS", "verify_asan_link_order=0");
}
