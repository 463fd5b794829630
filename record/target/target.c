#include "record/target/target.h"

#include "common/base/file.h"
#include "common/base/id_map.h"
#include "common/base/text.h"
#include "common/cli/options.h"
#include "record/live/proc_text.h"
#include "record/live/process.h"
#include "record/perf/ring_pool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <regex.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define DESCRIBED_PID_LIMIT 8
#define KERNEL_NAME_LIMIT 15

struct error *read_online_cpus(u32_vector *cpus)
{
    AUTO_FREE char *text = file_read_text("/sys/devices/system/cpu/online");
    if (text)
        return parse_numbers(text, cpus);
    for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) /* a chroot without /sys */
        vector_push(cpus, (uint32_t)cpu);
    return NULL;
}

/* Any thread will do, as the first may have exited. */
static struct error *try_process(uint32_t pid)
{
    AUTO_VECTOR u32_vector tids = {0};
    list_threads(pid, &tids);
    VECTOR_EACH (tid, &tids) {
        const struct event_site site = {.pid = pid, .tid = *tid};
        struct error *error = event_try(attr_of_idle_event(), "samples", site, -1);
        if (!error || error->system_code != ESRCH)
            return error;
        error_destroy(error);
    }
    struct error *error = error_failed("cannot attach to pid %" PRIu32 ": it has exited", pid);
    error->system_code = ESRCH;
    return error;
}

static struct error *add_process(struct target *target, uint32_t pid)
{
    VECTOR_EACH (known, &target->pids)
        if (*known == pid)
            return NULL;
    TRY(try_process(pid));
    vector_push(&target->pids, pid);
    return NULL;
}

static struct error *add_by_pid(struct target *target, uint32_t pid)
{
    struct proc_status status;
    if (proc_read_status(pid, &status))
        return add_process(target, status.pid);
    if (pid && kill((pid_t)pid, 0) != 0 && errno == EPERM)
        return error_failed("cannot attach to pid %" PRIu32 ": it belongs to another user, and "
                            "/proc hides it. Run as that user, or as root",
                            pid);
    return error_failed("cannot attach to pid %" PRIu32 ": there is no such process. Check the "
                        "number, or find it with --name",
                        pid);
}

/* The kernel's name for a process is cut short, so a long one is also looked for in its argv[0]. */
static bool name_matches(const regex_t *pattern, uint32_t pid)
{
    struct process_stat stat;
    if (pid == (uint32_t)getpid() || !process_read_stat(pid, &stat))
        return false;
    if (regexec(pattern, stat.name, 0, NULL, 0) == 0)
        return true;
    if (strlen(stat.name) != KERNEL_NAME_LIMIT)
        return false;
    AUTO_FREE char *program = file_read_text("/proc/%" PRIu32 "/cmdline", pid);
    return program && string_starts_with(path_basename(program), stat.name) &&
           regexec(pattern, path_basename(program), 0, NULL, 0) == 0;
}

static struct error *find_by_name(const char *text, u32_vector *matches)
{
    regex_t pattern;
    const int code = regcomp(&pattern, text, REG_EXTENDED | REG_NOSUB);
    if (code) {
        char reason[128];
        regerror(code, &pattern, reason, sizeof(reason));
        return error_usage("--name: '%s' is not a regular expression: %s", text, reason);
    }
    AUTO_VECTOR u32_vector pids = {0};
    list_processes(&pids);
    VECTOR_EACH (pid, &pids)
        if (name_matches(&pattern, *pid))
            vector_push(matches, *pid);
    regfree(&pattern);
    return NULL;
}

static struct error *error_of_unmatched(const char *pattern)
{
    return error_failed("no process has a name that matches '%s'. Names are as ps -e shows them, "
                        "without arguments",
                        pattern);
}

/* Other users' processes may well match too. That is an error only if no others do. */
static struct error *add_by_name(struct target *target, const char *pattern)
{
    AUTO_VECTOR u32_vector matches = {0};
    TRY(find_by_name(pattern, &matches));
    AUTO_ERROR struct error *denial = NULL;
    bool found = false;
    VECTOR_EACH (pid, &matches) {
        AUTO_ERROR struct error *error = add_process(target, *pid);
        found |= !error;
        if (error && error->system_code != ESRCH) {
            target->denied_count++;
            denial = denial ? denial : TAKE(error);
        }
    }
    if (found || (!denial && target->is_followed))
        return NULL;
    return denial ? TAKE(denial) : error_of_unmatched(pattern);
}

static char *describe_processes(const u32_vector *pids)
{
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < MIN(pids->count, DESCRIBED_PID_LIMIT); i++) {
        struct process_stat stat;
        const char *before = i ? ", " : pids->count > 1 ? "pids " : "pid ";
        buffer_printf(&text, "%s%" PRIu32, before, pids->items[i]);
        if (process_read_stat(pids->items[i], &stat))
            buffer_printf(&text, " (%s)", stat.name);
    }
    if (pids->count > DESCRIBED_PID_LIMIT)
        buffer_printf(&text, " and %zu more", pids->count - DESCRIBED_PID_LIMIT);
    return buffer_take_string(&text);
}

/* Parents come before their children. krecord itself may well be among them, and is left out. */
static void find_descendants(const struct target *target, u32_vector *descendants)
{
    AUTO_VECTOR u64_vector links = {0};
    VECTOR_EACH (pid, &target->seen_pids) {
        struct process_stat stat;
        if (*pid != (uint32_t)getpid() && process_read_stat(*pid, &stat) &&
            !(stat.is_exiting && stat.thread_count <= 1))
            vector_push(&links, key_pair(stat.parent_pid, *pid));
    }
    CLEANUP(id_map_deinit) struct id_map family = {0};
    VECTOR_EACH (pid, &target->pids)
        id_map_set(&family, *pid, true);
    for (size_t known = SIZE_MAX; known != descendants->count;) {
        known = descendants->count;
        VECTOR_EACH (link, &links) {
            const uint32_t child = (uint32_t)*link;
            if (id_map_get(&family, *link >> 32) && !id_map_get(&family, child)) {
                id_map_set(&family, child, true);
                vector_push(descendants, child);
            }
        }
    }
}

static void add_descendants(struct target *target, const u32_vector *descendants)
{
    const size_t asked_count = target->pids.count;
    VECTOR_EACH (pid, descendants) {
        AUTO_ERROR struct error *error = add_process(target, *pid);
        target->denied_count += error && error->system_code != ESRCH;
    }
    const size_t count = target->pids.count - asked_count;
    AUTO_FREE char *asked = TAKE(target->description);
    target->description =
        string_format("%s and %zu descendant%s", asked, count, count == 1 ? "" : "s");
}

static struct error *resolve_processes(struct target *target, const struct target_options *options)
{
    target->kind = TARGET_ATTACHED;
    VECTOR_EACH (pid, &options->pids)
        TRY(add_by_pid(target, *pid));
    VECTOR_EACH (pattern, &options->name_patterns)
        TRY(add_by_name(target, *pattern));
    if (!target->pids.count)
        return error_of_unmatched(options->name_patterns.items[0]);
    target->description = describe_processes(&target->pids);
    list_processes(&target->seen_pids);
    AUTO_VECTOR u32_vector descendants = {0};
    find_descendants(target, &descendants);
    if (!options->children)
        target->omitted_children = (uint32_t)descendants.count;
    else if (descendants.count)
        add_descendants(target, &descendants);
    return NULL;
}

static struct error *open_cgroup(struct event_site *site, const char *name)
{
    static const char *const roots[] = {"", "/sys/fs/cgroup/perf_event/", "/sys/fs/cgroup/",
                                        "/sys/fs/cgroup/unified/"};
    for (size_t i = 0; i < ARRAY_COUNT(roots); i++) {
        AUTO_FREE char *path = string_format("%s%s", roots[i], name);
        int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        struct statfs status;
        if (fd >= 0 && fstatfs(fd, &status) == 0 &&
            (status.f_type == CGROUP2_SUPER_MAGIC || status.f_type == CGROUP_SUPER_MAGIC)) {
            site->in_cgroup = true;
            site->cgroup_fd = fd;
            return NULL;
        }
        close_variable(&fd);
    }
    return error_failed("there is no cgroup %s. Give its directory under /sys/fs/cgroup, or the "
                        "path that /proc/PID/cgroup shows",
                        name);
}

static struct error *resolve_cpus(struct target *target, const struct target_options *options)
{
    AUTO_BUFFER struct buffer text = {0};
    target->kind = options->cgroup ? TARGET_CGROUP : TARGET_SYSTEM;
    target->cpu_site.whole_cpu = true;
    if (options->cgroup) {
        TRY(open_cgroup(&target->cpu_site, options->cgroup));
        buffer_printf(&text, "cgroup %s", options->cgroup);
    } else {
        buffer_append_string(&text, "the whole system");
    }
    VECTOR_EACH (cpu, &options->cpus) {
        if (!cpus_include(&target->online_cpus, *cpu))
            return error_usage("-C: there is no CPU %" PRIu32 " online. lscpu lists them", *cpu);
        buffer_printf(&text, "%s%" PRIu32, target->chosen_cpus ? "," : " on CPU ", *cpu);
        target->chosen_cpus = &options->cpus;
    }
    target->description = buffer_take_string(&text);
    return event_try(attr_of_idle_event(), "samples", target->cpu_site,
                     (int32_t)target->online_cpus.items[0]);
}

struct error *target_resolve(struct target *target, const struct target_options *options)
{
    TRY(read_online_cpus(&target->online_cpus));
    if (options->command.count)
        return event_try(attr_of_idle_event(), "samples", (struct event_site){0}, -1);
    if (options->cgroup || options->all_cpus)
        return resolve_cpus(target, options);
    return resolve_processes(target, options);
}

void target_deinit(struct target *target)
{
    free(target->description);
    vector_deinit(&target->pids);
    vector_deinit(&target->seen_pids);
    vector_deinit(&target->online_cpus);
    if (target->cpu_site.in_cgroup)
        close(target->cpu_site.cgroup_fd);
}

char *target_label(const struct target *target, const struct target_options *options)
{
    struct process_stat stat;
    if (options->command.count)
        return string_copy(path_basename(options->command.items[0]));
    if (options->name_patterns.count)
        return string_copy(options->name_patterns.items[0]);
    if (target->pids.count && process_read_stat(target->pids.items[0], &stat))
        return string_copy(stat.name);
    AUTO_FREE char *path = string_copy(options->cgroup ?: "system");
    while (string_ends_with(path, "/"))
        path[strlen(path) - 1] = '\0';
    return string_copy(path_basename(path));
}

void target_describe_by_name(struct target *target, const struct target_options *options)
{
    if (!options->name_patterns.count)
        return;
    AUTO_BUFFER struct buffer text = {0};
    VECTOR_EACH (pattern, &options->name_patterns)
        buffer_printf(&text, "%s '%s'", text.size ? " or" : "processes named", *pattern);
    VECTOR_EACH (pid, &options->pids)
        buffer_printf(&text, ", pid %" PRIu32, *pid);
    free(target->description);
    target->description = buffer_take_string(&text);
}

void target_find_named(const struct target_options *options, u32_vector *pids)
{
    VECTOR_EACH (pattern, &options->name_patterns)
        error_destroy(find_by_name(*pattern, pids));
}

bool target_is_down(const struct target_options *options)
{
    if (options->cgroup) {
        struct event_site site = {.cgroup_fd = -1};
        AUTO_ERROR struct error *missing = open_cgroup(&site, options->cgroup);
        close_variable(&site.cgroup_fd);
        return missing != NULL;
    }
    AUTO_VECTOR u32_vector matches = {0};
    VECTOR_EACH (pattern, &options->name_patterns) {
        AUTO_ERROR struct error *malformed = find_by_name(*pattern, &matches);
        if (malformed)
            return false;
    }
    VECTOR_EACH (pid, &matches) {
        AUTO_ERROR struct error *error = try_process(*pid);
        if (!error || error->system_code != ESRCH)
            return false;
    }
    return !options->pids.count;
}

bool target_may_record(uint32_t pid)
{
    AUTO_ERROR struct error *error = try_process(pid);
    return !error;
}

bool target_reopen_cgroup(struct target *target, const char *name)
{
    struct event_site site = target->cpu_site;
    AUTO_ERROR struct error *error = open_cgroup(&site, name);
    if (error)
        return false;
    struct stat old, new;
    const bool is_new = fstat(target->cpu_site.cgroup_fd, &old) == 0 &&
                        fstat(site.cgroup_fd, &new) == 0 && old.st_ino != new.st_ino;
    close(is_new ? target->cpu_site.cgroup_fd : site.cgroup_fd);
    if (is_new)
        target->cpu_site = site;
    return is_new;
}
