#include "record/self_test/trial.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/subprocess.h"
#include "common/base/text.h"
#include "record/self_test/workloads.h"
#include "record/session/recording.h"

#include <errno.h>
#include <math.h>
#include <sys/mman.h>

/* Two runs differ, and so do the times for which their counters had to wait. */
#define PERF_TOLERANCE 1.33

static struct error *run_workload(const struct self_test *test, string_vector *words,
                                  const char *workload, struct subprocess *process)
{
    const char *const rest[] = {"--", test->program, WORKLOAD_ARGUMENT, workload, NULL};
    for (size_t i = 0; i < ARRAY_COUNT(rest); i++)
        vector_push(words, rest[i]);
    const uint64_t now_ns = monotonic_ns();
    if (now_ns >= test->deadline_ns)
        return error_failed("the time was up before its turn. Run this part of the test alone");
    *process = (struct subprocess){words->items, .timeout_ns = test->deadline_ns - now_ns};
    return subprocess_run(process);
}

static const char *last_line(struct buffer *text)
{
    while (text->size && text->data[text->size - 1] == '\n')
        text->size--;
    const char *newline = strrchr(buffer_string(text), '\n');
    return newline ? newline + 1 : buffer_string(text);
}

static void read_answers(struct recorded_trial *trial, const char *text)
{
    char *next = strstr(text, ANSWER_PREFIX);
    next = next ? next + strlen(ANSWER_PREFIX) : NULL;
    for (size_t i = 0; i < ARRAY_COUNT(trial->answers); i++)
        trial->answers[i] = next ? strtod(next, &next) : NAN;
}

static struct error *open_recording(struct recorded_trial *trial, struct bytes recording)
{
    static const struct profile_options places = {0};
    static const struct query_options everything = {0};
    static const struct measure *const no_others[] = {NULL};
    AUTO_CLOSE int fd = memfd_create("self-test", MFD_CLOEXEC);
    const int code = fd < 0 ? errno : fd_write_all(fd, recording.data, recording.size);
    if (code)
        return error_system(code, "cannot keep the recording in memory");
    AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
    TRY(profile_open(&(string_vector){(const char *[]){path}, 1}, &places, &trial->profile));
    return query_create(trial->profile, &everything, no_others, &trial->query);
}

struct error *trial_record(struct recorded_trial *trial, const struct self_test *test,
                           const char *workload, const char *const *options)
{
    AUTO_VECTOR string_vector words = {0};
    const char *const first[] = {test->program, "-q", "-o", "-", "--embed=names"};
    for (size_t i = 0; i < ARRAY_COUNT(first); i++)
        vector_push(&words, first[i]);
    for (; *options; options++)
        vector_push(&words, *options);
    CLEANUP(subprocess_deinit) struct subprocess recorder = {0};
    TRY(run_workload(test, &words, workload, &recorder));
    read_answers(trial, buffer_string(&recorder.diagnostics));
    if (recorder.exit_status == EXIT_RECORDER_FAILED)
        return error_no_data("%s", last_line(&recorder.diagnostics));
    if (recorder.exit_status)
        return error_failed("recording '%s' ended with status %d: %s", workload,
                            recorder.exit_status, last_line(&recorder.diagnostics));
    return as_failure(open_recording(trial, buffer_bytes(&recorder.output)));
}

void trial_deinit(struct recorded_trial *trial)
{
    query_destroyp(&trial->query);
    profile_destroyp(&trial->profile);
}

/* Lines are "COUNT,UNIT,EVENT,RUNNING_NS,...". A hybrid part has one for each kind of core. */
static double parse_perf_count(char *text)
{
    double count = NAN, longest_ns = 0;
    for (char *line; (line = strsep(&text, "\n"));) {
        const char *fields[4];
        for (size_t i = 0; i < ARRAY_COUNT(fields); i++)
            fields[i] = strsep(&line, ",") ?: "";
        const double running_ns = strtod(fields[3], NULL), value = strtod(fields[0], NULL);
        if (running_ns <= longest_ns || !(value > 0))
            continue;
        longest_ns = running_ns;
        const bool is_in_ns = strstr(fields[2], "-clock") && !string_equal(fields[1], "msec") &&
                              value > running_ns / 2;
        count = is_in_ns ? value / NS_PER_MS : value;
    }
    return count;
}

void trial_compare_with_perf(struct self_test *test, const char *workload, const char *event,
                             double ours)
{
    AUTO_FREE char *perf = program_find("perf");
    if (!perf) {
        verdict_skip(test, "perf stat", "perf is not installed");
        return;
    }
    AUTO_VECTOR string_vector words = {0};
    const char *const first[] = {perf, "stat", "-x,", "-e", event};
    for (size_t i = 0; i < ARRAY_COUNT(first); i++)
        vector_push(&words, first[i]);
    CLEANUP(subprocess_deinit) struct subprocess process = {0};
    if (verdict_on_error(test, "perf stat", run_workload(test, &words, workload, &process)))
        return;
    AUTO_FREE char *text = string_copy(buffer_string(&process.diagnostics));
    const double theirs = parse_perf_count(text);
    AUTO_FREE char *what =
        string_format(isnan(theirs) ? "perf did not count %s" : "our %s over perf's", event);
    if (isnan(theirs))
        verdict_skip(test, "perf stat", what);
    else
        verdict_judge(test, (struct judged_figure){"perf stat", what, ours / theirs,
                                                   1 / PERF_TOLERANCE, PERF_TOLERANCE, ""});
}
