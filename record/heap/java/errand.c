#include "record/heap/java/errand.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/cli/units.h"
#include "record/java/jfr/allocations.h"

#include <unistd.h>

#define ROUND_NS (5 * NS_PER_S)
#define LEASE_S 15
#define FILE_LIMIT_BYTES (512 * MIB)
/* A JVM that stops answering may be exiting, and writes its recording as it does. */
#define EXIT_PATIENCE_NS (3 * NS_PER_S)

enum errand_step {
    STEP_NONE,
    STEP_FIRST_CENSUS,
    STEP_START,
    STEP_STOP,
    STEP_LAST_CENSUS,
};

struct errand {
    struct session *session;
    struct java_wishes wishes; /* what is still to be done */
    struct java_accounts accounts;
    struct jvm_attach attach;
    enum errand_step step; /* whose answer is awaited */
    struct attachment_file settings;
    struct attachment_file files[2]; /* of the recordings, which go by their names; older first */
    struct class_histogram first_census;
    uint64_t started_ns; /* the latest recording */
    uint64_t end_ns;     /* 0 until it is concluded */
    bool started_too_late;
    struct error *failure;
    uint64_t failed_ns;
};

static void note_failure(struct session *session, uint32_t pid, const struct error *error)
{
    session_note(session, "java-heap-missing",
                 "the Java heap of pid %u is not recorded in full: %s", pid, error->message);
}

static uint64_t now_ns(const struct errand *errand)
{
    return session_time_ns(errand->session, monotonic_ns());
}

static struct error *write_settings(struct errand *errand)
{
    TRY(jvm_attach_create_file(&errand->attach, ".jfc", &errand->settings));
    const int code =
        fd_write_all(errand->settings.fd, jfr_allocation_settings, strlen(jfr_allocation_settings));
    return code ? error_system(code, "cannot write to its /tmp") : NULL;
}

struct errand *errand_create(struct java_books *books, struct java_wishes wishes,
                             const struct hotspot *vm, uint32_t pid)
{
    struct errand *errand = NEW(struct errand);
    *errand =
        (struct errand){books->book->session, wishes, .settings.fd = -1, .files = {{-1}, {-1}}};
    java_accounts_init(&errand->accounts, books, pid, now_ns(errand));
    AUTO_ERROR struct error *error = jvm_attach_init(&errand->attach, vm, pid);
    if (!error && wishes.allocations && vm->jdk == OLDEST_JDK && vm_flag(vm, "FastTLABRefill") &&
        !vm_flag(vm, "UseG1GC"))
        session_note(errand->session, "java-heap-partial",
                     "JDK 8 does not report all that code from its first compiler allocates, so "
                     "the figures are too low. Run java with -XX:-FastTLABRefill");
    if (!error)
        return errand;
    note_failure(errand->session, pid, error);
    errand_destroy(errand);
    return NULL;
}

void errand_destroy(struct errand *errand)
{
    if (!errand)
        return;
    jvm_attach_remove_file(&errand->attach, &errand->settings);
    for (size_t i = 0; i < ARRAY_COUNT(errand->files); i++)
        jvm_attach_remove_file(&errand->attach, &errand->files[i]);
    jvm_attach_deinit(&errand->attach);
    java_accounts_deinit(&errand->accounts);
    class_histogram_deinit(&errand->first_census);
    error_destroy(errand->failure);
    free(errand);
}

struct java_accounts *errand_accounts(struct errand *errand)
{
    return &errand->accounts;
}

static struct error *start_recording(struct errand *errand)
{
    struct attachment_file *file = &errand->files[errand->files[0].fd >= 0];
    TRY(write_settings(errand));
    TRY(jvm_attach_create_file(&errand->attach, ".jfr", file));
    jvm_attach_ask(
        &errand->attach,
        "JFR.start name=%s settings=/tmp/%s filename=/tmp/%s duration=%ds dumponexit=true",
        file->name, errand->settings.name, file->name, LEASE_S);
    errand->step = STEP_START;
    return NULL;
}

static struct error *take_next_step(struct errand *errand)
{
    const bool has_counted = errand->first_census.totals.count;
    const bool is_recording = errand->files[0].fd >= 0;
    if (errand->files[1].fd >= 0 || (is_recording && errand->end_ns)) {
        jvm_attach_ask(&errand->attach, "JFR.stop name=%s", errand->files[0].name);
        errand->step = STEP_STOP;
    } else if (errand->wishes.census && (!has_counted || errand->end_ns)) {
        jvm_attach_ask(&errand->attach, "GC.class_histogram");
        errand->step = has_counted ? STEP_LAST_CENSUS : STEP_FIRST_CENSUS;
    } else if (errand->wishes.allocations && !errand->end_ns &&
               (!is_recording || monotonic_ns() - errand->started_ns > ROUND_NS)) {
        return start_recording(errand);
    }
    return NULL;
}

/* Reads the older recording's file, and forgets the recording. */
static struct error *collect(struct errand *errand)
{
    struct attachment_file file = errand->files[0];
    errand->files[0] = errand->files[1];
    errand->files[1].fd = -1;
    AUTO_BUFFER struct buffer contents = {0};
    struct error *error = fd_read_all(file.fd, file.name, FILE_LIMIT_BYTES, &contents);
    jvm_attach_remove_file(&errand->attach, &file);
    if (!error && errand->started_too_late)
        error = error_failed("Flight Recorder was still starting at the end. Record for longer");
    if (!error && !contents.size)
        error = error_failed("it ended without writing its last allocations");
    return error ?: java_accounts_add_allocations(&errand->accounts, buffer_bytes(&contents));
}

static struct error *on_started(struct errand *errand, const char *reply)
{
    jvm_attach_remove_file(&errand->attach, &errand->settings);
    if (!strstr(reply, "Started recording"))
        return error_failed("Flight Recorder did not start: %.*s",
                            (int)MIN(strcspn(reply, "\n"), 200), reply);
    if (!errand->started_ns && errand->end_ns)
        errand->started_too_late = true;
    else if (!errand->started_ns)
        session_note(errand->session, "java-heap-late",
                     "Java's allocations count from about %s on, when Flight Recorder had started",
                     format_duration(now_ns(errand)).text);
    errand->started_ns = monotonic_ns();
    return NULL;
}

static struct error *on_census(struct errand *errand, const char *reply, bool is_last)
{
    CLEANUP(class_histogram_deinit) struct class_histogram last = {0};
    if (!class_histogram_parse(is_last ? &last : &errand->first_census, reply))
        return error_failed("it did not count its objects: %.*s",
                            (int)MIN(strcspn(reply, "\n"), 200), reply);
    if (is_last)
        java_accounts_add_census(&errand->accounts, &errand->first_census, &last, errand->end_ns);
    errand->wishes.census = !is_last;
    return NULL;
}

/* What fails is given up, and the rest goes on. */
static void on_reply(struct errand *errand, const char *reply)
{
    const enum errand_step step = errand->step;
    errand->step = STEP_NONE;
    AUTO_ERROR struct error *error = step == STEP_START ? on_started(errand, reply)
                                     : step == STEP_STOP
                                         ? collect(errand)
                                         : on_census(errand, reply, step == STEP_LAST_CENSUS);
    if (!error)
        return;
    note_failure(errand->session, errand->attach.pid, error);
    if (step == STEP_START) {
        errand->wishes.allocations = false;
        jvm_attach_remove_file(&errand->attach, &errand->files[errand->files[1].fd >= 0]);
    } else if (step != STEP_STOP) {
        errand->wishes.census = false;
    }
}

static struct error *converse(struct errand *errand)
{
    for (;;) {
        if (!errand->step)
            TRY(take_next_step(errand));
        const char *reply = NULL;
        if (errand->step)
            TRY(jvm_attach_poll(&errand->attach, &reply));
        if (!reply)
            return NULL;
        on_reply(errand, reply);
    }
}

static struct error *collect_remains(struct errand *errand)
{
    if (errand->step == STEP_START && errand->files[1].fd >= 0 &&
        lseek(errand->files[1].fd, 0, SEEK_END) == 0)
        jvm_attach_remove_file(&errand->attach, &errand->files[1]);
    if (errand->wishes.allocations && !errand->started_ns)
        return error_failed("it exited before Flight Recorder had started");
    while (errand->files[0].fd >= 0) {
        lseek(errand->files[0].fd, 0, SEEK_SET);
        TRY(collect(errand));
    }
    return errand->wishes.census
               ? error_failed("it exited before its objects could be counted at the end. End the "
                              "recording first, as with -d")
               : NULL;
}

bool errand_advance(struct errand *errand, bool jvm_is_gone)
{
    java_accounts_learn_threads(&errand->accounts);
    if (jvm_is_gone) {
        AUTO_ERROR struct error *error = collect_remains(errand);
        if (error)
            note_failure(errand->session, errand->attach.pid, error);
        return false;
    }
    if (!errand->failure) {
        errand->failure = converse(errand);
        errand->failed_ns = monotonic_ns();
    }
    if (!errand->failure)
        return errand->step || !errand->end_ns;
    if (monotonic_ns() - errand->failed_ns < EXIT_PATIENCE_NS)
        return true;
    note_failure(errand->session, errand->attach.pid, errand->failure);
    return false;
}

void errand_conclude(struct errand *errand, uint64_t time_ns)
{
    errand->end_ns = MAX(time_ns, 1);
}
