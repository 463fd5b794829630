#include "common/accesses/spaces.h"

#include "common/base/clock.h"
#include "common/base/text.h"

/* Mappings are read again after this long, or for an address that they lack. */
#define FRESH_NS NS_PER_S
#define REST_PER_COST 100 /* so that reading them takes at most 1% of a CPU for a process */

struct space_reading {
    struct data_spaces *spaces;
    struct data_space *space;
    bool has_begun;
};

static void clear_space(struct data_space *space)
{
    address_map_deinit(&space->images);
    address_map_deinit(&space->regions);
    vector_deinit(&space->objects);
    *space = (struct data_space){0};
}

void data_spaces_deinit(struct data_spaces *spaces)
{
    VECTOR_EACH (space, &spaces->all)
        clear_space(space);
    vector_deinit(&spaces->all);
    vector_deinit(&spaces->free_numbers);
    id_map_deinit(&spaces->by_pid);
    interner_deinit(&spaces->names);
}

static struct data_space *space_of(struct data_spaces *spaces, uint32_t pid)
{
    uint32_t number = id_map_get(&spaces->by_pid, pid);
    if (!number) {
        if (spaces->free_numbers.count)
            number = spaces->free_numbers.items[--spaces->free_numbers.count];
        else
            number = (uint32_t)(vector_add(&spaces->all) - spaces->all.items) + 1;
        id_map_set(&spaces->by_pid, pid, number);
    }
    struct data_space *space = &spaces->all.items[number - 1];
    const uint32_t address_space = tracker_address_space(spaces->tracker, pid);
    if (space->address_space != address_space)
        clear_space(space);
    space->address_space = address_space;
    return space;
}

static void add_region(struct data_spaces *spaces, struct data_space *space,
                       const struct mapping_event *mapping)
{
    const bool is_nameless = !*mapping->path || string_equal(mapping->path, "//anon");
    const bool has_file = !is_nameless && *mapping->path == '/';
    struct data_object_entry object = {
        .kind = DATA_MAPPING,
        .shared_inode = mapping->is_shared ? mapping->inode + 1 : 0,
        .name = is_nameless ? NULL : interner_string(&spaces->names, mapping->path)};
    if (is_nameless) {
        object.start = mapping->start;
        object.size_bytes = mapping->size;
    } else if (string_equal(mapping->path, "[stack]")) {
        object = (struct data_object_entry){DATA_STACK};
    }
    address_map_insert(&space->regions,
                       (struct mapping){mapping->start, mapping->start + mapping->size,
                                        has_file ? mapping->file_offset : 0,
                                        (uint32_t)space->objects.count});
    vector_push(&space->objects, object);
}

void data_spaces_on_mapping(struct data_spaces *spaces, const struct mapping_event *mapping)
{
    add_region(spaces, space_of(spaces, mapping->pid), mapping);
}

void data_spaces_on_fork(struct data_spaces *spaces, uint32_t pid, uint32_t parent_pid)
{
    if (pid == parent_pid || !id_map_get(&spaces->by_pid, parent_pid))
        return;
    const struct data_space parent = *space_of(spaces, parent_pid);
    struct data_space *child = space_of(spaces, pid);
    address_map_copy(&child->regions, &parent.regions);
    child->objects.count = 0;
    VECTOR_EACH (region, &child->regions.mappings) {
        vector_push(&child->objects, parent.objects.items[region->module]);
        region->module = (uint32_t)child->objects.count - 1;
    }
}

void data_spaces_doubt_images(struct data_spaces *spaces, uint32_t pid)
{
    const uint32_t number = id_map_get(&spaces->by_pid, pid);
    if (number)
        spaces->all.items[number - 1].has_images = false;
}

void data_spaces_forget(struct data_spaces *spaces, uint32_t pid)
{
    const uint32_t number = id_map_get(&spaces->by_pid, pid);
    if (!number)
        return;
    clear_space(&spaces->all.items[number - 1]);
    id_map_remove(&spaces->by_pid, pid);
    vector_push(&spaces->free_numbers, number);
}

/* What was known stays if the process has gone. */
static void take_region(void *context, const struct mapping_event *mapping)
{
    struct space_reading *reading = context;
    if (!reading->has_begun)
        reading->space->regions.mappings.count = reading->space->objects.count = 0;
    reading->has_begun = true;
    add_region(reading->spaces, reading->space, mapping);
}

static const struct mapping *find_region(struct data_spaces *spaces, struct data_space *space,
                                         const struct data_question *question)
{
    const struct mapping *region = address_map_find(&space->regions, question->address);
    const uint64_t due_ns = space->read_at_ns + MAX(space->rest_ns, region ? FRESH_NS : 0);
    if (!spaces->each_region || question->clock_ns < due_ns)
        return region;
    const uint64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    space->read_at_ns = monotonic_ns();
    spaces->each_region(question->pid, question->tid, take_region,
                        &(struct space_reading){spaces, space});
    space->rest_ns = (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns) * REST_PER_COST;
    return address_map_find(&space->regions, question->address);
}

struct data_object_entry data_spaces_find(struct data_spaces *spaces,
                                          const struct data_question *question, uint64_t *offset)
{
    struct data_space *space = space_of(spaces, question->pid);
    if (!space->has_images) {
        space->images.mappings.count = 0;
        tracker_map_images(spaces->tracker, question->pid, &space->images);
        space->has_images = true;
    }
    const struct mapping *image = address_map_find(&space->images, question->address);
    const struct mapping *found = image ?: find_region(spaces, space, question);
    if (!found)
        return (struct data_object_entry){DATA_UNKNOWN};
    *offset = mapping_file_offset(found, question->address);
    return image ? (struct data_object_entry){DATA_IMAGE, image->module}
                 : space->objects.items[found->module];
}
