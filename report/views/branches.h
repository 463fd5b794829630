/* The rows of the branches view, whatever they are by. */
#pragma once

#include "common/render/table.h"

struct branch_row {
    struct real_cell share_pct;
    struct number_cell mispredicted;
    struct number_cell executed;
    struct real_cell mispredict_pct;
    const char *function;
    const char *place;
    const char *file;
    struct number_cell line;
    struct number_cell address;
    const char *kind;
    const char *module;
    const char *source;
};
