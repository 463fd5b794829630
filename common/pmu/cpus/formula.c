#include "common/pmu/cpus/formula.h"

#include "common/base/text.h"

#include <ctype.h>
#include <math.h>

#define NAME_LIMIT 64

struct formula_parser {
    const char *next;
    name_resolver *resolve;
    void *context;
};

static bool take(struct formula_parser *parser, const char *token)
{
    parser->next += strspn(parser->next, " ");
    if (!string_starts_with(parser->next, token))
        return false;
    parser->next += strlen(token);
    return true;
}

static double parse_sum(struct formula_parser *parser);

static double parse_sum_before(struct formula_parser *parser, const char *end)
{
    const double value = parse_sum(parser);
    return take(parser, end) ? value : NAN;
}

static double parse_name(struct formula_parser *parser)
{
    char name[NAME_LIMIT] = "";
    const size_t size = strspn(parser->next, "abcdefghijklmnopqrstuvwxyz0123456789_");
    if (!size || size >= sizeof(name))
        return NAN;
    memcpy(name, parser->next, size);
    parser->next += size;
    return parser->resolve(parser->context, name);
}

static double parse_factor(struct formula_parser *parser)
{
    if (take(parser, "("))
        return parse_sum_before(parser, ")");
    if (take(parser, "max(")) {
        const double a = parse_sum_before(parser, ",");
        const double b = parse_sum_before(parser, ")");
        return isnan(a) || isnan(b) ? NAN : MAX(a, b);
    }
    if (!isdigit((unsigned char)*parser->next))
        return parse_name(parser);
    double number = 0;
    while (isdigit((unsigned char)*parser->next))
        number = 10 * number + (*parser->next++ - '0');
    return number;
}

static double parse_product(struct formula_parser *parser)
{
    for (double value = parse_factor(parser);;) {
        if (take(parser, "*")) {
            value *= parse_factor(parser);
        } else if (take(parser, "/")) {
            const double divisor = parse_factor(parser);
            value = divisor != 0 ? value / divisor : value == 0 ? 0 : NAN;
        } else {
            return value;
        }
    }
}

static double parse_sum(struct formula_parser *parser)
{
    for (double value = parse_product(parser);;) {
        if (take(parser, "+"))
            value += parse_product(parser);
        else if (take(parser, "-"))
            value -= parse_product(parser);
        else
            return value;
    }
}

double formula_evaluate(const char *formula, name_resolver *resolve, void *context)
{
    struct formula_parser parser = {formula, resolve, context};
    const double value = parse_sum(&parser);
    return *parser.next ? NAN : value;
}
