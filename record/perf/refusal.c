#include "record/perf/refusal.h"

#include "common/base/file.h"
#include "record/live/proc_text.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CAPABILITY_PERFMON 38 /* since Linux 5.8 */

int event_site_open(struct event_site site, struct perf_event_attr *attr, int32_t cpu, int group_fd)
{
    if (site.in_cgroup)
        return perf_open(attr, site.cgroup_fd, cpu, group_fd, PERF_FLAG_PID_CGROUP);
    return perf_open(attr, site.whole_cpu ? -1 : (int32_t)site.tid, cpu, group_fd, 0);
}

struct perf_event_attr attr_of_idle_event(void)
{
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = true,
                                    .exclude_kernel = true,
                                    .exclude_hv = true};
}

struct error *event_try(struct perf_event_attr attr, const char *name, struct event_site site,
                        int32_t cpu)
{
    attr.size = sizeof(attr);
    attr.disabled = true;
    AUTO_CLOSE int fd = event_site_open(site, &attr, cpu, -1);
    return fd < 0 ? refusal_explain(errno, &attr, name, site) : NULL;
}

int64_t perf_setting(const char *name, int64_t otherwise)
{
    AUTO_FREE char *text = file_read_text("/proc/sys/kernel/perf_event_%s", name);
    return text ? strtoll(text, NULL, 10) : otherwise;
}

static bool is_privileged(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {0};
    if (syscall(SYS_capget, &header, sets) != 0)
        return false;
    const uint64_t effective = (uint64_t)sets[1].effective << 32 | sets[0].effective;
    return (effective >> CAP_SYS_ADMIN | effective >> CAPABILITY_PERFMON) & 1;
}

/* Reads the file itself, as a static program cannot use the C library's name services. */
static char *user_name(uint32_t uid)
{
    FILE *file = fopen("/etc/passwd", "re");
    char *name = NULL;
    for (const struct passwd *user; file && !name && (user = fgetpwent(file));)
        if (user->pw_uid == uid)
            name = string_copy(user->pw_name);
    if (file)
        fclose(file);
    return name ? name : string_format("%" PRIu32, uid);
}

/* NULL unless the process is the obstacle. */
static char *explain_foreign_process(uint32_t pid)
{
    struct proc_status status;
    if (!pid || !proc_read_status(pid, &status))
        return NULL;
    if (status.uid != geteuid()) {
        AUTO_FREE char *user = user_name(status.uid);
        return string_format("it belongs to user %s. Run as that user, or as root", user);
    }
    struct perf_event_attr attr = attr_of_idle_event();
    AUTO_CLOSE int on_self = perf_open(&attr, 0, -1, -1, 0);
    AUTO_CLOSE int on_process = perf_open(&attr, (int32_t)pid, -1, -1, 0);
    if (on_self < 0 || on_process >= 0)
        return NULL;
    return string_copy("it has changed its credentials, or made itself undumpable. Run as root");
}

static char *explain_denial(const struct perf_event_attr *attr, struct event_site site)
{
    const int64_t level = perf_setting("paranoid", 2);
    const bool raw = attr->type == PERF_TYPE_TRACEPOINT && attr->sample_type & PERF_SAMPLE_RAW;
    const int64_t needed = site.whole_cpu ? 0 : !attr->exclude_kernel ? 1 : 2;
    const bool privileged = is_privileged();
    char *cause = privileged || level > needed ? NULL : explain_foreign_process(site.pid);
    if (cause)
        return cause;
    if (!privileged && level > (raw ? -1 : needed))
        return string_format("kernel.perf_event_paranoid is %" PRId64 ". Run as root or with "
                             "CAP_PERFMON, or: sudo sysctl kernel.perf_event_paranoid=%" PRId64,
                             level, raw ? -1 : needed);
    return string_copy("a seccomp filter, a user namespace or a security module forbids it. In a "
                       "container, record from the host, or add --cap-add SYS_ADMIN");
}

static char *explain_descriptors(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return string_format("it takes a few descriptors for each thread and CPU, and the hard limit "
                         "is %" PRIu64 ". Raise it (ulimit -Hn), or record with --cgroup or -a",
                         (uint64_t)limit.rlim_max);
}

static char *explain(int code, const struct perf_event_attr *attr, struct event_site site)
{
    static const struct {
        int code;
        const char *text;
    } causes[] = {
        {ESRCH, "it has exited"},
        {ENOSYS, "this kernel or sandbox has no perf events. Use one with CONFIG_PERF_EVENTS"},
        {ENOENT, "this machine has no such event; most virtual machines have no hardware "
                 "counters. krecord --check lists what there is"},
        {ENODEV, "a CPU is offline, or lacks the feature. krecord --check lists what there is"},
        {EOPNOTSUPP, "the hardware cannot sample it in this way. Try another event, or "
                     "-e cpu-clock"},
        {EBUSY, "another program holds the counters for itself. End it, or use -e cpu-clock"},
        {E2BIG, "the kernel is too old for a feature that it needs"},
        {EINVAL, "the kernel or the hardware does not accept its settings. Try another event, or "
                 "a lower rate"},
        {ENFILE, "the system has run out of descriptors. Raise the sysctl fs.file-max"},
    };
    if (code == EACCES || code == EPERM)
        return explain_denial(attr, site);
    if (code == EINVAL && attr->precise_ip && !site.whole_cpu)
        return string_copy("the kernel refuses these precise samples. On AMD they come from IBS, "
                           "which takes neither :u nor :k, and follows single processes only "
                           "from Linux 6.2. Record with -a or --cgroup, or leave :p out");
    if (code == EMFILE)
        return explain_descriptors();
    if (site.in_cgroup && (code == EBADF || (code == ENOENT && attr->type == PERF_TYPE_SOFTWARE)))
        return string_copy("it lacks the perf_event controller. With cgroup v1, give a path under "
                           "/sys/fs/cgroup/perf_event; with v2, enable any controller in the "
                           "root's cgroup.subtree_control");
    for (size_t i = 0; i < ARRAY_COUNT(causes); i++)
        if (causes[i].code == code)
            return string_copy(causes[i].text);
    return string_copy(strerror(code));
}

struct error *refusal_explain(int system_code, const struct perf_event_attr *attr, const char *name,
                              struct event_site site)
{
    AUTO_FREE char *place = site.pid         ? string_format(" of pid %" PRIu32, site.pid)
                            : site.in_cgroup ? string_copy(" of the cgroup")
                                             : string_copy(site.whole_cpu ? " of whole CPUs" : "");
    AUTO_FREE char *cause = explain(system_code, attr, site);
    struct error *error = error_failed("cannot record %s%s: %s", name, place, cause);
    error->system_code = system_code;
    return error;
}

struct error *refusal_of_ring(int system_code)
{
    if (system_code != EPERM)
        return error_system(system_code, "cannot map a ring buffer");
    struct error *error = error_failed(
        "cannot lock the memory for the ring buffers: this user's share is used up, perhaps by "
        "another recording. Raise ulimit -l, or the sysctl kernel.perf_event_mlock_kb");
    error->system_code = ENOMEM;
    return error;
}
