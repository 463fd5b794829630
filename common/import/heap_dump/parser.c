#include "common/import/heap_dump/parser.h"

#include "common/base/text.h"
#include "common/format/container.h"

#include <ctype.h>
#include <math.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define FIGURE_LIMIT (UINT64_C(1) << 56)

struct dump_parser {
    struct heap_dump *dump;
    const char *at; /* in the present line */
    bool is_jemalloc;
    bool awaits_figures; /* of the last stack */
};

static struct bytes without_preamble(struct bytes file)
{
    size_t skipped = file.size >= 3 && memcmp(file.data, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    while (skipped < file.size && isspace(file.data[skipped]))
        skipped++;
    return (struct bytes){file.data + skipped, file.size - skipped};
}

bool heap_dump_starts_with(struct bytes file, const char *start)
{
    file = without_preamble(file);
    return file.size >= strlen(start) && memcmp(file.data, start, strlen(start)) == 0;
}

static bool take_text(struct dump_parser *parser, const char *text)
{
    parser->at += strspn(parser->at, " \t");
    if (!string_starts_with(parser->at, text))
        return false;
    parser->at += strlen(text);
    return true;
}

static bool take_number(struct dump_parser *parser, int base, uint64_t *number)
{
    parser->at += strspn(parser->at, " \t");
    char *end = NULL;
    if (!isxdigit((unsigned char)*parser->at))
        return false;
    *number = strtoull(parser->at, &end, base);
    const bool taken = end != parser->at && *number < (base == 10 ? FIGURE_LIMIT : UINT64_MAX);
    parser->at = end;
    return taken;
}

static bool take_figures(struct dump_parser *parser, struct dump_figures *figures)
{
    static const char *const after[DUMP_FIGURE_COUNT] = {":", "[", ":", "]"};
    for (size_t i = 0; i < DUMP_FIGURE_COUNT; i++)
        if (!take_number(parser, 10, &figures->values[i]) || !take_text(parser, after[i]))
            return false;
    return true;
}

static bool take_stack(struct dump_parser *parser)
{
    struct gperftools_profile *stacks = &parser->dump->stacks;
    struct gperftools_entry entry = {.first_address = stacks->addresses.count};
    for (uint64_t address; *parser->at; entry.depth++) {
        if (entry.depth == STACK_LIMIT_FRAMES - 1 || !take_number(parser, 16, &address))
            return false;
        vector_push(&stacks->addresses, address);
    }
    vector_push(&stacks->entries, entry);
    vector_add(&parser->dump->figures);
    return true;
}

/* A block of the mean size was sampled with the chance 1 - exp(-size / interval). */
static void scale_up(uint64_t *count, uint64_t *bytes, uint64_t interval_bytes)
{
    if (!interval_bytes || !*count || !*bytes)
        return;
    const double chance = -expm1(-(double)*bytes / (double)*count / (double)interval_bytes);
    *count = (uint64_t)fmin((double)*count / chance + 0.5, (double)FIGURE_LIMIT);
    *bytes = (uint64_t)fmin((double)*bytes / chance + 0.5, (double)FIGURE_LIMIT);
}

static void set_figures(struct heap_dump *dump, struct dump_figures figures)
{
    uint64_t *values = figures.values;
    scale_up(&values[DUMP_LIVE_COUNT], &values[DUMP_LIVE_BYTES], dump->interval_bytes);
    scale_up(&values[DUMP_ALLOC_COUNT], &values[DUMP_ALLOC_BYTES], dump->interval_bytes);
    *vector_last(&dump->figures) = figures;
}

/* tcmalloc's samples, and its list of growth, only repeat what is live in the second pair. */
static bool parse_header(struct dump_parser *parser)
{
    struct heap_dump *dump = parser->dump;
    struct dump_figures totals;
    parser->is_jemalloc = take_text(parser, JEMALLOC_START);
    if (parser->is_jemalloc)
        return take_number(parser, 10, &dump->interval_bytes);
    if (!take_text(parser, GPERFTOOLS_HEAP_START) || !take_figures(parser, &totals) ||
        !take_text(parser, "@"))
        return false;
    if (take_text(parser, JEMALLOC_START))
        return take_number(parser, 10, &dump->interval_bytes);
    dump->has_allocated = take_text(parser, "heapprofile");
    return dump->has_allocated || take_text(parser, "growth") ||
           (take_text(parser, "heap") && !*parser->at);
}

/* The lines for single threads add up to that for all, "t*". */
static bool parse_jemalloc_line(struct dump_parser *parser)
{
    struct dump_figures figures;
    if (take_text(parser, "@"))
        return parser->awaits_figures = take_stack(parser);
    if (!take_text(parser, "t*:"))
        return take_text(parser, "t") || take_text(parser, "f:");
    if (!take_figures(parser, &figures))
        return false;
    if (parser->awaits_figures) {
        parser->dump->has_allocated |= figures.values[DUMP_ALLOC_COUNT] != 0;
        set_figures(parser->dump, figures);
    }
    parser->awaits_figures = false;
    return true;
}

static bool parse_line(struct dump_parser *parser)
{
    struct heap_dump *dump = parser->dump;
    struct dump_figures figures;
    if (dump->stacks.complete) {
        gperftools_parse_mapping(&dump->stacks, parser->at);
        return true;
    }
    if (take_text(parser, "MAPPED_LIBRARIES:"))
        return dump->stacks.complete = true;
    if (parser->is_jemalloc)
        return parse_jemalloc_line(parser);
    if (!take_figures(parser, &figures) || !take_text(parser, "@") || !take_stack(parser))
        return false;
    set_figures(dump, figures);
    return true;
}

static char *trim(char *line)
{
    char *end = line + strlen(line);
    while (end > line && isspace((unsigned char)end[-1]))
        *--end = '\0';
    return line + strspn(line, " \t");
}

struct error *heap_dump_parse(struct heap_dump *dump, struct bytes file)
{
    const struct bytes content = without_preamble(file);
    char *text = arena_copy(&dump->stacks.arena, content.data, content.size);
    struct dump_parser parser = {dump, trim(strsep(&text, "\n"))};
    if (!parse_header(&parser))
        return error_failed("this heap dump has a first line of a kind that is not known. Those "
                            "of HEAPPROFILE, of tcmalloc's samples and of jemalloc can be read; "
                            "from Go, fetch the profile without debug=1");
    for (size_t number = 2; text; number++) {
        parser.at = trim(strsep(&text, "\n"));
        const bool is_cut = !text && !dump->stacks.complete;
        if (*parser.at && !is_cut && !parse_line(&parser))
            return error_failed("this heap dump is damaged at line %zu. Have it written again",
                                number);
    }
    return NULL;
}

void heap_dump_deinit(struct heap_dump *dump)
{
    gperftools_profile_deinit(&dump->stacks);
    vector_deinit(&dump->figures);
}
