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

TEST(what_was_not_measured_is_null_or_empty)
{
    static const struct column columns[] = {
        {"name", "Name", COLUMN_TEXT},    {"wait_ns", "Wait", COLUMN_DURATION},
        {"pct", "Share", COLUMN_PERCENT}, {"address", NULL, COLUMN_ADDRESS},
        {"change", NULL, COLUMN_CHANGE},
    };
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct table *table = TABLE_CREATE(&arena, columns);
    TABLE_ROW(table, value_text("-x"), value_number(NOT_MEASURED), value_real(0.00005),
              value_number(255), value_real(-2.5));
    AUTO_BUFFER struct buffer text = {0};
    json_append_row(&text, table, 0);
    separated_append_row(&text, table, 0, FORMAT_CSV);
    assert_string_equal(buffer_string(&text),
                        "{\"name\": \"-x\", \"wait_ns\": null, \"pct\": 0.00005, \"address\": "
                        "\"0xff\", \"change\": -2.5}'-x,,0.00005,0xff,-2.5\r\n");
}

TEST(tables_fit_the_terminal)
{
    static const struct column columns[] = {{"a", "Count", COLUMN_COUNT},
                                            {"b", "Function", COLUMN_FUNCTION}};
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct table *table = TABLE_CREATE(&arena, columns);
    TABLE_ROW(table, value_number(123456),
              value_text("int engine::search<long, std::less<long> >(long const*, unsigned long)"));
    CLEANUP(output_deinit) struct output output = {.width = 40, .fd = -1};
    screen_table(&output, table, 0);
    assert_string_equal(buffer_string(&output.buffer),
                        "  Count  Function\n123,456  engine::search<…>\n");
}

TEST(a_column_is_no_wider_than_its_shortened_names)
{
    static const struct column columns[] = {{"a", "Function", COLUMN_FUNCTION},
                                            {"b", "Count", COLUMN_COUNT}};
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct table *table = TABLE_CREATE(&arena, columns);
    TABLE_ROW(table, value_text("shop::add(std::basic_string<char, std::char_traits<char> >&)"),
              value_number(1));
    TABLE_ROW(table, value_text("main"), value_number(2));
    CLEANUP(output_deinit) struct output output = {.width = 40, .fd = -1};
    screen_table(&output, table, 0);
    assert_string_equal(buffer_string(&output.buffer), "Function   Count\n"
                                                       "shop::add      1\n"
                                                       "main           2\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_escapes_for_itself),
        cmocka_unit_test(bare_names_lose_only_decoration),
        cmocka_unit_test(short_names_always_fit),
        cmocka_unit_test(what_was_not_measured_is_null_or_empty),
        cmocka_unit_test(tables_fit_the_terminal),
        cmocka_unit_test(a_column_is_no_wider_than_its_shortened_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
