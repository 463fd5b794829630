/*
 * Tells apart the locks that have one address in turn. Only a lock that was waited for is worth
 * that: when it is destroyed, or another is made in its place, the address gets a new life.
 * Locks share the table by hash, and one that loses its place is back in life 0.
 */
#pragma once

#include "record/locks/preload/state.h"

INLINE struct lock_life *life_entry(uint64_t key)
{
    return &process.lives[key_index(key, LIFE_BITS)];
}

INLINE uint16_t life_of(uint64_t key)
{
    return LOAD(life_entry(key)->key) == key ? LOAD(life_entry(key)->life) : 0;
}

/* The same, for a lock that is about to be waited for. */
uint16_t life_await(uint64_t key);
