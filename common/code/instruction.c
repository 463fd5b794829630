#include "common/code/instruction.h"

#include "common/base/text.h"

const struct architecture *architecture_find(const char *name)
{
    static const struct architecture *const all[] = {&x86_64_architecture, &aarch64_architecture};
    for (size_t i = 0; i < ARRAY_COUNT(all); i++)
        if (string_equal(all[i]->name, name))
            return all[i];
    return NULL;
}

bool word_is_among(const char *word, const char *words)
{
    while (*words) {
        const char *rest = word;
        while (*rest && *rest == *words && *words != ' ') {
            rest++;
            words++;
        }
        if (*words == '*' || (!*rest && (!*words || *words == ' ')))
            return true;
        while (*words && *words++ != ' ')
            continue;
    }
    return false;
}

const char *word_take(const char *text, char *word, size_t capacity)
{
    const size_t size = strcspn(text, " ");
    const size_t kept = MIN(size, capacity - 1);
    memcpy(word, text, kept);
    word[kept] = '\0';
    return text + size + strspn(text + size, " ");
}

bool instruction_take_target(struct instruction *instruction, const char *text)
{
    if (!string_starts_with(text, "0x"))
        return false;
    char *end;
    const uint64_t target = strtoull(text, &end, 16);
    if (*end)
        return false;
    instruction->target = target;
    instruction->has_target = true;
    return true;
}
