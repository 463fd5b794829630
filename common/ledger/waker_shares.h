/* The wakers of one tally. When there are too many, some lose their thread, and then their stack.
 */
#pragma once

#include "common/format/lock_records.h"

/* Equal names must be the same pointer. */
typedef VECTOR(struct waker_share) share_vector;

void shares_add(share_vector *shares, struct waker_share share);
/* Leaves the `kept` largest as they are, as many without a thread, and one more of each kind. */
void shares_trim(share_vector *shares, size_t kept);
