/* Input: a jitdump file. */
#include "common/base/file.h"
#include "common/symbols/jit_lines.h"
#include "tests/fuzz/support/fuzz.h"

#include <sys/mman.h>

#define ASKED_CODE_LIMIT 64

static void check_answer(struct jit_dump *dump, const struct dump_answer *answer)
{
    const struct jit_code *code = &answer->code;
    REQUIRE(!dump->problem && answer->address - code->start < code->size);
    AUTO_FREE char *name = jit_dump_name(dump, code);
    REQUIRE(*name);
    REQUIRE(jit_dump_bytes(dump, code->bytes_offset, MIN(code->size, MIB)).size <= code->size);
    CLEANUP(interner_deinit) struct interner files = {0};
    AUTO_VECTOR jit_line_vector lines = {0};
    jit_lines_read(dump, code, &files, &lines);
    VECTOR_EACH (line, &lines) {
        REQUIRE(line->offset <= code->size && *line->file);
        REQUIRE(jit_line_at(&lines, line->offset)->offset == line->offset);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("jit-1.dump", MFD_CLOEXEC);
    CLEANUP(jit_dump_deinit) struct jit_dump dump = {fd};
    struct dump_query query = {.now_ns = size % 2 ? UINT64_MAX : 0};
    const size_t cuts[] = {0, size / 2, size}; /* it grows while it is read */
    for (size_t i = 1; i < ARRAY_COUNT(cuts); i++) {
        REQUIRE(!size || fd_write_all(fd, data + cuts[i - 1], cuts[i] - cuts[i - 1]) == 0);
        for (struct jit_code code;
             query.answers.count < ASKED_CODE_LIMIT && jit_dump_next(&dump, &code);)
            vector_push(&query.answers,
                        (struct dump_answer){code.start + code.size / 2, code.clock_ns,
                                             code.index % 2 ? code.clock_ns : UINT64_MAX});
    }
    jit_dump_answer(&dump, &query);
    VECTOR_EACH (answer, &query.answers)
        if (answer->code.size)
            check_answer(&dump, answer);
    vector_deinit(&query.answers);
    return 0;
}
