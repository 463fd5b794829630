#include "common/cli/suggest.h"

#include <ctype.h>
#include <string.h>

#define LONGEST_WORD 128

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours, whatever the case. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    size_t rows[3][LONGEST_WORD + 1] = {{0}};
    for (size_t j = 0; j <= b_size; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_size; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i - 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_size; j++) {
            const size_t gap = MIN(above[j], row[j - 1]) + 1;
            const size_t change = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            row[j] = MIN(gap, change);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], rows[(i - 2) % 3][j - 2] + 1);
        }
    }
    return rows[a_size % 3][b_size];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    const size_t word_size = strlen(suggestion->word);
    const size_t candidate_size = strlen(candidate);
    if (word_size > LONGEST_WORD || candidate_size > LONGEST_WORD)
        return;
    const size_t allowed = word_size / 3 + 1;
    size_t distance = edit_distance(suggestion->word, word_size, candidate, candidate_size);
    if (word_size >= 3 && strncmp(candidate, suggestion->word, word_size) == 0)
        distance = MIN(distance, allowed); /* an abbreviation */
    if (distance <= allowed && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
