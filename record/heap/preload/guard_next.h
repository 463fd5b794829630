/* The functions that guards stand in front of, other than the allocator's. */
#pragma once

#include "record/runtime/preload/runtime.h"

/* What is handed to the kernel. Each has how it is checked: see guard_calls.c. */
/* clang-format off */
#define CHECKED_CALLS(X) \
    X(read, FILLS(b, c)) X(__read_chk, FILLS(b, c)) X(pread, FILLS(b, c)) X(pread64, FILLS(b, c)) \
    X(recv, FILLS(b, c)) X(recvfrom, FILLS(b, c)) X(getrandom, FILLS(a, b)) X(getcwd, FILLS(a, b)) \
    X(write, SENDS(b, c)) X(pwrite, SENDS(b, c)) X(pwrite64, SENDS(b, c)) \
    X(send, SENDS(b, c)) X(sendto, SENDS(b, c)) \
    X(fwrite, SENDS(a, b * c)) X(fwrite_unlocked, SENDS(a, b * c)) \
    X(readv, PARTS(b, c, MEMORY_WRITE)) X(preadv, PARTS(b, c, MEMORY_WRITE)) \
    X(preadv64, PARTS(b, c, MEMORY_WRITE)) X(recvmsg, MESSAGE(b, MEMORY_WRITE)) \
    X(writev, PARTS(b, c, MEMORY_READ)) X(pwritev, PARTS(b, c, MEMORY_READ)) \
    X(pwritev64, PARTS(b, c, MEMORY_READ)) X(sendmsg, MESSAGE(b, MEMORY_READ)) \
    X(open, PATH(a)) X(open64, PATH(a)) X(openat, PATH(b)) X(openat64, PATH(b)) \
    X(fopen, PATH(a)) X(fopen64, PATH(a)) X(access, PATH(a)) X(unlink, PATH(a)) X(mkdir, PATH(a)) \
    X(chdir, PATH(a)) X(stat, PATH(a)) X(stat64, PATH(a)) X(lstat, PATH(a)) X(lstat64, PATH(a)) \
    X(rename, (PATH(a), PATH(b))) X(readlink, (PATH(a), FILLS(b, c)))

#define OTHER_CALLS(X) \
    X(sigaction, ) X(signal, ) X(sysv_signal, ) X(__sysv_signal, ) X(sigprocmask, ) \
    X(pthread_sigmask, ) X(mlockall, ) X(fread, ) X(fread_unlocked, ) X(dlopen, )
/* clang-format on */

enum next_function {
#define X(name, check) NEXT_##name,
    CHECKED_CALLS(X)
    OTHER_CALLS(X)
#undef X
        NEXT_FUNCTION_COUNT
};

extern INTERNAL void *next_functions[NEXT_FUNCTION_COUNT];

/* Looks them all up, as that is not safe later in a signal handler. */
void *next_resolve(enum next_function function);

INLINE void *next_function(enum next_function function)
{
    void *known = LOAD(next_functions[function]);
    return LIKELY(known) ? known : next_resolve(function);
}

#define NEXT(name) ((__typeof__(&name))next_function(NEXT_##name))
