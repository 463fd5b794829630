#include "common/view/caption.h"

#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/profile/trust.h"
#include "common/query/filter.h"
#include "common/query/stitched.h"
#include "common/render/escape.h"
#include "common/view/runs.h"

#include <time.h>

const char *input_caption(struct arena *arena, const struct input *input)
{
    const struct header_record *header = input->header;
    AUTO_BUFFER struct buffer text = {0};
    VECTOR_EACH (word, &header->command) {
        buffer_append_repeated(&text, " ", text.size > 0);
        escape_shell(&text, *word);
    }
    return arena_string(arena, text.size         ? buffer_string(&text)
                               : *header->target ? header->target
                                                 : input->name);
}

const char *start_caption(struct arena *arena, const struct input *input)
{
    const time_t seconds = (time_t)(input->header->start_unix_ns / NS_PER_S);
    struct tm parts;
    char text[32];
    if (!seconds || !gmtime_r(&seconds, &parts) || !strftime(text, sizeof(text), "%FT%TZ", &parts))
        return NULL;
    return arena_string(arena, text);
}

const char *profile_caption(struct arena *arena, const struct profile *profile)
{
    if (profile->inputs.count == 1)
        return input_caption(arena, &profile->inputs.items[0]);
    VECTOR_EACH (input, &profile->inputs)
        if (input->axis || input->first_of_source)
            return arena_format(arena, "%zu recordings", profile->inputs.count);
    const struct header_record *header = profile->inputs.items->header;
    const bool has_target = header->command.count || *header->target;
    return arena_format(
        arena, "%s, in %zu %s",
        has_target ? input_caption(arena, profile->inputs.items) : profile_name(profile),
        profile->inputs.count, profile_repeat_count(profile) ? "runs" : "recordings");
}

const char *unsampled_caption(struct arena *arena, const struct profile *profile,
                              const struct measure *measure)
{
    const struct sampled_part part = profile_sampled_part(profile);
    if (!part.name || !measure->is_cpu_time)
        return NULL;
    return arena_format(arena, "shares are of %s alone, without the %.0f%% of CPU time in %s",
                        part.name, part.rest_pct, part.rest);
}

const char *costs_caption(struct arena *arena, const struct query *query,
                          const struct stack_costs *costs)
{
    const struct measure *measure = costs->measure;
    const char *event = query->profile->events.items[measure->event].name;
    AUTO_BUFFER struct buffer text = {0};
    if (measure_is_stated(measure))
        buffer_printf(&text, "%s %s%s", measure_format(measure, costs->base.weight).text,
                      measure->phrase, measure->is_counted ? " in " : "");
    if (measure->is_counted)
        buffer_printf(&text, "%s", format_counted(costs->base.samples, measure->items).text);
    if (measure->is_counted && !measure->is_amount && !string_equal(event, measure->items))
        buffer_printf(&text, " of %s", event);
    if (filter_narrows(query))
        buffer_append_string(&text, ", after the filters");
    if (costs->shown.samples != costs->base.samples)
        buffer_printf(&text, "; --focus and --ignore leave %.1f%%", cost_pct(costs, costs->shown));
    const char *unsampled = unsampled_caption(arena, query->profile, measure);
    if (unsampled)
        buffer_printf(&text, "; %s", unsampled);
    const char *stitched = stitched_caption(arena, query, measure);
    if (stitched)
        buffer_printf(&text, "; %s", stitched);
    return arena_string(arena, buffer_string(&text));
}
