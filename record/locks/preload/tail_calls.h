/*
 * A function that ends by unlocking is compiled to jump there, and so is missing from the stack of
 * its own release. It is put back from where it acquired the lock, so that it gets its blame.
 */
#pragma once

#include "record/locks/preload/state.h"

INLINE struct acquisition *latest_acquisition(uint64_t key)
{
    return &self.acquisitions[key_index(key, USE_BITS) % ACQUISITION_LIMIT];
}

/* The site of the acquisition, if its function went on to release the lock so; else 0. */
uint64_t tail_caller(uint64_t key, uint64_t release_site);
