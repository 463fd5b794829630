#include "common/view/command.h"

#include "common/base/text.h"
#include "common/render/escape.h"

#include <inttypes.h>

void command_append_option(struct buffer *command, const char *option, const char *value)
{
    if (!value)
        return;
    buffer_printf(command, " %s%s", option, *option ? " " : "");
    escape_shell(command, value);
}

void command_append_numbers(struct buffer *command, const char *option, const u32_vector *numbers)
{
    if (numbers->count)
        buffer_printf(command, " %s", option);
    for (size_t i = 0; i < numbers->count; i++)
        buffer_printf(command, "%c%" PRIu32, i ? ',' : ' ', numbers->items[i]);
}

void command_append_inputs(struct buffer *command, const struct profile *profile, bool always)
{
    VECTOR_EACH (input, &profile->inputs)
        if ((!input->index || input->axis != input[-1].axis) &&
            (always || profile->axis_count > 1 || !string_equal(input->argument, "krecord.data")))
            command_append_option(command, "-i", input->argument);
    VECTOR_EACH (path, &profile->options->symbol_paths)
        command_append_option(command, "--symbols", *path);
}

void command_append_time(struct buffer *command, const struct query *query)
{
    const struct time_window window = query->window;
    if (time_range_is_on_clock(&query->options->time))
        command_append_option(command, "--time", query->options->time.text);
    else if (window.to_ns != UINT64_MAX)
        buffer_printf(command, " --time %.9gs..%.9gs", (double)window.from_ns / (double)NS_PER_S,
                      (double)window.to_ns / (double)NS_PER_S);
    else if (window.from_ns)
        buffer_printf(command, " --time %.9gs..", (double)window.from_ns / (double)NS_PER_S);
}

void command_append_other_filters(struct buffer *command, const struct query_options *options)
{
    command_append_numbers(command, "--cpu", &options->cpus);
    VECTOR_EACH (name, &options->comms)
        command_append_option(command, "--comm", *name);
    VECTOR_EACH (name, &options->modules)
        command_append_option(command, "--module", *name);
    command_append_option(command, "--focus", options->focus);
    command_append_option(command, "--ignore", options->ignore);
    command_append_option(command, "--idle", options->idle);
    command_append_option(command, "--contended", options->contended);
    if (options->no_inline)
        buffer_append_string(command, " --no-inline");
}

void command_append_filters(struct buffer *command, const struct query *query)
{
    command_append_numbers(command, "--pid", &query->options->pids);
    command_append_numbers(command, "--tid", &query->options->tids);
    command_append_other_filters(command, query->options);
    command_append_time(command, query);
}
