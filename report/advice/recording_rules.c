/* What keeps the recording itself from giving an answer. */
#include "report/advice/phrases.h"

/* Below this, a program mostly waits, and more samples would not say why. */
#define LEAST_BUSY_SHARE 0.1

/* The C library and the kernel have names where it matters: on the calls into them. */
static bool lacks_name(struct evidence *evidence, const struct frame *frame)
{
    const struct profile *profile = evidence->profile;
    const uint32_t location = frame->first_location + frame->location_count - 1;
    const uint32_t function = profile->locations.items[location].function;
    if (function == FUNCTION_UNKNOWN)
        return profile->modules.items[frame->module].kind == MODULE_JIT;
    return profile->functions.items[function].flags & FUNCTION_UNNAMED &&
           site_is_own(&evidence->sites, location);
}

/* The recorder's note ends with the remedy for the runtime that it saw. */
static const char *advise_on_generated_code(struct advice *advice)
{
    const struct profile *profile = advice->evidence.profile;
    const char *note = profile_note(profile, "jit-map-missing")
                           ?: profile_note(profile, "jit-dump-unreadable")
                           ?: profile_note(profile, "jit-dump-incomplete");
    return note ? say(advice, "Record again, as %s.", note)
                : "This code was generated at run time. Have the runtime write a perf map or a "
                  "jitdump file, and record again.";
}

static void check_symbols(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    const struct profile *profile = evidence->profile;
    AUTO_FREE struct cost *by_module = NEW_ARRAY(struct cost, profile->modules.count);
    struct cost unnamed = {0};
    uint32_t worst = 0;
    const cost_list *stacks = &evidence->charges.sampled.stacks;
    for (size_t i = 0; evidence->has_samples && i < stacks->count; i++) {
        const struct cost cost = stacks->items[i].cost;
        const struct frame *frame = stack_frame(profile, stacks->items[i].stack);
        if (!cost.weight || !lacks_name(evidence, frame))
            continue;
        cost_add(&unnamed, cost);
        cost_add(&by_module[frame->module], cost);
        worst = by_module[frame->module].weight > by_module[worst].weight ? frame->module : worst;
    }
    const double pct = evidence_pct(evidence, unnamed);
    if (pct < rule->least_pct)
        return;
    const struct module *module = &profile->modules.items[worst];
    const struct finding finding = {
        .rule = rule,
        .finding = say(advice, "%.0f%% of the CPU time is in functions without names, most in %s.",
                       pct, module->name),
        .evidence = say(advice, "No symbol covers the code in %s that took %s.", module->path,
                        say_cost(advice, by_module[worst])),
        .suggestion =
            module->kind == MODULE_JIT
                ? advise_on_generated_code(advice)
                : "Install its debug package (-dbgsym or -debuginfo) or find an unstripped copy "
                  "of the same build, and give kreport that with --symbols PATH; or set "
                  "DEBUGINFOD_URLS. There is no need to record again.",
        .more = point_to_view(advice, "info", NULL, NULL),
        .share_pct = pct,
    };
    advice_add(advice, &finding);
}

static void check_sample_count(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    const struct profile *profile = evidence->profile;
    const uint64_t samples = evidence->charges.sampled.base.samples;
    const double least_busy_ns = LEAST_BUSY_SHARE * evidence->duration_ns;
    /* Another tool's heap or folded stacks are not meant to say where CPU time goes. */
    const bool is_not_ours = *profile->events.items[evidence->query->event].unit &&
                             !evidence->query->sampled->is_cpu_time;
    if (samples >= LEAST_SAMPLES || !evidence->query->event || is_not_ours ||
        profile_note(profile, "simulated") ||
        (evidence->cpu_ns < least_busy_ns && evidence_off_cpu(evidence)))
        return;
    if (!samples && profile->inputs.items[0].status->paused_ns && !evidence->duration_ns) {
        const struct finding paused = {
            .rule = rule,
            .finding = "The recording was paused from start to end.",
            .evidence = say(advice, "It has no samples, and no moment of its %s was recorded.",
                            say_time(advice, (double)profile->duration_ns)),
            .suggestion =
                "Call krecord_start() in the program, send krecord SIGUSR2, or record without "
                "--paused.",
            .more = point_to_view(advice, "info", NULL, NULL),
        };
        advice_add(advice, &paused);
        return;
    }
    const bool mostly_waits = evidence->cpu_ns + evidence_runqueue_ns(evidence) < least_busy_ns;
    const char *count = say(advice, "%s %s", samples ? say_count(advice, (double)samples) : "no",
                            samples == 1 ? "sample" : "samples");
    const struct finding finding = {
        .rule = rule,
        .finding = say(advice, "With %s, the recording cannot say where the CPU time goes.", count),
        .evidence =
            say(advice,
                "It has %s in %s. It takes %d to know a share within 10 points, so the rules "
                "that judge by samples were skipped.",
                count, say_time(advice, evidence->duration_ns), LEAST_SAMPLES),
        .suggestion = mostly_waits
                          ? "The program hardly ran. Put it under load, or record with --locks to "
                            "see what it waits for."
                          : "Record a longer run, repeat the work in a loop, or sample faster "
                            "(krecord -F 9999).",
        .more = point_to_view(advice, "info", NULL, NULL),
    };
    advice_add(advice, &finding);
}

const struct rule recording_rules[] = {
    {"missing-symbols", check_symbols, 20, SEVERITY_NOTE, NEEDS(&need_samples)},
    {"too-few-samples", check_sample_count, 0, SEVERITY_NOTE},
    {0},
};
