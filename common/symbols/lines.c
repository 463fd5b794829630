#include "common/symbols/lines.h"

#include "common/base/cursor.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/symbols/demangle.h"
#include "common/symbols/dwarf_names.h"
#include "common/symbols/dwarf_scopes.h"
#include "common/symbols/split_search.h"
#include "common/symbols/symbol_names.h"

#include <dwarf.h>
#include <limits.h>

struct compile_unit {
    Dwarf_Die die; /* of split DWARF, the skeleton, which has the lines */
    bool loaded;
    struct scope_tree tree;
    Dwarf_Lines *lines;
    size_t line_count;
    const char *producer;
    uint16_t version;
};

struct line_reader {
    struct binary *binary;
    struct elf_view view, shared_view;
    Dwarf *dwarf, *shared_dwarf;
    struct split_search splits;
    VECTOR(struct compile_unit) units;
    range_vector unit_ranges;
    const char *build_root; /* what relative paths lie under; or NULL */

    struct interner strings;
    struct id_map
        paths_by_spelling; /* from the address of libdw's string to a number in `strings` */
    struct id_map functions_by_die; /* to an index plus 1 */
    VECTOR(struct source_function) functions;
    VECTOR(struct source_level) levels;
};

static void log_failure(struct line_reader *reader, const char *path, const char *reason)
{
    struct search_log *log = &reader->binary->log;
    if (!log->failed)
        log->failed = search_log_add(log, path, reason);
}

static Dwarf *open_dwarf(struct line_reader *reader, const struct elf_file *file,
                         struct elf_view *view)
{
    AUTO_ERROR struct error *error = elf_view_init(view, file, ELF_PART_DWARF);
    Dwarf *dwarf = error ? NULL : dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
    if (!dwarf) {
        AUTO_FREE char *reason = string_format("libdw cannot read it: %s", dwarf_errmsg(-1));
        log_failure(reader, file->name, error ? error->message : reason);
    }
    return dwarf;
}

/* dwz's section holds the shared file's path, which may be relative, and its build id. */
static void open_shared_dwarf(struct line_reader *reader)
{
    struct binary *binary = reader->binary;
    AUTO_BUFFER struct buffer link = {0};
    if (!elf_file_read_section(binary->debug, ".gnu_debugaltlink", PATH_MAX, &link))
        return;
    const char *name = buffer_string(&link), *from = binary->debug->name;
    const size_t id_offset = MIN(strlen(name) + 1, link.size);
    AUTO_FREE char *directory = string_copy_bytes(from, (size_t)(path_basename(from) - from));
    AUTO_FREE char *absolute = from[0] == '/' ? NULL : realpath(*directory ? directory : ".", NULL);
    AUTO_FREE char *path = name[0] == '/' ? string_copy(name)
                           : absolute     ? string_format("%s/%s", absolute, name)
                                          : string_format("%s%s", directory, name);
    const struct file_request request = {.wanted = WANT_SHARED_DWARF,
                                         .path = path,
                                         .build_id = {link.data + id_offset, link.size - id_offset},
                                         .access = binary->request.access};
    CLEANUP(elf_file_destroyp)
    struct elf_file *file = file_search(binary->places, &request, &binary->log);
    reader->shared_dwarf = file ? open_dwarf(reader, file, &reader->shared_view) : NULL;
    if (reader->shared_dwarf)
        dwarf_setalt(reader->dwarf, reader->shared_dwarf);
    else
        log_failure(reader, path, "this dwz file, which it shares with others, is missing");
}

/* For the caller to free. DWARF 5 has already put the unit's directory before some paths. */
static char *path_in_unit(Dwarf_Die *unit, const char *path)
{
    const char *directory = die_string(unit, DW_AT_comp_dir);
    if (path[0] == '/' || !directory || !*directory ||
        (string_starts_with(path, directory) && path[strlen(directory)] == '/'))
        return string_copy(path);
    return string_format("%s/%s", directory, path);
}

/*
 * Distributions make the build directory relative with -fdebug-prefix-map, but gcc's link-time
 * units keep it whole. Set side by side they show what was taken off, so that one file has one
 * path.
 */
static void find_build_root(struct line_reader *reader, const char *whole, const char *relative)
{
    if (!whole || !relative || whole[0] != '/' || relative[0] != '.' ||
        !string_ends_with(whole, relative + 1))
        return;
    AUTO_FREE char *root = string_copy_bytes(whole, strlen(whole) - strlen(relative + 1));
    reader->build_root = interner_string(&reader->strings, root);
}

/* The link may have run elsewhere than any compilation. Its files then show the same. */
static void find_build_root_by_files(struct line_reader *reader, Dwarf_Die *link, Dwarf_Die *unit,
                                     const char *name)
{
    AUTO_FREE char *relative = path_in_unit(unit, name);
    Dwarf_Files *files = NULL;
    size_t count = 0;
    if (relative[0] != '.' || dwarf_getsrcfiles(link, &files, &count) != 0)
        return;
    for (size_t i = 0; i < count && !reader->build_root; i++) {
        const char *spelling = dwarf_filesrc(files, i, NULL, NULL);
        AUTO_FREE char *whole = spelling ? path_in_unit(link, spelling) : NULL;
        find_build_root(reader, whole, relative);
    }
}

static void list_units(struct line_reader *reader)
{
    Dwarf_CU *cu = NULL;
    struct compile_unit unit = {0};
    uint8_t type = 0;
    Dwarf_Die link = {0};
    const char *link_directory = NULL;
    while (dwarf_get_units(reader->dwarf, cu, &cu, &unit.version, &type, &unit.die, NULL) == 0) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        if (ranges_add(&reader->unit_ranges, &unit.die, NULL, (uint32_t)reader->units.count + 1))
            vector_push(&reader->units, unit);
        const char *name = dwarf_diename(&unit.die),
                   *directory = die_string(&unit.die, DW_AT_comp_dir);
        if (name && string_equal(name, "<artificial>")) {
            link = unit.die;
            link_directory = directory;
        } else if (!reader->build_root && link_directory && link_directory[0] == '/') {
            find_build_root(reader, link_directory, directory);
            if (!reader->build_root && name)
                find_build_root_by_files(reader, &link, &unit.die, name);
        }
    }
    ranges_finish(&reader->unit_ranges);
}

struct line_reader *line_reader_create(struct binary *binary)
{
    if (!binary->debug || !elf_file_has_dwarf(binary->debug))
        return NULL;
    CLEANUP(line_reader_destroyp) struct line_reader *reader = NEW(struct line_reader);
    reader->binary = reader->splits.binary = binary;
    reader->dwarf = open_dwarf(reader, binary->debug, &reader->view);
    if (!reader->dwarf)
        return NULL;
    open_shared_dwarf(reader);
    list_units(reader);
    return TAKE(reader);
}

void line_reader_destroy(struct line_reader *reader)
{
    if (!reader)
        return;
    VECTOR_EACH (unit, &reader->units)
        scope_tree_deinit(&unit->tree);
    split_search_deinit(&reader->splits);
    dwarf_end(reader->dwarf);
    dwarf_end(reader->shared_dwarf);
    elf_view_deinit(&reader->view);
    elf_view_deinit(&reader->shared_view);
    vector_deinit(&reader->units);
    vector_deinit(&reader->unit_ranges);
    interner_deinit(&reader->strings);
    id_map_deinit(&reader->paths_by_spelling);
    id_map_deinit(&reader->functions_by_die);
    vector_deinit(&reader->functions);
    vector_deinit(&reader->levels);
    free(reader);
}

/* The part of one of the program's sections that a skeleton's attribute says is its unit's. */
static struct bytes part_of_section(struct line_reader *reader, const char *name,
                                    Dwarf_Die *skeleton, uint32_t attribute)
{
    Dwarf_Attribute value;
    Dwarf_Word offset = 0;
    dwarf_formudata(dwarf_attr(skeleton, attribute, &value), &offset);
    struct cursor section = cursor_over(
        elf_view_section(&reader->view, elf_file_section_number(reader->binary->debug, name)));
    cursor_bytes(&section, offset);
    return cursor_bytes(&section, section.left);
}

static bool open_split_unit(struct line_reader *reader, struct compile_unit *unit, const char *name,
                            Dwarf_Die *root, struct split_addresses *addresses)
{
    Dwarf_Die *skeleton = &unit->die;
    AUTO_FREE char *path = path_in_unit(skeleton, name);
    uint64_t id = 0;
    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    struct split_unit split;
    if (!split_search_unit(&reader->splits, path, id, &split)) {
        log_failure(reader, path,
                    SPLIT_DWARF_MISSING ". Give its directory or the .dwp with --symbols");
        return false;
    }
    const bool is_old = unit->version < 5;
    *root = split.die;
    *addresses = (struct split_addresses){
        .version = unit->version,
        .address_bytes = reader->binary->debug->is_64_bit ? 8 : 4,
        .info = split.info,
        .addresses = part_of_section(reader, ".debug_addr", skeleton,
                                     is_old ? DW_AT_GNU_addr_base : DW_AT_addr_base),
        .lists = is_old ? part_of_section(reader, ".debug_ranges", skeleton, DW_AT_GNU_ranges_base)
                        : split.range_lists,
    };
    dwarf_lowpc(skeleton, &addresses->base);
    return true;
}

static void load_unit(struct line_reader *reader, struct compile_unit *unit)
{
    unit->loaded = true;
    if (dwarf_getsrclines(&unit->die, &unit->lines, &unit->line_count) != 0)
        unit->line_count = 0;
    const char *split_name = die_string(&unit->die, DW_AT_dwo_name);
    split_name = split_name ? split_name : die_string(&unit->die, DW_AT_GNU_dwo_name);
    Dwarf_Die root = unit->die;
    struct split_addresses addresses;
    if (split_name && !open_split_unit(reader, unit, split_name, &root, &addresses))
        return;
    const char *producer = die_string(&root, DW_AT_producer);
    unit->producer = producer ? interner_string(&reader->strings, producer) : NULL;
    scope_tree_init(&unit->tree, &root, split_name ? &addresses : NULL);
}

static const char *whole_path(struct line_reader *reader, Dwarf_Die *unit, const char *spelling)
{
    if (!spelling || string_equal(spelling, "???"))
        return NULL;
    uint32_t number = id_map_get(&reader->paths_by_spelling, (uintptr_t)spelling);
    if (!number) {
        AUTO_FREE char *path = path_in_unit(unit, spelling);
        AUTO_FREE char *rooted = reader->build_root && path[0] != '/'
                                     ? string_format("%s/%s", reader->build_root, path)
                                     : TAKE(path);
        number = interner_add(&reader->strings, rooted, strlen(rooted));
        id_map_set(&reader->paths_by_spelling, (uintptr_t)spelling, number);
    }
    return interner_key(&reader->strings, number);
}

/* The number indexes the table of the unit that has the attribute, which may not be the DIE's.
 * A split unit goes by its skeleton's. */
static const char *file_attribute(struct line_reader *reader, const struct compile_unit *user,
                                  Dwarf_Die *die, uint32_t name)
{
    Dwarf_Attribute value;
    Dwarf_Word index = 0;
    Dwarf_Die unit = user->die;
    Dwarf_Files *files = NULL;
    if (!dwarf_attr_integrate(die, name, &value) || dwarf_formudata(&value, &index) != 0 ||
        (!user->tree.is_split &&
         !dwarf_cu_die(value.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL)) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return whole_path(reader, &unit, dwarf_filesrc(files, index, NULL, NULL));
}

static uint32_t number_attribute(Dwarf_Die *die, uint32_t name)
{
    Dwarf_Attribute value;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &value), &number) == 0 ? (uint32_t)number
                                                                                  : 0;
}

/* dwz's partial units name no language, so the unit that inlined the function speaks for them. */
static bool is_cplusplus(Dwarf_Die *function, const struct compile_unit *user)
{
    Dwarf_Die unit;
    const int language = dwarf_diecu(function, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
    if (language < 0)
        return user->producer && strstr(user->producer, "C++");
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

/* For the caller to free. The name must be its symbol's, or one function would show as two. */
static char *inlined_name(struct line_reader *reader, const struct compile_unit *unit,
                          Dwarf_Die *function)
{
    const char *mangled = die_mangled_name(function);
    if (mangled)
        return demangle(mangled);
    const uint64_t body = scope_tree_body_of(&unit->tree, function);
    const struct symbol *symbol =
        body ? symbol_table_at(binary_functions(reader->binary), body) : NULL;
    if (symbol && symbol->start == body && !dwarf_hasattr(function, DW_AT_main_subprogram))
        return symbol_own_name(binary_functions(reader->binary), symbol);
    const char *name = die_string(function, DW_AT_name);
    if (!name || !is_cplusplus(function, unit))
        return string_copy(name ? name : "[inlined]");
    struct buffer spelled = {0};
    dwarf_spell_function(function, &spelled);
    return buffer_take_string(&spelled);
}

static struct source_function function_of(struct line_reader *reader,
                                          const struct compile_unit *unit,
                                          const struct scope_entry *scope)
{
    Dwarf_Die die = scope->die;
    if (scope->caller)
        die_follow(&die, DW_AT_abstract_origin, &die);
    const uint32_t fresh = (uint32_t)reader->functions.count + 1;
    const uint32_t number = id_map_intern(&reader->functions_by_die, (uintptr_t)die.addr, fresh);
    if (number == fresh) {
        AUTO_FREE char *name = scope->caller ? inlined_name(reader, unit, &die) : NULL;
        vector_push(&reader->functions,
                    (struct source_function){name ? interner_string(&reader->strings, name) : NULL,
                                             file_attribute(reader, unit, &die, DW_AT_decl_file),
                                             number_attribute(&die, DW_AT_decl_line)});
    }
    return reader->functions.items[number - 1];
}

static uint64_t row_address(const struct compile_unit *unit, size_t index)
{
    Dwarf_Addr address = 0;
    dwarf_lineaddr(dwarf_onesrcline(unit->lines, index), &address);
    return address;
}

static struct source_level line_at(struct line_reader *reader, struct compile_unit *unit,
                                   uint64_t address, uint64_t *end)
{
    size_t low = 0, high = unit->line_count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (row_address(unit, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < unit->line_count)
        *end = MIN(*end, row_address(unit, low));
    Dwarf_Line *row = low ? dwarf_onesrcline(unit->lines, low - 1) : NULL;
    bool ends_sequence = true;
    int line = 0;
    if (dwarf_lineendsequence(row, &ends_sequence) != 0 || ends_sequence ||
        dwarf_lineno(row, &line) != 0)
        return (struct source_level){0};
    return (struct source_level){.file =
                                     whole_path(reader, &unit->die, dwarf_linesrc(row, NULL, NULL)),
                                 .line = (uint32_t)line};
}

static bool flags_say_unoptimized(const char *producer)
{
    const char *level = NULL;
    for (const char *found = producer; (found = strstr(found, " -O")); found++)
        level = found;
    return !level || string_starts_with(level, " -O0");
}

/* gcc records its flags. clang does not, but vouches for a function's calls only when optimising.
 */
static bool is_unoptimized(const struct compile_unit *unit, Dwarf_Die *function)
{
    const char *producer = unit->producer ? unit->producer : "";
    if (string_starts_with(producer, "Go "))
        return strstr(producer, " -N");
    if (string_starts_with(producer, "GNU ") && !string_starts_with(producer, "GNU GIMPLE"))
        return strstr(producer, " -") && flags_say_unoptimized(producer);
    return strstr(producer, "clang version") && unit->version >= 5 &&
           dwarf_hasattr(function, DW_AT_frame_base) &&
           !dwarf_hasattr(function, DW_AT_call_all_calls);
}

struct source_place line_reader_at(struct line_reader *reader, uint64_t address)
{
    struct source_place place = {.end = UINT64_MAX};
    const uint32_t unit_number = ranges_owner(&reader->unit_ranges, address, &place.end);
    if (!unit_number)
        return place;
    struct compile_unit *unit = &reader->units.items[unit_number - 1];
    if (!unit->loaded)
        load_unit(reader, unit);
    reader->levels.count = 0;
    struct source_level level = line_at(reader, unit, address, &place.end);
    for (uint32_t number = ranges_owner(&unit->tree.ranges, address, &place.end); number;) {
        struct scope_entry *scope = &unit->tree.scopes.items[number - 1];
        level.function = function_of(reader, unit, scope);
        if (!level.function.file) /* Go does not say where an inlinable function is defined */
            level.function.file = level.file;
        number = scope->caller;
        if (!number) {
            place.unoptimized = is_unoptimized(unit, &scope->die);
            if (dwarf_hasattr_integrate(&scope->die, DW_AT_main_subprogram))
                place.program = die_string(&scope->die, DW_AT_name);
            break;
        }
        vector_push(&reader->levels, level);
        level = (struct source_level){
            .file = file_attribute(reader, unit, &scope->die, DW_AT_call_file),
            .line = number_attribute(&scope->die, DW_AT_call_line)};
    }
    if (reader->levels.count || level.file || level.function.file)
        vector_push(&reader->levels, level);
    place.levels = reader->levels.items;
    place.level_count = reader->levels.count;
    place.producer = unit->producer;
    return place;
}

struct Dwarf *line_reader_dwarf(const struct line_reader *reader)
{
    return reader->dwarf;
}
