#include "record/java/hotspot/blobs.h"

#include "common/base/text.h"

#define FREE_SEGMENT 0xff
#define MAP_WINDOW_BYTES 512
#define HOP_LIMIT 4096
#define HEADER_LIMIT_BYTES 512
#define PLACES_LIMIT_BYTES (4 * MIB)
#define INLINE_DEPTH_LIMIT 256

/* The map has a byte for each segment: 0 at a block's first, else how far to step back. */
uint64_t blob_find_block(const struct hotspot *vm, uint64_t address)
{
    const struct code_heap *heap = vm_code_heap(vm, address);
    if (!heap)
        return 0;
    uint8_t window[MAP_WINDOW_BYTES] = {0};
    uint64_t segment = (address - heap->start) >> heap->segment_bits, first = UINT64_MAX;
    for (uint32_t hop = 0; hop < HOP_LIMIT; hop++) {
        if (segment < first) {
            first = segment - MIN(segment, sizeof(window) - 1);
            if (!target_read(vm->memory, heap->segment_map + first, window, segment - first + 1))
                return 0;
        }
        const uint8_t step = window[segment - first];
        if (!step)
            return heap->start + (segment << heap->segment_bits);
        if (step == FREE_SEGMENT || step > segment)
            return 0;
        segment -= step;
    }
    return 0;
}

/* The blob's first bytes, in the room given; none if the block is free. */
static struct bytes read_header(const struct hotspot *vm, uint64_t block,
                                uint8_t room[HEADER_LIMIT_BYTES])
{
    const size_t before = vm->layout.heap_block.size;
    const size_t size = vm->memory->read(vm->memory->context, block, room,
                                         MIN(before + vm->layout.nmethod.size, HEADER_LIMIT_BYTES));
    if (size <= before || !vm_member((struct bytes){room, size}, vm->layout.block_used))
        return (struct bytes){0};
    return (struct bytes){room + before, size - before};
}

static struct blob_stamp stamp_of(const struct vm_layout *layout, struct bytes header,
                                  enum blob_kind kind)
{
    return (struct blob_stamp){
        vm_member(header, layout->blob_name), vm_member(header, layout->blob_size),
        blob_kind_is_method(kind) ? vm_member(header, layout->nmethod_compile_id) : 0};
}

bool blob_is_present(const struct code_blob *blob, const struct hotspot *vm)
{
    uint8_t room[HEADER_LIMIT_BYTES];
    const struct blob_stamp now =
        stamp_of(&vm->layout, read_header(vm, blob->block, room), blob->kind);
    return !memcmp(&now, &blob->stamp, sizeof(now));
}

static bool read_places(struct code_blob *blob, struct java_methods *methods, uint64_t start,
                        uint64_t end)
{
    const struct hotspot *vm = methods->vm;
    const size_t size = end - start, stride = vm->layout.place.size;
    if (size > PLACES_LIMIT_BYTES || stride < sizeof(struct blob_place))
        return false;
    AUTO_FREE uint8_t *bytes = reallocate(NULL, size + 1, 1);
    if (!target_read(vm->memory, start, bytes, size))
        return false;
    struct blob_place *places = ARENA_NEW(&methods->arena, struct blob_place, size / stride + 1);
    methods->used_bytes += size / stride * sizeof(*places);
    for (size_t i = 0; i < size / stride; i++) {
        const struct bytes entry = {bytes + i * stride, stride};
        const struct blob_place place = {(uint32_t)vm_member(entry, vm->layout.place_pc_offset),
                                         (uint32_t)vm_member(entry, vm->layout.place_scope_offset)};
        if (place.scope_offset) /* those at both ends have none */
            places[blob->place_count++] = place;
    }
    blob->places = places;
    return true;
}

/* It followed the code until JDK 23 moved the tables out of the cache, and JDK 25 the metadata. */
static bool read_debug_information(struct code_blob *blob, struct java_methods *methods,
                                   uint64_t address, struct bytes header)
{
    const struct vm_layout *layout = &methods->vm->layout;
    const bool is_apart = layout->nmethod_immutable_data.size;
    const uint64_t tables = is_apart ? vm_member(header, layout->nmethod_immutable_data) : address;
    blob->scopes = layout->nmethod_scopes_begin.size
                       ? vm_member(header, layout->nmethod_scopes_begin)
                       : tables + vm_member(header, layout->nmethod_scopes_offset);
    if (layout->blob_mutable_data.size)
        blob->metadata = vm_member(header, layout->blob_mutable_data) +
                         vm_member(header, layout->blob_relocation_size);
    else
        blob->metadata = address + (is_apart ? vm_member(header, layout->blob_data_offset) : 0) +
                         vm_member(header, layout->nmethod_metadata_offset);
    return read_places(blob, methods, tables + vm_member(header, layout->nmethod_places_offset),
                       is_apart ? blob->scopes
                                : address + vm_member(header, layout->nmethod_dependencies_offset));
}

static bool read_method(struct code_blob *blob, struct java_methods *methods, uint64_t address,
                        struct bytes header)
{
    const struct vm_layout *layout = &methods->vm->layout;
    blob->method = java_method_at(methods, vm_member(header, layout->nmethod_method));
    if (!blob->method)
        return false;
    blob->frame = java_frame_in_method(methods, blob->method, BYTECODE_OF_ENTRY);
    blob->entry = vm_member(header, layout->nmethod_entry)
                      ?: blob->code_start + vm_member(header, layout->nmethod_entry_offset);
    blob->stubs_start = address + vm_member(header, layout->nmethod_stub_offset);
    blob->original_pc_offset = (uint32_t)vm_member(header, layout->nmethod_original_pc_offset);
    return blob->kind == BLOB_NATIVE_WRAPPER ||
           read_debug_information(blob, methods, address, header);
}

static bool is_plain_text(const char *text)
{
    for (const char *at = text; *at; at++)
        if (*at < ' ' || *at > '~')
            return false;
    return *text;
}

static enum blob_kind kind_of_name(const char *name)
{
    if (string_equal(name, "nmethod"))
        return BLOB_COMPILED;
    if (string_equal(name, "native nmethod"))
        return BLOB_NATIVE_WRAPPER;
    return string_ends_with(name, " adapters") ? BLOB_ADAPTER : BLOB_STUB;
}

bool blob_read(struct code_blob *blob, struct java_methods *methods, uint64_t block)
{
    const struct hotspot *vm = methods->vm;
    const struct vm_layout *layout = &vm->layout;
    uint8_t room[HEADER_LIMIT_BYTES];
    const struct bytes header = read_header(vm, block, room);
    char name[128];
    target_string(vm->memory, vm_member(header, layout->blob_name), name, sizeof(name));
    if (!is_plain_text(name))
        return false;
    const uint64_t address = block + layout->heap_block.size;
    const int32_t frame_words = (int32_t)vm_member(header, layout->blob_frame_words);
    const enum blob_kind kind = kind_of_name(name);
    *blob = (struct code_blob){
        .kind = kind,
        .block = block,
        .stamp = stamp_of(layout, header, kind),
        .code_start = vm_member(header, layout->blob_code_begin)
                          ?: address + vm_member(header, layout->blob_code_offset),
        .end = address + vm_member(header, layout->blob_size),
        .frame_bytes = (uint32_t)MAX(frame_words, 0) * (uint32_t)sizeof(uint64_t),
    };
    if (blob_kind_is_method(kind))
        return read_method(blob, methods, address, header);
    blob->frame = java_frame_of_stub(methods, name);
    return true;
}

const struct blob_place *blob_place_after(const struct code_blob *blob, uint64_t address)
{
    size_t low = 0, high = blob->place_count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (blob->places[middle].end_offset > address - blob->code_start)
            high = middle;
        else
            low = middle + 1;
    }
    return low < blob->place_count ? &blob->places[low] : NULL;
}

/* A scope is its caller's offset, its method's number in the metadata, and its bytecode plus 1. */
struct java_frame *blob_frame_of_scope(const struct code_blob *blob, struct java_methods *methods,
                                       uint32_t scope_offset)
{
    const struct hotspot *vm = methods->vm;
    struct symbol_level levels[INLINE_DEPTH_LIMIT];
    const struct java_method *method = NULL;
    uint64_t certain_from_ns = 0;
    size_t count = 0;
    while (scope_offset && count < INLINE_DEPTH_LIMIT) {
        uint8_t bytes[3 * PACKED_NUMBER_LIMIT_BYTES];
        struct cursor cursor = cursor_over(
            (struct bytes){bytes, vm->memory->read(vm->memory->context, blob->scopes + scope_offset,
                                                   bytes, sizeof(bytes))});
        scope_offset = packed_number(&cursor, vm->jdk);
        const uint64_t slot = blob->metadata + (packed_number(&cursor, vm->jdk) - UINT64_C(1)) * 8;
        const uint32_t bytecode_index = packed_number(&cursor, vm->jdk) - 1;
        method = cursor.failed ? NULL : java_method_at(methods, target_word(vm->memory, slot));
        if (!method)
            return NULL;
        certain_from_ns = MAX(certain_from_ns, method->certain_from_ns);
        levels[count++] = java_method_level(method, bytecode_index);
    }
    if (scope_offset || !method || !string_equal(method->function, blob->method->function))
        return NULL;
    return java_frame_of_levels(methods, LANGUAGE_JAVA, levels, count, certain_from_ns);
}
