#include "common/code/origins.h"

#include "common/base/file.h"
#include "common/base/text.h"

uint32_t listing_add_file(struct listing *listing, const struct source_file *file)
{
    AUTO_BUFFER struct buffer key = {0};
    buffer_append_string(&key, file->path ? file->path : "");
    buffer_append_byte(&key, 0);
    buffer_append(&key, file->hash.data, file->hash.size);
    const uint32_t index = interner_add(&listing->file_keys, key.data, key.size) - 1;
    if (index == listing->files.count)
        vector_push(&listing->files, (struct listing_file){*file});
    return index;
}

/* krecord tidies a path, unless a symbolic link in it makes that lead elsewhere. */
static bool is_recorded_as(const struct source_file *file, const char *spelled, const char *tidy)
{
    return file->path && (string_equal(file->path, tidy) || string_equal(file->path, spelled));
}

uint32_t listing_add_path(struct listing *listing, const char *path)
{
    if (!path || !*path)
        return 0;
    AUTO_FREE char *tidy = path_tidy(path);
    for (uint32_t file = 1; file < listing->files.count; file++)
        if (is_recorded_as(&listing->files.items[file].recorded, path, tidy))
            return file;
    VECTOR_EACH (file, &listing->profile->files)
        if (is_recorded_as(file, path, tidy))
            return listing_add_file(listing, file);
    return listing_add_file(listing, &(struct source_file){arena_string(&listing->arena, tidy)});
}

uint32_t listing_add_line(struct listing *listing, struct named_level level)
{
    const uint32_t name = interner_add(&listing->names, level.function, strlen(level.function));
    const bool known = level.file && level.line;
    const uint32_t key[] = {name, known ? level.file : 0, known ? level.line : 0};
    const uint32_t index = interner_add(&listing->line_keys, key, sizeof(key)) - 1;
    if (index == listing->lines.count)
        vector_push(&listing->lines,
                    (struct listing_line){interner_key(&listing->names, name), key[1], key[2]});
    listing->has_lines |= known;
    return index;
}

struct origin listing_add_origin(struct listing *listing, const level_vector *levels)
{
    size_t end = levels->count;
    while (end && !string_equal(levels->items[end - 1].function, listing->name))
        end--;
    const size_t start = end && listing->charges->query->options->no_inline ? end - 1 : 0;
    const struct origin origin = {(uint32_t)listing->levels.count, (uint32_t)(end - start)};
    for (size_t i = start; i < end; i++)
        vector_push(&listing->levels, listing_add_line(listing, levels->items[i]));
    return origin;
}
