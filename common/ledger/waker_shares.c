#include "common/ledger/waker_shares.h"

#define WHOLE_SHARES 32

static bool add_to_equal(share_vector *shares, struct waker_share share)
{
    const struct waker waker = share.waker;
    VECTOR_EACH (each, shares) {
        if (each->waker.thread == waker.thread && each->waker.stack == waker.stack &&
            each->waker.kind == waker.kind && each->waker.pid == waker.pid &&
            each->waker.name == waker.name) {
            each->count += share.count;
            each->wait_ns += share.wait_ns;
            return true;
        }
    }
    return false;
}

static void add_within(share_vector *shares, struct waker_share share, size_t whole)
{
    if (add_to_equal(shares, share))
        return;
    if (shares->count >= whole) {
        share.waker.thread = share.waker.pid = 0;
        if (add_to_equal(shares, share))
            return;
    }
    if (shares->count >= 2 * whole) {
        share.waker = (struct waker){share.waker.kind};
        if (add_to_equal(shares, share))
            return;
    }
    vector_push(shares, share);
}

void shares_add(share_vector *shares, struct waker_share share)
{
    add_within(shares, share, WHOLE_SHARES);
}

static int compare_shares(const void *a, const void *b)
{
    return COMPARE(((const struct waker_share *)b)->wait_ns,
                   ((const struct waker_share *)a)->wait_ns);
}

void shares_trim(share_vector *shares, size_t kept)
{
    AUTO_VECTOR share_vector all = *shares;
    *shares = (share_vector){0};
    vector_sort(&all, compare_shares);
    VECTOR_EACH (share, &all)
        add_within(shares, *share, kept);
}
