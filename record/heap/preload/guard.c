/* Choosing blocks to guard, and their lives. */
#include "record/heap/preload/guard.h"

#include "record/heap/preload/guard_padding.h"
#include "record/heap/preload/guard_reports.h"

#include <string.h>

#define LEAST_ALIGNMENT 16
#define SITE_HASH_BITS 10
#define START_EVERY 4 /* underflows are the rarer */
/* A guarded block costs some 20 microseconds, so about one is sampled in this time. */
#define SAMPLE_GAP_NS (4 * NS_PER_MS)
#define LONGEST_INTERVAL (1 << 17)
#define IDLE_INTERVAL 64
#define CROWDED_SITE_LIMIT 4
#define CHEAP_COPY_BYTES (16 * KIB)

/* By a hash of the allocation's stack. */
static struct guarded_site {
    uint32_t live_count;
    uint32_t count;
} sites[1 << SITE_HASH_BITS];

/*
 * The thread's own CPU time bounds its share of the cost. The process's wall time bounds how often
 * all its threads are interrupted, as each change of protection does.
 */
static uint64_t time_since_last_ns(uint64_t now_ns)
{
    static uint64_t last_ns;
    const uint64_t cpu_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    const uint64_t gap_ns =
        MIN(now_ns - MIN(now_ns, LOAD(last_ns)), cpu_ns - MIN(cpu_ns, guard_self.last_cpu_ns));
    STORE(last_ns, now_ns);
    guard_self.last_cpu_ns = cpu_ns;
    return gap_ns;
}

/* The mean number of allocations from one sample to the next follows the program's pace. */
static uint64_t next_interval(void)
{
    static uint64_t mean = 1;
    const uint64_t now_ns = system_now_ns(), gap_ns = time_since_last_ns(now_ns);
    uint64_t next = LOAD(mean);
    if (gap_ns < SAMPLE_GAP_NS)
        next = MIN(next + next / 4 + 1, LONGEST_INTERVAL);
    else
        next = MAX(next * SAMPLE_GAP_NS / gap_ns, 1);
    STORE(mean, next);
    return 1 + (now_ns * UINT64_C(0x9e3779b97f4a7c15) >> 32) % (2 * next - 1);
}

/* Says when the thread is next due. */
static OUT_OF_LINE bool wants_this_one(void)
{
    const enum guard_phase phase =
        LOAD(heap_settings.is_bypassed) ? GUARDS_UNWANTED : LOAD_ACQUIRE(guard_phase);
    const uint64_t passed_over = guard_self.interval;
    guard_self.interval = 0;
    guard_self.until_due = phase == GUARDS_UNWANTED ? INT64_MAX : 0;
    if (phase < GUARDS_SAMPLE || !runtime_slot(&heap_self.runtime))
        return false;
    if (!LOAD(runtime_channel->recording)) {
        guard_self.until_due = guards_take_all() ? 0 : IDLE_INTERVAL;
        return false;
    }
    GUARD_COUNT(guard_shared(), allocations, passed_over + 1);
    if (!guards_take_all())
        guard_self.until_due = guard_self.interval = (int64_t)next_interval() - 1;
    return pool_is_ready();
}

static uint16_t site_index_of(const struct guard_stack *stack)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < stack->shape % STACK_IS_WHOLE; i++)
        hash = (hash + stack->returns[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint16_t)(hash >> (64 - SITE_HASH_BITS));
}

static bool lies_at_start(struct guarded_site *site)
{
    const enum guard_side side = LOAD(guard_shared()->side);
    const uint32_t count = __atomic_add_fetch(&site->count, 1, __ATOMIC_RELAXED);
    return side == GUARD_BOTH_SIDES ? count % START_EVERY == 0 : side == GUARD_START;
}

/* When sampling, a site whose blocks live long would otherwise come to hold all places. */
static OUT_OF_LINE bool settle(const struct guard_place *place, size_t size, size_t alignment)
{
    struct guarded_block *block = place->block;
    block->site_index = site_index_of(&block->allocation);
    struct guarded_site *site = &sites[block->site_index];
    const size_t page_bytes = page_above(size);
    alignment = MAX(alignment, LOAD(guard_shared()->side) == GUARD_UNALIGNED ? 1 : LEAST_ALIGNMENT);
    block->size = size;
    block->start =
        place->pages + (lies_at_start(site) ? 0 : (page_bytes - size) & ~(alignment - 1));
    block->is_padded = alignment < guard_page_bytes; /* or else the program may protect the rest */
    block->has_failed = false;
    block->release.shape = 0;
    if ((!guards_take_all() && pool_is_crowded(place->class) &&
         LOAD(site->live_count) >= CROWDED_SITE_LIMIT) ||
        !place_open(place, (uintptr_t)place->pages, page_bytes))
        return false;
    if (block->is_padded)
        padding_fill(block);
    __atomic_fetch_add(&site->live_count, 1, __ATOMIC_RELAXED);
    return true;
}

/* The library's own memcpy() and memset() go a byte at a time. `from` may be NULL, for zeros. */
static void copy_words(char *to, const char *from, size_t size)
{
    size_t done = 0;
    for (uint64_t word = 0; size - done >= sizeof(word); done += sizeof(word)) {
        if (from)
            __builtin_memcpy(&word, from + done, sizeof(word));
        __builtin_memcpy(to + done, &word, sizeof(word));
        __asm__("" : "+r"(done));
    }
    for (; done < size; done++)
        to[done] = from ? from[done] : 0;
}

void *guard_allocate(size_t size, size_t alignment, bool zeroed)
{
    if (guard_self.until_due >= 0 || !wants_this_one())
        return NULL;
    const bool is_plain = alignment <= guard_page_bytes && !(alignment & (alignment - 1));
    struct place_class *class = is_plain ? pool_class(size) : NULL;
    if (!class) {
        GUARD_COUNT(guard_shared(), too_large, 1);
        return NULL;
    }
    const struct guard_place place = pool_take(class);
    if (place.status)
        guard_capture(&place.block->allocation, 0);
    if (!place.status || !settle(&place, size, alignment)) {
        if (place.status)
            pool_give_back(&place);
        GUARD_COUNT(guard_shared(), without_room, 1);
        return NULL;
    }
    if (zeroed)
        copy_words(place.block->start, NULL, size);
    STORE_RELEASE(place.status->state, PLACE_LIVE);
    GUARD_COUNT(guard_shared(), guarded, 1);
    return place.block->start;
}

bool guard_pool_holds(const void *pointer)
{
    return pool_place_at((uintptr_t)pointer).status != NULL;
}

size_t guard_size(const void *pointer)
{
    const struct guarded_block *block = pool_place_at((uintptr_t)pointer).block;
    return block->start == pointer ? block->size : 0;
}

bool guard_may_grow(size_t old_size, size_t size)
{
    return size <= CHEAP_COPY_BYTES || size >= old_size + old_size / 4;
}

void guard_copy(void *to, size_t size, const void *pointer)
{
    const struct guard_place place = pool_place_at((uintptr_t)pointer);
    size = MIN(size, guard_size(pointer));
    if (LOAD_ACQUIRE(place.status->state) == PLACE_LIVE ||
        place_open(&place, (uintptr_t)pointer, size))
        copy_words(to, pointer, size);
}

static OUT_OF_LINE void report_bad_free(const struct guarded_block *block, const char *pointer)
{
    const int64_t offset = pointer - block->start;
    guard_report(&(struct guard_finding){block->size, offset,
                                         offset ? MEMORY_INVALID_FREE : MEMORY_DOUBLE_FREE,
                                         MEMORY_FREE, CAUGHT_AT_ACCESS},
                 block, 0);
}

void guard_free(void *pointer)
{
    struct guard_place place = pool_place_at((uintptr_t)pointer);
    if (!place.block->start)
        place = pool_place_before(&place);
    struct guarded_block *block = place.block;
    if (!block)
        return;
    if (block->start != pointer || !place_change(&place, PLACE_LIVE, PLACE_FREEING)) {
        report_bad_free(block, pointer);
        return;
    }
    guard_capture(&block->release, 0);
    padding_check(&place, CAUGHT_AT_FREE);
    STORE(block->has_failed, false);
    __atomic_fetch_sub(&sites[block->site_index].live_count, 1, __ATOMIC_RELAXED);
    pool_give_back(&place);
}
