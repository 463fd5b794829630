#include "common/symbols/kernel.h"

#include "common/base/cursor.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/symbols/text_fields.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#define READ_BYTES (64 * KIB)
#define PAGE_BYTES UINT64_C(4096)

static void read_build_id_note(const char *path, struct buffer *build_id)
{
    AUTO_BUFFER struct buffer notes = {0};
    AUTO_ERROR struct error *error = file_read(path, MIB, &notes);
    struct cursor cursor = cursor_over(buffer_bytes(&notes));
    while (!error && cursor.left) {
        const uint64_t name_size = cursor_u32(&cursor), size = cursor_u32(&cursor);
        const uint32_t type = cursor_u32(&cursor);
        const struct bytes name = cursor_bytes(&cursor, (name_size + 3) / 4 * 4);
        const struct bytes contents = cursor_bytes(&cursor, (size + 3) / 4 * 4);
        if (type == NT_GNU_BUILD_ID && contents.size &&
            bytes_equal(name, (struct bytes){(const uint8_t *)"GNU", 4})) {
            buffer_append(build_id, contents.data, size);
            return;
        }
    }
}

void kernel_build_id(struct buffer *build_id)
{
    read_build_id_note("/sys/kernel/notes", build_id);
}

void kernel_module_build_id(const char *module, struct buffer *build_id)
{
    AUTO_FREE char *path = string_format("/sys/module/%s/notes/.note.gnu.build-id", module);
    read_build_id_note(path, build_id);
}

static uint32_t group_named(struct symbol_table *table, struct bytes name)
{
    for (size_t i = table->groups.count; name.size && i > 0; i--) {
        const char *group = table->groups.items[i - 1];
        if (bytes_equal(name, (struct bytes){(const uint8_t *)group, strlen(group)}))
            return (uint32_t)i;
    }
    if (!name.size)
        return 0;
    vector_push(&table->groups, symbol_table_keep(table, name.data, name.size));
    return (uint32_t)table->groups.count;
}

/* Labels for the edges of sections, which share an address with a function or follow the last. */
static bool is_marker(const char *name)
{
    return string_equal(name, "_stext") || string_equal(name, "_text") ||
           string_equal(name, "_etext") || string_equal(name, "_sinittext") ||
           string_equal(name, "_einittext") || name[0] == '$' ||
           (name[0] == '_' &&
            (string_ends_with(name, "_text_start") || string_ends_with(name, "_text_end")));
}

/* "ADDRESS TYPE NAME[\t[MODULE]]". What is not a function is kept nameless, to end the last one. */
static void parse_line(struct bytes line, struct symbol_table *table)
{
    struct symbol symbol = {0};
    const bool has_address = field_as_hex(next_field(&line), &symbol.start);
    const struct bytes type = next_field(&line), name = next_field(&line);
    if (!has_address || !symbol.start || type.size != 1 || !name.size || strchr("aA", *type.data))
        return;
    symbol.group = group_named(table, next_field(&line));
    if (strchr("tTwW", *type.data)) {
        symbol.name = symbol_table_keep(table, name.data, name.size);
        symbol.name = is_marker(symbol.name) ? NULL : symbol.name;
        symbol.flags = *type.data == 't' ? SYMBOL_LOCAL : *type.data == 'T' ? 0 : SYMBOL_WEAK;
    }
    vector_push(&table->symbols, symbol);
}

size_t kallsyms_parse(struct bytes text, struct symbol_table *table)
{
    struct bytes rest = text;
    for (struct bytes line; next_line(&rest, &line);)
        parse_line(line, table);
    return text.size - rest.size;
}

/* The list has no sizes. What follows a module's last function may be unlisted code of another. */
void kallsyms_finish(struct symbol_table *table)
{
    symbol_table_finish(table);
    VECTOR_EACH (symbol, &table->symbols) {
        const uint64_t gap =
            symbol == vector_last(&table->symbols) ? UINT64_MAX : symbol[1].start - symbol->start;
        const bool is_last = gap > MIB || symbol[1].group != symbol->group;
        if (symbol->name)
            symbol->size = is_last ? MIN(gap, 2 * PAGE_BYTES - symbol->start % PAGE_BYTES) : gap;
    }
}

/* The image's symbols come first and in order. Modules may lie below it, as on aarch64. */
static bool has_passed(const struct symbol_table *table, uint64_t lowest, uint64_t highest)
{
    return table->symbols.count && !vector_last(&table->symbols)->group &&
           table->symbols.items[0].start <= lowest && vector_last(&table->symbols)->start > highest;
}

static struct error *explain_hidden(void)
{
    AUTO_FREE char *level = file_read_text("/proc/sys/kernel/kptr_restrict");
    const bool from_all = level && string_equal(level, "2");
    return error_failed("/proc/kallsyms hides its addresses (kernel.kptr_restrict is %s). %s",
                        level ? level : "unknown",
                        from_all ? "Run 'sysctl kernel.kptr_restrict=1', and record as root"
                                 : "Record as root or with CAP_SYSLOG, or run 'sysctl "
                                   "kernel.kptr_restrict=0 kernel.perf_event_paranoid=1'");
}

struct error *kallsyms_read(uint64_t lowest, uint64_t highest, struct symbol_table *table)
{
    AUTO_CLOSE int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_system(errno, "cannot open /proc/kallsyms");
    AUTO_BUFFER struct buffer text = {0};
    size_t total_bytes = 0;
    /* A hidden list is all zeros; a shown one starts with at most some per-CPU offsets. */
    while (!has_passed(table, lowest, highest) &&
           (table->symbols.count || total_bytes < READ_BYTES)) {
        const ssize_t size = read(fd, buffer_reserve(&text, READ_BYTES), READ_BYTES);
        if (size < 0 && errno == EINTR)
            continue;
        if (size <= 0)
            break;
        text.size += (size_t)size;
        total_bytes += (size_t)size;
        const size_t used = kallsyms_parse(buffer_bytes(&text), table);
        text.size -= used;
        memmove(text.data, text.data + used, text.size);
    }
    kallsyms_finish(table);
    return table->symbols.count ? NULL : explain_hidden();
}

/* /proc/kcore cannot be mapped, and claims a size of terabytes. */
struct error *kernel_code_read(uint64_t address, void *bytes, size_t size)
{
    AUTO_CLOSE int fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
    Elf64_Ehdr header;
    if (fd < 0 || pread(fd, &header, sizeof(header), 0) != sizeof(header))
        return error_system(errno, "cannot read /proc/kcore");
    for (uint64_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        const off_t place = (off_t)(header.e_phoff + i * sizeof(segment));
        if (pread(fd, &segment, sizeof(segment), place) != sizeof(segment))
            break;
        const uint64_t within = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && within < segment.p_filesz &&
            pread(fd, bytes, size, (off_t)(segment.p_offset + within)) == (ssize_t)size)
            return NULL;
    }
    return error_failed("/proc/kcore does not hold the kernel's code");
}
