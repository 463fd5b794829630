#include "common/symbols/recorded_kernel.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/symbols/binary.h"
#include "common/symbols/kernel.h"
#include "common/symbols/text_fields.h"

#include <stdio.h>

#define KALLSYMS_HEAD_BYTES (64 * KIB) /* which holds the start of the image */
#define LOADED_MODULE_LIMIT 4096
#define PROGRAM_LIMIT 65536
#define PROGRAM_NAME_LIMIT_BYTES 512
#define KALLSYMS_LIMIT_BYTES (128 * MIB)
#define MODULE_HEAD_BYTES 64 /* padding, which may come before a module's first listed symbol */

void recorded_kernel_deinit(struct recorded_kernel *kernel)
{
    vector_deinit(&kernel->modules);
    vector_deinit(&kernel->programs);
    arena_deinit(&kernel->arena);
}

void recorded_kernel_add_module(struct recorded_kernel *kernel, const char *path, uint64_t start,
                                uint64_t size, struct bytes build_id)
{
    if (kernel->modules.count == LOADED_MODULE_LIMIT)
        return;
    const char *base = path_basename(path);
    char *name = *path == '['
                     ? arena_string(&kernel->arena, path)
                     : arena_format(&kernel->arena, "[%.*s]", (int)strcspn(base, "."), base);
    for (char *dash; (dash = strchr(name, '-'));)
        *dash = '_';
    if (build_id.size)
        build_id.data = arena_copy(&kernel->arena, build_id.data, build_id.size);
    vector_push(&kernel->modules, (struct loaded_module){start, size, name, build_id});
}

void recorded_kernel_add_program(struct recorded_kernel *kernel, struct bytes name, uint64_t start,
                                 uint64_t size)
{
    if (kernel->programs.count < PROGRAM_LIMIT && size)
        vector_push(&kernel->programs,
                    (struct symbol){start, size,
                                    arena_copy(&kernel->arena, name.data,
                                               MIN(name.size, PROGRAM_NAME_LIMIT_BYTES))});
}

static int compare_modules(const void *left, const void *right)
{
    const struct loaded_module *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

/* A module's size includes its data, which may lie elsewhere; so it ends where the next starts. */
void recorded_kernel_finish(struct recorded_kernel *kernel)
{
    vector_sort(&kernel->modules, compare_modules);
    VECTOR_EACH (module, &kernel->modules) {
        if (module != vector_last(&kernel->modules))
            module->size = MIN(module->size, module[1].start - module->start);
        if (module->start < kernel->reference_address)
            module->size = MIN(module->size, kernel->reference_address - module->start);
    }
}

static int compare_address_to_module(const void *key, const void *item)
{
    const uint64_t address = *(const uint64_t *)key;
    const struct loaded_module *module = item;
    return address < module->start ? -1 : address - module->start >= module->size;
}

const struct loaded_module *recorded_kernel_module_at(const struct recorded_kernel *kernel,
                                                      uint64_t address)
{
    if (!kernel->modules.count)
        return NULL;
    return bsearch(&address, kernel->modules.items, kernel->modules.count,
                   sizeof(*kernel->modules.items), compare_address_to_module);
}

bool recorded_kernel_is_running(const struct recorded_kernel *kernel)
{
    AUTO_BUFFER struct buffer running = {0};
    kernel_build_id(&running);
    return running.size && bytes_equal(buffer_bytes(&running), kernel->build_id);
}

/* 0 if the list lacks it, or hides its addresses. */
static uint64_t listed_address(struct bytes text, const char *name)
{
    for (struct bytes line; next_line(&text, &line);) {
        const struct bytes address = next_field(&line);
        next_field(&line); /* its type */
        uint64_t number = 0;
        if (bytes_equal(next_field(&line), (struct bytes){(const uint8_t *)name, strlen(name)}))
            return field_as_hex(address, &number) ? number : 0;
    }
    return 0;
}

bool recorded_kernel_take_for_running(struct recorded_kernel *kernel)
{
    FILE *list =
        kernel->reference && kernel->reference_address ? fopen("/proc/kallsyms", "re") : NULL;
    if (!list)
        return false;
    AUTO_FREE uint8_t *head = allocate(KALLSYMS_HEAD_BYTES, 1);
    const struct bytes text = {head, fread(head, 1, KALLSYMS_HEAD_BYTES, list)};
    fclose(list);
    AUTO_BUFFER struct buffer running = {0};
    kernel_build_id(&running);
    if (!running.size || listed_address(text, kernel->reference) != kernel->reference_address)
        return false;
    kernel->build_id =
        (struct bytes){arena_copy(&kernel->arena, running.data, running.size), running.size};
    return true;
}

/*
 * Each boot loads modules elsewhere, and perf caches the list of the first boot that it sees. So a
 * module's symbols hold only if the first of them lies where the module was recorded to start.
 */
static void keep_recorded_modules(const struct recorded_kernel *kernel, struct symbol_table *table,
                                  uint64_t shift)
{
    AUTO_FREE bool *is_in_place = NEW_ARRAY(bool, table->groups.count + 1);
    VECTOR_EACH (symbol, &table->symbols) {
        const struct loaded_module *module =
            symbol->group && !shift ? recorded_kernel_module_at(kernel, symbol->start) : NULL;
        if (module && symbol->start - module->start <= MODULE_HEAD_BYTES &&
            string_equal(module->name, symbol_group(table, symbol)))
            is_in_place[symbol->group] = true;
    }
    size_t kept = 0;
    VECTOR_EACH (symbol, &table->symbols) {
        symbol->start += symbol->group ? 0 : shift;
        if (!symbol->group || is_in_place[symbol->group])
            table->symbols.items[kept++] = *symbol;
    }
    table->symbols.count = kept;
}

static bool read_list(const struct recorded_kernel *kernel, const char *path,
                      struct symbol_table *table, char **origin)
{
    AUTO_CLOSE int fd = file_open_regular(path);
    AUTO_BUFFER struct buffer text = {0};
    AUTO_ERROR struct error *error =
        fd < 0 ? NULL : fd_read_all(fd, path, KALLSYMS_LIMIT_BYTES, &text);
    const uint64_t address = error ? 0 : listed_address(buffer_bytes(&text), kernel->reference);
    if (!address)
        return false;
    kallsyms_parse(buffer_bytes(&text), table);
    keep_recorded_modules(kernel, table, kernel->reference_address - address);
    kallsyms_finish(table);
    *origin = string_copy(path);
    return true;
}

static bool read_cached_list(const struct recorded_kernel *kernel, const char *cache,
                             struct symbol_table *table, char **origin)
{
    AUTO_BUFFER struct buffer path = {0};
    buffer_printf(&path, "%s/[kernel.kallsyms]/", cache);
    buffer_append_hex(&path, kernel->build_id);
    buffer_append_string(&path, "/kallsyms");
    return read_list(kernel, buffer_string(&path), table, origin);
}

/* The reference is a label among aliases, which the table of functions would not keep. */
static uint64_t linked_address(const struct elf_file *file, const char *name)
{
    AUTO_ELF_VIEW struct elf_view view = {0};
    AUTO_ERROR struct error *error = elf_view_init(&view, file, ELF_PART_SYMBOLS);
    for (Elf_Scn *section = NULL; !error && (section = elf_nextscn(view.elf, section));) {
        GElf_Shdr header;
        GElf_Sym symbol;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        for (int i = 0; gelf_getsym(data, i, &symbol); i++)
            if (string_equal(elf_strptr(view.elf, header.sh_link, symbol.st_name) ?: "", name))
                return symbol.st_value;
    }
    return 0;
}

static bool read_vmlinux(const struct recorded_kernel *kernel, struct search_places *places,
                         struct symbol_table *table, char **origin)
{
    const struct file_request request = {.path = "[kernel]",
                                         .build_id = kernel->build_id,
                                         .kernel_release = kernel->release ?: "",
                                         .access = OWN_FILES};
    CLEANUP(binary_destroyp) struct binary *binary = binary_create(places, &request);
    const uint64_t address = binary->debug ? linked_address(binary->debug, kernel->reference) : 0;
    if (!address)
        return false;
    VECTOR_EACH (symbol, &binary_functions(binary)->symbols)
        vector_push(
            &table->symbols,
            (struct symbol){.start = symbol->start + kernel->reference_address - address,
                            .size = symbol->size,
                            .name = symbol_table_keep(table, symbol->name, strlen(symbol->name)),
                            .flags = symbol->flags});
    *origin = string_copy(binary->debug->name);
    return true;
}

static struct error *read_image(const struct recorded_kernel *kernel, struct search_places *places,
                                struct symbol_table *table, char **origin)
{
    if (!kernel->build_id.size)
        return error_failed("the file has no build id for the kernel, as with -z, a pipe or a perf "
                            "that was killed. Record with 'perf record --buildid-mmap'");
    if (!kernel->reference || !kernel->reference_address)
        return error_failed("perf could not see where the kernel was loaded. Record as root, or "
                            "with kernel.kptr_restrict=0");
    /* The cached list is quicker to read, but may be of another boot, with modules elsewhere. */
    const bool is_running = recorded_kernel_is_running(kernel);
    const bool prefers_live = is_running && kernel->modules.count;
    AUTO_FREE char *cache = perf_cache_directory();
    bool found = (prefers_live && read_list(kernel, "/proc/kallsyms", table, origin)) ||
                 (cache && read_cached_list(kernel, cache, table, origin));
    VECTOR_EACH (place, places->paths)
        found = found || read_cached_list(kernel, *place, table, origin);
    if (found || (is_running && read_list(kernel, "/proc/kallsyms", table, origin)) ||
        read_vmlinux(kernel, places, table, origin))
        return NULL;
    return error_failed("%s, and perf's cache has no list of its symbols. Give its vmlinux, or "
                        "what 'perf archive' packs, with --symbols",
                        is_running ? "/proc/kallsyms hides its addresses"
                                   : "the kernel that was profiled does not run here");
}

struct error *recorded_kernel_symbols(const struct recorded_kernel *kernel,
                                      struct search_places *places, struct symbol_table *table,
                                      char **origin)
{
    *origin = NULL;
    struct error *error = read_image(kernel, places, table, origin);
    vector_push(&table->groups, "[bpf]");
    VECTOR_EACH (program, &kernel->programs) {
        vector_push(&table->symbols, *program);
        vector_last(&table->symbols)->group = (uint32_t)table->groups.count;
    }
    symbol_table_finish(table);
    return error;
}
