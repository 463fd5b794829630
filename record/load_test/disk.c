/*
 * Tests a disk with fio, on one file. That loses its name as soon as it is made, and fio reaches it
 * through a descriptor. So nothing stays behind, however either of the two programs ends.
 */
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cli/units.h"
#include "record/io/disks.h"
#include "record/load_test/bench.h"
#include "record/load_test/results.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define LARGE_BLOCK_BYTES (4 * MIB)
#define SMALL_BLOCK_BYTES (4 * KIB)
#define LARGEST_FILE_BYTES (1024 * MIB)
#define LEAST_FREE_BYTES (256 * MIB)
#define LEAST_FREE_PCT 5
#define FREE_PER_FILE 4

struct disk_job {
    enum load_test test;
    const char *pattern;
    uint64_t block_bytes;
    uint32_t depth; /* threads, as every build of fio has those */
};

static const struct disk_job jobs[] = {
    {LOAD_SEQUENTIAL_READ, "read", LARGE_BLOCK_BYTES, 1},
    {LOAD_SEQUENTIAL_WRITE, "write", LARGE_BLOCK_BYTES, 1},
    {LOAD_RANDOM_READ, "randread", SMALL_BLOCK_BYTES, 32},
    {LOAD_RANDOM_WRITE, "randwrite", SMALL_BLOCK_BYTES, 32},
    {LOAD_SINGLE_READ, "randread", SMALL_BLOCK_BYTES, 1},
    {LOAD_SYNC, "write", SMALL_BLOCK_BYTES, 1},
};
static const struct disk_job filling = {LOAD_SEQUENTIAL_WRITE, "write", LARGE_BLOCK_BYTES, 1};

struct test_file {
    int fd;
    uint64_t size_bytes;
    bool is_direct; /* the page cache can be passed by */
};

static struct error *choose_file_size(struct load_subject *subject)
{
    struct statfs room;
    struct rlimit limit;
    if (statfs(subject->name, &room) != 0 || getrlimit(RLIMIT_FSIZE, &limit) != 0)
        return error_system(errno, "cannot tell how full %s is", subject->name);
    const uint64_t free_bytes = room.f_bavail * (uint64_t)room.f_frsize;
    const uint64_t all_bytes = room.f_blocks * (uint64_t)room.f_frsize;
    if (free_bytes < MAX(LEAST_FREE_BYTES, all_bytes / 100 * LEAST_FREE_PCT))
        return error_failed("%s is nearly full: %s of %s is free, and a test needs %s and %d%%. "
                            "Make room, or choose another directory",
                            subject->name, format_size(free_bytes).text,
                            format_size(all_bytes).text, format_size(LEAST_FREE_BYTES).text,
                            LEAST_FREE_PCT);
    subject->file_bytes = MIN(MIN(LARGEST_FILE_BYTES, free_bytes / FREE_PER_FILE), limit.rlim_cur);
    subject->file_bytes -= subject->file_bytes % LARGE_BLOCK_BYTES;
    return subject->file_bytes ? NULL
                               : error_failed("a test needs a file of %s. Raise ulimit -f",
                                              format_size(LARGE_BLOCK_BYTES).text);
}

struct error *disk_plan(struct arena *arena, const char *text, struct load_subject *subject)
{
    AUTO_FREE char *path = realpath(text, NULL);
    struct stat status, devices;
    if (!path || stat(path, &status) != 0)
        return error_remedy(error_system(errno, "cannot test '%s'", text),
                            "Give a directory on the disk");
    if (S_ISBLK(status.st_mode) || S_ISCHR(status.st_mode))
        return error_usage("%s is a device, and a test would destroy what is on it. Give a "
                           "directory on its file system",
                           text);
    if (!S_ISDIR(status.st_mode))
        return error_usage("%s is not a directory. Give one: the test makes a file of its own",
                           text);
    if (stat("/dev", &devices) == 0 && devices.st_dev == status.st_dev &&
        string_starts_with(path, "/dev"))
        return error_usage("%s holds devices. Give a directory on the disk", text);
    subject->name = arena_string(arena, path);
    subject->device = status.st_dev;
    return choose_file_size(subject);
}

/* fio would try to make a shorter file anew. */
static struct error *make_file(const struct load_subject *subject, struct test_file *file)
{
    AUTO_FREE char *path = string_format("%s/.krecord-load-test-XXXXXX", subject->name);
    file->fd = mkstemp(path);
    if (file->fd < 0 || unlink(path) != 0 || ftruncate(file->fd, (off_t)subject->file_bytes) != 0)
        return error_remedy(error_system(errno, "cannot make a file there"),
                            "Choose a directory that you may write to");
    struct statfs kind;
    file->size_bytes = subject->file_bytes;
    file->is_direct = fstatfs(file->fd, &kind) == 0 && kind.f_type != TMPFS_MAGIC &&
                      fcntl(file->fd, F_SETFL, O_DIRECT) == 0;
    return NULL;
}

static struct error *run_job(struct bench *bench, const struct test_file *file,
                             const struct disk_job *job, uint64_t time_ns,
                             struct load_test_record *result)
{
    struct arena *arena = &bench->arena;
    const bool syncs = job->test == LOAD_SYNC;
    const char *const arguments[] = {
        "fio",
        "--output-format=json",
        "--name=krecord",
        "--thread",
        "--group_reporting",
        "--ioengine=psync",
        "--allow_file_create=0",
        "--fallocate=none",
        "--norandommap",
        "--randrepeat=0",
        "--lat_percentiles=1",
        "--percentile_list=50:99",
        arena_format(arena, "--filename=/proc/self/fd/%d", file->fd),
        arena_format(arena, "--size=%" PRIu64, file->size_bytes),
        arena_format(arena, "--rw=%s", job->pattern),
        arena_format(arena, "--bs=%" PRIu64, job->block_bytes),
        arena_format(arena, "--numjobs=%" PRIu32, job->depth),
        arena_format(arena, "--direct=%d", file->is_direct && !syncs),
        arena_format(arena, "--fdatasync=%d", syncs),
        arena_format(arena, "--runtime=%" PRIu64 "ms", time_ns / NS_PER_MS),
        job == &filling ? "--refill_buffers" : "--time_based",
        NULL,
    };
    result->test = job->test;
    result->block_bytes = job->block_bytes;
    result->depth = job->depth;
    return bench_measure(bench, arguments, time_ns, parse_fio, result);
}

/* Reading a hole takes no disk, so the file ends where the time for filling it did. */
static struct error *fill_file(struct bench *bench, struct test_file *file, uint64_t time_ns)
{
    struct load_test_record filled = {0};
    TRY(run_job(bench, file, &filling, time_ns, &filled));
    file->size_bytes = MIN(file->size_bytes, filled.bytes);
    if (ftruncate(file->fd, (off_t)file->size_bytes) != 0 || fdatasync(file->fd) != 0)
        return error_system(errno, "cannot fill a file there");
    return NULL;
}

struct error *disk_test(struct bench *bench, const struct load_subject *subject)
{
    const uint64_t time_ns = subject->time_ns / (ARRAY_COUNT(jobs) + 1);
    struct test_file file = {.fd = -1};
    struct error *error = make_file(subject, &file);
    UNUSED AUTO_CLOSE int fd = file.fd;
    TRY(error);
    if (!file.is_direct)
        bench_note(bench, "load-test-cached",
                   "%s is in memory or has no direct I/O, so its figures are not a disk's",
                   subject->name);
    TRY(fill_file(bench, &file, time_ns));
    AUTO_FREE char *disk = disk_name_of_device(subject->device);
    for (size_t i = 0; i < ARRAY_COUNT(jobs); i++) {
        struct load_test_record result = {.target = subject->name,
                                          .place = arena_string(&bench->arena, disk ?: ""),
                                          .device = subject->device};
        TRY(run_job(bench, &file, &jobs[i], time_ns, &result));
        bench_keep(bench, &result);
    }
    return NULL;
}
