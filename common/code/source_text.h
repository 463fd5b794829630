/* The bytes of a source file as lines of UTF-8, numbered as a compiler numbers them. */
#pragma once

#include "common/base/arena.h"
#include "common/base/bytes.h"

struct source_text {
    const char **lines; /* without their ends; line N is at index N - 1 */
    uint32_t line_count;
};

/* Reads UTF-8, UTF-16, GBK and Latin-1, with LF, CRLF or CR. The result is in the arena. */
struct source_text source_text_decode(struct bytes contents, struct arena *arena);

/* Whether the contents have this source_hash(), as they are or turned into UTF-8 with LFs. */
bool source_text_matches(struct bytes contents, struct bytes hash);

/* NULL past either end. */
static inline const char *source_text_line(const struct source_text *text, uint32_t line)
{
    return line && line <= text->line_count ? text->lines[line - 1] : NULL;
}
