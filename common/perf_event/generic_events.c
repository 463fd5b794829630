#include "common/perf_event/generic_events.h"

#include <linux/perf_event.h>
#include <strings.h>

/* clang-format off */
#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event
#define CACHE_EVENT(name, cache, operation, result) {name, NULL, PERF_TYPE_HW_CACHE, \
    PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
    PERF_COUNT_HW_CACHE_RESULT_##result << 16}
#define CACHE(name, cache) \
    CACHE_EVENT(name "-loads", cache, READ, ACCESS), \
    CACHE_EVENT(name "-load-misses", cache, READ, MISS), \
    CACHE_EVENT(name "-stores", cache, WRITE, ACCESS), \
    CACHE_EVENT(name "-store-misses", cache, WRITE, MISS), \
    CACHE_EVENT(name "-prefetches", cache, PREFETCH, ACCESS), \
    CACHE_EVENT(name "-prefetch-misses", cache, PREFETCH, MISS)
/* clang-format on */

static const struct generic_event events[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), EVENT_CYCLES},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS), EVENT_INSTRUCTIONS},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES), EVENT_BRANCH_MISSES},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES)},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES)},

    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), EVENT_CLOCK},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK), EVENT_CLOCK},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), EVENT_PAGE_FAULTS},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS)},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS)},

    CACHE("L1-dcache", L1D),
    CACHE("L1-icache", L1I),
    CACHE("LLC", LL),
    CACHE("dTLB", DTLB),
    CACHE("iTLB", ITLB),
    CACHE("branch", BPU),
    CACHE("node", NODE),
};

const struct generic_event *generic_event_find(const char *name)
{
    for (const struct generic_event *event = events; event < events + ARRAY_COUNT(events);
         event++) {
        if (!strcasecmp(name, event->name) || (event->alias && !strcasecmp(name, event->alias)))
            return event;
    }
    return NULL;
}

const struct generic_event *generic_event_of(uint32_t type, uint64_t config)
{
    for (const struct generic_event *event = events; event < events + ARRAY_COUNT(events); event++)
        if (event->type == type && event->config == config)
            return event;
    return NULL;
}

const struct generic_event *generic_event_at(size_t index)
{
    return index < ARRAY_COUNT(events) ? &events[index] : NULL;
}

void generic_events_offer(struct suggestion *suggestion)
{
    for (size_t i = 0; i < ARRAY_COUNT(events); i++) {
        suggestion_offer(suggestion, events[i].name);
        if (events[i].alias)
            suggestion_offer(suggestion, events[i].alias);
    }
}
