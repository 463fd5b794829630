/* kreport top: the browser, over the last seconds of a recording that is being made. */
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cli/message.h"
#include "report/tui/draw.h"
#include "report/tui/follower.h"
#include "report/tui/recorder.h"
#include "report/tui/top_options.h"
#include "report/tui/turn.h"
#include "report/views/views.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define ENDING_PATIENCE_NS (10 * NS_PER_S)
#define ENDING_POLL_MS 100
#define LAST_WORDS_LINES 10
#define REPAINT_MS 1000
#define NAMES_A_SECOND 100
#define RECORDER_FAILED 125

struct top {
    const struct view_request *request;
    struct recorder_process recorder; /* not started if a stream is followed */
    int input_fd;
    struct follower *follower;
    struct snapshot snapshot;
    char *time; /* its window, as --time */
    struct live_state live;
    char label[64];
    uint64_t repainted_ns;
    struct browser browser;
    string_vector saved; /* paths, in the browser's strings */
};

static void top_deinit(struct top *top)
{
    browser_deinit(&top->browser);
    profile_destroy(top->snapshot.profile);
    free(top->time);
    follower_destroy(top->follower);
    close_variable(&top->input_fd);
    recorder_deinit(&top->recorder);
    vector_deinit(&top->saved);
}

static struct error *open_source(struct top *top)
{
    const struct view_request *request = top->request;
    const struct top_options *options = request->options;
    struct follower_settings settings = {STDIN_FILENO, "standard input", request->profile_options,
                                         options->window_ns};
    if (!request->inputs.count) {
        CLEANUP(arena_deinit) struct arena arena = {0};
        AUTO_VECTOR string_vector arguments = {0};
        top_append_arguments(request, &arguments, &arena);
        TRY(recorder_start(&top->recorder, &arguments));
        settings.fd = top->recorder.recording_fd;
        settings.name = "the recording";
        settings.has_segments = true;
    } else if (!string_equal(request->inputs.items[0], "-")) {
        settings.name = request->inputs.items[0];
        settings.fd = top->input_fd = open(settings.name, O_RDONLY | O_CLOEXEC);
        if (settings.fd < 0)
            return error_system(errno, "cannot open %s", settings.name);
    }
    return follower_create(settings, &top->follower);
}

/* Lines come as a segment ends. Until then an inlined function would have only part of its cost. */
static void keep_out_inlining(struct top *top, const struct profile *profile)
{
    if (profile->inputs.items->header->embed != EMBED_NAMES)
        place_set(&browser_present(&top->browser)->place, (struct setting){"no-inline"});
}

static struct error *show_snapshot(struct top *top, struct snapshot snapshot)
{
    CLEANUP(profile_destroyp) struct profile *earlier = top->snapshot.profile;
    UNUSED AUTO_FREE char *earlier_time = top->time;
    const bool is_all = !snapshot.window.from_ns && snapshot.window.to_ns == UINT64_MAX;
    top->snapshot = snapshot;
    top->time = is_all ? NULL : window_as_option(snapshot.window);
    if (!earlier && !follower_has_ended(top->follower))
        keep_out_inlining(top, snapshot.profile);
    top->browser.printer.is_growing = !follower_has_ended(top->follower);
    return browser_set_profile(&top->browser, snapshot.profile, top->time);
}

static void save(struct top *top)
{
    char stamp[32];
    struct tm now;
    strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&(time_t){time(NULL)}, &now));
    AUTO_FREE char *path = string_format("top-%s.data", stamp);
    for (int number = 2; number < NAMES_A_SECOND && access(path, F_OK) == 0; number++) {
        free(path);
        path = string_format("top-%s-%d.data", stamp, number);
    }
    AUTO_ERROR struct error *error = follower_save(top->follower, path);
    if (error) {
        browser_notify(&top->browser, "%s. Nothing was saved.", error->message);
        return;
    }
    vector_push(&top->saved, interner_string(&top->browser.strings, path));
    browser_refresh(&top->browser);
    browser_notify(&top->browser, "Saved. This prints the same: %s -i %s",
                   browser_present(&top->browser)->sheet->command, path);
}

/* NOT_MEASURED unless the picture is of a command that has ended. */
static uint64_t command_status(const struct top *top)
{
    const struct profile *profile = top->snapshot.profile;
    const struct end_record *end = profile ? vector_last(&profile->inputs)->end : NULL;
    return end && follower_has_ended(top->follower) ? end->exit_status : NOT_MEASURED;
}

/* True if it has changed. */
static bool update_label(struct top *top)
{
    const struct top_options *options = top->request->options;
    char label[sizeof(top->label)];
    snprintf(label, sizeof(label), " %s %gs",
             top->live.is_frozen                 ? "FROZEN"
             : follower_has_ended(top->follower) ? "ENDED"
                                                 : "LIVE",
             (double)options->window_ns / NS_PER_S);
    const size_t length = strlen(label);
    if (command_status(top) != NOT_MEASURED)
        snprintf(label + length, sizeof(label) - length, ", exit status %" PRIu64,
                 command_status(top));
    const bool has_changed = !string_equal(label, top->label);
    memcpy(top->label, label, sizeof(label));
    return has_changed;
}

static struct error *catch_up(struct top *top)
{
    const bool was_saving = top->live.wants_saving;
    if (was_saving)
        save(top);
    top->live.wants_saving = false;
    const bool has_printed = recorder_read_log(&top->recorder);
    struct snapshot newer = {0};
    TRY(follower_advance(top->follower, top->live.is_frozen ? NULL : &newer));
    if (newer.profile)
        TRY(show_snapshot(top, newer));
    if (update_label(top) || newer.profile || was_saving || (has_printed && !top->snapshot.profile))
        draw_browser(&top->browser);
    return NULL;
}

/* A stream's writer may print on the terminal, even after the stream has ended. */
static int repaint_and_choose_timeout_ms(struct top *top)
{
    const int timeout_ms = follower_timeout_ms(top->follower, !top->live.is_frozen);
    if (top->recorder.pid)
        return timeout_ms;
    if (monotonic_ns() - top->repainted_ns >= REPAINT_MS * NS_PER_MS) {
        top->repainted_ns = monotonic_ns();
        top->browser.must_repaint = true;
        draw_browser(&top->browser);
    }
    return timeout_ms < 0 ? REPAINT_MS : MIN(timeout_ms, REPAINT_MS);
}

/* Until a stream begins the terminal is its writer's, which may ask for a password there. */
static struct error *watch(struct top *top)
{
    if (!top->recorder.pid && follower_fd(top->follower) >= 0)
        poll(&(struct pollfd){follower_fd(top->follower), POLLIN}, 1, -1);
    TRY(terminal_create(&top->browser.terminal));
    struct error *error = NULL;
    while (!top->browser.is_done && !(error = catch_up(top)))
        turn_take(&top->browser, follower_fd(top->follower), top->recorder.log_fd,
                  repaint_and_choose_timeout_ms(top));
    terminal_destroy(TAKE(top->browser.terminal));
    return error;
}

/* The rest of the recording is read, as a saved file may lack it. */
static void stop_recorder(struct top *top)
{
    const pid_t group = top->recorder.pid;
    const bool launches = top->request->operands.count;
    recorder_ask_to_end(&top->recorder, launches);
    const uint64_t start_ns = monotonic_ns();
    AUTO_ERROR struct error *error = NULL;
    while (top->follower && follower_fd(top->follower) >= 0 && !error &&
           monotonic_ns() - start_ns < ENDING_PATIENCE_NS) {
        poll(
            (struct pollfd[]){{follower_fd(top->follower), POLLIN}, {top->recorder.log_fd, POLLIN}},
            2, ENDING_POLL_MS);
        recorder_read_log(&top->recorder);
        error = follower_advance(top->follower, NULL);
    }
    recorder_wait(&top->recorder);
    if (launches && top->recorder.log_fd >= 0 && kill(-group, 0) == 0)
        message("the command was sent SIGTERM, and has not ended yet. Its process group is %d",
                group);
}

/* Where standard error is no terminal, it has had them already. */
static struct error *explain_recorder_failure(const struct top *top)
{
    const string_vector *log = &top->recorder.log;
    for (size_t i = log->count - MIN(log->count, LAST_WORDS_LINES);
         i < log->count && isatty(STDERR_FILENO); i++) {
        AUTO_BUFFER struct buffer line = {0};
        text_append_printable(&line, log->items[i]);
        fprintf(stderr, "%s\n", buffer_string(&line));
    }
    return error_failed("krecord failed, with the status %d", top->recorder.exit_status);
}

static struct error *run_top(const struct view_request *request, UNUSED struct document *document,
                             struct output *output)
{
    TRY(top_options_check(request));
    TRY(turn_check(request, output));
    CLEANUP(top_deinit) struct top top = {request, RECORDER_NOT_STARTED, .input_fd = -1};
    top.live = (struct live_state){top.label, &top.recorder.log};
    browser_init(&top.browser, request);
    top.browser.live = &top.live;
    AUTO_ERROR struct error *error = open_source(&top) ?: watch(&top);
    const bool has_ended_by_itself = top.follower && follower_has_ended(top.follower);
    if (top.recorder.pid)
        stop_recorder(&top);
    VECTOR_EACH (path, &top.saved)
        message("saved %s", *path);
    const int status = top.recorder.exit_status;
    const bool has_failed = status == RECORDER_FAILED || (status && !top.snapshot.profile);
    return has_ended_by_itself && has_failed ? explain_recorder_failure(&top) : TAKE(error);
}

const struct view top_view = {
    .name = "top",
    .summary = "the same, live: of a command, -p PID, another target of krecord, or -i -",
    .operands = "[COMMAND...]",
    .weights = ALL_WEIGHTS,
    .opens_inputs = true,
    .options = top_option_specs,
    .options_size = sizeof(struct top_options),
    .option_defaults = &top_defaults,
    .write = run_top,
};
