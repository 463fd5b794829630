#include "common/format/series_name.h"

#include "common/base/memory.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <time.h>

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
#define TIME_FORMAT "%Y%m%dT%H%M%S"
#define LAST_TIME_S (UINT64_C(1) << 33)

static void copy_plain(char *word, const char *text)
{
    size_t size = 0;
    for (; *text && size < SERIES_WORD_BYTES - 1; text++)
        if (strchr(PLAIN_CHARACTERS, *text) && (size || !strchr(".-", *text)))
            word[size++] = *text;
    word[0] = size ? word[0] : '_';
}

struct series_name series_name_of(const char *host, const char *label)
{
    struct series_name name = {0};
    copy_plain(name.host, host);
    copy_plain(name.label, label);
    return name;
}

void series_name_set_length(struct series_name *name, uint64_t length_ns)
{
    name->length_s = MAX((length_ns + NS_PER_S / 2) / NS_PER_S, 1);
}

uint64_t series_name_latest_ns(const struct series_name *name)
{
    return name->length_s
               ? name->start_unix_ns + name->length_s * NS_PER_S + NS_PER_S / 2 + NS_PER_MS
               : UINT64_MAX;
}

char *series_time_format(uint64_t unix_ns)
{
    struct tm parts;
    char text[32];
    gmtime_r(&(time_t){(time_t)(unix_ns / NS_PER_S)}, &parts);
    strftime(text, sizeof(text), TIME_FORMAT, &parts);
    return string_format("%s.%03uZ", text, (uint32_t)(unix_ns % NS_PER_S / NS_PER_MS));
}

char *series_name_format(const struct series_name *name)
{
    AUTO_FREE char *start = series_time_format(name->start_unix_ns);
    if (!name->length_s)
        return string_format("%s-%s-%s.part", name->host, start, name->label);
    return string_format("%s-%s-%" PRIu64 "s-%s.data", name->host, start, name->length_s,
                         name->label);
}

/* This is lax. What it gets wrong does not come out as the same text again. */
static bool parse_after_host(const char *text, const char *dash, struct series_name *name)
{
    struct tm parts = {0};
    char *rest = strptime(dash + 1, TIME_FORMAT ".", &parts);
    if (!rest)
        return false;
    const uint64_t start_s = (uint64_t)timegm(&parts), milliseconds = strtoul(rest, &rest, 10);
    rest += strspn(rest, "Z");
    const uint64_t length_s =
        string_ends_with(rest, ".data") && *rest == '-' ? strtoul(rest + 1, &rest, 10) : 0;
    const char *label = strchr(rest, '-'), *suffix = strrchr(rest, '.');
    if (!label || !suffix || suffix < label || start_s >= LAST_TIME_S || length_s >= LAST_TIME_S)
        return false;
    AUTO_FREE char *host = string_copy_bytes(text, (size_t)(dash - text));
    AUTO_FREE char *word = string_copy_bytes(label, (size_t)(suffix - label));
    *name = series_name_of(host, word);
    name->start_unix_ns = start_s * NS_PER_S + milliseconds % 1000 * NS_PER_MS;
    name->length_s = length_s;
    AUTO_FREE char *again = series_name_format(name);
    return string_equal(again, text);
}

bool series_name_parse(const char *text, struct series_name *name)
{
    for (const char *dash = strchr(text, '-'); dash; dash = strchr(dash + 1, '-'))
        if (parse_after_host(text, dash, name))
            return true;
    return false;
}
