#include "record/runtime/preload/mapping.h"

#include "record/runtime/preload/environment.h"
#include "record/runtime/preload/request.h"
#include "record/runtime/preload/system.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>

/* The start of the first slot is mapped with the header, inaccessibly, to reach the slots from. */
#define ANCHOR_BYTES LARGEST_PAGE_BYTES
/* So many are mapped for an instant. More might take the room that another thread just then needs.
 */
#define STRIDE_SLOTS 8
/* Spares lie beyond all slots, and are seldom mapped. */
#define STRIDE_TO_SPARES 1024

/* Reads up to a colon, and passes that. */
static uint64_t take_hexadecimal(const char **text)
{
    uint64_t number = 0;
    for (; **text && **text != ':'; ++*text)
        number = number << 4 | (uint64_t)(**text <= '9' ? **text - '0' : **text - 'a' + 10);
    *text += **text == ':';
    return number;
}

static bool is_channel(long directory_fd, const char *path, uint64_t inode, size_t size)
{
    struct stat status = {0};
    return SYSTEM_CALL(newfstatat, directory_fd, (long)path, (long)&status, AT_EMPTY_PATH) == 0 &&
           S_ISREG(status.st_mode) && status.st_ino == inode && (size_t)status.st_size >= size;
}

/* Once krecord has gone, the path may lead to another process's file, which must not be opened. */
static long open_file(const char *name, const char *path, uint64_t inode, size_t size)
{
    if (is_channel(AT_FDCWD, path, inode, size))
        return SYSTEM_CALL(openat, AT_FDCWD, (long)path, O_RDWR | O_CLOEXEC);
    const long fd = request_channel(name);
    if (fd < 0 || is_channel(fd, "", inode, size))
        return fd;
    SYSTEM_CALL(close, fd);
    return -1;
}

static char *map_file(long fd, size_t size)
{
    if (fd < 0)
        return NULL;
    char *start =
        mapped_or_null(SYSTEM_CALL(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd));
    SYSTEM_CALL(close, fd);
    return start;
}

static char *map_segment(uint64_t id, size_t size)
{
    struct shmid_ds status = {0};
    if (SYSTEM_CALL(shmctl, id, IPC_STAT, (long)&status) != 0 || status.shm_segsz < size)
        return NULL;
    char *start = mapped_or_null(SYSTEM_CALL(shmat, id));
    if (start)
        SYSTEM_CALL(munmap, (long)(start + size), status.shm_segsz - size);
    return start;
}

struct channel_header *mapping_open(const struct channel_layout *layout)
{
    char value[80];
    if (!environment_read(layout->variable, value, sizeof(value)))
        return NULL;
    const char *rest = value;
    const uint64_t cookie = take_hexadecimal(&rest);
    const char *name = rest;
    const uint64_t id = take_hexadecimal(&rest);
    const size_t size = layout->header_bytes + ANCHOR_BYTES;
    char *start = *rest ? map_file(open_file(name, rest, id, size), size) : map_segment(id, size);
    struct channel_header *header = (struct channel_header *)start;
    if (!header)
        return NULL;
    if (header->seal != channel_seal(layout, cookie)) {
        SYSTEM_CALL(munmap, (long)start, size);
        return NULL;
    }
    SYSTEM_CALL(madvise, (long)start, size, MADV_DONTDUMP);
    SYSTEM_CALL(mprotect, (long)(start + layout->header_bytes), ANCHOR_BYTES, PROT_NONE);
    return header;
}

/*
 * A new mapping of the slot that lies `distance` slots after the one at `from`. With an old size of
 * 0, mremap() maps shared memory a second time, and as far as it is asked to.
 */
static char *map_ahead(char *from, size_t distance, size_t slot_bytes)
{
    const size_t passed_bytes = distance * slot_bytes;
    char *start = mapped_or_null(
        SYSTEM_CALL(mremap, (long)from, 0, passed_bytes + slot_bytes, MREMAP_MAYMOVE));
    if (start && passed_bytes)
        SYSTEM_CALL(munmap, (long)start, passed_bytes);
    return start ? start + passed_bytes : NULL;
}

/* In shorter strides, if a limit on address space or locked memory leaves no room for these. */
static char *walk_to_slot(char *anchor, size_t index, size_t slot_bytes, size_t stride)
{
    char *reached = anchor;
    for (stride = MIN(stride, index);; stride = MIN(stride, index)) {
        char *next = map_ahead(reached, stride, slot_bytes);
        if (!next && stride > 1) {
            stride /= 2;
            continue;
        }
        if (reached != anchor)
            SYSTEM_CALL(munmap, (long)reached, slot_bytes);
        index -= stride;
        if (!next || !index)
            return next;
        reached = next;
    }
}

static void *map_slot(const struct channel_layout *layout, struct channel_header *header,
                      size_t index, size_t stride)
{
    char *slot =
        walk_to_slot((char *)header + layout->header_bytes, index, layout->slot_bytes, stride);
    if (!slot || SYSTEM_CALL(mprotect, (long)slot, layout->slot_bytes, PROT_READ | PROT_WRITE) == 0)
        return slot;
    SYSTEM_CALL(munmap, (long)slot, layout->slot_bytes);
    return NULL;
}

struct channel_slot *mapping_slot(const struct channel_layout *layout,
                                  struct channel_header *header, size_t index)
{
    return map_slot(layout, header, index, STRIDE_SLOTS);
}

void *mapping_spare(const struct channel_layout *layout, struct channel_header *header,
                    size_t index)
{
    return map_slot(layout, header, LOAD(header->slot_count) + index, STRIDE_TO_SPARES);
}

struct code_log *mapping_code_log(const struct channel_layout *layout,
                                  struct channel_header *header, size_t slot_count)
{
    char *start = mapping_spare(layout, header, slot_count * layout->spares_per_slot);
    if (!start)
        return NULL;
    char *log = map_ahead(start, 0, slot_count * CODE_LOG_BYTES_PER_SLOT);
    SYSTEM_CALL(munmap, (long)start, layout->slot_bytes);
    return (struct code_log *)log;
}
