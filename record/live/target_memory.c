#include "record/live/target_memory.h"

#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* Nothing is mapped below it, and a null pointer plus an offset is not worth a system call. */
#define LOWEST_ADDRESS 4096

#define BLOCK_BYTES 1024 /* within a page, so all of it is mapped or none */
#define BLOCK_COUNT 128

struct memory_block {
    uint64_t address, moment;
    uint8_t bytes[BLOCK_BYTES];
};

/* An address that is not mapped is an error; only an address space that has ended gives 0. */
static size_t read_directly(struct live_memory *live, uint64_t address, void *bytes, size_t size)
{
    if (live->memory.is_gone || !size || address < LOWEST_ADDRESS || address > INT64_MAX)
        return 0;
    const ssize_t count = pread(live->fd, bytes, size, (off_t)address);
    live->memory.is_gone = count == 0;
    return count > 0 ? (size_t)count : 0;
}

static struct memory_block *block_for(const struct live_memory *live, uint64_t address)
{
    return &live->blocks[address / BLOCK_BYTES % BLOCK_COUNT];
}

static size_t read_live(void *context, uint64_t address, void *bytes, size_t size)
{
    struct live_memory *live = context;
    const uint64_t offset = address % BLOCK_BYTES, start = address - offset;
    if (live->moment % 2 == 0 || size > BLOCK_BYTES - offset)
        return read_directly(live, address, bytes, size);
    struct memory_block *block = block_for(live, address);
    if (block->address != start || block->moment != live->moment) {
        block->moment = 0;
        if (read_directly(live, start, block->bytes, BLOCK_BYTES) != BLOCK_BYTES)
            return 0;
        block->address = start;
        block->moment = live->moment;
    }
    memcpy(bytes, block->bytes + offset, size);
    return size;
}

static void forget_live(void *context, uint64_t address)
{
    struct live_memory *live = context;
    if (live->blocks)
        block_for(live, address)->moment = 0;
}

void live_memory_begin_moment(struct live_memory *live)
{
    if (!live->blocks)
        live->blocks = NEW_ARRAY(struct memory_block, BLOCK_COUNT);
    live->moment++;
}

void live_memory_end_moment(struct live_memory *live)
{
    live->moment++;
}

struct error *live_memory_init(struct live_memory *live, uint32_t pid)
{
    AUTO_FREE char *path = string_format("/proc/%" PRIu32 "/mem", pid);
    *live = (struct live_memory){{live, read_live, forget_live}, open(path, O_RDONLY | O_CLOEXEC)};
    if (live->fd >= 0)
        return NULL;
    const int code = errno == ENOENT ? ESRCH : errno;
    live->memory.is_gone = true;
    struct error *error = error_system(code, "cannot read its memory");
    if (code != EACCES && code != EPERM)
        return error;
    return error_remedy(error, "Record with CAP_SYS_PTRACE or as root; as its own user, launch it "
                               "under krecord or set kernel.yama.ptrace_scope to 0");
}

void live_memory_deinit(struct live_memory *live)
{
    close_variable(&live->fd);
    free(TAKE(live->blocks));
}

bool target_read(const struct target_memory *memory, uint64_t address, void *bytes, size_t size)
{
    return memory->read(memory->context, address, bytes, size) == size;
}

uint64_t target_number(const struct target_memory *memory, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return size <= sizeof(number) && target_read(memory, address, &number, size) ? number : 0;
}

void target_reread(const struct target_memory *memory, uint64_t address)
{
    if (memory->forget)
        memory->forget(memory->context, address);
}

bool target_string(const struct target_memory *memory, uint64_t address, char *text, size_t size)
{
    if (memchr(text, '\0', memory->read(memory->context, address, text, size)))
        return true;
    text[0] = '\0';
    return false;
}
