/* What each instruction touched, for listings. A zeroed set is empty. */
#pragma once

#include "common/base/id_map.h"
#include "common/query/query.h"

struct data_note {
    const char *text;    /* all of it, for people */
    const char *object;  /* the commonest; NULL without an address */
    const char *sharing; /* or NULL */
    uint64_t samples;
    double stride_bytes; /* or NAN */
};

struct data_notes {
    bool are_recorded;
    VECTOR(struct data_note) all;
    struct id_map by_place;
    struct arena arena;
};

void data_notes_init(struct data_notes *notes, const struct query *query);
void data_notes_deinit(struct data_notes *notes);
/* Or NULL. */
const struct data_note *data_notes_find(const struct data_notes *notes, uint32_t module,
                                        uint64_t address);
