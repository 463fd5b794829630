/* Names the frames of generated code from its jitdump file, and from /tmp/perf-PID.map. */
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/naming/catalog.h"
#include "common/naming/jit_runtimes.h"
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

static void keep_text(struct catalog *catalog, const char **kept, const char *text)
{
    if (!text || !*kept || strcmp(*kept, text) != 0)
        *kept = text ? arena_string(&catalog->arena, text) : NULL;
}

/* The map has no times, but a runtime writes it at once. */
static struct error *name_from_map(struct catalog *catalog, struct catalog_module *module,
                                   bool is_last, jit_naming_vector *namings)
{
    CLEANUP(jit_query_deinit) struct jit_query query = {0};
    for (uint32_t i = 0; i < namings->count; i++) {
        const struct jit_naming *naming = &namings->items[i];
        if (!naming->function || naming->may_be_outdated)
            vector_push(&query.answers,
                        (struct jit_answer){module->frames.items[naming->frame].address, i});
    }
    if (!query.answers.count)
        return NULL;
    vector_sort(&query.answers, compare_answers);
    AUTO_FREE char *path = module->named.found_path ? string_copy(module->named.found_path)
                                                    : string_format("/tmp/perf-%" PRIu32 ".map",
                                                                    module->named.inner_pid);
    struct error *error = read_map(catalog, module, path, is_last, &query);
    if (query.entries && !module->names_from)
        keep_text(catalog, &module->names_from, path);
    VECTOR_EACH (answer, &query.answers) {
        struct jit_naming *naming = &namings->items[answer->tag];
        if (answer->name && hash_bytes(answer->name, strlen(answer->name)) != naming->name_hash)
            *naming = (struct jit_naming){naming->frame, function_of(catalog, module, answer)};
    }
    if (is_last && query.bad_lines)
        catalog_note(catalog, "jit-map-bad-lines",
                     "%s: skipped %" PRIu64 " of %" PRIu64 " lines that are not 'START SIZE NAME', "
                     "from line %" PRIu64,
                     path, query.bad_lines, query.bad_lines + query.entries, query.first_bad_line);
    return error;
}

/* A map that is gone has taken no name back, but a dump may have. */
static void apply_namings(struct catalog *catalog, struct catalog_module *module,
                          const jit_naming_vector *namings)
{
    AUTO_VECTOR u32_vector renamed = {0};
    module->awaits_names = false;
    VECTOR_EACH (naming, namings) {
        struct catalog_frame *frame = &module->frames.items[naming->frame];
        const uint32_t function =
            naming->function || module->dumped ? naming->function : frame->function;
        if (function != frame->function)
            vector_push(&renamed, naming->frame);
        frame->function = function;
        module->awaits_names |= !function;
    }
    catalog_write_names(catalog, module, &renamed);
    module->named_count = module->frames.count;
}

/* The hottest code is often the newest, and had no name yet when its samples were counted. */
static void count_leaves_again(struct catalog_module *module)
{
    VECTOR_EACH (function, &module->functions)
        function->leaves = 0;
    VECTOR_EACH (frame, &module->frames)
        if (frame->function)
            module->functions.items[frame->function - 1].leaves += frame->leaves;
}

static void note_gaps_of_dump(struct catalog *catalog, const struct catalog_module *module,
                              const jit_naming_vector *namings)
{
    size_t unnamed_count = 0, mixed_count = 0;
    VECTOR_EACH (naming, namings) {
        unnamed_count += !naming->function;
        mixed_count += naming->is_mixed;
    }
    if (unnamed_count)
        catalog_note(
            catalog, "jit-dump-incomplete",
            "%s lacks %zu of the %zu addresses of generated code that were seen. A runtime "
            "may hold its newest code back until it exits: record until then, or have it "
            "write a perf map too, as node does with --perf-basic-prof",
            module->named.dump.path, unnamed_count, namings->count);
    if (mixed_count)
        catalog_note(catalog, "jit-code-replaced",
                     "%zu of the %zu addresses of generated code in pid %" PRIu32 " count as "
                     "[replaced code]: they held several functions in turn, and %s",
                     mixed_count, namings->count, module->named.pid,
                     catalog->options->converts
                         ? "only 'perf record -k mono' gives the times that tell those apart"
                         : "the runtime told of that too late, or their stacks had no time");
}

static void name_frames(struct catalog *catalog, struct catalog_module *module, bool is_last)
{
    AUTO_VECTOR jit_naming_vector namings = {0};
    for (uint32_t i = 0; i < module->frames.count; i++)
        if (is_last || !module->frames.items[i].function)
            vector_push(&namings, (struct jit_naming){i});
    const char *dump_path = module->named.dump.path;
    AUTO_ERROR struct error *dump_error =
        dump_path ? name_from_dump(catalog, module, &namings) : NULL;
    if (dump_path)
        module->names_from = dump_error ? NULL : dump_path;
    AUTO_ERROR struct error *map_error = name_from_map(catalog, module, is_last, &namings);
    const struct error *error = dump_path ? dump_error : map_error;
    keep_text(catalog, &module->problem, error ? error->message : NULL);
    apply_namings(catalog, module, &namings);
    if (!is_last)
        return;
    count_leaves_again(module);
    if (dump_path && !dump_error)
        note_gaps_of_dump(catalog, module, &namings);
    else if (dump_error)
        catalog_note(catalog, "jit-dump-unreadable",
                     "generated code in pid %" PRIu32 " has no %s (%s). Keep that file as its "
                     "runtime wrote it until the recording ends",
                     module->named.pid, module->names_from ? "lines" : "names", module->problem);
    else if (!module->names_from && module->problem)
        catalog_note(catalog, "jit-map-missing",
                     "generated code in pid %" PRIu32 " has no names (%s). %s", module->named.pid,
                     module->problem, jit_runtime_remedy(module->named.runtime));
}

void name_jit_frames(struct catalog *catalog, struct catalog_module *module, bool is_last)
{
    const uint64_t now_ns = monotonic_ns();
    if (!is_last && now_ns < module->jit_next_read_ns)
        return;
    if (!is_last && module->named_count == module->frames.count &&
        !(module->awaits_names && dump_has_grown(module)))
        return;
    if (!module->jit_next_read_ns && !catalog->options->converts)
        hold_process(module);
    name_frames(catalog, module, is_last);
    const uint64_t cost_ns = monotonic_ns() - now_ns;
    module->jit_next_read_ns = now_ns + MAX(READ_INTERVAL_NS, cost_ns * READ_COST_SHARE);
}
