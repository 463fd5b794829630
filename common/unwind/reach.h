/* Tells whether a call could have led to a place, to expose a word that only looks like a caller.
 */
#pragma once

#include "common/unwind/walk.h"

/*
 * From `entry` along jumps and branches, past calls. False only if every way was followed to its
 * end, and none touched `place`.
 */
bool code_may_reach(const struct arch *arch, const struct code_source *code, uint64_t entry,
                    uint64_t place);
