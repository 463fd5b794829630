/*
 * Input: a byte that chooses the version, then an interpreter's memory, into which all addresses
 * wrap. Its start also serves as a sample's registers and stack, as words, and as a copied code.
 */
#include "record/python/cpython/layouts.h"
#include "record/python/guess.h"
#include "tests/fuzz/support/fuzz.h"

#define RUNTIME_ADDRESS 0x100000
#define STACK_ADDRESS 0x7000000000
#define STACK_BYTES 512
#define CODE_TYPE 0xc0de
#define NATIVE_COUNT 4
#define WORD_LIMIT 32

static size_t read_wrapped(void *context, uint64_t address, void *bytes, size_t size)
{
    const struct bytes *image = context;
    const size_t offset = address % 65536, left = offset < image->size ? image->size - offset : 0;
    if (left)
        memcpy(bytes, image->data + offset, MIN(size, left));
    return MIN(size, left);
}

/* The innermost frame is the evaluation loop's, and the others are the interpreter's too. */
static void capture(struct stack_draft *draft, struct python_library *library)
{
    draft->stack.frames.count = 0;
    for (uint64_t i = 0; i < NATIVE_COUNT; i++) {
        vector_push(&draft->stack.frames,
                    (struct captured_frame){{1, i}, .stack_pointer = STACK_ADDRESS + i * 128});
        id_map_set(&library->roles, i, 1 + (i ? PYTHON_ROLE_INTERNAL : PYTHON_ROLE_LOOP));
    }
}

static void place(struct python_placer *placer, struct stack_draft *draft,
                  const struct python_stack *stack)
{
    python_placer_place(placer, draft, stack);
    REQUIRE(draft->stack.frames.count <= stack->count + NATIVE_COUNT + 16);
    VECTOR_EACH (frame, &draft->stack.frames)
        if (frame->symbol) {
            REQUIRE(*frame->symbol->levels.items->function);
            fuzz_touch_string(frame->symbol->levels.items->function);
            fuzz_touch_string(frame->symbol->levels.items->file ?: "");
        }
}

static void take_samples(const struct python_reader *reader, struct bytes image, uint8_t choices)
{
    struct python_library library = {1};
    struct python_libraries libraries = {0};
    vector_push(&libraries.list, &library);
    vector_push(&libraries.numbers, 1);
    CLEANUP(python_placer_deinit)
    struct python_placer placer = {&libraries, choices & 0x10, .module = 2};
    CLEANUP(python_guesser_deinit) struct python_guesser guesser = {0};
    uint64_t words[WORD_LIMIT];
    memcpy(words, image.data, sizeof(words));
    struct raw_stack raw = {.tid = 1, .registers = image, .memory = {image.data, STACK_BYTES}};
    struct stack_draft draft = {
        .raw = &raw, .arch = HOST_ARCH, .unwound = true, .copy_start = STACK_ADDRESS};
    for (size_t turn = 0; turn < 3; turn++) {
        raw.is_still = turn == 0;
        draft.end = choices >> (5 + turn) & 1 ? WALK_STUCK : WALK_ROOT;
        capture(&draft, &library);
        python_placer_survey(&placer, &draft);
        const struct python_stack stack =
            turn < 2 ? python_guess(&guesser, reader, &draft, &placer.loops)
                     : (struct python_stack){words, WORD_LIMIT, true, .codes = reader->codes};
        place(&placer, &draft, &stack);
    }
    captured_stack_deinit(&draft.stack);
    id_map_deinit(&library.roles);
    vector_deinit(&libraries.list);
    vector_deinit(&libraries.numbers);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size <= STACK_BYTES)
        return 0;
    struct bytes image = {data + 1, size - 1};
    const struct target_memory memory = {&image, read_wrapped};
    const struct python_runtime runtime = {
        RUNTIME_ADDRESS, CODE_TYPE, python_layouts[data[0] % 16 % ARRAY_COUNT(python_layouts)]};
    CLEANUP(python_codes_deinit) struct python_codes codes = {0};
    static struct python_code_copy copy;
    memcpy(&copy, image.data, MIN(image.size, sizeof(copy)));
    python_codes_add(&codes, &copy, MIN(image.size, sizeof(copy)));
    take_samples(&(struct python_reader){&memory, &runtime, &codes}, image, data[0]);
    return 0;
}
