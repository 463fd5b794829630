/*
 * Tells a sample that is waiting in a spin loop from one that is merely taking a free lock, by the
 * instructions around it. Pure; both architectures are compiled everywhere.
 */
#pragma once

#include "common/base/macros.h"

#define SPIN_WINDOW_BEFORE 32
#define SPIN_WINDOW_BYTES 64

struct spin_loop {
    bool found;
    uint8_t lock_register; /* the DWARF number of the one most likely to point at the lock */
};

/* The sampled instruction starts at SPIN_WINDOW_BEFORE. */
struct spin_loop spin_loop_x86_64(const uint8_t code[SPIN_WINDOW_BYTES]);
struct spin_loop spin_loop_aarch64(const uint8_t code[SPIN_WINDOW_BYTES]);
