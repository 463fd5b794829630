/* Text that may hold any bytes: comparing it, decoding it, and making it safe to show. */
#pragma once

#include "common/base/buffer.h"

#define REPLACEMENT_CHARACTER 0xfffd

static inline bool string_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool string_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool string_ends_with(const char *text, const char *suffix);

/* Decodes one character and steps over it. A byte that is not UTF-8 gives the replacement. */
uint32_t utf8_next(const char **text);
void utf8_append(struct buffer *buffer, uint32_t character);

/* C0 and C1 controls, and the characters that reorder or break a line of text. */
bool character_is_control(uint32_t character);
/* Terminal cells, whatever the locale: 0 for combining marks, 2 for East Asian wide ones. */
uint32_t character_width(uint32_t character);

/* Whether it is all visible ASCII, which is printable as it is, and takes a cell a byte. */
bool text_is_plain(struct bytes text);
/* Appends valid UTF-8 that cannot drive a terminal: controls are spelled as \n, \x1b and so on. */
void text_append_printable(struct buffer *buffer, const char *text);
/* The terminal cells that printable text takes. */
size_t text_width(const char *printable);
/* Append printable text cut to `width` cells, with an ellipsis in place of its end or its start. */
void text_append_start(struct buffer *buffer, const char *printable, size_t width);
void text_append_end(struct buffer *buffer, const char *printable, size_t width);
