#include "record/locks/functions/selection.h"

#include "common/base/text.h"
#include "common/locks/functions.h"

#include <fnmatch.h>

static size_t item_length(const char *list)
{
    size_t depth = 0, length = 0;
    for (; list[length] && (depth || list[length] != ','); length++) {
        if (strchr("(<[", list[length]))
            depth++;
        else if (depth && strchr(")>]", list[length]))
            depth--;
    }
    return length;
}

static struct error *add_pattern(struct selection *selection, const char *text, size_t length)
{
    for (; length && *text == ' '; length--)
        text++;
    while (length && text[length - 1] == ' ')
        length--;
    const char *pattern = arena_copy(&selection->arena, text, length);
    if (length == 0)
        return error_usage("--lock-functions has an empty name. Give a list like "
                           "'pthread_mutex_*,my_lock'");
    if (strspn(pattern, "*?") == length)
        return error_usage("--lock-functions '%s' would probe every function, and slow the program "
                           "a thousandfold. Give part of a name, like '*_lock'",
                           pattern);
    vector_push(&selection->patterns, (struct function_pattern){pattern});
    return NULL;
}

struct error *selection_add(struct selection *selection, const char *list)
{
    for (;; list++) {
        const size_t length = item_length(list);
        TRY(add_pattern(selection, list, length));
        list += length;
        if (!*list)
            return NULL;
    }
}

void selection_deinit(struct selection *selection)
{
    arena_deinit(&selection->arena);
    vector_deinit(&selection->patterns);
}

static bool pattern_matches(const char *pattern, const char *name)
{
    if (string_equal(pattern, name) || fnmatch(pattern, name, 0) == 0)
        return true;
    const char *parameters = strchr(name, '(');
    if (parameters && string_starts_with(parameters, "(anonymous"))
        parameters = strchr(parameters + 1, '(');
    if (!parameters)
        return false;
    AUTO_FREE char *bare = string_copy_bytes(name, (size_t)(parameters - name));
    return fnmatch(pattern, bare, 0) == 0;
}

bool selection_matches(const struct selection *selection, const char *name)
{
    VECTOR_EACH (pattern, &selection->patterns)
        if (pattern_matches(pattern->text, name))
            return true;
    return false;
}

bool selection_claim(struct selection *selection, const char *name)
{
    bool any = false;
    VECTOR_EACH (pattern, &selection->patterns)
        if (pattern_matches(pattern->text, name))
            any = pattern->matched = true;
    return any;
}

uint64_t selection_claim_standard(struct selection *selection)
{
    uint64_t functions = 0;
    for (size_t id = 0; id < STANDARD_FUNCTION_COUNT; id++)
        if (selection->patterns.count == 0 ||
            selection_claim(selection, standard_functions[id].name))
            functions |= UINT64_C(1) << id;
    return functions;
}
