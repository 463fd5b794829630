#include "record/load_test/load_test.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/cli/message.h"
#include "common/cli/units.h"
#include "common/format/writer.h"
#include "record/load_test/bench.h"
#include "record/output/output_file.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/utsname.h>
#include <unistd.h>

#define DEFAULT_TIME_NS (10 * NS_PER_S)
#define SHORTEST_TIME_NS NS_PER_S
#define LONGEST_TIME_NS (600 * NS_PER_S)

static const struct subject_kind {
    const char *prefix;
    const char *program; /* and its package */
    struct error *(*plan)(struct arena *arena, const char *text, struct load_subject *subject);
    struct error *(*test)(struct bench *bench, const struct load_subject *subject);
} kinds[] = {{"disk=", "fio", disk_plan, disk_test}, {"net=", "iperf3", link_plan, link_test}};

struct planned_test {
    const struct subject_kind *kind;
    struct load_subject subject;
};

struct load_run {
    const struct record_options *options;
    struct bench bench;
    VECTOR(struct planned_test) tests;
    struct output_file output;
    uint64_t start_unix_ns, start_ns;
};

static void load_run_deinit(struct load_run *run)
{
    error_destroy(output_file_close(&run->output));
    close_variable(&run->bench.signal_fd);
    vector_deinit(&run->bench.results);
    vector_deinit(&run->bench.notes);
    arena_deinit(&run->bench.arena);
    vector_deinit(&run->tests);
}

static struct error *check_options(const struct record_options *options)
{
    const struct target_options *target = &options->target;
    if (target->command.count || target->pids.count || target->name_patterns.count ||
        target->cgroup || target->all_cpus)
        return error_usage("--load-test records no program. Record that in a run of its own, and "
                           "give both files to 'kreport capacity'");
    if (options->delay_ns || options->start_unix_ns || options->paused || options->repeat_count ||
        is_continuous(&options->continuous))
        return error_usage("--load-test runs once, and at once. Give it only -o, -d and -q");
    if (options->duration_ns &&
        (options->duration_ns < SHORTEST_TIME_NS || options->duration_ns > LONGEST_TIME_NS))
        return error_usage("a load test takes from 1 s to 10 min. Change -d");
    return NULL;
}

static struct error *plan_test(struct load_run *run, const char *text)
{
    for (const struct subject_kind *kind = kinds; kind < kinds + ARRAY_COUNT(kinds); kind++) {
        if (!string_starts_with(text, kind->prefix))
            continue;
        struct load_subject subject = {.time_ns = run->options->duration_ns ?: DEFAULT_TIME_NS};
        TRY(kind->plan(&run->bench.arena, text + strlen(kind->prefix), &subject));
        AUTO_FREE char *program = program_find(kind->program);
        if (!program)
            return error_failed("--load-test %s needs the program %s. Install the package %s", text,
                                kind->program, kind->program);
        vector_push(&run->tests, (struct planned_test){kind, subject});
        return NULL;
    }
    return error_usage("'%s' is no load test. Write disk=DIR or net=HOST[:PORT]", text);
}

/* A file is only tried here, and made at the end, so that not even SIGKILL leaves one behind. */
static struct error *try_output(struct load_run *run)
{
    TRY(output_file_open(&run->output, run->options->output));
    if (run->output.directory_fd < 0)
        return NULL;
    output_file_withdraw(&run->output);
    return output_file_close(&run->output);
}

/* The programs inherit the mask, so that only we decide when they end. */
static struct error *catch_signals(struct bench *bench)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < ARRAY_COUNT(endings); i++)
        sigaddset(&signals, endings[i]);
    bench->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return bench->signal_fd < 0 ? error_system(errno, "cannot catch signals") : NULL;
}

static struct error *run_tests(struct load_run *run)
{
    run->start_unix_ns = clock_read_ns(CLOCK_REALTIME);
    run->start_ns = monotonic_ns();
    VECTOR_EACH (test, &run->tests) {
        const struct load_subject *subject = &test->subject;
        if (!run->bench.quiet)
            message("testing %s with %s for about %s", subject->name, test->kind->program,
                    format_duration(subject->time_ns).text);
        struct error *error = test->kind->test(&run->bench, subject);
        if (error)
            return error_prefix(error, "cannot test %s", subject->name);
    }
    return NULL;
}

static void write_header(struct load_run *run, struct writer *writer)
{
    struct utsname system = {0};
    uname(&system);
    AUTO_BUFFER struct buffer target = {0};
    VECTOR_EACH (test, &run->tests)
        buffer_printf(&target, "%s %s", target.size ? "," : "a load test of", test->subject.name);
    const struct header_record header = {
        .recorder = "krecord " KPROF_VERSION,
        .arch = system.machine,
        .host = system.nodename,
        .kernel = system.release,
        .cpu_count = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN),
        .start_unix_ns = run->start_unix_ns,
        .target_kind = TARGET_SYSTEM,
        .target = buffer_string(&target),
    };
    writer_set_first(writer, &header_schema, &header);
}

static struct error *write_file(struct load_run *run, enum end_reason reason)
{
    if (run->output.fd < 0)
        TRY(output_file_open(&run->output, run->options->output));
    TRY(output_file_commit(&run->output));
    CLEANUP(writer_destroyp)
    struct writer *writer = writer_create(run->output.fd, run->output.description);
    write_header(run, writer);
    VECTOR_EACH (note, &run->bench.notes)
        writer_add(writer, &note_schema, note);
    VECTOR_EACH (result, &run->bench.results)
        writer_add(writer, &load_test_schema, result);
    writer_add(writer, &status_schema,
               &(struct status_record){.time_ns = monotonic_ns() - run->start_ns,
                                       .cpu_time_ns = NOT_MEASURED,
                                       .user_time_ns = NOT_MEASURED,
                                       .recorder_cpu_ns = NOT_MEASURED});
    writer_add(writer, &end_schema, &(struct end_record){reason, NOT_MEASURED});
    TRY(writer_flush(writer));
    if (!run->bench.quiet)
        message("wrote %s. 'kreport capacity' shows it", run->output.description);
    return output_file_close(&run->output);
}

struct error *load_test_run(const struct record_options *options)
{
    CLEANUP(load_run_deinit)
    struct load_run run = {options, {-1, options->quiet}, .output = OUTPUT_FILE_CLOSED};
    TRY(check_options(options));
    VECTOR_EACH (text, &options->load_tests)
        TRY(plan_test(&run, *text));
    TRY(try_output(&run));
    AUTO_ERROR struct error *error = catch_signals(&run.bench) ?: run_tests(&run);
    const bool is_interrupted = error && error->system_code == ECANCELED;
    if (!run.bench.results.count)
        return is_interrupted ? error_failed("interrupted before the first result") : TAKE(error);
    if (error)
        bench_note(&run.bench, "load-test-cut", "the load test %s, and lacks some results",
                   is_interrupted ? "was interrupted" : "failed");
    TRY(write_file(&run, is_interrupted ? END_SIGNAL : error ? END_ERROR : END_TARGET_EXITED));
    return is_interrupted ? NULL : TAKE(error);
}
