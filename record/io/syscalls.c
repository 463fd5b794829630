#include "record/io/syscalls.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

/* The newer ones have one number everywhere, and may be missing from our headers. */
enum {
    NUMBER_OF_IO_URING_SETUP = 425,
    NUMBER_OF_IO_URING_ENTER = 426
};

static const struct io_call_rule rules[IO_SYSCALL_LIMIT] = {
    [SYS_read] = {CALL_PLAIN, IO_READ},
    [SYS_readv] = {CALL_PLAIN, IO_READ},
    [SYS_pread64] = {CALL_PLAIN, IO_READ},
    [SYS_preadv] = {CALL_PLAIN, IO_READ},
    [SYS_preadv2] = {CALL_PLAIN, IO_READ},
    [SYS_recvfrom] = {CALL_RECEIVES, IO_READ, .flags_argument = 3},
    [SYS_recvmsg] = {CALL_RECEIVES, IO_READ, .flags_argument = 2},
    [SYS_recvmmsg] = {CALL_BATCHED, IO_READ, .flags_argument = 3},

    [SYS_write] = {CALL_PLAIN, IO_WRITE},
    [SYS_writev] = {CALL_PLAIN, IO_WRITE},
    [SYS_pwrite64] = {CALL_PLAIN, IO_WRITE},
    [SYS_pwritev] = {CALL_PLAIN, IO_WRITE},
    [SYS_pwritev2] = {CALL_FLAGGED, IO_WRITE, .flags_argument = 5},
    [SYS_sendto] = {CALL_SENDS_TO, IO_WRITE},
    [SYS_sendmsg] = {CALL_SENDS_HEADER, IO_WRITE},
    [SYS_sendmmsg] = {CALL_BATCHED, IO_WRITE},

    [SYS_sendfile] = {CALL_COPIES, IO_WRITE, .source_argument = 1},
    [SYS_splice] = {CALL_COPIES, IO_WRITE, .descriptor_argument = 2},
    [SYS_copy_file_range] = {CALL_COPIES, IO_WRITE, .descriptor_argument = 2},
    [SYS_tee] = {CALL_PLAIN, IO_WRITE,
                 .descriptor_argument = 1}, /* it leaves its source as it is */
    [SYS_vmsplice] = {CALL_EITHER_WAY, IO_WRITE},

    [SYS_fsync] = {CALL_PLAIN, IO_SYNC},
    [SYS_fdatasync] = {CALL_PLAIN, IO_SYNC},
    [SYS_syncfs] = {CALL_PLAIN, IO_SYNC},
    [SYS_sync] = {CALL_SYNCS_ALL, IO_SYNC},
    [SYS_msync] = {CALL_SYNCS_MAPPING, IO_SYNC, .flags_argument = 2},
    [SYS_sync_file_range] = {CALL_SYNCS_RANGE, IO_SYNC, .flags_argument = 3},

    [SYS_mmap] = {CALL_MAPS, OPERATION_MAP, .descriptor_argument = 4},
    [SYS_io_submit] = {CALL_BYPASSES, IO_BY_AIO},
    [NUMBER_OF_IO_URING_SETUP] = {CALL_BYPASSES, IO_BY_URING},
    [NUMBER_OF_IO_URING_ENTER] = {CALL_BYPASSES, IO_BY_URING},
};

void io_describe_syscalls(struct io_control *control)
{
    memcpy(control->rules, rules, sizeof(rules));
    control->direct_flag = O_DIRECT;
}
