#include "common/profile/directory.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/format/series_name.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

bool path_is_directory(const char *path)
{
    struct stat status;
    return !string_equal(path, "-") && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

struct error *directory_list_files(const char *path, struct arena *arena, string_vector *files)
{
    AUTO_FREE struct dirent **entries = NULL;
    const int count = scandir(path, &entries, is_visible, versionsort);
    if (count < 0)
        return error_system(errno, "cannot read the directory %s", path);
    for (int i = 0; i < count; i++) {
        const char *file = arena_format(arena, "%s%s%s", path,
                                        string_ends_with(path, "/") ? "" : "/", entries[i]->d_name);
        struct stat status;
        /* Opening what cannot be looked at will say why. */
        if (stat(file, &status) != 0 || S_ISREG(status.st_mode))
            vector_push(files, file);
        free(entries[i]);
    }
    return NULL;
}

/* An unfinished one ends where it was last written, or copied. */
bool file_named_span(const char *path, struct time_window *span)
{
    struct series_name name;
    if (!series_name_parse(path_basename(path), &name))
        return false;
    *span = (struct time_window){name.start_unix_ns, series_name_latest_ns(&name)};
    struct stat status;
    if (!name.length_s && stat(path, &status) == 0)
        span->to_ns = MAX((uint64_t)status.st_mtime * NS_PER_S, span->from_ns) + 2 * NS_PER_S;
    return true;
}
