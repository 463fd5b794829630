#include "common/graph/dot.h"

#include "common/base/text.h"
#include "common/render/escape.h"

#include <math.h>

/* Graphviz's scanner refuses a token of more than 16 KiB. */
#define STRING_PIECE_BYTES 4000

void dot_begin(struct buffer *dot, const char *name)
{
    /* The two limits bound the time that a tangled graph takes. */
    buffer_printf(dot,
                  "digraph %s {\n"
                  "  graph [fontname=\"" DOT_FONT "\" bgcolor=white pad=0.2 labelloc=t labeljust=l"
                  " nslimit=20 mclimit=4 tooltip=\" \"];\n"
                  "  node [fontname=\"" DOT_FONT "\"];\n"
                  "  edge [fontname=\"" DOT_FONT "\" fontsize=11];\n",
                  name);
}

/* Graphviz reads \N and its like in labels once, and in tooltips twice. */
static void append_escaped(struct buffer *dot, const char *text, const char *backslash)
{
    AUTO_BUFFER struct buffer markup = {0};
    escape_markup(&markup, text);
    for (const char *next = buffer_string(&markup); *next; next++)
        if (*next == '\\')
            buffer_append_string(dot, backslash);
        else
            buffer_append_byte(dot, (uint8_t)*next);
}

void dot_append_text(struct buffer *dot, const char *text)
{
    append_escaped(dot, *text ? text : " ", "\\\\");
}

static void append_lines(struct buffer *dot, const char *text, const char *backslash,
                         const char *line_end)
{
    AUTO_FREE char *lines = string_copy(text);
    char *rest = lines;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        append_escaped(dot, line, backslash);
        if (rest)
            buffer_append_string(dot, line_end);
    }
}

void dot_append_legend(struct buffer *dot, const char *heading, const char *text)
{
    buffer_append_string(dot, "  label=<" DOT_TABLE
                              "<tr><td align=\"left\"><font point-size=\"20\"><b>");
    dot_append_text(dot, heading);
    buffer_append_string(dot, "</b></font></td></tr><tr><td align=\"left\" balign=\"left\">"
                              "<font point-size=\"13\" color=\"#444444\">");
    append_lines(dot, text, "\\\\", "<br/>");
    buffer_append_string(dot, "</font></td></tr><tr><td> </td></tr></table>>;\n");
}

void dot_append_tooltip(struct buffer *dot, const char *name, const char *detail)
{
    AUTO_BUFFER struct buffer text = {0};
    append_escaped(&text, name, "\\\\\\\\");
    buffer_append_string(&text, "&#10;");
    append_lines(&text, detail, "\\\\\\\\", "&#10;");

    buffer_append_string(dot, " tooltip=\"");
    size_t piece_bytes = 0;
    for (size_t i = 0; i < text.size; i++) {
        const bool may_part = i && text.data[i - 1] != '\\' && (text.data[i] & 0xc0) != 0x80;
        if (++piece_bytes > STRING_PIECE_BYTES && may_part) {
            buffer_append_string(dot, "\" + \"");
            piece_bytes = 0;
        }
        buffer_append_byte(dot, text.data[i]);
    }
    buffer_append_byte(dot, '"');
}

uint32_t colour_on_ramp(const uint32_t *stops, size_t count, double heat)
{
    const double position = fmin(fmax(heat, 0), 1) * (double)(count - 1);
    const size_t below = MIN((size_t)position, count - 2);
    const double blend = position - (double)below;
    uint32_t colour = 0;
    for (uint32_t shift = 0; shift < 24; shift += 8) {
        const double from = stops[below] >> shift & 0xff, to = stops[below + 1] >> shift & 0xff;
        colour |= (uint32_t)lround(from + (to - from) * blend) << shift;
    }
    return colour;
}

uint32_t colour_of_text_on(uint32_t fill)
{
    const uint32_t brightness =
        (299 * (fill >> 16) + 587 * (fill >> 8 & 0xff) + 114 * (fill & 0xff)) / 1000;
    return brightness < 135 ? 0xffffff : 0x1a1a1a;
}
