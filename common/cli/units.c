#include "common/cli/units.h"

#include "common/base/text.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct unit_suffix {
    const char *name;
    double scale;
};

static const struct unit_suffix duration_units[] = {
    {"", 1e9},   {"ns", 1},     {"us", 1e3},   {"µs", 1e3},    {"ms", 1e6}, {"s", 1e9},
    {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}, {"d", 86400e9}, {NULL, 0},
};

static const struct unit_suffix size_units[] = {
    {"", 1},         {"b", 1},       {"k", 0x1p10},   {"kb", 0x1p10},  {"kib", 0x1p10},
    {"m", 0x1p20},   {"mb", 0x1p20}, {"mib", 0x1p20}, {"g", 0x1p30},   {"gb", 0x1p30},
    {"gib", 0x1p30}, {"t", 0x1p40},  {"tb", 0x1p40},  {"tib", 0x1p40}, {NULL, 0},
};

static const struct unit_suffix percent_units[] = {{"", 1}, {"%", 1}, {NULL, 0}};

/* Plain decimals only: strtod alone would take signs, exponents, hexadecimal and "inf". */
static bool parse_scaled(const char *text, const struct unit_suffix *units, double *value)
{
    const char *suffix = text + strspn(text, "0123456789.");
    char *end = NULL;
    const double number = strtod(text, &end);
    if (end == text || end != suffix)
        return false;
    suffix += strspn(suffix, " ");
    for (const struct unit_suffix *unit = units; unit->name; unit++) {
        if (strcasecmp(suffix, unit->name) == 0) {
            *value = number * unit->scale;
            return *value < 0x1p63;
        }
    }
    return false;
}

struct error *parse_count(const char *text, uint64_t *count)
{
    char *end = NULL;
    errno = 0;
    *count = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno)
        return error_usage("'%s' is not a whole number", text);
    return NULL;
}

struct error *parse_percent(const char *text, double *pct)
{
    if (!parse_scaled(text, percent_units, pct))
        return error_usage("'%s' is not a percentage. Write it like 5 or 0.5", text);
    return NULL;
}

struct error *parse_duration(const char *text, uint64_t *duration_ns)
{
    double value = 0;
    if (!parse_scaled(text, duration_units, &value))
        return error_usage("'%s' is not a duration. Write it like 30s, 1.5s, 710us or 5m", text);
    *duration_ns = (uint64_t)(value + 0.5);
    return NULL;
}

struct error *parse_size(const char *text, uint64_t *size_bytes)
{
    double value = 0;
    if (!parse_scaled(text, size_units, &value))
        return error_usage("'%s' is not a size. Write it like 64K, 1024M or 1G", text);
    *size_bytes = (uint64_t)(value + 0.5);
    return NULL;
}

struct short_text format_count(uint64_t count)
{
    struct short_text result = {{0}};
    char *const end = result.text + sizeof(result.text), *first = end;
    for (uint32_t digits = 0; count || !digits; digits++, count /= 10) {
        if (digits && digits % 3 == 0)
            *--first = ',';
        *--first = (char)('0' + count % 10);
    }
    memmove(result.text, first, (size_t)(end - first));
    result.text[end - first] = '\0';
    return result;
}

struct counted_text format_counted(uint64_t count, const char *plural)
{
    size_t length = strlen(plural);
    if (count == 1 && (string_ends_with(plural, "sses") || string_ends_with(plural, "ches")))
        length -= 2;
    else if (count == 1 && string_ends_with(plural, "s"))
        length--;
    struct counted_text result;
    snprintf(result.text, sizeof(result.text), "%s %.*s", format_count(count).text, (int)length,
             plural);
    return result;
}

/* Tables have thousands of these, and printf takes most of their time. */
struct short_text format_fixed(double value, uint32_t decimals, const char *suffix)
{
    static const double scales[] = {1, 10, 100};
    assert(value >= 0 && value < FIXED_LIMIT && decimals < ARRAY_COUNT(scales));
    uint64_t number = (uint64_t)(value * scales[decimals]);
    const double past_half = fma(value, scales[decimals], -((double)number + 0.5));
    number += past_half > 0 || (past_half == 0 && number % 2);

    size_t digits = decimals + 1;
    for (uint64_t rest = number / (uint64_t)scales[decimals]; rest /= 10;)
        digits++;
    struct short_text result = {{0}};
    char *next = result.text + digits + (decimals > 0);
    memcpy(next, suffix, strnlen(suffix, (size_t)(result.text + sizeof(result.text) - 1 - next)));
    for (size_t place = 0; place < digits; place++, number /= 10) {
        if (place && place == decimals)
            *--next = '.';
        *--next = (char)('0' + number % 10);
    }
    return result;
}

/* Three significant digits, in the first unit of `names` that leaves less than 1000. */
static struct short_text format_scaled(uint64_t number, double step, const char *const *names)
{
    double value = (double)number;
    size_t unit = 0;
    for (; value >= 999.5 && names[unit + 1]; unit++)
        value /= step;
    return format_fixed(value, unit == 0 ? 0 : 0U + (value < 99.95) + (value < 9.995), names[unit]);
}

struct short_text format_magnitude(uint64_t count)
{
    return format_scaled(count, 1000, (const char *const[]){"", " k", " M", " G", " T", NULL});
}

struct short_text format_duration(uint64_t duration_ns)
{
    if (duration_ns == 0)
        return (struct short_text){"0"};
    return format_scaled(duration_ns, 1000, (const char *const[]){" ns", " us", " ms", " s", NULL});
}

struct short_text format_size(uint64_t size_bytes)
{
    return format_scaled(size_bytes, 1024,
                         (const char *const[]){" B", " KiB", " MiB", " GiB", " TiB", NULL});
}
