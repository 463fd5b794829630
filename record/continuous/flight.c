#include "record/continuous/flight.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cli/message.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define COPY_BYTES (64 * KIB)

struct error *flight_init(struct flight *flight, struct series place, struct keep_limit keep,
                          uint64_t disk_limit_bytes)
{
    const char *path = place.directory;
    struct stat status;
    *flight = (struct flight){place, keep, disk_limit_bytes, .stream = OUTPUT_FILE_CLOSED};
    flight->has_directory =
        string_ends_with(path, "/") ||
        (!string_equal(path, "-") && stat(path, &status) == 0 && S_ISDIR(status.st_mode));
    if (flight->has_directory) {
        CLEANUP(series_file_close) struct series_file trial;
        return series_file_open(&trial, &place, 0);
    }
    TRY(output_file_open(&flight->stream, path));
    if (flight->stream.directory_fd < 0)
        return NULL;
    output_file_withdraw(&flight->stream);
    close_variable(&flight->stream.fd);
    return output_file_close(&flight->stream);
}

static void drop_oldest(struct flight *flight)
{
    struct held_segment *held = flight->held.items;
    close(held->fd);
    memmove(held, held + 1, --flight->held.count * sizeof(*held));
}

void flight_deinit(struct flight *flight)
{
    while (flight->held.count)
        drop_oldest(flight);
    VECTOR_EACH (file, &flight->files)
        free(file->path);
    vector_deinit(&flight->held);
    vector_deinit(&flight->files);
    error_destroy(output_file_close(&flight->stream));
}

static struct held_segment sum_held(const struct flight *flight)
{
    struct held_segment sum = {.start_unix_ns = flight->held.items[0].start_unix_ns};
    VECTOR_EACH (segment, &flight->held) {
        sum.length_ns += segment->length_ns;
        sum.size_bytes += segment->size_bytes;
    }
    return sum;
}

/* A time is held at least, and a size at most. */
static bool holds_too_much(const struct flight *flight)
{
    const struct held_segment sum = sum_held(flight);
    const struct keep_limit keep = flight->keep;
    return (keep.time_ns && sum.length_ns - flight->held.items[0].length_ns >= keep.time_ns) ||
           sum.size_bytes > (keep.size_bytes ?: flight->disk_limit_bytes);
}

void flight_hold(struct flight *flight, struct held_segment segment)
{
    vector_push(&flight->held, segment);
    while (flight->held.count > 1 && holds_too_much(flight))
        drop_oldest(flight);
}

static struct error *copy_held(const struct flight *flight, const struct output_file *output)
{
    AUTO_FREE uint8_t *bytes = allocate(COPY_BYTES, 1);
    VECTOR_EACH (segment, &flight->held) {
        for (uint64_t done = 0; done < segment->size_bytes; done += COPY_BYTES) {
            const size_t size = MIN(segment->size_bytes - done, COPY_BYTES);
            const int code = pread(segment->fd, bytes, size, (off_t)done) == (ssize_t)size
                                 ? fd_write_all(output->fd, bytes, size)
                                 : EIO;
            if (code)
                return error_system(code, "cannot write %s", output->description);
        }
    }
    return NULL;
}

static struct error *write_into_directory(const struct flight *flight, char **path)
{
    const struct held_segment *first = flight->held.items, *last = vector_last(&flight->held);
    const uint64_t span_ns =
        last->start_unix_ns + last->length_ns - MIN(first->start_unix_ns, last->start_unix_ns);
    CLEANUP(series_file_close) struct series_file file;
    TRY(series_file_open(&file, &flight->place, first->start_unix_ns));
    struct error *error = copy_held(flight, &file.output)
                              ?: series_file_finish(&file, span_ns, sum_held(flight).size_bytes);
    if (error)
        output_file_trim(&file.output, 0);
    *path = string_copy(file.path);
    return error;
}

static struct error *write_beside(const struct flight *flight, bool is_last, char **path)
{
    AUTO_FREE char *start = series_time_format(flight->held.items[0].start_unix_ns);
    *path = is_last ? string_copy(flight->place.directory)
                    : string_format("%s.%s", flight->place.directory, start);
    struct output_file output = OUTPUT_FILE_CLOSED;
    struct error *error = output_file_open(&output, *path) ?: copy_held(flight, &output) ?: output_file_commit(&output);
    if (!error)
        return output_file_close(&output);
    output_file_withdraw(&output);
    error_destroy(output_file_close(&output));
    return error;
}

static uint64_t inode_of(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 ? status.st_ino : 0;
}

static void limit_files(struct flight *flight)
{
    uint64_t size_bytes = 0;
    VECTOR_EACH (file, &flight->files)
        size_bytes += file->size_bytes;
    struct flight_file *oldest = flight->files.items;
    while (flight->files.count > 1 &&
           (size_bytes > flight->disk_limit_bytes || flight->files.count > FLIGHT_FILE_LIMIT)) {
        if (inode_of(oldest->path) == oldest->inode && unlink(oldest->path) == 0)
            message("deleted %s, as triggers have written more than --max-size or %d files",
                    oldest->path, FLIGHT_FILE_LIMIT);
        size_bytes -= oldest->size_bytes;
        free(oldest->path);
        memmove(oldest, oldest + 1, --flight->files.count * sizeof(*oldest));
    }
}

struct error *flight_write(struct flight *flight, bool is_last, struct flight_file *file)
{
    AUTO_FREE char *path = NULL;
    TRY(flight->stream.fd >= 0  ? copy_held(flight, &flight->stream)
        : flight->has_directory ? write_into_directory(flight, &path)
                                : write_beside(flight, is_last, &path));
    *file = (struct flight_file){.size_bytes = sum_held(flight).size_bytes};
    while (flight->held.count)
        drop_oldest(flight);
    if (!path)
        return NULL;
    file->inode = inode_of(path);
    file->path = TAKE(path);
    vector_push(&flight->files, *file);
    if (!is_last)
        limit_files(flight);
    return NULL;
}
