/* The rows of the advice view: one a finding, the gravest first. */
#pragma once

#include "common/render/table.h"

struct advice_row {
    const char *rule;
    const char *severity;
    const char *finding;
    const char *evidence;
    const char *suggestion;
    const char *function;
    const char *file;
    struct number_cell line;
    const char *command;
    const char *view;
    const char *lock;
    struct number_cell at_stake_ns;
};
