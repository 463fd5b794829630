#include "record/perf/ring_pool.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/perf_event/parse.h"
#include "record/perf/refusal.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define CPU_LIMIT 8192
#define MEMORY_SHARE 16 /* no class takes more of the machine's memory than one in this many */
/*
 * A host that enforces a CPU quota stops one virtual CPU for 100 ms while the target runs on in
 * another. Small machines can afford rings that outlast that; each MiB delays the start by 0.4 ms.
 */
#define ROOMY_RING_BYTES (16 * MIB)
#define ROOMY_TOTAL_BYTES (32 * MIB)
/* What waits for a wake-up is room that a held-up recorder lacks. This is four full stack copies.
 */
#define CRAMPED_WAKEUP_BYTES (256 * KIB)

static const struct {
    size_t usual_bytes;
    size_t smallest_bytes;
    bool urgent; /* its first record wakes the reader; others wait for a quarter of usual_bytes */
} plans[RING_CLASS_COUNT] = {
    [RING_SAMPLES] = {4 * MIB, 64 * KIB},
    [RING_STACKS] = {4 * MIB, 128 * KIB},
    [RING_TRACE] = {8 * MIB, 64 * KIB},
    [RING_TASKS] = {256 * KIB, 64 * KIB, .urgent = true},
};

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t smallest_bytes(enum ring_class ring_class)
{
    return MAX(plans[ring_class].smallest_bytes, page_bytes());
}

bool cpus_include(const u32_vector *cpus, uint32_t cpu)
{
    for (size_t i = 0; cpus && i < cpus->count; i++)
        if (cpus->items[i] == cpu)
            return true;
    return !cpus;
}

void ring_pool_init(struct ring_pool *pool, const u32_vector *cpus, const u32_vector *chosen_cpus)
{
    *pool = (struct ring_pool){.cpus = cpus, .chosen_cpus = chosen_cpus};
    vector_reserve(&pool->rings, cpus->count * RING_CLASS_COUNT);
}

static void release_from(struct ring_pool *pool, size_t first)
{
    for (; pool->rings.count > first; pool->rings.count--) {
        struct ring *ring = vector_last(&pool->rings);
        munmap(ring->control, ring->size + page_bytes());
        close(ring->fd);
    }
}

void ring_pool_deinit(struct ring_pool *pool)
{
    release_from(pool, 0);
    vector_deinit(&pool->rings);
}

void attr_join_rings(struct perf_event_attr *attr)
{
    attr->sample_type |= SAMPLE_TYPE_COMMON;
    attr->sample_id_all = true;
    attr->use_clockid = true;
    attr->clockid = CLOCK_MONOTONIC;
}

static uint32_t wakeup_bytes(const struct ring_pool *pool, enum ring_class ring_class, size_t size)
{
    if (plans[ring_class].urgent)
        return 1;
    const size_t quarter = MIN(size, plans[ring_class].usual_bytes) / 4;
    const bool early = ring_class == RING_SAMPLES && pool->cramped[ring_class];
    /* Only small machines have roomy rings, and there each wake-up takes a CPU from the target. */
    return (uint32_t)(early ? MIN(quarter, CRAMPED_WAKEUP_BYTES) : MAX(quarter, size / 8));
}

static struct error *add_ring(struct ring_pool *pool, enum ring_class ring_class, uint32_t cpu,
                              size_t size)
{
    struct perf_event_attr attr = attr_of_idle_event();
    attr_join_rings(&attr);
    attr.comm = attr.watermark = true;
    attr.wakeup_watermark = wakeup_bytes(pool, ring_class, size);
    int fd = perf_open(&attr, 0, (int32_t)cpu, -1, 0);
    if (fd < 0)
        return refusal_explain(errno, &attr, "events", (struct event_site){0});
    uint8_t *memory = mmap(NULL, size + page_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        close_variable(&fd);
        return refusal_of_ring(errno);
    }
    vector_push(&pool->rings, (struct ring){.control = (struct perf_event_mmap_page *)memory,
                                            .data = memory + page_bytes(),
                                            .size = size,
                                            .fd = fd,
                                            .cpu = cpu});
    return NULL;
}

/* On every CPU or on none. */
static struct error *add_rings(struct ring_pool *pool, enum ring_class ring_class, size_t size)
{
    const size_t first = pool->rings.count;
    VECTOR_EACH (cpu, pool->cpus) {
        const bool used = ring_class == RING_TASKS || cpus_include(pool->chosen_cpus, *cpu);
        struct error *error =
            add_ring(pool, ring_class, *cpu, used ? size : smallest_bytes(ring_class));
        if (error) {
            release_from(pool, first);
            return error;
        }
    }
    pool->of_class[ring_class] = &pool->rings.items[first];
    pool->ring_bytes[ring_class] = size;
    return NULL;
}

static struct error *add_largest_rings(struct ring_pool *pool, enum ring_class ring_class)
{
    const size_t smallest = smallest_bytes(ring_class);
    const size_t share = (size_t)sysconf(_SC_PHYS_PAGES) * page_bytes() / MEMORY_SHARE;
    const size_t cpu_count = (pool->chosen_cpus ? pool->chosen_cpus : pool->cpus)->count;
    size_t size = plans[ring_class].usual_bytes;
    while (ring_class == RING_SAMPLES && size < ROOMY_RING_BYTES &&
           2 * size * cpu_count <= ROOMY_TOTAL_BYTES)
        size *= 2;
    while (size > smallest && size * cpu_count > share)
        size /= 2;
    for (;; size /= 2) {
        struct error *error = add_rings(pool, ring_class, size);
        if (!error || error->system_code != ENOMEM || size <= smallest)
            return error;
        error_destroy(error);
        pool->cramped[ring_class] = true;
    }
}

struct error *ring_pool_provide(struct ring_pool *pool, enum ring_class ring_class)
{
    if (pool->of_class[ring_class])
        return NULL;
    struct error *error = add_largest_rings(pool, ring_class);
    if (error && (error->system_code != ENOMEM || !pool->of_class[RING_SAMPLES]))
        return error;
    if (error)
        pool->of_class[ring_class] = pool->of_class[RING_SAMPLES];
    error_destroy(error);
    for (size_t i = 0; i < pool->cpus->count; i++)
        pool->of_class[ring_class][i].classes |= 1U << ring_class;
    return NULL;
}

/* Giving our thread its own name again makes the ring's owner write a record. */
static bool cause_record(const struct ring *ring)
{
    cpu_set_t only[CPU_LIMIT / CPU_SETSIZE] = {0};
    CPU_SET_S(ring->cpu, sizeof(only), only);
    char name[16];
    return sched_setaffinity(0, sizeof(only), only) == 0 &&
           ioctl(ring->fd, PERF_EVENT_IOC_ENABLE, 0) == 0 && prctl(PR_GET_NAME, name) == 0 &&
           prctl(PR_SET_NAME, name) == 0;
}

bool ring_pool_draw_out_losses(struct ring_pool *pool)
{
    cpu_set_t usual[CPU_LIMIT / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof(usual), usual) != 0)
        return false;
    bool reached_all = true;
    VECTOR_EACH (ring, &pool->rings)
        if (ring->was_full)
            reached_all &= cause_record(ring);
    sched_setaffinity(0, sizeof(usual), usual);
    return reached_all;
}
