/*
 * wordcount [--good-hash]: makes up a text, and prints its commonest words.
 *
 * It has a performance bug for the profiler to find. The hash function adds up a word's letters,
 * so thousands of words share a few buckets, and find_word() walks long chains.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_WORDS 1000000
#define VOCABULARY 30000
#define BUCKETS 65536
#define WORD_BYTES 8

/* Keeps the steps apart in the picture; inlined functions would be shown as well. */
#define STEP __attribute__((noinline))

struct word {
    char text[WORD_BYTES];
};

struct entry {
    struct word word;
    uint32_t count;
    struct entry *next;
};

struct table {
    bool good_hash;
    size_t size;
    struct entry entries[VOCABULARY];
    struct entry *buckets[BUCKETS];
};

static uint32_t random_below(uint64_t *state, uint32_t limit)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33) % limit;
}

static STEP void write_text(struct word *text)
{
    uint64_t state = 1;
    for (size_t index = 0; index < TEXT_WORDS; index++) {
        const uint32_t rank = random_below(&state, 1 + random_below(&state, VOCABULARY));
        snprintf(text[index].text, WORD_BYTES, "w%x", rank * 7919 % 1000003);
    }
}

static uint32_t hash(const char *text, bool good)
{
    uint32_t sum = 0;
    for (; *text; text++)
        sum = (good ? sum * 31 : sum) + (uint8_t)*text;
    return sum % BUCKETS;
}

static STEP struct entry *find_word(struct table *table, const struct word *word)
{
    struct entry **link = &table->buckets[hash(word->text, table->good_hash)];
    while (*link && strcmp((*link)->word.text, word->text) != 0)
        link = &(*link)->next;
    if (!*link) {
        *link = &table->entries[table->size++];
        (*link)->word = *word;
    }
    return *link;
}

static STEP void count_words(struct table *table, const struct word *text)
{
    for (size_t index = 0; index < TEXT_WORDS; index++)
        find_word(table, &text[index])->count++;
}

static int commoner_first(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return a->count != b->count ? (int)b->count - (int)a->count
                                : strcmp(a->word.text, b->word.text);
}

static STEP void print_commonest(struct table *table)
{
    qsort(table->entries, table->size, sizeof *table->entries, commoner_first);
    printf("%d words, %zu different; the commonest is %s, %u times\n", TEXT_WORDS, table->size,
           table->entries[0].word.text, table->entries[0].count);
}

int main(int argc, char **argv)
{
    static struct word text[TEXT_WORDS];
    static struct table table;
    table.good_hash = argc > 1 && strcmp(argv[1], "--good-hash") == 0;
    write_text(text);
    count_words(&table, text);
    print_commonest(&table);
    return 0;
}
