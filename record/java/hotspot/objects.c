#include "record/java/hotspot/objects.h"

#include "common/base/text.h"
#include "record/java/hotspot/names.h"
#include "record/java/hotspot/streams.h"

#define FIELDS_LIMIT_BYTES 4096
#define STRING_LIMIT_UNITS 256
#define MARK_BYTES 8
#define COMPACT_CLASS_SHIFT 42
#define FIRST_JDK_WITH_PACKED_ARRAYS 23

/* Generational ZGC keeps a reference's colour below its address, in this many bits. */
#define FEWEST_COLOUR_BITS 13
#define MOST_COLOUR_BITS 16

static uint64_t constant(const struct hotspot *vm, const char *name)
{
    return vm_tables_find(&vm->tables, name).place;
}

static bool has_name(const struct hotspot *vm, uint64_t class, uint64_t index, const char *name)
{
    const uint64_t entries = vm_read(vm, class, vm->layout.class_pool) + vm->layout.pool.size;
    AUTO_BUFFER struct buffer found = {0};
    return java_append_symbol(&found, vm, target_word(vm->memory, entries + index * 8)) &&
           string_equal(buffer_string(&found), name);
}

/* From JDK 21: two counts; then of each field five numbers, and more by the last one's flags. */
static uint32_t offset_in_stream(const struct hotspot *vm, uint64_t class, struct cursor fields,
                                 const char *name)
{
    static const char *const optional[] = {"FieldInfo::FieldFlags::_ff_initialized",
                                           "FieldInfo::FieldFlags::_ff_generic",
                                           "FieldInfo::FieldFlags::_ff_contended"};
    uint32_t count = packed_number(&fields, vm->jdk);
    for (packed_number(&fields, vm->jdk); count && !fields.failed; count--) {
        uint32_t numbers[5]; /* name, signature, offset, access, flags */
        for (size_t i = 0; i < ARRAY_COUNT(numbers); i++)
            numbers[i] = packed_number(&fields, vm->jdk);
        if (has_name(vm, class, numbers[0], name))
            return numbers[2];
        for (size_t i = 0; i < ARRAY_COUNT(optional); i++)
            if (numbers[4] >> constant(vm, optional[i]) % 32 & 1)
                packed_number(&fields, vm->jdk);
    }
    return 0;
}

static uint32_t slot_of(const struct hotspot *vm, struct bytes field, const char *slot)
{
    return (uint32_t)vm_member(field, (struct vm_field){constant(vm, slot) * 2, 2});
}

/* Before that: of each field a row of 16-bit slots. */
static uint32_t offset_in_rows(const struct hotspot *vm, uint64_t class, struct cursor fields,
                               const char *name)
{
    uint16_t count = (uint16_t)vm_read_named(vm, class, "InstanceKlass::_java_fields_count");
    for (; count && !fields.failed; count--) {
        const struct bytes field =
            cursor_bytes(&fields, constant(vm, "FieldInfo::field_slots") * 2);
        if (has_name(vm, class, slot_of(vm, field, "FieldInfo::name_index_offset"), name))
            return (slot_of(vm, field, "FieldInfo::high_packed_offset") << 16 |
                    slot_of(vm, field, "FieldInfo::low_packed_offset")) >>
                   constant(vm, "FIELDINFO_TAG_SIZE") % 32;
    }
    return 0;
}

uint32_t java_field_offset(const struct hotspot *vm, uint64_t class, const char *name)
{
    const uint64_t stream = vm_read_named(vm, class, "InstanceKlass::_fieldinfo_stream");
    const uint64_t array = stream ?: vm_read_named(vm, class, "InstanceKlass::_fields");
    uint8_t bytes[FIELDS_LIMIT_BYTES];
    const size_t size = vm->memory->read(
        vm->memory->context, array + constant(vm, "Array<u1>::_data"), bytes, sizeof(bytes));
    return (stream ? offset_in_stream
                   : offset_in_rows)(vm, class, cursor_over((struct bytes){bytes, size}), name);
}

#define KNOWN_CLASS(name)                                                    \
    "vmClasses::_klasses[static_cast<int>(vmClassID::" name "_klass_knum)]|" \
    "SystemDictionary::_well_known_klasses[SystemDictionary::" name "_klass_knum]"
#define ENCODING(type, part, name) \
    type "::" name "|" type "::" part "." name "|Universe::" part "." name

bool java_heap_init(struct java_heap *heap, const struct hotspot *vm)
{
    *heap = (struct java_heap){vm, .string_class = vm_read_named(vm, 0, KNOWN_CLASS("String")),
                               .thread_class = vm_read_named(vm, 0, KNOWN_CLASS("Thread"))};
    heap->string_value = java_field_offset(vm, heap->string_class, "value");
    heap->thread_name = java_field_offset(vm, heap->thread_class, "name");
    if (!heap->string_value || !heap->thread_name)
        return false;
    heap->string_coder = java_field_offset(vm, heap->string_class, "coder");
    heap->narrow_references = vm_flag(vm, "UseCompressedOops");
    heap->narrow_classes = vm_flag(vm, "UseCompressedClassPointers");
    heap->compact_headers = vm->jdk > 21 && vm_flag(vm, "UseCompactObjectHeaders");
    heap->coloured_references = !heap->narrow_references && vm_flag(vm, "UseZGC");
    heap->reference_base = vm_read_named(vm, 0, ENCODING("CompressedOops", "_narrow_oop", "_base"));
    heap->reference_shift =
        vm_read_named(vm, 0, ENCODING("CompressedOops", "_narrow_oop", "_shift")) % 64;
    heap->class_base =
        vm_read_named(vm, 0, ENCODING("CompressedKlassPointers", "_narrow_klass", "_base"));
    heap->class_shift =
        vm_read_named(vm, 0, ENCODING("CompressedKlassPointers", "_narrow_klass", "_shift")) % 64;
    return true;
}

uint64_t java_heap_class_of(const struct java_heap *heap, uint64_t object)
{
    const struct target_memory *memory = heap->vm->memory;
    if (!heap->narrow_classes)
        return target_word(memory, object + MARK_BYTES);
    const uint64_t narrow = heap->compact_headers
                                ? target_word(memory, object) >> COMPACT_CLASS_SHIFT
                                : target_number(memory, object + MARK_BYTES, sizeof(uint32_t));
    return narrow ? heap->class_base + (narrow << heap->class_shift) : 0;
}

bool java_heap_is_instance(const struct java_heap *heap, uint64_t object, uint64_t wanted)
{
    uint64_t class = java_heap_class_of(heap, object);
    for (uint32_t i = 0; class && class != wanted && i < SUPERCLASS_LIMIT; i++)
        class = vm_read_named(heap->vm, class, "Klass::_super");
    return class == wanted;
}

static bool is_array_of_text(const struct java_heap *heap, uint64_t object, UNUSED uint64_t wanted)
{
    const struct hotspot *vm = heap->vm;
    AUTO_BUFFER struct buffer name = {0};
    java_append_symbol(&name, vm,
                       vm_read(vm, java_heap_class_of(heap, object), vm->layout.class_name));
    return string_equal(buffer_string(&name), heap->string_coder ? "[B" : "[C");
}

uint64_t java_heap_resolve(const struct java_heap *heap, uint64_t reference, object_test *passes,
                           uint64_t class)
{
    if (passes(heap, reference, class))
        return reference;
    for (uint32_t bits = FEWEST_COLOUR_BITS; heap->coloured_references && bits <= MOST_COLOUR_BITS;
         bits++)
        if ((reference >> bits) % MARK_BYTES == 0 && passes(heap, reference >> bits, class))
            return reference >> bits;
    return 0;
}

uint64_t java_heap_reference_at(const struct java_heap *heap, uint64_t address)
{
    if (!heap->narrow_references)
        return target_word(heap->vm->memory, address);
    const uint64_t narrow = target_number(heap->vm->memory, address, sizeof(uint32_t));
    return narrow ? heap->reference_base + (narrow << heap->reference_shift) : 0;
}

static bool append_string(const struct java_heap *heap, uint64_t string, struct buffer *text)
{
    const struct target_memory *memory = heap->vm->memory;
    const uint64_t array = java_heap_resolve(
        heap, java_heap_reference_at(heap, string + heap->string_value), is_array_of_text, 0);
    const uint64_t length_at = array + MARK_BYTES +
                               (heap->compact_headers  ? 0
                                : heap->narrow_classes ? 4
                                                       : 8);
    const bool is_padded = !heap->narrow_classes && heap->vm->jdk < FIRST_JDK_WITH_PACKED_ARRAYS;
    const bool is_latin =
        heap->string_coder && !target_number(memory, string + heap->string_coder, 1);
    const uint64_t length = target_number(memory, length_at, sizeof(uint32_t));
    const size_t count =
        MIN(heap->string_coder && !is_latin ? length / 2 : length, STRING_LIMIT_UNITS);
    uint16_t units[STRING_LIMIT_UNITS];
    if (!array || !count ||
        !target_read(memory, length_at + (is_padded ? 8 : 4), units, is_latin ? count : 2 * count))
        return false;
    for (size_t i = count; is_latin && i-- > 0;)
        units[i] = ((const uint8_t *)units)[i];
    java_append_utf16(text, units, count);
    return true;
}

bool java_heap_append_thread_name(const struct java_heap *heap, uint64_t reference,
                                  struct buffer *name)
{
    const uint64_t thread =
        java_heap_resolve(heap, reference, java_heap_is_instance, heap->thread_class);
    const uint64_t stored = thread ? java_heap_reference_at(heap, thread + heap->thread_name) : 0;
    const uint64_t string =
        java_heap_resolve(heap, stored, java_heap_is_instance, heap->string_class);
    if (!string || !append_string(heap, string, name))
        return false;
    /* Had it moved meanwhile, its room might hold another by now. */
    target_reread(heap->vm->memory, thread + heap->thread_name);
    return java_heap_reference_at(heap, thread + heap->thread_name) == stored;
}
