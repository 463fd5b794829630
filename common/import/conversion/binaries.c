#include "common/import/conversion/binaries.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <sys/stat.h>

/*
 * Whether an executable segment spans the mapping's pages, at any usual page size. A loader maps
 * the first segment with the length of all, and the others over that.
 */
static bool has_layout(const struct elf_file *file, const struct foreign_mapping *mapping)
{
    const uint64_t size = mapping->end - mapping->start;
    for (uint64_t page = 4 * KIB; page <= 64 * KIB; page *= 4) {
        VECTOR_EACH (segment, &file->segments) {
            const struct elf_segment *last = vector_last(&file->segments);
            const uint64_t start = segment->file_offset & -page;
            const uint64_t end = (segment->file_offset + segment->file_size + page - 1) & -page;
            const uint64_t span = ((last->address + last->memory_size + page - 1) & -page) -
                                  (segment->address & -page);
            if (segment->executable && start == mapping->file_offset &&
                (end - start == size || (segment == file->segments.items && span == size)))
                return true;
        }
    }
    return false;
}

/* Unless *file is found already. The first refusal is kept, as the likeliest to be meant. */
static void try_path(const char *path, const struct foreign_mapping *mapping,
                     struct elf_file **file, struct error **refusal)
{
    struct stat status;
    if (*file || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return;
    struct error *error = elf_file_open_path(path, file);
    if (!error && !has_layout(*file, mapping)) {
        elf_file_destroy(TAKE(*file));
        error = error_failed("%s is not the build that was profiled", path);
    }
    if (*refusal)
        error_destroy(error);
    else
        *refusal = error;
}

static struct error *find_by_name(const struct foreign_mapping *mapping, bool is_program,
                                  const string_vector *symbol_paths, struct elf_file **file)
{
    AUTO_ERROR struct error *refusal = NULL;
    const char *name = path_basename(mapping->path);
    *file = NULL;
    VECTOR_EACH (place, symbol_paths) {
        AUTO_FREE char *in_root =
            string_format("%s/%s", *place, mapping->path + (mapping->path[0] == '/'));
        AUTO_FREE char *in_directory = string_format("%s/%s", *place, name);
        if (string_equal(path_basename(*place), name))
            try_path(*place, mapping, file, &refusal);
        try_path(in_root, mapping, file, &refusal);
        try_path(in_directory, mapping, file, &refusal);
    }
    VECTOR_EACH (place, symbol_paths)
        if (is_program && !strstr(path_basename(*place), ".so"))
            try_path(*place, mapping, file, &refusal);
    try_path(mapping->path, mapping, file, &refusal);
    if (*file)
        return NULL;
    return refusal ? TAKE(refusal) : error_failed("%s is not on this machine", mapping->path);
}

static struct error *find_by_build_id(struct search_places *places,
                                      const struct foreign_mapping *mapping, struct elf_file **file)
{
    const struct file_request request = {.wanted = WANT_CODE,
                                         .path = mapping->path,
                                         .build_id = mapping->build_id,
                                         .access = OWN_FILES};
    CLEANUP(search_log_deinit) struct search_log log = {0};
    *file = file_search(places, &request, &log);
    return *file ? NULL
                 : error_failed("the build that was profiled was not found (%s). Give it with "
                                "--symbols",
                                log.tried.count ? log.tried.items[0] : mapping->path);
}

/* A profile may name a file without its directory. */
static bool names_file(const char *path)
{
    return *path == '/' || (*path && *path != '[' && !strchr(path, ':'));
}

bool foreign_mapping_is_program(const struct foreign_mapping *mapping)
{
    return names_file(mapping->path) && !strstr(path_basename(mapping->path), ".so");
}

struct named_module foreign_module_find(struct conversion *conversion,
                                        const struct foreign_mapping *mapping, bool is_program,
                                        struct arena *arena)
{
    const char *path = *mapping->path ? mapping->path : "[unknown]";
    if (!names_file(path) && !(mapping->build_id.size && *path != '['))
        return named_module_of_ours(string_equal(path, "[vdso]") ? MODULE_VDSO : MODULE_UNKNOWN,
                                    path);
    struct named_module module = named_module_of_ours(MODULE_ELF, path);
    AUTO_ERROR struct error *error =
        mapping->build_id.size
            ? find_by_build_id(&conversion->places, mapping, &module.file)
            : find_by_name(mapping, is_program, &conversion->naming.symbol_paths, &module.file);
    module.problem = error ? arena_string(arena, error->message) : NULL;
    /* In a tree of build ids it has neither its name nor its neighbours. */
    if (module.file && !strstr(module.file->name, "/.build-id/"))
        module.found_path = module.file->name;
    return module;
}

uint64_t foreign_mapping_address(const struct foreign_mapping *mapping, const struct elf_file *file,
                                 uint64_t run_time_address)
{
    uint64_t address = run_time_address - mapping->start + mapping->file_offset;
    if (file)
        elf_file_address_of(file, address, &address);
    return address;
}
