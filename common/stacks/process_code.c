#include "common/stacks/process_code.h"

#include "common/symbols/elf_file.h"

static const struct mapping *mapping_at(struct process_code *code, uint64_t address)
{
    if (!mapping_holds(code->recent, address))
        code->recent = address_map_find(&code->process->map, address);
    return code->recent;
}

struct code_site *process_code_find(void *context, uint64_t address)
{
    struct process_code *code = context;
    struct tracker *tracker = code->tracker;
    const struct mapping *mapping = mapping_at(code, address);
    uint32_t module = mapping ? mapping->module : builder_unknown_module(tracker->builder);
    if (module == GENERATED_CODE)
        module = tracker_generated_module(tracker, code->process, code->tid);
    else if (mapping && !mapping->is_unknown)
        address = mapping_file_offset(mapping, address);
    return code->with_rules ? sites_get_with_rule(&tracker->sites, module, address)
                            : sites_get(&tracker->sites, module, address);
}

static const struct elf_file *file_of(struct tracker *tracker, const struct mapping *mapping)
{
    return mapping ? tracker_module_file(tracker, mapping->module) : NULL;
}

bool process_code_read(void *context, uint64_t address, void *bytes, size_t size)
{
    struct process_code *code = context;
    const struct mapping *mapping = mapping_at(code, address);
    const struct elf_file *file = file_of(code->tracker, mapping);
    return file && elf_file_read_offset(file, mapping_file_offset(mapping, address), bytes, size);
}

/* What was added to the file's addresses when it was loaded. */
static bool load_bias(const struct elf_file *file, const struct mapping *mapping, uint64_t *bias)
{
    const uint64_t end_offset = mapping_file_offset(mapping, mapping->end);
    VECTOR_EACH (segment, &file->segments) {
        if (segment->executable && segment->file_offset < end_offset &&
            segment->file_offset + segment->file_size > mapping->file_offset) {
            *bias = mapping->start - mapping->file_offset + segment->file_offset - segment->address;
            return true;
        }
    }
    return false;
}

/* Only code mappings are reported, but a file's data keeps its distance from its code. */
bool tracker_locate(struct tracker *tracker, uint32_t pid, uint64_t address,
                    struct code_place *place)
{
    const struct address_map *map = &tracker_find_process(tracker, pid)->map;
    for (size_t i = map->mappings.count; i-- > 0;) {
        const struct mapping *mapping = &map->mappings.items[i];
        const struct elf_file *file = file_of(tracker, mapping);
        uint64_t bias;
        if (file && load_bias(file, mapping, &bias) && elf_file_segment_at(file, address - bias)) {
            builder_use_module(tracker->builder, mapping->module);
            *place = (struct code_place){mapping->module, address - bias};
            return true;
        }
    }
    return false;
}

bool tracker_load_bias(struct tracker *tracker, uint32_t pid, uint32_t module, uint64_t *bias)
{
    const struct elf_file *file = tracker_module_file(tracker, module);
    const struct address_map *map = &tracker_find_process(tracker, pid)->map;
    VECTOR_EACH (mapping, &map->mappings)
        if (file && mapping->module == module && load_bias(file, mapping, bias))
            return true;
    return false;
}

void tracker_map_images(struct tracker *tracker, uint32_t pid, struct address_map *images)
{
    VECTOR_EACH (mapping, &tracker_find_process(tracker, pid)->map.mappings) {
        const struct elf_file *file = file_of(tracker, mapping);
        uint64_t bias;
        if (!file || !load_bias(file, mapping, &bias))
            continue;
        VECTOR_EACH (segment, &file->segments) {
            const uint64_t start = segment->address + bias, end = start + segment->memory_size;
            if (start < end)
                address_map_insert(images,
                                   (struct mapping){start, end, segment->address, mapping->module});
        }
    }
}

struct code_place tracker_code_place(struct tracker *tracker, uint32_t pid, uint64_t address)
{
    struct process_code code = {tracker, tracker_find_process(tracker, pid), pid};
    const struct code_site *site = process_code_find(&code, address);
    return (struct code_place){site->module, site->address};
}

struct symbol tracker_function_at(struct tracker *tracker, struct code_place place)
{
    const struct code_site site = {.address = place.address, .module = place.module};
    return tracker_module_file(tracker, place.module) ? sites_function(&tracker->sites, &site)
                                                      : (struct symbol){0};
}

uint32_t tracker_place_stack(struct tracker *tracker, struct code_place place)
{
    struct captured_frame frame = {.place = place};
    return builder_stack(tracker->builder, &(struct captured_stack){.frames = {&frame, 1}}, 0);
}

struct builder *tracker_builder(const struct tracker *tracker)
{
    return tracker->builder;
}
