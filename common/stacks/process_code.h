/* One process's code as the unwinder sees it, for as long as the tracker is given no event. */
#pragma once

#include "common/stacks/tracker_state.h"

struct process_code {
    struct tracker *tracker;
    struct process *process;
    uint32_t tid;
    bool with_rules;
    const struct mapping *recent; /* a caller is usually in its callee's mapping */
};

/* The two functions of a struct code_source. Without `with_rules`, a site may lack its rule. */
struct code_site *process_code_find(void *code, uint64_t address);
bool process_code_read(void *code, uint64_t address, void *bytes, size_t size);
