#include "report/tui/top_options.h"

#include "common/base/text.h"

#include <inttypes.h>

#define SHORTEST_WINDOW_NS (500 * NS_PER_MS)
#define LONGEST_WINDOW_NS (600 * NS_PER_S)
#define SHORTEST_SEGMENT_NS (2 * NS_PER_S)
#define LONGEST_SEGMENT_NS (30 * NS_PER_S)
#define BARE "default" /* stands for an option without its value */

#define AT(member) offsetof(struct top_options, member)
/* All but the first are handed on. */
const struct option_spec top_option_specs[] = {
    {"window", 0, OPTION_DURATION, AT(window_ns), "TIME", "show the last so much (default 5s)"},
    {"pid", 'p', OPTION_STRINGS, AT(pids), "PID[,PID...]",
     "watch these processes; this and all below are as for krecord"},
    {"name", 0, OPTION_STRINGS, AT(names), "REGEX", "or those whose names match"},
    {"children", 0, OPTION_FLAG, AT(children), NULL, "and their present descendants"},
    {"cgroup", 0, OPTION_STRING, AT(cgroup), "PATH", "or a cgroup"},
    {"all-cpus", 'a', OPTION_FLAG, AT(all_cpus), NULL, "or the whole system"},
    {"cpu", 'C', OPTION_STRING, AT(cpus), "CPUS", "with -a or --cgroup: only these"},
    {"locks", 0, OPTION_STRING, AT(locks), "trace|exact", "locks and waits too", .implied = BARE},
    {"heap", 0, OPTION_STRING, AT(heap), "sample|exact", "allocations too", .implied = BARE},
    {"io", 0, OPTION_FLAG, AT(io), NULL, "reads, writes and dropped packets too"},
    {"frequency", 'F', OPTION_STRING, AT(frequency), "HZ", "samples in a second of CPU time"},
    {"duration", 'd', OPTION_STRING, AT(duration), "TIME", "stop recording after this long"},
    {"call-graph", 0, OPTION_STRING, AT(call_graph), "dwarf|fp|none", "how to find callers"},
    {"embed", 0, OPTION_STRING, AT(embed), "names|lines|code|all",
     "what a saved file holds (default names, which costs least)"},
    {0},
};

const struct top_options top_defaults = {.window_ns = 5 * NS_PER_S};

static void append_chosen(const struct top_options *options, string_vector *arguments,
                          struct arena *arena)
{
    for (const struct option_spec *spec = top_option_specs + 1; spec->name; spec++) {
        const void *member = (const char *)options + spec->offset;
        const char *text = spec->kind == OPTION_STRING ? *(const char *const *)member : NULL;
        if (spec->kind == OPTION_STRINGS)
            VECTOR_EACH (value, (const string_vector *)member)
                vector_push(arguments, arena_format(arena, "--%s=%s", spec->name, *value));
        else if (spec->kind == OPTION_FLAG ? *(const bool *)member : text && text == spec->implied)
            vector_push(arguments, arena_format(arena, "--%s", spec->name));
        else if (text)
            vector_push(arguments, arena_format(arena, "--%s=%s", spec->name, text));
    }
}

static bool has_named_target(const struct view_request *request)
{
    const struct top_options *options = request->options;
    return request->operands.count || options->pids.count || options->names.count ||
           options->cgroup || options->all_cpus;
}

struct error *top_options_check(const struct view_request *request)
{
    const struct top_options *options = request->options;
    CLEANUP(arena_deinit) struct arena arena = {0};
    AUTO_VECTOR string_vector chosen = {0};
    append_chosen(options, &chosen, &arena);
    if (options->window_ns < SHORTEST_WINDOW_NS || options->window_ns > LONGEST_WINDOW_NS)
        return error_usage("--window must be from 500ms to 10m");
    if (request->query_options->time.text)
        return error_usage("top shows the last seconds, and does not take --time. --window says "
                           "how many");
    if (request->inputs.count > 1)
        return error_usage("top follows one stream. Give -i once, or browse several with tui");
    if (request->inputs.count && (chosen.count || request->operands.count))
        return error_usage("with -i, top runs no krecord. Give '%s' to the one that writes the "
                           "stream, or leave -i out",
                           chosen.count ? chosen.items[0] : request->operands.items[0]);
    if (!request->inputs.count && !has_named_target(request) && !request->query_options->pids.count)
        return error_usage("nothing to watch. Give a command, -p PID, --name REGEX, --cgroup PATH "
                           "or -a; or a stream, with -i -");
    return NULL;
}

/* Spelled out, --pid is the filter. Without another target, it is that too. */
void top_append_arguments(const struct view_request *request, string_vector *arguments,
                          struct arena *arena)
{
    const struct top_options *options = request->options;
    const uint64_t segment_ns =
        MIN(MAX(options->window_ns, SHORTEST_SEGMENT_NS), LONGEST_SEGMENT_NS);
    vector_push(arguments, "--quiet");
    vector_push(arguments, "--output=-");
    vector_push(arguments, "--embed=names");
    vector_push(arguments, arena_format(arena, "--rotate=%" PRIu64 "ms", segment_ns / NS_PER_MS));
    append_chosen(options, arguments, arena);
    if (request->query_options->event)
        vector_push(arguments, arena_format(arena, "--event=%s", request->query_options->event));
    if (!has_named_target(request))
        VECTOR_EACH (pid, &request->query_options->pids)
            vector_push(arguments, arena_format(arena, "--pid=%u", *pid));
    vector_push(arguments, "--");
    VECTOR_EACH (word, &request->operands)
        vector_push(arguments, *word);
}
