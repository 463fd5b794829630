/* The reader of jitdump files, on written ones. */
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/symbols/jit_lines.h"
#include "tests/unit/support/unit.h"

#include <sys/mman.h>

#define CODE_BYTES 128
#define V8 0xdeadbeef

static struct bytes bytes_of(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

static void put(struct buffer *file, uint64_t number, size_t size)
{
    buffer_append(file, &number, size);
}

static struct buffer begin_file(uint32_t padding, uint32_t flags)
{
    const uint32_t header[10] = {0x4a695444, 1, sizeof(header), 62, padding, [8] = flags};
    struct buffer file = {0};
    buffer_append(&file, header, sizeof(header));
    return file;
}

static void put_load(struct buffer *file, uint64_t time_s, uint64_t start, const char *name)
{
    const uint64_t size = 56 + strlen(name) + 1 + CODE_BYTES;
    const uint64_t words[] = {size << 32, time_s * NS_PER_S, 0, start, start, CODE_BYTES, time_s};
    buffer_append(file, words, sizeof(words));
    buffer_append(file, name, strlen(name) + 1);
    buffer_append(file, (const uint8_t[CODE_BYTES]){0}, CODE_BYTES);
}

/* Lines 7 and 8, the second 16 bytes after the first. */
static void put_lines(struct buffer *file, uint64_t start, uint64_t first_offset, struct bytes path)
{
    const uint64_t words[] = {2 | (32 + 2 * (16 + path.size + 1)) << 32, 0, start, 2};
    buffer_append(file, words, sizeof(words));
    for (uint64_t i = 0; i < 2; i++) {
        put(file, start + first_offset + 16 * i, 8);
        put(file, 7 + i, 8);
        buffer_append(file, path.data, path.size);
        put(file, 0, 1);
    }
}

/* What the file says of an address between two times: "NAME", "NAME FILE:LINE" or a fault. */
static void expect(const struct buffer *file, uint64_t address, uint64_t from_s, uint64_t to_s,
                   const char *expected)
{
    AUTO_CLOSE int fd = memfd_create("dump", MFD_CLOEXEC);
    assert_int_equal(fd_write_all(fd, file->data, file->size), 0);
    CLEANUP(jit_dump_deinit) struct jit_dump dump = {fd};
    struct dump_answer answer = {address, from_s * NS_PER_S, to_s * NS_PER_S};
    jit_dump_answer(&dump, &(struct dump_query){{&answer, 1}, .now_ns = 100 * NS_PER_S});
    if (!answer.code.size || answer.is_mixed) {
        assert_string_equal(dump.problem ?: answer.is_mixed ? "mixed" : "none", expected);
        return;
    }
    CLEANUP(interner_deinit) struct interner files = {0};
    AUTO_VECTOR jit_line_vector lines = {0};
    jit_lines_read(&dump, &answer.code, &files, &lines);
    const struct jit_line *line = jit_line_at(&lines, address - answer.code.start);
    AUTO_FREE char *name = jit_dump_name(&dump, &answer.code);
    AUTO_FREE char *text = line ? string_format("%s %s:%u", name, line->file, line->line) : NULL;
    assert_string_equal(text ?: name, expected);
}

TEST(an_address_has_the_code_of_its_time)
{
    AUTO_BUFFER struct buffer file = begin_file(0, 0);
    put_load(&file, 10, 0x1000, "first");
    put_load(&file, 15, 0x1000, "first");
    put_load(&file, 20, 0x1040, "second");
    expect(&file, 0x1050, 5, 6, "none");
    expect(&file, 0x1050, 10, 19, "first");
    expect(&file, 0x1050, 20, 99, "second");
    expect(&file, 0x1050, 19, 20, "mixed");
    expect(&file, 0x1010, 0, 99, "first");
    expect(&file, 0x1040 + CODE_BYTES, 0, 99, "none");
}

TEST(times_of_another_clock_decide_nothing)
{
    AUTO_BUFFER struct buffer cycles = begin_file(0, 1), far = begin_file(0, 0);
    put_load(&cycles, 10, 0x1000, "first");
    put_load(&cycles, 20, 0x1040, "second");
    put_load(&far, 1000, 0x1000, "first");
    expect(&cycles, 0x1010, 5, 6, "first");
    expect(&cycles, 0x1050, 30, 30, "mixed");
    expect(&far, 0x1010, 5, 6, "first");
}

TEST(a_file_that_is_cut_anywhere_gives_the_code_whose_name_it_has)
{
    AUTO_BUFFER struct buffer file = begin_file(0, 0);
    put_load(&file, 10, 0x1000, "first");
    const size_t named_bytes = file.size - CODE_BYTES;
    for (; file.size; file.size--)
        expect(&file, 0x1010, 10, 10, file.size >= named_bytes ? "first" : "none");
}

TEST(damage_takes_all_names)
{
    AUTO_BUFFER struct buffer file = begin_file(0, 0);
    put_load(&file, 10, 0x1000, "first");
    put_load(&file, 20, UINT64_MAX - 8, "wraps");
    expect(&file, 0x1010, 10, 10, "is damaged");
    file.data[0]++;
    expect(&file, 0x1010, 10, 10, "is no jitdump file");
}

TEST(lines_are_placed_as_their_writer_meant)
{
    AUTO_BUFFER struct buffer file = begin_file(0, 0), v8 = begin_file(V8, 0);
    put_lines(&file, 0x1000, 8, bytes_of("/a"));
    put_load(&file, 1, 0x1000, "plain");
    put_lines(&file, 0x2000, 64, bytes_of("/a"));
    put_load(&file, 2, 0x2000, "llvm");
    put_lines(&file, 0x3000, 4096, bytes_of("/a"));
    put_load(&file, 3, 0x3000, "astray");
    put_lines(&v8, 0x1000, 72, bytes_of("file:///a.mjs"));
    put_load(&v8, 1, 0x1000, "JS");
    expect(&file, 0x1007, 9, 9, "plain");
    expect(&file, 0x1017, 9, 9, "plain /a:7");
    expect(&file, 0x1018, 9, 9, "plain /a:8");
    expect(&file, 0x2010, 9, 9, "llvm /a:8");
    expect(&file, 0x3010, 9, 9, "astray");
    expect(&v8, 0x1017, 9, 9, "JS /a.mjs:7");
}

TEST(stray_memory_in_place_of_a_path_is_never_taken)
{
    AUTO_BUFFER struct buffer file = begin_file(V8, 0);
    const struct bytes stray = {(const uint8_t *)"\x91t\0\0\x01secret", 11};
    put_lines(&file, 0x1000, 64, stray);
    put_load(&file, 1, 0x1000, "JS:^get size /a b/all.js:7:9");
    put_lines(&file, 0x2000, 64, stray);
    put_load(&file, 2, 0x2000, "RegExp:a");
    expect(&file, 0x1010, 9, 9, "JS:^get size /a b/all.js:7:9 /a b/all.js:8");
    expect(&file, 0x2010, 9, 9, "RegExp:a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_has_the_code_of_its_time),
        cmocka_unit_test(times_of_another_clock_decide_nothing),
        cmocka_unit_test(a_file_that_is_cut_anywhere_gives_the_code_whose_name_it_has),
        cmocka_unit_test(damage_takes_all_names),
        cmocka_unit_test(lines_are_placed_as_their_writer_meant),
        cmocka_unit_test(stray_memory_in_place_of_a_path_is_never_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
