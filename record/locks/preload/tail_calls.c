#include "record/locks/preload/tail_calls.h"

#include "record/runtime/preload/stacks.h"

#include <string.h>

#define UNKNOWN_TARGET UINT64_MAX

/* Where the call before a return address went; 0 if it went to another module. */
static uint64_t call_target(uint64_t site)
{
    int32_t word;
    memcpy(&word, (const void *)(uintptr_t)(site - sizeof(word)), sizeof(word));
#ifdef __x86_64__
    const uint8_t *code = (const uint8_t *)(uintptr_t)site;
    if (code[-5] == 0xe8) /* call REL32 */
        return site + (uint64_t)(int64_t)word;
    return code[-6] == 0xff && code[-5] == 0x15 ? 0 : UNKNOWN_TARGET; /* call *GOT */
#else
    if ((uint32_t)word >> 26 == 0x25) /* bl IMM26 */
        return site - 4 + (uint64_t)(int64_t)((int32_t)((uint32_t)word << 6) >> 4);
    return UNKNOWN_TARGET;
#endif
}

static bool is_tail_call(uint64_t acquire_site, uint64_t release_site)
{
    const uint64_t acquirer = stack_function_of(&self.runtime, acquire_site);
    const uint64_t releaser = stack_function_of(&self.runtime, release_site);
    if (!acquirer || !releaser || acquirer == releaser)
        return false;
    const uint64_t target = call_target(release_site);
    return target == acquirer || target == UNKNOWN_TARGET;
}

uint64_t tail_caller(uint64_t key, uint64_t release_site)
{
    const struct acquisition acquisition = *latest_acquisition(key);
    if (acquisition.key != key)
        return 0;
    /* The lowest bit holds the verdict on the pair of sites that the others stand for. */
    const uint64_t pair = (acquisition.site * UINT64_C(0x9e3779b97f4a7c15) + release_site) << 1;
    uint64_t *verdict = &self.tail_verdicts[key_index(pair, USE_BITS) % ACQUISITION_LIMIT];
    if ((*verdict & ~UINT64_C(1)) != pair)
        *verdict = pair | is_tail_call(acquisition.site, release_site);
    return *verdict & 1 ? acquisition.site : 0;
}
