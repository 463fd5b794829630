#include "record/load_test/json.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, SPACES);
}

/* From a string's opening quote to its closing one, or to the end of the text. */
static const char *string_end(const char *text)
{
    for (text++; *text && *text != '"'; text++)
        text += text[0] == '\\' && text[1];
    return text;
}

const char *json_next(const char *item)
{
    size_t depth = 0;
    for (const char *at = item; at && *at; at += *at != 0) {
        if (*at == '"')
            at = string_end(at);
        else if (*at == ',' && !depth)
            return skip_spaces(at + 1);
        else if (*at == '{' || *at == '[')
            depth++;
        else if ((*at == '}' || *at == ']') && !depth--)
            return NULL;
    }
    return NULL;
}

static const char *find_member(const char *value, const char *key, size_t key_size)
{
    const char *first = *value ? skip_spaces(value + 1) : value;
    if (*value == '[')
        return *first == ']' ? NULL : first;
    for (const char *at = first; *value == '{' && at && *at == '"'; at = json_next(at)) {
        if (strncmp(at + 1, key, key_size) != 0 || at[1 + key_size] != '"')
            continue;
        const char *colon = skip_spaces(at + key_size + 2);
        return *colon == ':' ? skip_spaces(colon + 1) : NULL;
    }
    return NULL;
}

const char *json_find(const char *value, const char *path)
{
    for (; value && *path; path += *path == '/') {
        const size_t key_size = strcspn(path, "/");
        value = find_member(value, path, key_size);
        path += key_size;
    }
    return value;
}

double json_number(const char *value)
{
    return value && isdigit((unsigned char)value[*value == '-']) ? strtod(value, NULL) : NAN;
}

const char *json_string(struct arena *arena, const char *value)
{
    if (!value || *value != '"')
        return "";
    const char *end = string_end(value);
    char *text = ARENA_NEW(arena, char, (size_t)(end - value));
    size_t size = 0;
    for (const char *at = value + 1; at < end; at++) {
        at += *at == '\\' && at + 1 < end;
        text[size++] = *at;
    }
    return text;
}
