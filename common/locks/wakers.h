/* What ended waits, in a profile's terms. */
#pragma once

#include "common/format/lock_records.h"
#include "common/profile/profile.h"

typedef VECTOR(struct waker_share) waker_shares;

/*
 * Replace `shares` with the wakers of a stored wait or tally, whose times add up to its wait_ns:
 * what the file leaves open is a WAKER_UNKNOWN. Their names are good only during the pass.
 */
void wakers_of_single(waker_shares *shares, const struct input *input,
                      const struct long_wait *wait);
void wakers_of_tally(waker_shares *shares, const struct input *input,
                     const struct wait_tally *tally);

/* "thread", "process", "timer", "disk", "network", "kernel", "none" or "unknown". */
const char *waker_kind_name(enum waker_kind kind);
