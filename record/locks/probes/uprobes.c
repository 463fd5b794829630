#include "record/locks/probes/uprobes.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <tracefs.h>
#include <unistd.h>

#define GROUP_PREFIX "krecord_"
/* In /proc/PID/stat, counting from the state. */
#define START_TIME_FIELD 19

/* A pid and its start time are never another process's. NULL if it is gone, or a zombie. */
static char *group_of_process(uint32_t pid)
{
    AUTO_FREE char *status = file_read_text("/proc/%u/stat", pid);
    char *rest = status ? strrchr(status, ')') : NULL;
    if (!rest || string_starts_with(rest, ") Z"))
        return NULL;
    const char *field = NULL;
    for (size_t i = 0; i <= START_TIME_FIELD + 1; i++)
        field = strsep(&rest, " ");
    return field ? string_format(GROUP_PREFIX "%u_%s", pid, field) : NULL;
}

static bool is_abandoned(const char *group)
{
    if (!string_starts_with(group, GROUP_PREFIX))
        return false;
    char *end;
    const uint32_t pid = (uint32_t)strtoul(group + strlen(GROUP_PREFIX), &end, 10);
    AUTO_FREE char *living = group_of_process(pid);
    return pid && *end == '_' && !(living && string_equal(living, group));
}

/* A recorder in another pid namespace looks dead, but the kernel keeps a probe that is in use. */
static void remove_abandoned(void)
{
    struct tracefs_dynevent **probes = tracefs_dynevent_get_all(TRACEFS_DYNEVENT_UPROBE, NULL);
    for (struct tracefs_dynevent **probe = probes; probe && *probe; probe++) {
        AUTO_FREE char *group = NULL;
        tracefs_dynevent_info(*probe, &group, NULL, NULL, NULL, NULL);
        if (group && is_abandoned(group))
            tracefs_dynevent_destroy(*probe, false);
    }
    tracefs_dynevent_list_free(probes);
}

struct error *uprobes_init(struct uprobes *uprobes)
{
    *uprobes = (struct uprobes){0};
    TRY(tracefs_init(&uprobes->tracefs));
    if (faccessat(uprobes->tracefs.fd, "uprobe_events", W_OK, AT_EACCESS) != 0)
        return errno == ENOENT
                   ? error_failed("this kernel has no uprobes. It needs CONFIG_UPROBE_EVENTS")
                   : error_remedy(error_system(errno, "cannot write tracefs's uprobe_events"),
                                  "Run as root");
    AUTO_FREE char *root = string_format("/proc/self/fd/%d", uprobes->tracefs.fd);
    uprobes->group = group_of_process((uint32_t)getpid());
    if (!uprobes->group || tracefs_set_tracing_dir(root) != 0)
        return error_failed("cannot reach tracefs through /proc/self. Mount /proc");
    remove_abandoned();
    return NULL;
}

void uprobes_deinit(struct uprobes *uprobes)
{
    VECTOR_EACH (probe, &uprobes->defined) {
        tracefs_dynevent_destroy(*probe, false);
        tracefs_dynevent_free(*probe);
    }
    vector_deinit(&uprobes->defined);
    if (uprobes->group)
        tracefs_set_tracing_dir(NULL);
    free(TAKE(uprobes->group));
    tracefs_deinit(&uprobes->tracefs);
}

struct error *uprobes_define(struct uprobes *uprobes, int file_fd, uint64_t file_offset,
                             struct tracepoint *tracepoint)
{
    /* The descriptor names the very file that was read, even one with a space or in a container. */
    AUTO_FREE char *path = string_format("/proc/self/fd/%d", file_fd);
    AUTO_FREE char *name = string_format("probe_%zu", uprobes->defined.count);
    struct tracefs_dynevent *probe =
        tracefs_uprobe_alloc(uprobes->group, name, path, file_offset, NULL);
    if (!probe || tracefs_dynevent_create(probe) != 0) {
        struct error *error = error_system(errno, "the kernel refused the probe");
        tracefs_dynevent_free(probe);
        return error;
    }
    vector_push(&uprobes->defined, probe);
    return tracepoint_load(&uprobes->tracefs, &(struct tracepoint_spec){uprobes->group, name},
                           tracepoint);
}
