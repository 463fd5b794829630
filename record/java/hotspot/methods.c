#include "record/java/hotspot/methods.h"

#include "record/java/hotspot/names.h"

#define HEADER_BYTES 128
#define LINE_TABLE_LIMIT_BYTES (64 * KIB)

/* What leads to a method's name. While all of it stays, it is the same method. */
struct method_identity {
    uint64_t constants, pool, holder, class_name, name;
    uint64_t class_name_hash;
};

struct known_method {
    const struct java_method *method;
    struct method_identity identity;
    uint32_t checked_epoch;
    bool is_permanent; /* its class is the boot loader's */
};

/* A ConstMethod and its ConstantPool, as they were read. */
struct method_headers {
    struct method_identity identity;
    uint8_t constants[HEADER_BYTES], pool[HEADER_BYTES];
    struct buffer class_name;
};

static void method_headers_deinit(struct method_headers *headers)
{
    buffer_deinit(&headers->class_name);
}

#define HEADER(array) ((struct bytes){(array), HEADER_BYTES})

void java_methods_deinit(struct java_methods *methods)
{
    arena_deinit(&methods->arena);
    vector_deinit(&methods->known);
    id_map_deinit(&methods->by_address);
    vector_deinit(&methods->frames);
    id_map_deinit(&methods->frame_by_bytecode);
}

void java_methods_forget_ids(struct java_methods *methods)
{
    VECTOR_EACH (frame, &methods->frames)
        (*frame)->id = 0;
}

static void *keep(struct java_methods *methods, const void *bytes, size_t size)
{
    methods->used_bytes += size + sizeof(struct known_method);
    return arena_copy(&methods->arena, bytes, size);
}

static bool read_header(const struct hotspot *vm, uint64_t address, struct vm_field type,
                        uint8_t header[HEADER_BYTES])
{
    return address % sizeof(uint64_t) == 0 &&
           target_read(vm->memory, address, header, MIN(type.size, HEADER_BYTES));
}

static uint64_t pool_symbol(const struct hotspot *vm, const struct method_headers *headers,
                            uint64_t index)
{
    if (!index || index >= vm_member(HEADER(headers->pool), vm->layout.pool_length))
        return 0;
    const uint64_t entries = headers->identity.pool + vm->layout.pool.size;
    return target_word(vm->memory, entries + index * sizeof(uint64_t));
}

static bool identify(const struct hotspot *vm, uint64_t address, struct method_headers *headers)
{
    const struct vm_layout *layout = &vm->layout;
    struct method_identity *identity = &headers->identity;
    identity->constants = vm_read(vm, address, layout->method_constants);
    if (!read_header(vm, identity->constants, layout->constants, headers->constants))
        return false;
    identity->pool = vm_member(HEADER(headers->constants), layout->constants_pool);
    if (!read_header(vm, identity->pool, layout->pool, headers->pool))
        return false;
    identity->holder = vm_member(HEADER(headers->pool), layout->pool_holder);
    identity->class_name = vm_read(vm, identity->holder, layout->class_name);
    identity->name = pool_symbol(
        vm, headers, vm_member(HEADER(headers->constants), layout->constants_name_index));
    if (!identity->name || !java_append_symbol(&headers->class_name, vm, identity->class_name))
        return false;
    identity->class_name_hash = hash_bytes(headers->class_name.data, headers->class_name.size);
    return true;
}

/* A class and its pool point at each other, which chance does not. Redefinition gives a new pool.
 */
static bool holder_agrees(const struct hotspot *vm, const struct method_identity *identity)
{
    const uint64_t pool = vm_read(vm, identity->holder, vm->layout.class_pool);
    return pool == identity->pool || vm_read(vm, pool, vm->layout.pool_holder) == identity->holder;
}

static const char *read_file(struct java_methods *methods, const struct method_headers *headers,
                             const char *class_name)
{
    const struct hotspot *vm = methods->vm;
    const uint64_t index =
        vm->layout.pool_source_index.size
            ? vm_member(HEADER(headers->pool), vm->layout.pool_source_index)
            : vm_read(vm, headers->identity.holder, vm->layout.class_source_index);
    AUTO_BUFFER struct buffer path = {0};
    const char *last_slash = strrchr(class_name, '/');
    const size_t directory_bytes = last_slash ? (size_t)(last_slash + 1 - class_name) : 0;
    buffer_append(&path, class_name, directory_bytes);
    /* A generated class has a word like "LambdaForm$MH" there. */
    if (!java_append_symbol(&path, vm, pool_symbol(vm, headers, index)) ||
        !strchr(buffer_string(&path) + directory_bytes, '.'))
        return NULL;
    return keep(methods, path.data, path.size);
}

/* The table follows the bytecodes. */
static void read_lines(struct java_methods *methods, const struct method_headers *headers,
                       struct java_method *method)
{
    const struct hotspot *vm = methods->vm;
    const struct bytes constants = HEADER(headers->constants);
    const uint64_t start = method->bytecodes + method->bytecode_count;
    const uint64_t end = headers->identity.constants +
                         vm_member(constants, vm->layout.constants_words) * sizeof(uint64_t);
    if (end <= start ||
        !(vm_member(constants, vm->layout.constants_flags) & vm->layout.has_lines.place))
        return;
    const size_t size = MIN(end - start, LINE_TABLE_LIMIT_BYTES);
    AUTO_FREE uint8_t *bytes = reallocate(NULL, size, 1);
    AUTO_VECTOR line_table table = {0};
    if (target_read(vm->memory, start, bytes, size))
        line_table_decode((struct bytes){bytes, size}, vm->jdk, &table);
    if (!table.count)
        return;
    method->lines = keep(methods, table.items, table.count * sizeof(*table.items));
    method->line_count = table.count;
    method->first_line = line_of_bytecode(table.items, table.count, 0);
}

static const struct java_method *read_method(struct java_methods *methods,
                                             struct method_headers *headers)
{
    const struct hotspot *vm = methods->vm;
    const char *class_name = buffer_string(&headers->class_name);
    AUTO_BUFFER struct buffer function = {0};
    if (!holder_agrees(vm, &headers->identity))
        return NULL;
    java_append_class_name(&function, class_name);
    buffer_append_byte(&function, '.');
    if (!java_append_symbol(&function, vm, headers->identity.name))
        return NULL;
    struct java_method method = {
        .number = (uint32_t)methods->known.count + 1,
        .function = keep(methods, function.data, function.size),
        .file = read_file(methods, headers, class_name),
        .bytecodes = headers->identity.constants + vm->layout.constants.size,
        .bytecode_count =
            (uint16_t)vm_member(HEADER(headers->constants), vm->layout.constants_code_size),
    };
    read_lines(methods, headers, &method);
    class_unloading_look(&methods->unloading, vm, methods->now_ns);
    method.certain_from_ns = methods->unloading.latest_ns;
    return keep(methods, &method, sizeof(method));
}

static bool is_boot_class(const struct hotspot *vm, uint64_t class)
{
    const uint64_t data =
        vm_read_named(vm, class, "Klass::_class_loader_data|InstanceKlass::_class_loader_data");
    return data && !vm_read_named(vm, data, "ClassLoaderData::_class_loader");
}

const struct java_method *java_method_at(struct java_methods *methods, uint64_t address)
{
    const uint32_t number = id_map_get(&methods->by_address, address);
    struct known_method *known = number ? &methods->known.items[number - 1] : NULL;
    if (known && known->checked_epoch == methods->unloading.epoch)
        return known->method;
    const uint32_t epoch = class_unloading_epoch_at(&methods->unloading, methods->sample_ns);
    CLEANUP(method_headers_deinit) struct method_headers headers = {0};
    const bool exists = address % sizeof(uint64_t) == 0 && identify(methods->vm, address, &headers);
    /* A class may be loaded again just where it was, and another may have been there between. */
    const bool has_stayed = known && (known->is_permanent || known->method->certain_from_ns ==
                                                                 methods->unloading.latest_ns);
    /* The last samples are read after the JVM has gone. */
    if (has_stayed && (methods->vm->memory->is_gone ||
                       !memcmp(&known->identity, &headers.identity, sizeof(headers.identity)))) {
        known->checked_epoch = epoch;
        return known->method;
    }
    const struct java_method *method = exists ? read_method(methods, &headers) : NULL;
    if (method) {
        vector_push(&methods->known,
                    (struct known_method){method, headers.identity, epoch,
                                          is_boot_class(methods->vm, headers.identity.holder)});
        id_map_set(&methods->by_address, address, method->number);
    }
    return method;
}

struct symbol_level java_method_level(const struct java_method *method, uint32_t bytecode_index)
{
    const uint32_t line = bytecode_index == BYTECODE_OF_ENTRY
                              ? method->first_line
                              : line_of_bytecode(method->lines, method->line_count, bytecode_index);
    return (struct symbol_level){method->function, method->file, line, method->first_line};
}

struct java_frame *java_frame_of_levels(struct java_methods *methods, enum language language,
                                        const struct symbol_level *levels, size_t count,
                                        uint64_t certain_from_ns)
{
    const struct java_frame frame = {
        {language, {keep(methods, levels, count * sizeof(*levels)), count}}, certain_from_ns};
    vector_push(&methods->frames, keep(methods, &frame, sizeof(frame)));
    return *vector_last(&methods->frames);
}

struct java_frame *java_frame_in_method(struct java_methods *methods,
                                        const struct java_method *method, uint32_t bytecode_index)
{
    const uint32_t number =
        id_map_intern(&methods->frame_by_bytecode, key_pair(method->number, bytecode_index),
                      (uint32_t)methods->frames.count + 1);
    if (number <= methods->frames.count)
        return methods->frames.items[number - 1];
    const struct symbol_level level = java_method_level(method, bytecode_index);
    return java_frame_of_levels(methods, LANGUAGE_JAVA, &level, 1, method->certain_from_ns);
}

struct java_frame *java_frame_of_stub(struct java_methods *methods, const char *name)
{
    const struct symbol_level level = {keep(methods, name, strlen(name))};
    return java_frame_of_levels(methods, LANGUAGE_JIT, &level, 1, 0);
}
