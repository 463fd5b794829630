#include "common/symbols/demangle.h"

#include "common/base/buffer.h"
#include "common/base/text.h"
#include "common/symbols/dialects.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

/* The demangler takes about 100 bytes of stack for each byte of a symbol. */
#define MANGLED_LIMIT_BYTES (32 * KIB)

static const struct suffix {
    const char *text;
    bool numbered; /* always followed by a number, which tells it from a Go method's name */
    bool renames;  /* it keeps two static functions apart, and marks no part of one */
} suffixes[] = {
    {".cold"},
    {".localalias"},
    {".abi0"},
    {".isra", .numbered = true},
    {".part", .numbered = true},
    {".constprop", .numbered = true},
    {".specialized", .numbered = true},
    {".__part", .numbered = true},
    {".lto_priv", .numbered = true, .renames = true},
    {".llvm", .numbered = true, .renames = true},
    {".__uniq", .numbered = true, .renames = true},
};

static size_t without_one_suffix(const char *symbol, size_t length, bool renames_too)
{
    size_t end = length;
    while (end && isdigit((unsigned char)symbol[end - 1]))
        end--;
    const bool numbered = end && end < length && symbol[end - 1] == '.';
    end = numbered ? end - 1 : length;
    for (const struct suffix *each = suffixes; each < suffixes + ARRAY_COUNT(suffixes); each++) {
        const size_t size = strlen(each->text);
        if (end > size && (numbered || !each->numbered) && (renames_too || !each->renames) &&
            memcmp(symbol + end - size, each->text, size) == 0)
            return end - size;
    }
    return length;
}

static size_t without_suffixes(const char *symbol, bool renames_too)
{
    size_t length = symbol[0] ? 1 + strcspn(symbol + 1, "@") : 0;
    if (!memchr(symbol, '.', length))
        return length;
    for (size_t shorter; (shorter = without_one_suffix(symbol, length, renames_too)) < length;)
        length = shorter;
    return length;
}

size_t symbol_stem_length(const char *symbol)
{
    return without_suffixes(symbol, true);
}

size_t symbol_origin_length(const char *symbol)
{
    return without_suffixes(symbol, false);
}

struct demangled_text {
    struct buffer *text;
    jmp_buf too_long;
};

/* Back-references let a short symbol expand without end. */
static void collect(const char *text, size_t size, void *context)
{
    struct demangled_text *output = context;
    if (output->text->size + size > FUNCTION_NAME_LIMIT_BYTES)
        longjmp(output->too_long, 1);
    buffer_append(output->text, text, size);
}

static bool run_demanglers(const char *mangled, struct buffer *text)
{
    struct demangled_text output = {.text = text};
    if (setjmp(output.too_long))
        return false;
    /* Rust first, as its older symbols are valid C++ ones too. */
    if (rust_demangle_callback(mangled, 0, collect, &output))
        return true;
    text->size = 0;
    /* Without the last flag it refuses every symbol over 1 KiB. */
    const int flags = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT;
    return cplus_demangle_v3_callback(mangled, flags, collect, &output);
}

char *demangle(const char *symbol)
{
    const size_t length = symbol_stem_length(symbol);
    AUTO_FREE char *stem = string_copy_bytes(symbol, MIN(length, FUNCTION_NAME_LIMIT_BYTES));
    AUTO_BUFFER struct buffer text = {0};
    if (stem[0] == '_' && length <= MANGLED_LIMIT_BYTES && run_demanglers(stem, &text))
        return buffer_take_string(&text);
    text.size = 0;
    return dialect_demangle(stem, &text) ? buffer_take_string(&text) : TAKE(stem);
}

char *demangle_with_ending(const char *symbol, const char *ending)
{
    AUTO_FREE char *name = demangle(symbol);
    return string_format("%s%s", name, ending);
}
