/* Text for people. Whatever these are given comes out printable; only styles make escapes. */
#pragma once

#include "common/render/document.h"
#include "common/render/output.h"

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_HOT,
    STYLE_WARM,
    STYLE_GOOD,
    STYLE_ACCENT
};

/* A function that a line is about. */
struct named_function {
    const char *name;
    const char *module; /* or NULL */
    uint32_t depth;     /* in a tree, from 1; else 0 */
};

/* For the terminal browser. Each call tells of the line that is being written. */
struct screen_observer {
    /* `row` is NULL for the headings. */
    void (*row)(void *context, const struct table *table, const void *row);
    void (*function)(void *context, struct named_function function);
    void *context;
};

/* For a view that lays out its own lines; tables need no such call. */
void screen_note_function(struct output *output, struct named_function function);
/* If the text begins with the escape of a style, takes that and steps over it. */
bool screen_read_style(const char **text, enum style *style);

/* The style of a share of this size. */
enum style style_for_heat(double pct);

/* Neither ends the line, and a newline in the text is shown as \n. */
void screen_text(struct output *output, enum style style, const char *text);
void screen_print(struct output *output, enum style style, const char *format, ...) PRINTF_LIKE(3);
/* The same for text that has been made printable. */
void screen_printable(struct output *output, enum style style, struct bytes text);
/* Exactly `width` cells: cut with an ellipsis, or padded. */
void screen_field(struct output *output, enum style style, const char *text, size_t width);
void screen_bar(struct output *output, enum style style, double pct, size_t width);
/* One cell a value, from nothing up to `highest`. NAN is a gap. */
void screen_sparkline(struct output *output, const double *values, size_t count, double highest);
void screen_end_line(struct output *output);

/* Whole lines. A heading has an empty line before it; a paragraph is wrapped. */
void screen_heading(struct output *output, const char *format, ...) PRINTF_LIKE(2);
void screen_paragraph(struct output *output, enum style style, size_t indent, const char *format,
                      ...) PRINTF_LIKE(4);
/* Wraps the rest of a line that has reached column `indent`, and ends it. */
void screen_wrap(struct output *output, enum style style, size_t indent, const char *text);

/* A value as the screen spells it, printable and not yet cut. Null is "-". */
void screen_append_value(struct buffer *text, enum column_type type, struct value value);
/* The columns with a heading and any value, aligned, and fitted to the terminal. */
void screen_table(struct output *output, const struct table *table, size_t indent);

/* One row down the page, a line for each heading and value. */
void screen_fields(struct output *output, const struct table *table, size_t row, size_t indent);

/* The width to lay out for: the terminal's, or a usual one. */
size_t screen_width(const struct output *output);
