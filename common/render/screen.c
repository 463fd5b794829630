#include "common/render/screen.h"

#include "common/base/text.h"

#define WIDTH_WITHOUT_TERMINAL 160
#define PARAGRAPH_WIDTH 100

static const char *const style_codes[] = {
    [STYLE_PLAIN] = "\033[0m",   [STYLE_BOLD] = "\033[1m",  [STYLE_DIM] = "\033[2m",
    [STYLE_HOT] = "\033[1;31m",  [STYLE_WARM] = "\033[33m", [STYLE_GOOD] = "\033[32m",
    [STYLE_ACCENT] = "\033[36m",
};

void screen_note_function(struct output *output, struct named_function function)
{
    if (output->observer && function.name)
        output->observer->function(output->observer->context, function);
}

bool screen_read_style(const char **text, enum style *style)
{
    for (size_t i = 0; **text == '\033' && i < ARRAY_COUNT(style_codes); i++) {
        if (string_starts_with(*text, style_codes[i])) {
            *text += strlen(style_codes[i]);
            *style = (enum style)i;
            return true;
        }
    }
    return false;
}

enum style style_for_heat(double pct)
{
    return pct >= 10 ? STYLE_HOT : pct >= 2 ? STYLE_WARM : STYLE_PLAIN;
}

size_t screen_width(const struct output *output)
{
    return output->width ? MAX(output->width, 40) : WIDTH_WITHOUT_TERMINAL;
}

static void begin_style(struct output *output, enum style style)
{
    if (output->colour && style != STYLE_PLAIN)
        buffer_append_string(&output->buffer, style_codes[style]);
}

static void end_style(struct output *output, enum style style)
{
    if (output->colour && style != STYLE_PLAIN)
        buffer_append_string(&output->buffer, style_codes[STYLE_PLAIN]);
}

void screen_text(struct output *output, enum style style, const char *text)
{
    begin_style(output, style);
    text_append_printable(&output->buffer, text);
    end_style(output, style);
}

void screen_printable(struct output *output, enum style style, struct bytes text)
{
    begin_style(output, style);
    buffer_append(&output->buffer, text.data, text.size);
    end_style(output, style);
}

void screen_print(struct output *output, enum style style, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    screen_text(output, style, text);
}

void screen_field(struct output *output, enum style style, const char *text, size_t width)
{
    AUTO_BUFFER struct buffer printable = {0};
    AUTO_BUFFER struct buffer cut = {0};
    text_append_printable(&printable, text);
    text_append_start(&cut, buffer_string(&printable), width);
    screen_text(output, style, buffer_string(&cut));
    buffer_append_repeated(&output->buffer, " ", width - text_width(buffer_string(&cut)));
}

void screen_bar(struct output *output, enum style style, double pct, size_t width)
{
    static const char *const parts[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    const size_t eighths = pct > 0 ? (size_t)(fmin(pct, 100) / 100 * (double)width * 8 + 0.5) : 0;
    begin_style(output, style);
    buffer_append_repeated(&output->buffer, "█", eighths / 8);
    buffer_append_string(&output->buffer, parts[eighths % 8]);
    end_style(output, style);
    buffer_append_repeated(&output->buffer, " ", width - (eighths + 7) / 8);
}

void screen_sparkline(struct output *output, const double *values, size_t count, double highest)
{
    static const char *const levels[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    begin_style(output, STYLE_ACCENT);
    for (size_t i = 0; i < count; i++) {
        const double share = values[i] > 0 && highest > 0 ? fmin(values[i] / highest, 1) : 0;
        const size_t level = share > 0 ? MAX((size_t)(share * 8 + 0.5), 1) : 0;
        buffer_append_string(&output->buffer, levels[level]);
    }
    end_style(output, STYLE_ACCENT);
}

void screen_end_line(struct output *output)
{
    struct buffer *buffer = &output->buffer;
    while (buffer->size && buffer->data[buffer->size - 1] == ' ')
        buffer->size--;
    buffer_append_byte(buffer, '\n');
    output_drain(output);
}

void screen_heading(struct output *output, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    screen_end_line(output);
    screen_text(output, STYLE_BOLD, text);
    screen_end_line(output);
}

void screen_wrap(struct output *output, enum style style, size_t indent, const char *text)
{
    AUTO_BUFFER struct buffer printable = {0};
    text_append_printable(&printable, text);
    const size_t width = MIN(screen_width(output), PARAGRAPH_WIDTH);
    size_t column = indent;
    char *rest = buffer_string(&printable);
    begin_style(output, style);
    for (const char *word, *gap = ""; (word = strsep(&rest, " ")); gap = " ") {
        if (*gap && column + 1 + text_width(word) > width) {
            end_style(output, style);
            screen_end_line(output);
            buffer_append_repeated(&output->buffer, " ", indent);
            begin_style(output, style);
            column = indent;
            gap = "";
        }
        buffer_printf(&output->buffer, "%s%s", gap, word);
        column += strlen(gap) + text_width(word);
    }
    end_style(output, style);
    screen_end_line(output);
}

void screen_paragraph(struct output *output, enum style style, size_t indent, const char *format,
                      ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    buffer_append_repeated(&output->buffer, " ", indent);
    screen_wrap(output, style, indent, text);
}
