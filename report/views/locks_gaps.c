#include "report/views/locks_gaps.h"

#include "common/base/text.h"

/* Exact mode times at least this many holds of a lock before it samples. */
#define HOLDS_ALWAYS_TIMED 64

static bool has_function(const struct profile *profile, const char *prefix)
{
    VECTOR_EACH (function, &profile->functions)
        if (function->name && string_starts_with(function->name, prefix))
            return true;
    return false;
}

static bool is_exact_and_empty(const struct contention *contention)
{
    return contention->catalog.mode == LOCK_MODE_EXACT && !contention->wait_ns;
}

static bool has_sampled_holds(const struct contention *contention)
{
    const struct lock_catalog *catalog = &contention->catalog;
    VECTOR_EACH (lock, &contention->locks)
        if (catalog->measures & MEASURES_ACQUISITIONS &&
            !(catalog->measures & MEASURES_EVERY_HOLD) && lock->hold_ns != NOT_MEASURED &&
            lock->acquisitions > HOLDS_ALWAYS_TIMED)
            return true;
    return false;
}

static bool runs_llvm_openmp(const struct contention *contention)
{
    return contention->catalog.mode == LOCK_MODE_TRACE &&
           has_function(contention->catalog.profile, "__kmpc_critical");
}

static bool runs_go(const struct contention *contention)
{
    return contention->catalog.hidden_runtime != NULL;
}

static bool has_unknown_roles(const struct contention *contention)
{
    return contention->unknown_ns > contention->wait_ns / 100;
}

static bool has_idle_lock(const struct contention *contention)
{
    const struct lock_catalog *catalog = &contention->catalog;
    VECTOR_EACH (group, &contention->groups)
        if (catalog_group_of(catalog, group->lock)->evidence == EVIDENCE_NEVER_WOKEN)
            return true;
    return false;
}

static bool has_unnamed_culprit(const struct contention *contention)
{
    const struct profile *profile = contention->catalog.profile;
    const struct lock_cost *first = contention->locks.items;
    if (!contention->wait_ns || !contention->locks.count || !first->waiters.count)
        return false;
    const uint32_t function = site_at(profile, first->waiters.items[0].location).function;
    return function >= FUNCTION_FIRST_REAL &&
           profile->functions.items[function].flags & FUNCTION_UNNAMED;
}

static const struct gap {
    bool (*applies)(const struct contention *contention);
    const char *text;
} gaps[] = {
    {is_exact_and_empty, "Exact mode does not see the locks of Rust, malloc, stdio or LLVM's "
                         "OpenMP, or hand-made ones. --locks=trace does."},
    {has_sampled_holds,
     "A busy lock's hold time is an estimate. It is too low if holders were "
     "preempted or slept while nobody waited. --lock-holds all times every hold."},
    {runs_llvm_openmp, "LLVM's OpenMP spins and yields instead of sleeping. Only the spinning is "
                       "counted here; 'kreport waits' has the rest, as runqueue."},
    {runs_go, "Goroutines wait for sync.Mutex and channels inside Go's runtime, where no mode "
              "sees them. Go's own mutex and block profiles do."},
    {has_unknown_roles,
     "What is of unknown role may be contention or idleness. If you know which, say so with "
     "--contended or --idle and a function in its stack."},
    {has_idle_lock, "What was never woken is listed as idle. If the program hangs, look at those "
                    "first."},
    {has_unnamed_culprit, "The costliest lock is used from stripped code. --symbols with its debug "
                          "file adds function names and lines."},
};

void explain_lock_gaps(struct document *document, const struct contention *contention)
{
    for (const struct gap *gap = gaps; gap < gaps + ARRAY_COUNT(gaps); gap++)
        if (gap->applies(contention))
            document_footnote(document, "%s", gap->text);
}
