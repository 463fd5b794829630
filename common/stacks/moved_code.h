/*
 * To get huge pages, programs copy their code onto other memory at the same addresses. The mapping
 * then names no file, or a useless one, but the code is still the file's.
 */
#pragma once

#include "common/stacks/tracker_state.h"

typedef VECTOR(struct mapping) mapping_vector;

/* Of a new mapping that has no ELF file: appends the parts that hold a known file's code. */
void moved_code_find(struct tracker *tracker, const struct process *process,
                     const struct mapping_event *event, mapping_vector *parts);
