#include "tests/unit/support/unit.h"

#include "common/base/file.h"
#include "common/symbols/branches.h"
#include "common/symbols/demangle.h"
#include "common/symbols/elf_symbols.h"
#include "common/symbols/jit_map.h"
#include "common/symbols/kernel.h"
#include "common/symbols/variables.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct bytes bytes_of(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

static const char *name_at(const struct symbol_table *table, uint64_t address)
{
    const struct symbol *symbol = symbol_table_at(table, address);
    return symbol ? symbol->name : "none";
}

TEST(symbols_are_demangled_without_suffixes)
{
    static const char *const cases[][2] = {
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"work.isra.0.cold", "work"},
        {"work.lto_priv.1", "work"},
        {"_ZL4worki.constprop.3", "work(int)"},
        {"_Z3maxIiET_S0_S0_", "max<int>(int, int)"},
        {"_ZN4spin5outer17h0123456789abcdefE", "spin::outer"},
        {"_RNvCs1234_4spin5outer.llvm.77", "spin::outer"},
        {"main.(*T).part", "main.(*T).part"},
        {"_Znonsense", "_Znonsense"},
        {".cold", ".cold"},
        {"", ""},
        {"__solver_MOD_relax.constprop.0", "solver::relax"},
        {"_QMsolverFrelaxPinner", "solver::relax::inner"},
        {"__GI_MOD_x", "__GI_MOD_x"},
        {"camlStdlib__List__map_236", "Stdlib.List.map"},
        {"camlStdlib__List.rev_append_12", "Stdlib.List.rev_append"},
        {"camlMain__$2b$2b_81", "Main.++"},
        {"camlMain__fun_901", "Main.fun_901"},
        {"camlMain__entry", "Main.entry"},
        {"caml_call_gc", "caml_call_gc"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        AUTO_FREE char *name = demangle(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

TEST(a_symbol_that_expands_without_end_stays_mangled)
{
    AUTO_BUFFER struct buffer symbol = {0};
    buffer_append_string(&symbol, "_Z1f1AIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        buffer_printf(&symbol, "S_IS%c_S%c_E", *digit, *digit);
    AUTO_FREE char *name = demangle(buffer_string(&symbol));
    assert_string_equal(name, buffer_string(&symbol));
}

TEST(the_public_alias_wins_in_any_order)
{
    const struct symbol aliases[] = {
        {16, 8, "__GI___libc_free", .flags = SYMBOL_LOCAL},
        {16, 8, "__libc_free"},
        {16, 8, "cf@GLIBC_2.2.5", .flags = SYMBOL_OLD_VERSION},
        {16, 8, "free", .flags = SYMBOL_WEAK},
        {16, 99, "a", .flags = SYMBOL_UNSIZED},
    };
    for (size_t first = 0; first < ARRAY_COUNT(aliases); first++) {
        AUTO_SYMBOL_TABLE struct symbol_table table = {0};
        for (size_t i = 0; i < ARRAY_COUNT(aliases); i++)
            vector_push(&table.symbols, aliases[(first + i) % ARRAY_COUNT(aliases)]);
        symbol_table_finish(&table);
        assert_string_equal(name_at(&table, 23), "free");
        assert_string_equal(name_at(&table, 24), "none");
    }
}

TEST(a_part_belongs_to_the_function_of_its_own_file)
{
    const struct symbol symbols[] = {
        {10, 1, "work.cold", 1},      {20, 1, "work.cold", 2}, {30, 1, "work.cold", 3},
        {40, 1, "work", 1},           {50, 1, "work", 2},      {60, 1, "work"},
        {70, 1, "f.lto_priv.0.cold"}, {80, 1, "f.lto_priv.1"}, {90, 1, "f.lto_priv.0"},
    };
    const uint64_t wholes[] = {40, 50, 60, 40, 50, 60, 90, 80, 90};
    AUTO_SYMBOL_TABLE struct symbol_table table = {0};
    for (size_t i = 0; i < ARRAY_COUNT(symbols); i++)
        vector_push(&table.symbols, symbols[i]);
    symbol_table_finish(&table);
    for (size_t i = 0; i < ARRAY_COUNT(symbols); i++)
        assert_int_equal(symbol_table_whole(&table, &table.symbols.items[i])->start, wholes[i]);
}

TEST(kernel_symbols_end_where_the_code_does)
{
    const char *text = "0000000000001000 A per_cpu\n"
                       "ffffffff81000000 T _stext\n"
                       "ffffffff81000000 t __startup\n"
                       "ffffffff81000100 T schedule\n"
                       "ffffffff81000200 T _etext\n"
                       "ffffffffc0002000 t last\t[ext4]\n"
                       "ffffffffc0001000 t first\t[ext4]\n"
                       "ffffffffc0080000 t bpf_prog_1\t[bpf]\n"
                       "ffffffffc00";
    AUTO_SYMBOL_TABLE struct symbol_table table = {0};
    assert_int_equal(kallsyms_parse(bytes_of(text), &table), strlen(text) - strlen("ffffffffc00"));
    kallsyms_finish(&table);
    assert_string_equal(name_at(&table, 0xffffffff810000ff), "__startup");
    assert_string_equal(name_at(&table, 0xffffffff810001ff), "schedule");
    assert_string_equal(name_at(&table, 0xffffffff81000200), "none");
    assert_string_equal(name_at(&table, 0xffffffffc0001fff), "first");
    assert_string_equal(symbol_group(&table, symbol_table_at(&table, 0xffffffffc0002010)),
                        "[ext4]");
    assert_string_equal(name_at(&table, 0xffffffffc0040000), "none");
}

TEST(hidden_kernel_addresses_give_no_symbols)
{
    AUTO_SYMBOL_TABLE struct symbol_table table = {0};
    kallsyms_parse(bytes_of("0000000000000000 T schedule\n"), &table);
    assert_int_equal(table.symbols.count, 0);
}

TEST(the_last_map_entry_over_an_address_wins)
{
    enum {
        ADDRESSES = 200,
        ENTRIES = 60
    };
    uint64_t seed = 1;
    long expected[ADDRESSES] = {0};
    CLEANUP(jit_query_deinit) struct jit_query query = {0};
    for (uint64_t address = 0; address < ADDRESSES; address++)
        vector_push(&query.answers, (struct jit_answer){address});
    AUTO_BUFFER struct buffer text = {0};
    for (long entry = 1; entry <= ENTRIES; entry++) {
        const uint32_t start = random_next(&seed) % ADDRESSES, size = random_next(&seed) % 20;
        buffer_printf(&text, "%x %x %ld\n", start, size, entry);
        for (uint32_t address = start; address < MIN(start + size, ADDRESSES); address++)
            expected[address] = entry;
        if (entry % 20 == 0)
            text.size -= jit_map_parse(buffer_bytes(&text), &query);
    }
    VECTOR_EACH (answer, &query.answers)
        assert_int_equal(answer->name ? strtol(answer->name, NULL, 10) : 0,
                         expected[answer->address]);
}

TEST(bad_map_lines_are_counted)
{
    CLEANUP(jit_query_deinit) struct jit_query query = {0};
    jit_map_parse(bytes_of("\xef\xbb\xbf"
                           "1 1 good\n \r\n1 1\n-1 1 x\nffffffffffffffff 2 x\n"
                           "10000000000000000 1 x\n0X1\t0xA\tgood too\r\n1 1 x\r2 1 y\r\n"),
                  &query);
    assert_int_equal(query.entries, 2);
    assert_int_equal(query.bad_lines, 5);
    assert_int_equal(query.first_bad_line, 3);
}

TEST(aarch64_branches_and_stubs_are_decoded)
{
    /* bl .-16; cbz x0, .+8; adrp x16, .+0x1f000; ldr x17, [x16, #8] */
    const uint32_t code[] = {0x97fffffc, 0xb4000040, 0xf00000f0, 0xf9400611};
    AUTO_VECTOR branch_vector branches = {0};
    branches_find("aarch64", (struct bytes){(const uint8_t *)code, sizeof(code)}, 0x1100,
                  &branches);
    assert_int_equal(branches.count, 3);
    assert_int_equal(branches.items[0].target, 0x10f0);
    assert_int_equal(branches.items[1].target, 0x110c);
    assert_int_equal(branches.items[2].target, 0x20008);
    assert_true(branches.items[2].through_slot);
}

/* A copy of this program, which the test may damage. */
static int copy_self(struct buffer *image)
{
    assert_ok(file_read("/proc/self/exe", GIB, image));
    const int fd = memfd_create("copy", MFD_CLOEXEC);
    assert_int_equal(fd_write_all(fd, image->data, image->size), 0);
    return fd;
}

static void assert_gives_nothing(const struct elf_file *file)
{
    uint8_t byte = 0;
    assert_false(elf_file_read(file, file->entry, &byte, 1));
    AUTO_ELF_VIEW struct elf_view view = {0};
    assert_error(elf_view_init(&view, file, ELF_PART_SYMBOLS), "was overwritten");
}

TEST(a_truncated_or_overwritten_file_gives_nothing)
{
    AUTO_BUFFER struct buffer image = {0};
    AUTO_CLOSE int fd = copy_self(&image);
    CLEANUP(elf_file_destroyp) struct elf_file *file = NULL;
    assert_ok(elf_file_open(fd, "copy", &file));
    uint8_t byte = 0;
    assert_true(elf_file_read(file, file->entry, &byte, 1));

    assert_int_equal(ftruncate(fd, 0), 0);
    assert_gives_nothing(file);

    uint8_t *build_id = memmem(image.data, image.size, file->build_id.data, file->build_id.size);
    *build_id ^= 1;
    assert_int_equal(pwrite(fd, image.data, image.size, 0), image.size);
    assert_gives_nothing(file);
}

TEST(damaged_tables_are_survived)
{
    AUTO_BUFFER struct buffer frames = {0};
    CLEANUP(elf_file_destroyp) struct elf_file *file = NULL;
    assert_ok(elf_file_open_path("/proc/self/exe", &file));
    assert_true(elf_file_read_section(file, ".eh_frame", GIB, &frames));
    uint64_t seed = 2;
    for (uint32_t round = 0; round < 200; round++) {
        AUTO_SYMBOL_TABLE struct symbol_table table = {0};
        frame_ranges_parse(buffer_bytes(&frames), elf_file_section(file, ".eh_frame")->address,
                           true, &table);
        symbol_table_finish(&table);
        assert_true(round || symbol_table_at(&table, file->entry));
        frames.data[random_next(&seed) % frames.size] = (uint8_t)random_next(&seed);
    }
}

static uint64_t sample_variable[4];

static int take_bias(struct dl_phdr_info *first, UNUSED size_t size, void *bias)
{
    *(uint64_t *)bias = first->dlpi_addr;
    return 1;
}

TEST(a_variable_is_named_with_its_offset)
{
    uint64_t bias = 0;
    dl_iterate_phdr(take_bias, &bias);
    CLEANUP(elf_file_destroyp) struct elf_file *file = NULL;
    assert_ok(elf_file_open_path("/proc/self/exe", &file));
    CLEANUP(variable_names_deinit) struct variable_names names = {0};
    AUTO_FREE char *name = variable_names_find(&names, file, (uintptr_t)&sample_variable[1] - bias);
    assert_string_equal(name, "sample_variable+0x8");
}

static int outcome(int root, const char *path)
{
    AUTO_CLOSE int fd = target_file_open((struct file_access){root}, path);
    return fd < 0 ? errno : 0;
}

TEST(a_path_cannot_leave_its_root)
{
    char directory[] = "/tmp/kprof-test-XXXXXX";
    assert_non_null(mkdtemp(directory));
    AUTO_CLOSE int root = open(directory, O_PATH);
    assert_int_equal(mknodat(root, "file", S_IFREG | 0600, 0) | mkfifoat(root, "fifo", 0600) |
                         symlinkat("/file", root, "inside") | symlinkat("loop", root, "loop") |
                         symlinkat("../../etc/passwd", root, "outside"),
                     0);
    assert_int_equal(outcome(root, "/../../inside"), 0);
    assert_int_equal(outcome(root, "/outside"), ENOENT);
    assert_int_equal(outcome(root, "/loop"), ELOOP);
    assert_int_equal(outcome(root, "/fifo"), EINVAL);
    assert_int_equal(outcome(root, "/file/below"), ENOTDIR);
    assert_int_equal(outcome(-1, "/proc/self/maps"), EPERM);
    static const char *const names[] = {"file", "fifo", "inside", "loop", "outside"};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        unlinkat(root, names[i], 0);
    rmdir(directory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_are_demangled_without_suffixes),
        cmocka_unit_test(a_symbol_that_expands_without_end_stays_mangled),
        cmocka_unit_test(the_public_alias_wins_in_any_order),
        cmocka_unit_test(a_part_belongs_to_the_function_of_its_own_file),
        cmocka_unit_test(kernel_symbols_end_where_the_code_does),
        cmocka_unit_test(hidden_kernel_addresses_give_no_symbols),
        cmocka_unit_test(the_last_map_entry_over_an_address_wins),
        cmocka_unit_test(bad_map_lines_are_counted),
        cmocka_unit_test(aarch64_branches_and_stubs_are_decoded),
        cmocka_unit_test(a_truncated_or_overwritten_file_gives_nothing),
        cmocka_unit_test(damaged_tables_are_survived),
        cmocka_unit_test(a_variable_is_named_with_its_offset),
        cmocka_unit_test(a_path_cannot_leave_its_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
