#include "common/stacks/call_chain.h"

#include <linux/perf_event.h>

struct call_chain call_chain_split(struct bytes entries)
{
    struct call_chain chain = {0};
    struct bytes *part = NULL;
    for (size_t i = 0; i < chain_length(entries); i++) {
        const uint64_t entry = chain_entry(entries, i);
        if (entry < (uint64_t)PERF_CONTEXT_MAX) {
            if (part)
                part->size += WORD_BYTES;
            continue;
        }
        /* The user part comes last, and what looks like a marker in it came from the target. */
        if (part == &chain.user)
            break;
        part = entry == (uint64_t)PERF_CONTEXT_KERNEL ? &chain.kernel
               : entry == (uint64_t)PERF_CONTEXT_USER ? &chain.user
                                                      : NULL;
        if (part)
            *part = (struct bytes){entries.data + (i + 1) * WORD_BYTES, 0};
    }
    return chain;
}
