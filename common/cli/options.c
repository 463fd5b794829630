#include "common/cli/options.h"

#include "common/base/text.h"
#include "common/cli/suggest.h"
#include "common/cli/units.h"

#define LONGEST_RANGE 65536
#define HELP_INDENT 30
#define HELP_WIDTH 100

struct match {
    const struct option_spec *spec;
    void *values;
};

struct error *parse_choice(const char *word, const char *choices, uint32_t *index)
{
    AUTO_FREE char *copy = string_copy(choices);
    struct suggestion suggestion = {.word = word};
    char *rest = copy;
    uint32_t position = 0;
    for (const char *choice; (choice = strsep(&rest, "|")); position++) {
        if (string_equal(choice, word)) {
            *index = position;
            return NULL;
        }
        suggestion_offer(&suggestion, choice);
    }
    struct error *error = error_usage("'%s' is not one of %s", word, choices);
    return suggestion.best ? error_remedy(error, "Did you mean '%s'?", suggestion.best) : error;
}

struct error *parse_numbers(const char *text, u32_vector *numbers)
{
    AUTO_FREE char *copy = string_copy(text);
    char *rest = copy;
    for (char *range; (range = strsep(&rest, ","));) {
        uint64_t first = 0;
        AUTO_ERROR struct error *error = parse_count(strsep(&range, "-"), &first);
        uint64_t last = first;
        if (!error && range)
            error = parse_count(range, &last);
        if (error || last < first || last > INT32_MAX || last - first > LONGEST_RANGE)
            return error_usage("'%s' is not a list of numbers. Write it like 3 or 0,2-5", text);
        for (uint64_t number = first; number <= last; number++)
            vector_push(numbers, (uint32_t)number);
    }
    return NULL;
}

static struct error *store(const struct option_spec *spec, void *member, const char *text)
{
    switch (spec->kind) {
    case OPTION_FLAG:
        *(bool *)member = true;
        return NULL;
    case OPTION_STRING:
        *(const char **)member = text;
        return NULL;
    case OPTION_STRINGS:
        vector_push((string_vector *)member, text);
        return NULL;
    case OPTION_COUNT:
        return parse_count(text, member);
    case OPTION_NUMBERS:
        return parse_numbers(text, member);
    case OPTION_PERCENT:
        return parse_percent(text, member);
    case OPTION_DURATION:
        return parse_duration(text, member);
    case OPTION_SIZE:
        return parse_size(text, member);
    case OPTION_CHOICE:
        return parse_choice(text, spec->argument, member);
    case OPTION_CUSTOM:
        break;
    }
    return spec->parse(text, member);
}

/* `attached` is the argument that came in the same word; else one is taken from *rest. */
static struct error *apply(struct match match, const char *spelling, const char *attached,
                           char *const **rest)
{
    const struct option_spec *spec = match.spec;
    const char *text = attached ? attached : spec->implied;
    if (!spec->argument && attached)
        return error_usage("%s takes no value", spelling);
    if (spec->argument && !text) {
        if (!**rest)
            return error_usage("%s needs a value: %s %s", spelling, spelling, spec->argument);
        text = *(*rest)++;
    }
    if (!match.values)
        return NULL;
    struct error *error = store(spec, (char *)match.values + spec->offset, text ? text : "");
    return error ? error_prefix(error, "%s", spelling) : NULL;
}

/* By name, or by letter if name is NULL. */
static struct match find(const struct command_line *line, const char *name, char letter)
{
    for (size_t i = 0; i < line->group_count; i++)
        for (const struct option_spec *spec = line->groups[i].specs; spec && spec->name; spec++)
            if (name ? string_equal(spec->name, name) : spec->letter == letter)
                return (struct match){spec, line->groups[i].values};
    return (struct match){0};
}

static struct error *unknown_option(const struct command_line *line, const char *spelling)
{
    if (line->context)
        return error_usage("%s does not take %s. '%s --help' lists its options", line->context,
                           spelling, line->context);
    struct suggestion suggestion = {.word = spelling + strspn(spelling, "-")};
    suggestion_offer(&suggestion, "help");
    suggestion_offer(&suggestion, "version");
    for (size_t i = 0; i < line->group_count; i++)
        for (const struct option_spec *spec = line->groups[i].specs; spec && spec->name; spec++)
            suggestion_offer(&suggestion, spec->name);
    if (suggestion.best)
        return error_usage("unknown option %s. Did you mean --%s?", spelling, suggestion.best);
    return error_usage("unknown option %s. --help lists the options", spelling);
}

static struct error *parse_long(const struct command_line *line, const char *word,
                                char *const **rest)
{
    const char *equals = strchrnul(word, '=');
    AUTO_FREE char *spelling = string_copy_bytes(word, (size_t)(equals - word));
    const struct match match = find(line, spelling + 2, 0);
    if (!match.spec)
        return unknown_option(line, spelling);
    return apply(match, spelling, *equals ? equals + 1 : NULL, rest);
}

static struct error *parse_letters(const struct command_line *line, const char *word,
                                   char *const **rest)
{
    for (const char *letter = word + 1; *letter; letter++) {
        const char spelling[] = {'-', *letter, '\0'};
        const struct match match = find(line, NULL, *letter);
        if (!match.spec)
            return unknown_option(line, word);
        if (match.spec->argument)
            return apply(match, spelling, letter[1] ? letter + 1 : NULL, rest);
        TRY(apply(match, spelling, NULL, rest));
    }
    return NULL;
}

struct error *options_parse(struct command_line *line, char *const *arguments)
{
    bool only_operands = false;
    while (*arguments) {
        const char *word = *arguments++;
        if (only_operands || word[0] != '-' || !word[1]) {
            vector_push(&line->operands, word);
            only_operands |= line->stop_at_operand;
        } else if (string_equal(word, "--")) {
            only_operands = true;
        } else if (string_equal(word, "-h") || string_equal(word, "--help")) {
            line->help = true;
        } else if (string_equal(word, "--version")) {
            line->version = true;
        } else {
            TRY((word[1] == '-' ? parse_long : parse_letters)(line, word, &arguments));
        }
    }
    return NULL;
}

void options_release(const struct option_group *groups, size_t group_count)
{
    for (const struct option_group *group = groups; group < groups + group_count; group++) {
        if (!group->values)
            continue;
        for (const struct option_spec *spec = group->specs; spec && spec->name; spec++) {
            void *member = (char *)group->values + spec->offset;
            if (spec->kind == OPTION_STRINGS)
                vector_deinit((string_vector *)member);
            else if (spec->kind == OPTION_NUMBERS)
                vector_deinit((u32_vector *)member);
        }
    }
}

static void append_option_help(struct buffer *help, const struct option_spec *spec)
{
    const size_t start = help->size;
    if (spec->letter)
        buffer_printf(help, "  -%c, --%s", spec->letter, spec->name);
    else
        buffer_printf(help, "      --%s", spec->name);
    if (spec->argument)
        buffer_printf(help, spec->implied ? "[=%s]" : " %s", spec->argument);

    size_t column = help->size - start;
    bool break_line = column + 2 > HELP_INDENT;
    for (const char *word = spec->help; *word; word += strspn(word, " ")) {
        const size_t size = strcspn(word, " ");
        if (break_line || column + 1 + size > HELP_WIDTH) {
            buffer_append_byte(help, '\n');
            column = 0;
        }
        const size_t gap = column < HELP_INDENT ? HELP_INDENT - column : 1;
        buffer_printf(help, "%*s%.*s", (int)gap, "", (int)size, word);
        column += gap + size;
        word += size;
        break_line = false;
    }
    buffer_append_byte(help, '\n');
}

void options_append_help(struct buffer *help, const struct option_group *groups, size_t group_count)
{
    for (const struct option_group *group = groups; group < groups + group_count; group++) {
        if (!group->specs)
            continue;
        if (group->title)
            buffer_printf(help, "\n%s:\n", group->title);
        for (const struct option_spec *spec = group->specs; spec->name; spec++)
            append_option_help(help, spec);
    }
}
