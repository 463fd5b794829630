#include "record/locks/trace/endings.h"

/* A timer is set a little before its thread leaves the CPU. */
#define TIMER_LEAD_NS (20 * NS_PER_US)
/* An interrupt or the hypervisor may come between the two. */
#define LONGEST_TIMER_LEAD_NS NS_PER_MS

/* Only where a timer was seen to wake it is an early end more likely the timeout than not. */
static uint64_t allowed_lead_ns(uint64_t timeout_ns, struct waker waker)
{
    const uint64_t held_up_ns = MIN(timeout_ns / 10, LONGEST_TIMER_LEAD_NS);
    return waker.kind == WAKER_TIMER ? MAX(held_up_ns, TIMER_LEAD_NS) : TIMER_LEAD_NS;
}

static enum wait_timeout outcome_of_timeout(const struct wait_site *site, struct waker waker,
                                            uint64_t wait_ns)
{
    if (waker.kind != WAKER_UNKNOWN && waker.kind != WAKER_KERNEL && waker.kind != WAKER_TIMER)
        return TIMEOUT_SET;
    if (site->timeout_ns)
        return wait_ns + allowed_lead_ns(site->timeout_ns, waker) >= site->timeout_ns
                   ? TIMEOUT_EXPIRED
                   : TIMEOUT_SET;
    return site->only_timeout || waker.kind == WAKER_TIMER ? TIMEOUT_EXPIRED : TIMEOUT_UNKNOWN;
}

static struct wait_manner manner_of(const struct pending_wait *wait, const struct wait_site *site,
                                    const struct ledger_wait *result)
{
    struct wait_manner manner = site->manner;
    if (wait->phase != PHASE_OFF_CPU) {
        const enum wait_timeout unexpired = wait->call.timed ? TIMEOUT_SET : TIMEOUT_NONE;
        return (struct wait_manner){ENTRY_SYSCALL, wait->timed_out ? TIMEOUT_EXPIRED : unexpired,
                                    manner.kernel_stack, "futex"};
    }
    if (manner.timeout != TIMEOUT_SET || result->open)
        return manner;
    /* One that began before the recording has run for longer than we know. */
    struct wait_site known = *site;
    if (wait->presumed)
        known.timeout_ns = 0;
    manner.timeout = wait->timed_out
                         ? TIMEOUT_EXPIRED
                         : outcome_of_timeout(&known, wait->waker, result->times.wait_ns);
    return manner;
}

void ending_conclude(const struct pending_wait *wait, const struct wait_site *site,
                     struct ledger_wait *result)
{
    result->manner = manner_of(wait, site, result);
    result->waker = wait->waker;
    const bool vague = wait->waker.kind == WAKER_UNKNOWN || wait->waker.kind == WAKER_KERNEL;
    if (!wait->slept && (!result->open || site->reason == WAIT_RUNQUEUE))
        result->waker = (struct waker){WAKER_NONE};
    else if (result->open)
        result->waker = (struct waker){WAKER_UNKNOWN};
    else if (result->manner.timeout == TIMEOUT_EXPIRED)
        result->waker = (struct waker){WAKER_TIMER};
    else if (vague && site->awaits_disk)
        result->waker = (struct waker){WAKER_DISK};
}
