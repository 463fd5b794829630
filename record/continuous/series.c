#include "record/continuous/series.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cli/message.h"
#include "common/format/container.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static char *path_in(const char *directory, const struct series_name *name)
{
    AUTO_FREE char *text = series_name_format(name);
    return string_format("%s%s%s", directory, string_ends_with(directory, "/") ? "" : "/", text);
}

void series_file_init(struct series_file *file, const struct series *series, uint64_t start_unix_ns)
{
    *file = (struct series_file){OUTPUT_FILE_CLOSED, series->name};
    file->name.start_unix_ns = start_unix_ns;
    file->path = path_in(series->directory, &file->name);
}

struct error *series_file_make(struct series_file *file, const struct series *series)
{
    if (mkdir(series->directory, 0700) != 0 && errno != EEXIST)
        return error_remedy(error_system(errno, "cannot make the directory %s", series->directory),
                            "Choose another place with -o");
    struct error *error = output_file_open(&file->output, file->path);
    if (!error) {
        flock(file->output.fd, LOCK_EX | LOCK_NB); /* another krecord leaves it alone */
        error = output_file_commit(&file->output);
    }
    if (error) {
        output_file_withdraw(&file->output);
        error_destroy(output_file_close(&file->output));
    }
    return error;
}

struct error *series_file_open(struct series_file *file, const struct series *series,
                               uint64_t start_unix_ns)
{
    series_file_init(file, series, start_unix_ns);
    return series_file_make(file, series);
}

struct error *series_file_finish(struct series_file *file, uint64_t length_ns, uint64_t size_bytes)
{
    AUTO_FREE char *remark = NULL;
    TRY(output_file_secure(&file->output, size_bytes, &remark));
    if (fdatasync(file->output.fd) != 0 && errno != EINVAL)
        return error_system(errno, "cannot write %s", file->path);
    series_name_set_length(&file->name, length_ns);
    AUTO_FREE char *directory =
        string_copy_bytes(file->path, (size_t)(path_basename(file->path) - file->path));
    AUTO_FREE char *path = path_in(directory, &file->name);
    TRY(output_file_rename(&file->output, path_basename(path)));
    free(file->path);
    file->output.description = file->path = TAKE(path);
    return NULL;
}

void series_file_close(struct series_file *file)
{
    struct stat status;
    if (file->output.fd >= 0 && fstat(file->output.fd, &status) == 0 && !status.st_size) {
        output_file_withdraw(&file->output);
        close_variable(&file->output.fd);
    }
    error_destroy(output_file_close(&file->output));
    free(TAKE(file->path));
}

struct own_file {
    struct series_name name;
    uint64_t end_unix_ns;
    uint64_t size_bytes;
};
typedef VECTOR(struct own_file) own_file_vector;

static bool describe_own(int directory_fd, const char *text, const struct series_name *ours,
                         struct own_file *file)
{
    struct series_name *name = &file->name;
    struct stat status;
    if (!series_name_parse(text, name) || !string_equal(name->host, ours->host) ||
        !string_equal(name->label, ours->label) ||
        fstatat(directory_fd, text, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status.st_mode) || status.st_uid != geteuid())
        return false;
    file->size_bytes = (uint64_t)status.st_size;
    file->end_unix_ns = name->length_s ? name->start_unix_ns + name->length_s * NS_PER_S
                                       : (uint64_t)status.st_mtime * NS_PER_S;
    return true;
}

/* Its name may lie, and an unfinished one may be in use. */
static bool is_idle_recording(int directory_fd, const char *name)
{
    AUTO_CLOSE int fd = openat(directory_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    char start[PREAMBLE_SIGNATURE_BYTES];
    return fd >= 0 && (flock(fd, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
           read(fd, start, sizeof(start)) == sizeof(start) &&
           memcmp(start, PREAMBLE_SIGNATURE, sizeof(start)) == 0;
}

static int compare_newest_first(const void *a, const void *b)
{
    return COMPARE(((const struct own_file *)b)->name.start_unix_ns,
                   ((const struct own_file *)a)->name.start_unix_ns);
}

static void delete_oldest(int directory_fd, const own_file_vector *files, struct keep_limit keep,
                          const struct hook *hook)
{
    const uint64_t now_ns = clock_read_ns(CLOCK_REALTIME);
    uint64_t size_bytes = 0;
    bool has_finished_one = false;
    VECTOR_EACH (file, files) {
        size_bytes += file->size_bytes;
        const bool is_too_much = keep.size_bytes && size_bytes > keep.size_bytes;
        const bool is_too_old = keep.time_ns && file->end_unix_ns + keep.time_ns < now_ns;
        AUTO_FREE char *name = series_name_format(&file->name);
        if (has_finished_one && (is_too_much || (is_too_old && !hook_awaits(hook, name))) &&
            is_idle_recording(directory_fd, name) && unlinkat(directory_fd, name, 0) != 0 &&
            errno != ENOENT) {
            message("--keep: cannot delete %s: %s", name, strerror(errno));
            return;
        }
        has_finished_one |= file->name.length_s > 0;
    }
}

void series_prune(const struct series *series, struct keep_limit keep, const struct hook *hook)
{
    DIR *directory = keep.time_ns || keep.size_bytes ? opendir(series->directory) : NULL;
    if (!directory)
        return;
    AUTO_VECTOR own_file_vector files = {0};
    struct own_file file;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (describe_own(dirfd(directory), entry->d_name, &series->name, &file))
            vector_push(&files, file);
    vector_sort(&files, compare_newest_first);
    delete_oldest(dirfd(directory), &files, keep, hook);
    closedir(directory);
}
