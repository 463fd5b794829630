#include "record/self_test/workloads.h"

#include "common/base/clock.h"
#include "common/base/id_map.h"
#include "common/base/memory.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#define SHARE_ROUNDS 4
#define WARM_NS (25 * NS_PER_MS)
#define ROUNDS_BETWEEN_CLOCKS 300000
#define LOCK_ROUNDS 8
#define HOLD_US 15000
#define CHASED_LINES (1 << 20)
#define CHASE_STEPS 3000000

/* The checks look for these by name, so they must be neither inlined nor left by a tail call. */
#define OWN_FRAME __attribute__((noinline))
OWN_FRAME uint64_t self_test_hot(void);
OWN_FRAME uint64_t self_test_warm(void);
OWN_FRAME bool self_test_shares(void);
static pthread_mutex_t self_test_lock = PTHREAD_MUTEX_INITIALIZER;

static bool answer(uint64_t first, uint64_t second)
{
    return printf(ANSWER_PREFIX " %" PRIu64 " %" PRIu64 "\n", first, second) > 0;
}

static inline __attribute__((always_inline)) uint64_t work_for(uint64_t duration_ns)
{
    const uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t worked_ns = 0;
    for (; worked_ns < duration_ns; worked_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns)
        self_test_retire(ROUNDS_BETWEEN_CLOCKS);
    return worked_ns;
}

uint64_t self_test_hot(void)
{
    return work_for(3 * WARM_NS);
}

uint64_t self_test_warm(void)
{
    return work_for(WARM_NS);
}

bool self_test_shares(void)
{
    uint64_t hot_ns = 0, warm_ns = 0;
    for (uint32_t round = 0; round < SHARE_ROUNDS; round++) {
        hot_ns += self_test_hot();
        warm_ns += self_test_warm();
    }
    return answer(hot_ns, warm_ns);
}

static void *await_lock(void *wait_ns)
{
    const uint64_t start_ns = monotonic_ns();
    pthread_mutex_lock(&self_test_lock);
    *(uint64_t *)wait_ns += monotonic_ns() - start_ns;
    pthread_mutex_unlock(&self_test_lock);
    return NULL;
}

static bool contend(void)
{
    uint64_t wait_ns = 0;
    for (uint32_t round = 0; round < LOCK_ROUNDS; round++) {
        pthread_t waiter;
        pthread_mutex_lock(&self_test_lock);
        if (pthread_create(&waiter, NULL, await_lock, &wait_ns) != 0)
            return false;
        usleep(HOLD_US);
        pthread_mutex_unlock(&self_test_lock);
        pthread_join(waiter, NULL);
    }
    return answer(wait_ns, 0);
}

/* The kinds of core of a hybrid part must not take turns. */
static void stay_on_one_cpu(void)
{
    cpu_set_t allowed, only = {0};
    if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
        return;
    for (size_t cpu = 0; !CPU_COUNT(&only) && cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            CPU_SET(cpu, &only);
    sched_setaffinity(0, sizeof(only), &only);
}

static uint64_t random_number(uint64_t index)
{
    return hash_number(hash_number(index + 1) ^ index << 32) >> 16;
}

static bool retire(void)
{
    stay_on_one_cpu();
    self_test_retire(RETIRING_ROUNDS);
    return true;
}

static bool branch_on_bytes(bool are_sorted)
{
    stay_on_one_cpu();
    AUTO_FREE uint8_t *bytes = NEW_ARRAY(uint8_t, BRANCH_BYTES);
    for (size_t i = 0; i < BRANCH_BYTES; i++)
        bytes[i] = are_sorted ? i >= BRANCH_BYTES / 2 : random_number(i) & 1;
    for (uint32_t pass = 0; pass < (are_sorted ? SORTED_PASSES : RANDOM_PASSES); pass++)
        self_test_branch(bytes, BRANCH_BYTES);
    return true;
}

static bool branch_randomly(void)
{
    return branch_on_bytes(false);
}

static bool branch_in_order(void)
{
    return branch_on_bytes(true);
}

/* Each line joins the ring behind a random earlier one. */
static bool chase(void)
{
    stay_on_one_cpu();
    AUTO_FREE struct chased_line {
        void *next;
        uint8_t rest[56];
    } *lines = NEW_ARRAY(struct chased_line, CHASED_LINES);
    lines->next = lines;
    for (size_t i = 1; i < CHASED_LINES; i++) {
        struct chased_line *before = &lines[random_number(i) % i];
        lines[i].next = before->next;
        before->next = &lines[i];
    }
    self_test_chase(&lines->next, CHASE_STEPS);
    return true;
}

bool workload_run(const char *name)
{
    static const struct {
        const char *name;
        bool (*run)(void);
    } workloads[] = {
        {"shares", self_test_shares}, {"lock", contend},           {"retiring", retire},
        {"random", branch_randomly},  {"sorted", branch_in_order}, {"chase", chase},
    };
    for (size_t i = 0; i < ARRAY_COUNT(workloads); i++)
        if (string_equal(name, workloads[i].name))
            return workloads[i].run();
    return false;
}
