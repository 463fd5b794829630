#include "record/python/libraries.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/symbols/elf_symbols.h"
#include "record/python/cpython/builds.h"

#define LOOP_NAME "_PyEval_EvalFrameDefault"
#define NAMES_LIMIT_BYTES (16 * MIB)
#define LOOP_LIMIT_BYTES MIB
#define LEAST_COLD_JUMPS 16

static const char *const problems[] = {
    [PYTHON_BUILD_TOO_OLD] = "it is older than 3.8",
    [PYTHON_BUILD_TOO_NEW] = "it is newer than 3.14",
    [PYTHON_BUILD_UNRELEASED] = "it is a preview of its version",
    [PYTHON_BUILD_WITHOUT_GIL] = "it is a free-threaded build",
    [PYTHON_BUILD_STRANGE] = "its structures are not those of CPython's releases",
};

/* common/locks/runtimes.c knows waits by these. */
static const char *const telling_functions[] = {"take_gil", "drop_gil", "ThreadHandle_join",
                                                "PyThreadState_Clear",
                                                "_PyThreadState_DeleteCurrent"};

PYTHON_INLINE bool python_read(const void *memory, __u64 address, void *bytes, __u32 size)
{
    return elf_file_read(memory, address, bytes, size);
}

void python_libraries_deinit(struct python_libraries *libraries)
{
    VECTOR_EACH (each, &libraries->list) {
        symbol_table_deinit(&(*each)->functions);
        id_map_deinit(&(*each)->roles);
        free(*each);
    }
    vector_deinit(&libraries->list);
    vector_deinit(&libraries->numbers);
}

static bool is_named_python(const struct elf_file *file)
{
    const char *name = path_basename(file->name);
    return string_starts_with(name, "python") || string_starts_with(name, "libpython") ||
           string_starts_with(name, "platform-python");
}

/* It spares reading the symbols of all other files. */
static bool may_hold_python(const struct elf_file *file)
{
    static const char name[] = "PyCode_Type";
    AUTO_BUFFER struct buffer names = {0};
    return elf_file_section(file, ".PyRuntime") ||
           ((file->is_program || is_named_python(file)) &&
            elf_file_read_section(file, ".dynstr", NAMES_LIMIT_BYTES, &names) && names.size &&
            memmem(names.data, names.size, name, sizeof(name)));
}

/* False unless it has the evaluation loop, whichever version's. */
static bool read_exports(struct python_library *library, struct python_exports *exports)
{
    AUTO_ELF_VIEW struct elf_view view = {0};
    AUTO_SYMBOL_TABLE struct symbol_table data = {0};
    AUTO_ERROR struct error *error = elf_view_init(&view, library->file, ELF_PART_SYMBOLS);
    if (error)
        return false;
    elf_symbols_read(library->file, &view, SYMBOLS_OF_DATA, &data);
    elf_symbols_read(library->file, &view, SYMBOLS_OF_CODE, &library->functions);
    const struct symbol_table *tables[] = {&data, &library->functions};
    bool evaluates = false;
    for (size_t i = 0; i < ARRAY_COUNT(tables); i++)
        VECTOR_EACH (symbol, &tables[i]->symbols) {
            if (symbol->name[symbol->name[0] == '_'] != 'P')
                continue;
#define FIND(member, export)                 \
    if (string_equal(symbol->name, #export)) \
        exports->member = symbol->start;
            PYTHON_EXPORTS(FIND)
            if (string_equal(symbol->name, LOOP_NAME))
                library->loop = *symbol;
            evaluates |= string_equal(symbol->name, "PyEval_EvalCode");
        }
    return evaluates;
}

static struct python_library *examine(uint32_t module, const struct elf_file *file)
{
    if (!file || !may_hold_python(file))
        return NULL;
    struct python_library library = {module, file, .is_only_python = is_named_python(file)};
    struct python_exports exports = {0};
    if (!read_exports(&library, &exports)) {
        symbol_table_deinit(&library.functions);
        return NULL;
    }
    library.problem = file->is_64_bit ? problems[python_identify(file, &exports, &library.runtime)]
                                      : "it is a 32-bit build";
    struct python_library *kept = NEW(struct python_library);
    *kept = library;
    return kept;
}

void python_libraries_update(struct python_libraries *libraries)
{
    while (libraries->numbers.count < tracker_module_count(libraries->tracker)) {
        const uint32_t module = (uint32_t)libraries->numbers.count + 1;
        struct python_library *library =
            examine(module, tracker_module_file(libraries->tracker, module));
        if (library)
            vector_push(&libraries->list, library);
        vector_push(&libraries->numbers, library ? (uint32_t)libraries->list.count : 0);
    }
}

struct python_library *python_library_of(const struct python_libraries *libraries, uint32_t module)
{
    const uint32_t number =
        module - 1 < libraries->numbers.count ? libraries->numbers.items[module - 1] : 0;
    return number ? libraries->list.items[number - 1] : NULL;
}

/*
 * On x86-64, gcc moves the loop's rare paths into a function of their own, whose name is stripped.
 * It is where most of the loop's conditional jumps lead, of those that leave it.
 */
static struct symbol find_cold_part(const struct elf_file *file, struct symbol loop)
{
    enum {
        JUMP_BYTES = 6
    };
    if (!string_equal(file->arch, "x86_64") || loop.size > LOOP_LIMIT_BYTES)
        return (struct symbol){0};
    AUTO_FREE uint8_t *code = NEW_ARRAY(uint8_t, loop.size);
    if (!elf_file_read(file, loop.start, code, loop.size))
        return (struct symbol){0};
    AUTO_SYMBOL_TABLE struct symbol_table ranges = {0};
    frame_ranges_read(file, &ranges);
    symbol_table_finish(&ranges);
    AUTO_FREE uint32_t *counts = NEW_ARRAY(uint32_t, ranges.symbols.count);
    struct symbol cold = {0};
    for (size_t i = 0, most = LEAST_COLD_JUMPS; i + JUMP_BYTES <= loop.size; i++) {
        if (code[i] != 0x0f || code[i + 1] >> 4 != 8)
            continue;
        int32_t distance;
        memcpy(&distance, code + i + 2, sizeof(distance));
        const struct symbol *range =
            symbol_table_at(&ranges, loop.start + i + JUMP_BYTES + (uint64_t)(int64_t)distance);
        if (range && range->start != loop.start && ++counts[range - ranges.symbols.items] > most) {
            cold = *range;
            most++;
        }
    }
    return cold;
}

static bool is_telling(const char *name)
{
    for (size_t i = 0; i < ARRAY_COUNT(telling_functions); i++)
        if (string_starts_with(name, telling_functions[i]))
            return true;
    return false;
}

static enum python_role study_address(struct python_library *library, uint64_t address)
{
    if (!library->has_read_code) {
        library->has_read_code = true;
        symbol_table_finish(&library->functions);
        library->cold_loop = find_cold_part(library->file, library->loop);
    }
    const struct symbol *symbol = symbol_table_at(&library->functions, address);
    const char *name = symbol ? symbol->name : "";
    if (address - library->loop.start < library->loop.size ||
        address - library->cold_loop.start < library->cold_loop.size ||
        string_starts_with(name, "_TAIL_CALL_"))
        return PYTHON_ROLE_LOOP;
    const bool is_own = library->is_only_python || string_starts_with(name, "Py") ||
                        string_starts_with(name, "_Py");
    return is_own && !is_telling(name) ? PYTHON_ROLE_INTERNAL : PYTHON_ROLE_FOREIGN;
}

enum python_role python_role_of(const struct python_libraries *libraries,
                                const struct captured_frame *frame)
{
    struct python_library *library = python_library_of(libraries, frame->place.module);
    if (!library)
        return PYTHON_ROLE_FOREIGN;
    uint32_t known = id_map_get(&library->roles, frame->place.address);
    if (!known) {
        known = study_address(library, frame->place.address) + 1;
        id_map_set(&library->roles, frame->place.address, known);
    }
    return known - 1;
}
