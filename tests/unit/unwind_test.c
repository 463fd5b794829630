/* The unwinder on synthetic stacks, so that both architectures' rules run on any machine. */
#include "tests/unit/support/unit.h"

#include "common/unwind/walk.h"

#include <dwarf.h>

#define STACK_START 0x7000
#define STACK_WORDS 128
/* Function N has the code from N * FUNCTION_BYTES on. */
#define FUNCTION_BYTES 0x100
#define FUNCTION_COUNT 8
#define IN(function) ((function)*FUNCTION_BYTES + 0x40)
#define SLOT(index) (STACK_START + (index)*WORD_BYTES)

enum {
    UNMAPPED,
    LEAF,
    MIDDLE,
    OUTER,
    START
};

struct scene {
    const struct arch *arch;
    struct registers registers;
    uint64_t stack[STACK_WORDS];
    struct code_site sites[FUNCTION_COUNT];
    uint8_t code[FUNCTION_COUNT * FUNCTION_BYTES];
};

static struct code_site *find(void *context, uint64_t address)
{
    struct scene *scene = context;
    return &scene->sites[address < sizeof(scene->code) ? address / FUNCTION_BYTES : UNMAPPED];
}

static bool read_code(void *context, uint64_t address, void *bytes, size_t size)
{
    const struct scene *scene = context;
    if (address > sizeof(scene->code) - size)
        return false;
    memcpy(bytes, scene->code + address, size);
    return true;
}

static struct scene scene_on(const struct arch *arch)
{
    struct scene scene = {.arch = arch, .registers.pc = IN(LEAF)};
    scene.registers.values[arch->stack_pointer] = STACK_START;
    for (uint32_t i = 0; i < FUNCTION_COUNT; i++)
        scene.sites[i] = (struct code_site){rule_of_kind(RULE_UNMAPPED), .address = i};
    scene.sites[START].rule = rule_of_kind(RULE_ROOT);
    return scene;
}

/* A frame of this size. With a record, the frame pointer and return address lie at that offset. */
static struct unwind_rule *frame_rule(const struct arch *arch, int32_t size, int32_t record_offset)
{
    struct unwind_rule *rule = allocate(1, sizeof(*rule) + 2 * sizeof(*rule->saved));
    *rule = (struct unwind_rule){.return_register = arch->return_address,
                                 .base_register = arch->stack_pointer,
                                 .base_offset = size,
                                 .saved_count = record_offset ? 2 : 0};
    rule->saved[0] = (struct saved_register){record_offset, arch->frame_pointer};
    rule->saved[1] = (struct saved_register){record_offset + WORD_BYTES, arch->return_address};
    return rule;
}

/* `expected` has a digit for each function, innermost first. */
static void assert_walk(struct scene *scene, const char *expected, enum walk_end end)
{
    const struct code_source code = {scene, find, read_code};
    const struct walk_input input = {scene->arch,
                                     &code,
                                     scene->registers,
                                     {(const uint8_t *)scene->stack, sizeof(scene->stack)}};
    AUTO_VECTOR walked_frames frames = {0};
    const enum walk_end actual_end = walk_stack(&input, &frames);
    char actual[STACK_WORDS + 2] = "";
    for (size_t i = 0; i < frames.count; i++)
        actual[i] = (char)('0' + frames.items[i].site->address);
    assert_string_equal(actual, expected);
    assert_int_equal(actual_end, end);
}

TEST(a_leaf_returns_through_the_link_register_and_signatures_are_stripped)
{
    const uint64_t signature = ~arch_aarch64.code_address_mask();
    struct scene scene = scene_on(&arch_aarch64);
    AUTO_FREE struct unwind_rule *frameless = frame_rule(scene.arch, 0, 0);
    AUTO_FREE struct unwind_rule *framed = frame_rule(scene.arch, 32, -32);
    scene.sites[LEAF].rule = frameless;
    scene.sites[MIDDLE].rule = framed;
    scene.registers.values[30] = IN(MIDDLE) | signature;
    scene.stack[1] = IN(START) | signature;
    assert_walk(&scene, "124", WALK_ROOT);
}

TEST(a_caller_that_saved_no_return_address_ends_the_walk)
{
    struct scene scene = scene_on(&arch_aarch64);
    AUTO_FREE struct unwind_rule *frameless = frame_rule(scene.arch, 0, 0);
    scene.sites[LEAF].rule = scene.sites[MIDDLE].rule = frameless;
    scene.registers.values[30] = IN(MIDDLE);
    assert_walk(&scene, "12", WALK_STUCK);
}

TEST(described_code_is_found_again_above_a_frame_record_in_mid_frame)
{
    struct scene scene = scene_on(&arch_aarch64);
    AUTO_FREE struct unwind_rule *framed = frame_rule(scene.arch, 48, -48);
    scene.sites[LEAF].rule = rule_of_kind(RULE_GENERATED);
    scene.sites[MIDDLE].rule = scene.sites[OUTER].rule = framed;
    scene.registers.values[29] = SLOT(0);
    scene.stack[0] = SLOT(10);
    scene.stack[1] = IN(MIDDLE);
    scene.stack[11] = IN(OUTER);
    scene.stack[17] = IN(START);
    assert_walk(&scene, "1234", WALK_ROOT);
}

TEST(an_aarch64_plt_entry_keeps_its_caller)
{
    struct scene scene = scene_on(&arch_aarch64);
    AUTO_FREE struct unwind_rule *framed = frame_rule(scene.arch, 16, -16);
    const uint32_t branch_back = 0x94000000 | (-(FUNCTION_BYTES / 4) & 0x3ffffff);
    memcpy(&scene.code[IN(MIDDLE) - 4], &branch_back, sizeof(branch_back));
    scene.sites[LEAF].rule = rule_of_kind(RULE_UNDESCRIBED);
    scene.sites[MIDDLE].rule = framed;
    scene.registers.values[29] = SLOT(0);
    scene.registers.values[30] = IN(MIDDLE);
    scene.stack[1] = IN(START);
    assert_walk(&scene, "124", WALK_ROOT);
}

TEST(a_word_on_the_stack_is_a_caller_only_after_a_call)
{
    struct scene scene = scene_on(&arch_x86_64);
    scene.sites[LEAF].rule = scene.sites[MIDDLE].rule = rule_of_kind(RULE_UNDESCRIBED);
    scene.registers.values[scene.arch->frame_pointer] = SLOT(4);
    scene.stack[0] = IN(MIDDLE);
    scene.stack[5] = IN(START);
    assert_walk(&scene, "14", WALK_ROOT);
    memcpy(&scene.code[IN(MIDDLE) - 2], (uint8_t[]){0xff, 0xd0}, 2); /* call *%rax */
    assert_walk(&scene, "124", WALK_ROOT);
}

TEST(a_frame_read_from_the_code_needs_a_caller_that_could_have_come_there)
{
    const uint32_t ret = 0xd65f03c0, jump = 0x14000000, call = 0x94000000;
    struct scene scene = scene_on(&arch_aarch64);
    AUTO_FREE struct unwind_rule *read = frame_rule(scene.arch, 16, -16);
    read->is_read_from_code = true;
    scene.sites[LEAF].rule = read;
    assert_walk(&scene, "1", WALK_STUCK); /* a zero is no root */
    scene.stack[1] = IN(START);
    assert_walk(&scene, "1", WALK_STUCK); /* no call comes before that */
    const uint32_t back = -(FUNCTION_BYTES / 4) & 0x3ffffff;
    memcpy(&scene.code[IN(START) - 4], &(uint32_t){call | (back + 1)}, 4);
    memcpy(&scene.code[IN(OUTER)], &ret, 4);
    assert_walk(&scene, "1", WALK_STUCK); /* it calls a function that never gets here */
    memcpy(&scene.code[IN(OUTER)], &(uint32_t){jump | (2 * back & 0x3ffffff)}, 4);
    memcpy(&scene.code[IN(LEAF)], &ret, 4);
    assert_walk(&scene, "14", WALK_ROOT); /* by a tail call */
}

TEST(a_signal_frame_leads_to_the_interrupted_code)
{
    const struct {
        const struct arch *arch;
        size_t stack_pointer_slot; /* by the kernel's struct rt_sigframe; the pc comes next */
    } cases[] = {{&arch_x86_64, 20}, {&arch_aarch64, 70}};
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        struct scene scene = scene_on(cases[i].arch);
        AUTO_FREE struct unwind_rule *framed = frame_rule(scene.arch, 16, -16);
        scene.sites[LEAF].rule = rule_of_kind(RULE_SIGNAL_RETURN);
        scene.sites[OUTER].rule = framed;
        scene.stack[cases[i].stack_pointer_slot] = SLOT(100);
        scene.stack[cases[i].stack_pointer_slot + 1] = OUTER * FUNCTION_BYTES; /* its first byte */
        scene.stack[101] = IN(START);
        assert_walk(&scene, "134", WALK_ROOT);
    }
}

TEST(a_register_that_an_epilogue_popped_keeps_its_value)
{
    struct scene scene = scene_on(&arch_x86_64);
    AUTO_FREE struct unwind_rule *returning = frame_rule(scene.arch, 8, -16);
    scene.sites[LEAF].rule = returning;
    scene.sites[MIDDLE].rule = rule_of_kind(RULE_GENERATED);
    scene.registers.values[scene.arch->frame_pointer] = SLOT(6);
    scene.stack[0] = IN(MIDDLE);
    scene.stack[7] = IN(START);
    assert_walk(&scene, "124", WALK_ROOT);
}

TEST(a_walk_says_why_it_ended)
{
    struct scene scene = scene_on(&arch_x86_64);
    scene.sites[LEAF].rule = scene.sites[MIDDLE].rule = rule_of_kind(RULE_GENERATED);
    scene.registers.values[scene.arch->frame_pointer] = SLOT(0);
    scene.stack[1] = IN(MIDDLE);
    scene.stack[0] = SLOT(STACK_WORDS - 1);
    assert_walk(&scene, "12", WALK_OFF_COPY);
    scene.stack[0] = SLOT(0); /* a loop */
    assert_walk(&scene, "12", WALK_STUCK);
    scene.stack[0] = 0; /* generated code may use the register for anything */
    assert_walk(&scene, "12", WALK_STUCK);
    scene.stack[1] = IN(UNMAPPED);
    assert_walk(&scene, "1", WALK_STUCK);
}

TEST(any_bytes_on_the_stack_give_a_walk_that_ends)
{
    uint64_t seed = 1;
    for (uint32_t round = 0; round < 5000; round++) {
        struct scene scene = scene_on(round % 2 ? &arch_x86_64 : &arch_aarch64);
        AUTO_FREE struct unwind_rule *rule = frame_rule(scene.arch, (int32_t)(round % 5) * 8, -16);
        for (uint32_t i = LEAF; i < FUNCTION_COUNT; i++) {
            const enum rule_kind kind = random_next(&seed) % RULE_UNMAPPED;
            scene.sites[i].rule = kind <= RULE_ROOT ? rule : rule_of_kind(kind);
        }
        for (size_t i = 0; i < STACK_WORDS; i++) {
            const uint64_t number = random_next(&seed);
            scene.stack[i] = number & 1024 ? SLOT(number % STACK_WORDS) : IN(number % 8);
        }
        scene.registers.values[scene.arch->frame_pointer] = scene.stack[0];
        const struct code_source code = {&scene, find, read_code};
        const struct bytes memory = {(const uint8_t *)scene.stack, sizeof(scene.stack)};
        AUTO_VECTOR walked_frames frames = {0};
        walk_stack(&(struct walk_input){scene.arch, &code, scene.registers, memory}, &frames);
        assert_in_range(frames.count, 1, WALK_DEPTH_LIMIT);
    }
}

static enum expression_status evaluate(const struct scene *scene, uint64_t *value,
                                       const struct operation *operations, size_t count)
{
    const struct stack_copy copy = {STACK_START,
                                    {(const uint8_t *)scene->stack, sizeof(scene->stack)}};
    const struct expression_input input = {scene->arch, &scene->registers, &copy};
    return expression_evaluate(operations, count, &input, value);
}

TEST(the_linker_s_plt_expression_follows_the_push)
{
    static const struct operation plt[] = {{DW_OP_breg7, 8}, {DW_OP_breg16}, {DW_OP_lit15},
                                           {DW_OP_and},      {DW_OP_lit11},  {DW_OP_ge},
                                           {DW_OP_lit3},     {DW_OP_shl},    {DW_OP_plus}};
    struct scene scene = scene_on(&arch_x86_64);
    uint64_t value;
    assert_int_equal(evaluate(&scene, &value, plt, ARRAY_COUNT(plt)), EXPRESSION_DONE);
    assert_int_equal(value, SLOT(1));
    scene.registers.pc += 11;
    assert_int_equal(evaluate(&scene, &value, plt, ARRAY_COUNT(plt)), EXPRESSION_DONE);
    assert_int_equal(value, SLOT(2));
}

TEST(bad_expressions_fail)
{
    const struct scene scene = scene_on(&arch_x86_64);
    const struct operation outside[] = {{DW_OP_breg7, (uint64_t)-8}, {DW_OP_deref}};
    const struct operation unsupported[] = {{DW_OP_plus}, {DW_OP_bregx, 46}, {DW_OP_pick, 3}};
    uint64_t value;
    assert_int_equal(evaluate(&scene, &value, outside, 2), EXPRESSION_OFF_COPY);
    for (size_t i = 0; i < ARRAY_COUNT(unsupported); i++)
        assert_int_equal(evaluate(&scene, &value, &unsupported[i], 1), EXPRESSION_UNSUPPORTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_leaf_returns_through_the_link_register_and_signatures_are_stripped),
        cmocka_unit_test(a_caller_that_saved_no_return_address_ends_the_walk),
        cmocka_unit_test(described_code_is_found_again_above_a_frame_record_in_mid_frame),
        cmocka_unit_test(an_aarch64_plt_entry_keeps_its_caller),
        cmocka_unit_test(a_word_on_the_stack_is_a_caller_only_after_a_call),
        cmocka_unit_test(a_frame_read_from_the_code_needs_a_caller_that_could_have_come_there),
        cmocka_unit_test(a_signal_frame_leads_to_the_interrupted_code),
        cmocka_unit_test(a_register_that_an_epilogue_popped_keeps_its_value),
        cmocka_unit_test(a_walk_says_why_it_ended),
        cmocka_unit_test(any_bytes_on_the_stack_give_a_walk_that_ends),
        cmocka_unit_test(the_linker_s_plt_expression_follows_the_push),
        cmocka_unit_test(bad_expressions_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
