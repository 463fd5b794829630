#include "record/runtime/channel_memory.h"

#include "common/base/clock.h"
#include "common/base/id_map.h"
#include "common/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#define FEWEST_SLOTS 16

static size_t size_of(const struct channel_memory *memory)
{
    const struct channel_layout *layout = memory->layout;
    return layout->header_bytes +
           memory->slot_count * (1 + layout->spares_per_slot) * layout->slot_bytes +
           memory->slot_count * CODE_LOG_BYTES_PER_SLOT;
}

/*
 * The target opens the file through our /proc/PID/fd, with no system call that a seccomp filter
 * would forbid. It cannot if we are not dumpable, or have privileges that it does not inherit, as
 * when file capabilities gave us CAP_PERFMON. And the file counts against `ulimit -f`.
 */
static bool make_file(struct channel_memory *memory, uint64_t cookie)
{
    AUTO_FREE char *own_directory = realpath("/proc/self", NULL);
    struct rlimit file_limit;
    if (!own_directory || getauxval(AT_SECURE) || prctl(PR_GET_DUMPABLE) != 1 ||
        getrlimit(RLIMIT_FSIZE, &file_limit) != 0 || file_limit.rlim_cur < size_of(memory))
        return false;
    const int fd = memfd_create("krecord", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return false;
    struct stat status;
    void *start = MAP_FAILED;
    if (ftruncate(fd, (off_t)size_of(memory)) == 0 && fstat(fd, &status) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        start = mmap(NULL, size_of(memory), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (start == MAP_FAILED) {
        close(fd);
        return false;
    }
    memory->header = start;
    memory->fd = fd;
    memory->variable =
        string_format("%s=%" PRIx64 ":%" PRIx64 ":%s/fd/%d", memory->layout->variable, cookie,
                      (uint64_t)status.st_ino, own_directory, fd);
    return true;
}

/* Linux lets a removed segment be attached for as long as anyone has it. Leaves errno. */
static bool make_segment(struct channel_memory *memory, uint64_t cookie)
{
    const int id = shmget(IPC_PRIVATE, size_of(memory), IPC_CREAT | SHM_NORESERVE | 0600);
    if (id < 0)
        return false;
    void *start = shmat(id, NULL, 0);
    shmctl(id, IPC_RMID, NULL);
    if (start == MAP_FAILED)
        return false;
    memory->header = start;
    memory->variable =
        string_format("%s=%" PRIx64 ":%x:", memory->layout->variable, cookie, (unsigned)id);
    return true;
}

/* With as many slots as the limits on sizes allow. */
static bool make_largest(struct channel_memory *memory, uint64_t cookie)
{
    for (memory->slot_count = SLOT_LIMIT; memory->slot_count >= FEWEST_SLOTS;
         memory->slot_count /= 2)
        if (make_file(memory, cookie) || make_segment(memory, cookie))
            return true;
    return false;
}

struct error *channel_memory_init(struct channel_memory *memory,
                                  const struct injection_client *client)
{
    *memory = (struct channel_memory){.layout = &client->layout, .fd = -1};
    const uint64_t cookie = hash_number(monotonic_ns() ^ key_pair((uint32_t)getpid(), 0));
    if (!make_largest(memory, cookie))
        return error_remedy(error_system(errno, "cannot create shared memory for %s", client->mode),
                            "Check ulimit -v, kernel.shmmax and kernel.shmmni, or use %s.",
                            client->alternative);
    struct stat status;
    memory->header->seal = channel_seal(memory->layout, cookie);
    memory->header->slot_count = memory->slot_count;
    memory->header->pid_namespace = stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
    return NULL;
}

void channel_memory_deinit(struct channel_memory *memory)
{
    if (!memory->header)
        return;
    STORE(memory->header->recording, 0);
    munmap(memory->header, size_of(memory));
    if (memory->fd >= 0)
        close(memory->fd);
    free(memory->variable);
}

struct channel_slot *channel_memory_slot(const struct channel_memory *memory, size_t index)
{
    return (struct channel_slot *)((char *)memory->header + memory->layout->header_bytes +
                                   index * memory->layout->slot_bytes);
}
