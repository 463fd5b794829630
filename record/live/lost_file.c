#include "record/live/lost_file.h"

#include "common/base/file.h"
#include "common/symbols/target_files.h"
#include "record/live/memory_image.h"
#include "record/live/proc_text.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define CANDIDATE_LIMIT 256
#define COMMAND_LIMIT_BYTES (128 * KIB)

/* Takes the descriptor over. */
static struct elf_file *open_if_same(const struct elf_file *image, int fd, const char *name)
{
    AUTO_CLOSE int owned = fd;
    CLEANUP(elf_file_destroyp) struct elf_file *file = NULL;
    char magic[SELFMAG];
    if (pread(owned, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0)
        error_destroy(elf_file_open(owned, name, &file));
    return file && memory_image_matches(image, file) ? TAKE(file) : NULL;
}

/* Most of what a process has open is no file at all, or too small. */
static bool may_be_same(const struct elf_file *image, const char *link)
{
    struct stat status;
    const struct elf_section *text = elf_file_section(image, ".text");
    return stat(link, &status) == 0 && S_ISREG(status.st_mode) && text &&
           (uint64_t)status.st_size >= text->file_offset + text->size;
}

static struct elf_file *among_descriptors(const struct elf_file *image, uint32_t tid)
{
    AUTO_FREE char *path = string_format("/proc/%u/fd", tid);
    DIR *directory = opendir(path);
    struct elf_file *file = NULL;
    const struct dirent *entry;
    for (size_t i = 0; directory && !file && i < CANDIDATE_LIMIT && (entry = readdir(directory));
         i++) {
        AUTO_FREE char *link = string_format("%s/%s", path, entry->d_name);
        char name[PATH_MAX] = "";
        if (may_be_same(image, link) && readlink(link, name, sizeof(name) - 1) > 0)
            file = open_if_same(image, file_open_regular(link), name);
    }
    if (directory)
        closedir(directory);
    return file;
}

static struct elf_file *among_arguments(const struct elf_file *image, uint32_t tid)
{
    AUTO_FREE char *path = string_format("/proc/%u/cmdline", tid);
    AUTO_FREE char *root = string_format("/proc/%u/root", tid);
    AUTO_FREE char *link = string_format("/proc/%u/cwd", tid);
    AUTO_BUFFER struct buffer words = {0};
    AUTO_ERROR struct error *error = file_read(path, COMMAND_LIMIT_BYTES, &words);
    AUTO_CLOSE int root_fd = open(root, O_PATH | O_CLOEXEC);
    struct proc_status status;
    char directory[PATH_MAX] = "";
    if (error || root_fd < 0 || !proc_read_status(tid, &status) ||
        readlink(link, directory, sizeof(directory) - 1) < 0)
        return NULL;
    struct elf_file *file = NULL;
    const char *word = buffer_string(&words), *end = word + words.size;
    for (size_t i = 0; !file && word < end && i < CANDIDATE_LIMIT; i++, word += strlen(word) + 1) {
        AUTO_FREE char *name =
            word[0] == '/' ? string_copy(word) : string_format("%s/%s", directory, word);
        file = open_if_same(
            image, target_file_open((struct file_access){root_fd, status.uid}, name), name);
    }
    return file;
}

struct elf_file *lost_file_recover(const struct mapping_event *mapping, const char *path)
{
    const struct loaded_file loaded = {proc_read_memory, mapping->tid, proc_file_start(mapping)};
    CLEANUP(elf_file_destroyp)
    struct elf_file *image = loaded.header_address ? memory_image_create(&loaded, path) : NULL;
    if (!image)
        return NULL;
    return among_descriptors(image, mapping->tid) ?: among_arguments(image, mapping->tid) ?: TAKE(image);
}
