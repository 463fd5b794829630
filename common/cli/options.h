/*
 * Command lines, parsed and documented from one table. Each part of a tool has a table of its own
 * that fills a structure of its own; together they make a list of groups.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/vector.h"

/* Each kind fills a member of the type named here. */
enum option_kind {
    OPTION_FLAG,     /* bool */
    OPTION_STRING,   /* const char * */
    OPTION_STRINGS,  /* string_vector; repeatable */
    OPTION_COUNT,    /* uint64_t */
    OPTION_NUMBERS,  /* u32_vector, from "1,4-6"; repeatable */
    OPTION_PERCENT,  /* double */
    OPTION_DURATION, /* uint64_t, in nanoseconds */
    OPTION_SIZE,     /* uint64_t, in bytes */
    OPTION_CHOICE,   /* an enum: the index of the word in `argument`, which is like "a|b|c" */
    OPTION_CUSTOM,   /* whatever `parse` does with the member's address */
};

/* A table ends with a zeroed entry. */
struct option_spec {
    const char *name; /* without dashes */
    char letter;      /* or 0 */
    enum option_kind kind;
    size_t offset;        /* of the member in the group's values */
    const char *argument; /* as the help shows it; NULL if it takes none */
    const char *help;
    /* Makes the argument optional (--name[=ARGUMENT]); the bare option stands for this text. */
    const char *implied;
    struct error *(*parse)(const char *text, void *member);
};

struct option_group {
    const char *title;
    const struct option_spec *specs; /* may be NULL */
    void *values;                    /* NULL accepts the options and drops them */
};

struct command_line {
    const struct option_group *groups;
    size_t group_count;
    bool stop_at_operand; /* what follows the first operand is never an option */
    const char *context;  /* a subcommand, to name when an option is not one of its own; or NULL */

    /* Results. -h, --help and --version are always understood. The caller frees the vector. */
    string_vector operands;
    bool help;
    bool version;
};

/* `arguments` ends with NULL, leaves out the program's name, and must outlive the values. */
MUST_CHECK struct error *options_parse(struct command_line *line, char *const *arguments);
/* Frees the vectors that parsing filled. */
void options_release(const struct option_group *groups, size_t group_count);
void options_append_help(struct buffer *help, const struct option_group *groups,
                         size_t group_count);

/* The index of `word` in choices like "a|b|c", or a usage error that lists them. */
MUST_CHECK struct error *parse_choice(const char *word, const char *choices, uint32_t *index);
/* Appends the numbers of a list like "0,2-5". */
MUST_CHECK struct error *parse_numbers(const char *text, u32_vector *numbers);
