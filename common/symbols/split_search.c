#include "common/symbols/split_search.h"

#include "common/base/file.h"
#include "common/base/text.h"

void split_search_deinit(struct split_search *search)
{
    VECTOR_EACH (file, &search->packages)
        split_file_destroy(*file);
    VECTOR_EACH (file, &search->files)
        split_file_destroy(*file);
    vector_deinit(&search->packages);
    vector_deinit(&search->files);
}

/* `access` is NULL for a path that the user chose. */
static struct split_file *open_split(struct split_search *search, const struct file_access *access,
                                     const char *path)
{
    AUTO_CLOSE int fd =
        access && path[0] == '/' ? target_file_open(*access, path) : file_open_regular(path);
    if (fd < 0)
        return NULL;
    CLEANUP(elf_file_destroyp) struct elf_file *file = NULL;
    struct split_file *split = NULL;
    AUTO_ERROR struct error *error = elf_file_open(fd, path, &file);
    if (!error)
        error = split_file_create(file, &split);
    if (error)
        search_log_add(&search->binary->log, path, error->message);
    return split;
}

/* Takes the path. */
static void add_package(struct split_search *search, const struct file_access *access, char *path)
{
    struct split_file *package = open_split(search, access, path);
    if (package)
        vector_push(&search->packages, package);
    free(path);
}

static const string_vector *given_paths(const struct split_search *search)
{
    static const string_vector none = {0};
    return search->binary->places->paths ?: &none;
}

static void find_packages(struct split_search *search)
{
    const struct binary *binary = search->binary;
    const char *path = binary->request.path;
    search->has_packages = true;
    add_package(search, &binary->request.access, string_format("%s.dwp", path));
    if (!string_equal(binary->debug->name, path))
        add_package(search, &binary->request.access, string_format("%s.dwp", binary->debug->name));
    VECTOR_EACH (place, given_paths(search))
        add_package(search, NULL,
                    string_ends_with(*place, ".dwp")
                        ? string_copy(*place)
                        : string_format("%s/%s.dwp", *place, path_basename(path)));
}

struct wanted_unit {
    const char *path;
    uint64_t id;
    struct split_unit *found;
};

static bool try_file(struct split_search *search, const struct file_access *access,
                     const char *path, struct wanted_unit wanted)
{
    struct split_file *file = open_split(search, access, path);
    if (file && split_file_unit(file, wanted.id, wanted.found)) {
        vector_push(&search->files, file);
        return true;
    }
    if (file)
        search_log_add(&search->binary->log, path, "is from another build");
    split_file_destroy(file);
    return false;
}

/* A tree may have moved, so each ending of the path is tried, from the longest. */
static bool try_under(struct split_search *search, const struct file_access *access,
                      const char *directory, struct wanted_unit wanted)
{
    for (const char *ending = wanted.path; ending; ending = strchr(ending, '/')) {
        ending += *ending == '/';
        AUTO_FREE char *path = string_format("%s/%s", directory, ending);
        if (try_file(search, access, path, wanted))
            return true;
    }
    return false;
}

/* A relative path starts at the top of the build, which a binary usually lies somewhere under. */
static bool try_around(struct split_search *search, const char *binary, struct wanted_unit wanted)
{
    AUTO_FREE char *directory = string_format("%s%s", binary[0] == '/' ? "" : "./", binary);
    for (char *slash; (slash = strrchr(directory, '/'));) {
        *slash = '\0';
        if (try_under(search, &search->binary->request.access, directory, wanted))
            return true;
    }
    return false;
}

bool split_search_unit(struct split_search *search, const char *path, uint64_t unit_id,
                       struct split_unit *unit)
{
    const struct binary *binary = search->binary;
    const struct wanted_unit wanted = {path, unit_id, unit};
    if (!search->has_packages)
        find_packages(search);
    VECTOR_EACH (package, &search->packages)
        if (split_file_unit(*package, unit_id, unit))
            return true;
    if (path[0] == '/' && try_file(search, &binary->request.access, path, wanted))
        return true;
    VECTOR_EACH (place, given_paths(search))
        if (string_ends_with(*place, ".dwo") ? try_file(search, NULL, *place, wanted)
                                             : try_under(search, NULL, *place, wanted))
            return true;
    return try_around(search, binary->request.path, wanted) ||
           (!string_equal(binary->debug->name, binary->request.path) &&
            try_around(search, binary->debug->name, wanted));
}
