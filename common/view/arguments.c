#include "common/view/arguments.h"

#include "common/base/text.h"
#include "common/cli/suggest.h"
#include "common/view/measures.h"

#include <unistd.h>

#define AT(member) offsetof(struct arguments, member)
static const struct option_spec general_options[] = {
    {"input", 'i', OPTION_STRINGS, AT(inputs), "FILE",
     "a recording or a directory of them (default krecord.data; - is standard input); several "
     "are merged"},
    {"output", 'o', OPTION_STRING, AT(output), "FILE", "write there, not to standard output"},
    {"format", 0, OPTION_CHOICE, AT(format), "text|json|csv|tsv",
     "default: text, or what the ending of -o says"},
    {"rows", 'n', OPTION_COUNT, AT(rows), "ROWS", "at most so many rows; 0 is all"},
    {"by", 0, OPTION_STRING, AT(by), "KEY", "what a row stands for; the views list their keys"},
    {"weight", 0, OPTION_STRING, AT(query.weight), "MEASURE",
     "weigh stacks by cpu, wait (time off the CPU), lock (waiting for locks), alloc (bytes "
     "allocated), or any other measure that info lists (default: the first)"},
    {"event", 'e', OPTION_STRING, AT(query.event), "EVENT",
     "which of the recorded events to show (default: the first)"},
    {"no-pager", 0, OPTION_FLAG, AT(no_pager), NULL, "never start $PAGER"},
    {0},
};

static const struct option_spec filter_options[] = {
    {"pid", 0, OPTION_NUMBERS, AT(query.pids), "LIST", "only these processes"},
    {"tid", 0, OPTION_NUMBERS, AT(query.tids), "LIST", "only these threads"},
    {"comm", 0, OPTION_STRINGS, AT(query.comms), "NAME",
     "only threads or processes of this name; * is a wildcard; repeatable"},
    {"cpu", 0, OPTION_NUMBERS, AT(query.cpus), "LIST", "only these CPUs, like 0,2-5"},
    {"module", 0, OPTION_STRINGS, AT(query.modules), "NAME",
     "only samples taken in this program or library; repeatable"},
    {"time", 0, OPTION_CUSTOM, AT(query.time), "FROM..TO",
     "only this part of the recording, like 2s..5s, 14:05..14:10:30 or in ISO 8601",
     .parse = time_range_parse},
    {"focus", 0, OPTION_STRING, AT(query.focus), "REGEX",
     "only stacks with a function that matches; shares keep their base"},
    {"ignore", 0, OPTION_STRING, AT(query.ignore), "REGEX",
     "no stacks with a function that matches; shares keep their base"},
    {"idle", 0, OPTION_STRING, AT(query.idle), "REGEX",
     "waits under a function that matches are idle, whatever the evidence"},
    {"contended", 0, OPTION_STRING, AT(query.contended), "REGEX",
     "waits under a function that matches are contention; this wins over --idle"},
    {"no-inline", 0, OPTION_FLAG, AT(query.no_inline), NULL,
     "count inlined code as part of the function that holds it"},
    {0},
};

static const struct option_spec search_options[] = {
    {"symbols", 0, OPTION_STRINGS, AT(profile.symbol_paths), "PATH",
     "a binary, debug file, directory, build-id tree or sysroot that adds names and lines; "
     "repeatable"},
    {"source", 0, OPTION_STRINGS, AT(profile.source_paths), "PATH",
     "a source directory or file; repeatable"},
    {0},
};

typedef VECTOR(struct option_group) group_vector;

static void add_shared_groups(group_vector *groups, struct arguments *values)
{
    vector_push(groups, (struct option_group){"Options", general_options, values});
    vector_push(groups, (struct option_group){"Filters", filter_options, values});
    vector_push(groups, (struct option_group){"Where to look", search_options, values});
}

static const struct view *find_view(const struct tool *tool, const char *name)
{
    for (size_t i = 0; i < tool->view_count; i++)
        if (string_equal(tool->views[i]->name, name))
            return tool->views[i];
    return NULL;
}

static struct error *unknown_view(const struct tool *tool, const char *name)
{
    struct suggestion suggestion = {.word = name};
    for (size_t i = 0; i < tool->view_count; i++)
        suggestion_offer(&suggestion, tool->views[i]->name);
    if (access(name, F_OK) == 0 && strpbrk(name, "./"))
        return error_usage("'%s' is not a view. To read that file, write -i %s", name, name);
    if (suggestion.best)
        return error_usage("'%s' is not a view. Did you mean '%s'?", name, suggestion.best);
    return error_usage("'%s' is not a view. --help lists the views", name);
}

/* Options may come before the view, so a first reading must know those of every view. */
static void add_all_groups(group_vector *groups, const struct tool *tool)
{
    add_shared_groups(groups, NULL);
    for (size_t i = 0; i < tool->view_count; i++)
        vector_push(groups, (struct option_group){.specs = tool->views[i]->options});
}

static bool takes_command(const struct view *view)
{
    return view && view->operands && string_starts_with(view->operands, "[COMMAND");
}

/* The place of the first operand from there on; `count` if there is none, or a fault before it. */
static size_t find_operand(const struct tool *tool, char *const *words, size_t from, size_t count)
{
    AUTO_VECTOR group_vector groups = {0};
    add_all_groups(&groups, tool);
    struct command_line line = {groups.items, groups.count, .stop_at_operand = true};
    error_destroy(options_parse(&line, words + from));
    const size_t place = count - line.operands.count;
    vector_deinit(&line.operands);
    return place;
}

/* A copy, for the caller to free, with "--" before a command: the options after that are its own.
 */
static char **shield_command(const struct tool *tool, char *const *words)
{
    size_t count = 0;
    while (words[count])
        count++;
    char **copy = memcpy(NEW_ARRAY(char *, count + 2), words, count * sizeof(*words));
    const size_t view = find_operand(tool, words, 0, count);
    if (view == count || !takes_command(find_view(tool, words[view])))
        return copy;
    const size_t command = find_operand(tool, words, view + 1, count);
    if (command < count && !string_equal(words[command - 1], "--")) {
        memmove(copy + command + 1, copy + command, (count - command) * sizeof(*words));
        copy[command] = "--";
    }
    return copy;
}

static struct error *choose_view(struct arguments *parsed, const struct tool *tool,
                                 char *const *words)
{
    AUTO_VECTOR group_vector groups = {0};
    add_all_groups(&groups, tool);
    struct command_line line = {.groups = groups.items, .group_count = groups.count};
    struct error *error = options_parse(&line, words);
    parsed->operands = line.operands;
    parsed->help = line.help;
    parsed->version = line.version;
    if (error || !line.operands.count)
        return error;

    const char **operands = parsed->operands.items;
    const struct view *named = find_view(tool, operands[0]);
    if (!named)
        return parsed->view->operands && line.operands.count == 1 ? NULL
                                                                  : unknown_view(tool, operands[0]);
    parsed->view = named;
    parsed->view_named = true;
    memmove(operands, operands + 1, --parsed->operands.count * sizeof(*operands));
    return NULL;
}

static struct error *check_operands(const struct arguments *parsed)
{
    const struct view *view = parsed->view;
    size_t most = 0;
    size_t least = 0;
    for (const char *word = view->operands; word; word = strchr(word + 1, ' ')) {
        most++;
        least += word[*word == ' '] != '[';
    }
    if (parsed->operands.count < least)
        return error_usage("%s needs %s", view->name, view->operands);
    if (parsed->operands.count > most)
        return error_usage("%s does not take '%s'. A recording is named with -i", view->name,
                           parsed->operands.items[most]);
    return NULL;
}

static struct error *check_against_view(const struct arguments *parsed)
{
    const struct view *view = parsed->view;
    uint32_t index = 0;
    if (parsed->by && !view->by)
        return error_usage("%s does not take --by. --help lists the views that do", view->name);
    struct error *error = parsed->by ? parse_choice(parsed->by, view->by, &index) : NULL;
    if (error)
        return error_prefix(error, "%s --by", view->name);
    if (parsed->query.weight && view->weights == NO_WEIGHTS)
        return error_usage("%s does not take --weight. --help lists the views that do", view->name);
    if (!view->build && !view->writes_data && parsed->format != NOT_CHOSEN)
        return error_usage("%s has a format of its own, and does not take --format", view->name);
    if (takes_command(view))
        return NULL;
    if (view->opens_inputs && view->operands && parsed->inputs.count)
        return error_usage("%s does not take -i. Write %s %s", view->name, view->name,
                           view->operands);
    return check_operands(parsed);
}

struct error *arguments_parse(struct arguments *parsed, const struct tool *tool, char *const *given)
{
    AUTO_FREE char **words = shield_command(tool, given);
    *parsed = (struct arguments){
        .tool = tool, .view = tool->views[0], .format = NOT_CHOSEN, .rows = NOT_MEASURED};
    TRY(choose_view(parsed, tool, words));
    if (parsed->help || parsed->version)
        return NULL;

    const struct view *view = parsed->view;
    parsed->view_options = view_default_options(view);
    AUTO_VECTOR group_vector groups = {0};
    add_shared_groups(&groups, parsed);
    vector_push(&groups, (struct option_group){NULL, view->options, parsed->view_options});
    struct command_line line = {groups.items, groups.count, .context = view->name};
    struct error *error = options_parse(&line, words);
    vector_deinit(&line.operands);
    return error ? error : check_against_view(parsed);
}

void arguments_deinit(struct arguments *parsed)
{
    AUTO_VECTOR group_vector groups = {0};
    add_shared_groups(&groups, parsed);
    vector_push(&groups, (struct option_group){NULL, parsed->view->options, parsed->view_options});
    options_release(groups.items, groups.count);
    vector_deinit(&parsed->operands);
    free(parsed->view_options);
}

static void append_weight_keys(const struct view *view, struct buffer *help)
{
    buffer_printf(help, "%26s--weight %s", "", view->weight_keys ?: "cpu|EVENT");
    for (const struct measure *const *measure = other_measures; *measure; measure++)
        if (!view->weight_keys &&
            view->weights >= ((*measure)->quantity->is_time ? ALL_WEIGHTS : AMOUNT_WEIGHTS))
            buffer_printf(help, "|%s", (*measure)->name);
    buffer_append_byte(help, '\n');
}

static void append_view_help(const struct view *view, struct buffer *help)
{
    AUTO_FREE char *form = string_format("%s %s", view->name, view->operands ? view->operands : "");
    buffer_printf(help, "  %-21s %s\n", form, view->summary);
    if (view->by)
        buffer_printf(help, "%26s--by %s\n", "", view->by);
    if (view->weights != NO_WEIGHTS)
        append_weight_keys(view, help);
}

/* Views that share a table of options share its heading too. */
static void append_view_options(const struct view *const *views, size_t count, struct buffer *help)
{
    for (size_t i = 0; i < count; i++) {
        AUTO_BUFFER struct buffer title = {0};
        bool shown = false;
        for (size_t other = 0; other < count; other++) {
            if (views[other]->options != views[i]->options)
                continue;
            shown |= other < i;
            buffer_printf(&title, "%s%s", title.size ? ", " : "Options of ", views[other]->name);
        }
        if (!shown)
            options_append_help(
                help, &(struct option_group){buffer_string(&title), views[i]->options}, 1);
    }
}

void arguments_append_help(const struct arguments *parsed, const struct tool *tool,
                           struct buffer *help)
{
    const struct view *const *views = parsed->view_named ? &parsed->view : tool->views;
    const size_t count = parsed->view_named ? 1 : tool->view_count;
    buffer_append_string(help, tool->usage);
    if (tool->examples && !parsed->view_named)
        buffer_printf(help, "\nMost often:\n%s", tool->examples);
    buffer_append_string(help, "\nViews:\n");
    for (size_t i = 0; i < count; i++)
        append_view_help(views[i], help);
    AUTO_VECTOR group_vector groups = {0};
    add_shared_groups(&groups, NULL);
    options_append_help(help, groups.items, groups.count);
    append_view_options(views, count, help);
}
