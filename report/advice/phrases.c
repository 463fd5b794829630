#include "report/advice/phrases.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/render/escape.h"
#include "common/render/short_name.h"

#include <inttypes.h>

#define NAME_WIDTH 48
#define LEADING_PCT 20

const char *say_time(struct advice *advice, double duration_ns)
{
    return arena_string(advice->arena, format_duration(whole_count(duration_ns)).text);
}

const char *say_count(struct advice *advice, double count)
{
    return arena_string(advice->arena, format_count(whole_count(count)).text);
}

const char *say_function(struct advice *advice, uint32_t function)
{
    AUTO_BUFFER struct buffer name = {0};
    short_name_append(&name, advice->evidence.profile->functions.items[function].name, NAME_WIDTH);
    return arena_string(advice->arena, buffer_string(&name));
}

const char *say_site(struct advice *advice, struct site site)
{
    const char *path = advice->evidence.profile->files.items[site.file].path;
    const char *name = say_function(advice, site.function);
    if (!path || !site.line)
        return name;
    return say(advice, "%s (%s:%" PRIu32 ")", name, path_basename(path), site.line);
}

const char *say_cost(struct advice *advice, struct cost cost)
{
    const struct stack_costs *cpu = &advice->evidence.charges.sampled;
    const double share = advice->evidence.sampled_share;
    return say(advice, "%s of %s of CPU time (%.0f%%, %s samples)",
               format_duration(cost.weight).text,
               say_time(advice, (double)cpu->base.weight / share), cost_pct(cpu, cost) * share,
               format_count(cost.samples).text);
}

const char *say_source(struct advice *advice, const struct activity_source *source)
{
    if (source->site.function < FUNCTION_FIRST_REAL)
        return "Its callers were not recorded";
    return say(advice, "%.0f%% of that comes from %s", source->site_pct,
               say_site(advice, source->site));
}

const char *say_mostly(struct advice *advice, const struct activity_source *source)
{
    if (source->site.function < FUNCTION_FIRST_REAL || source->site_pct < LEADING_PCT)
        return "";
    return say(advice, ", led by %s", say_site(advice, source->site));
}

static void append_option(struct buffer *command, const char *option, const char *value)
{
    if (!value)
        return;
    buffer_printf(command, " %s%s", option, *option ? " " : "");
    escape_shell(command, value);
}

static void append_numbers(struct buffer *command, const char *option, const u32_vector *numbers)
{
    for (size_t i = 0; i < numbers->count; i++)
        buffer_printf(command, "%s%" PRIu32, i ? "," : option, numbers->items[i]);
}

static void append_filters(struct buffer *command, const struct query *query)
{
    const struct query_options *options = query->options;
    append_numbers(command, " --pid ", &options->pids);
    append_numbers(command, " --tid ", &options->tids);
    append_numbers(command, " --cpu ", &options->cpus);
    VECTOR_EACH (name, &options->comms)
        append_option(command, "--comm", *name);
    VECTOR_EACH (name, &options->modules)
        append_option(command, "--module", *name);
    append_option(command, "--focus", options->focus);
    append_option(command, "--ignore", options->ignore);
    append_option(command, "--idle", options->idle);
    append_option(command, "--contended", options->contended);
    const struct time_window window = query->window;
    if (time_range_is_on_clock(&options->time))
        append_option(command, "--time", options->time.text);
    else if (window.to_ns != UINT64_MAX)
        buffer_printf(command, " --time %.9gs..%.9gs", (double)window.from_ns / (double)NS_PER_S,
                      (double)window.to_ns / (double)NS_PER_S);
    else if (window.from_ns)
        buffer_printf(command, " --time %.9gs..", (double)window.from_ns / (double)NS_PER_S);
    VECTOR_EACH (path, &query->profile->options->symbol_paths)
        append_option(command, "--symbols", *path);
}

static struct pointer point(struct advice *advice, const char *view, const char *start,
                            const char *value)
{
    const struct profile *profile = advice->evidence.profile;
    AUTO_BUFFER struct buffer command = {0};
    buffer_append_string(&command, start);
    append_option(&command, "", value);
    VECTOR_EACH (input, &profile->inputs)
        if ((!input->index || input->axis != input[-1].axis) &&
            (profile->axis_count > 1 || !string_equal(input->argument, "krecord.data")))
            append_option(&command, "-i", input->argument);
    append_filters(&command, advice->evidence.query);
    return (struct pointer){view, arena_string(advice->arena, buffer_string(&command))};
}

struct pointer point_to_view(struct advice *advice, const char *view, const char *option,
                             const char *value)
{
    const char *start = say(advice, "kreport %s%s%s", view, option ? " " : "", option ?: "");
    return point(advice, view, start, value);
}

struct pointer point_to_callers(struct advice *advice, uint32_t function)
{
    const char *name = advice->evidence.profile->functions.items[function].name;
    return point_to_view(advice, "tree", "--callers",
                         function >= FUNCTION_FIRST_REAL ? name : NULL);
}

struct pointer point_to_code(struct advice *advice, uint32_t function)
{
    const struct profile *profile = advice->evidence.profile;
    const char *name = profile->functions.items[function].name;
    AUTO_VECTOR match_vector matches = {0};
    AUTO_BUFFER struct buffer selector = {0};
    AUTO_ERROR struct error *error = function_search(&advice->evidence.charges, name, &matches);
    for (size_t i = 0; !error && i < matches.count; i++)
        if (matches.items[i].function == function)
            function_selector_append(&selector, profile, name, &matches, i);
    return point(advice, "annotate", "kannotate", selector.size ? buffer_string(&selector) : name);
}

struct site site_of_function(const struct profile *profile, uint32_t function)
{
    const struct function *found = &profile->functions.items[function];
    return (struct site){function, found->file, found->line};
}
