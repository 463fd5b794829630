/* Instruction classes, objdump's output, basic blocks and loops. */
#include "tests/unit/support/unit.h"

#include "common/base/buffer.h"
#include "common/code/blocks.h"
#include "common/code/disassembler.h"

struct example {
    const char *text;
    uint32_t traits;
    enum flow flow;
    uint64_t target;
};

#define VECTOR_FLOAT (TRAIT_VECTOR | TRAIT_FLOAT)

static void check_examples(const struct architecture *architecture, const struct example *examples,
                           size_t count)
{
    for (const struct example *example = examples; example < examples + count; example++) {
        struct instruction instruction = {.text = example->text};
        architecture->classify(&instruction);
        if (instruction.traits != example->traits || instruction.flow != example->flow ||
            instruction.target != example->target)
            fail_msg("%s: traits %u, flow %d", example->text, instruction.traits, instruction.flow);
    }
}

TEST(classifies_x86_64_in_both_syntaxes)
{
    static const struct example examples[] = {
        {"mulss  (%rsi,%rax,4),%xmm0", TRAIT_FLOAT},
        {"vfmadd231sd xmm0,xmm1,QWORD PTR [rax]", TRAIT_FLOAT},
        {"mulps  %xmm1,%xmm0", VECTOR_FLOAT},
        {"vfmadd231ps (%rax){1to16},%zmm1,%zmm2{%k1}", VECTOR_FLOAT},
        {"movups XMMWORD PTR [rdi],xmm0", TRAIT_VECTOR},
        {"pminsd %xmm1,%xmm0", TRAIT_VECTOR},
        {"vbroadcastss (%rax),%xmm0", TRAIT_VECTOR},
        {"{vex} vpdpwssd %xmm2,%xmm1,%xmm0", TRAIT_VECTOR},
        {"pxor   %xmm1,%xmm0", TRAIT_VECTOR},
        {"pxor   %xmm1,%xmm10", TRAIT_VECTOR},
        {"pxor   %xmm0,%xmm0"},
        {"movaps %xmm1,%xmm0"},
        {"cvtsi2sdl (%rax),%xmm0"},
        {"movq   %rax,%xmm0"},
        {"fmul   %st(1),%st", TRAIT_FLOAT},
        {"lock cmpxchg %eax,(%rdi)", TRAIT_ATOMIC},
        {"xchg   DWORD PTR [rdi],eax", TRAIT_ATOMIC},
        {"xchg   %eax,%ebx"},
        {"xchg   %ax,%ax", TRAIT_PADDING},
        {"data16 cs nopw 0x0(%rax,%rax,1)", TRAIT_PADDING},
        {"lea    0x8(%rip),%rax # 0x1034"},
        {"jne,pt 0x1000", 0, FLOW_BRANCH, 0x1000},
        {"bnd jmp 0x20", 0, FLOW_JUMP, 0x20},
        {"notrack jmp *%rax", 0, FLOW_INDIRECT_JUMP},
        {"jmp    *0x4020(,%rax,8)", 0, FLOW_INDIRECT_JUMP},
        {"jmp    QWORD PTR [rip+0x8] # 0x1014", 0, FLOW_INDIRECT_JUMP, 0x1014},
        {"call   0xffffffff81000000", 0, FLOW_CALL, 0xffffffff81000000},
        {"call   rax", 0, FLOW_CALL},
        {"repz ret", 0, FLOW_RETURN},
        {"ud2", 0, FLOW_STOP},
        {"(bad)"},
        {""},
    };
    check_examples(&x86_64_architecture, examples, ARRAY_COUNT(examples));
}

TEST(classifies_aarch64)
{
    static const struct example examples[] = {
        {"fmul   s0, s1, s2", TRAIT_FLOAT},
        {"fmla   s0, s1, v2.s[1]", TRAIT_FLOAT},
        {"fmul   v0.4s, v1.4s, v2.4s", VECTOR_FLOAT},
        {"fmul   z0.s, p0/m, z0.s, z1.s", VECTOR_FLOAT},
        {"ld1w   {z0.s}, p0/z, [x0]", TRAIT_VECTOR},
        {"ldr    q0, [x1]", TRAIT_VECTOR},
        {"mov    v0.16b, v1.16b"},
        {"movi   v0.2d, #0x0"},
        {"stp    x29, x30, [sp, #-16]!"},
        {"ldaddal w0, w1, [x2]", TRAIT_ATOMIC},
        {"casal  x0, x1, [x2]", TRAIT_ATOMIC},
        {"stlxr  w2, w1, [x0]", TRAIT_ATOMIC | TRAIT_EXCLUSIVE},
        {"adrp   x0, 0x1000"},
        {"bic    x0, x0, x1"},
        {"b.ne   0x10", 0, FLOW_BRANCH, 0x10},
        {"tbnz   w1, #3, 0x20", 0, FLOW_BRANCH, 0x20},
        {"b      0x30", 0, FLOW_JUMP, 0x30},
        {"bl     0x40", 0, FLOW_CALL, 0x40},
        {"blraa  x1, x2", 0, FLOW_CALL},
        {"br     x2", 0, FLOW_INDIRECT_JUMP},
        {"retaa", 0, FLOW_RETURN},
        {"brk    #0x3e8", 0, FLOW_STOP},
    };
    check_examples(&aarch64_architecture, examples, ARRAY_COUNT(examples));
}

TEST(parses_only_lines_that_advance_through_the_code)
{
    static const char output[] =
        "\n/dev/stdin:     file format binary\n\n0000000000001000 <.data>:\n"
        "    1000:\tb.ne\t0x1000  // b.any\n"
        "     ff0:\tnop\n"
        "    1004:\tret\n"
        "    1004:\tnop\n"
        "    1008:\tnop";
    const struct machine_code code = {
        &aarch64_architecture, 0x1000, {(const uint8_t *)"12345678", 8}};
    CLEANUP(arena_deinit) struct arena arena = {0};
    AUTO_VECTOR instruction_vector instructions = {0};
    objdump_parse((struct bytes){(const uint8_t *)output, sizeof(output) - 1}, &code, &arena,
                  &instructions);
    assert_int_equal(instructions.count, 2);
    assert_string_equal(instructions.items[0].text, "b.ne   0x1000");
    assert_int_equal(instructions.items[0].size, 4);
    assert_int_equal(instructions.items[1].size, 4);
}

/* Each instruction takes one byte from address 0. A block is "SUCCESSORS/DEPTH"; '^' is back. */
static void check_flow(const char *program, const char *expected)
{
    AUTO_FREE char *texts = string_copy(program);
    AUTO_VECTOR instruction_vector instructions = {0};
    for (char *rest = texts, *text; (text = strsep(&rest, ";"));) {
        vector_push(&instructions, (struct instruction){instructions.count, 1, text});
        x86_64_architecture.classify(vector_last(&instructions));
    }
    struct code_range range = {0, (uint32_t)instructions.count};
    CLEANUP(flow_graph_deinit) struct flow_graph graph;
    flow_graph_build(&graph, &instructions, &(range_vector){&range, 1});

    AUTO_BUFFER struct buffer actual = {0};
    for (uint32_t index = 0; index < graph.blocks.count; index++) {
        const struct block *block = &graph.blocks.items[index];
        buffer_append_string(&actual, index ? " " : "");
        for (uint32_t i = 0; i < block->edge_count; i++)
            buffer_printf(&actual, "%s%u%s", i ? "," : "", block->edges[i].to,
                          block->edges[i].back ? "^" : "");
        buffer_printf(&actual, "%s/%u", block->edge_count ? "" : block_exit_name(block->exit),
                      block_loop_depth(&graph, index));
    }
    assert_string_equal(buffer_string(&actual), expected);
}

TEST(finds_nested_loops)
{
    check_flow("xor;inc;dec;jne 0x2;jne 0x1;ret", "1/0 2/1 2^,3/2 1^,4/1 return/0");
}

TEST(a_loop_entered_at_its_test_has_its_back_edge_there)
{
    check_flow("jmp 0x2;inc;cmp;jne 0x1;ret", "2/0 2^/1 1,3/1 return/0");
}

TEST(a_backward_jump_alone_is_no_loop)
{
    check_flow("je 0x2;ret;inc;jmp 0x1", "2,1/0 return/0 1/0");
}

TEST(a_loop_with_two_entries_is_one_loop)
{
    check_flow("je 0x2;inc;dec;jne 0x1;ret", "2,1/0 2/1 1^,3/1 return/0");
}

TEST(indirect_jumps_lead_nowhere_but_loops_behind_them_are_found)
{
    check_flow("jmp *%rax;nop;nop;dec;jne 0x3;jmp 0x0", "unknown/0 padding/0 2^,3/1 0/0");
}

TEST(jumps_out_are_tail_calls_and_a_last_call_does_not_return)
{
    check_flow("je 0x2;jmp 0x100;call 0x200", "2,1/0 tail-call/0 stop/0");
}

TEST(a_long_chain_of_blocks_needs_no_deep_stack)
{
    AUTO_VECTOR instruction_vector instructions = {0};
    const uint32_t count = 300000;
    for (uint32_t i = 0; i < count; i++)
        vector_push(&instructions, (struct instruction){i, 1, "", FLOW_BRANCH, .has_target = true});
    struct code_range range = {0, count};
    CLEANUP(flow_graph_deinit) struct flow_graph graph;
    flow_graph_build(&graph, &instructions, &(range_vector){&range, 1});
    assert_int_equal(graph.loops.count, 1);
    assert_int_equal(block_loop_depth(&graph, count - 1), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classifies_x86_64_in_both_syntaxes),
        cmocka_unit_test(classifies_aarch64),
        cmocka_unit_test(parses_only_lines_that_advance_through_the_code),
        cmocka_unit_test(finds_nested_loops),
        cmocka_unit_test(a_loop_entered_at_its_test_has_its_back_edge_there),
        cmocka_unit_test(a_backward_jump_alone_is_no_loop),
        cmocka_unit_test(a_loop_with_two_entries_is_one_loop),
        cmocka_unit_test(indirect_jumps_lead_nowhere_but_loops_behind_them_are_found),
        cmocka_unit_test(jumps_out_are_tail_calls_and_a_last_call_does_not_return),
        cmocka_unit_test(a_long_chain_of_blocks_needs_no_deep_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
