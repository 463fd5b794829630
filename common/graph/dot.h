/* Pieces of dot text. Whatever bytes a name holds, it stays text. */
#pragma once

#include "common/base/buffer.h"

#define DOT_FONT "DejaVu Sans,Verdana,sans-serif"
#define DOT_CODE_FONT "DejaVu Sans Mono,Menlo,Consolas,monospace"

#define DOT_TABLE "<table border=\"0\" cellspacing=\"0\" cellpadding=\"2\">"

/* Opens a digraph with the common look. */
void dot_begin(struct buffer *dot, const char *name);
/* Sets the graph's label: a heading, and under it `text`, in which newlines part the lines. */
void dot_append_legend(struct buffer *dot, const char *heading, const char *text);

/* Text inside an HTML-like label. */
void dot_append_text(struct buffer *dot, const char *text);
/* Appends ` tooltip="..."`. Newlines in `detail` part its lines. */
void dot_append_tooltip(struct buffer *dot, const char *name, const char *detail);

/* Colours are 0xRRGGBB. `heat` runs from 0 to 1 over evenly spaced stops. */
uint32_t colour_on_ramp(const uint32_t *stops, size_t count, double heat);
#define COLOUR_ON_RAMP(stops, heat) colour_on_ramp((stops), ARRAY_COUNT(stops), (heat))
/* Near black or white, whichever reads better on the fill. */
uint32_t colour_of_text_on(uint32_t fill);
