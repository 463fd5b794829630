#include "record/live/proc_text.h"

#include "common/base/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/uio.h>

/* Segments may be aligned to huge pages. */
#define SEGMENT_GAP_LIMIT_BYTES (2 * MIB)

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

static bool parse_any_mapping(char *line, struct mapping_event *mapping, bool *is_code)
{
    uint64_t end = 0;
    char permissions[5] = "";
    int path_index = 0;
    const int fields = sscanf(
        line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %" SCNx32 ":%" SCNx32 " %" SCNu64 " %n",
        &mapping->start, &end, permissions, &mapping->file_offset, &mapping->device_major,
        &mapping->device_minor, &mapping->inode, &path_index);
    if (fields != 7 || end <= mapping->start)
        return false;
    unescape_path(line + path_index);
    mapping->size = end - mapping->start;
    mapping->path = line + path_index;
    mapping->is_shared = permissions[3] == 's';
    *is_code = permissions[2] == 'x';
    return true;
}

bool proc_parse_mapping(char *line, struct mapping_event *mapping)
{
    bool is_code = false;
    return parse_any_mapping(line, mapping, &is_code) && is_code;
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
    struct mapping_event code = {0};
    char *rest = text;
    for (char *line; (line = strsep(&rest, "\n"));) {
        struct mapping_event next = {.pid = pid, .tid = tid};
        bool is_code = false;
        if (!parse_any_mapping(line, &next, &is_code))
            continue;
        const bool is_data_of_file = !is_code && next.path[0] == '/' && next.file_offset;
        if (is_data_of_file && next.start - (code.start + code.size) <= SEGMENT_GAP_LIMIT_BYTES)
            code.file_above = &next;
        if (code.size)
            visit(context, &code);
        code = is_code ? next : (struct mapping_event){0};
    }
    if (code.size)
        visit(context, &code);
    return true;
}

bool proc_each_region(uint32_t pid, uint32_t tid, mapping_visitor *visit, void *context)
{
    AUTO_FREE char *text = file_read_text("/proc/%u/task/%u/maps", pid, tid);
    if (!text || !*text)
        return false;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        struct mapping_event region = {.pid = pid, .tid = tid};
        bool is_code = false;
        if (parse_any_mapping(line, &region, &is_code))
            visit(context, &region);
    }
    return true;
}

uint64_t proc_file_start(const struct mapping_event *mapping)
{
    AUTO_FREE char *text = file_read_text("/proc/%u/maps", mapping->tid);
    uint64_t start = 0;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        struct mapping_event each;
        bool is_code = false;
        if (parse_any_mapping(line, &each, &is_code) && each.inode == mapping->inode &&
            each.device_major == mapping->device_major &&
            each.device_minor == mapping->device_minor && !each.file_offset &&
            each.start <= mapping->start && (!start || !is_code))
            start = each.start;
    }
    return start;
}

/* Unlike /proc/PID/mem, this stops at a guard page. */
size_t proc_read_memory(uint32_t tid, uint64_t address, void *bytes, size_t size)
{
    const struct iovec to = {bytes, size}, from = {(void *)address, size};
    const ssize_t got = process_vm_readv((pid_t)tid, &to, 1, &from, 1, 0);
    return got < 0 ? 0 : (size_t)got;
}

struct proc_turns proc_read_turns(uint32_t pid, uint32_t tid)
{
    AUTO_FREE char *text = file_read_text("/proc/%u/task/%u/schedstat", pid, tid);
    struct proc_turns turns;
    const bool parsed = text && sscanf(text, "%" SCNu64 " %" SCNu64 " %" SCNu64, &turns.running_ns,
                                       &turns.queued_ns, &turns.count) == 3;
    return parsed ? turns : (struct proc_turns){0};
}
