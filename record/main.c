/* krecord: records a program, running processes, a cgroup or the whole system into one file. */
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/cli/message.h"
#include "record/io/collector.h"
#include "record/load_test/load_test.h"
#include "record/python/collector.h"
#include "record/self_test/self_test.h"
#include "record/self_test/workloads.h"
#include "record/session/check.h"
#include "record/session/event_list.h"
#include "record/session/recording.h"

#include <stdio.h>
#include <unistd.h>

extern const struct collector counters_collector, locks_collector, system_collector,
    regions_collector, java_collector, heap_collector, drops_collector;
extern const struct collector data_collector;

static const struct collector *const all_collectors[] = {
    &counters_collector, /* first, as it may forgo samples */
    &java_collector,     /* before those that take stacks as they start */
    &python_collector,   /* likewise */
    &locks_collector,
    &heap_collector,
    &io_collector,
    &drops_collector,
    &system_collector,
    &regions_collector,
    /* After the heap, whose blocks it looks up. */
    &data_collector,
};

typedef VECTOR(struct option_group) group_vector;

/*
 * Two things act on the whole process: malloc() is wrapped, so that a library's failed allocation
 * ends here too (common/base/library_memory.c); and SIGBUS is handled once a large debug section is
 * mapped (common/base/lost_pages.h).
 */
void out_of_memory(size_t wanted_bytes)
{
    message_out_of_memory(wanted_bytes);
    _exit(EXIT_RECORDER_FAILED);
}

#ifdef KPROF_STATIC
/*
 * `make static` sends dlopen() here. libtraceevent and libdw use it for optional plug-ins, and in a
 * static program it would load a second C library, perhaps of another version.
 */
void *__wrap_dlopen(const char *path, int flags);
void *__wrap_dlopen(UNUSED const char *path, UNUSED int flags)
{
    return NULL;
}
#endif

static void print_help(const group_vector *groups)
{
    AUTO_BUFFER struct buffer help = {0};
    buffer_append_string(
        &help, "Usage: krecord [OPTIONS] [--] COMMAND [ARG...]\n"
               "       krecord [OPTIONS] -p PID[,PID...] | --name REGEX | --cgroup PATH | -a\n"
               "       krecord [-o FILE] [-d TIME] --load-test disk=DIR | net=HOST[:PORT]\n"
               "\n"
               "Records where a program spends its time, into one file that kreport and kannotate\n"
               "read on any machine. Ctrl-C finishes the file.\n"
               "\n"
               "Most often:\n"
               "  krecord ./program       CPU time, with whole stacks; then run kreport\n"
               "  krecord -p 812 -d 30    a running process, for 30 seconds\n"
               "  krecord --locks ...     also locks and waits: why it stalls\n"
               "  krecord --heap ...      also allocations: why it grows\n"
               "  krecord --io ...        also reads, writes, disks and lost packets\n"
               "  krecord -o FILE ...     in place of krecord.data\n"
               "  krecord --check         what this machine and user can record\n");
    options_append_help(&help, groups->items, groups->count);
    buffer_append_string(
        &help, "\n"
               "TIME is like 30 (seconds), 1.5s, 710us or 5m; SIZE is like 64K or 1G.\n"
               "The exit status is the command's; 0 if krecord ended the recording itself; 126 or\n"
               "127 if the command cannot be run; and 125 if krecord failed.\n");
    fputs(buffer_string(&help), stdout);
}

static struct error *run(char **arguments, const group_vector *groups,
                         struct record_options *options, collector_list *collectors, int *status)
{
    struct command_line line = {groups->items, groups->count, .stop_at_operand = true};
    struct error *error = options_parse(&line, arguments);
    options->target.command = line.operands;
    if (error)
        return error;
    if (line.help) {
        print_help(groups);
    } else if (line.version) {
        puts("krecord " KPROF_VERSION);
    } else if (options->check) {
        check_print(collectors);
    } else if (options->listed_events) {
        if (line.operands.count)
            return error_usage("the pattern goes after an equals sign: --list-events=REGEX");
        return event_list_print(options->listed_events);
    } else if (options->self_test) {
        if (line.operands.count)
            return error_usage("--self-test takes no command. A part goes like --self-test=locks");
        return self_test_run(options->self_test, status);
    } else if (options->load_tests.count) {
        return load_test_run(options);
    } else {
        TRY(record_options_validate(options));
        *status = recording_run(options, collectors);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc == 3 && string_equal(argv[1], WORKLOAD_ARGUMENT))
        return workload_run(argv[2]) ? 0 : EXIT_RECORDER_FAILED;

    struct record_options options;
    collector_list collectors = {0};
    AUTO_VECTOR group_vector groups = {0};
    vector_resize(&groups, RECORD_OPTION_GROUP_COUNT);
    record_options_init(&options, groups.items);
    collectors_init(&collectors, all_collectors, ARRAY_COUNT(all_collectors));
    VECTOR_EACH (slot, &collectors)
        vector_push(&groups, collector_option_group(slot));

    int status = 0;
    AUTO_ERROR struct error *error =
        run(argv + (argc > 0), &groups, &options, &collectors, &status);
    if (error)
        message("%s", error->message);

    vector_deinit(&options.target.command);
    options_release(groups.items, groups.count);
    collectors_deinit(&collectors);
    return error ? EXIT_RECORDER_FAILED : status;
}
