#include "common/import/gperftools/lone_program.h"

#include "common/unwind/arch.h"

#include <dirent.h>

#define PAGE_BYTES (4 * KIB)
/* The entry code calls the C library within this distance. */
#define ENTRY_CODE_BYTES 64
#define DIRECTORY_LIMIT_FILES 1000

static bool follows_call(const struct elf_file *file, uint64_t address)
{
    const struct arch *arch = strcmp(file->arch, arch_aarch64.name) ? &arch_x86_64 : &arch_aarch64;
    uint8_t code[CALL_WINDOW_BYTES];
    return elf_file_read(file, address - sizeof(code), code, sizeof(code)) &&
           arch->decode_call(code).found;
}

/* A movable program keeps its place within a page, and the main thread's stacks end in its entry.
 */
static bool find_bias(const struct gperftools_profile *profile, const struct elf_file *file,
                      uint64_t *bias)
{
    VECTOR_EACH (entry, &profile->entries) {
        const uint64_t root =
            entry->depth ? profile->addresses.items[entry->first_address + entry->depth - 1] : 0;
        const uint64_t distance = (root - file->entry) % PAGE_BYTES;
        if (root > file->entry && distance < ENTRY_CODE_BYTES &&
            follows_call(file, file->entry + distance)) {
            *bias = root - distance - file->entry;
            return true;
        }
    }
    return false;
}

static bool holds_samples(const struct gperftools_profile *profile, uint64_t start, uint64_t end)
{
    VECTOR_EACH (address, &profile->addresses)
        if (*address >= start && *address < end)
            return true;
    return false;
}

/* A file that the user did not name must show by its entry code that it is the program. */
static bool map_program(struct gperftools_profile *profile, const char *path, bool was_named)
{
    CLEANUP(elf_file_destroyp) struct elf_file *file = NULL;
    AUTO_ERROR struct error *error = elf_file_open_path(path, &file);
    if (error)
        return false;
    uint64_t bias = 0;
    const bool is_placed = find_bias(profile, file, &bias);
    if (!is_placed && !was_named)
        return false;
    bias = file->type == ET_EXEC ? 0 : bias;
    VECTOR_EACH (segment, &file->segments) {
        const uint64_t start = bias + segment->address, end = start + segment->file_size;
        if (!segment->executable || !holds_samples(profile, start, end))
            continue;
        vector_push(&profile->mappings,
                    (struct foreign_mapping){
                        start & -PAGE_BYTES, (end + PAGE_BYTES - 1) & -PAGE_BYTES,
                        segment->file_offset & -PAGE_BYTES, arena_string(&profile->arena, path)});
        return true;
    }
    return false;
}

/* Entry code is much alike in all programs, so of several that fit, none is taken. */
static bool map_from_directory(struct gperftools_profile *profile, const char *path)
{
    DIR *directory = opendir(path);
    if (!directory)
        return false;
    const struct dirent *entry;
    for (size_t i = 0; i < DIRECTORY_LIMIT_FILES && (entry = readdir(directory)); i++) {
        AUTO_FREE char *file = string_format("%s/%s", path, entry->d_name);
        map_program(profile, file, false);
    }
    closedir(directory);
    profile->mappings.count = profile->mappings.count == 1;
    return profile->mappings.count;
}

void gperftools_map_lone_program(struct gperftools_profile *profile, const string_vector *paths)
{
    VECTOR_EACH (path, paths)
        if (map_program(profile, *path, true) || map_from_directory(profile, *path))
            return;
}
