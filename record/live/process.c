#include "record/live/process.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>

#define FLAG_EXITING 0x4

/* Numbered as in proc(5). */
enum stat_field {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_USER = 14,
    STAT_SYSTEM,
    STAT_CHILD_USER,
    STAT_CHILD_SYSTEM,
    STAT_THREADS = 20,
};

bool parse_keyed_number(const char *text, const char *key, uint64_t *number)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (string_starts_with(line, key)) {
            char *end = NULL;
            *number = strtoull(line + strlen(key), &end, 10);
            return end != line + strlen(key);
        }
    }
    return false;
}

/* The name may hold anything, parentheses and spaces too. */
bool parse_process_stat(const char *text, struct process_stat *stat)
{
    const char *open = strchr(text, '(');
    const char *close = strrchr(text, ')');
    if (!open || !close || close < open || strlen(close) < strlen(") S"))
        return false;
    uint64_t fields[STAT_THREADS + 1] = {0};
    const char *next = close + strlen(") S");
    for (size_t i = STAT_PARENT; i < ARRAY_COUNT(fields); i++) {
        char *end = NULL;
        fields[i] = strtoull(next, &end, 10);
        if (end == next)
            return false;
        next = end;
    }
    *stat = (struct process_stat){
        .parent_pid = (uint32_t)fields[STAT_PARENT],
        .is_exiting = fields[STAT_FLAGS] & FLAG_EXITING,
        .thread_count = fields[STAT_THREADS],
        .user_ticks = fields[STAT_USER] + fields[STAT_CHILD_USER],
        .system_ticks = fields[STAT_SYSTEM] + fields[STAT_CHILD_SYSTEM],
    };
    memcpy(stat->name, open + 1, MIN((size_t)(close - open - 1), sizeof(stat->name) - 1));
    return true;
}

bool process_read_stat(uint32_t pid, struct process_stat *stat)
{
    AUTO_FREE char *text = file_read_text("/proc/%" PRIu32 "/stat", pid);
    return text && parse_process_stat(text, stat);
}

static void list_numbered(const char *path, u32_vector *numbers)
{
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        const uint32_t number = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (number)
            vector_push(numbers, number);
    }
    closedir(directory);
}

void list_processes(u32_vector *pids)
{
    list_numbered("/proc", pids);
}

void list_threads(uint32_t pid, u32_vector *tids)
{
    AUTO_FREE char *path = string_format("/proc/%" PRIu32 "/task", pid);
    list_numbered(path, tids);
}
