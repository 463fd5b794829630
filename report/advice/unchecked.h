/* The rules that could not judge, by what each lacked. It all follows from the rules' table. */
#pragma once

#include "common/render/document.h"
#include "report/advice/rules.h"

struct unchecked {
    const struct table *rules;   /* each with what it needs */
    const struct table *options; /* of krecord, whose evidence is absent */
};

/* After the rules have run. Also adds a footnote for each need that is not met. */
struct unchecked unchecked_list(struct advice *advice, const struct rule *const *families,
                                size_t family_count, struct document *document);
