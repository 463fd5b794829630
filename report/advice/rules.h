/*
 * The rules of advice. Each is a row in its family's table, and docs/advice.md lists them all.
 * False advice is worse than none, so a rule that lacks its evidence says nothing.
 */
#pragma once

#include "report/advice/needs.h"

/* From the least grave. */
enum severity {
    SEVERITY_NOTE, /* about the recording, not the program */
    SEVERITY_LOW,
    SEVERITY_MEDIUM,
    SEVERITY_HIGH,
    SEVERITY_CRITICAL,
    SEVERITY_BY_SHARE,
};

struct advice;

struct rule {
    const char *name;
    /* Adds its findings, if any. */
    void (*check)(struct advice *advice, const struct rule *rule);
    double least_pct; /* the share from which it speaks; further conditions stand beside `check` */
    enum severity severity;
    const struct need *needs[MOST_NEEDS]; /* all of them */
    const struct need *or_else;           /* will do in their place; or NULL */
};

/* Each ends with a zeroed row. They are checked in order, and may defer to earlier findings. */
extern const struct rule lock_rules[], thread_rules[], pipeline_rules[], code_rules[],
    resource_rules[], heap_rules[], recording_rules[], guard_rules[], gc_rules[];
extern const struct rule drop_rules[], waiting_rules[];
extern const struct rule io_rules[];
extern const struct rule python_rules[];
extern const char gil_remedy[];
extern const struct rule data_rules[];

/* A command that shows more, and the view that it shows. */
struct pointer {
    const char *view;
    const char *command;
};

struct finding {
    const struct rule *rule;
    const char *finding;    /* one sentence that stands alone */
    const char *evidence;   /* the measurements */
    const char *suggestion; /* what to try */
    struct pointer more;
    struct site site;   /* all zero if there is no one place */
    const char *lock;   /* or NULL */
    double at_stake_ns; /* 0 if not measured */
    double share_pct;   /* of the program's time; it decides the severity */
    bool is_of_memory;  /* the share then stands for a size */
};

struct advice {
    struct evidence evidence;
    struct arena *arena; /* for the findings' texts */
    VECTOR(struct finding) findings;
    string_vector remarks; /* what a rule saw, and did not take for a fault */
    const char *doubt;     /* what a rule saw but could not judge; or NULL */
};

static inline void advice_remark(struct advice *advice, const char *sentence)
{
    vector_push(&advice->remarks, sentence);
}

static inline void advice_add(struct advice *advice, const struct finding *finding)
{
    vector_push(&advice->findings, *finding);
}

/* The first finding of the rule with this name, or NULL. */
static inline const struct finding *advice_find(const struct advice *advice, const char *rule)
{
    VECTOR_EACH (finding, &advice->findings)
        if (strcmp(finding->rule->name, rule) == 0)
            return finding;
    return NULL;
}
