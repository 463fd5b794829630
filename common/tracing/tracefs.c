#include "common/tracing/tracefs.h"

#include "common/base/file.h"
#include "common/cli/suggest.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <traceevent/event-parse.h>
#include <unistd.h>

#define TRACEFS_PATH "/sys/kernel/tracing"

/* -1 with errno, which is ENOENT if something else is there. */
static int open_root(const char *path)
{
    struct statfs status;
    if (statfs(path, &status) != 0)
        return -1;
    if (status.f_type == TRACEFS_MAGIC)
        return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    errno = ENOENT;
    return -1;
}

/*
 * Runs on a thread of its own, which takes its mount namespace with it when it ends. The descriptor
 * keeps the detached mount alive. Unlike fsmount(), this works before Linux 5.2.
 */
static void *mount_privately(void *result)
{
    int fd = -1;
    if (unshare(CLONE_NEWNS) == 0 && mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) == 0 &&
        mount("tracefs", TRACEFS_PATH, "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0)
        fd = open_root(TRACEFS_PATH);
    *(int *)result = fd >= 0 ? fd : -errno;
    return NULL;
}

static struct error *open_private_mount(struct tracefs *tracefs)
{
    pthread_t thread;
    int result = 0;
    const int failure = pthread_create(&thread, NULL, mount_privately, &result);
    if (failure)
        return error_system(failure, "cannot start a thread to mount tracefs");
    pthread_join(thread, NULL);
    if (result == -ENOENT || result == -ENODEV)
        return error_failed("this kernel has no tracefs. It needs CONFIG_FTRACE");
    if (result < 0)
        return error_failed("tracefs is not mounted, and this user cannot mount it (%s). Run as "
                            "root, or with CAP_SYS_ADMIN",
                            strerror(-result));
    *tracefs = (struct tracefs){.fd = result, .private_mount = true};
    return NULL;
}

struct error *tracefs_init(struct tracefs *tracefs)
{
    *tracefs = (struct tracefs){.fd = open_root(TRACEFS_PATH)};
    if (tracefs->fd < 0)
        return open_private_mount(tracefs);
    return NULL;
}

void tracefs_deinit(struct tracefs *tracefs)
{
    close_variable(&tracefs->fd);
}

DEFINE_CLEANUP(struct tep_handle, tep_free)

struct error *tracepoint_parse(const char *format, const struct tracepoint_spec *spec,
                               struct tracepoint *tracepoint)
{
    CLEANUP(tep_freep) struct tep_handle *parser = tep_alloc();
    if (!parser)
        out_of_memory(0);
    /* Only the fields matter. Newer kernels print them with helpers that the library lacks. */
    const char *end = strstr(format, "\nprint fmt:");
    AUTO_FREE char *fields = string_format(
        "%.*s\nprint fmt: \"\"\n", (int)(end ? (size_t)(end - format) : strlen(format)), format);
    struct tep_event *event = NULL;
    if (tep_parse_format(parser, &event, fields, strlen(fields), spec->system) != 0 || !event)
        return error_failed("cannot understand the format of tracepoint %s", spec->name);
    *tracepoint = (struct tracepoint){.id = (uint64_t)event->id};
    for (size_t index = 0; index < TRACEPOINT_FIELD_LIMIT && spec->fields[index]; index++) {
        const struct tep_format_field *field = tep_find_any_field(event, spec->fields[index]);
        if (!field || field->offset < 0 || (field->size != 4 && field->size != 8))
            return error_failed("tracepoint %s has no number called %s", spec->name,
                                spec->fields[index]);
        tracepoint->fields[index].offset = (uint32_t)field->offset;
        tracepoint->fields[index].size = (uint32_t)field->size;
    }
    return NULL;
}

static struct error *no_such_tracepoint(const struct tracefs *tracefs,
                                        const struct tracepoint_spec *spec)
{
    AUTO_FREE char *name = string_format("%s:%s", spec->system, spec->name);
    AUTO_FREE char *names = file_read_text("/proc/self/fd/%d/available_events", tracefs->fd);
    struct suggestion suggestion = {.word = name};
    for (char *rest = names; rest;)
        suggestion_offer(&suggestion, strsep(&rest, "\n"));
    struct error *error = error_failed("this kernel has no tracepoint %s", name);
    return suggestion.best ? error_remedy(error, "Did you mean %s?", suggestion.best) : error;
}

struct error *tracepoint_load(const struct tracefs *tracefs, const struct tracepoint_spec *spec,
                              struct tracepoint *tracepoint)
{
    AUTO_FREE char *path = string_format("events/%s/%s/format", spec->system, spec->name);
    AUTO_CLOSE int fd = openat(tracefs->fd, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return no_such_tracepoint(tracefs, spec);
    if (fd < 0)
        return error_remedy(error_system(errno, "cannot read " TRACEFS_PATH "/events"),
                            "Run as root, or with CAP_PERFMON and the right to read tracefs");
    AUTO_BUFFER struct buffer format = {0};
    TRY(fd_read_all(fd, path, MIB, &format));
    return tracepoint_parse(buffer_string(&format), spec, tracepoint);
}

struct error *tracepoint_find_id(const char *system, const char *name, uint64_t *id)
{
    CLEANUP(tracefs_deinit) struct tracefs tracefs;
    struct tracepoint tracepoint = {0};
    TRY(tracefs_init(&tracefs));
    TRY(tracepoint_load(&tracefs, &(struct tracepoint_spec){system, name}, &tracepoint));
    *id = tracepoint.id;
    return NULL;
}
