#include "report/advice/phrases.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/render/short_name.h"
#include "common/view/command.h"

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
    return say(advice, "%s of %s of CPU time (%.0f%%, %s)", format_duration(cost.weight).text,
               say_time(advice, (double)cpu->base.weight / share), cost_pct(cpu, cost) * share,
               format_counted(cost.samples, "samples").text);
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

static struct pointer point(struct advice *advice, const char *view, const char *start,
                            const char *value)
{
    AUTO_BUFFER struct buffer command = {0};
    buffer_append_string(&command, start);
    command_append_option(&command, "", value);
    command_append_inputs(&command, advice->evidence.profile, false);
    command_append_filters(&command, advice->evidence.query);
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
