#include "record/heap/preload/memory_map.h"

#include "record/heap/preload/state.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

#define BUFFER_BYTES (64 * KIB)
#define AREA_LIMIT (256 * KIB)
#define PAGES_AT_ONCE 512
#define PAGE_IS_PRESENT_OR_SWAPPED (UINT64_C(3) << 62)
/* Enough of a line of maps to tell "[stack]". */
#define LINE_BYTES 128

static long open_own(const char *path)
{
    return SYSTEM_CALL(openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC);
}

/* Passes the character that ends it. */
static uint64_t take_number(const char **text, uint64_t base)
{
    uint64_t number = 0;
    for (char digit; (digit = *(*text)++) >= '0';)
        number = number * base + (uint64_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    return number;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE  NAME" */
static void add_area(struct memory_map *map, const char *line)
{
    struct memory_area area = {.start = take_number(&line, 16)};
    area.end = take_number(&line, 16);
    if (line[0] != 'r')
        return;
    area.is_private_data = line[1] == 'w' && line[3] == 'p';
    const bool is_private = line[3] == 'p';
    for (size_t field = 0; field < 3; field++)
        line = strchr(line, ' ') + 1;
    area.is_anonymous = take_number(&line, 10) == 0 && is_private;
    while (*line == ' ')
        line++;
    area.is_first_stack = strcmp(line, "[stack]") == 0;
    map->areas[map->count++] = area;
}

static bool read_areas(struct memory_map *map)
{
    const long fd = open_own("/proc/thread-self/maps");
    const char *text = (const char *)map->buffer;
    char line[LINE_BYTES + 2] = {0};
    size_t length = 0;
    long size = -1;
    while (fd >= 0 && (size = SYSTEM_CALL(read, fd, (long)text, BUFFER_BYTES)) > 0) {
        for (long i = 0; i < size && map->count < AREA_LIMIT; i++) {
            if (text[i] == '\n') {
                line[length] = line[length + 1] = '\0';
                add_area(map, line);
                length = 0;
            } else if (length < LINE_BYTES) {
                line[length++] = text[i];
            }
        }
    }
    SYSTEM_CALL(close, fd);
    return size == 0 && map->count < AREA_LIMIT;
}

bool memory_map_open(struct memory_map *map)
{
    map->areas = heap_map(AREA_LIMIT * sizeof(*map->areas));
    map->buffer = heap_map(BUFFER_BYTES);
    map->memory_fd = open_own("/proc/thread-self/mem");
    map->pages_fd = open_own("/proc/thread-self/pagemap");
    return map->areas && map->buffer && map->memory_fd >= 0 && read_areas(map);
}

void memory_map_close(struct memory_map *map)
{
    heap_unmap(map->areas, AREA_LIMIT * sizeof(*map->areas));
    heap_unmap(map->buffer, BUFFER_BYTES);
    SYSTEM_CALL(close, map->memory_fd);
    SYSTEM_CALL(close, map->pages_fd);
}

const struct memory_area *memory_map_from(const struct memory_map *map, uintptr_t address)
{
    size_t low = 0, high = map->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (map->areas[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low < map->count ? &map->areas[low] : NULL;
}

struct memory_reading {
    const struct memory_map *map;
    word_visitor *visit;
    void *context;
};

static void read_all(const struct memory_reading *reading, uintptr_t start, uintptr_t end)
{
    const struct memory_map *map = reading->map;
    while (start < end) {
        const long size = SYSTEM_CALL(pread64, map->memory_fd, (long)map->buffer,
                                      MIN(end - start, BUFFER_BYTES), start);
        if (size > 0)
            reading->visit(reading->context, map->buffer, (size_t)size / sizeof(uint64_t), start);
        start = size > 0 ? start + (size_t)size : (start | (system_page_bytes() - 1)) + 1;
    }
}

static void read_touched(const struct memory_reading *reading, uintptr_t start, uintptr_t end)
{
    const size_t page_bytes = system_page_bytes();
    uint64_t pages[PAGES_AT_ONCE];
    uintptr_t run = start;
    for (uintptr_t page = start / page_bytes; page * page_bytes < end;) {
        const size_t count = MIN((end - 1) / page_bytes + 1 - page, PAGES_AT_ONCE);
        if (SYSTEM_CALL(pread64, reading->map->pages_fd, (long)pages, count * sizeof(*pages),
                        page * sizeof(*pages)) != (long)(count * sizeof(*pages)))
            break;
        for (size_t i = 0; i < count; i++, page++) {
            if (LOAD(pages[i]) & PAGE_IS_PRESENT_OR_SWAPPED)
                continue;
            read_all(reading, run, page * page_bytes);
            run = (page + 1) * page_bytes;
        }
    }
    read_all(reading, run, end);
}

void memory_map_read(const struct memory_map *map, uintptr_t start, uintptr_t end,
                     word_visitor *visit, void *context)
{
    const struct memory_reading reading = {map, visit, context};
    start = (start + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
    end &= -sizeof(uint64_t);
    for (const struct memory_area *area;
         start < end && (area = memory_map_from(map, start)) && area->start < end;
         start = area->end)
        (area->is_anonymous ? read_touched : read_all)(&reading, MAX(start, area->start),
                                                       MIN(end, area->end));
}

bool each_own_task(task_visitor *visit, void *context)
{
    const long fd = open_own("/proc/self/task");
    _Alignas(struct dirent64) char entries[1024] = {0};
    long size = -1;
    while (fd >= 0 && (size = SYSTEM_CALL(getdents64, fd, (long)entries, sizeof(entries))) > 0) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            const char *name = entry->d_name;
            if (*name != '.')
                visit(context, (uint32_t)take_number(&name, 10));
            at += entry->d_reclen;
        }
    }
    SYSTEM_CALL(close, fd);
    return size == 0;
}
