/* Numbers source files, and hashes or embeds those that the target's user could read. */
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/format/source_hash.h"
#include "common/naming/catalog.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#define HASHED_LIMIT_BYTES (32 * MIB)
#define EMBEDDED_LIMIT_BYTES (10 * MIB)

/* The longest ending of the path that the directory holds. A place may also be the file itself. */
static int open_under(const char *place, const char *path, uint32_t uid, bool by_name_alone)
{
    AUTO_CLOSE int directory = open(place, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return string_equal(path_basename(place), path_basename(path)) ? file_open_regular(place)
                                                                       : -1;
    for (const char *ending = path; ending; ending = strchr(ending + 1, '/')) {
        if (!by_name_alone && !strchr(ending + 1, '/'))
            break;
        const int fd = target_file_open((struct file_access){directory, uid}, ending);
        /* A Java file's directories are its package, and without them it is another class. */
        if (fd >= 0 || string_ends_with(path, ".java"))
            return fd;
    }
    return -1;
}

static int open_in_given_places(const struct catalog *catalog, const struct catalog_module *module,
                                const char *path)
{
    /* A system library's "util.c" is not the one that happens to lie in the user's directory. */
    const bool by_name_alone = !string_starts_with(module->lines_from ?: "", SYSTEM_DEBUG "/");
    VECTOR_EACH (place, &catalog->options->source_paths) {
        const int fd = open_under(*place, path, module_access(module).uid, by_name_alone);
        if (fd >= 0)
            return fd;
    }
    return -1;
}

static void write_file(struct catalog *catalog, uint32_t id, const char *path, int fd)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_ERROR struct error *error =
        fd < 0 ? NULL : fd_read_all(fd, path, HASHED_LIMIT_BYTES, &text);
    const bool was_read = fd >= 0 && !error;
    uint8_t hash[SOURCE_HASH_BYTES];
    if (was_read)
        source_hash(buffer_bytes(&text), hash);
    writer_add(catalog->writer, &source_file_schema,
               &(struct source_file_record){id, path, {hash, was_read ? sizeof(hash) : 0}});
    if (was_read && text.size &&
        text.size <= MIN(EMBEDDED_LIMIT_BYTES, catalog->source_room_bytes)) {
        catalog->source_room_bytes -= text.size;
        writer_add(catalog->writer, &source_text_schema,
                   &(struct source_text_record){id, buffer_bytes(&text)});
    }
}

/* The line tables then describe another text. A system header's upgrade is not worth a warning. */
static void note_if_edited(struct catalog *catalog, const struct catalog_module *module,
                           const char *path, int fd)
{
    const int64_t built_unix_s = module->named.written_unix_s;
    struct stat status;
    if (fd < 0 || !built_unix_s || catalog->saw_edited_source ||
        string_starts_with(path, "/usr/") || fstat(fd, &status) != 0 ||
        status.st_mtime <= built_unix_s)
        return;
    catalog->saw_edited_source = true;
    catalog_note(catalog, "source-newer-than-binary",
                 "%s was changed after %s was built, so costs may show on the wrong lines. "
                 "Rebuild, and record again",
                 path, path_basename(module->named.path));
}

static void add_file(struct catalog *catalog, const struct catalog_module *module, uint32_t id,
                     const char *tidy, const char *spelled)
{
    const char *path = tidy;
    AUTO_CLOSE int fd = -1;
    /* A path in another tool's file is only a claim, and must not vouch for what lies there now. */
    const bool reads = catalog->reads_sources &&
                       !(catalog->options->converts && module->named.kind == MODULE_SYMBOLIC);
    if (reads && tidy[0] == '/') {
        fd = target_file_open(module_access(module), tidy);
        /* After a symbolic link, ".." leads elsewhere than the text says. */
        if (fd < 0 && strstr(spelled, "/../") && strlen(spelled) < PATH_MAX) {
            fd = target_file_open(module_access(module), spelled);
            path = fd < 0 ? tidy : spelled;
        }
        note_if_edited(catalog, module, path, fd);
    }
    if (reads && fd < 0 && *tidy)
        fd = open_in_given_places(catalog, module, tidy);
    write_file(catalog, id, path, fd);
}

/* The slot for the path's id, 0 at first. The same path in two containers is two files. */
static size_t slot_of(struct catalog *catalog, int root_fd, const char *path)
{
    const uint64_t key[] = {hash_bytes(path, strlen(path)), (uint64_t)root_fd};
    const uint32_t number = interner_add(&catalog->file_keys, key, sizeof(key));
    vector_resize(&catalog->file_ids, catalog->file_keys.keys.count);
    return number - 1;
}

uint32_t catalog_file(struct catalog *catalog, const struct catalog_module *module,
                      const char *path)
{
    if (!path)
        return 0;
    const int root_fd = module_access(module).root_fd;
    const size_t slot = slot_of(catalog, root_fd, path);
    if (catalog->file_ids.items[slot])
        return catalog->file_ids.items[slot];
    AUTO_FREE char *tidy = path_tidy(path);
    const size_t tidy_slot = slot_of(catalog, root_fd, tidy);
    uint32_t *ids = catalog->file_ids.items;
    if (!ids[tidy_slot]) {
        ids[tidy_slot] = ++catalog->last_file_id;
        add_file(catalog, module, ids[tidy_slot], tidy, path);
    }
    return ids[slot] = ids[tidy_slot];
}

void catalog_seed_file(struct catalog *catalog, const struct source_file_record *record)
{
    const size_t slot = slot_of(catalog, -1, record->path);
    catalog->file_ids.items[slot] = record->id;
    catalog->last_file_id = MAX(catalog->last_file_id, record->id);
}
