#include "record/continuous/options.h"

#include "common/base/subprocess.h"
#include "common/base/text.h"
#include "common/cli/units.h"

#include <sys/stat.h>
#include <unistd.h>

#define SHORTEST_ROTATION_NS (100 * NS_PER_MS)

static struct error *parse_rotation(const char *text, void *member)
{
    TRY(parse_duration(text, member));
    return *(uint64_t *)member < SHORTEST_ROTATION_NS ? error_usage("it must be at least 100ms")
                                                      : NULL;
}

static bool lacks_unit(const char *text)
{
    return !text[strspn(text, "0123456789. ")];
}

/* Units are otherwise read in either case. Here 5m is minutes, and 5M megabytes. */
static struct error *parse_keep(const char *text, void *member)
{
    struct keep_limit *keep = member;
    uint64_t time_ns = 0, size_bytes = 0;
    AUTO_ERROR struct error *no_time = parse_duration(text, &time_ns);
    AUTO_ERROR struct error *no_size = parse_size(text, &size_bytes);
    if (no_time && no_size)
        return error_usage("'%s' is neither a time nor a size. Write it like 30s, 5m, 7d or 500M",
                           text);
    if (lacks_unit(text) && time_ns) /* to logrotate's users, it is a number of files */
        return error_usage(
            "'%s' needs a unit, and is no number of files. Write it like 30s, 7d or 500M", text);
    const bool is_size = no_time || string_ends_with(text, "M");
    if (!(is_size ? size_bytes : time_ns))
        return error_usage("it must be more than 0");
    *(is_size ? &keep->size_bytes : &keep->time_ns) = is_size ? size_bytes : time_ns;
    return NULL;
}

static struct error *parse_threshold(enum trigger_kind kind, const char *text, double *threshold)
{
    if (kind == TRIGGER_CPU)
        return parse_percent(text, threshold);
    uint64_t number = 0;
    TRY((kind == TRIGGER_WAIT ? parse_duration : parse_size)(text, &number));
    if (lacks_unit(text) && number)
        return error_usage("'%s' needs a unit. Write it like 'wait>100ms' or 'rss>2G'", text);
    *threshold = (double)number;
    return NULL;
}

/* Of two of one kind, the lower fires whenever the higher would. */
static struct error *parse_trigger(const char *text, void *member)
{
    static const char *const names[TRIGGER_KIND_COUNT] = {"cpu", "wait", "rss", "exit"};
    for (enum trigger_kind kind = 0; kind < TRIGGER_KIND_COUNT; kind++) {
        if (!string_starts_with(text, names[kind]))
            continue;
        const char *rest = text + strlen(names[kind]);
        rest += strspn(rest, " ");
        if (*rest != (kind == TRIGGER_EXIT ? '\0' : '>'))
            break;
        struct trigger_option trigger = {text}, *known = (struct trigger_option *)member + kind;
        if (kind != TRIGGER_EXIT)
            TRY(parse_threshold(kind, rest + 1 + strspn(rest + 1, " "), &trigger.threshold));
        if (!known->text || trigger.threshold < known->threshold)
            *known = trigger;
        return NULL;
    }
    return error_usage("'%s' is not a trigger. Write it like 'cpu>80%%', 'wait>100ms', 'rss>2G' or "
                       "exit, in quotes so that the shell leaves the > alone",
                       text);
}

#define AT(member) offsetof(struct continuous_options, member)

const struct option_spec continuous_option_specs[] = {
    {"rotate", 0, OPTION_CUSTOM, AT(rotate_ns), "TIME",
     "finish a file this often, in the directory that -o names; with -o -, a part of the stream",
     .parse = parse_rotation},
    {"keep", 0, OPTION_CUSTOM, AT(keep), "TIME|SIZE",
     "with --rotate, delete older files; alone, hold this much in memory and write it at a "
     "trigger and at the end (5m is a time, 5M a size; both may be given)",
     .parse = parse_keep},
    {"trigger", 0, OPTION_CUSTOM, AT(triggers), "WHEN",
     "finish a file at 'cpu>80%', 'wait>100ms', 'rss>2G' or exit, as at SIGUSR1; repeatable",
     .parse = parse_trigger},
    {"on-file", 0, OPTION_STRING, AT(on_file), "PROGRAM",
     "run it, without a shell, with the path of each finished file"},
    {0},
};

static struct error *check_program(const char *program)
{
    AUTO_FREE char *path = strchr(program, '/') ? string_copy(program) : program_find(program);
    struct stat status;
    if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
        return NULL;
    return error_usage("--on-file: '%s' is no program that can be run. It gets no shell, so put "
                       "its arguments into a script",
                       program);
}

struct error *continuous_options_validate(const struct continuous_options *options,
                                          const char *output)
{
    for (size_t kind = 0; kind < TRIGGER_KIND_COUNT; kind++)
        if (options->triggers[kind].text && !is_continuous(options))
            return error_usage(
                "--trigger writes what was held. Say how much to hold, like --keep 30s");
    if (string_equal(output, "-") && options->on_file)
        return error_usage("--on-file needs files, not standard output. Name a place with -o");
    if (string_equal(output, "-") && options->rotate_ns &&
        (options->keep.time_ns || options->keep.size_bytes))
        return error_usage("with --rotate, --keep deletes files, and standard output has none. "
                           "Leave one of them out, or name a place with -o");
    return options->on_file ? check_program(options->on_file) : NULL;
}
