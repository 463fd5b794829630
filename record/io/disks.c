#include "record/io/disks.h"

#include "common/base/file.h"

#include <limits.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define SECTOR_BYTES 512

/* Discards came with Linux 4.18, and flushes with 5.5. */
enum diskstats_column {
    COLUMN_BUSY_MS = 9,
    LEAST_COLUMNS = 11,
    COLUMN_NONE = 17,
};

static const struct {
    uint8_t count, sectors, wait_ms;
} columns[IO_OPERATION_COUNT] = {
    [IO_READ] = {0, 2, 3},
    [IO_WRITE] = {4, 6, 7},
    [IO_DISCARD] = {11, 13, 14},
    [IO_SYNC] = {15, COLUMN_NONE, 16},
};

static bool parse_line(const char *line, struct disk_reading *reading)
{
    char *rest;
    const unsigned long major = strtoul(line, &rest, 10), minor = strtoul(rest, &rest, 10);
    int length = 0;
    if (sscanf(rest, "%31s%n", reading->name, &length) != 1)
        return false;
    uint64_t numbers[COLUMN_NONE + 1] = {0}, requests = 0;
    size_t count = 0;
    for (rest += length; count < COLUMN_NONE && *rest == ' '; count++)
        numbers[count] = strtoull(rest, &rest, 10);
    reading->device = makedev(major, minor);
    reading->busy_ms = (uint32_t)numbers[COLUMN_BUSY_MS];
    for (size_t i = 0; i < IO_OPERATION_COUNT; i++) {
        reading->requests[i].count = numbers[columns[i].count];
        reading->requests[i].sectors = numbers[columns[i].sectors];
        reading->requests[i].wait_ms = (uint32_t)numbers[columns[i].wait_ms];
        requests |= reading->requests[i].count;
    }
    return count >= LEAST_COLUMNS && requests;
}

void disks_parse(const char *text, disk_reading_vector *readings)
{
    AUTO_FREE char *lines = string_copy(text);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
        struct disk_reading reading = {0};
        if (parse_line(line, &reading))
            vector_push(readings, reading);
    }
}

static bool is_partition(uint64_t device)
{
    AUTO_FREE char *path =
        string_format("/sys/dev/block/%u:%u/partition", major(device), minor(device));
    return access(path, F_OK) == 0;
}

char *disk_name_of_device(uint64_t device)
{
    AUTO_FREE char *link = string_format("/sys/dev/block/%u:%u%s", major(device), minor(device),
                                         is_partition(device) ? "/.." : "");
    char path[PATH_MAX];
    return realpath(link, path) ? string_copy(path_basename(path)) : NULL;
}

/* A disk that had no request before is not among the last readings. */
static struct disk_reading last_reading(const struct disk_watch *watch, uint64_t device)
{
    VECTOR_EACH (reading, &watch->last)
        if (reading->device == device)
            return *reading;
    return (struct disk_reading){0};
}

/* A count that went back is that of another disk, which has taken the number. */
static struct disk_load load_between(const struct disk_reading *before,
                                     const struct disk_reading *now, struct arena *arena)
{
    struct disk_requests *requests = ARENA_NEW(arena, struct disk_requests, IO_OPERATION_COUNT);
    struct disk_load load = {now->name, now->device, (now->busy_ms - before->busy_ms) * NS_PER_MS,
                             .requests = {requests}};
    for (enum io_operation i = 0; i < IO_OPERATION_COUNT; i++) {
        if (now->requests[i].count < before->requests[i].count)
            return (struct disk_load){0};
        if (now->requests[i].count > before->requests[i].count)
            requests[load.requests.count++] = (struct disk_requests){
                i, now->requests[i].count - before->requests[i].count,
                (now->requests[i].sectors - before->requests[i].sectors) * SECTOR_BYTES,
                (now->requests[i].wait_ms - before->requests[i].wait_ms) * NS_PER_MS};
    }
    return load;
}

static void write_interval(const struct disk_watch *watch, const disk_reading_vector *readings,
                           struct writer *writer, uint64_t time_ns)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    AUTO_VECTOR VECTOR(struct disk_load) disks = {0};
    VECTOR_EACH (now, readings) {
        const struct disk_reading before = last_reading(watch, now->device);
        const struct disk_load load = load_between(&before, now, &arena);
        if ((load.requests.count || load.busy_ns) && !is_partition(load.device))
            vector_push(&disks, load);
    }
    writer_add(writer, &io_disks_schema,
               &(struct io_disks_record){watch->last_ns, time_ns, LIST_OF(disks)});
}

void disk_watch_read(struct disk_watch *watch, struct writer *writer, uint64_t time_ns)
{
    AUTO_FREE char *text = file_read_text("/proc/diskstats");
    if (!text)
        return;
    disk_reading_vector readings = {0};
    disks_parse(text, &readings);
    if (watch->has_last)
        write_interval(watch, &readings, writer, time_ns);
    vector_deinit(&watch->last);
    *watch = (struct disk_watch){readings, time_ns, true};
}

void disk_watch_deinit(struct disk_watch *watch)
{
    vector_deinit(&watch->last);
}
