#include "common/query/filter.h"

#include "common/base/text.h"
#include "common/cli/suggest.h"
#include "common/cli/units.h"
#include "common/query/windows.h"

#include <fnmatch.h>
#include <regex.h>

/* What the filters make of a function, a frame or a stack. Callees inherit the first two. */
enum mark {
    MARK_FOCUSED = 1,
    MARK_IGNORED = 2,
    MARK_OUTSIDE_MODULES = 4,
};

uint64_t filter_overlap_ns(const struct query *query, const struct input *input, uint64_t from_ns,
                           uint64_t to_ns)
{
    const struct time_window window = input_window(&query->filter, input);
    const uint64_t start_ns = MAX(from_ns, window.from_ns), end_ns = MIN(to_ns, window.to_ns);
    return end_ns > start_ns ? end_ns - start_ns : 0;
}

double filter_share(const struct query *query, const struct input *input, uint64_t from_ns,
                    uint64_t to_ns)
{
    const struct time_window window = input_window(&query->filter, input);
    if (to_ns <= from_ns)
        return from_ns >= window.from_ns && from_ns < window.to_ns;
    return (double)filter_overlap_ns(query, input, from_ns, to_ns) / (double)(to_ns - from_ns);
}

uint64_t filter_duration_ns(const struct query *query)
{
    const uint64_t end_ns = MIN(query->profile->duration_ns, query->window.to_ns);
    return end_ns - MIN(query->window.from_ns, end_ns);
}

double recorded_ns(const struct query *query, bool cut)
{
    AUTO_FREE double *by_axis = NEW_ARRAY(double, query->profile->axis_count);
    double longest_ns = 0;
    VECTOR_EACH (input, &query->profile->inputs) {
        const double share = cut ? filter_share(query, input, 0, input->duration_ns) : 1;
        const uint64_t paused_ns = MIN(input->status->paused_ns, input->duration_ns);
        by_axis[input->axis] += share * (double)(input->duration_ns - paused_ns);
        longest_ns = MAX(longest_ns, by_axis[input->axis]);
    }
    /* Those of several hosts may overlap. */
    return MIN(longest_ns, (double)(cut ? filter_duration_ns(query) : query->profile->duration_ns));
}

bool filters_threads(const struct query *query)
{
    const struct query_options *options = query->options;
    return options->pids.count || options->tids.count || options->comms.count;
}

bool filter_leaves_a_thread(const struct query *query)
{
    bool has_thread = !filters_threads(query);
    for (uint32_t thread = 1; thread < query->profile->threads.count && !has_thread; thread++)
        has_thread = filter_thread(query, thread);
    return has_thread;
}

bool filters_stacks(const struct query *query)
{
    const struct query_options *options = query->options;
    return options->modules.count || options->focus || options->ignore;
}

bool filters_time(const struct query *query)
{
    return time_range_is_given(&query->options->time);
}

bool filter_narrows(const struct query *query)
{
    return filters_threads(query) || filters_time(query) || query->options->cpus.count ||
           query->options->modules.count;
}

static struct error *explain_lack(const struct input *input, enum sample_lack lack,
                                  const char *user)
{
    const char *remedy = lack == LACKS_CPUS && input_is_from_perf(input)
                             ? "Record with 'perf record --sample-cpu'"
                             : "A recording by krecord does";
    return error_no_data("%s does not say %s each sample was taken, which %s needs. %s",
                         input->name,
                         lack == LACKS_TIMES     ? "when"
                         : lack == LACKS_THREADS ? "in which thread"
                                                 : "on which CPU",
                         user, remedy);
}

struct error *query_need(const struct query *query, enum sample_lack lack, const char *user)
{
    VECTOR_EACH (input, &query->profile->inputs)
        if ((input->header->lacks & lack) && input_window(&query->filter, input).to_ns)
            return explain_lack(input, lack, user);
    return NULL;
}

static bool allows_number(const u32_vector *numbers, uint32_t number)
{
    VECTOR_EACH (each, numbers)
        if (*each == number)
            return true;
    return !numbers->count;
}

/* Brackets are common in names, so only a star makes a pattern of it. */
static bool name_matches(const char *pattern, const char *name)
{
    return string_equal(pattern, name) || (strchr(pattern, '*') && fnmatch(pattern, name, 0) == 0);
}

static bool allows_thread(const struct query_options *options, const struct thread *thread)
{
    bool named = !options->comms.count;
    VECTOR_EACH (pattern, &options->comms)
        named |= name_matches(*pattern, thread->name) || name_matches(*pattern, thread->process);
    return named && allows_number(&options->pids, thread->pid) &&
           allows_number(&options->tids, thread->tid);
}

/* "libc" means libc.so.6, and "kernel" means [kernel]. */
static bool module_matches(const char *pattern, const struct module *module)
{
    const char *name = module->name + (*module->name == '[');
    return name_matches(pattern, module->name) || name_matches(pattern, module->path) ||
           (string_starts_with(name, pattern) && strchr(".-]", name[strlen(pattern)]));
}

static uint8_t module_flags(const struct query_options *options, const struct module *module)
{
    VECTOR_EACH (pattern, &options->modules)
        if (module_matches(*pattern, module))
            return 0;
    return options->modules.count ? MARK_OUTSIDE_MODULES : 0;
}

static struct error *flag_functions(const struct profile *profile, const char *option,
                                    const char *pattern, uint8_t flag, uint8_t *flags)
{
    if (!pattern)
        return NULL;
    regex_t regex;
    const int code = regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB);
    if (code) {
        char reason[128];
        regerror(code, &regex, reason, sizeof(reason));
        return error_usage("%s: '%s' is not an extended regular expression: %s", option, pattern,
                           reason);
    }
    for (size_t i = 0; i < profile->functions.count; i++) {
        const char *name = profile->functions.items[i].name;
        /* A C++ name pasted whole means itself, whatever its brackets would mean. */
        if (string_equal(name, pattern) || regexec(&regex, name, 0, NULL, 0) == 0)
            flags[i] |= flag;
    }
    regfree(&regex);
    return NULL;
}

/* For the caller to free. */
static uint8_t *flag_frames(const struct query *query, const uint8_t *function_flags)
{
    const struct profile *profile = query->profile;
    AUTO_FREE uint8_t *of_module = NEW_ARRAY(uint8_t, profile->modules.count);
    for (size_t i = 0; i < profile->modules.count; i++)
        of_module[i] = module_flags(query->options, &profile->modules.items[i]);
    uint8_t *of_frame = NEW_ARRAY(uint8_t, profile->frames.count);
    for (size_t i = 0; i < profile->frames.count; i++) {
        const struct frame *frame = &profile->frames.items[i];
        of_frame[i] = of_module[frame->module];
        for (uint32_t level = 0; level < frame->location_count; level++)
            of_frame[i] |= function_flags[frame_innermost(profile, frame)[level].function];
    }
    return of_frame;
}

static void select_stacks(struct query *query, const uint8_t *of_frame)
{
    const struct stack *stacks = query->profile->stacks.items;
    const size_t count = query->profile->stacks.count;
    uint8_t *flags = NEW_ARRAY(uint8_t, count);
    uint8_t seen = flags[STACK_EMPTY] =
        (of_frame[0] & MARK_OUTSIDE_MODULES) | (query->options->focus ? 0 : MARK_FOCUSED);
    for (size_t i = STACK_EMPTY + 1; i < count; i++)
        seen |= flags[i] =
            (flags[stacks[i].parent] & ~MARK_OUTSIDE_MODULES) | of_frame[stacks[i].frame];
    for (size_t i = 0; i < count; i++)
        flags[i] = flags[i] & MARK_OUTSIDE_MODULES ? SELECTION_OUT
                   : flags[i] == MARK_FOCUSED      ? SELECTION_SHOWN
                                                   : SELECTION_HIDDEN;
    query->filter.stacks = flags;
    query->focus_matches = seen & MARK_FOCUSED;
}

static struct error *prepare_stacks(struct query *query)
{
    const struct profile *profile = query->profile;
    AUTO_FREE uint8_t *flags = NEW_ARRAY(uint8_t, profile->functions.count);
    TRY(flag_functions(profile, "--focus", query->options->focus, MARK_FOCUSED, flags));
    TRY(flag_functions(profile, "--ignore", query->options->ignore, MARK_IGNORED, flags));
    AUTO_FREE uint8_t *of_frame = flag_frames(query, flags);
    select_stacks(query, of_frame);
    return NULL;
}

static struct error *match_functions(struct query *query, const char *option, const char *pattern,
                                     uint8_t **matches)
{
    if (!pattern)
        return NULL;
    const size_t count = query->profile->functions.count;
    *matches = NEW_ARRAY(uint8_t, count);
    TRY(flag_functions(query->profile, option, pattern, true, *matches));
    if (!memchr(*matches, true, count))
        query_warn(query, "no-match", "no recorded function matches %s %s", option, pattern);
    return NULL;
}

bool stack_matches(const struct query *query, const uint8_t *functions, uint32_t stack)
{
    if (!functions)
        return false;
    AUTO_VECTOR u32_vector locations = {0};
    stack_locations(query->profile, stack, &locations);
    VECTOR_EACH (location, &locations)
        if (functions[query->profile->locations.items[*location].function])
            return true;
    return false;
}

/* Names that stand in for threads are still names, so --comm is refused only if none matches. */
static struct error *check_lacks(const struct query *query)
{
    const struct query_options *options = query->options;
    VECTOR_EACH (input, &query->profile->inputs) {
        if ((input->header->lacks & LACKS_THREADS) && (options->pids.count || options->tids.count))
            return explain_lack(input, LACKS_THREADS, options->pids.count ? "--pid" : "--tid");
        if ((input->header->lacks & LACKS_CPUS) && options->cpus.count)
            return explain_lack(input, LACKS_CPUS, "--cpu");
    }
    return NULL;
}

struct error *query_prepare_filter(struct query *query)
{
    const struct profile *profile = query->profile;
    TRY(match_functions(query, "--idle", query->options->idle, &query->idle_functions));
    TRY(match_functions(query, "--contended", query->options->contended,
                        &query->contended_functions));
    if (filters_stacks(query))
        TRY(prepare_stacks(query));
    if (filters_threads(query)) {
        query->filter.threads = NEW_ARRAY(bool, profile->threads.count);
        for (size_t i = 0; i < profile->threads.count; i++)
            query->filter.threads[i] = allows_thread(query->options, &profile->threads.items[i]);
    }
    VECTOR_EACH (cpu, &query->options->cpus)
        id_map_set(&query->filter.cpus, *cpu, 1);
    return check_lacks(query);
}

static struct error *with_nearest(struct error *error, const struct suggestion *suggestion,
                                  const char *listing)
{
    if (suggestion->best)
        return error_remedy(error, "Did you mean '%s'?", suggestion->best);
    return error_remedy(error, "'kreport %s' lists what there is", listing);
}

static struct error *explain_threads(const struct query *query)
{
    const struct profile *profile = query->profile;
    const string_vector *comms = &query->options->comms;
    struct suggestion suggestion = {.word = comms->count ? comms->items[0] : ""};
    if (!filters_threads(query))
        return NULL;
    for (size_t i = 1; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        if (filter_thread(query, (uint32_t)i))
            return NULL;
        if (comms->count && !name_matches(suggestion.word, thread->name))
            suggestion_offer(&suggestion, thread->name);
    }
    if (!profile_tells_threads_apart(profile))
        TRY(query_need(query, LACKS_THREADS, "--comm"));
    return with_nearest(error_no_data("no recorded thread matches --pid, --tid and --comm"),
                        &suggestion, "hotspots --by thread");
}

static struct error *explain_modules(const struct query *query)
{
    const struct profile *profile = query->profile;
    const string_vector *patterns = &query->options->modules;
    struct suggestion suggestion = {.word = patterns->count ? patterns->items[0] : ""};
    VECTOR_EACH (module, &profile->modules) {
        if (!module_flags(query->options, module))
            return NULL;
        suggestion_offer(&suggestion, module->name);
    }
    return with_nearest(error_no_data("no recorded module matches --module %s", suggestion.word),
                        &suggestion, "hotspots --by module");
}

static struct error *explain_focus(const struct query *query)
{
    const struct profile *profile = query->profile;
    if (!query->options->focus || query->focus_matches)
        return NULL;
    struct suggestion suggestion = {.word = query->options->focus};
    VECTOR_EACH (function, &profile->functions)
        suggestion_offer(&suggestion, function->name);
    return with_nearest(error_no_data("no recorded function matches --focus %s", suggestion.word),
                        &suggestion, "hotspots");
}

struct error *filter_explain_empty(const struct query *query, const char *what)
{
    TRY(explain_threads(query));
    TRY(explain_modules(query));
    TRY(explain_focus(query));
    if (time_range_is_on_clock(&query->options->time)) {
        AUTO_FREE char *span = profile_clock_span(query->profile);
        return error_no_data("the filters leave no %s of this recording, which runs %s. Widen them",
                             what, span);
    }
    if (!query->profile->duration_ns)
        return error_no_data("the filters leave no %s of this recording. Widen them", what);
    return error_no_data("the filters leave no %s of this recording, which lasts %s. Widen them",
                         what, format_duration(query->profile->duration_ns).text);
}
