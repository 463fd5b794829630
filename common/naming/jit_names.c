/* Names the frames of generated code from /tmp/perf-PID.map, as its process sees that path. */
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/naming/catalog.h"
#include "common/symbols/jit_map.h"
#include "common/symbols/text_fields.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_INTERVAL_NS (300 * NS_PER_MS)
/* A huge map is read less often, so that reading takes at most this share of a CPU. */
#define READ_COST_SHARE 100
#define CLOCK_SLACK_NS (2 * NS_PER_S)
#define START_TIME_FIELD 20 /* of /proc/PID/stat, counted after the name */

static uint64_t process_started_unix_ns(uint32_t pid)
{
    AUTO_FREE char *text = file_read_text("/proc/%" PRIu32 "/stat", pid);
    const char *after_name = text ? strrchr(text, ')') : NULL;
    if (!after_name)
        return 0;
    struct bytes line = {(const uint8_t *)after_name, strlen(after_name)};
    for (uint32_t i = 0; i < START_TIME_FIELD; i++)
        next_field(&line);
    const uint64_t ticks = strtoull((const char *)line.data, NULL, 10);
    return clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_BOOTTIME) +
           ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
}

/* A container's /tmp is often a mount of its own, which goes when the container does. */
static void hold_process(struct catalog_module *module)
{
    module->jit_started_unix_ns = process_started_unix_ns(module->named.pid);
    if (module->named.root_fd >= 0)
        module->jit_directory_fd = target_directory_open(module_access(module), "/tmp");
}

/* Anybody can leave a file in /tmp, and a pid's earlier holder may have. */
static struct error *check_map(const struct catalog_module *module, int fd, const char *path)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_system(errno, "%s", path);
    if (status.st_uid != module->named.owner_uid && status.st_uid != 0)
        return error_failed("%s: belongs to another user than the process", path);
    if ((uint64_t)status.st_mtime * NS_PER_S + CLOCK_SLACK_NS < module->jit_started_unix_ns)
        return error_failed("%s: is older than the process", path);
    return NULL;
}

static struct error *read_live_map(const struct catalog_module *module, const char *path,
                                   bool is_last, struct jit_query *query)
{
    const bool is_held = module->jit_directory_fd >= 0;
    struct file_access access = module_access(module);
    access.root_fd = is_held ? module->jit_directory_fd : access.root_fd;
    AUTO_CLOSE int fd = target_file_open(access, is_held ? path_basename(path) : path);
    if (fd < 0)
        return errno == EINVAL ? error_failed("%s: is not a regular file", path)
                               : error_system(errno, "%s", path);
    TRY(check_map(module, fd, path));
    return jit_map_read(fd, path, is_last, query);
}

/* The importer has judged whether it is the process's. */
static struct error *read_found_map(const struct named_module *named, struct jit_query *query)
{
    if (!named->found_path)
        return error_failed("%s", named->problem ?: "there is no map");
    AUTO_CLOSE int fd = file_open_regular(named->found_path);
    return fd < 0 ? error_system(errno, "%s", named->found_path)
                  : jit_map_read(fd, named->found_path, true, query);
}

static struct error *read_map(const struct catalog *catalog, const struct catalog_module *module,
                              const char *path, bool is_last, struct jit_query *query)
{
    TRY(catalog->options->converts ? read_found_map(&module->named, query)
                                   : read_live_map(module, path, is_last, query));
    return query->entries ? NULL : error_failed("%s: has no entries", path);
}

static int compare_answers(const void *left, const void *right)
{
    const struct jit_answer *a = left, *b = right;
    return COMPARE(a->address, b->address);
}

static uint32_t function_of(struct catalog *catalog, struct catalog_module *module,
                            const struct jit_answer *answer)
{
    const uint64_t key = hash_bytes(answer->name, strlen(answer->name));
    const uint32_t known = id_map_get(&module->functions_by_key, key);
    return known ? known
                 : catalog_add_function(catalog, module, key,
                                        (struct function_record){.module = module->named.id,
                                                                 .name = answer->name,
                                                                 .start = answer->start,
                                                                 .size = answer->size});
}

/* Returns how many frames still have no name. */
static size_t apply_answers(struct catalog *catalog, struct catalog_module *module,
                            const struct jit_query *query)
{
    AUTO_VECTOR u32_vector renamed = {0};
    size_t unnamed = 0;
    VECTOR_EACH (answer, &query->answers) {
        struct catalog_frame *frame = &module->frames.items[answer->tag];
        const uint32_t function =
            answer->name ? function_of(catalog, module, answer) : frame->function;
        if (function != frame->function)
            vector_push(&renamed, answer->tag);
        frame->function = function;
        unnamed += !function;
    }
    catalog_write_names(catalog, module, &renamed);
    return unnamed;
}

static void note_outcome(struct catalog *catalog, const struct catalog_module *module,
                         const char *path, const struct jit_query *query)
{
    if (query->bad_lines)
        catalog_note(catalog, "jit-map-bad-lines",
                     "%s: skipped %" PRIu64 " of %" PRIu64 " lines that are not 'START SIZE NAME', "
                     "from line %" PRIu64,
                     path, query->bad_lines, query->bad_lines + query->entries,
                     query->first_bad_line);
    if (!module->names_from && module->problem)
        catalog_note(catalog, "jit-map-missing",
                     "generated code in pid %" PRIu32 " has no names (%s). Run node with "
                     "--perf-basic-prof. Where a JVM's memory is not read, run it with "
                     "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
                     module->named.pid, module->problem);
}

static void keep_text(struct catalog *catalog, const char **kept, const char *text)
{
    if (!text || !*kept || strcmp(*kept, text) != 0)
        *kept = text ? arena_string(&catalog->arena, text) : NULL;
}

void name_jit_frames(struct catalog *catalog, struct catalog_module *module, bool is_last)
{
    const uint64_t now_ns = monotonic_ns();
    const bool has_work = module->awaits_names || module->named_count < module->frames.count;
    if (!is_last && (!has_work || now_ns < module->jit_next_read_ns))
        return;
    if (!module->jit_next_read_ns && !catalog->options->converts)
        hold_process(module);
    CLEANUP(jit_query_deinit) struct jit_query query = {0};
    for (uint32_t i = 0; i < module->frames.count; i++)
        if (is_last || !module->frames.items[i].function)
            vector_push(&query.answers, (struct jit_answer){module->frames.items[i].address, i});
    vector_sort(&query.answers, compare_answers);

    AUTO_FREE char *path = module->named.found_path ? string_copy(module->named.found_path)
                                                    : string_format("/tmp/perf-%" PRIu32 ".map",
                                                                    module->named.inner_pid);
    AUTO_ERROR struct error *error = read_map(catalog, module, path, is_last, &query);
    keep_text(catalog, &module->problem, error ? error->message : NULL);
    if (query.entries)
        keep_text(catalog, &module->names_from, path);
    module->awaits_names = apply_answers(catalog, module, &query);
    module->named_count = module->frames.count;
    const uint64_t cost_ns = monotonic_ns() - now_ns;
    module->jit_next_read_ns = now_ns + MAX(READ_INTERVAL_NS, cost_ns * READ_COST_SHARE);
    if (is_last)
        note_outcome(catalog, module, path, &query);
}
