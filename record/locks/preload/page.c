#include "record/locks/preload/page.h"

#include "record/locks/preload/lives.h"

#define PROBE_LIMIT 8
/* Wakers are the first detail to go, so they may fill only this much of the table. */
#define WAKER_SUM_LIMIT (SUM_LIMIT / 2)

struct shared_use *page_use(struct shared_page *page, uint64_t key, uint64_t site)
{
    const size_t home = key_index(key, USE_BITS);
    const uint16_t life = life_of(key);
    struct shared_use *chosen = &page->uses[home];
    for (size_t probe = 0; probe < PROBE_LIMIT; probe++) {
        const size_t index = (home + probe) % USE_LIMIT;
        struct shared_use *use = &page->uses[index];
        if (use->key == key && use->life == life)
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
    *chosen = (struct shared_use){
        .key = key, .first_site = site, .until_timed = 1, .weight = 1, .life = life};
    return chosen;
}

static struct shared_sum *find_sum(struct shared_page *page, const struct shared_sum *wanted)
{
    const uint32_t detail = (uint32_t)wanted->stack << 16 | wanted->function << 8 | wanted->bucket;
    const size_t home =
        key_index(wanted->key + (detail + wanted->waker.tid + wanted->life) * 40503, SUM_BITS);
    for (size_t probe = 0; probe < PROBE_LIMIT; probe++) {
        const size_t index = (home + probe) % SUM_LIMIT;
        struct shared_sum *sum = &page->sums[index];
        if (!sum->count) {
            if (wanted->waker.tid && page->sum_count >= WAKER_SUM_LIMIT)
                return NULL;
            page->filled_sums[page->sum_count++ % SUM_LIMIT] = (uint16_t)index;
            *sum = *wanted;
            return sum;
        }
        if (sum->key == wanted->key && sum->stack == wanted->stack &&
            sum->function == wanted->function && sum->bucket == wanted->bucket &&
            sum->life == wanted->life && sum->expired == wanted->expired &&
            sum->waker.tid == wanted->waker.tid && sum->waker.mark == wanted->waker.mark &&
            (wanted->function != SUM_OF_BLAME || sum->leaf == wanted->leaf))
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
                                .bucket = (uint8_t)wait_bucket(wait->wait_ns),
                                .waker = wait->waker,
                                .life = wait->life,
                                .expired = wait->expired};
    struct shared_sum *sum = find_sum(page, &wanted);
    if (!sum && wanted.waker.tid) {
        wanted.waker = (struct shared_waker){0};
        sum = find_sum(page, &wanted);
    }
    if (!sum) {
        wanted.life = 0;
        wanted.key = KEY_KIND(wanted.key);
        sum = find_sum(page, &wanted);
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
    struct shared_sum *sum = find_sum(page, &(struct shared_sum){.key = key,
                                                                 .stack = stack,
                                                                 .function = SUM_OF_BLAME,
                                                                 .life = life_of(key),
                                                                 .leaf = leaf});
    if (sum) {
        sum->count++;
        sum->total_ns += blame_ns;
    }
}

void page_add_signal(struct shared_page *page, uint16_t stack, uint32_t mark)
{
    struct shared_sum *sum = find_sum(
        page, &(struct shared_sum){.stack = stack, .function = SUM_OF_BLAME, .waker.mark = mark});
    if (sum)
        sum->count = 1;
}
