#include "common/stacks/moved_code.h"

#include "common/symbols/elf_file.h"

#define PROBE_COUNT 8
#define PROBE_BYTES 64
#define PAGE_BYTES (4 * KIB)

/*
 * Breakpoints change a few bytes, so most probes decide. Memory that is still blank, or cannot be
 * read, proves nothing: a library may have been unloaded and its place taken, but a program never
 * is.
 */
static bool holds_code_of(const struct tracker *tracker, uint32_t tid, const struct elf_file *file,
                          struct mapping part)
{
    static const uint8_t blank[PROBE_BYTES];
    const struct code_finder *finder = &tracker->options.finder;
    const size_t size = MIN(PROBE_BYTES, part.end - part.start);
    const uint64_t step = (part.end - part.start - size) / (PROBE_COUNT - 1);
    int votes = 0;
    for (uint64_t i = 0; i < PROBE_COUNT && finder->read_memory; i++) {
        uint8_t live[PROBE_BYTES], stored[PROBE_BYTES];
        if (finder->read_memory(tid, part.start + i * step, live, size) == size &&
            memcmp(live, blank, size) != 0 &&
            elf_file_read_offset(file, part.file_offset + i * step, stored, size))
            votes += memcmp(live, stored, size) == 0 ? 1 : -1;
    }
    return votes ? votes > 0 : file->type == ET_EXEC || file->is_program;
}

/* `whole` is where the file's bytes would lie. Only the part in a segment of code is compared. */
static void try_mapping(struct tracker *tracker, const struct mapping_event *event,
                        struct mapping whole, mapping_vector *parts)
{
    const struct elf_file *file = tracker_module_file(tracker, whole.module);
    if (!file)
        return;
    VECTOR_EACH (segment, &file->segments) {
        const uint64_t code_start = whole.start - whole.file_offset + segment->file_offset;
        const uint64_t start = MAX(MAX(whole.start, event->start), code_start);
        const uint64_t end =
            MIN(MIN(whole.end, event->start + event->size), code_start + segment->file_size);
        const struct mapping part = {start, end, mapping_file_offset(&whole, start), whole.module};
        if (segment->executable && start < end && holds_code_of(tracker, event->tid, file, part))
            vector_push(parts, part);
    }
}

/* In a process that was already running, only the file's data still has its name. */
static void try_file_above(struct tracker *tracker, const struct mapping_event *event,
                           mapping_vector *parts)
{
    const struct code_finder *finder = &tracker->options.finder;
    const struct mapping_event *above = event->file_above;
    const uint32_t module = finder->module_of_mapping(finder->context, above);
    const struct elf_file *file = tracker_module_file(tracker, module);
    for (size_t i = file ? file->segments.count : 0; i-- > 0 && !parts->count;) {
        const struct elf_segment *held = &file->segments.items[i];
        if (above->file_offset < (held->file_offset & -PAGE_BYTES) ||
            above->file_offset >= held->file_offset + held->file_size)
            continue;
        const uint64_t bias = above->start - above->file_offset + held->file_offset - held->address;
        VECTOR_EACH (segment, &file->segments)
            if (segment->executable)
                try_mapping(tracker, event,
                            (struct mapping){bias + segment->address,
                                             bias + segment->address + segment->file_size,
                                             segment->file_offset, module},
                            parts);
    }
}

void moved_code_find(struct tracker *tracker, const struct process *process,
                     const struct mapping_event *event, mapping_vector *parts)
{
    VECTOR_EACH (old, &process->map.mappings)
        if (old->start < event->start + event->size && old->end > event->start)
            try_mapping(tracker, event, *old, parts);
    if (!parts->count && event->file_above)
        try_file_above(tracker, event, parts);
}
