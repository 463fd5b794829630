#include "report/diff/caveats.h"

#include "common/base/text.h"
#include "common/profile/trust.h"
#include "report/diff/other_work.h"

#include <inttypes.h>
#include <math.h>

#define MOST_LENGTH_DIFFERENCE 0.05
#define MOST_LOST_SHARE 0.01
#define MOST_DELAY_SHARE 0.1
#define BUSY_MACHINE_PCT 40

static bool was_stopped(const struct query *query)
{
    const struct input *last = vector_last(&query->profile->inputs);
    return !input_is_converted(last) && (!last->end || last->end->reason != END_TARGET_EXITED);
}

static bool names_cpu(const struct input *input)
{
    return !input_is_converted(input) || *input->header->cpu_model;
}

static void warn_of_settings(const struct input *old, const struct input *new,
                             struct document *document)
{
    if (input_tells_method(old) && input_tells_method(new) &&
        old->header->scope != new->header->scope)
        document_warn(
            document, "different-scope",
            "the two were recorded with different --scope, so their totals are not alike");
    if (names_cpu(old) && names_cpu(new) &&
        !string_equal(old->header->cpu_model, new->header->cpu_model))
        document_warn(document, "different-cpu",
                      "the two ran on different CPUs, %s and %s, which changes times by itself",
                      old->header->cpu_model, new->header->cpu_model);
}

static void warn_of_length(const struct query *old, const struct query *new,
                           struct document *document)
{
    const double ratio = (double)MIN(new->profile->duration_ns, new->window.to_ns) /
                         (double)MIN(old->profile->duration_ns, old->window.to_ns);
    if ((was_stopped(old) || was_stopped(new)) && fabs(log(ratio)) > MOST_LENGTH_DIFFERENCE)
        document_warn(document, "different-length",
                      "the two were stopped after different times, and so may hold different "
                      "amounts of work. --time cuts them to one length");
}

/* NOT_MEASURED unless it is a command's that ended by itself. */
static uint64_t exit_status(const struct query *run)
{
    return run_is_timed(run) ? vector_last(&run->profile->inputs)->end->exit_status : NOT_MEASURED;
}

/* A build that crashes early would look like a faster one. */
static void warn_of_status(const struct runs *old, const struct runs *new,
                           struct document *document)
{
    const uint64_t before = exit_status(old->queries.items[0]);
    const uint64_t after = exit_status(new->queries.items[0]);
    if (before != after && before != NOT_MEASURED && after != NOT_MEASURED)
        document_warn(document, "different-status",
                      "the command ended with status %" PRIu64 " in %s and %" PRIu64
                      " in %s, so the two may hold different amounts of work",
                      before, profile_name(old->whole->profile), after,
                      profile_name(new->whole->profile));
}

static void warn_of_losses(const struct query *query, struct document *document)
{
    const uint64_t lost_samples = profile_trust(query->profile, query->event).lost_samples;
    const double lost = lost_samples == NOT_MEASURED ? NAN : (double)lost_samples;
    const double share = lost / (lost + (double)query->census.samples);
    if (share > MOST_LOST_SHARE)
        document_warn(document, "samples-lost",
                      "%s lost %.0f%% of its samples, so its figures are too low. Record it again "
                      "with a lower -F",
                      profile_name(query->profile), 100 * share);
}

static double mean_of(const struct runs *runs, double (*figure)(const struct query *run))
{
    double sum = 0;
    VECTOR_EACH (run, &runs->queries)
        sum += figure(*run);
    return sum / (double)runs->queries.count;
}

static void warn_of_delays(const struct runs *old, const struct runs *new,
                           struct document *document)
{
    if (!run_is_timed(old->queries.items[0]) || !run_is_timed(new->queries.items[0]))
        return;
    const double more_ns = mean_of(new, other_work_delay_ns) - mean_of(old, other_work_delay_ns);
    if (fabs(more_ns) > MOST_DELAY_SHARE * mean_of(old, run_wall_ns))
        document_warn(document, "different-load",
                      "other work kept a run of %s from the CPUs for about %s longer than one of "
                      "the other. That much change in wall time counts as noise",
                      profile_name((more_ns > 0 ? new : old)->whole->profile),
                      format_duration((uint64_t)fmin(fabs(more_ns), 0x1p63)).text);
}

static void warn_of_other_work(const struct runs *old, const struct runs *new,
                               struct document *document)
{
    const double old_pct = mean_of(old, other_work_pct), new_pct = mean_of(new, other_work_pct);
    if (!isnan(old_pct + new_pct) && fmax(old_pct, new_pct) > BUSY_MACHINE_PCT)
        document_warn(document, "busy-machine",
                      "other work took %.0f%% of the machine in the old recording and %.0f%% in "
                      "the new. Sharing cores and caches changes times by more than --noise "
                      "assumes: record on a quiet machine, or raise it",
                      fmax(old_pct, 0), fmax(new_pct, 0));
}

void warn_of_unlike_recordings(const struct runs *old, const struct runs *new,
                               struct document *document)
{
    warn_of_settings(old->whole->profile->inputs.items, new->whole->profile->inputs.items,
                     document);
    warn_of_length(old->queries.items[0], new->queries.items[0], document);
    warn_of_status(old, new, document);
    warn_of_losses(old->whole, document);
    warn_of_losses(new->whole, document);
    warn_of_other_work(old, new, document);
    warn_of_delays(old, new, document);
    runs_warn(old, document);
    runs_warn(new, document);
    if ((old->queries.count > 1) != (new->queries.count > 1))
        document_warn(document, "single-run",
                      "%s has one run, so the noise is assumed and not measured. Record both with "
                      "--repeat",
                      profile_name((old->queries.count > 1 ? new : old)->whole->profile));
}
