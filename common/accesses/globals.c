#include "common/accesses/globals.h"

#include "common/format/access_records.h"
#include "common/symbols/demangle.h"

#define ADDRESS_LIMIT (1 << 18) /* in a module */
#define PART_LIMIT 65536
#define NAME_LIMIT_BYTES 200
/* A variable with fewer samples is not worth reading a module's types for. */
#define LEAST_SAMPLES_FOR_FIELDS 4

struct touched_address {
    uint64_t address;
    uint32_t count;
};

struct part_list {
    VECTOR(struct data_part) parts;
    struct interner keys; /* a part's parent and offset, to its number */
    struct arena names;
};

void touched_globals_deinit(struct touched_globals *globals)
{
    VECTOR_EACH (module, &globals->by_module) {
        id_map_deinit(&module->counts);
        field_reader_destroy(module->fields);
        symbol_table_deinit(&module->variables);
        binary_destroyp(&module->binary);
    }
    vector_deinit(&globals->by_module);
    search_places_deinit(&globals->places);
}

void touched_globals_add(struct touched_globals *globals, struct code_place place)
{
    if (place.module >= globals->by_module.count)
        vector_resize(&globals->by_module, (size_t)place.module + 1);
    struct id_map *counts = &globals->by_module.items[place.module].counts;
    const uint32_t count = id_map_get(counts, place.address);
    if (count ? count < LEAST_SAMPLES_FOR_FIELDS : counts->count < ADDRESS_LIMIT)
        id_map_set(counts, place.address, count + 1);
}

static void add_path(struct part_list *list, const field_path *path)
{
    uint32_t parent = 0;
    for (size_t i = 0; i < path->count && list->parts.count < PART_LIMIT; i++) {
        const struct field_step *step = &path->items[i];
        const uint64_t key[] = {parent, step->offset};
        const uint32_t number = interner_add(&list->keys, key, sizeof(key));
        if (number > list->parts.count) {
            AUTO_FREE char *name = i ? string_copy(step->name) : demangle(step->name);
            vector_push(&list->parts,
                        (struct data_part){
                            parent, step->offset, step->size_bytes, step->element_bytes,
                            arena_copy(&list->names, name, strnlen(name, NAME_LIMIT_BYTES))});
        }
        parent = number;
    }
}

/* Takes those of the rising addresses that lie in the variable, and returns how many. */
static size_t add_variable(struct part_list *list, struct touched_module *module,
                           const struct symbol *variable, const struct touched_address *first,
                           size_t left)
{
    size_t count = 0, samples = 0;
    for (; count < left && first[count].address - variable->start < variable->size; count++)
        samples += first[count].count;
    if (!module->fields && samples >= LEAST_SAMPLES_FOR_FIELDS)
        module->fields = field_reader_create(module->binary);
    AUTO_VECTOR field_path path = {0};
    for (size_t i = 0; i < count; i++) {
        path.count = 0;
        vector_push(&path, (struct field_step){variable->start, variable->size, 0, variable->name});
        if (module->fields)
            field_reader_follow(module->fields, variable->start, first[i].address - variable->start,
                                &path);
        add_path(list, &path);
    }
    return count;
}

static int compare_addresses(const void *left, const void *right)
{
    return COMPARE(((const struct touched_address *)left)->address,
                   ((const struct touched_address *)right)->address);
}

static void list_parts(struct part_list *list, struct touched_module *module)
{
    AUTO_VECTOR VECTOR(struct touched_address) touched = {0};
    for (size_t i = 0; i < module->counts.capacity; i++) {
        const struct id_map_entry entry = module->counts.entries[i];
        if (entry.id)
            vector_push(&touched, (struct touched_address){entry.key, entry.id});
    }
    vector_sort(&touched, compare_addresses);
    for (size_t i = 0; i < touched.count;) {
        const struct touched_address *first = &touched.items[i];
        const struct symbol *variable = symbol_table_at(&module->variables, first->address);
        i += (variable ? add_variable(list, module, variable, first, touched.count - i) : 0) ?: 1;
    }
}

static void open_module(struct touched_globals *globals, const struct builder *builder, uint32_t id)
{
    struct touched_module *module = &globals->by_module.items[id];
    const struct named_module *named = builder_module(builder, id);
    globals->places.paths = &builder_naming(builder)->symbol_paths;
    module->binary = binary_create(
        &globals->places, &(struct file_request){.path = named->found_path ?: named->file->name,
                                                 .build_id = named->file->build_id,
                                                 .binary = named->file,
                                                 .access = {named->root_fd, named->owner_uid}});
    binary_read_variables(module->binary, &module->variables);
}

void touched_globals_write(struct touched_globals *globals, struct builder *builder)
{
    for (uint32_t id = 0; id < globals->by_module.count; id++) {
        struct touched_module *module = &globals->by_module.items[id];
        if (!module->counts.count)
            continue;
        if (!module->binary)
            open_module(globals, builder, id);
        struct part_list list = {0};
        list_parts(&list, module);
        if (list.parts.count)
            writer_add(builder_writer(builder), &data_variables_schema,
                       &(struct data_variables_record){id, LIST_OF(list.parts)});
        vector_deinit(&list.parts);
        interner_deinit(&list.keys);
        arena_deinit(&list.names);
        id_map_clear(&module->counts);
    }
}
