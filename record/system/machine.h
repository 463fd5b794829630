/* Reads the whole machine's state from /proc and /sys. The parsers are pure, and take any text. */
#pragma once

#include "common/base/interner.h"
#include "common/format/system_records.h"

/* Counters are as the kernel has them: since it booted. */
struct reading {
    uint64_t time_ns;
    uint64_t values[SYSTEM_VALUE_COUNT];
    VECTOR(struct cpu_ticks) cpus;
    uint64_t data_kib; /* or 0 */
};

/* Every value becomes NOT_MEASURED. */
void reading_reset(struct reading *reading, uint64_t time_ns);

void parse_proc_stat(const char *text, struct reading *reading);
void parse_meminfo(const char *text, struct reading *reading);
/* Only the named devices count, or a partition's traffic would be added to its disk's. */
void parse_diskstats(const char *text, const struct interner *disks, struct reading *reading);
void parse_net_dev(const char *text, struct reading *reading);
/* Of either version of cgroups. */
void parse_cpu_stat(const char *text, struct reading *reading);

/* Adds the names of the block devices that have hardware behind them. */
void machine_list_disks(struct interner *disks);
void machine_read(const struct interner *disks, struct reading *reading);
