#include "common/pmu/terms.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <ctype.h>
#include <errno.h>

static __u64 *config_word(struct perf_event_attr *attr, const char *name, size_t size)
{
    static const char *const names[] = {"config", "config1", "config2"};
    __u64 *const words[] = {&attr->config, &attr->config1, &attr->config2};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++) {
        if (size == strlen(names[i]) && string_starts_with(name, names[i]))
            return words[i];
    }
    return NULL;
}

bool format_place(const char *format, uint64_t value, struct perf_event_attr *attr)
{
    const char *separator = strchr(format, ':');
    __u64 *word = separator ? config_word(attr, format, separator - format) : NULL;
    if (!word)
        return false;
    do {
        char *end;
        const uint64_t low = strtoull(separator + 1, &end, 10);
        const uint64_t high = *end == '-' ? strtoull(end + 1, &end, 10) : low;
        if (end == separator + 1 || high > 63)
            return false;
        for (uint64_t bit = low; bit <= high; bit++, value >>= 1)
            *word = (*word & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
        separator = end;
    } while (*separator == ',');
    return value == 0;
}

static bool parse_number(const char *text, int base, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, base);
    return isxdigit((unsigned char)*text) && !*end && !errno;
}

bool parse_raw_event(const char *text, uint64_t *config)
{
    return text[0] == 'r' && parse_number(text + 1, 16, config);
}

static bool set_common_term(const char *name, uint64_t value, struct perf_event_attr *attr)
{
    __u64 *word = config_word(attr, name, strlen(name));
    uint64_t raw;
    if (word) {
        *word = value;
    } else if (parse_raw_event(name, &raw)) {
        attr->config = raw;
    } else if (string_equal(name, "period") || string_equal(name, "freq")) {
        attr->freq = string_equal(name, "freq");
        attr->sample_period = value;
    } else {
        return false;
    }
    return true;
}

static struct error *unknown_term(const struct pmu *pmu, const char *name)
{
    struct suggestion suggestion = {.word = name};
    pmu_offer_events(pmu, &suggestion);
    struct error *error = error_usage("the PMU %s has no event or field '%s'", pmu->name, name);
    if (suggestion.best)
        return error_remedy(error, "Did you mean '%s'?", suggestion.best);
    return error_remedy(error, "See events/ and format/ in %s", pmu->directory);
}

static struct error *set_field(const struct pmu *pmu, char *term, struct perf_event_attr *attr)
{
    const char *name = strsep(&term, "=");
    uint64_t value = 1;
    if (term && string_equal(term, "?")) /* sysfs leaves this one to a later term */
        return NULL;
    if (term && !parse_number(term, string_starts_with(term, "0x") ? 16 : 10, &value))
        return error_usage("%s needs a number, not '%s'", name, term);
    AUTO_FREE char *format = file_read_text("%s/format/%s", pmu->directory, name);
    if (!format)
        return set_common_term(name, value, attr) ? NULL : unknown_term(pmu, name);
    if (!format_place(format, value, attr))
        return error_usage("%s=%s does not fit its bits, %s", name, term ? term : "1", format);
    return NULL;
}

static struct error *set_named_event(const struct pmu *pmu, const char *name,
                                     struct perf_event_attr *attr)
{
    AUTO_FREE char *fields = file_read_text("%s/events/%s", pmu->directory, name);
    if (!fields)
        return error_system(errno, "cannot read %s/events/%s", pmu->directory, name);
    for (char *rest = fields; rest;)
        TRY(set_field(pmu, strsep(&rest, ","), attr));
    return NULL;
}

struct error *pmu_encode(const struct pmu *pmu, const char *terms, struct perf_event_attr *attr)
{
    attr->type = pmu->type;
    AUTO_FREE char *copy = string_copy(terms);
    for (char *rest = *copy ? copy : NULL; rest;) {
        char *term = strsep(&rest, ",");
        TRY(pmu_has_event(pmu, term) ? set_named_event(pmu, term, attr)
                                     : set_field(pmu, term, attr));
    }
    return NULL;
}
