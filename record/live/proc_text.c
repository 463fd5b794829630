#include "record/live/proc_text.h"

#include "common/base/file.h"

#include <inttypes.h>
#include <stdio.h>

/* The kernel escapes newlines, and nothing else. */
static void unescape_path(char *path)
{
    static const char escape[] = "\\012";
    while ((path = strstr(path, escape))) {
        const char *rest = path + strlen(escape);
        *path++ = '\n';
        memmove(path, rest, strlen(rest) + 1);
    }
}

bool proc_parse_mapping(char *line, struct mapping_event *mapping)
{
    uint64_t end = 0;
    char permissions[5] = "";
    int path_index = 0;
    const int fields = sscanf(
        line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %" SCNx32 ":%" SCNx32 " %" SCNu64 " %n",
        &mapping->start, &end, permissions, &mapping->file_offset, &mapping->device_major,
        &mapping->device_minor, &mapping->inode, &path_index);
    if (fields != 7 || permissions[2] != 'x' || end <= mapping->start)
        return false;
    unescape_path(line + path_index);
    mapping->size = end - mapping->start;
    mapping->path = line + path_index;
    return true;
}

/* The number at `index` on the key's line, or its last if there are fewer. */
static bool read_field(const char *text, const char *key, size_t index, uint32_t *value)
{
    const char *next = strstr(text, key);
    size_t count = 0;
    for (next = next ? next + strlen(key) : ""; *next == '\t' && count <= index; count++) {
        char *end;
        *value = (uint32_t)strtoul(next + 1, &end, 10);
        next = end;
    }
    return count > 0;
}

bool proc_parse_status(const char *text, struct proc_status *status)
{
    if (!read_field(text, "\nTgid:", 0, &status->pid) ||
        !read_field(text, "\nUid:", 1, &status->uid))
        return false;
    if (!read_field(text, "\nNStgid:", SIZE_MAX, &status->inner_pid))
        status->inner_pid = status->pid;
    if (!read_field(text, "\nNSpid:", SIZE_MAX, &status->inner_tid) &&
        !read_field(text, "\nPid:", 0, &status->inner_tid))
        status->inner_tid = status->inner_pid;
    return true;
}

bool proc_read_status(uint32_t tid, struct proc_status *status)
{
    AUTO_FREE char *text = file_read_text("/proc/%u/status", tid);
    return text && proc_parse_status(text, status);
}

char *proc_thread_name(uint32_t pid, uint32_t tid)
{
    return file_read_text("/proc/%u/task/%u/comm", pid, tid);
}

bool proc_each_mapping(uint32_t pid, uint32_t tid, mapping_visitor *visit, void *context)
{
    AUTO_FREE char *text = file_read_text("/proc/%u/task/%u/maps", pid, tid);
    if (!text || !*text)
        return false;
    char *rest = text;
    for (char *line; (line = strsep(&rest, "\n"));) {
        struct mapping_event event = {.pid = pid, .tid = tid};
        if (proc_parse_mapping(line, &event))
            visit(context, &event);
    }
    return true;
}
