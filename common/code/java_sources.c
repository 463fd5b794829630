#include "common/code/java_sources.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <ctype.h>
#include <fts.h>

/* About a second's search, for whoever gives a whole disk. */
#define ENTRY_LIMIT 500000

bool source_is_named_by_package(const char *path)
{
    static const char *const endings[] = {".java", ".kt", ".scala", ".groovy"};
    for (size_t i = 0; path[0] != '/' && i < ARRAY_COUNT(endings); i++)
        if (string_ends_with(path, endings[i]))
            return true;
    return false;
}

/* Steps over blanks, comments and lines of annotations. */
static const char *next_token(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\r\n\f;");
        const char *closer = string_starts_with(text, "/*")                     ? "*/"
                             : string_starts_with(text, "//") || text[0] == '@' ? "\n"
                                                                                : NULL;
        if (!closer)
            return text;
        const char *end = strstr(text + 1 + (text[0] == '/'), closer);
        if (!end)
            return "";
        text = end + strlen(closer);
    }
}

bool source_declares_package(struct bytes text, const char *path)
{
    static const char keyword[] = "package", byte_order_mark[] = "\xef\xbb\xbf";
    AUTO_FREE char *copy = string_copy_bytes(text.data, text.size);
    const char *at =
        copy + (string_starts_with(copy, byte_order_mark) ? strlen(byte_order_mark) : 0);
    AUTO_BUFFER struct buffer declared = {0};
    /* Scala may give it in several clauses. */
    while (string_starts_with(at = next_token(at), keyword) &&
           isspace((unsigned char)at[strlen(keyword)])) {
        for (at = next_token(at + strlen(keyword)); *at && !strchr(" \t\r\n;/{", *at); at++)
            if (*at != '`')
                buffer_append_byte(&declared, *at == '.' ? '/' : (uint8_t)*at);
        buffer_append_byte(&declared, '/');
    }
    buffer_append_string(&declared, path_basename(path));
    return string_equal(buffer_string(&declared), path);
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

void source_find_namesakes(const char *directory, const char *path, struct arena *arena,
                           string_vector *found)
{
    char *const roots[] = {arena_string(arena, directory), NULL};
    FTS *tree =
        fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, compare_entries);
    if (!tree)
        return;
    FTSENT *entry;
    for (size_t count = 0; count < ENTRY_LIMIT && (entry = fts_read(tree)); count++) {
        if (entry->fts_level && entry->fts_name[0] == '.')
            fts_set(tree, entry, FTS_SKIP);
        else if (string_equal(entry->fts_name, path_basename(path)))
            vector_push(found, arena_string(arena, entry->fts_path));
    }
    fts_close(tree);
}
