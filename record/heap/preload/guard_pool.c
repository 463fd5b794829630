#include "record/heap/preload/guard_pool.h"

#include "record/heap/preload/guard_state.h"

#include <sys/mman.h>
#include <sys/resource.h>

#define CLASS_LIMIT 12
#define FEWEST_IN_CLASS 4
#define FEWEST_PLACES 32
#define MOST_PLACES (1 << 16)
/* Under a limit on address space, the pool takes no more than this part of it. */
#define LIMIT_DIVISOR 32

struct place_class {
    char *start;
    size_t stride_bytes; /* with both guards */
    uint32_t count;
    uint32_t turn;
    uint32_t live_count;
    struct place_status *statuses;
    struct guarded_block *blocks;
};

struct pool_range guard_pool, guard_watched;
size_t guard_page_bytes;

static struct place_class classes[CLASS_LIMIT];
static size_t class_count;

/* Three quarters of the places have one page. Each further class has half as many as the last. */
static size_t plan_classes(uint32_t place_count)
{
    size_t size = 0;
    for (class_count = 0; class_count < CLASS_LIMIT; class_count++) {
        const uint32_t count = class_count ? place_count >> (class_count + 2) : place_count / 4 * 3;
        if (count < FEWEST_IN_CLASS)
            break;
        struct place_class *class = &classes[class_count];
        class->count = count;
        class->stride_bytes = ((size_t)1 << class_count) * guard_page_bytes + 2 * guard_page_bytes;
        size += count * class->stride_bytes;
    }
    return size;
}

static char *map_pages(size_t size, int protection)
{
    return mapped_or_null(
        SYSTEM_CALL(mmap, 0, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1));
}

static size_t status_bytes(const struct place_class *class)
{
    return page_above(class->count * sizeof(struct place_status));
}

static size_t block_bytes(size_t count)
{
    return page_above(count * sizeof(struct guarded_block));
}

static bool map_pool(uint32_t place_count)
{
    struct rlimit limit = {RLIM_INFINITY};
    SYSTEM_CALL(prlimit64, 0, RLIMIT_AS, 0, (long)&limit);
    place_count = MAX(MIN(place_count, MOST_PLACES), FEWEST_PLACES);
    while (plan_classes(place_count) > limit.rlim_cur / LIMIT_DIVISOR &&
           place_count > FEWEST_PLACES)
        place_count /= 2;
    const size_t size = plan_classes(place_count);
    size_t book_bytes = 0;
    for (size_t i = 0; i < class_count; i++)
        book_bytes += status_bytes(&classes[i]) + block_bytes(classes[i].count);
    char *start = map_pages(size + book_bytes, PROT_NONE);
    if (!start)
        return false;
    char *pages = start, *books = start + size;
    if (SYSTEM_CALL(mprotect, (long)books, book_bytes, PROT_READ | PROT_WRITE) != 0) {
        SYSTEM_CALL(munmap, (long)start, size + book_bytes);
        return false;
    }
    SYSTEM_CALL(madvise, (long)start, size + book_bytes, MADV_NOHUGEPAGE);
    for (struct place_class *class = classes; class < classes + class_count; class ++) {
        class->start = pages;
        class->statuses = (struct place_status *)books;
        class->blocks = (struct guarded_block *)(books + status_bytes(class));
        pages += class->count * class->stride_bytes;
        books += status_bytes(class) + block_bytes(class->count);
    }
    STORE(guard_watched.start, guards_take_all() ? 0 : (uintptr_t)start);
    STORE(guard_watched.size, guards_take_all() ? SIZE_MAX : size);
    STORE(guard_pool.start, (uintptr_t)start);
    STORE_RELEASE(guard_pool.size, size);
    return true;
}

bool pool_is_ready(void)
{
    struct guard_shared *shared = guard_shared();
    static bool was_tried;
    if (!LOAD(was_tried) && !__atomic_exchange_n(&was_tried, true, __ATOMIC_ACQUIRE) &&
        !map_pool(LOAD(shared->place_count)))
        GUARD_COUNT(shared, processes_without_pool, 1);
    return LOAD_ACQUIRE(guard_pool.size) != 0;
}

struct place_class *pool_class(size_t size)
{
    for (size_t i = 0; i < class_count; i++)
        if (size <= guard_page_bytes << i)
            return &classes[i];
    return NULL;
}

bool pool_is_crowded(const struct place_class *class)
{
    return LOAD(class->live_count) >= class->count / 4;
}

static struct guard_place place_of(struct place_class *class, size_t index)
{
    return (struct guard_place){&class->statuses[index], &class->blocks[index],
                                class->start + index * class->stride_bytes + guard_page_bytes,
                                class};
}

/* A quarter of a class is kept for freed blocks, each of which rests for half a round or more. */
struct guard_place pool_take(struct place_class *class)
{
    for (size_t tries = 0;
         tries < 2 * class->count && LOAD(class->live_count) < class->count / 4 * 3; tries++) {
        const uint32_t turn = __atomic_fetch_add(&class->turn, 1, __ATOMIC_RELAXED);
        const struct guard_place place = place_of(class, turn % class->count);
        const enum place_state state = LOAD_ACQUIRE(place.status->state);
        const bool has_rested =
            state == PLACE_FREED && turn - LOAD(place.status->turn) >= class->count / 2;
        if ((state == PLACE_UNUSED || has_rested) && place_change(&place, state, PLACE_TAKEN)) {
            __atomic_fetch_add(&class->live_count, 1, __ATOMIC_RELAXED);
            return place;
        }
    }
    return (struct guard_place){0};
}

/* The contents stay, for a program that uses them after all. */
void pool_give_back(const struct guard_place *place)
{
    struct place_class *class = place->class;
    SYSTEM_CALL(mprotect, (long)(place->pages - guard_page_bytes), class->stride_bytes, PROT_NONE);
    STORE(place->status->turn, LOAD(class->turn));
    STORE_RELEASE(place->status->state, PLACE_FREED);
    __atomic_fetch_sub(&class->live_count, 1, __ATOMIC_RELAXED);
}

/* The places that are gone count as live, so that the class is known to be full in good time. */
static bool shrink_class(struct place_class *class)
{
    size_t kept = class->count;
    for (; kept > 0; kept--) {
        const struct guard_place last = place_of(class, kept - 1);
        if (!place_change(&last, PLACE_UNUSED, PLACE_UNMAPPED))
            break;
    }
    const size_t gone = class->count - kept;
    __atomic_fetch_add(&class->live_count, gone, __ATOMIC_RELAXED);
    SYSTEM_CALL(munmap, (long)(class->start + kept * class->stride_bytes),
                gone * class->stride_bytes);
    SYSTEM_CALL(munmap, (long)class->blocks + block_bytes(kept),
                block_bytes(class->count) - block_bytes(kept));
    return gone != 0;
}

bool pool_shrink(void)
{
    bool shrank = false;
    for (size_t i = 0; LOAD_ACQUIRE(guard_pool.size) && i < class_count; i++)
        shrank |= shrink_class(&classes[i]);
    return shrank;
}

struct guard_place pool_place_at(uintptr_t address)
{
    for (size_t i = 0; LOAD_ACQUIRE(guard_pool.size) && i < class_count; i++) {
        struct place_class *class = &classes[i];
        const size_t index = (address - (uintptr_t) class->start) / class->stride_bytes;
        if (index < class->count && LOAD(class->statuses[index].state) != PLACE_UNMAPPED)
            return place_of(class, index);
    }
    return (struct guard_place){0};
}

struct guard_place pool_place_before(const struct guard_place *place)
{
    struct place_class *class = place->class;
    for (size_t index = (size_t)(place->status - class->statuses); index-- > 0;)
        if (LOAD_ACQUIRE(class->statuses[index].state) > PLACE_TAKEN)
            return place_of(class, index);
    return (struct guard_place){0};
}

void pool_each_live(void (*visit)(const struct guard_place *place))
{
    for (size_t i = 0; LOAD_ACQUIRE(guard_pool.size) && i < class_count; i++) {
        for (size_t index = 0; index < MIN(classes[i].count, LOAD(classes[i].turn)); index++) {
            const struct guard_place place = place_of(&classes[i], index);
            if (LOAD_ACQUIRE(place.status->state) == PLACE_LIVE)
                visit(&place);
        }
    }
}

bool place_open(const struct guard_place *place, uintptr_t start, size_t size)
{
    const uintptr_t limit = (uintptr_t)place->pages - guard_page_bytes + place->class->stride_bytes;
    const uintptr_t end = page_above(start + MIN(size, limit - start));
    return SYSTEM_CALL(mprotect, page_below(start), end - page_below(start),
                       PROT_READ | PROT_WRITE) == 0;
}
