/* A frame that comes with its names: an interpreter's, or one from another tool's file. */
#pragma once

#include "common/format/symbol_records.h"

struct symbol_level {
    const char *function;
    const char *file; /* or NULL */
    uint32_t line;    /* 0 if unknown, like the next */
    uint32_t function_line;
};

struct frame_symbol {
    enum language language;
    /* At least one. More are inlined calls, innermost first. */
    LIST(struct symbol_level) levels;
};
