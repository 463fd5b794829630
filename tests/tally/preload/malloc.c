#include "record/runtime/preload/stacks.h"
#include "tests/tally/preload/shared.h"

#include <stdlib.h>

const struct runtime_client runtime_client = {.layout = TALLY_LAYOUT};

static THREAD_LOCAL struct runtime_thread self = RUNTIME_THREAD_INIT;
static void *(*real_malloc)(size_t size);

static void look_up(void)
{
    real_malloc = dlsym(RTLD_NEXT, "malloc");
}

static void count_call(uint64_t site)
{
    struct tally_slot *slot = (struct tally_slot *)runtime_slot(&self);
    if (!slot || !LOAD(runtime_channel->recording))
        return;
    const uint32_t stack = stack_capture(&self, site, system_now_ns());
    if (!runtime_enter(&slot->channel))
        return;
    struct tally_page *page = &slot->pages[runtime_page(&slot->channel)];
    page->calls[stack_in_page(&self, stack, &page->stacks)]++;
    runtime_leave(&slot->channel);
}

EXPORTED void *malloc(size_t size)
{
    if (!real_malloc && !runtime_look_up(look_up))
        return NULL;
    if (size == TALLIED_BYTES)
        count_call(CALL_SITE);
    return real_malloc(size);
}
