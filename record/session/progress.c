/* What is said about the run itself: to the file's readers, and to the user. */
#include "record/session/session_private.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/cli/message.h"
#include "common/cli/units.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Only the first CPU's entry is read: the kernel may take long to write those of all. */
static char *read_cpu_model(const struct machine *machine)
{
    char text[1024] = "";
    AUTO_CLOSE int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
    const char *line = read(fd, text, sizeof(text) - 1) > 0 ? strstr(text, "\nmodel name") : NULL;
    const char *name = line ? strstr(line, ": ") : NULL;
    if (name)
        return string_copy_bytes(name + 2, strcspn(name + 2, "\n"));
    if (machine->core_count && machine->pmus.items[0].cpu.midr)
        return string_format("MIDR %#" PRIx64, machine->pmus.items[0].cpu.midr);
    return string_copy("");
}

bool session_write_header(struct session *session, uint64_t start_unix_ns)
{
    const struct record_options *options = session->options;
    struct utsname system = {0};
    uname(&system);
    AUTO_FREE char *cpu_model = read_cpu_model(&session->sampling.machine);
    const struct header_record header = {
        .recorder = "krecord " KPROF_VERSION,
        .arch = system.machine,
        .host = system.nodename,
        .kernel = system.release,
        .cpu_model = cpu_model,
        .cpu_count = (uint32_t)session->target.online_cpus.count,
        .start_unix_ns = start_unix_ns,
        .target_kind = session->target.kind,
        .target = session->target.description,
        .command = LIST_OF(options->target.command),
        .scope = session->sampling.scope,
        .call_graph = options->call_graph,
        .embed = options->naming.embed,
        .stack_copy_bytes =
            options->call_graph == CALL_GRAPH_DWARF ? session->sampling.stack_bytes : 0,
    };
    return writer_set_first(session->writer, &header_schema, &header);
}

static bool is_talkative(const struct session *session)
{
    return !session->options->quiet && !session->status_hidden;
}

void session_show_status(struct session *session, uint64_t time_ns)
{
    if (!is_talkative(session) || session->segments.archive) /* whose thread has lines to print */
        return;
    const uint64_t lost_count = session->sampling.lost_count;
    const uint64_t seconds = time_ns / NS_PER_S;
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "[%s %" PRIu64 ":%02" PRIu64 ", %s, ",
                  session->delayed  ? "waiting"
                  : session->paused ? "paused"
                                    : "recording",
                  seconds / 60, seconds % 60,
                  format_counted(session->sampling.sample_count, "samples").text);
    if (session->options->repeat_count)
        buffer_printf(&text, "run %" PRIu32 " of %" PRIu64 ", ", session->run.earlier_count + 1,
                      session->options->repeat_count);
    if (lost_count)
        buffer_printf(&text, "%s lost, ", format_count(lost_count).text);
    buffer_printf(&text, "%s]", format_size(writer_written_bytes(session->writer)).text);
    status_line_show(&session->status_line, buffer_string(&text));
}

void session_inform(struct session *session, const char *format, ...)
{
    if (!is_talkative(session))
        return;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = string_vformat(format, arguments);
    va_end(arguments);
    status_line_clear(&session->status_line);
    message("%s", text);
}

static void append_shell_word(struct buffer *text, const char *word)
{
    const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./,:@";
    const char *quote = word[strspn(word, plain)] ? "'" : "";
    buffer_append_string(text, quote);
    for (; *word; word++)
        buffer_append(text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    buffer_append_string(text, quote);
}

static void append_samples(struct buffer *text, const struct sampling *sampling,
                           const struct run_totals *totals)
{
    buffer_printf(text, "%s sample%s of %s%s in %s, %s lost",
                  format_count(totals->sample_count).text, totals->sample_count == 1 ? "" : "s",
                  sampling->specs.items[0].name,
                  sampling->scope == SCOPE_USER ? " (user code)" : "",
                  format_duration(totals->recorded_ns).text,
                  totals->lost_count ? format_count(totals->lost_count).text : "none");
    if (totals->shed_count)
        buffer_printf(text, ", %s with cut stacks to keep up",
                      format_count(totals->shed_count).text);
}

static void append_next_command(struct buffer *text, const char *view, const char *path)
{
    if (string_equal(path, "-"))
        return;
    buffer_printf(text, ". Next: kreport%s", view);
    if (!string_equal(path, DEFAULT_OUTPUT)) {
        buffer_append_string(text, " -i ");
        append_shell_word(text, path);
    }
}

void session_print_last_line(struct session *session, uint64_t time_ns)
{
    if (session->options->quiet)
        return;
    const bool simulated = session->shown_target.forgoes_samples;
    const char *place = session->options->output;
    AUTO_BUFFER struct buffer text = {0};
    const struct run_totals totals = run_add_up(session, time_ns);
    if (session->run.earlier_count)
        buffer_printf(&text, "%" PRIu32 " runs: ", session->run.earlier_count + 1);
    if (simulated)
        buffer_printf(&text, "simulated for %s", format_duration(totals.recorded_ns).text);
    else
        append_samples(&text, &session->sampling, &totals);
    buffer_printf(&text, "; wrote %s to %s", format_size(totals.written_bytes).text,
                  string_equal(place, "-") ? "standard output" : place);
    append_next_command(&text,
                        simulated                    ? " branches"
                        : session->run.earlier_count ? " stat"
                                                     : "",
                        session->options->output);
    message("%s", buffer_string(&text));
}
