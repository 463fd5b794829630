#include "record/locks/exact/exact_launch.h"

#include "common/base/file.h"
#include "common/base/subprocess.h"
#include "common/base/text.h"
#include "common/symbols/elf_file.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define LIBRARY_NAME "libkrecord-locks.so"
#define STRING_TABLE_LIMIT_BYTES (64 * MIB)

struct error *exact_find_library(char **path)
{
    AUTO_FREE char *directory = realpath("/proc/self/exe", NULL);
    if (!directory)
        return error_system(errno, "cannot find " LIBRARY_NAME ": /proc/self/exe");
    *strrchr(directory, '/') = '\0';
    static const char *const places[] = {"", "/../lib/kprof"};
    for (size_t i = 0; i < ARRAY_COUNT(places); i++) {
        AUTO_FREE char *candidate = string_format("%s%s/" LIBRARY_NAME, directory, places[i]);
        *path = realpath(candidate, NULL);
        if (*path)
            return NULL;
    }
    return error_failed("cannot find " LIBRARY_NAME " in %s or %s/../lib/kprof. Copy it there, or "
                        "use --locks=trace.",
                        directory, directory);
}

/* NULL for a script, and for whatever cannot be read. */
static struct elf_file *open_program(const char *command)
{
    AUTO_FREE char *path = strchr(command, '/') ? string_copy(command) : program_find(command);
    struct elf_file *file = NULL;
    AUTO_ERROR struct error *error = path ? elf_file_open_path(path, &file) : NULL;
    return error ? NULL : file;
}

static bool has_interpreter(const struct elf_file *file)
{
    Elf64_Ehdr header;
    if (!elf_file_read_offset(file, 0, &header, sizeof(header)))
        return true;
    for (size_t i = 0; i < header.e_phnum; i++) {
        uint32_t type;
        if (!elf_file_read_offset(file, header.e_phoff + i * header.e_phentsize, &type,
                                  sizeof(type)) ||
            type == PT_INTERP)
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
        return "is a 32-bit program, and the library that counts locks is not";
    if (!has_interpreter(file))
        return "is statically linked, so no library can be preloaded into it";
    return NULL;
}

char *exact_obstacle(const char *command)
{
    CLEANUP(elf_file_destroyp) struct elf_file *file = open_program(command);
    const char *obstacle = file ? find_obstacle(file) : NULL;
    if (!obstacle)
        return NULL;
    return string_format(
        "exact mode cannot count the locks of %s: it %s. Use --locks=trace, as root", command,
        obstacle);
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

struct error *preload_init(struct preload *preload)
{
    *preload = (struct preload){0};
    TRY(exact_find_library(&preload->library));
    if (strpbrk(preload->library, ":;$"))
        return error_failed("cannot preload %s: the loader takes no path with ':', ';' or '$' in "
                            "it. Install krecord elsewhere, or use --locks=trace.",
                            preload->library);
    return NULL;
}

void preload_deinit(struct preload *preload)
{
    free(preload->library);
    free(preload->obstacle);
    arena_deinit(&preload->arena);
}

static void append_to_variable(struct preload *preload, struct launch_plan *plan, const char *name,
                               const char *value)
{
    const char *old = getenv(name);
    vector_push(&plan->environment, arena_format(&preload->arena, "%s=%s%s%s", name, old ? old : "",
                                                 old && *old ? ":" : "", value));
}

void preload_add_to_plan(struct preload *preload, struct launch_plan *plan)
{
    const char *library = preload->library, *command = plan->arguments.items[0];
    preload->obstacle = exact_obstacle(command);
    if (strchr(library, ' ')) { /* which separates entries in LD_PRELOAD, but not in this */
        const char *name = path_basename(library);
        append_to_variable(preload, plan, "LD_LIBRARY_PATH",
                           arena_copy(&preload->arena, library, (size_t)(name - library)));
        library = name;
    }
    append_to_variable(preload, plan, "LD_PRELOAD", library);
    /* It would refuse to start behind a preloaded library, lest that hide malloc() from it. */
    if (needs_address_sanitizer(command))
        append_to_variable(preload, plan, "ASAN_OPTIONS", "verify_asan_link_order=0");
}
