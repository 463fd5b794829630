#include "record/java/histogram.h"

#include "common/base/text.h"
#include "record/java/hotspot/names.h"

void class_histogram_deinit(struct class_histogram *histogram)
{
    interner_deinit(&histogram->names);
    vector_deinit(&histogram->totals);
}

static struct class_total read_total(char **text)
{
    const uint64_t count = strtoull(*text, text, 10);
    return (struct class_total){count, strtoull(*text, text, 10)};
}

/* Like "  12:   340   8160  java.lang.String (java.base@17)". Returns its bytes. */
static uint64_t add_row(struct class_histogram *histogram, char *line)
{
    char *next;
    if (!strtoull(line, &next, 10) || *next++ != ':')
        return 0;
    const struct class_total total = read_total(&next);
    next += strspn(next, " ");
    next[strcspn(next, " \r")] = '\0';
    for (char *dot = next; (dot = strchr(dot, '.'));)
        *dot = '/';
    AUTO_BUFFER struct buffer name = {0};
    java_append_type_name(&name, next);
    const uint32_t number = interner_add(&histogram->names, buffer_string(&name), name.size);
    vector_resize(&histogram->totals, histogram->names.keys.count);
    histogram->totals.items[number - 1].count += total.count;
    histogram->totals.items[number - 1].bytes += total.bytes;
    return total.bytes;
}

bool class_histogram_parse(struct class_histogram *histogram, const char *text)
{
    AUTO_FREE char *copy = string_copy(text);
    uint64_t bytes = 0;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        if (string_starts_with(line, "Total")) {
            line += strlen("Total");
            return bytes && read_total(&line).bytes == bytes;
        }
        bytes += add_row(histogram, line);
    }
    return false;
}
