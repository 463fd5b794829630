#include "common/profile/directory.h"

#include "common/base/text.h"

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
