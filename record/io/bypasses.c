#include "record/io/bypasses.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <stdio.h>

#define FILE_LIMIT 64
#define MAPS_LIMIT_BYTES (16 * MIB)

/* Libraries, locales and the like, which nobody would call the program's input; and memory. */
static const char *const unremarkable[] = {
    "/usr/",
    "/lib",
    "/etc/",
    "/dev/",
    "/run/",
    "/proc/",
    "/sys/",
    "/SYSV",
    "/memfd:",
    "/anon_",
    "/tmp/hsperfdata_",
    "/var/cache/nscd/",
    "/var/db/nscd/",
    "/var/lib/sss/",
};

void io_bypasses_deinit(struct io_bypasses *bypasses)
{
    interner_deinit(&bypasses->told);
}

static bool is_data_file(const char *path)
{
    for (size_t i = 0; i < ARRAY_COUNT(unremarkable); i++)
        if (string_starts_with(path, unremarkable[i]))
            return false;
    return *path == '/' || *path == '.';
}

void io_bypasses_add(struct io_bypasses *bypasses, struct session *session, enum io_bypass bypass,
                     const char *path)
{
    if (bypass == IO_BY_MAPPING && (!is_data_file(path) || bypasses->file_count >= FILE_LIMIT))
        return;
    AUTO_FREE char *key = string_format("%u%s", bypass, path);
    const size_t count = bypasses->told.keys.count;
    if (interner_add(&bypasses->told, key, strlen(key)) <= count)
        return;
    bypasses->file_count += bypass == IO_BY_MAPPING;
    session_add_lasting(session, &io_bypass_schema, &(struct io_bypass_record){bypass, path});
}

/* A file that is also mapped as code is a program or a library. */
static void scan_process(struct io_bypasses *bypasses, struct session *session, uint32_t pid)
{
    AUTO_FREE char *name = string_format("/proc/%u/maps", pid);
    AUTO_BUFFER struct buffer maps = {0};
    error_destroy(file_read(name, MAPS_LIMIT_BYTES, &maps));
    AUTO_FREE char *lines = string_copy(buffer_string(&maps));
    CLEANUP(interner_deinit) struct interner code = {0};
    AUTO_VECTOR string_vector paths = {0};
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
        char rights[5];
        int start = 0;
        if (sscanf(line, "%*s %4s %*s %*s %*s %n", rights, &start) != 1 || !start)
            continue;
        if (strchr(rights, 'x'))
            interner_string(&code, line + start);
        vector_push(&paths, line + start);
    }
    VECTOR_EACH (path, &paths) {
        if (string_equal(*path, "anon_inode:[io_uring]"))
            io_bypasses_add(bypasses, session, IO_BY_URING, "");
        else if (!string_starts_with(*path, "/[aio]") &&
                 !interner_find(&code, *path, strlen(*path)))
            io_bypasses_add(bypasses, session, IO_BY_MAPPING, *path);
    }
}

void io_bypasses_scan(struct io_bypasses *bypasses, struct session *session)
{
    VECTOR_EACH (pid, &session_target(session)->pids)
        scan_process(bypasses, session, *pid);
}
