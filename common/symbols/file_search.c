#include "common/symbols/file_search.h"

#include "common/base/cursor.h"
#include "common/base/file.h"
#include "common/base/subprocess.h"
#include "common/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <zlib.h>

#define INDEX_LIMIT_ENTRIES 4000

struct file_search {
    const struct file_request *request;
    struct search_log *log;
    struct arena arena;
    struct interner seen;
    const char *hex_id;    /* empty without a build id */
    const char *directory; /* of the module, with its last slash */
    const char *base;
    const char *link; /* from .gnu_debuglink; or NULL */
    uint32_t link_checksum;
    struct elf_file *found;
    bool done; /* `found` has all that is wanted */
};

#define PATH(...) arena_format(&search->arena, __VA_ARGS__)

void search_places_deinit(struct search_places *places)
{
    interner_deinit(&places->build_ids);
    interner_deinit(&places->index_paths);
    vector_deinit(&places->index);
}

void search_log_deinit(struct search_log *log)
{
    arena_deinit(&log->arena);
    vector_deinit(&log->tried);
}

const char *search_log_add(struct search_log *log, const char *path, const char *reason)
{
    const char *line = arena_format(&log->arena, "%.*s: %s", PATH_MAX, path, reason);
    VECTOR_EACH (earlier, &log->tried)
        if (string_equal(*earlier, line))
            return *earlier;
    vector_push(&log->tried, line);
    return line;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
    return elf_file_section(file, ".debug_info") || elf_file_section(file, ".zdebug_info");
}

bool elf_file_has_code(const struct elf_file *file)
{
    return !file->sections.count || elf_file_section(file, ".text");
}

static uint32_t checksum(const struct elf_file *file)
{
    AUTO_FREE uint8_t *block = allocate(MIB, 1);
    uLong sum = 0;
    for (size_t offset = 0; offset < file->image.size; offset += MIB) {
        const size_t size = MIN(MIB, file->image.size - offset);
        if (elf_file_read_offset(file, offset, block, size))
            sum = crc32(sum, block, (uInt)size);
    }
    return (uint32_t)sum;
}

static bool is_same_build(const struct file_search *search, const struct elf_file *file)
{
    if (search->request->build_id.size)
        return bytes_equal(search->request->build_id, file->build_id);
    if (search->request->binary)
        return search->link && checksum(file) == search->link_checksum;
    return true;
}

/* Takes the file. */
static void consider(struct file_search *search, struct elf_file *file)
{
    const enum wanted_file wanted = search->request->wanted;
    const bool same = is_same_build(search, file);
    search->done =
        same && (wanted == WANT_SHARED_DWARF ||
                 (wanted == WANT_CODE ? elf_file_has_code(file) : elf_file_has_dwarf(file)));
    const bool has_names = same && wanted == WANT_DEBUG && elf_file_section(file, ".symtab");
    if (!same && !search->log->refused && !string_equal(file->name, search->request->path))
        search->log->refused = arena_string(&search->log->arena, file->name);
    if (!search->done)
        search_log_add(search->log, file->name,
                       !same                 ? "is from another build"
                       : wanted == WANT_CODE ? "has no code"
                                             : "has no debug information");
    if (search->done || (has_names && !search->found)) {
        elf_file_destroy(search->found);
        search->found = file;
    } else {
        elf_file_destroy(file);
    }
}

/* `access` is NULL for a path that the user chose. Only a miss at a `notable` path is logged. */
static void try_path(struct file_search *search, const struct file_access *access, const char *path,
                     bool notable)
{
    const char *key = PATH("%d %s", access ? access->root_fd : -1, path);
    if (search->done || interner_find(&search->seen, key, strlen(key)))
        return;
    interner_add(&search->seen, key, strlen(key));
    AUTO_CLOSE int fd = access ? target_file_open(*access, path) : file_open_regular(path);
    if (fd < 0) {
        const bool absent = errno == ENOENT || errno == ENOTDIR;
        if (notable || (!absent && errno != EISDIR))
            search_log_add(search->log, path, absent ? "not found" : strerror(errno));
        return;
    }
    struct elf_file *file = NULL;
    AUTO_ERROR struct error *error = elf_file_open(fd, path, &file);
    if (error)
        search_log_add(search->log, path, "is not a readable ELF file");
    else
        consider(search, file);
}

static void try_build_id_tree(struct file_search *search, const struct file_access *access,
                              const char *tree, bool notable)
{
    if (strlen(search->hex_id) < 4)
        return;
    const char *stem = PATH("%s/%.2s/%s", tree, search->hex_id, search->hex_id + 2);
    try_path(search, access, search->request->wanted == WANT_CODE ? stem : PATH("%s.debug", stem),
             notable);
}

char *perf_cache_directory(void)
{
    const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
    if (chosen && *chosen)
        return string_copy(chosen);
    return home && *home ? string_format("%s/.debug", home) : NULL;
}

/* A build id leads to a directory there; or, before perf 4.8, to the binary itself. */
static void try_perf_cache(struct file_search *search, const char *cache)
{
    static const char *const names[] = {"/elf", "/vdso", "/debug", ""};
    for (size_t i = 0; cache && strlen(search->hex_id) >= 4 && i < ARRAY_COUNT(names); i++) {
        const char *path =
            PATH("%s/.build-id/%.2s/%s%s", cache, search->hex_id, search->hex_id + 2, names[i]);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
            try_path(search, NULL, path, false);
    }
}

static void try_kernel_places(struct file_search *search)
{
    static const char *const patterns[] = {
        SYSTEM_DEBUG "/boot/vmlinux-%s",
        SYSTEM_DEBUG "/lib/modules/%s/vmlinux",
        "/lib/modules/%s/build/vmlinux",
        "/boot/vmlinux-%s",
    };
    for (size_t i = 0; i < ARRAY_COUNT(patterns); i++)
        try_path(search, &OWN_FILES, PATH(patterns[i], search->request->kernel_release), true);
}

static void try_system_places(struct file_search *search)
{
    const struct file_request *request = search->request;
    const struct file_access *access = &request->access;
    if (!request->binary && request->path[0] == '/' && request->build_id.size)
        try_path(search, access, request->path, true);
    if (request->wanted != WANT_CODE) {
        try_build_id_tree(search, access, SYSTEM_DEBUG "/.build-id", true);
        try_build_id_tree(search, &OWN_FILES, SYSTEM_DEBUG "/.build-id", false);
    }
    if (request->kernel_release)
        try_kernel_places(search);
    if (!search->link)
        return;
    if (!string_equal(search->link, search->base))
        try_path(search, access, PATH("%s%s", search->directory, search->link), true);
    try_path(search, access, PATH("%s.debug/%s", search->directory, search->link), true);
    try_path(search, access, PATH(SYSTEM_DEBUG "%s%s", search->directory, search->link), true);
}

static void try_directory(struct file_search *search, const char *top)
{
    const char *names[] = {search->link, PATH("%s.debug", search->base), search->base};
    const char *places[] = {PATH("%s/", top), PATH("%s%s", top, search->directory),
                            PATH("%s%s.debug/", top, search->directory),
                            PATH("%s" SYSTEM_DEBUG "%s", top, search->directory)};
    try_build_id_tree(search, NULL, PATH("%s/.build-id", top), false);
    try_build_id_tree(search, NULL, PATH("%s" SYSTEM_DEBUG "/.build-id", top), false);
    try_build_id_tree(search, NULL, top, false);
    try_perf_cache(search, top);
    for (size_t place = 0; place < ARRAY_COUNT(places); place++)
        for (size_t name = 0; name < ARRAY_COUNT(names); name++)
            if (names[name])
                try_path(search, NULL, PATH("%s%s", places[place], names[name]), false);
}

static void index_file(struct search_places *places, const char *path)
{
    CLEANUP(elf_file_destroyp) struct elf_file *file = NULL;
    AUTO_ERROR struct error *error = elf_file_open_path(path, &file);
    if (!error && file->build_id.size)
        vector_push(&places->index,
                    (struct indexed_file){
                        interner_add(&places->build_ids, file->build_id.data, file->build_id.size),
                        interner_add(&places->index_paths, path, strlen(path))});
}

/* Breadth first and bounded: in a whole sysroot, only files in their usual places are found. */
static void index_path(struct search_places *places, const char *top)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    AUTO_VECTOR string_vector queue = {0};
    vector_push(&queue, top);
    for (size_t i = 0; i < queue.count; i++) {
        const char *path = queue.items[i];
        DIR *directory = opendir(path);
        if (!directory) {
            index_file(places, path);
            continue;
        }
        for (struct dirent *entry;
             queue.count < INDEX_LIMIT_ENTRIES && (entry = readdir(directory));)
            if (entry->d_name[0] != '.' || string_equal(entry->d_name, ".debug"))
                vector_push(&queue, arena_format(&arena, "%s/%s", path, entry->d_name));
        closedir(directory);
    }
}

static void try_index(struct file_search *search, struct search_places *places)
{
    const struct bytes id = search->request->build_id;
    if (search->done || !id.size)
        return;
    for (size_t i = 0; !places->indexed && i < places->paths->count; i++)
        index_path(places, places->paths->items[i]);
    places->indexed = true;
    const uint32_t number = interner_find(&places->build_ids, id.data, id.size);
    VECTOR_EACH (entry, &places->index)
        if (entry->build_id == number)
            try_path(search, NULL, interner_key(&places->index_paths, entry->path), false);
}

static bool is_named_for(struct file_search *search, const char *path)
{
    const char *name = path_basename(path);
    return string_equal(name, search->base) || string_equal(name, PATH("%s.debug", search->base)) ||
           (search->link && string_equal(name, search->link));
}

static void try_given_places(struct file_search *search, struct search_places *places)
{
    if (!places->paths)
        return;
    VECTOR_EACH (path, places->paths) {
        struct stat status;
        if (stat(*path, &status) == 0 && S_ISDIR(status.st_mode))
            try_directory(search, *path);
        else if (is_named_for(search, *path))
            try_path(search, NULL, *path, true);
    }
    try_index(search, places);
    for (size_t i = 0; !search->found && i < places->paths->count; i++)
        search_log_add(search->log, places->paths->items[i], "has nothing for this build");
}

static void try_debuginfod(struct file_search *search)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (search->done || !urls || !urls[strspn(urls, " ")] || !*search->hex_id)
        return;
    const char *kind = search->request->wanted == WANT_CODE ? "executable" : "debuginfo";
    CLEANUP(subprocess_deinit)
    struct subprocess client = {
        .arguments = (const char *const[]){"debuginfod-find", kind, search->hex_id, NULL}};
    AUTO_ERROR struct error *error = subprocess_run(&client);
    if (error)
        search_log_add(search->log, "debuginfod",
                       "cannot run debuginfod-find (package debuginfod, or "
                       "elfutils-debuginfod-client)");
    else if (client.exit_status)
        search_log_add(search->log, "debuginfod", PATH("no server gave its %s", kind));
    else
        try_path(search, NULL, strsep(&(char *){buffer_string(&client.output)}, "\n"), true);
}

/* The section holds a file name, padding to four bytes, and that file's CRC-32. */
static void read_debug_link(struct file_search *search, const struct elf_file *binary)
{
    AUTO_BUFFER struct buffer section = {0};
    if (!binary || !elf_file_read_section(binary, ".gnu_debuglink", PATH_MAX, &section))
        return;
    const char *name = buffer_string(&section);
    struct cursor cursor = cursor_over(buffer_bytes(&section));
    cursor_bytes(&cursor, (strlen(name) + 4) / 4 * 4);
    search->link_checksum = cursor_u32(&cursor);
    if (!cursor.failed && *path_basename(name))
        search->link = arena_string(&search->arena, path_basename(name));
}

struct elf_file *file_search(struct search_places *places, const struct file_request *request,
                             struct search_log *log)
{
    AUTO_BUFFER struct buffer hex_id = {0};
    buffer_append_hex(&hex_id, request->build_id);
    const char *base = path_basename(request->path);
    struct file_search search = {.request = request,
                                 .log = log,
                                 .hex_id = buffer_string(&hex_id),
                                 .base = request->kernel_release ? "vmlinux" : base};
    search.directory = request->path[0] == '/' ? arena_copy(&search.arena, request->path,
                                                            (size_t)(base - request->path))
                                               : "/";
    read_debug_link(&search, request->binary);
    if (!request->given_places_only)
        try_system_places(&search);
    if (!search.done)
        try_given_places(&search, places);
    if (!search.done && !request->given_places_only) {
        AUTO_FREE char *cache = perf_cache_directory();
        try_perf_cache(&search, cache);
    }
    if (places->debuginfod && !request->given_places_only)
        try_debuginfod(&search);
    interner_deinit(&search.seen);
    arena_deinit(&search.arena);
    return search.found;
}
