/* Decoding source files, and which of them a recording may show. */
#include "tests/unit/support/unit.h"

#include "common/base/file.h"
#include "common/code/source_search.h"
#include "common/format/source_hash.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define LITERAL(text) ((struct bytes){(const uint8_t *)(text), sizeof(text) - 1})

static void check_lines(struct bytes contents, const char *expected)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    const struct source_text text = source_text_decode(contents, &arena);
    AUTO_BUFFER struct buffer joined = {0};
    for (uint32_t line = 1; line <= text.line_count; line++)
        buffer_printf(&joined, "%s|", source_text_line(&text, line));
    assert_string_equal(buffer_string(&joined), expected);
    assert_null(source_text_line(&text, text.line_count + 1));
}

TEST(lines_end_as_a_compiler_takes_them)
{
    check_lines(LITERAL(""), "");
    check_lines(LITERAL("a\n\n\tb\n"), "a||\tb|");
    check_lines(LITERAL("a\r\nb\rc\nno end"), "a|b|c|no end|");
    check_lines(LITERAL("a page\f\nand a \0 byte\n"), "a page\f|and a   byte|");
}

TEST(encodings_become_utf8)
{
    check_lines(LITERAL("\xef\xbb\xbfint é;\n"), "int é;|");
    check_lines(LITERAL("\xff\xfex\0\r\0\n\0\x2d\x4e\x3d\xd8\x00\xde"), "x|中😀|");
    check_lines(LITERAL("\xfe\xff\0x\0\n\0y"), "x|y|");
    check_lines(LITERAL("x\0;\0\n\0y\0"), "x;|y|");
    check_lines(LITERAL("// \xd6\xd0\xce\xc4\nx\n"), "// 中文|x|");
    check_lines(LITERAL("// Gr\xf6\xdf"
                        "e\n"),
                "// Größe|");
    check_lines(LITERAL("// caf\xe9\n// déjà\n"), "// café|// déjà|");
}

TEST(a_file_saved_in_another_form_keeps_its_hash)
{
    uint8_t hash[SOURCE_HASH_BYTES];
    source_hash(LITERAL("é;\n"), hash);
    const struct bytes recorded = {hash, sizeof(hash)};
    assert_true(source_text_matches(LITERAL("\xef\xbb\xbfé;\r\n"), recorded));
    assert_true(source_text_matches(LITERAL("\xff\xfe\xe9\0;\0\r\0\n\0"), recorded));
    assert_false(source_text_matches(LITERAL("\né;\n"), recorded));
}

static void write_file(const char *path)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs("text\n", file);
    assert_int_equal(fclose(file), 0);
}

static int enter_tree(void **state)
{
    char *root = string_copy("/tmp/kprof-source-XXXXXX");
    *state = root;
    if (!mkdtemp(root) || chdir(root) || mkdir("tree", 0700) || mkfifo("tree/fifo.c", 0600) ||
        symlink("../private", "tree/link.c"))
        return -1;
    write_file("private");
    write_file("tree/own.c");
    return 0;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
                        UNUSED struct FTW *place)
{
    return remove(path);
}

static int remove_tree(void **state)
{
    AUTO_FREE char *root = *state;
    return nftw(root, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* With --source tree. */
static enum source_status status_of(struct source_file file, bool strict)
{
    const char *tree = "tree";
    const struct profile_options options = {.source_paths = {&tree, 1}};
    CLEANUP(arena_deinit) struct arena arena = {0};
    const struct source source = source_find(&(struct profile){&options}, &file, true,
                                             &(struct source_options){.strict = strict}, &arena);
    assert_int_equal(source.text.line_count, source.status >= SOURCE_FORCED);
    return source.status;
}

TEST(only_regular_files_are_read)
{
    const char *paths[] = {"tree/fifo.c", "/dev/zero", "/proc/self/environ", "tree"};
    for (size_t i = 0; i < ARRAY_COUNT(paths); i++)
        assert_int_equal(status_of((struct source_file){paths[i]}, false), SOURCE_MISSING);
}

TEST(strict_mode_wants_a_hash_or_a_place_under_the_given_directory)
{
    assert_int_equal(status_of((struct source_file){"private"}, false), SOURCE_UNVERIFIED);
    assert_int_equal(status_of((struct source_file){"private"}, true), SOURCE_WITHHELD);
    assert_int_equal(status_of((struct source_file){"/x/../private"}, true), SOURCE_WITHHELD);
    assert_int_equal(status_of((struct source_file){"/x/link.c"}, true), SOURCE_WITHHELD);
    assert_int_equal(status_of((struct source_file){"/x/own.c"}, true), SOURCE_UNVERIFIED);

    uint8_t hash[SOURCE_HASH_BYTES];
    source_hash(LITERAL("text\n"), hash);
    const struct source_file hashed = {"private", {hash, sizeof(hash)}};
    assert_int_equal(status_of(hashed, true), SOURCE_VERIFIED);
    hash[0]++;
    assert_int_equal(status_of(hashed, true), SOURCE_CHANGED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_end_as_a_compiler_takes_them),
        cmocka_unit_test(encodings_become_utf8),
        cmocka_unit_test(a_file_saved_in_another_form_keeps_its_hash),
        cmocka_unit_test(only_regular_files_are_read),
        cmocka_unit_test(strict_mode_wants_a_hash_or_a_place_under_the_given_directory),
    };
    return cmocka_run_group_tests(tests, enter_tree, remove_tree);
}
