/* The three forms of a code object's table of lines. */
#pragma once

#include "common/base/bytes.h"

/*
 * The line of an instruction, or that of the last before it which has one. 0 if the table does not
 * reach so far.
 */
uint32_t python_line_at(uint32_t minor, struct bytes table, bool is_all, uint32_t first_line,
                        uint32_t position);
