#include "report/diff/caveats.h"

#include "common/base/text.h"
#include "common/profile/trust.h"
#include "common/system/load.h"

#include <math.h>

#define MOST_LENGTH_DIFFERENCE 0.05
#define MOST_LOST_SHARE 0.01
/* Below this, the machine's ticks are too coarse to tell what else ran. */
#define LEAST_JUDGED_NS (300 * NS_PER_MS)
#define BUSY_MACHINE_PCT 40

static bool was_stopped(const struct input *input)
{
    return !input->imported && (!input->end || input->end->reason != END_TARGET_EXITED);
}

static void warn_of_settings(const struct input *old, const struct input *new,
                             struct document *document)
{
    if (old->header->scope != new->header->scope)
        document_warn(
            document, "different-scope",
            "the two were recorded with different --scope, so their totals are not alike");
    if (!old->imported && !new->imported &&
        !string_equal(old->header->cpu_model, new->header->cpu_model))
        document_warn(document, "different-cpu",
                      "the two ran on different CPUs, %s and %s, which changes times by itself",
                      old->header->cpu_model, new->header->cpu_model);
}

static void warn_of_length(const struct profile *old, const struct profile *new,
                           struct document *document)
{
    const uint64_t to_ns = old->options->to_ns ? old->options->to_ns : UINT64_MAX;
    const double ratio =
        (double)MIN(new->duration_ns, to_ns) / (double)MIN(old->duration_ns, to_ns);
    if ((was_stopped(old->inputs.items) || was_stopped(new->inputs.items)) &&
        fabs(log(ratio)) > MOST_LENGTH_DIFFERENCE)
        document_warn(document, "different-length",
                      "the two were stopped after different times, and so may hold different "
                      "amounts of work. --time cuts them to one length");
}

static void warn_of_losses(const struct profile *profile, struct document *document)
{
    const double lost = (double)profile_trust(profile).lost_samples;
    const double share = lost / (lost + (double)profile->census.samples);
    if (!profile->inputs.items->imported && share > MOST_LOST_SHARE)
        document_warn(document, "samples-lost",
                      "%s lost %.0f%% of its samples, so its figures are too low. Record it again "
                      "with a lower -F",
                      profile->inputs.items->name, 100 * share);
}

/* How much of the machine did other work than the targets'; NAN if unknown. */
static double other_work_pct(const struct profile *profile)
{
    const uint64_t own_ns = profile->inputs.items->status->cpu_time_ns;
    const bool is_cut = profile->options->from_ns || profile->options->to_ns;
    if (is_cut || own_ns == NOT_MEASURED || profile->duration_ns < LEAST_JUDGED_NS)
        return NAN;
    AUTO_SYSTEM_LOAD struct system_load load;
    AUTO_ERROR struct error *error = system_load_init(&load, profile, steps_at_most(profile, 1));
    if (error)
        return NAN;
    const double capacity_ns = (double)profile->duration_ns * (double)load.cpus.count;
    return system_mean(load.whole, METRIC_BUSY) - 100 * (double)own_ns / capacity_ns;
}

static void warn_of_other_work(const struct profile *old, const struct profile *new,
                               struct document *document)
{
    const double old_pct = other_work_pct(old), new_pct = other_work_pct(new);
    if (!isnan(old_pct + new_pct) && fmax(old_pct, new_pct) > BUSY_MACHINE_PCT)
        document_warn(document, "busy-machine",
                      "other work took %.0f%% of the machine in the old recording and %.0f%% in "
                      "the new. Sharing cores and caches changes times by more than --noise "
                      "assumes: record on a quiet machine, or raise it",
                      fmax(old_pct, 0), fmax(new_pct, 0));
}

void warn_of_unlike_recordings(const struct profile *old, const struct profile *new,
                               struct document *document)
{
    warn_of_settings(old->inputs.items, new->inputs.items, document);
    warn_of_length(old, new, document);
    warn_of_losses(old, document);
    warn_of_losses(new, document);
    warn_of_other_work(old, new, document);
}
