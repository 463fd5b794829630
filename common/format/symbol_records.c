#include "common/format/symbol_records.h"

/* clang-format off */
#define R struct function_record
const struct schema function_schema = SCHEMA(RECORD_FUNCTION, R,
    FIELD(R, id), FIELD(R, module), FIELD(R, name), FIELD(R, symbol), FIELD(R, start),
    FIELD(R, size), FIELD(R, flags), FIELD(R, part_of), FIELD(R, language));
#undef R

#define R struct frame_name
static const struct schema frame_name_item = SCHEMA(0, R, FIELD(R, frame), FIELD(R, function));
#undef R

#define R struct frame_names_record
const struct schema frame_names_schema = SCHEMA(RECORD_FRAME_NAMES, R,
    LIST_FIELD(R, names, frame_name_item));
#undef R

#define R struct function_source
static const struct schema function_source_item = SCHEMA(0, R,
    FIELD(R, function), FIELD(R, file), FIELD(R, line), FIELD(R, flags));
#undef R

#define R struct function_sources_record
const struct schema function_sources_schema = SCHEMA(RECORD_FUNCTION_SOURCES, R,
    LIST_FIELD(R, sources, function_source_item));
#undef R

#define R struct inline_level
static const struct schema inline_level_item = SCHEMA(0, R,
    FIELD(R, function), FIELD(R, file), FIELD(R, line));
#undef R

#define R struct frame_lines
static const struct schema frame_lines_item = SCHEMA(0, R,
    FIELD(R, frame), LIST_FIELD(R, levels, inline_level_item));
#undef R

#define R struct frame_lines_record
const struct schema frame_lines_schema = SCHEMA(RECORD_FRAME_LINES, R,
    LIST_FIELD(R, frames, frame_lines_item));
#undef R

#define R struct source_file_record
const struct schema source_file_schema = SCHEMA(RECORD_SOURCE_FILE, R,
    FIELD(R, id), FIELD(R, path), FIELD(R, hash));
#undef R

#define R struct source_text_record
const struct schema source_text_schema = SCHEMA(RECORD_SOURCE_TEXT, R,
    FIELD(R, file), FIELD(R, text));
#undef R

#define R struct module_symbols_record
const struct schema module_symbols_schema = SCHEMA(RECORD_MODULE_SYMBOLS, R,
    FIELD(R, module), FIELD(R, names_from), FIELD(R, lines_from),
    LIST_FIELD(R, tried, string_schema), FIELD(R, producer));
#undef R

#define R struct code_row
static const struct schema code_row_item = SCHEMA(0, R,
    FIELD(R, size), LIST_FIELD(R, levels, inline_level_item));
#undef R

#define R struct code_target
static const struct schema code_target_item = SCHEMA(0, R, FIELD(R, address), FIELD(R, name));
#undef R

#define R struct code_record
const struct schema code_schema = SCHEMA(RECORD_CODE, R,
    FIELD(R, function), FIELD(R, address), FIELD(R, bytes), LIST_FIELD(R, rows, code_row_item),
    LIST_FIELD(R, targets, code_target_item));
#undef R
/* clang-format on */
