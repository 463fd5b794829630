#include "common/render/short_name.h"

#include "common/base/text.h"

#include <ctype.h>

static bool is_word(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static bool is_opening(char character)
{
    return character == '(' || character == '<' || character == '{';
}

/* The length of "operator<<", "operator()" or "operator new" at `at`; 0 if it is none. */
static size_t spelled_operator_length(const char *name, const char *at)
{
    static const char *const symbols[] = {"()", "[]", "<<=", ">>=", "<=>", "->*",   "<<", ">>",
                                          "<=", ">=", "->",  "<",   ">",   "\"\" ", " "};
    const size_t word = strlen("operator");
    if (!string_starts_with(at, "operator") || (at > name && is_word(at[-1])))
        return 0;
    for (size_t i = 0; i < ARRAY_COUNT(symbols); i++) {
        if (string_starts_with(at + word, symbols[i])) {
            const size_t length = word + strlen(symbols[i]);
            /* "operator< <int>" keeps its two brackets apart with a space. */
            return length + (at[length] == ' ' && at[length + 1] == '<');
        }
    }
    return 0;
}

static inline size_t operator_length(const char *name, const char *at)
{
    return at[0] == 'o' && at[1] == 'p' ? spelled_operator_length(name, at) : 0;
}

/* Just past the bracket that closes the one at `at`, or the end of the name. */
static const char *skip_brackets(const char *name, const char *at)
{
    const char open = *at;
    const char close = open == '(' ? ')' : open == '<' ? '>' : '}';
    for (size_t depth = 0; *at;) {
        const size_t length = operator_length(name, at);
        if (length) {
            at += length;
            continue;
        }
        depth += *at == open;
        depth -= *at == close && !(close == '>' && at[-1] == '-');
        at++;
        if (!depth)
            break;
    }
    return at;
}

static const char *skip_qualifiers(const char *at)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    for (size_t i = 0; i < ARRAY_COUNT(qualifiers); i++)
        if (string_starts_with(at, qualifiers[i]))
            at += strlen(qualifiers[i]);
    return at;
}

/*
 * A bracket that opens a part of the name belongs to it: "(anonymous namespace)::f", Rust's
 * "<T as Trait>::f", Go's "main.(*T).f", a lambda's braces.
 */
static bool opens_part(const char *name, const char *at)
{
    return *at == '{' || at == name || strchr(":. ", at[-1]);
}

/* Template arguments become `arguments`, or stay if that is NULL. */
static void append_stripped(struct buffer *buffer, const char *name, const char *arguments)
{
    const size_t start = buffer->size;
    size_t after_return_type = start;
    bool seen_parameters = false;
    bool in_operator = false;
    for (const char *at = name; *at;) {
        const size_t length = operator_length(name, at);
        const bool bracket = !length && is_opening(*at);
        const char *end = bracket ? skip_brackets(name, at) : at + MAX(length, 1);
        while (!length && is_word(*at) && is_word(*end)) /* within a word, nothing begins */
            end++;
        in_operator |= length > 0;
        if (!bracket || (opens_part(name, at) && !in_operator) || *at == '{' ||
            (*at == '<' && !arguments)) {
            buffer_append(buffer, at, (size_t)(end - at));
            if (*at == ' ' && !seen_parameters && !in_operator)
                after_return_type = buffer->size;
        } else if (*at == '<') {
            buffer_append_string(buffer, arguments);
        } else {
            seen_parameters = true;
            in_operator = false;
            end = skip_qualifiers(end);
        }
        at = end;
    }
    if (seen_parameters && after_return_type > start && after_return_type < buffer->size) {
        memmove(buffer->data + start, buffer->data + after_return_type,
                buffer->size - after_return_type);
        buffer->size -= after_return_type - start;
    }
}

void bare_name_append(struct buffer *buffer, const char *name)
{
    append_stripped(buffer, name, "");
}

/* What follows the first "::" that is outside all brackets; NULL if there is none. */
static const char *without_outer_scope(const char *name)
{
    for (const char *at = name; *at && !operator_length(name, at);) {
        if (at[0] == ':' && at[1] == ':' && at[2])
            return at + 2;
        at = is_opening(*at) ? skip_brackets(name, at) : at + 1;
    }
    return NULL;
}

void short_name_append(struct buffer *buffer, const char *name, size_t width)
{
    static const char *const stages[] = {NULL, "<…>", ""};
    AUTO_BUFFER struct buffer whole = {0};
    AUTO_BUFFER struct buffer stripped = {0};
    text_append_printable(&whole, name);
    const char *best = buffer_string(&whole);
    for (size_t stage = 0; stage < ARRAY_COUNT(stages) && text_width(best) > width; stage++) {
        stripped.size = 0;
        append_stripped(&stripped, buffer_string(&whole), stages[stage]);
        best = buffer_string(&stripped);
    }

    size_t mark_width = 0;
    for (const char *inner;
         text_width(best) + mark_width > width && width > 8 && (inner = without_outer_scope(best));
         best = inner)
        mark_width = 3;
    if (mark_width)
        buffer_append_string(buffer, "…::");
    text_append_start(buffer, best, width - mark_width);
}
