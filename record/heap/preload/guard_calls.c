/*
 * The kernel does not fault on a guard: it fails the call. So the usual calls that hand it memory
 * are checked first. A bad buffer is reported and made accessible, and the call then does what it
 * would have. All their arguments travel in registers, so one signature serves for passing them on.
 */
#include "record/heap/preload/guard.h"
#include "record/heap/preload/guard_next.h"
#include "record/heap/preload/guard_reports.h"

#include <errno.h>
#include <limits.h>
#include <sys/socket.h>

typedef uintptr_t word;
typedef word any_function(word a, word b, word c, word d, word e, word f);

/* The first byte of the range that is not the live block's; or 0. */
static uintptr_t first_bad_byte(const struct guard_place *place, uintptr_t start, size_t size)
{
    const size_t offset = start - (uintptr_t)place->block->start;
    if (!size)
        return 0;
    if (LOAD_ACQUIRE(place->status->state) != PLACE_LIVE || offset > place->block->size)
        return start;
    return size > place->block->size - offset ? start - offset + place->block->size : 0;
}

/* With MEMORY_ACCESS_UNKNOWN, it is only made accessible. */
static OUT_OF_LINE void admit(uintptr_t start, size_t size, enum memory_access access)
{
    const struct guard_place place = pool_place_at(start);
    const uintptr_t bad = first_bad_byte(&place, start, size);
    if (!bad)
        return;
    if (access != MEMORY_ACCESS_UNKNOWN && place.block->start)
        guard_report_access(&place, bad, access, CAUGHT_AT_SYSTEM_CALL, 0);
    place_open(&place, start, MAX(size, PATH_MAX));
}

INLINE void check(uintptr_t start, size_t size, enum memory_access access)
{
    if (guard_owns((const void *)start))
        admit(start, size, access);
}

static void check_parts(const struct iovec *parts, size_t count, enum memory_access access)
{
    for (size_t i = 0; parts && count <= IOV_MAX && i < count; i++)
        check((uintptr_t)parts[i].iov_base, parts[i].iov_len, access);
}

static void check_message(const struct msghdr *message, enum memory_access access)
{
    if (message)
        check_parts(message->msg_iov, message->msg_iovlen, access);
}

#define FILLS(start, size) check(start, size, MEMORY_WRITE)
#define SENDS(start, size) check(start, size, MEMORY_READ)
#define PATH(start) SENDS(start, 1)
#define PARTS(parts, count, access) \
    check_parts((const struct iovec *)(parts), (unsigned)(count), access)
#define MESSAGE(message, access) check_message((const struct msghdr *)(message), access)

#define WRAPPER(name)                                 \
    EXPORTED any_function wrap_##name __asm__(#name); \
    word wrap_##name(word a, word b, word c, word d, word e, word f)
#define PASS_ON(name) ((any_function *)next_function(NEXT_##name))(a, b, c, d, e, f)

#define X(name, checks)            \
    WRAPPER(name)                  \
    {                              \
        if (LOAD(guard_pool.size)) \
            (checks);              \
        return PASS_ON(name);      \
    }
CHECKED_CALLS(X)
#undef X

/* It is no error to ask a stream for more than fits, as long as that much does not come. */
#define DEFINE_STREAM_READ(name)               \
    WRAPPER(name)                              \
    {                                          \
        if (!guard_owns((const void *)a))      \
            return PASS_ON(name);              \
        admit(a, b *c, MEMORY_ACCESS_UNKNOWN); \
        const word item_count = PASS_ON(name); \
        admit(a, b *item_count, MEMORY_WRITE); \
        return item_count;                     \
    }
DEFINE_STREAM_READ(fread)
DEFINE_STREAM_READ(fread_unlocked)

/* The limit on locked memory counts the pool's inaccessible pages too. */
WRAPPER(mlockall)
{
    const int saved_errno = errno;
    const word result = PASS_ON(mlockall);
    if ((int)result == 0 || errno != ENOMEM || !pool_shrink())
        return result;
    errno = saved_errno;
    return PASS_ON(mlockall);
}
