#include "common/symbols/jit_lines.h"

#include "common/base/cursor.h"
#include "common/base/text.h"

#include <limits.h>

#define HEAD_BYTES 32
#define ENTRY_HEAD_BYTES 16
#define PADDING_LIMIT_BYTES 8
#define RECORD_LIMIT_BYTES (16 * MIB)
/* V8 and LLVM give addresses as they will be in the ELF file that perf makes, after its header. */
#define ELF_HEADER_BYTES 64
#define SAME_FILE "\xff"
#define FILE_URL "file://"

struct line_table {
    struct bytes entries;
    uint64_t count;
    const struct jit_code *code;
    struct interner *files;
};

static bool may_be_path(const char *text)
{
    size_t length = 0;
    for (; text[length]; length++)
        if ((uint8_t)text[length] < ' ')
            return false;
    return length && length < PATH_MAX && (uint8_t)*text <= '~';
}

static const char *keep_path(const struct line_table *table, const char *text)
{
    const size_t skipped = string_starts_with(text, FILE_URL "/") ? strlen(FILE_URL) : 0;
    return may_be_path(text) ? interner_string(table->files, text + skipped) : NULL;
}

/* NULL if it is none. */
static const char *read_path(const struct line_table *table, struct cursor *entries,
                             const char *previous)
{
    const char *text = (const char *)entries->next;
    const size_t length = entries->left ? strnlen(text, entries->left) : 0;
    cursor_bytes(entries, length + 1);
    return entries->failed                 ? NULL
           : string_equal(text, SAME_FILE) ? previous
                                           : keep_path(table, text);
}

/* With `only_path`, that stands for each entry's own, which is taken to be as long. */
static bool read_entries(const struct line_table *table, const char *only_path,
                         jit_line_vector *lines)
{
    struct cursor entries = cursor_over(table->entries);
    const char *file = only_path ? keep_path(table, only_path) : NULL;
    lines->count = 0;
    while (lines->count < table->count) {
        const uint64_t offset = cursor_u64(&entries) - table->code->first_start;
        const uint32_t line = cursor_u32(&entries);
        cursor_bytes(&entries, sizeof(uint32_t)); /* its column */
        if (only_path)
            cursor_bytes(&entries, strlen(only_path) + 1);
        else
            file = read_path(table, &entries, file);
        if (entries.failed || !file || offset > (uint64_t)table->code->size + ELF_HEADER_BYTES ||
            offset > UINT32_MAX || line > INT32_MAX)
            return false;
        vector_push(lines, (struct jit_line){(uint32_t)offset, line, file});
    }
    return entries.left < PADDING_LIMIT_BYTES;
}

/*
 * Node 20 often writes other memory in place of a script's path, of the right length. The code's
 * name has the path too, as in "JS:*get size /app/list.js:12:9".
 */
static bool read_with_path_of_name(const struct line_table *table, char *name,
                                   jit_line_vector *lines)
{
    for (int numbers = 2; numbers; numbers--) {
        char *colon = strrchr(name, ':');
        if (!colon)
            return false;
        *colon = '\0';
    }
    for (const char *space = name; (space = strchr(space, ' ')); space++) {
        const uint64_t bytes = table->count * (ENTRY_HEAD_BYTES + strlen(space));
        if (table->entries.size - bytes < PADDING_LIMIT_BYTES &&
            read_entries(table, space + 1, lines))
            return true;
    }
    return false;
}

static bool is_in_order(const jit_line_vector *lines)
{
    for (size_t i = 1; i < lines->count; i++)
        if (lines->items[i].offset < lines->items[i - 1].offset)
            return false;
    return true;
}

static int compare_lines(const void *left, const void *right)
{
    const struct jit_line *a = left, *b = right;
    return COMPARE(a->offset, b->offset);
}

/* Nothing marks LLVM's dump, but it gives a line for the first instruction. */
static void place_lines(const struct jit_dump *dump, const struct jit_code *code,
                        jit_line_vector *lines)
{
    if (!is_in_order(lines))
        vector_sort(lines, compare_lines);
    const uint32_t first = lines->count ? lines->items->offset : 0;
    if (first == ELF_HEADER_BYTES || (dump->is_from_v8 && first > ELF_HEADER_BYTES))
        VECTOR_EACH (line, lines)
            line->offset -= ELF_HEADER_BYTES;
    if (lines->count && vector_last(lines)->offset > code->size)
        lines->count = 0;
}

void jit_lines_read(struct jit_dump *dump, const struct jit_code *code, struct interner *files,
                    jit_line_vector *lines)
{
    lines->count = 0;
    if (!code->lines_offset)
        return;
    AUTO_FREE char *name = jit_dump_name(dump, code);
    struct cursor head = cursor_over(jit_dump_bytes(dump, code->lines_offset, HEAD_BYTES));
    cursor_bytes(&head, sizeof(uint32_t)); /* its kind */
    const uint32_t size = cursor_u32(&head);
    cursor_bytes(&head, 2 * sizeof(uint64_t)); /* its time and address */
    const uint64_t count = cursor_u64(&head);
    if (size < HEAD_BYTES || size > RECORD_LIMIT_BYTES || count > size / ENTRY_HEAD_BYTES)
        return;
    const struct line_table table = {
        jit_dump_bytes(dump, code->lines_offset + HEAD_BYTES, size - HEAD_BYTES), count, code,
        files};
    if (read_entries(&table, NULL, lines) ||
        (dump->is_from_v8 && read_with_path_of_name(&table, name, lines)))
        place_lines(dump, code, lines);
    else
        lines->count = 0;
}

const struct jit_line *jit_line_at(const jit_line_vector *lines, uint64_t offset)
{
    size_t after = 0;
    for (size_t step = (size_t)1 << 31; step; step /= 2)
        if (after + step <= lines->count && lines->items[after + step - 1].offset <= offset)
            after += step;
    return after ? &lines->items[after - 1] : NULL;
}
