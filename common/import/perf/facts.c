#include "common/import/perf/facts.h"

#include "common/base/text.h"
#include "common/operations/ibs.h"

#include <sys/utsname.h>

#define TEXT_LIMIT_BYTES 4096
#define WORD_LIMIT 1024 /* of perf's command line */
#define NAME_LIMIT 4096
#define BUILD_ID_BYTES 20
#define MISC_BUILD_ID_IS_SIZED (1 << 15)

void perf_facts_deinit(struct perf_facts *facts)
{
    vector_deinit(&facts->command);
    vector_deinit(&facts->event_names);
    vector_deinit(&facts->builds);
    interner_deinit(&facts->build_paths);
    arena_deinit(&facts->arena);
}

const char *perf_facts_keep(struct perf_facts *facts, struct bytes text)
{
    if (!text.size)
        return "";
    return arena_copy(&facts->arena, text.data,
                      strnlen((const char *)text.data, MIN(text.size, TEXT_LIMIT_BYTES)));
}

static const char *read_string(struct perf_facts *facts, struct cursor *cursor)
{
    return perf_facts_keep(facts, cursor_bytes(cursor, cursor_u32(cursor)));
}

/* Before version 5.10 perf gave no size, and filled up the linkers' shorter ids with zeros. */
static size_t unpadded_size(const uint8_t *id)
{
    static const uint8_t zeros[BUILD_ID_BYTES], sizes[] = {0, 8, 16};
    for (size_t i = 0; i < ARRAY_COUNT(sizes); i++)
        if (memcmp(id + sizes[i], zeros, BUILD_ID_BYTES - sizes[i]) == 0)
            return sizes[i];
    return BUILD_ID_BYTES;
}

void perf_facts_add_build(struct perf_facts *facts, struct bytes record)
{
    struct cursor cursor = record_body(record);
    cursor_bytes(&cursor, sizeof(uint32_t)); /* which virtual machine */
    struct bytes id = cursor_bytes(&cursor, BUILD_ID_BYTES);
    const size_t size = cursor_u32(&cursor) & 0xff;
    if (cursor.failed)
        return;
    const uint16_t misc = record_header(record).misc, mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    id.size = misc & MISC_BUILD_ID_IS_SIZED ? MIN(size, id.size) : unpadded_size(id.data);
    if (!id.size || mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return;
    id.data = arena_copy(&facts->arena, id.data, id.size);
    const char *path = perf_facts_keep(facts, cursor_rest(&cursor));
    if (string_starts_with(path, "/tmp/perf-vdso.so-")) /* the copy that perf inject read */
        path = "[vdso]";
    if (string_equal(path, "[kernel.kallsyms]") ||
        (mode == PERF_RECORD_MISC_KERNEL && strstr(path, "vmlinux")))
        facts->kernel_build_id = id;
    const uint32_t number = interner_add(&facts->build_paths, path, strlen(path));
    if (number > facts->builds.count)
        vector_push(&facts->builds, (struct listed_build){id});
    else if (!bytes_equal(facts->builds.items[number - 1].id, id))
        facts->builds.items[number - 1] = (struct listed_build){.is_ambiguous = true};
}

struct listed_build perf_facts_build(const struct perf_facts *facts, const char *path)
{
    const uint32_t number = interner_find(&facts->build_paths, path, strlen(path));
    return number ? facts->builds.items[number - 1] : (struct listed_build){0};
}

static void read_builds(struct perf_facts *facts, struct cursor *cursor)
{
    while (cursor->left >= RECORD_HEADER_BYTES) {
        const size_t size = record_header((struct bytes){cursor->next, cursor->left}).size;
        perf_facts_add_build(facts, cursor_bytes(cursor, MAX(size, RECORD_HEADER_BYTES)));
    }
}

static void read_command(struct perf_facts *facts, struct cursor *cursor)
{
    const uint32_t count = cursor_u32(cursor);
    facts->command.count = 0;
    while (facts->command.count < MIN(count, WORD_LIMIT) && cursor->left)
        vector_push(&facts->command, read_string(facts, cursor));
}

static void read_event_names(struct perf_facts *facts, struct cursor *cursor)
{
    const uint32_t count = cursor_u32(cursor), attr_bytes = cursor_u32(cursor);
    facts->event_names.count = 0;
    while (facts->event_names.count < MIN(count, NAME_LIMIT) && cursor->left) {
        cursor_bytes(cursor, attr_bytes);
        const uint64_t id_count = cursor_u32(cursor);
        vector_push(&facts->event_names, read_string(facts, cursor));
        cursor_bytes(cursor, id_count * sizeof(uint64_t));
    }
}

static void read_pmu_names(struct perf_facts *facts, struct cursor *cursor)
{
    for (uint32_t left = cursor_u32(cursor); left && cursor->left; left--) {
        const uint32_t type = cursor_u32(cursor);
        if (string_equal(read_string(facts, cursor), IBS_PMU_NAME))
            facts->ibs_type = type;
    }
}

static void read_caches(struct perf_facts *facts, struct cursor *cursor)
{
    const uint32_t version = cursor_u32(cursor);
    for (uint32_t left = cursor_u32(cursor); version == 1 && left && cursor->left; left--) {
        const uint32_t line_bytes = (uint32_t)(cursor_u64(cursor) >> 32); /* after the level */
        facts->line_bytes = MAX(facts->line_bytes, line_bytes);
        cursor_u64(cursor);            /* sets and ways */
        for (size_t i = 0; i < 3; i++) /* its type, size and CPUs */
            cursor_bytes(cursor, cursor_u32(cursor));
    }
}

static void read_wall_clock(struct perf_facts *facts, struct cursor *cursor)
{
    const uint32_t version = cursor_u32(cursor);
    cursor_bytes(cursor, sizeof(uint32_t)); /* which clock the records have */
    const uint64_t unix_ns = cursor_u64(cursor), clock_ns = cursor_u64(cursor);
    if (version == 1 && !cursor->failed) {
        facts->reference_unix_ns = unix_ns;
        facts->reference_clock_ns = clock_ns;
    }
}

/* In a line like "field:pid_t next_pid;\toffset:56;\tsize:4;". */
static bool find_field(const char *format, const char *name, uint32_t *offset)
{
    AUTO_FREE char *lead = string_format(" %s;\toffset:", name);
    const char *found = strstr(format, lead);
    *offset = found ? (uint32_t)strtoul(found + strlen(lead), NULL, 10) : 0;
    return *offset != 0;
}

/* The tracing data holds the text of each event's file `format`. */
static void read_switch_format(struct perf_facts *facts, struct bytes data)
{
    static const char title[] = "name: sched_switch\n";
    const uint8_t *start = data.size ? memmem(data.data, data.size, title, strlen(title)) : NULL;
    if (!start)
        return;
    const char *text =
        perf_facts_keep(facts, (struct bytes){start, data.size - (size_t)(start - data.data)});
    struct switch_format *format = &facts->switch_format;
    format->is_known = find_field(text, "prev_pid", &format->previous_tid) &&
                       find_field(text, "prev_state", &format->previous_state) &&
                       find_field(text, "next_pid", &format->next_tid);
}

void perf_facts_add_feature(struct perf_facts *facts, uint64_t feature, struct bytes bytes)
{
    const char **const strings[] = {
        [FEATURE_HOST] = &facts->host,           [FEATURE_KERNEL] = &facts->kernel,
        [FEATURE_VERSION] = &facts->version,     [FEATURE_ARCH] = &facts->arch,
        [FEATURE_CPU_MODEL] = &facts->cpu_model, [FEATURE_CPU_ID] = &facts->cpu_id,
    };
    struct cursor cursor = cursor_over(bytes);
    if (feature < ARRAY_COUNT(strings) && strings[feature])
        *strings[feature] = read_string(facts, &cursor);
    else if (feature == FEATURE_TRACING_DATA)
        read_switch_format(facts, bytes);
    else if (feature == FEATURE_BUILD_IDS)
        read_builds(facts, &cursor);
    else if (feature == FEATURE_CPU_COUNT) /* those that exist, then those online */
        facts->cpu_count = (uint32_t)(cursor_u64(&cursor) >> 32);
    else if (feature == FEATURE_COMMAND)
        read_command(facts, &cursor);
    else if (feature == FEATURE_EVENT_NAMES)
        read_event_names(facts, &cursor);
    else if (feature == FEATURE_PMU_NAMES)
        read_pmu_names(facts, &cursor);
    else if (feature == FEATURE_CACHES)
        read_caches(facts, &cursor);
    else if (feature == FEATURE_DIRECTORY)
        facts->is_directory = true;
    else if (feature == FEATURE_WALL_CLOCK)
        read_wall_clock(facts, &cursor);
}

bool perf_facts_are_of_this_host(const struct perf_facts *facts)
{
    struct utsname machine;
    return facts->host && facts->kernel && uname(&machine) == 0 &&
           string_equal(facts->host, machine.nodename) &&
           string_equal(facts->kernel, machine.release);
}
