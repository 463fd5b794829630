#include "common/import/gperftools_files.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <sys/stat.h>

/* Whether an executable segment spans the mapping's pages, at any usual page size. */
static bool has_layout(const struct elf_file *file, const struct gperftools_mapping *mapping)
{
    const uint64_t size = mapping->end - mapping->start;
    for (uint64_t page = 4 * KIB; page <= 64 * KIB; page *= 4) {
        VECTOR_EACH (segment, &file->segments) {
            const uint64_t start = segment->file_offset & -page;
            const uint64_t end = (segment->file_offset + segment->file_size + page - 1) & -page;
            if (segment->executable && start == mapping->file_offset && end - start == size)
                return true;
        }
    }
    return false;
}

/* Unless *file is found already. The first refusal is kept, as the likeliest to be meant. */
static void try_path(const char *path, const struct gperftools_mapping *mapping,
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

struct error *gperftools_find_file(const struct gperftools_mapping *mapping, bool is_program,
                                   const string_vector *symbol_paths, struct elf_file **file)
{
    AUTO_ERROR struct error *refusal = NULL;
    const char *name = path_basename(mapping->path);
    *file = NULL;
    VECTOR_EACH (place, symbol_paths) {
        AUTO_FREE char *in_root = string_format("%s%s", *place, mapping->path);
        AUTO_FREE char *in_directory = string_format("%s/%s", *place, name);
        if (string_equal(path_basename(*place), name))
            try_path(*place, mapping, file, &refusal);
        try_path(in_root, mapping, file, &refusal);
        try_path(in_directory, mapping, file, &refusal);
    }
    /* As with pprof, the program may be given under another name. */
    VECTOR_EACH (place, symbol_paths)
        if (is_program && !strstr(path_basename(*place), ".so"))
            try_path(*place, mapping, file, &refusal);
    try_path(mapping->path, mapping, file, &refusal);
    if (*file)
        return NULL;
    return refusal ? TAKE(refusal) : error_failed("%s is not on this machine", mapping->path);
}
