#include "record/locks/preload/page.h"

#define PROBE_LIMIT 8

struct shared_use *page_use(struct shared_page *page, uint64_t key, uint64_t site)
{
    const size_t home = key_index(key, USE_BITS);
    struct shared_use *chosen = &page->uses[home];
    for (size_t probe = 0; probe < PROBE_LIMIT; probe++) {
        const size_t index = (home + probe) % USE_LIMIT;
        struct shared_use *use = &page->uses[index];
        if (use->key == key)
            return use;
        if (!use->key) {
            page->filled_uses[page->use_count++ % USE_LIMIT] = (uint16_t)index;
            chosen = use;
            break;
        }
        if (use->acquisitions < chosen->acquisitions)
            chosen = use;
    }
    struct shared_use *other = &page->other_uses[KEY_KIND(chosen->key)];
    other->acquisitions += chosen->acquisitions;
    other->hold_ns += chosen->hold_ns;
    *chosen = (struct shared_use){.key = key, .first_site = site, .until_timed = 1, .weight = 1};
    return chosen;
}

static struct shared_sum *find_sum(struct shared_page *page, struct shared_sum wanted)
{
    const uint32_t detail = (uint32_t)wanted.stack << 16 | wanted.function << 8 | wanted.bucket;
    const size_t home = key_index(wanted.key + detail * 40503, SUM_BITS);
    for (size_t probe = 0; probe < PROBE_LIMIT; probe++) {
        const size_t index = (home + probe) % SUM_LIMIT;
        struct shared_sum *sum = &page->sums[index];
        if (!sum->count) {
            page->filled_sums[page->sum_count++ % SUM_LIMIT] = (uint16_t)index;
            *sum = wanted;
            return sum;
        }
        if (sum->key == wanted.key && sum->stack == wanted.stack &&
            sum->function == wanted.function && sum->bucket == wanted.bucket &&
            (wanted.function != SUM_OF_BLAME || sum->leaf == wanted.leaf))
            return sum;
    }
    return NULL;
}

void page_add_wait(struct shared_page *page, const struct shared_long_wait *wait)
{
    if (wait->wait_ns >= LONG_WAIT_NS && page->long_wait_count < LONG_WAIT_LIMIT) {
        page->long_waits[page->long_wait_count] = *wait;
        STORE_RELEASE(page->long_wait_count, page->long_wait_count + 1);
        return;
    }
    struct shared_sum wanted = {.key = wait->key,
                                .stack = wait->stack,
                                .function = wait->function,
                                .bucket = (uint8_t)wait_bucket(wait->wait_ns)};
    struct shared_sum *sum = find_sum(page, wanted);
    if (!sum) {
        wanted.key = KEY_KIND(wanted.key);
        sum = find_sum(page, wanted);
    }
    if (!sum)
        sum = &page->other_sums[wait->function];
    sum->count++;
    sum->total_ns += wait->wait_ns;
    sum->longest_ns = MAX(sum->longest_ns, wait->wait_ns);
}

void page_add_blame(struct shared_page *page, uint64_t key, uint16_t stack, uint64_t leaf,
                    uint64_t blame_ns)
{
    struct shared_sum *sum = find_sum(
        page,
        (struct shared_sum){.key = key, .stack = stack, .function = SUM_OF_BLAME, .leaf = leaf});
    if (sum) {
        sum->count++;
        sum->total_ns += blame_ns;
    }
}
