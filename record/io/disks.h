/* The load on every disk, from the kernel's own counters. It needs no privilege. */
#pragma once

#include "common/format/io_records.h"
#include "common/format/writer.h"

#define DISK_NAME_BYTES 32

/* Running totals. */
struct disk_reading {
    char name[DISK_NAME_BYTES];
    uint64_t device;
    uint32_t busy_ms; /* the kernel's times wrap at 32 bits */
    struct {
        uint64_t count, sectors;
        uint32_t wait_ms;
    } requests[IO_OPERATION_COUNT];
};
typedef VECTOR(struct disk_reading) disk_reading_vector;

/* Adds the lines of /proc/diskstats that have ever had a request. */
void disks_parse(const char *text, disk_reading_vector *readings);

/* A zeroed one has no reading yet. */
struct disk_watch {
    disk_reading_vector last;
    uint64_t last_ns;
    bool has_last;
};

void disk_watch_deinit(struct disk_watch *watch);
/* Writes what has happened since the last reading, if there is one. Partitions are left out. */
void disk_watch_read(struct disk_watch *watch, struct writer *writer, uint64_t time_ns);

/* Of the disk that is, or has as a partition, this device. For the caller to free; or NULL. */
char *disk_name_of_device(uint64_t device);
