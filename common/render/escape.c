#include "common/render/escape.h"

#include "common/base/text.h"

/* What stands for a character, NULL if it stands for itself; `spare` has room for one spelling. */
typedef const char *replacer(uint32_t character, char spare[static 12]);

/* Runs of ordinary characters are copied at once; `special` lists the printable ASCII that is not.
 */
static void append_replaced(struct buffer *buffer, const char *text, const char *special,
                            replacer *replace)
{
    while (*text) {
        const size_t before_special = strcspn(text, special);
        const char *const limit = text + before_special;
        if (!*limit && text_is_plain((struct bytes){(const uint8_t *)text, before_special})) {
            buffer_append(buffer, text, before_special);
            return;
        }
        do {
            const char *end = text;
            while (end < limit && (uint8_t)(*end - ' ') < 0x7f - ' ')
                end++;
            buffer_append(buffer, text, (size_t)(end - text));
            text = end;
            if (!*text)
                return;
            char spare[12];
            const uint32_t character = utf8_next(&text);
            const char *replacement = replace(character, spare);
            if (replacement)
                buffer_append_string(buffer, replacement);
            else
                utf8_append(buffer, character);
        } while (text < limit);
    }
}

static const char *spell(char spare[static 12], char letter, uint32_t character, size_t digits)
{
    spare[0] = '\\';
    spare[1] = letter;
    for (size_t i = 0; i < digits; i++)
        spare[2 + i] = "0123456789abcdef"[character >> (4 * (digits - 1 - i)) & 15];
    spare[2 + digits] = '\0';
    return spare;
}

static const char *visible_control(uint32_t character, char spare[static 12])
{
    if (character == '\n' || character == '\t' || character == '\r')
        return character == '\n' ? "\\n" : character == '\t' ? "\\t" : "\\r";
    if (!character_is_control(character))
        return NULL;
    return character < 0x100 ? spell(spare, 'x', character, 2) : spell(spare, 'u', character, 4);
}

static const char *replace_json(uint32_t character, char spare[static 12])
{
    if (character == '"' || character == '\\')
        return character == '"' ? "\\\"" : "\\\\";
    if (character == '\n' || character == '\t')
        return visible_control(character, spare);
    const bool not_xml = character == 0xfffe || character == 0xffff;
    return not_xml || character_is_control(character) ? spell(spare, 'u', character, 4) : NULL;
}

void escape_json(struct buffer *buffer, const char *text)
{
    buffer_append_byte(buffer, '"');
    append_replaced(buffer, text, "\"\\", replace_json);
    buffer_append_byte(buffer, '"');
}

/* In JSON these characters occur only inside strings, where \u spells anything. */
void escape_json_for_markup(struct buffer *buffer, struct bytes json)
{
    char spare[12];
    for (size_t i = 0; i < json.size; i++) {
        const uint8_t byte = json.data[i];
        if (byte == '<' || byte == '>' || byte == '&')
            buffer_append_string(buffer, spell(spare, 'u', byte, 4));
        else
            buffer_append_byte(buffer, byte);
    }
}

static const char *replace_markup(uint32_t character, char spare[static 12])
{
    switch (character) {
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '&':
        return "&amp;";
    case '"':
        return "&quot;";
    case '\'':
        return "&#39;";
    case 0xfffe: /* XML has no way to spell these two */
    case 0xffff:
        return spell(spare, 'u', character, 4);
    default:
        return visible_control(character, spare);
    }
}

void escape_markup(struct buffer *buffer, const char *text)
{
    append_replaced(buffer, text, "<>&\"'", replace_markup);
}

static const char *replace_folded(uint32_t character, UNUSED char spare[static 12])
{
    return character == ';' ? ":" : character_is_control(character) ? " " : NULL;
}

void escape_folded(struct buffer *buffer, const char *text)
{
    append_replaced(buffer, text, ";", replace_folded);
}

void escape_shell(struct buffer *buffer, const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                "_-+=/.,:@%";
    if (*text && !text[strspn(text, plain)]) {
        buffer_append_string(buffer, text);
        return;
    }
    buffer_append_byte(buffer, '\'');
    for (; *text; text++) {
        if (*text == '\'')
            buffer_append_string(buffer, "'\\''");
        else
            buffer_append_byte(buffer, (uint8_t)*text);
    }
    buffer_append_byte(buffer, '\'');
}

/* Tabs and line feeds are data in a quoted field. Other controls could drive a terminal. */
static const char *replace_csv(uint32_t character, char spare[static 12])
{
    if (character == '\n' || character == '\t')
        return NULL;
    return character == '"' ? "\"\"" : visible_control(character, spare);
}

void escape_csv(struct buffer *buffer, const char *text)
{
    const bool quoted = strpbrk(text, ",\"\r\n") != NULL;
    if (quoted)
        buffer_append_byte(buffer, '"');
    if (*text && strchr("=+-@\t\r", *text))
        buffer_append_byte(buffer, '\'');
    append_replaced(buffer, text, "\"", replace_csv);
    if (quoted)
        buffer_append_byte(buffer, '"');
}

static const char *replace_tsv(uint32_t character, char spare[static 12])
{
    return character == '\\' ? "\\\\" : visible_control(character, spare);
}

void escape_tsv(struct buffer *buffer, const char *text)
{
    append_replaced(buffer, text, "\\", replace_tsv);
}
