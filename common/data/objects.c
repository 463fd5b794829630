#include "common/data/objects.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/render/short_name.h"

#include <inttypes.h>

#define NAME_LIMIT_BYTES 300
#define DEPTH_LIMIT 32
#define FUNCTION_WIDTH 48

void data_objects_init(struct data_objects *objects, const struct profile *profile)
{
    *objects = (struct data_objects){0};
    allocation_finder_init(&objects->allocations, profile);
    vector_push(&objects->all, (struct data_object){DATA_UNKNOWN, "[unknown]"});
}

void data_objects_deinit(struct data_objects *objects)
{
    vector_deinit(&objects->all);
    allocation_finder_deinit(&objects->allocations);
    vector_deinit(&objects->parts);
    vector_deinit(&objects->places);
    interner_deinit(&objects->part_keys);
    interner_deinit(&objects->keys);
    interner_deinit(&objects->names);
    vector_deinit(&objects->by_key);
}

static const char *keep_name(struct data_objects *objects, const char *name)
{
    return interner_key(&objects->names,
                        interner_add(&objects->names, name, strnlen(name, NAME_LIMIT_BYTES)));
}

void data_objects_add_variables(struct data_objects *objects, uint32_t module,
                                const struct data_variables_record *record)
{
    AUTO_FREE uint32_t *numbers = NEW_ARRAY(uint32_t, record->parts.count + 1);
    for (size_t i = 0; i < record->parts.count; i++) {
        struct data_part part = record->parts.items[i];
        if (part.parent > i || (part.parent && !numbers[part.parent]))
            continue;
        part.parent = numbers[part.parent];
        const uint64_t key[] = {key_pair(module, part.parent), part.offset};
        const uint32_t number = numbers[i + 1] =
            interner_add(&objects->part_keys, key, sizeof(key));
        part.name = keep_name(objects, part.name);
        if (number > objects->parts.count) {
            vector_push(&objects->parts, (struct known_part){part, module});
            vector_push(&objects->places, (struct part_place){key[0], key[1], number});
        } else if (part.element_bytes) { /* a segment with few samples reads no types */
            objects->parts.items[number - 1].part.element_bytes = part.element_bytes;
        }
    }
}

static int compare_places(const void *left, const void *right)
{
    const struct part_place *a = left, *b = right;
    return COMPARE(a->owner, b->owner) ?: COMPARE(a->offset, b->offset);
}

void data_objects_index(struct data_objects *objects)
{
    vector_sort(&objects->places, compare_places);
}

/* An index plus 1; or 0. */
static uint32_t part_at(const struct data_objects *objects, uint64_t owner, uint64_t offset)
{
    const struct part_place wanted = {owner, offset};
    size_t low = 0, high = objects->places.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (compare_places(&objects->places.items[middle], &wanted) > 0)
            high = middle;
        else
            low = middle + 1;
    }
    const struct part_place *place = low ? &objects->places.items[low - 1] : NULL;
    return place && place->owner == owner &&
                   offset - place->offset < objects->parts.items[place->part - 1].part.size_bytes
               ? place->part
               : 0;
}

/* The parts around an address, from the variable inwards. */
struct part_path {
    size_t depth;
    uint32_t parts[DEPTH_LIMIT];
    uint64_t indexes[DEPTH_LIMIT]; /* in those that are arrays */
    uint64_t rest;
};

static void find_path(const struct data_objects *objects, uint32_t module, uint64_t offset,
                      struct part_path *path)
{
    path->depth = 0;
    for (uint32_t number = 0; path->depth < DEPTH_LIMIT &&
                              (number = part_at(objects, key_pair(module, number), offset));) {
        const struct data_part *part = &objects->parts.items[number - 1].part;
        offset -= part->offset;
        const uint64_t index = part->element_bytes ? offset / part->element_bytes : 0;
        offset -= index * part->element_bytes;
        path->indexes[path->depth] = index;
        path->parts[path->depth++] = number;
    }
    path->rest = offset;
}

/* Without indexes, an array is only marked where a member follows. */
static void append_path(struct buffer *text, const struct data_objects *objects,
                        const struct part_path *path, size_t depth, bool with_indexes)
{
    for (size_t i = 0; i < depth; i++) {
        const struct data_part *part = &objects->parts.items[path->parts[i] - 1].part;
        buffer_printf(text, "%s%s", i && *part->name ? "." : "", part->name);
        if (part->element_bytes && with_indexes)
            buffer_printf(text, "[%" PRIu64 "]", path->indexes[i]);
        else if (part->element_bytes && i + 1 < depth)
            buffer_append_string(text, "[]");
    }
}

static uint32_t add_object(struct data_objects *objects, struct data_object object)
{
    const uint32_t id = (uint32_t)objects->all.count;
    object.name = keep_name(objects, object.name);
    object.whole = object.whole ?: id;
    vector_push(&objects->all, object);
    return id;
}

static uint32_t object_of_part(struct data_objects *objects, const struct part_path *path,
                               size_t depth, uint32_t whole)
{
    struct known_part *known = &objects->parts.items[path->parts[depth - 1] - 1];
    if (!known->object) {
        AUTO_BUFFER struct buffer name = {0};
        append_path(&name, objects, path, depth, false);
        known->object = add_object(
            objects, (struct data_object){DATA_IMAGE, buffer_string(&name), whole, known->module,
                                          .size_bytes = known->part.size_bytes});
    }
    return known->object;
}

uint32_t data_objects_narrow(struct data_objects *objects, uint32_t object, uint64_t offset)
{
    if (objects->all.items[object].kind != DATA_IMAGE)
        return object;
    struct part_path path;
    find_path(objects, objects->all.items[object].module, offset, &path);
    if (!path.depth)
        return object;
    while (path.depth > 1 && !*objects->parts.items[path.parts[path.depth - 1] - 1].part.name)
        path.depth--;
    return object_of_part(objects, &path, path.depth, object_of_part(objects, &path, 1, 0));
}

static void append_name(struct buffer *text, const struct profile *profile,
                        const struct data_object_entry *entry, struct site site)
{
    const char *path = profile->files.items[site.file].path;
    if (entry->kind == DATA_IMAGE) {
        buffer_printf(text, "[data of %s]", profile->modules.items[entry->module].name);
    } else if (entry->kind == DATA_BLOCK) {
        buffer_append_string(text, "[heap of ");
        short_name_append(text, profile->functions.items[site.function].name, FUNCTION_WIDTH);
        if (path && site.line)
            buffer_printf(text, " at %s:%" PRIu32, path_basename(path), site.line);
        buffer_append_byte(text, ']');
    } else if (entry->kind != DATA_MAPPING) {
        buffer_printf(text, "[%s]", data_kind_name(entry->kind));
    } else if (entry->shared_inode && (string_starts_with(entry->name, "/dev/zero") ||
                                       string_starts_with(entry->name, "/SYSV"))) {
        buffer_append_string(text, "[shared memory]");
    } else if (*entry->name) {
        buffer_append_string(text, entry->name);
    } else {
        buffer_printf(text, "[anonymous at 0x%" PRIx64 "]", entry->start);
    }
}

uint32_t data_objects_define(struct data_objects *objects, const struct data_object_entry *entry,
                             uint32_t process)
{
    if (!entry->kind || entry->kind >= DATA_KIND_COUNT)
        return 0;
    const struct profile *profile = objects->allocations.sites.profile;
    const struct site site =
        entry->kind == DATA_BLOCK
            ? site_at(profile, allocation_site(&objects->allocations, entry->stack))
            : (struct site){0};
    const uint64_t key[] = {key_pair(entry->kind, entry->module),
                            key_pair(site.function, site.file),
                            key_pair(site.line, entry->start ? process : 0), entry->start,
                            (uintptr_t)keep_name(objects, entry->name)};
    const uint32_t number = interner_add(&objects->keys, key, sizeof(key));
    if (number > objects->by_key.count) {
        AUTO_BUFFER struct buffer name = {0};
        append_name(&name, profile, entry, site);
        vector_push(&objects->by_key,
                    add_object(objects, (struct data_object){entry->kind, buffer_string(&name), 0,
                                                             entry->module, site}));
    }
    struct data_object *object = &objects->all.items[objects->by_key.items[number - 1]];
    object->size_bytes = MAX(object->size_bytes, entry->size_bytes);
    return object->whole;
}

const char *data_field_name(const struct data_objects *objects, struct arena *arena,
                            uint32_t object, uint64_t offset)
{
    const struct data_object *found = &objects->all.items[object];
    struct part_path path = {.rest = offset};
    if (found->kind == DATA_IMAGE)
        find_path(objects, found->module, offset, &path);
    AUTO_BUFFER struct buffer text = {0};
    append_path(&text, objects, &path, path.depth, true);
    if (!path.depth)
        buffer_append_string(&text, found->name);
    if (path.rest)
        buffer_printf(&text, "+%" PRIu64, path.rest);
    return arena_string(arena, buffer_string(&text));
}

const char *data_kind_name(enum data_kind kind)
{
    static const char *const names[DATA_KIND_COUNT] = {NULL,    "global",  "heap",
                                                       "stack", "mapping", "kernel"};
    return names[kind];
}
