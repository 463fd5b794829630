#include "record/java/hotspot/names.h"

#include "common/base/text.h"

#include <ctype.h>

static bool is_surrogate(uint32_t unit, uint32_t first)
{
    return unit - first < 0x400;
}

void java_append_utf16(struct buffer *text, const uint16_t *units, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t character = units[i];
        if (is_surrogate(character, 0xd800) && i + 1 < count && is_surrogate(units[i + 1], 0xdc00))
            character = 0x10000 + ((character & 0x3ff) << 10 | (units[++i] & 0x3ff));
        else if (!character || is_surrogate(character, 0xd800) || is_surrogate(character, 0xdc00))
            character = REPLACEMENT_CHARACTER;
        utf8_append(text, character);
    }
}

/* The JVM's UTF-8 encodes UTF-16 units one by one, and has no zero byte. */
static bool append_modified_utf8(struct buffer *text, const uint8_t *bytes, size_t size)
{
    uint16_t units[SYMBOL_LIMIT_BYTES];
    size_t count = 0;
    for (size_t i = 0; i < size;) {
        const uint8_t first = bytes[i++];
        const size_t more = first < 0x80 ? 0 : first < 0xe0 ? 1 : 2;
        if (!first || (first & 0xc0) == 0x80 || first >= 0xf0 || more > size - i)
            return false;
        uint32_t unit = more ? first & 0x3fU >> more : first;
        for (const size_t end = i + more; i < end; i++)
            unit = unit << 6 | (bytes[i] & 0x3f);
        units[count++] = (uint16_t)unit;
    }
    java_append_utf16(text, units, count);
    return true;
}

bool java_append_symbol(struct buffer *text, const struct hotspot *vm, uint64_t symbol)
{
    const size_t usual_bytes = 128;
    const uint64_t body = vm->layout.symbol_body.place;
    uint8_t copy[SYMBOL_LIMIT_BYTES];
    const size_t size = vm->memory->read(vm->memory->context, symbol, copy, usual_bytes);
    const uint64_t length = vm_member((struct bytes){copy, size}, vm->layout.symbol_length);
    if (!length || body > size || length > sizeof(copy) - body)
        return false;
    return (body + length <= size || target_read(vm->memory, symbol, copy, body + length)) &&
           append_modified_utf8(text, copy + body, length);
}

/* The length of a name without the number at its end, if that follows one of these. */
static size_t without_serial_number(const char *name, size_t length)
{
    static const struct {
        const char *stem;
        size_t dropped_bytes;
    } generated[] = {
        {"$$Lambda$", 1},
        {"/$Proxy"},
        {"reflect/GeneratedMethodAccessor"},
        {"reflect/GeneratedConstructorAccessor"},
        {"reflect/GeneratedSerializationConstructorAccessor"},
    };
    size_t end = length;
    while (end && isdigit((unsigned char)name[end - 1]))
        end--;
    for (size_t i = 0; i < ARRAY_COUNT(generated) && end < length; i++) {
        const size_t stem_bytes = strlen(generated[i].stem);
        if (stem_bytes <= end && !memcmp(name + end - stem_bytes, generated[i].stem, stem_bytes))
            return end - generated[i].dropped_bytes;
    }
    return length;
}

void java_append_class_name(struct buffer *text, const char *internal_name)
{
    static const char proxy_package[] = "jdk/proxy";
    const char *name = internal_name;
    if (string_starts_with(name, proxy_package)) {
        buffer_append_string(text, "jdk.proxy");
        name += strlen(proxy_package);
        name += strspn(name, "0123456789");
    }
    const char *address = strstr(name, "+0x") ?: strstr(name, "/0x");
    const size_t length =
        without_serial_number(name, address ? (size_t)(address - name) : strlen(name));
    for (size_t i = 0; i < length; i++)
        buffer_append_byte(text, name[i] == '/' ? '.' : (uint8_t)name[i]);
}

void java_append_type_name(struct buffer *text, const char *internal_name)
{
    static const char *const primitives[] = {"Zboolean", "Bbyte", "Cchar",  "Sshort",
                                             "Iint",     "Jlong", "Ffloat", "Ddouble"};
    const size_t depth = strspn(internal_name, "[");
    const char *element = internal_name + depth;
    for (size_t i = 0; depth && i < ARRAY_COUNT(primitives); i++)
        if (internal_name[depth] == primitives[i][0])
            element = primitives[i] + 1;
    element += depth && *element == 'L';
    AUTO_FREE char *name = string_copy_bytes(element, strcspn(element, ";"));
    java_append_class_name(text, name);
    buffer_append_repeated(text, "[]", depth);
}
