#include "record/session/event_list.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cli/message.h"
#include "common/perf_event/generic_events.h"
#include "common/pmu/machine.h"
#include "common/pmu/vendor_events.h"
#include "record/perf/refusal.h"

#include <errno.h>
#include <regex.h>
#include <stdio.h>

struct event_list {
    regex_t pattern;
    size_t count;
};

static void print_event(struct event_list *list, const char *name, const char *kind,
                        const char *description)
{
    if (regexec(&list->pattern, name, 0, NULL, 0) &&
        regexec(&list->pattern, description, 0, NULL, 0))
        return;
    AUTO_FREE char *text =
        string_format("%-44s %-*s%s", name, *description ? 9 : 0, kind, description);
    AUTO_BUFFER struct buffer line = {0};
    text_append_printable(&line, text);
    puts(buffer_string(&line));
    list->count++;
}

/* Each PMU has only some of the generic events. A refusal of this user tells nothing of that. */
static bool pmu_lacks(const struct pmu *pmu, const struct generic_event *event)
{
    struct perf_event_attr attr = pmu_generic_event(pmu, event->type, event->config);
    attr.exclude_kernel = attr.exclude_hv = attr.exclude_guest = true;
    AUTO_ERROR struct error *refusal = event_try(attr, event->name, (struct event_site){0}, -1);
    return refusal && refusal->system_code != EACCES && refusal->system_code != EPERM;
}

static void print_generic(struct event_list *list, const struct machine *machine)
{
    const struct generic_event *event;
    for (size_t i = 0; (event = generic_event_at(i)); i++) {
        const bool is_software = event->type == PERF_TYPE_SOFTWARE;
        AUTO_FREE char *alias = event->alias ? string_format("also %s", event->alias) : NULL;
        if (is_software || (machine->core_count && !pmu_lacks(machine->pmus.items, event)))
            print_event(list, event->name, is_software ? "software" : "hardware", alias ?: "");
    }
}

static void print_sysfs(struct event_list *list, const struct pmu *pmu)
{
    VECTOR_EACH (event, &pmu->events) {
        AUTO_FREE char *terms = file_read_text("%s/events/%s", pmu->directory, *event);
        AUTO_FREE char *whole = string_format("%s/%s/", pmu->name, *event);
        print_event(list, pmu->is_core ? *event : whole, "sysfs", terms ?: "");
    }
}

static void print_vendor_event(void *list, const char *name, const char *description)
{
    print_event(list, name, "vendor", description);
}

struct error *event_list_print(const char *pattern)
{
    struct event_list list = {0};
    const int code = regcomp(&list.pattern, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB);
    if (code) {
        char cause[128];
        regerror(code, &list.pattern, cause, sizeof(cause));
        return error_usage("--list-events: '%s' is no regular expression: %s", pattern, cause);
    }
    AUTO_MACHINE struct machine machine;
    machine_init(&machine, NULL);
    print_generic(&list, &machine);
    VECTOR_EACH (pmu, &machine.pmus)
        print_sysfs(&list, pmu);
    AUTO_ERROR struct error *absence = machine_require_pmu(&machine) ?: vendor_events_require();
    if (!absence)
        vendor_events_each(print_vendor_event, &list);
    regfree(&list.pattern);
    fflush(stdout);
    if (absence)
        message("the vendor's events are left out: %s", absence->message);
    if (!list.count)
        message("no event matches '%s'. Tracepoints are in /sys/kernel/tracing/available_events",
                pattern);
    return NULL;
}
