#include "common/pmu/event_spec.h"

#include "common/base/text.h"
#include "common/perf_event/generic_events.h"
#include "common/pmu/terms.h"
#include "common/pmu/vendor_events.h"

#include <errno.h>

#define MODIFIERS "ukp"
#define MOST_PRECISE 3

struct parser {
    const struct machine *machine;
    tracepoint_lookup *find_tracepoint;
    struct event_spec *spec;
};

static void add_variant(const struct parser *parser, const struct pmu *pmu,
                        struct perf_event_attr attr)
{
    const u32_vector *cpus = pmu ? machine_pmu_cpus(parser->machine, pmu) : NULL;
    parser->spec->is_hardware = pmu && pmu->is_core;
    vector_push(&parser->spec->variants, (struct event_variant){attr, cpus});
}

static struct error *add_generic(const struct parser *parser, const struct generic_event *event)
{
    parser->spec->role = event->role;
    if (event->type == PERF_TYPE_SOFTWARE) {
        add_variant(parser, NULL,
                    (struct perf_event_attr){.type = event->type, .config = event->config});
        return NULL;
    }
    TRY(machine_require_pmu(parser->machine));
    for (size_t i = 0; i < parser->machine->core_count; i++) {
        const struct pmu *pmu = &parser->machine->pmus.items[i];
        add_variant(parser, pmu, pmu_generic_event(pmu, event->type, event->config));
    }
    return NULL;
}

static struct error *add_terms(const struct parser *parser, const struct pmu *pmu,
                               const char *terms)
{
    struct perf_event_attr attr = {0};
    TRY(pmu_encode(pmu, terms, &attr));
    add_variant(parser, pmu, attr);
    return NULL;
}

static struct error *add_raw(const struct parser *parser, const char *name)
{
    TRY(machine_require_pmu(parser->machine));
    for (size_t i = 0; i < parser->machine->core_count; i++)
        TRY(add_terms(parser, &parser->machine->pmus.items[i], name));
    return NULL;
}

/* A suggestion keeps the best name, so that one must last. */
struct lasting_suggestion {
    struct suggestion suggestion;
    char *kept;
};

static void offer_vendor_name(void *context, const char *name, UNUSED const char *description)
{
    struct lasting_suggestion *lasting = context;
    suggestion_offer(&lasting->suggestion, name);
    if (lasting->suggestion.best != name)
        return;
    free(lasting->kept);
    lasting->suggestion.best = lasting->kept = string_copy(name);
}

static struct error *unknown_event(const struct machine *machine, const char *name)
{
    struct suggestion suggestion = {.word = name};
    generic_events_offer(&suggestion);
    for (size_t i = 0; i < machine->pmus.count; i++)
        pmu_offer_events(&machine->pmus.items[i], &suggestion);
    struct lasting_suggestion lasting = {suggestion};
    vendor_events_each(offer_vendor_name, &lasting);
    AUTO_FREE UNUSED char *kept = lasting.kept;
    struct error *error = error_usage("there is no such event");
    if (lasting.suggestion.best)
        return error_remedy(error, "Did you mean '%s'?", lasting.suggestion.best);
    return error_remedy(error, "Give a name that 'krecord --list-events' shows, rNNN, PMU/TERMS/ "
                               "or SYSTEM:TRACEPOINT");
}

static struct error *add_sysfs_named(const struct parser *parser, const char *name)
{
    const struct event_spec *spec = parser->spec;
    for (size_t i = 0; i < parser->machine->pmus.count; i++) {
        const struct pmu *pmu = &parser->machine->pmus.items[i];
        if (pmu_has_event(pmu, name) && (pmu->is_core || !spec->variants.count))
            TRY(add_terms(parser, pmu, name));
    }
    return spec->variants.count ? NULL : error_usage("there is no such event");
}

/* A name belongs to one kind of core, which its type tells on a hybrid part. */
static struct error *add_vendor_named(const struct parser *parser, const char *name)
{
    const struct machine *machine = parser->machine;
    struct vendor_encoding encoding;
    TRY(vendor_event_encode(name, &encoding));
    TRY(machine_require_pmu(machine));
    const struct pmu *pmu = machine->pmus.items;
    for (size_t i = 1; i < machine->core_count; i++)
        pmu = machine->pmus.items[i].type == encoding.type ? &machine->pmus.items[i] : pmu;
    add_variant(parser, pmu,
                (struct perf_event_attr){
                    .type = pmu->type, .config = encoding.config, .config1 = encoding.config1});
    return NULL;
}

static struct error *unknown_pmu(const struct machine *machine, const char *name)
{
    if (string_starts_with(name, "cpu") || string_starts_with(name, "armv"))
        TRY(machine_require_pmu(machine));
    struct suggestion suggestion = {.word = name};
    for (size_t i = 0; i < machine->pmus.count; i++)
        suggestion_offer(&suggestion, machine->pmus.items[i].name);
    struct error *error = error_usage("there is no PMU called '%s'", name);
    if (suggestion.best)
        return error_remedy(error, "Did you mean '%s'?", suggestion.best);
    return error_remedy(error, "See /sys/bus/event_source/devices");
}

static struct error *add_pmu_event(const struct parser *parser, const char *name, const char *terms)
{
    const struct pmu *pmu = machine_find_pmu(parser->machine, name);
    if (!pmu)
        return unknown_pmu(parser->machine, name);
    if (string_starts_with(name, "arm_spe"))
        return error_usage("SPE writes a trace, not samples. --branches records it");
    const struct generic_event *generic = generic_event_find(terms);
    if (!pmu->is_core || !generic || generic->type == PERF_TYPE_SOFTWARE)
        return add_terms(parser, pmu, terms);
    add_variant(parser, pmu, pmu_generic_event(pmu, generic->type, generic->config));
    return NULL;
}

static struct error *add_tracepoint(const struct parser *parser, const char *system,
                                    const char *name)
{
    uint64_t id = 0;
    TRY(parser->find_tracepoint(system, name, &id));
    add_variant(parser, NULL, (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT, .config = id});
    return NULL;
}

static bool is_modifiers(const char *text)
{
    return text[strspn(text, MODIFIERS)] == '\0';
}

static struct error *apply_modifiers(struct event_spec *spec, const char *modifiers)
{
    uint32_t precision = 0;
    for (const char *letter = modifiers; *letter; letter++)
        precision += *letter == 'p';
    if (!is_modifiers(modifiers) || precision > MOST_PRECISE)
        return error_usage("'%s' is not a modifier. Use u, k, p, pp or ppp", modifiers);
    const bool user = strchr(modifiers, 'u'), kernel = strchr(modifiers, 'k');
    spec->has_scope = user || kernel;
    VECTOR_EACH (variant, &spec->variants) {
        variant->attr.exclude_user = kernel && !user;
        variant->attr.exclude_kernel = user && !kernel;
        variant->attr.exclude_hv = spec->has_scope;
        variant->attr.precise_ip = precision;
    }
    return NULL;
}

/* PMU/TERMS/[:]MODIFIERS */
static struct error *parse_with_terms(const struct parser *parser, char *rest)
{
    const char *pmu = strsep(&rest, "/");
    const char *terms = strsep(&rest, "/");
    if (!rest)
        return error_usage("its terms must end with a slash, as in cpu/event=0x3c/");
    TRY(add_pmu_event(parser, pmu, terms));
    return apply_modifiers(parser->spec, rest + (*rest == ':'));
}

/* NAME[:MODIFIERS] or SYSTEM:NAME[:MODIFIERS], as the kernel knows them */
static struct error *parse_kernel_named(const struct parser *parser, char *rest)
{
    const char *name = strsep(&rest, ":");
    const struct generic_event *generic = generic_event_find(name);
    uint64_t config;
    if (generic) {
        free(parser->spec->name);
        parser->spec->name = string_format("%s%s%s", generic->name, rest ? ":" : "", rest ?: "");
        TRY(add_generic(parser, generic));
    } else if (rest && !is_modifiers(rest)) {
        TRY(add_tracepoint(parser, name, strsep(&rest, ":")));
    } else {
        TRY(parse_raw_event(name, &config) ? add_raw(parser, name) : add_sysfs_named(parser, name));
    }
    return apply_modifiers(parser->spec, rest ?: "");
}

/* A vendor's name may have colons too, and is tried last. */
static struct error *parse_named(const struct parser *parser, char *text)
{
    AUTO_FREE char *copy = string_copy(text);
    AUTO_ERROR struct error *first = parse_kernel_named(parser, copy);
    if (!first || parser->spec->variants.count || generic_event_find(copy))
        return TAKE(first);
    char *colon = strrchr(text, ':');
    const char *modifiers = colon && is_modifiers(colon + 1) ? colon + 1 : "";
    if (colon && modifiers == colon + 1)
        *colon = '\0';
    AUTO_ERROR struct error *second = add_vendor_named(parser, text);
    if (!second)
        return apply_modifiers(parser->spec, modifiers);
    if (second->system_code != ENOENT)
        return TAKE(second);
    uint64_t config;
    return strchr(text, ':') || parse_raw_event(text, &config)
               ? TAKE(first)
               : unknown_event(parser->machine, text);
}

/* Up to the first comma that is not between slashes. */
static size_t first_event_size(const char *list)
{
    bool in_terms = false;
    size_t size = 0;
    for (; list[size] && (in_terms || list[size] != ','); size++)
        in_terms ^= list[size] == '/';
    return size;
}

static void event_spec_deinit(struct event_spec *spec)
{
    free(spec->name);
    vector_deinit(&spec->variants);
}

struct error *event_specs_parse(const struct machine *machine, const char *list,
                                tracepoint_lookup *find_tracepoint, event_spec_vector *specs)
{
    for (const char *next = list;; next++) {
        const size_t size = first_event_size(next);
        if (!size)
            return error_usage("the event list '%s' has an empty entry", list);
        AUTO_FREE char *text = string_copy_bytes(next, size);
        struct event_spec spec = {.name = string_copy(text)};
        const struct parser parser = {machine, find_tracepoint, &spec};
        struct error *error =
            strchr(text, '/') ? parse_with_terms(&parser, text) : parse_named(&parser, text);
        if (error) {
            event_spec_deinit(&spec);
            return error_prefix(error, "event '%.*s'", (int)size, next);
        }
        vector_push(specs, spec);
        next += size;
        if (!*next)
            return NULL;
    }
}

void event_specs_deinit(event_spec_vector *specs)
{
    VECTOR_EACH (spec, specs)
        event_spec_deinit(spec);
    vector_deinit(specs);
}
