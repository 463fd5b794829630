/* Any bytes, as valid UTF-8 text in each output language. None of these adds quotes unless said. */
#pragma once

#include "common/base/buffer.h"

/* With its quotes. */
void escape_json(struct buffer *buffer, const char *text);
/* Copies JSON so that it can stand inside a <script> or a CDATA section. */
void escape_json_for_markup(struct buffer *buffer, struct bytes json);
/* XML, SVG, HTML and Graphviz's HTML-like labels; content or attribute. Controls become \x1b. */
void escape_markup(struct buffer *buffer, const char *text);
/* A name in a folded stack: ';' becomes ':', and a control character a space. */
void escape_folded(struct buffer *buffer, const char *text);
/* One word of a shell command, quoted if it needs to be. */
void escape_shell(struct buffer *buffer, const char *text);
/* With quotes if it needs them, and a leading ' if a spreadsheet would run it. */
void escape_csv(struct buffer *buffer, const char *text);
void escape_tsv(struct buffer *buffer, const char *text);
