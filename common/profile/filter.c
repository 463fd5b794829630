#include "common/profile/filter.h"

#include "common/base/text.h"
#include "common/cli/suggest.h"
#include "common/cli/units.h"
#include "common/profile/selection.h"

#include <fnmatch.h>
#include <regex.h>

enum selection filter_stack(const struct profile *profile, uint32_t stack)
{
    return selection_of_flags(profile->state->stack_flags.items[stack]);
}

bool filter_cpu(const struct profile *profile, uint32_t cpu)
{
    return !profile->options->cpus.count || id_map_get(&profile->state->selected_cpus, cpu);
}

bool filter_time(const struct profile *profile, uint64_t time_ns)
{
    const struct profile_options *options = profile->options;
    return time_ns >= options->from_ns && (!options->to_ns || time_ns < options->to_ns);
}

uint64_t filter_overlap_ns(const struct profile *profile, uint64_t from_ns, uint64_t to_ns)
{
    const struct profile_options *options = profile->options;
    const uint64_t start_ns = MAX(from_ns, options->from_ns);
    const uint64_t end_ns = options->to_ns ? MIN(to_ns, options->to_ns) : to_ns;
    return end_ns > start_ns ? end_ns - start_ns : 0;
}

bool filter_narrows(const struct profile *profile)
{
    const struct profile_options *options = profile->options;
    return options->pids.count || options->tids.count || options->comms.count ||
           options->cpus.count || options->modules.count || options->from_ns || options->to_ns;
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

static bool allows_thread(const struct profile_options *options, const struct thread *thread)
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

static uint8_t module_flags(const struct profile_options *options, const struct module *module)
{
    VECTOR_EACH (pattern, &options->modules)
        if (module_matches(*pattern, module))
            return 0;
    return options->modules.count ? STACK_IS_OUTSIDE_MODULES : 0;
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

static void flag_stacks(struct profile *profile, const uint8_t *function_flags)
{
    AUTO_FREE uint8_t *of_module = NEW_ARRAY(uint8_t, profile->modules.count);
    for (size_t i = 0; i < profile->modules.count; i++)
        of_module[i] = module_flags(profile->options, &profile->modules.items[i]);

    AUTO_FREE uint8_t *of_frame = NEW_ARRAY(uint8_t, profile->frames.count);
    for (size_t i = 0; i < profile->frames.count; i++) {
        const struct frame *frame = &profile->frames.items[i];
        const struct location *innermost = frame_innermost(profile, frame);
        of_frame[i] = of_module[frame->module];
        for (uint32_t level = 0; level < frame->location_count; level++)
            of_frame[i] |= function_flags[innermost[level].function];
        if (profile->functions.items[innermost->function].flags & FUNCTION_UNNAMED)
            of_frame[i] |= STACK_IS_UNRESOLVED;
    }
    of_frame[FUNCTION_TRUNCATED] |= STACK_IS_TRUNCATED;
    of_frame[FUNCTION_DAMAGED] |= STACK_IS_DAMAGED;

    vector_resize(&profile->state->stack_flags, profile->stacks.count);
    uint8_t *flags = profile->state->stack_flags.items;
    flags[STACK_EMPTY] = of_module[0] | (profile->options->focus ? 0 : STACK_IS_FOCUSED);
    for (size_t i = 1; i < profile->stacks.count; i++) {
        const struct stack *stack = &profile->stacks.items[i];
        flags[i] = (flags[stack->parent] & STACK_INHERITED_FLAGS) | of_frame[stack->frame];
    }
}

struct error *prepare_filter(struct profile *profile)
{
    const struct profile_options *options = profile->options;
    profile->state->narrows = filter_narrows(profile);
    VECTOR_EACH (thread, &profile->threads)
        thread->selected = allows_thread(options, thread);
    VECTOR_EACH (cpu, &options->cpus)
        id_map_set(&profile->state->selected_cpus, *cpu, 1);

    AUTO_FREE uint8_t *flags = NEW_ARRAY(uint8_t, profile->functions.count);
    TRY(flag_functions(profile, "--focus", options->focus, STACK_IS_FOCUSED, flags));
    TRY(flag_functions(profile, "--ignore", options->ignore, STACK_IS_IGNORED, flags));
    flag_stacks(profile, flags);
    return NULL;
}

static struct error *with_nearest(struct error *error, const struct suggestion *suggestion,
                                  const char *listing)
{
    if (suggestion->best)
        return error_remedy(error, "Did you mean '%s'?", suggestion->best);
    return error_remedy(error, "'kreport %s' lists what there is", listing);
}

static struct error *explain_threads(const struct profile *profile)
{
    const string_vector *comms = &profile->options->comms;
    struct suggestion suggestion = {.word = comms->count ? comms->items[0] : ""};
    for (size_t i = 1; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        if (thread->selected)
            return NULL;
        if (comms->count && !name_matches(suggestion.word, thread->name))
            suggestion_offer(&suggestion, thread->name);
    }
    return with_nearest(error_no_data("no recorded thread matches --pid, --tid and --comm"),
                        &suggestion, "hotspots --by thread");
}

static struct error *explain_modules(const struct profile *profile)
{
    const string_vector *patterns = &profile->options->modules;
    struct suggestion suggestion = {.word = patterns->count ? patterns->items[0] : ""};
    VECTOR_EACH (module, &profile->modules) {
        if (!module_flags(profile->options, module))
            return NULL;
        suggestion_offer(&suggestion, module->name);
    }
    return with_nearest(error_no_data("no recorded module matches --module %s", suggestion.word),
                        &suggestion, "hotspots --by module");
}

static struct error *explain_focus(const struct profile *profile)
{
    VECTOR_EACH (flags, &profile->state->stack_flags)
        if (*flags & STACK_IS_FOCUSED)
            return NULL;
    struct suggestion suggestion = {.word = profile->options->focus};
    VECTOR_EACH (function, &profile->functions)
        suggestion_offer(&suggestion, function->name);
    return with_nearest(error_no_data("no recorded function matches --focus %s", suggestion.word),
                        &suggestion, "hotspots");
}

struct error *filter_explain_empty(const struct profile *profile, const char *what)
{
    TRY(explain_threads(profile));
    TRY(explain_modules(profile));
    TRY(explain_focus(profile));
    return error_no_data("the filters leave no %s of this recording, which lasts %s. Widen them",
                         what, format_duration(profile->duration_ns).text);
}
