#include "record/session/options.h"

#include "common/base/text.h"
#include "common/cli/units.h"

#define AT(member) offsetof(struct record_options, member)

struct error *parse_time_of_day(const char *text, time_t now, time_t *when)
{
    static const char *const formats[] = {"%H:%M",       "%H:%M:%S",    "%Y-%m-%d %H:%M",
                                          "%Y-%m-%d %T", "%Y-%m-%dT%R", "%Y-%m-%dT%T"};
    for (size_t i = 0; i < ARRAY_COUNT(formats); i++) {
        struct tm today;
        localtime_r(&now, &today);
        today.tm_sec = 0;
        today.tm_isdst = -1;
        const char *end = strptime(text, formats[i], &today);
        if (!end || *end)
            continue;
        struct tm tomorrow = today;
        tomorrow.tm_mday++;
        *when = mktime(&today);
        if (*when < now && formats[i][1] == 'Y')
            return error_usage("%s has passed", text);
        if (*when < now)
            *when = mktime(&tomorrow);
        return NULL;
    }
    return error_usage("'%s' is not a time of day. Write it like 03:00, 15:30:10 or "
                       "'2030-01-31 03:00'",
                       text);
}

static struct error *parse_start(const char *text, void *member)
{
    time_t when = 0;
    TRY(parse_time_of_day(text, time(NULL), &when));
    if (__builtin_mul_overflow(when, NS_PER_S, (uint64_t *)member))
        return error_usage("%s is too far ahead", text);
    return NULL;
}

static struct error *require_positive(const void *member)
{
    return *(const uint64_t *)member ? NULL : error_usage("it must be more than 0");
}

static struct error *parse_positive_count(const char *text, void *member)
{
    TRY(parse_count(text, member));
    return require_positive(member);
}

static struct error *parse_positive_duration(const char *text, void *member)
{
    TRY(parse_duration(text, member));
    return require_positive(member);
}

static struct error *parse_positive_size(const char *text, void *member)
{
    TRY(parse_size(text, member));
    return require_positive(member);
}

/* Under these names too, a command's output must be kept out of the recording. */
static struct error *parse_output(const char *text, void *member)
{
    const bool is_standard = string_equal(text, "/dev/stdout") || string_equal(text, "/dev/fd/1") ||
                             string_equal(text, "/proc/self/fd/1");
    *(const char **)member = is_standard ? "-" : text;
    return NULL;
}

static const struct option_spec target_specs[] = {
    {"pid", 'p', OPTION_NUMBERS, AT(target.pids), "PID[,PID...]",
     "attach to running processes, and to the threads and children that they start"},
    {"name", 0, OPTION_STRINGS, AT(target.name_patterns), "REGEX",
     "attach to the processes whose names match; may be combined with -p"},
    {"children", 0, OPTION_FLAG, AT(target.children), NULL,
     "with -p or --name: also the descendants that are already running"},
    {"cgroup", 0, OPTION_STRING, AT(target.cgroup), "PATH",
     "record a cgroup, given by its directory or as in /proc/PID/cgroup"},
    {"all-cpus", 'a', OPTION_FLAG, AT(target.all_cpus), NULL, "record the whole system"},
    {"cpu", 'C', OPTION_NUMBERS, AT(target.cpus), "CPUS",
     "with -a or --cgroup: only these, like 0,2-5"},
    {0},
};

static const struct option_spec time_specs[] = {
    {"duration", 'd', OPTION_CUSTOM, AT(duration_ns), "TIME",
     "stop after this long; a launched command then gets SIGTERM",
     .parse = parse_positive_duration},
    {"delay", 0, OPTION_DURATION, AT(delay_ns), "TIME",
     "wait this long before recording; a launched command runs meanwhile"},
    {"start-at", 0, OPTION_CUSTOM, AT(start_unix_ns), "TIME",
     "wait likewise for a time of day, like 03:00 or 15:30:10", .parse = parse_start},
    {"paused", 0, OPTION_FLAG, AT(paused), NULL,
     "record only between the program's krecord_start() and krecord_stop(), or between one "
     "SIGUSR2 to krecord and the next"},
    {"repeat", 0, OPTION_CUSTOM, AT(repeat_count), "N",
     "run the command N times into one file, for kreport stat and diff; a run that fails is the "
     "last",
     .parse = parse_positive_count},
    {0},
};

static const struct option_spec sampling_specs[] = {
    {"event", 'e', OPTION_STRINGS, AT(events), "EVENT[,EVENT...]",
     "what to sample: an event of --list-events, a raw one, or a tracepoint (default: cycles and "
     "instructions, else cpu-clock)"},
    {"frequency", 'F', OPTION_CUSTOM, AT(frequency_hz), "HZ",
     "samples in a second of CPU time (default 999)", .parse = parse_positive_count},
    {"interval", 0, OPTION_CUSTOM, AT(interval_ns), "TIME", "CPU time between samples, instead",
     .parse = parse_positive_duration},
    {"scope", 0, OPTION_CHOICE, AT(scope), "all|user|kernel",
     "which code to sample (default: all that is permitted)"},
    {"call-graph", 0, OPTION_CHOICE, AT(call_graph), "dwarf|fp|none",
     "how to find callers (default dwarf, which needs no frame pointers)"},
    {"runtimes", 0, OPTION_CHOICE, AT(runtimes), "all|none|unfolded",
     "whether to read Java's and Python's functions (default all); unfolded also keeps the "
     "Python interpreter's own frames"},
    {"stacks", 'g', OPTION_FLAG, AT(wants_stacks), NULL, "accepted; stacks are the default"},
    {0},
};

static const struct option_spec file_specs[] = {
    {"output", 'o', OPTION_CUSTOM, AT(output), "FILE",
     "default " DEFAULT_OUTPUT "; - is standard output; an existing file is kept as FILE.old",
     .parse = parse_output},
    {"max-size", 0, OPTION_CUSTOM, AT(naming.size_limit_bytes), "SIZE",
     "finish the file there, and let a launched command run on (default 1024M)",
     .parse = parse_positive_size},
    {"embed", 0, OPTION_CHOICE, AT(naming.embed), "names|lines|code|all",
     "what to store for reading elsewhere (default code: names, lines and the hot functions' "
     "bytes; all adds every sampled function and its source)"},
    {"code-budget", 0, OPTION_CUSTOM, AT(naming.code_budget_bytes), "SIZE",
     "how much code to store with --embed code", .parse = parse_positive_size},
    {"kernel-code", 0, OPTION_FLAG, AT(naming.kernel_code), NULL,
     "store hot kernel functions too, from /proc/kcore"},
    {"symbols", 0, OPTION_STRINGS, AT(naming.symbol_paths), "DIR",
     "one more place to look for debug files; repeatable"},
    {"source", 0, OPTION_STRINGS, AT(naming.source_paths), "DIR",
     "one more place to look for source files; repeatable"},
    {0},
};

static const struct option_spec general_specs[] = {
    {"check", 0, OPTION_FLAG, AT(check), NULL,
     "list what this machine and user can record, and how to get the rest"},
    {"list-events", 0, OPTION_STRING, AT(listed_events), "REGEX",
     "list the events that -e takes here, or those that match", .implied = "."},
    {"self-test", 0, OPTION_STRING, AT(self_test), "all|samples|locks|formulas|counters",
     "record small workloads whose answers are known, and say what comes out right",
     .implied = "all"},
    {"load-test", 0, OPTION_STRINGS, AT(load_tests), "WHAT",
     "measure what disk=DIR or net=HOST[:PORT] can do, with fio or iperf3, for -d TIME (default "
     "10s); repeatable"},
    {"quiet", 'q', OPTION_FLAG, AT(quiet), NULL, "print only errors and warnings"},
    {0},
};

void record_options_init(struct record_options *options,
                         struct option_group groups[RECORD_OPTION_GROUP_COUNT])
{
    *options =
        (struct record_options){.output = DEFAULT_OUTPUT,
                                .naming = {.embed = EMBED_CODE, .size_limit_bytes = 1024 * MIB},
                                .scope = SCOPE_PERMITTED};
    groups[0] = (struct option_group){"Targets, instead of a command", target_specs, options};
    groups[1] = (struct option_group){"When", time_specs, options};
    groups[2] = (struct option_group){"Sampling", sampling_specs, options};
    groups[3] = (struct option_group){"The file", file_specs, options};
    groups[4] =
        (struct option_group){"For a long time", continuous_option_specs, &options->continuous};
    groups[5] = (struct option_group){"General", general_specs, options};
}

static struct error *validate_repeat(const struct record_options *options)
{
    if (!options->target.command.count)
        return error_usage("--repeat runs a command again. Give one, or leave it out");
    if (is_continuous(&options->continuous))
        return error_usage("--repeat puts all runs into one file. Leave out --rotate and --keep");
    if (options->repeat_count > REPEAT_LIMIT)
        return error_usage("--repeat takes at most %d runs", REPEAT_LIMIT);
    return NULL;
}

struct error *record_options_validate(struct record_options *options)
{
    const bool attaches = options->target.pids.count || options->target.name_patterns.count;
    const int others = attaches + (options->target.cgroup != NULL) + options->target.all_cpus;
    if (options->target.cpus.count && !options->target.all_cpus && !options->target.cgroup)
        return error_usage("-C narrows -a or --cgroup. Add one of them");
    if (options->target.children && !attaches)
        return error_usage(
            "--children widens -p or --name. Other targets have their children anyway");
    if (!others && !options->target.command.count)
        return error_usage("nothing to record. Give a command (krecord -- ./program), -p PID, "
                           "--name REGEX, --cgroup PATH or -a; --help has the rest");
    if (others && options->target.command.count)
        return error_usage("'%s' would be a second target. Give either a command or -p, --name, "
                           "--cgroup or -a; to record those for a while, use -d TIME",
                           options->target.command.items[0]);
    if (others > 1)
        return error_usage("processes, --cgroup and -a are different targets. Give one of them");
    if (options->frequency_hz && options->interval_ns)
        return error_usage("-F and --interval both set the rate. Give one of them");
    if (options->delay_ns && options->start_unix_ns)
        return error_usage("--delay and --start-at both set the start. Give one of them");
    if (options->repeat_count)
        TRY(validate_repeat(options));
    options->naming.is_continuous = is_continuous(&options->continuous);
    return continuous_options_validate(&options->continuous, options->output);
}
