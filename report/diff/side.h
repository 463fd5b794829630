/* What one recording brings to a comparison: named figures of one aspect, with their noise. */
#pragma once

#include "common/base/interner.h"
#include "common/render/table.h"
#include "report/diff/spread.h"

/* Strings are never NULL. */
struct item {
    const char *name;
    const char *group; /* a function's module, a lock's kind, a metric's parent */
    const char *file;  /* without its directories, which move */
    double value;
    double events; /* behind a sum */
    double error;  /* the standard error of a share; NAN if unknown */
    bool in_kernel;
    struct spread spread; /* of a mean over runs */
};

struct side {
    struct interner keys;
    struct arena arena;
    VECTOR(struct item) items;
    double unit;         /* of one event, for an item that this side lacks; 0 if it cannot say */
    const char *source;  /* how it was measured, where two sides must agree; or NULL */
    const char *title;   /* of what it measured, where the aspect's does not say; or NULL */
    size_t run_count;    /* of which its values are the means */
    struct spread total; /* of each run's sum */
    double foreign;      /* how much of its total may be due to other work on the machine */
    bool is_uncounted;   /* nothing says how many events made its figures, or how sure they are */
};

void side_deinit(struct side *side);
/* Adds to the item with the same three strings, if there is one. */
struct item *side_add(struct side *side, struct item item);

/* `other` is the profile that it will be compared with. */
struct item function_item(const struct profile *profile, const struct profile *other,
                          uint32_t index);

/* A share fills the percentages, and any other aspect the amounts. */
struct diff_row {
    const char *name;
    const char *group;
    struct number_cell old_amount;
    struct number_cell new_amount;
    struct real_cell old_pct;
    struct real_cell new_pct;
    struct real_cell delta_pct;
    struct real_cell delta_low_pct;
    struct real_cell delta_high_pct;
    struct flag_cell significant;
    const char *verdict;
    const char *source;
};

struct aspect {
    const char *by;
    const char *title;
    struct column name, group, old, new; /* of a diff_row */
    bool is_share;                       /* compared in points, and without a total */
    double noise_factor;                 /* how much more than CPU time it varies between runs */
    /* An ERROR_NO_DATA if the recording lacks it. `other` is what it will be compared with. */
    struct error *(*load)(const struct query *query, const struct query *other, struct side *side);
    bool follows_weight;  /* its title and amounts are those of the measure that is asked for */
    bool absence_is_zero; /* a run in which `load` finds no data had none, if another has some */
    bool is_one_figure;   /* its only row is its total */
};

#define ASPECT_CHOICES \
    "function|instructions|lock|topdown|branch|heap|heap-peak|heap-live|wall|wait"
/* In the order of ASPECT_CHOICES, and ended by a zeroed one. */
extern const struct aspect diff_aspects[];

const struct aspect *aspect_named(const char *by);
/* The aspect as it shows this measure. */
struct aspect aspect_for_measure(const struct aspect *aspect, const struct measure *measure);

/* Either item may be NULL. */
struct pair {
    const struct item *old, *new;
    struct change change;
};
typedef VECTOR(struct pair) pair_vector;

/* Puts every item of both sides into one pair. */
void sides_match(const struct side *old, const struct side *new, pair_vector *pairs);
