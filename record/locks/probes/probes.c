#include "record/locks/probes/probes.h"

#include "common/base/file.h"
#include "common/base/interner.h"
#include "common/base/text.h"
#include "common/cli/message.h"
#include "common/cli/suggest.h"
#include "common/cli/units.h"
#include "common/locks/functions.h"
#include "record/locks/probes/files.h"
#include "record/locks/probes/probe.h"

#include <sys/stat.h>

/* Each takes descriptors for every thread and CPU, and a noticeable time to remove. */
#define FUNCTION_LIMIT 32

struct probes {
    struct session *session;
    struct selection *selection;
    struct ledger *ledger;
    struct uprobes uprobes;
    struct error *refusal; /* why there can be no probes */

    struct probe functions[FUNCTION_LIMIT];
    size_t function_count, over_limit;
    struct interner seen_files;
    uint32_t seen_modules;
    bool running;
    struct buffer refused, backed_off, untimed, late; /* lists for the notes */
};

struct probes *probes_create(struct session *session, struct selection *selection)
{
    struct probes *probes = NEW(struct probes);
    probes->session = session;
    probes->selection = selection;
    probes->refusal = uprobes_init(&probes->uprobes);
    return probes;
}

void probes_destroy(struct probes *probes)
{
    if (!probes)
        return;
    for (size_t i = 0; i < probes->function_count; i++) {
        probe_close(&probes->functions[i]);
        probe_deinit(&probes->functions[i]);
    }
    uprobes_deinit(&probes->uprobes);
    if (probes->refusal)
        error_destroy(probes->refusal);
    interner_deinit(&probes->seen_files);
    buffer_deinit(&probes->refused);
    buffer_deinit(&probes->backed_off);
    buffer_deinit(&probes->untimed);
    buffer_deinit(&probes->late);
    free(probes);
}

/* Several libraries may each have a function of one name. */
static void list_add(struct buffer *list, const char *name, const char *detail)
{
    AUTO_FREE char *item =
        detail ? string_format(", %s (%s)", name, detail) : string_format(", %s", name);
    AUTO_FREE char *sought = string_format("%s,", item);
    AUTO_FREE char *items = string_format(", %s,", buffer_string(list));
    if (!strstr(items, sought))
        buffer_append_string(list, list->size ? item : item + strlen(", "));
}

static void add_function(struct probes *probes, int fd, const char *file_name,
                         const struct probed_function *match)
{
    if (probes->function_count == FUNCTION_LIMIT || probes->refusal) {
        probes->over_limit++;
        return;
    }
    if (!match->can_probe) {
        list_add(&probes->refused, match->name, "its first instruction takes no probe");
        return;
    }
    struct probe *probe = &probes->functions[probes->function_count++];
    *probe = (struct probe){probes->session, probes->ledger};
    AUTO_ERROR struct error *error = probe_open(probe, &probes->uprobes, fd, match);
    if (error) {
        probe_close(probe);
        list_add(&probes->refused, match->name, error->message);
        return;
    }
    message("probing %s in %s%s", match->name, path_basename(file_name),
            probe->timed ? "" : ": calls only, as its returns cannot be probed safely");
    if (probes->running)
        list_add(&probes->late, match->name, NULL);
}

static void search_file(void *context, const char *path, const char *name)
{
    struct probes *probes = context;
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    const uint64_t identity[] = {status.st_dev, status.st_ino};
    if (interner_find(&probes->seen_files, identity, sizeof(identity)))
        return;
    AUTO_CLOSE int fd = file_open_regular(path);
    if (fd < 0)
        return;
    interner_add(&probes->seen_files, identity, sizeof(identity));
    CLEANUP(elf_file_destroyp) struct elf_file *file = NULL;
    AUTO_ERROR struct error *error = elf_file_open(fd, name, &file);
    if (error)
        return;
    CLEANUP(matches_deinit) match_vector matches = {0};
    matches_find(file, probes->selection, &matches);
    VECTOR_EACH (match, &matches)
        add_function(probes, fd, name, match);
}

static void search_processes(struct probes *probes)
{
    struct tracker *tracker = session_tracker(probes->session);
    if (probes->seen_modules == tracker_module_count(tracker))
        return;
    probes->seen_modules = tracker_module_count(tracker);
    files_of_processes(tracker, search_file, probes);
}

void probes_start(struct probes *probes, struct ledger *ledger, const char *command)
{
    probes->ledger = ledger;
    AUTO_BUFFER struct buffer standard = {0};
    for (size_t id = 0; id < STANDARD_FUNCTION_COUNT; id++)
        if (selection_matches(probes->selection, standard_functions[id].name))
            list_add(&standard, standard_functions[id].name, NULL);
    message("standard lock functions selected: %s",
            standard.size ? buffer_string(&standard) : "none");
    if (command)
        files_of_command(command, search_file, probes);
    else
        search_processes(probes);
    probes->running = true;
}

void probes_tick(struct probes *probes, uint64_t time_ns)
{
    for (struct probe *probe = probes->functions;
         probe < probes->functions + probes->function_count; probe++) {
        if (probe->strays.exceeded && !probe->own.exceeded && probe->timed && probe->exits) {
            probe_stop_timing(probe);
            list_add(&probes->untimed, probe->name, NULL);
        }
        if (!probe->own.exceeded || !probe->entries)
            continue;
        probe_close(probe);
        AUTO_FREE char *when = string_format("after %s", format_duration(time_ns).text);
        list_add(&probes->backed_off, probe->name, when);
        message("stopped probing %s: it is called too often", probe->name);
    }
    search_processes(probes);
}

static void note_unmatched(struct probes *probes)
{
    AUTO_BUFFER struct buffer list = {0};
    VECTOR_EACH (pattern, &probes->selection->patterns) {
        struct suggestion suggestion = {.word = pattern->text};
        for (size_t id = 0; id < STANDARD_FUNCTION_COUNT; id++)
            suggestion_offer(&suggestion, standard_functions[id].name);
        AUTO_FREE char *hint =
            suggestion.best ? string_format("nearest: %s", suggestion.best) : NULL;
        if (!pattern->matched)
            list_add(&list, pattern->text, hint);
    }
    if (list.size)
        session_note(probes->session, "lock-functions-unmatched",
                     "--lock-functions matched nothing for %s: neither the C library nor the "
                     "program has such a function, unless it was inlined or stripped",
                     buffer_string(&list));
}

static void note_unprobed(struct probes *probes)
{
    struct session *session = probes->session;
    if (probes->over_limit && probes->refusal)
        session_note(session, "lock-functions-denied",
                     "%zu of the program's functions matched, but could not be probed: %s",
                     probes->over_limit, probes->refusal->message);
    else if (probes->over_limit)
        session_note(session, "lock-functions-too-many",
                     "only %d functions are probed, and %zu more matched. Narrow --lock-functions",
                     FUNCTION_LIMIT, probes->over_limit);
    if (probes->refused.size)
        session_note(session, "lock-functions-refused", "could not probe %s",
                     buffer_string(&probes->refused));
}

static void note_shortfalls(struct probes *probes)
{
    struct session *session = probes->session;
    AUTO_BUFFER struct buffer unreturned = {0};
    uint64_t lost_hits = 0;
    for (size_t i = 0; i < probes->function_count; i++) {
        const struct probe *probe = &probes->functions[i];
        lost_hits = MAX(lost_hits, probe->lost_hits);
        if (probe->timed && probe->calls > probe->returns && !probe->own.exceeded)
            list_add(&unreturned, probe->name, format_count(probe->calls - probe->returns).text);
    }
    if (probes->backed_off.size)
        session_note(session, "lock-functions-backed-off",
                     "stopped probing %s: more than %s hits a second would distort the program. "
                     "Later calls are not counted",
                     buffer_string(&probes->backed_off), format_count(PROBE_HITS_PER_S).text);
    if (probes->untimed.size)
        session_note(session, "lock-functions-untimed",
                     "calls of %s are counted, but not timed: they return through a function that "
                     "others call too often to probe",
                     buffer_string(&probes->untimed));
    if (probes->late.size)
        session_note(session, "lock-functions-late",
                     "the first calls of %s may be missing, as the code was loaded while recording",
                     buffer_string(&probes->late));
    if (unreturned.size)
        session_note(session, "lock-functions-unreturned",
                     "calls that threw, were cancelled or had not returned have no time: %s",
                     buffer_string(&unreturned));
    if (lost_hits)
        session_note(session, "lock-functions-lost",
                     "the kernel dropped up to %s hits of the probes, so calls are missing",
                     format_count(lost_hits).text);
}

void probes_end_segment(struct probes *probes)
{
    note_unmatched(probes);
    note_unprobed(probes);
    note_shortfalls(probes);
}

void probes_begin_segment(struct probes *probes)
{
    for (size_t i = 0; i < probes->function_count; i++) {
        struct probe *probe = &probes->functions[i];
        open_calls_carry_ids(&probe->open_calls, session_tracker(probes->session));
        probe->calls = probe->returns = probe->lost_hits = 0;
    }
}

void probes_finish(struct probes *probes)
{
    for (size_t i = 0; i < probes->function_count; i++)
        probe_close(&probes->functions[i]);
    probes_end_segment(probes);
}
