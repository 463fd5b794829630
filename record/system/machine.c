#include "record/system/machine.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "record/live/process.h"

#include <ctype.h>
#include <glob.h>

#define SECTOR_BYTES 512

void reading_reset(struct reading *reading, uint64_t time_ns)
{
    reading->time_ns = time_ns;
    reading->cpus.count = 0;
    reading->data_kib = 0;
    for (size_t i = 0; i < SYSTEM_VALUE_COUNT; i++)
        reading->values[i] = NOT_MEASURED;
}

static const char *next_line(const char *line)
{
    const char *end = strchr(line, '\n');
    return end ? end + 1 : NULL;
}

/* The numbers that follow on this line; the rest become zero. Returns how many there were. */
static size_t read_numbers(const char *text, uint64_t *numbers, size_t wanted)
{
    memset(numbers, 0, wanted * sizeof(*numbers));
    for (size_t count = 0; count < wanted; count++) {
        text += strspn(text, " \t");
        if (!isdigit((unsigned char)*text))
            return count;
        numbers[count] = strtoull(text, (char **)&text, 10);
    }
    return wanted;
}

static void add_to(struct reading *reading, enum system_value value, uint64_t amount)
{
    reading->values[value] =
        reading->values[value] == NOT_MEASURED ? amount : reading->values[value] + amount;
}

static uint64_t keyed(const char *text, const char *key)
{
    uint64_t number = 0;
    return parse_keyed_number(text, key, &number) ? number : NOT_MEASURED;
}

void parse_proc_stat(const char *text, struct reading *reading)
{
    enum {
        ID,
        USER,
        NICE,
        SYSTEM,
        IDLE,
        IO_WAIT,
        IRQ,
        SOFT_IRQ,
        STEAL,
        COLUMNS
    };
    for (const char *line = text; line && string_starts_with(line, "cpu"); line = next_line(line)) {
        uint64_t n[COLUMNS];
        if (line[3] != ' ' && read_numbers(line + 3, n, COLUMNS) > IDLE)
            vector_push(&reading->cpus,
                        (struct cpu_ticks){(uint32_t)n[ID],
                                           {n[USER] + n[NICE], n[SYSTEM], n[IRQ] + n[SOFT_IRQ],
                                            n[STEAL], n[IO_WAIT], n[IDLE]}});
    }
    reading->values[SYSTEM_CONTEXT_SWITCHES] = keyed(text, "ctxt");
    reading->values[SYSTEM_BLOCKED_TASKS] = keyed(text, "procs_blocked");
    const uint64_t running = keyed(text, "procs_running");
    if (running != NOT_MEASURED) /* the reader is always one of them */
        reading->values[SYSTEM_RUNNABLE_TASKS] = running - (running > 0);
}

void parse_meminfo(const char *text, struct reading *reading)
{
    const uint64_t swap_kib = keyed(text, "SwapTotal:");
    const uint64_t free_kib = keyed(text, "SwapFree:");
    reading->values[SYSTEM_AVAILABLE_KIB] = keyed(text, "MemAvailable:");
    if (swap_kib != NOT_MEASURED && free_kib <= swap_kib)
        reading->values[SYSTEM_SWAP_USED_KIB] = swap_kib - free_kib;
}

void parse_diskstats(const char *text, const struct interner *disks, struct reading *reading)
{
    enum {
        SECTORS_READ = 2,
        SECTORS_WRITTEN = 6,
        COLUMNS
    };
    for (const char *line = text; line; line = next_line(line)) {
        const char *name = line + strspn(line, " 0123456789");
        const size_t length = strcspn(name, " \n");
        uint64_t n[COLUMNS];
        if (interner_find(disks, name, length) &&
            read_numbers(name + length, n, COLUMNS) == COLUMNS) {
            add_to(reading, SYSTEM_DISK_READ_BYTES, n[SECTORS_READ] * SECTOR_BYTES);
            add_to(reading, SYSTEM_DISK_WRITTEN_BYTES, n[SECTORS_WRITTEN] * SECTOR_BYTES);
        }
    }
}

void parse_net_dev(const char *text, struct reading *reading)
{
    enum {
        RECEIVED,
        DROPPED_IN = 3,
        SENT = 8,
        DROPPED_OUT = 11,
        COLUMNS
    };
    for (const char *line = text; line; line = next_line(line)) {
        const char *name = line + strspn(line, " ");
        const char *colon = name + strcspn(name, ":\n");
        uint64_t n[COLUMNS];
        if (*colon != ':' || read_numbers(colon + 1, n, COLUMNS) != COLUMNS)
            continue;
        const bool leaves_machine = !string_starts_with(name, "lo:");
        add_to(reading, SYSTEM_RECEIVED_BYTES, leaves_machine ? n[RECEIVED] : 0);
        add_to(reading, SYSTEM_SENT_BYTES, leaves_machine ? n[SENT] : 0);
        add_to(reading, SYSTEM_DROPPED_PACKETS, n[DROPPED_IN] + n[DROPPED_OUT]);
    }
}

void parse_cpu_stat(const char *text, struct reading *reading)
{
    const uint64_t throttled_ns = keyed(text, "throttled_time");
    reading->values[SYSTEM_THROTTLED_US] =
        throttled_ns == NOT_MEASURED ? keyed(text, "throttled_usec") : throttled_ns / NS_PER_US;
    reading->values[SYSTEM_QUOTA_PERIODS] = keyed(text, "nr_periods");
    reading->values[SYSTEM_THROTTLED_PERIODS] = keyed(text, "nr_throttled");
}

void machine_list_disks(struct interner *disks)
{
    glob_t found;
    if (glob("/sys/block/*/device", GLOB_NOSORT, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = found.gl_pathv[i] + strlen("/sys/block/");
        interner_add(disks, name, strcspn(name, "/"));
    }
    globfree(&found);
}

/* The time in which some task was stalled: the first line's total. */
static uint64_t read_pressure_us(const char *resource)
{
    AUTO_FREE char *text = file_read_text("/proc/pressure/%s", resource);
    const char *total = text ? strstr(text, "total=") : NULL;
    return total ? strtoull(total + strlen("total="), NULL, 10) : NOT_MEASURED;
}

static void parse_vmstat(const char *text, struct reading *reading)
{
    reading->values[SYSTEM_SWAPPED_IN_PAGES] = keyed(text, "pswpin");
    reading->values[SYSTEM_SWAPPED_OUT_PAGES] = keyed(text, "pswpout");
}

void machine_read(const struct interner *disks, struct reading *reading)
{
    static const struct {
        const char *path;
        void (*parse)(const char *text, struct reading *reading);
    } files[] = {
        {"/proc/stat", parse_proc_stat},
        {"/proc/meminfo", parse_meminfo},
        {"/proc/vmstat", parse_vmstat},
        {"/proc/net/dev", parse_net_dev},
    };
    for (size_t i = 0; i < ARRAY_COUNT(files); i++) {
        AUTO_FREE char *text = file_read_text("%s", files[i].path);
        if (text)
            files[i].parse(text, reading);
    }
    AUTO_FREE char *diskstats = file_read_text("/proc/diskstats");
    if (diskstats)
        parse_diskstats(diskstats, disks, reading);
    reading->values[SYSTEM_CPU_PRESSURE_US] = read_pressure_us("cpu");
    reading->values[SYSTEM_MEMORY_PRESSURE_US] = read_pressure_us("memory");
    reading->values[SYSTEM_IO_PRESSURE_US] = read_pressure_us("io");
}
