#include "common/view/runs.h"

#include "common/query/filter.h"

size_t profile_repeat_count(const struct profile *profile)
{
    size_t count = 0;
    VECTOR_EACH (input, &profile->inputs)
        count += input->end && input->end->run;
    return count;
}

static bool has_rotated_input(const struct profile *profile)
{
    VECTOR_EACH (input, &profile->inputs)
        if (input->end && input->end->reason >= END_ROTATED)
            return true;
    return false;
}

static bool succeeded(const struct input *input)
{
    return input->end && input->end->reason == END_TARGET_EXITED && !input->end->exit_status;
}

uint64_t profile_mean_run_ns(const struct profile *profile)
{
    uint64_t sum_ns = 0, count = 0;
    VECTOR_EACH (input, &profile->inputs) {
        if (!succeeded(input) || !input->end->run)
            continue;
        sum_ns += input->end->usage.wall_ns
                      ?: input->duration_ns - MIN(input->status->paused_ns, input->duration_ns);
        count++;
    }
    return count > 1 ? sum_ns / count : NOT_MEASURED;
}

static struct error *open_run(struct runs *runs, const struct input *input)
{
    struct queried_path *run = vector_add(&runs->opened);
    TRY(profile_open_input(runs->whole->profile, input, &run->profile));
    TRY(view_query(run->profile, runs->whole->options, &run->query));
    if (!filters_time(run->query) || filter_duration_ns(run->query))
        vector_push(&runs->queries, run->query);
    return NULL;
}

struct error *runs_init(struct runs *runs, const struct query *whole, enum run_choice choice)
{
    const struct profile *profile = whole->profile;
    *runs = (struct runs){whole, .are_repeated = profile_repeat_count(profile) > 0};
    if (profile->inputs.count == 1 || has_rotated_input(profile) ||
        (!runs->are_repeated && choice == REPEATED_RUNS)) {
        vector_push(&runs->queries, whole);
        return NULL;
    }
    bool has_success = false;
    VECTOR_EACH (input, &profile->inputs)
        has_success |= succeeded(input);
    VECTOR_EACH (input, &profile->inputs) {
        if (has_success && !succeeded(input))
            runs->left_out_count++;
        else
            TRY(open_run(runs, input));
    }
    return runs->queries.count
               ? NULL
               : error_no_data("no run of %s reaches --time %s, which counts from the start of "
                               "each. Widen it",
                               profile_name(profile), whole->options->time.text);
}

void runs_deinit(struct runs *runs)
{
    VECTOR_EACH (run, &runs->opened)
        queried_path_deinit(run);
    vector_deinit(&runs->opened);
    vector_deinit(&runs->queries);
}

void runs_warn(const struct runs *runs, struct document *document)
{
    const struct profile *profile = runs->whole->profile;
    if (runs->left_out_count)
        document_warn(document, "runs-left-out",
                      "left out %zu of the %zu runs of %s, which failed or did not finish",
                      runs->left_out_count, profile->inputs.count, profile_name(profile));
    VECTOR_EACH (input, &profile->inputs)
        if (runs->opened.count && input->first_of_source)
            document_warn(document, "different-runs",
                          "the runs of %s differ in their command or host, so their spread is "
                          "more than noise",
                          profile_name(profile));
}

const struct command_usage *run_usage(const struct query *run)
{
    const struct end_record *end = run->profile->inputs.items->end;
    return run->profile->inputs.count == 1 && end && end->usage.wall_ns ? &end->usage : NULL;
}

bool run_is_timed(const struct query *run)
{
    const struct profile *profile = run->profile;
    const struct input *last = vector_last(&profile->inputs);
    return profile_is_one_series(profile) && !input_is_converted(last) &&
           last->header->target_kind == TARGET_LAUNCHED && last->end &&
           last->end->reason == END_TARGET_EXITED && !profile_note(profile, "simulated");
}

double run_wall_ns(const struct query *run)
{
    const struct command_usage *usage = run_usage(run);
    return usage ? (double)filter_overlap_ns(run, run->profile->inputs.items, 0, usage->wall_ns)
                 : recorded_ns(run, true);
}

bool run_is_narrowed(const struct query *run)
{
    return filters_threads(run) || filters_stacks(run) || run->options->cpus.count;
}
