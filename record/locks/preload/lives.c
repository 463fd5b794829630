#include "record/locks/preload/lives.h"

uint16_t life_await(uint64_t key)
{
    struct lock_life *entry = life_entry(key);
    if (LOAD(entry->key) != key) {
        STORE(entry->life, 0);
        STORE(entry->key, key);
    }
    if (!LOAD(entry->awaited))
        STORE(entry->awaited, true);
    return LOAD(entry->life);
}

static int end_life(uint64_t key, int result)
{
    struct lock_life *entry = life_entry(key);
    if (result == 0 && LOAD(entry->key) == key && LOAD(entry->awaited)) {
        STORE(entry->awaited, false);
        STORE(entry->life, __atomic_add_fetch(&process.last_life, 1, __ATOMIC_RELAXED));
    }
    return result;
}

#define DEFINE_LIFE(prefix, real, stem, kind)                                        \
    EXPORTED int prefix##stem##_init(stem##_t *lock, const stem##attr_t *attributes) \
    {                                                                                \
        return end_life(LOCK_KEY(lock, kind), real(stem##_init)(lock, attributes));  \
    }                                                                                \
    EXPORTED int prefix##stem##_destroy(stem##_t *lock)                              \
    {                                                                                \
        return end_life(LOCK_KEY(lock, kind), real(stem##_destroy)(lock));           \
    }

DEFINE_LIFE(, REAL, pthread_mutex, LOCK_MUTEX)
DEFINE_LIFE(, REAL, pthread_rwlock, LOCK_RWLOCK)

#ifdef OLD_COND_VERSION
BOTH_VERSIONS(pthread_cond_init);
BOTH_VERSIONS(pthread_cond_destroy);
DEFINE_LIFE(old_, REAL_OLD, pthread_cond, LOCK_COND)
DEFINE_LIFE(new_, REAL, pthread_cond, LOCK_COND)
#else
DEFINE_LIFE(, REAL, pthread_cond, LOCK_COND)
#endif

EXPORTED int sem_init(sem_t *semaphore, int shared, unsigned int value)
{
    return end_life(LOCK_KEY(semaphore, LOCK_SEMAPHORE), REAL(sem_init)(semaphore, shared, value));
}

EXPORTED int sem_destroy(sem_t *semaphore)
{
    return end_life(LOCK_KEY(semaphore, LOCK_SEMAPHORE), REAL(sem_destroy)(semaphore));
}
