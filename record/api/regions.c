/* krecord_start() and krecord_stop(). */
#include "common/base/clock.h"
#include "record/api/client.h"
#include "record/api/krecord.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* A krecord that was stopped or hangs delays a call by this much, and no more. */
#define REPLY_TIMEOUT_MS 5000
/* With no krecord about, only one call in this time looks for one that has attached. */
#define SEARCH_INTERVAL_NS (100 * NS_PER_MS)

static struct region_address launcher; /* of size 0 unless `krecord --paused` launched us */
static _Atomic uint64_t next_search_ns;

/* Before the program's own constructors, and before it can change its environment. */
__attribute__((constructor)) static void find_launcher(void)
{
    const char *name = secure_getenv(REGION_VARIABLE);
    if (name)
        launcher = region_address_named(name);
}

static void tell_recorder(enum region_request request)
{
    if (launcher.size && client_ask(&launcher, request, REPLY_TIMEOUT_MS, NULL))
        return;
    const uint64_t now_ns = clock_read_ns(CLOCK_MONOTONIC_COARSE);
    if (now_ns < next_search_ns)
        return;

    const int saved_errno = errno;
    const struct region_address attached = region_address_of(SERVICE_REGIONS, getpid());
    if (!client_ask(&attached, request, REPLY_TIMEOUT_MS, NULL))
        next_search_ns = now_ns + SEARCH_INTERVAL_NS;
    errno = saved_errno;
}

EXPORTED void krecord_start(void)
{
    tell_recorder(REGION_ENTER);
}

EXPORTED void krecord_stop(void)
{
    tell_recorder(REGION_LEAVE);
}
