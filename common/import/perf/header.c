#include "common/import/perf/description.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/import/perf/accesses.h"
#include "common/symbols/elf_file.h"

#include <inttypes.h>
#include <time.h>

#define TASK_NAME_LENGTH 15
#define LATENCY_FIELDS (PERF_SAMPLE_WEIGHT | UINT64_C(1) << 24)
#define X86_64_DWARF_REGISTERS 0xff0fff /* as perf asks for them */

/* A file that was cut does not say, but its registers or its binaries do. */
static const char *arch_of(const struct perf_survey *survey)
{
    if (survey->facts.arch)
        return string_equal(survey->facts.arch, "arm64") ? arch_aarch64.name : survey->facts.arch;
    VECTOR_EACH (event, &survey->events.all) {
        if (event->attr.sample_regs_user == X86_64_DWARF_REGISTERS)
            return arch_x86_64.name;
        if ((event->attr.sample_regs_user & arch_aarch64.sample_mask) == arch_aarch64.sample_mask)
            return arch_aarch64.name;
    }
    CLEANUP(elf_file_destroyp) struct elf_file *file = NULL;
    AUTO_ERROR struct error *error =
        survey->first_binary ? elf_file_open_path(survey->first_binary, &file) : NULL;
    return file && !error ? file->arch : "";
}

static uint64_t start_unix_ns(const struct perf_survey *survey)
{
    const struct perf_facts *facts = &survey->facts;
    const struct perf_event_attr *attr = &survey->events.all.items->attr;
    if (survey->first_clock_ns && facts->reference_unix_ns)
        return facts->reference_unix_ns + (survey->first_clock_ns - facts->reference_clock_ns);
    return attr->use_clockid && attr->clockid == CLOCK_REALTIME ? survey->first_clock_ns : 0;
}

/* The index in perf's command line, which may have no "--" to show it; or the number of words. */
static size_t find_launched_command(const struct perf_survey *survey)
{
    const string_vector *words = &survey->facts.command;
    for (size_t i = 0; i < words->count; i++)
        if (string_equal(words->items[i], "--"))
            return i + 1;
    for (size_t i = 2; survey->first_exec && i < words->count; i++)
        if (strncmp(path_basename(words->items[i]), survey->first_exec, TASK_NAME_LENGTH) == 0 &&
            !string_equal(words->items[i - 1], "-o"))
            return i;
    return words->count;
}

static void describe_target(struct perf_survey *survey, struct header_record *header)
{
    const string_vector *words = &survey->facts.command;
    const size_t first = find_launched_command(survey);
    bool launched = false;
    VECTOR_EACH (event, &survey->events.all)
        launched |= event->attr.enable_on_exec;
    header->target_kind = TARGET_ATTACHED;
    if (survey->is_system_wide) {
        header->target_kind = TARGET_SYSTEM;
        header->target = "the whole system";
    } else if (launched && first < words->count) {
        header->target_kind = TARGET_LAUNCHED;
        header->command.items = words->items + first;
        header->command.count = words->count - first;
    } else if (survey->first_name) {
        header->target =
            arena_format(&survey->facts.arena, "pid %" PRIu32 " (%s)", survey->first_pid,
                         launched && survey->first_exec ? survey->first_exec : survey->first_name);
    }
}

/* Of the events that have samples. */
static void describe_sampling(const struct perf_survey *survey, struct header_record *header)
{
    bool sees_user = false, sees_kernel = false;
    uint64_t common_fields = UINT64_MAX;
    header->call_graph = CALL_GRAPH_NONE;
    VECTOR_EACH (event, &survey->events.all) {
        if (!event->has_samples)
            continue;
        sees_user |= !event->attr.exclude_user;
        sees_kernel |= !event->attr.exclude_kernel;
        common_fields &= event->attr.sample_type;
        if (file_event_copies_stacks(event)) {
            header->call_graph = CALL_GRAPH_DWARF;
            header->stack_copy_bytes = MAX(header->stack_copy_bytes, event->attr.sample_stack_user);
        } else if (file_event_has_stacks(event) && header->call_graph == CALL_GRAPH_NONE) {
            header->call_graph = CALL_GRAPH_FP;
        }
    }
    header->scope = sees_user == sees_kernel ? SCOPE_ALL : sees_user ? SCOPE_USER : SCOPE_KERNEL;
    header->lacks = (common_fields & PERF_SAMPLE_TIME ? 0 : LACKS_TIMES) |
                    (common_fields & PERF_SAMPLE_TID ? 0 : LACKS_THREADS) |
                    (common_fields & PERF_SAMPLE_CPU ? 0 : LACKS_CPUS);
}

struct header_record perf_header(struct perf_survey *survey)
{
    struct perf_facts *facts = &survey->facts;
    struct header_record header = {
        .recorder = facts->version && *facts->version
                        ? arena_format(&facts->arena, "perf %s", facts->version)
                        : "perf",
        .arch = arch_of(survey),
        .host = facts->host,
        .kernel = facts->kernel,
        .cpu_model = facts->cpu_model,
        .cpu_count = facts->cpu_count,
        .start_unix_ns = start_unix_ns(survey),
    };
    describe_target(survey, &header);
    describe_sampling(survey, &header);
    return header;
}

static void note_payloads(const struct perf_survey *survey, struct conversion *conversion)
{
    static const struct {
        uint64_t fields;
        const char *name;
    } payloads[] = {
        {PERF_SAMPLE_RAW, "the fields of tracepoints"},
        {LATENCY_FIELDS, "latencies and memory levels"},
        {PERF_SAMPLE_TRANSACTION, "transaction flags"},
        {PERF_SAMPLE_REGS_INTR, "registers"},
        {PERF_SAMPLE_PHYS_ADDR, "physical addresses"},
        {UINT64_C(1) << 20, "pieces of a hardware trace"},
        {UINT64_C(1) << 21, "cgroups"},
        {UINT64_C(3) << 22, "page sizes"},
    };
    uint64_t fields = 0;
    VECTOR_EACH (event, &survey->events.all)
        if (event->has_samples && !survey_is_ibs(survey, event))
            fields |=
                event->attr.sample_type & ~(file_event_has_accesses(event) ? LATENCY_FIELDS : 0);
    AUTO_BUFFER struct buffer names = {0};
    for (size_t i = 0; i < ARRAY_COUNT(payloads); i++)
        if (fields & payloads[i].fields)
            buffer_printf(&names, "%s%s", names.size ? ", " : "", payloads[i].name);
    if (names.size)
        conversion_note(conversion, "import-unused",
                        "the samples also hold what no view shows: %s. 'perf script' prints that",
                        buffer_string(&names));
}

void perf_note_omissions(const struct perf_survey *survey, struct conversion *conversion)
{
    if (survey->container.is_cut)
        conversion_note(conversion, "perf-cut",
                        "the file was cut, or perf was killed before it had finished it. The "
                        "samples so far are shown; build ids and other facts that perf writes last "
                        "may be missing");
    else if (survey->problem)
        conversion_note(conversion, "perf-cut", "only the first part of the file was read, as %s",
                        survey->problem);
    if (survey->has_hardware_trace)
        conversion_note(conversion, "import-unused",
                        "the file's hardware trace (Intel PT, CoreSight or the like) is not "
                        "decoded. 'perf inject --itrace' turns it into samples");
    if (survey->unknown_count)
        conversion_note(conversion, "import-unused",
                        "passed over %s of unknown types, the first of type "
                        "%" PRIu32 ". They are damaged, or from a newer perf",
                        format_counted(survey->unknown_count, "records").text,
                        survey->unknown_type);
    note_payloads(survey, conversion);
}
