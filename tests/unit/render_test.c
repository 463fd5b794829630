#include "common/base/text.h"
#include "common/render/data.h"
#include "common/render/escape.h"
#include "common/render/screen.h"
#include "common/render/short_name.h"
#include "tests/unit/support/unit.h"

static void check(void (*convert)(struct buffer *, const char *), const char *text,
                  const char *expected)
{
    AUTO_BUFFER struct buffer buffer = {0};
    convert(&buffer, text);
    assert_string_equal(buffer_string(&buffer), expected);
}

TEST(each_format_escapes_for_itself)
{
    check(escape_json, "a\"\\\n\033\xff", "\"a\\\"\\\\\\n\\u001b�\"");
    check(escape_csv, "f(int, char)", "\"f(int, char)\"");
    check(escape_csv, "=1+\"x\"", "\"'=1+\"\"x\"\"\"");
    check(escape_tsv, "a\tb\\\n", "a\\tb\\\\\\n");
    check(escape_markup, "</a>&\"\1", "&lt;/a&gt;&amp;&quot;\\x01");
    check(escape_folded, "a;b\nc", "a:b c");
    check(escape_shell, "it's", "'it'\\''s'");
}

TEST(bare_names_lose_only_decoration)
{
    static const char *const cases[][2] = {
        {"main", "main"},
        {"void ns::sort<int, std::less<int> >(int*, int*) const", "ns::sort"},
        {"(anonymous namespace)::work(int)", "(anonymous namespace)::work"},
        {"run(int)::{lambda(char)#1}::operator()(char) const", "run::{lambda(char)#1}::operator()"},
        {"bool operator< <int>(a<int> const&)", "operator< "},
        {"std::ostream::operator<<(int)", "std::ostream::operator<<"},
        {"operator new(unsigned long)", "operator new"},
        {"operator\"\" _x(char const*)", "operator\"\" _x"},
        {"<alloc::vec::Vec<T> as core::Drop>::drop", "<alloc::vec::Vec<T> as core::Drop>::drop"},
        {"main.(*Server).Run", "main.(*Server).Run"},
        {"JS:*fib /srv/app.js:1:13", "JS:*fib /srv/app.js:1:13"},
        {"broken<(", "broken"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        check(bare_name_append, cases[i][0], cases[i][1]);
}

TEST(short_names_always_fit)
{
    const char *name =
        "std::vector<中文, std::allocator<中文> >::_M_realloc_insert(iterator, 中文&&)";
    for (size_t width = 0; width < 100; width++) {
        AUTO_BUFFER struct buffer text = {0};
        short_name_append(&text, name, width);
        assert_true(text_width(buffer_string(&text)) <= width);
        if (width >= 20)
            assert_non_null(strstr(buffer_string(&text), "_M_realloc_insert"));
    }
}

struct mixed_row {
    const char *name;
    struct number_cell wait_ns;
    struct real_cell pct;
    struct number_cell address;
    struct real_cell change;
};

TEST(what_was_not_measured_is_null_or_empty)
{
    static const struct column columns[] = {
        COLUMN(mixed_row, name, "Name", COLUMN_TEXT),
        COLUMN(mixed_row, wait_ns, "Wait", COLUMN_DURATION),
        COLUMN(mixed_row, pct, "Share", COLUMN_PERCENT),
        DATA_COLUMN(mixed_row, address, COLUMN_ADDRESS),
        DATA_COLUMN(mixed_row, change, COLUMN_CHANGE),
    };
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct table *table = TABLE_CREATE(&arena, columns);
    TABLE_ADD(table, mixed_row, .name = "-x", .wait_ns = number_cell(NOT_MEASURED),
              .pct = real_cell(0.00005), .address = number_cell(255), .change = real_cell(-2.5));
    AUTO_BUFFER struct buffer text = {0};
    json_append_row(&text, table, 0);
    separated_append_row(&text, table, 0, FORMAT_CSV);
    assert_string_equal(buffer_string(&text),
                        "{\"name\": \"-x\", \"wait_ns\": null, \"pct\": 0.00005, \"address\": "
                        "\"0xff\", \"change\": -2.5}'-x,,0.00005,0xff,-2.5\r\n");
}

struct counted_row {
    struct number_cell count;
    const char *function;
};

TEST(tables_fit_the_terminal)
{
    static const struct column columns[] = {
        COLUMN(counted_row, count, "Count", COLUMN_COUNT),
        COLUMN(counted_row, function, "Function", COLUMN_FUNCTION),
    };
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct table *table = TABLE_CREATE(&arena, columns);
    TABLE_ADD(table, counted_row, .count = number_cell(123456),
              .function = "int engine::search<long, std::less<long> >(long const*, unsigned long)");
    CLEANUP(output_deinit) struct output output = {.width = 40, .fd = -1};
    screen_table(&output, table, 0);
    assert_string_equal(buffer_string(&output.buffer),
                        "  Count  Function\n123,456  engine::search<…>\n");
}

TEST(a_column_is_no_wider_than_its_shortened_names)
{
    static const struct column columns[] = {
        COLUMN(counted_row, function, "Function", COLUMN_FUNCTION),
        COLUMN(counted_row, count, "Count", COLUMN_COUNT),
    };
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct table *table = TABLE_CREATE(&arena, columns);
    TABLE_ADD(table, counted_row,
              .function = "shop::add(std::basic_string<char, std::char_traits<char> >&)",
              .count = number_cell(1));
    TABLE_ADD(table, counted_row, .function = "main", .count = number_cell(2));
    CLEANUP(output_deinit) struct output output = {.width = 40, .fd = -1};
    screen_table(&output, table, 0);
    assert_string_equal(buffer_string(&output.buffer), "Function   Count\n"
                                                       "shop::add      1\n"
                                                       "main           2\n");
}

struct file_row {
    const char *path, *function;
};

TEST(a_narrow_table_keeps_the_name_that_comes_first)
{
    static const struct column path_first[] = {
        DATA_COLUMN(file_row, function, COLUMN_FUNCTION),
        SCREEN_COLUMN(file_row, path, "File", COLUMN_PATH),
        SCREEN_COLUMN(file_row, function, "From", COLUMN_FUNCTION),
    };
    static const struct column function_first[] = {
        SCREEN_COLUMN(file_row, function, "From", COLUMN_FUNCTION),
        SCREEN_COLUMN(file_row, path, "File", COLUMN_PATH),
    };
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct table *tables[] = {TABLE_CREATE(&arena, path_first),
                              TABLE_CREATE(&arena, function_first)};
    CLEANUP(output_deinit) struct output output = {.width = 40, .fd = -1};
    for (size_t i = 0; i < ARRAY_COUNT(tables); i++) {
        TABLE_ADD(tables[i], file_row, "/var/log/journal", "append_to_the_big_journal");
        screen_table(&output, tables[i], 4);
    }
    assert_string_equal(
        buffer_string(&output.buffer),
        "    File\n    /var/log/journal\n    From\n    append_to_the_big_journal\n");
}

struct cell_kinds_row {
    const char *text;
    struct number_cell number;
    struct real_cell real;
    struct flag_cell flag;
};

static const struct column kind_columns[] = {
    DATA_COLUMN(cell_kinds_row, text, COLUMN_TEXT),
    DATA_COLUMN(cell_kinds_row, number, COLUMN_COUNT),
    DATA_COLUMN(cell_kinds_row, real, COLUMN_REAL),
    DATA_COLUMN(cell_kinds_row, flag, COLUMN_FLAG),
};

static void check_csv(const struct table *table, const char *expected)
{
    AUTO_BUFFER struct buffer text = {0};
    separated_append_header(&text, table, FORMAT_CSV);
    for (size_t row = 0; row < table->row_count; row++)
        separated_append_row(&text, table, row, FORMAT_CSV);
    assert_string_equal(buffer_string(&text), expected);
}

TEST(members_left_out_are_null_and_zeros_are_not)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct table *table = TABLE_CREATE(&arena, kind_columns);
    TABLE_ADD(table, cell_kinds_row, .text = NULL);
    TABLE_ADD(table, cell_kinds_row, .text = "", .number = number_cell(0), .real = real_cell(0),
              .flag = flag_cell(false));
    TABLE_ADD(table, cell_kinds_row, .number = number_cell(UINT64_MAX - 1),
              .real = real_cell(INFINITY), .flag = flag_cell(true));
    check_csv(table,
              "text,number,real,flag\r\n,,,\r\n,0,0,false\r\n,18446744073709551614,,true\r\n");
    const struct cell_kinds_row *empty = TABLE_AT(table, cell_kinds_row, 0);
    assert_true(cell_number(empty->number) == NOT_MEASURED);
    assert_true(isnan(cell_real(empty->real)));
    assert_false(cell_flag(empty->flag));
}

TEST(hiding_a_member_removes_all_its_columns)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct table *table = TABLE_CREATE(&arena, kind_columns);
    static const struct column again[] = {
        KEYED_COLUMN(cell_kinds_row, number, "again", NULL, COLUMN_ID)};
    TABLE_ADD_COLUMNS(table, again);
    TABLE_ADD(table, cell_kinds_row, .text = "a", .number = number_cell(7),
              .real = real_cell(-1.5));
    check_csv(table, "text,number,real,flag,again\r\na,7,-1.5,,7\r\n");
    TABLE_HIDE(table, cell_kinds_row, number);
    check_csv(table, "text,real,flag\r\na,-1.5,\r\n");
    assert_null(TABLE_COLUMN(table, cell_kinds_row, number));
}

TEST(columns_added_at_run_time_start_null)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct table *table = TABLE_CREATE(&arena, kind_columns);
    TABLE_ADD(table, cell_kinds_row, .text = "before");
    const struct number_column faults =
        table_add_number_column(table, "faults", NULL, COLUMN_COUNT);
    const struct real_column ipc = table_add_real_column(table, "ipc", NULL, COLUMN_REAL);
    *row_real(TABLE_AT(table, cell_kinds_row, 0), ipc) = real_cell(2);
    *row_number(TABLE_ADD(table, cell_kinds_row, .text = "after"), faults) = number_cell(3);
    check_csv(table, "text,number,real,flag,faults,ipc\r\nbefore,,,,,2\r\nafter,,,,3,\r\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_escapes_for_itself),
        cmocka_unit_test(bare_names_lose_only_decoration),
        cmocka_unit_test(short_names_always_fit),
        cmocka_unit_test(what_was_not_measured_is_null_or_empty),
        cmocka_unit_test(tables_fit_the_terminal),
        cmocka_unit_test(members_left_out_are_null_and_zeros_are_not),
        cmocka_unit_test(hiding_a_member_removes_all_its_columns),
        cmocka_unit_test(columns_added_at_run_time_start_null),
        cmocka_unit_test(a_column_is_no_wider_than_its_shortened_names),
        cmocka_unit_test(a_narrow_table_keeps_the_name_that_comes_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
