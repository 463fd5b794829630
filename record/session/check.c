#include "record/session/check.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cli/units.h"
#include "record/bpf/relay.h"
#include "record/perf/hub.h"
#include "record/session/event_choice.h"
#include "record/session/sampling.h"
#include "record/target/own_process.h"
#include "record/target/target.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define FULL_RING_BYTES (4 * MIB)

static void print_capability(UNUSED void *context, const struct capability *capability)
{
    AUTO_BUFFER struct buffer detail = {0};
    text_append_printable(&detail, capability->detail ? capability->detail : "");
    printf("%-16s %-3s  %s\n", capability->name, capability->available ? "yes" : "no",
           buffer_string(&detail));
}

/* Each check describes what there is, or returns the cause and the remedy. */
static struct error *check_sampling(struct buffer *detail)
{
    buffer_printf(detail, "%s, at up to %s Hz",
                  geteuid() == 0 ? "any process" : "this user's processes",
                  format_count((uint64_t)perf_setting("max_sample_rate", 0)).text);
    return event_try(attr_of_idle_event(), "samples", (struct event_site){0}, -1);
}

static struct error *check_kernel(struct buffer *detail)
{
    buffer_append_string(detail, "stacks include kernel frames");
    return try_kernel_sampling();
}

/* The first lines may be per-CPU variables at address zero, even where nothing is hidden. */
static struct error *check_kernel_symbols(struct buffer *detail)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    char line[512] = "";
    while (file && fgets(line, sizeof(line), file) && !strcasestr(line, " t "))
        continue;
    if (file)
        fclose(file);
    buffer_append_string(detail, "from /proc/kallsyms");
    if (strtoull(line, NULL, 16))
        return NULL;
    return error_failed("/proc/kallsyms hides the addresses. Run as root with "
                        "kernel.kptr_restrict below 2, or set it to 0 and "
                        "kernel.perf_event_paranoid to 1");
}

static struct error *check_system_wide(struct buffer *detail)
{
    AUTO_VECTOR u32_vector cpus = {0};
    TRY(read_online_cpus(&cpus));
    buffer_printf(detail, "-a and --cgroup, on %zu CPU%s", cpus.count, cpus.count == 1 ? "" : "s");
    return event_try(attr_of_idle_event(), "samples", (struct event_site){.whole_cpu = true},
                     (int32_t)cpus.items[0]);
}

static struct error *check_filter(struct buffer *detail)
{
    buffer_append_string(detail, "one event a CPU, filtered in the kernel, is in use");
    struct roster *roster;
    struct error *error = roster_create(&roster);
    roster_destroy(roster);
    return error ? error_prefix(error, "events on each thread serve, which slow its switches")
                 : NULL;
}

static struct error *check_relay(struct buffer *detail)
{
    struct roster *roster;
    struct relay *relay = NULL;
    AUTO_ERROR struct error *error = roster_create(&roster);
    if (!error)
        error = relay_create(roster, true, &relay);
    if (relay)
        buffer_append_string(
            detail, relay_watches_calls(relay)
                        ? "attaching may watch every system call, to spare a server's threads"
                        : "attaching puts no event on the target's threads");
    relay_destroy(relay);
    roster_destroy(roster);
    return error ? error_failed("events on each thread tell its forks and mappings, and slow its "
                                "switches. This needs samples by BPF, and Linux 5.17 or later")
                 : NULL;
}

static struct error *check_default_event(struct buffer *detail)
{
    AUTO_MACHINE struct machine machine;
    machine_init(&machine, NULL);
    AUTO_EVENT_SPECS event_spec_vector specs = {0};
    TRY(choose_default_events(&machine, &specs));
    VECTOR_EACH (spec, &specs)
        buffer_printf(detail, "%s%s", detail->size ? " and " : "", spec->name);
    if (!specs.items[0].is_hardware)
        buffer_append_string(detail, ", as cycles cannot be sampled here");
    return event_try(attr_of_idle_event(), "samples", (struct event_site){0}, -1);
}

static struct error *check_rings(struct buffer *detail)
{
    AUTO_VECTOR u32_vector cpus = {0};
    TRY(read_online_cpus(&cpus));
    struct hub *hub = NULL;
    struct error *error = hub_create((struct hub_settings){.cpus = &cpus}, &hub);
    const size_t size = hub_sample_ring_bytes(hub);
    hub_destroy(hub);
    buffer_printf(detail, "%s a CPU, for stack copies of %s", format_size(size).text,
                  format_size(stack_copy_bytes(size, DEFAULT_FREQUENCY_HZ)).text);
    if (size < FULL_RING_BYTES && geteuid() != 0)
        buffer_printf(detail, ". ulimit -l %zu would allow %s", cpus.count * FULL_RING_BYTES / KIB,
                      format_size(FULL_RING_BYTES).text);
    return error;
}

static const struct {
    const char *name;
    struct error *(*check)(struct buffer *detail);
} checks[] = {
    {"sampling", check_sampling},
    {"kernel", check_kernel},
    {"kernel symbols", check_kernel_symbols},
    {"system-wide", check_system_wide},
    {"samples by BPF", check_filter},
    {"tasks by BPF", check_relay},
    {"default event", check_default_event},
    {"ring size", check_rings},
};

void check_print(const collector_list *collectors)
{
    struct rlimit original;
    raise_limit(RLIMIT_MEMLOCK, &original);
    raise_limit(RLIMIT_NOFILE, &original);
    for (size_t i = 0; i < ARRAY_COUNT(checks); i++) {
        AUTO_BUFFER struct buffer detail = {0};
        AUTO_ERROR struct error *error = checks[i].check(&detail);
        print_capability(NULL,
                         &(struct capability){checks[i].name, !error,
                                              error ? error->message : buffer_string(&detail)});
    }
    VECTOR_EACH (slot, collectors)
        if (slot->collector->check)
            slot->collector->check(print_capability, NULL);
}
