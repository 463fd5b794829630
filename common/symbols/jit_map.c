#include "common/symbols/jit_map.h"

#include "common/base/buffer.h"
#include "common/symbols/text_fields.h"

#include <errno.h>
#include <unistd.h>

#define READ_BYTES MIB
#define MAP_LIMIT_BYTES GIB
#define NAME_LIMIT_BYTES (32 * KIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct entry {
    uint64_t start, size;
    struct bytes name;
};

void jit_query_deinit(struct jit_query *query)
{
    VECTOR_EACH (answer, &query->answers)
        free(answer->name);
    vector_deinit(&query->answers);
}

static bool parse_entry(struct bytes line, struct entry *entry)
{
    if (!field_as_hex(next_field(&line), &entry->start) ||
        !field_as_hex(next_field(&line), &entry->size) || entry->size > UINT64_MAX - entry->start)
        return false;
    while (line.size && (line.data[line.size - 1] == ' ' || line.data[line.size - 1] == '\t'))
        line.size--;
    entry->name = (struct bytes){line.data, MIN(line.size, NAME_LIMIT_BYTES)};
    /* Where lines end in CR alone, all the others would pass for the first one's name. */
    return line.size && line.data[0] && !memchr(line.data, '\r', line.size);
}

static uint32_t first_answer_from(const struct jit_query *query, uint64_t address)
{
    size_t low = 0, high = query->answers.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (query->answers.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low;
}

/* `skips` says how far each answer is from a later one that may still be open; 0 if it is. */
static uint32_t next_open(uint32_t *skips, uint32_t index)
{
    while (skips[index]) {
        skips[index] += skips[index + skips[index]];
        index += skips[index];
    }
    return index;
}

/* Last entry first, and each answer once, so that overlapping entries cost nothing more. */
static void apply(const struct entry *entries, size_t count, struct jit_query *query)
{
    AUTO_FREE uint32_t *skips = NEW_ARRAY(uint32_t, query->answers.count + 1);
    while (count-- > 0) {
        const struct entry *entry = &entries[count];
        uint32_t i = first_answer_from(query, entry->start);
        while ((i = next_open(skips, i)) < query->answers.count &&
               query->answers.items[i].address - entry->start < entry->size) {
            struct jit_answer *answer = &query->answers.items[i];
            free(answer->name);
            *answer = (struct jit_answer){answer->address, answer->tag, entry->start, entry->size,
                                          string_copy_bytes(entry->name.data, entry->name.size)};
            skips[i] = 1;
        }
    }
}

static bool is_blank(struct bytes line)
{
    return !next_field(&line).size;
}

size_t jit_map_parse(struct bytes text, struct jit_query *query)
{
    AUTO_VECTOR VECTOR(struct entry) entries = {0};
    struct bytes rest = text;
    for (struct bytes line; next_line(&rest, &line);) {
        if (!query->lines++ && line.size >= 3 && memcmp(line.data, BYTE_ORDER_MARK, 3) == 0)
            line = (struct bytes){line.data + 3, line.size - 3};
        struct entry entry;
        if (parse_entry(line, &entry))
            vector_push(&entries, entry);
        else if (!is_blank(line) && !query->bad_lines++)
            query->first_bad_line = query->lines;
    }
    query->entries += entries.count;
    apply(entries.items, entries.count, query);
    return text.size - rest.size;
}

struct error *jit_map_read(int fd, const char *path, bool is_final, struct jit_query *query)
{
    AUTO_BUFFER struct buffer text = {0};
    for (size_t offset = 0; offset < MAP_LIMIT_BYTES;) {
        const ssize_t size =
            pread(fd, buffer_reserve(&text, READ_BYTES), READ_BYTES, (off_t)offset);
        if (size < 0)
            return error_system(errno, "cannot read %s", path);
        offset += (size_t)size;
        text.size += (size_t)size;
        if (size == 0 && is_final)
            buffer_append_byte(&text, '\n');
        const size_t used = jit_map_parse(buffer_bytes(&text), query);
        if (size == 0)
            return NULL;
        memmove(text.data, text.data + used, text.size - used);
        text.size =
            MIN(text.size - used, 2 * NAME_LIMIT_BYTES); /* an endless line loses its middle */
    }
    return error_failed("only the first GiB of %s was read", path);
}
