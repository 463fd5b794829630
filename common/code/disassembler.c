#include "common/code/disassembler.h"

#include "common/base/subprocess.h"
#include "common/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#define OBJDUMP_TIMEOUT_NS (60 * NS_PER_S)
#define MNEMONIC_WIDTH 7

/* Operands start in one column, and every other run of white space becomes one space. */
static const char *tidy_text(const char *raw, struct buffer *text, struct arena *arena)
{
    text->size = 0;
    for (size_t size; *(raw += strspn(raw, " \t")); raw += size) {
        size = strcspn(raw, " \t");
        if (text->size)
            buffer_append_repeated(text, " ",
                                   text->size < MNEMONIC_WIDTH ? MNEMONIC_WIDTH - text->size : 1);
        buffer_append(text, raw, size);
    }
    return arena_copy(arena, buffer_string(text), text->size);
}

/* An instruction's line is "  ADDRESS:\tTEXT". Returns the text, or NULL for any other line. */
static char *split_line(char *line, const struct architecture *architecture, uint64_t *address)
{
    line += strspn(line, " ");
    char *end = line;
    if (isxdigit((unsigned char)*line))
        *address = strtoull(line, &end, 16);
    if (end == line || !string_starts_with(end, ":\t"))
        return NULL;
    char *comment = architecture->comment ? strstr(end, architecture->comment) : NULL;
    if (comment)
        *comment = '\0';
    return end + 2;
}

void objdump_parse(struct bytes output, const struct machine_code *code, struct arena *arena,
                   instruction_vector *instructions)
{
    AUTO_FREE char *lines = string_copy_bytes(output.data, output.size);
    AUTO_BUFFER struct buffer scratch = {0};
    const size_t first = instructions->count;
    char *rest = lines;
    for (char *line; (line = strsep(&rest, "\n"));) {
        uint64_t address = 0;
        const char *text = split_line(line, code->architecture, &address);
        const uint64_t offset = address - code->address;
        if (!text || address < code->address || offset >= code->bytes.size)
            continue;
        struct instruction *previous =
            instructions->count > first ? vector_last(instructions) : NULL;
        if (previous ? address <= previous->address : offset != 0)
            continue;
        if (previous)
            previous->size = (uint32_t)(address - previous->address);
        struct instruction *instruction = vector_add(instructions);
        instruction->address = address;
        instruction->size = (uint32_t)(code->bytes.size - offset);
        instruction->text = tidy_text(text, &scratch, arena);
        code->architecture->classify(instruction);
    }
}

static struct error *run_objdump(const char *program, const struct machine_code *code,
                                 enum syntax syntax, struct arena *arena,
                                 instruction_vector *instructions)
{
    AUTO_FREE char *origin = string_format("--adjust-vma=0x%" PRIx64, code->address);
    const bool intel = syntax == SYNTAX_INTEL && code->architecture->has_intel_syntax;
    CLEANUP(subprocess_deinit)
    struct subprocess objdump = {
        .arguments = (const char *[]){program, "-D", "-z", "--no-show-raw-insn", "-b", "binary",
                                      "-m", code->architecture->machine, origin, "/dev/stdin",
                                      intel ? "-Mintel" : NULL, NULL},
        .input = code->bytes,
        .timeout_ns = OBJDUMP_TIMEOUT_NS,
    };
    TRY(subprocess_run(&objdump));

    const size_t before = instructions->count;
    if (objdump.exit_status == 0)
        objdump_parse(buffer_bytes(&objdump.output), code, arena, instructions);
    if (instructions->count > before)
        return NULL;
    const char *complaint = buffer_string(&objdump.diagnostics);
    if (!*complaint)
        complaint = "it printed no instructions";
    return error_failed("%s cannot disassemble %s code: %.*s", program, code->architecture->name,
                        (int)strcspn(complaint, "\n"), complaint);
}

struct error *disassemble(const struct machine_code *code,
                          const struct disassembler_options *options, struct arena *arena,
                          instruction_vector *instructions)
{
    if (options->objdump) {
        struct error *error =
            run_objdump(options->objdump, code, options->syntax, arena, instructions);
        return error ? error_remedy(error, "--objdump takes the path of a GNU objdump") : NULL;
    }

    /* One built for a single architecture starts faster than the multiarch one. */
    static const char *const endings[] = {"-linux-gnu-objdump", "-unknown-linux-gnu-objdump",
                                          "-none-linux-gnu-objdump"};
    for (size_t i = 0; i < ARRAY_COUNT(endings); i++) {
        AUTO_FREE char *name = string_format("%s%s", code->architecture->name, endings[i]);
        AUTO_ERROR struct error *error =
            run_objdump(name, code, options->syntax, arena, instructions);
        if (!error || error->system_code == ETIMEDOUT)
            return TAKE(error);
    }
    struct error *error = run_objdump("objdump", code, options->syntax, arena, instructions);
    if (!error)
        return NULL;
    return error_remedy(error,
                        "Install the package %s or binutils-multiarch, or give --objdump PATH",
                        code->architecture->package);
}
