#include "common/import/gperftools/parser.h"

#include "common/base/cursor.h"
#include "common/format/container.h"

#include <inttypes.h>
#include <stdio.h>

#define HEADER_WORDS_AFTER_SIZE 3
/* Each is stored singly, so a damaged count must not be believed. This is 11 days at 100 Hz. */
#define SAMPLE_LIMIT 100000000
#define PERIOD_LIMIT_US 60000000

size_t gperftools_word_size(struct bytes file)
{
    for (size_t size = 4; size <= 8; size += 4) {
        struct cursor cursor = cursor_over(file);
        const uint64_t count = cursor_fixed(&cursor, size);
        const uint64_t header_words = cursor_fixed(&cursor, size);
        const uint64_t version = cursor_fixed(&cursor, size);
        if (!cursor.failed && count == 0 && header_words == HEADER_WORDS_AFTER_SIZE && version == 0)
            return size;
    }
    return 0;
}

/* Stops at the trailer, or where the file is cut. */
static struct error *parse_entries(struct gperftools_profile *profile, struct cursor *cursor,
                                   size_t word_size)
{
    while (true) {
        const uint64_t count = cursor_fixed(cursor, word_size);
        const uint64_t depth = cursor_fixed(cursor, word_size);
        if (cursor->failed || depth > cursor->left / word_size)
            return NULL;
        struct cursor stack = cursor_over(cursor_bytes(cursor, depth * word_size));
        if (count == 0 && depth == 1) {
            profile->complete = true;
            return NULL;
        }
        if (count > SAMPLE_LIMIT - profile->sample_count)
            return error_failed("this gperftools profile is damaged: it claims over %d samples",
                                SAMPLE_LIMIT);
        if (depth >= STACK_LIMIT_FRAMES)
            return error_failed("this gperftools profile is damaged: it claims a stack of %" PRIu64
                                " frames",
                                depth);
        profile->sample_count += count;
        vector_push(&profile->entries,
                    (struct gperftools_entry){count, profile->addresses.count, depth});
        while (stack.left)
            vector_push(&profile->addresses, cursor_fixed(&stack, word_size));
    }
}

void gperftools_parse_mapping(struct gperftools_profile *profile, const char *line)
{
    struct foreign_mapping mapping = {0};
    char access[5] = "";
    int path_offset = 0;
    sscanf(line, "%16" SCNx64 "-%16" SCNx64 " %4s %16" SCNx64 " %*s %*s %n", &mapping.start,
           &mapping.end, access, &mapping.file_offset, &path_offset);
    if (!path_offset || access[2] != 'x' || mapping.start >= mapping.end)
        return;
    mapping.path = line + path_offset;
    if (!profile->mappings.count || vector_last(&profile->mappings)->end <= mapping.start)
        vector_push(&profile->mappings, mapping);
}

struct error *gperftools_profile_parse(struct gperftools_profile *profile, struct bytes file)
{
    const size_t word_size = gperftools_word_size(file);
    if (!word_size)
        return error_failed("this is not a gperftools CPU profile");
    struct cursor cursor = cursor_over(file);
    cursor_bytes(&cursor, 3 * word_size);
    const uint64_t period_us = cursor_fixed(&cursor, word_size);
    cursor_bytes(&cursor, word_size);
    if (cursor.failed || period_us == 0 || period_us > PERIOD_LIMIT_US)
        return error_failed("this gperftools profile is damaged: it has no valid sampling period");
    profile->period_ns = period_us * NS_PER_US;

    TRY(parse_entries(profile, &cursor, word_size));
    char *text = profile->complete ? arena_copy(&profile->arena, cursor.next, cursor.left) : NULL;
    while (text)
        gperftools_parse_mapping(profile, strsep(&text, "\n"));
    return NULL;
}

void gperftools_profile_deinit(struct gperftools_profile *profile)
{
    vector_deinit(&profile->entries);
    vector_deinit(&profile->addresses);
    vector_deinit(&profile->mappings);
    arena_deinit(&profile->arena);
}

static int compare_to_mapping(const void *key, const void *item)
{
    const uint64_t address = *(const uint64_t *)key;
    const struct foreign_mapping *mapping = item;
    return address < mapping->start ? -1 : address >= mapping->end;
}

size_t gperftools_mapping_at(const struct gperftools_profile *profile, uint64_t address)
{
    const size_t count = profile->mappings.count;
    const struct foreign_mapping *first = profile->mappings.items;
    const struct foreign_mapping *found =
        count ? bsearch(&address, first, count, sizeof *first, compare_to_mapping) : NULL;
    return found ? (size_t)(found - first) : count;
}
