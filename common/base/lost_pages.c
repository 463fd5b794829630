#include "common/base/lost_pages.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define RANGE_LIMIT 256

/* An entry is claimed by its start, and is in force while it has a size. */
static struct covered_range {
    _Atomic uintptr_t start;
    _Atomic size_t size;
} ranges[RANGE_LIMIT];

static bool is_covered(uintptr_t address)
{
    for (struct covered_range *range = ranges; range < ranges + RANGE_LIMIT; range++)
        if (address - range->start < range->size)
            return true;
    return false;
}

static void replace_lost_page(int number, siginfo_t *fault, UNUSED void *context)
{
    const int saved_errno = errno;
    const uintptr_t page_bytes = getauxval(AT_PAGESZ), address = (uintptr_t)fault->si_addr;
    if (fault->si_code != BUS_ADRERR || !is_covered(address) ||
        mmap((void *)(address - address % page_bytes), page_bytes, PROT_READ,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED) {
        signal(number, SIG_DFL);
        raise(number);
    }
    errno = saved_errno;
}

bool lost_pages_cover(const void *start, size_t size)
{
    sigaction(SIGBUS,
              &(struct sigaction){.sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO}, NULL);
    for (struct covered_range *range = ranges; range < ranges + RANGE_LIMIT; range++) {
        uintptr_t vacant = 0;
        if (atomic_compare_exchange_strong(&range->start, &vacant, (uintptr_t)start)) {
            range->size = size;
            return true;
        }
    }
    return false;
}

void lost_pages_uncover(const void *start)
{
    for (struct covered_range *range = ranges; range < ranges + RANGE_LIMIT; range++) {
        if (range->start == (uintptr_t)start) {
            range->size = 0;
            range->start = 0;
        }
    }
}
