/*
 * Taking a free mutex in line, which saves about as much as counting it costs. This does what glibc
 * does, and only for the kinds for which it has been seen to, in this very process.
 */
#pragma once

#include "record/locks/preload/real.h"

#define SIMPLE_KIND_LIMIT 4

/* All false until free_mutex_check() has run. */
extern INTERNAL bool free_mutex_kinds[SIMPLE_KIND_LIMIT];

/* Compares the two ways on mutexes of its own. The real functions must be known. */
void free_mutex_check(void);
/* How glibc marks the calling thread's mutexes. After a bare clone() that is not its tid. */
uint32_t free_mutex_owner(void);

INLINE bool free_mutex_take_unchecked(pthread_mutex_t *mutex, uint32_t kind, uint32_t owner)
{
    int unlocked = 0;
    if (*single_threaded && mutex->__data.__lock == 0)
        mutex->__data.__lock = 1;
    else if (!__atomic_compare_exchange_n(&mutex->__data.__lock, &unlocked, 1, false,
                                          __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return false;
    if (UNLIKELY(kind == PTHREAD_MUTEX_RECURSIVE))
        mutex->__data.__count = 1;
    mutex->__data.__owner = (int)owner;
    mutex->__data.__nusers++;
    return true;
}

/* False, with nothing changed, if the mutex is locked or is of another kind. */
INLINE bool free_mutex_take(pthread_mutex_t *mutex, uint32_t owner)
{
    const uint32_t kind = (uint32_t)LOAD(mutex->__data.__kind);
    return LIKELY(kind < SIMPLE_KIND_LIMIT && free_mutex_kinds[kind]) &&
           free_mutex_take_unchecked(mutex, kind, owner);
}
