/* Input: any text of /proc or /sys. Every parser of such text gets it. */
#include "record/live/proc_text.h"
#include "common/pmu/cpus/cpu_identity.h"
#include "common/pmu/terms.h"
#include "common/symbols/kernel.h"
#include "record/drops/proc_net.h"
#include "record/io/disks.h"
#include "record/live/process.h"
#include "record/locks/trace/procfs.h"
#include "record/session/cpu_time.h"
#include "record/system/machine.h"
#include "tests/fuzz/support/fuzz.h"

static void read_as_process(const char *text)
{
    struct process_stat stat;
    struct proc_status status;
    struct blocked_state state;
    struct mapping_event mapping;
    uint64_t number = 0;
    if (parse_process_stat(text, &stat))
        REQUIRE(strlen(stat.name) < sizeof(stat.name));
    parse_keyed_number(text, "Tgid:", &number);
    proc_parse_status(text, &status);
    procfs_parse_syscall(text, &state);
    AUTO_FREE char *line = string_copy(text);
    if (proc_parse_mapping(line, &mapping))
        fuzz_touch_string(mapping.path);
}

static void read_as_machine(const char *text)
{
    CLEANUP(interner_deinit) struct interner disks = {0};
    interner_string(&disks, "vda");
    struct reading reading = {0};
    reading_reset(&reading, 0);
    parse_proc_stat(text, &reading);
    parse_meminfo(text, &reading);
    parse_diskstats(text, &disks, &reading);
    parse_net_dev(text, &reading);
    parse_cpu_stat(text, &reading);
    AUTO_VECTOR disk_reading_vector loads = {0};
    disks_parse(text, &loads);
    parse_net_counter(text, "UdpNoPorts");
    parse_udp_socket(text, &(struct udp_socket){0});
    parse_device_counts(text, &(struct device_counts){0});
    vector_deinit(&reading.cpus);

    parse_system_split(text, NULL, 10 * NS_PER_MS);
    parse_system_split(text, &(u32_vector){(uint32_t[]){0, 5}, 2}, 10 * NS_PER_MS);
    cpu_identity_parse(text);
    cpuinfo_has_flag(text, "hypervisor");
    format_place(text, 0x5a5, &(struct perf_event_attr){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = string_copy_bytes(data, size);
    read_as_process(text);
    read_as_machine(text);

    AUTO_SYMBOL_TABLE struct symbol_table symbols = {0};
    REQUIRE(kallsyms_parse((struct bytes){data, size}, &symbols) <= size);
    kallsyms_finish(&symbols);
    return 0;
}
