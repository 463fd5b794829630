#include "report/advice/unchecked.h"

struct unchecked_row {
    const char *rule;
    const char *needs;
    const char *option;
};

static const struct column columns[] = {
    DATA_COLUMN(unchecked_row, rule, COLUMN_TEXT),
    DATA_COLUMN(unchecked_row, needs, COLUMN_TEXT),
    DATA_COLUMN(unchecked_row, option, COLUMN_TEXT),
};

struct lack {
    const struct need *need;
    bool is_met;
    struct buffer rules;
};
typedef VECTOR(struct lack) lack_vector;

/* Asks each need only once. */
static struct lack *lack_of(lack_vector *lacks, const struct need *need, struct evidence *evidence)
{
    VECTOR_EACH (lack, lacks)
        if (lack->need == need)
            return lack;
    vector_push(lacks, (struct lack){need, need->is_met(evidence)});
    return vector_last(lacks);
}

static void judge_rule(struct advice *advice, const struct rule *rule, lack_vector *lacks,
                       struct table *rows)
{
    struct evidence *evidence = &advice->evidence;
    bool is_settled =
        advice_find(advice, rule->name) || (rule->or_else && rule->or_else->is_met(evidence));
    for (size_t i = 0; i < MOST_NEEDS && rule->needs[i]; i++) {
        struct lack *lack = lack_of(lacks, rule->needs[i], evidence);
        if (lack->is_met || is_settled)
            continue;
        is_settled = true;
        buffer_printf(&lack->rules, "%s%s", lack->rules.size ? ", " : "", rule->name);
        TABLE_ADD(rows, unchecked_row, rule->name, lack->need->what, lack->need->option);
    }
}

struct unchecked unchecked_list(struct advice *advice, const struct rule *const *families,
                                size_t family_count, struct document *document)
{
    struct table *rows = TABLE_CREATE(&document->arena, columns);
    struct table *options = LIST_CREATE(&document->arena, text_item, text, COLUMN_TEXT);
    AUTO_VECTOR lack_vector lacks = {0};
    for (size_t i = 0; i < family_count; i++)
        for (const struct rule *rule = families[i]; rule->name; rule++)
            judge_rule(advice, rule, &lacks, rows);
    VECTOR_EACH (lack, &lacks) {
        if (!lack->is_met && lack->need->option)
            TABLE_ADD(options, text_item, .text = lack->need->option);
        if (lack->rules.size)
            document_footnote(document, "Not checked without %s: %s.", lack->need->what,
                              buffer_string(&lack->rules));
        buffer_deinit(&lack->rules);
    }
    return (struct unchecked){rows, options};
}
