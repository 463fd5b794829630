#include "record/load_test/bench.h"

#include "common/base/text.h"
#include "common/cli/message.h"
#include "common/cli/units.h"

#include <stdarg.h>
#include <stdio.h>

/* To start, to connect, and for the last requests to a slow disk. */
#define GRACE_NS (15 * NS_PER_S)
#define LONGEST_COMPLAINT 200

struct error *bench_measure(struct bench *bench, const char *const *arguments, uint64_t time_ns,
                            result_parser *parse, struct load_test_record *result)
{
    CLEANUP(subprocess_deinit)
    struct subprocess tool = {arguments, .timeout_ns = time_ns + GRACE_NS,
                              .stop_fd = &bench->signal_fd};
    TRY(subprocess_run(&tool));
    const char *complaint = buffer_string(&tool.diagnostics);
    if (tool.exit_status && *complaint)
        return error_failed("%s failed: %.*s", arguments[0],
                            (int)MIN(strcspn(complaint, "\n"), LONGEST_COMPLAINT), complaint);
    struct error *error = parse(buffer_string(&tool.output), &bench->arena, result);
    if (!error && tool.exit_status)
        error = error_failed("its exit status is %d", tool.exit_status);
    return error ? error_prefix(error, "%s failed", arguments[0]) : NULL;
}

void bench_keep(struct bench *bench, const struct load_test_record *result)
{
    const double rate = (double)result->bytes / (double)result->duration_ns * (double)NS_PER_S;
    vector_push(&bench->results, *result);
    if (!bench->quiet)
        message("%s, %s: %s a second", result->target, load_test_names[result->test],
                format_size((uint64_t)MIN(rate, 0x1p63)).text);
}

void bench_note(struct bench *bench, const char *code, const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    vector_push(&bench->notes, (struct note_record){code, arena_string(&bench->arena, text)});
    message("warning: %s", text);
}
