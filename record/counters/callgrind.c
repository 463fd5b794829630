#include "record/counters/callgrind.h"

#include "common/base/cursor.h"

#include <ctype.h>

static struct bytes next_line(struct cursor *text)
{
    const uint8_t *end = memchr(text->next, '\n', text->left);
    const struct bytes line = cursor_bytes(text, end ? (size_t)(end - text->next) : text->left);
    cursor_bytes(text, end != NULL);
    return line;
}

static bool take(struct cursor *line, const char *prefix)
{
    const size_t size = strlen(prefix);
    if (line->left < size || memcmp(line->next, prefix, size) != 0)
        return false;
    cursor_bytes(line, size);
    return true;
}

static uint64_t take_number(struct cursor *line, uint32_t base)
{
    uint64_t number = 0;
    while (line->left && (base == 16 ? isxdigit(*line->next) : isdigit(*line->next))) {
        const int digit = tolower(cursor_u8(line));
        number = number * base + (uint64_t)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    return number;
}

/* Zeros at the end are left out. */
static bool parse_costs(struct cursor *line, struct callgrind_line *parsed)
{
    parsed->address = take_number(line, 16);
    for (size_t i = 0; i < CALLGRIND_COST_COUNT; i++)
        parsed->costs[i] = take(line, " ") ? take_number(line, 10) : 0;
    return !line->left;
}

bool callgrind_is_complete(struct bytes text)
{
    if (!text.size || text.data[text.size - 1] != '\n')
        return false;
    const uint8_t *before = memrchr(text.data, '\n', text.size - 1);
    struct cursor line = {before, before ? (size_t)(text.data + text.size - before) : 0};
    return take(&line, "\ntotals:");
}

struct error *callgrind_parse(struct bytes bytes, callgrind_visitor *visit, void *context)
{
    struct callgrind_line parsed = {0};
    bool has_events = false, after_call = false;
    struct cursor text = cursor_over(bytes);
    for (size_t number = 1; text.left; number++) {
        struct cursor line = cursor_over(next_line(&text));
        if (take(&line, "0x")) {
            if (!has_events || !parse_costs(&line, &parsed))
                return error_failed("line %zu is not a count of instructions and branches", number);
            if (!after_call) /* that line has the cost of all that the call ran */
                visit(context, &parsed);
        } else if (take(&line, "ob=")) {
            parsed.object = cursor_bytes(&line, line.left);
        } else if (take(&line, "events:")) {
            has_events = take(&line, " Ir Bc Bcm Bi Bim") && !line.left;
        }
        after_call = take(&line, "calls=");
    }
    return NULL;
}
