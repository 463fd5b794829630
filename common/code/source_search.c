#include "common/code/source_search.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/code/java_sources.h"

#include <sys/stat.h>

#define SOURCE_LIMIT_BYTES (64 * MIB)

struct search {
    const struct profile *profile;
    const struct source_file *file;
    const struct source_options *options;
    struct arena *arena;
    struct source best;
    struct buffer contents; /* of the best */
};

/* What a file is worth, by how it was come upon, unless its hash matches. */
struct standing {
    enum source_status without_hash;
    enum source_status with_other_hash;
};

/* The files of /proc claim to be regular, but have no size; reading some of them has effects. */
static bool read_source(const char *path, struct buffer *contents)
{
    struct stat status;
    if (stat(path, &status) != 0 || status.st_size <= 0 ||
        (uint64_t)status.st_size > SOURCE_LIMIT_BYTES)
        return false;
    AUTO_CLOSE int fd = file_open_regular(path);
    if (fd < 0)
        return false;
    AUTO_ERROR struct error *error = fd_read_all(fd, path, SOURCE_LIMIT_BYTES, contents);
    return !error;
}

static bool is_another_recorded_file(const struct search *search, struct bytes contents)
{
    const char *name = path_basename(search->file->path);
    VECTOR_EACH (other, &search->profile->files)
        if (other->hash.size && !string_equal(other->path, search->file->path) &&
            string_equal(path_basename(other->path), name) &&
            source_text_matches(contents, other->hash))
            return true;
    return false;
}

static void consider(struct search *search, const char *path, struct standing standing)
{
    AUTO_BUFFER struct buffer contents = {0};
    if (search->best.status == SOURCE_VERIFIED || !read_source(path, &contents))
        return;
    if (source_is_named_by_package(search->file->path) &&
        !source_declares_package(buffer_bytes(&contents), search->file->path))
        return;
    enum source_status status = standing.without_hash;
    if (search->file->hash.size)
        status = source_text_matches(buffer_bytes(&contents), search->file->hash)
                     ? SOURCE_VERIFIED
                     : standing.with_other_hash;
    if (status <= search->best.status ||
        (status != SOURCE_VERIFIED && is_another_recorded_file(search, buffer_bytes(&contents))))
        return;
    search->best = (struct source){status, arena_string(search->arena, path)};
    buffer_deinit(&search->contents);
    search->contents = contents;
    contents = (struct buffer){0};
}

/* Neither ".." in a recorded path nor a symbolic link may lead out. */
static bool lies_under(const char *path, const char *directory)
{
    AUTO_FREE char *real_path = realpath(path, NULL);
    AUTO_FREE char *real_directory = real_path ? realpath(directory, NULL) : NULL;
    if (!real_directory || !string_starts_with(real_path, real_directory))
        return false;
    return real_path[strlen(real_directory)] == '/' || string_equal(real_directory, "/");
}

static struct standing standing_anywhere(const struct search *search)
{
    return (struct standing){search->options->strict ? SOURCE_WITHHELD : SOURCE_UNVERIFIED,
                             SOURCE_CHANGED};
}

/* A tree may have moved by any number of levels: try each tail of the path, the longest first. */
static void search_directory(struct search *search, const char *directory, bool given)
{
    for (const char *tail = search->file->path; tail; tail = strchr(tail, '/')) {
        tail += strspn(tail, "/");
        AUTO_FREE char *path = string_format("%s/%s", directory, tail);
        if (!given)
            consider(search, path, (struct standing){SOURCE_MISSING, SOURCE_MISSING});
        else if (lies_under(path, directory))
            consider(search, path, (struct standing){SOURCE_UNVERIFIED, SOURCE_CHANGED});
        else
            consider(search, path, standing_anywhere(search));
    }
}

static void search_by_package(struct search *search, const char *directory)
{
    AUTO_VECTOR string_vector found = {0};
    if (search->best.status < SOURCE_UNVERIFIED && source_is_named_by_package(search->file->path))
        source_find_namesakes(directory, search->file->path, search->arena, &found);
    VECTOR_EACH (path, &found)
        if (lies_under(*path, directory))
            consider(search, *path, (struct standing){SOURCE_UNVERIFIED, SOURCE_CHANGED});
}

static bool is_recorded_name(const struct profile *profile, const char *name)
{
    VECTOR_EACH (file, &profile->files)
        if (file->path && string_equal(path_basename(file->path), name))
            return true;
    return false;
}

static void search_given_path(struct search *search, const char *path, bool principal)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        search_directory(search, path, true);
        search_by_package(search, path);
        return;
    }
    const char *name = path_basename(path);
    const bool meant = string_equal(name, path_basename(search->file->path)) ||
                       (principal && !is_recorded_name(search->profile, name));
    consider(search, path,
             meant ? (struct standing){SOURCE_UNVERIFIED, SOURCE_FORCED}
                   : (struct standing){SOURCE_MISSING, SOURCE_MISSING});
}

static void search_prefix_map(struct search *search, const char *map)
{
    const char *equals = strchr(map, '=');
    if (!equals || strncmp(search->file->path, map, (size_t)(equals - map)) != 0)
        return;
    const char *rest = search->file->path + (equals - map);
    if (*rest && *rest != '/' && equals > map && equals[-1] != '/')
        return;
    AUTO_FREE char *path =
        string_format("%s%s%s", equals + 1, *rest && *rest != '/' ? "/" : "", rest);
    consider(search, path, standing_anywhere(search));
}

struct source source_find(const struct profile *profile, const struct source_file *file,
                          bool principal, const struct source_options *options, struct arena *arena)
{
    if (!file->path)
        return (struct source){SOURCE_MISSING};
    if (file->text.size)
        return (struct source){SOURCE_EMBEDDED, .text = source_text_decode(file->text, arena)};

    struct search search = {profile, file, options, arena};
    VECTOR_EACH (path, &profile->options->source_paths)
        search_given_path(&search, *path, principal);
    VECTOR_EACH (map, &options->prefix_maps)
        search_prefix_map(&search, *map);
    consider(&search, file->path, standing_anywhere(&search));
    if (file->hash.size)
        search_directory(&search, ".", false);

    if (search.best.status >= SOURCE_FORCED)
        search.best.text = source_text_decode(buffer_bytes(&search.contents), arena);
    buffer_deinit(&search.contents);
    return search.best;
}

const char *source_status_name(enum source_status status)
{
    static const char *const names[] = {
        [SOURCE_MISSING] = "missing",       [SOURCE_WITHHELD] = "withheld",
        [SOURCE_CHANGED] = "changed",       [SOURCE_FORCED] = "changed",
        [SOURCE_UNVERIFIED] = "unverified", [SOURCE_VERIFIED] = "verified",
        [SOURCE_EMBEDDED] = "embedded",
    };
    return names[status];
}
