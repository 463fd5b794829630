/* Which access a sample is charged to, its address and its stride. "@" marks the instruction. */
#include "common/operands/culprit.h"
#include "common/operands/stride.h"
#include "common/operations/data_source.h"
#include "tests/unit/support/unit.h"

#include <linux/perf_event.h>

#define R(number) \
    (UINT64_C(0x500000000) + UINT64_C(0x1000) * ((number) + 1)) /* by DWARF's numbers */
#define PC UINT64_C(0x400000)
#define LOADS ACCESS_LOADS
#define STORES ACCESS_STORES
#define UNKNOWN INT64_MIN

struct sample_case {
    const char *code;
    uint32_t offset, access, size_bytes;
    uint64_t address;
    enum access_gap gap;
};

struct stride_case {
    const char *code;
    uint32_t offset;
    int64_t stride_bytes;
    bool is_filled; /* only asked of long ones */
};

/* clang-format off */
static const struct sample_case x86_64_samples[] = {
    /* mov 8(%rdi,%rsi,4),%eax; @nop */
    {"8b44b70890", 4, LOADS, 4, R(5) + 4 * R(4) + 8},
    /* mov %al,-1(%r12); @nop */
    {"41884424ff90", 5, STORES, 1, R(12) - 1},
    /* lock addq $1,(%rdi); @nop */
    {"f04883070190", 5, LOADS | STORES | ACCESS_IS_ATOMIC, 8, R(5)},
    /* mov 0x100(%rip),%rax; @add $1,%rax; mov %rax,0xf5(%rip) */
    {"488b05000100004883c001488905f5000000", 7, LOADS | ACCESS_IS_STORED_BACK, 8, PC + 0x100},
    /* vaddps 128(%rbx),%zmm1,%zmm2; @nop */
    {"62f1744858530290", 7, LOADS, 64, R(3) + 128},
    /* push %rbp; @nop */
    {"5590", 1, STORES, 8, R(7)},
    /* pop %rbp; @nop */
    {"5d90", 1, LOADS, 8, R(7) - 8},
    /* nop; @rep movsb */
    {"90f3a4", 1, LOADS, 1, R(4)},
    /* lea 8(%rdi),%rax; @mov (%rax),%rbx */
    {"488d4708488b18", 4, 0},
    /* nopl 8(%rax); @nop */
    {"0f1f400890", 4, 0},
    /* mov (%rax),%rax; @nop */
    {"488b0090", 3, LOADS, 8, 0, GAP_OVERWRITTEN},
    /* movzbl (%rdi,%rcx),%ecx; @nop */
    {"0fb60c0f90", 4, LOADS, 1, 0, GAP_OVERWRITTEN},
    /* mov %fs:16,%rax; @nop */
    {"64488b04251000000090", 9, LOADS, 8, 0, GAP_HIDDEN_BASE},
    /* mov (%rdi),%eax; 1: @dec %eax; jne 1b */
    {"8b07ffc875fc", 2, 0, 0, 0, GAP_JUMPED_TO},
};

static const struct sample_case aarch64_samples[] = {
    /* @ldr x0,[x1,#24] */
    {"200c40f9", 0, LOADS, 8, R(1) + 24},
    /* @ldr x0,[x0] */
    {"000040f9", 0, LOADS, 8, R(0)},
    /* @str w3,[x1,x2,lsl #2] */
    {"237822b8", 0, STORES, 4, R(1) + 4 * R(2)},
    /* @ldrb w3,[x1,w2,uxtw] */
    {"23486238", 0, LOADS, 1, R(1) + (uint32_t)R(2)},
    /* @stp x29,x30,[sp,#-32]! */
    {"fd7bbea9", 0, STORES, 16, R(31) - 32},
    /* ldr q0,[x1],#16; @nop */
    {"2004c13c1f2003d5", 4, LOADS, 16, R(1) - 16},
    /* ld1 {v0.2d,v1.2d},[x1],x2; @nop */
    {"20acc24c1f2003d5", 4, LOADS, 32, R(1) - R(2)},
    /* ldadd x1,x2,[x3]; @ldr x0,[x4] */
    {"620021f8800040f9", 4, LOADS | STORES | ACCESS_IS_ATOMIC, 8, R(3)},
    /* @ldaxr w1,[x3] */
    {"61fc5f88", 0, LOADS | STORES | ACCESS_IS_ATOMIC, 4, R(3)},
    /* @ldr x0,[x1,#8]; add x0,x0,#1; str x0,[x1,#8] */
    {"200440f900040091200400f9", 0, LOADS | ACCESS_IS_STORED_BACK, 8, R(1) + 8},
    /* @ld1d z0.d,p0/z,[x1,x2,lsl #3] */
    {"2040e2a5", 0, LOADS, 16, R(1) + 8 * R(2)},
    /* @ld1d z0.d,p0/z,[x1,z2.d] */
    {"20c0c2c5", 0, LOADS, 16, 0, GAP_HIDDEN_BASE},
    /* @prfm pldl1keep,[x1] */
    {"200080f9", 0, 0},
    /* ldr x0,[x0]; @nop */
    {"000040f91f2003d5", 4, LOADS, 8, 0, GAP_OVERWRITTEN},
};

static const struct stride_case x86_64_strides[] = {
    /* 1: @addsd (%rax),%xmm0; add $0x8000,%rax; cmp %rdx,%rax; jne 1b */
    {"f20f58004805008000004839d075f1", 0, 0x8000},
    /* 1: @mov (%rdi,%rcx,8),%eax; dec %rcx; jne 1b */
    {"8b04cf48ffc975f8", 0, -8},
    /* 1: @addsd (%rdi,%rax,8),%xmm0; add %rsi,%rax; cmp %rdx,%rax; jl 1b */
    {"f20f5804c74801f04839d07cf3", 0, 8 * (int32_t)R(4)},
    /* 1: @addsd (%rax),%xmm0; addsd 512(%rax),%xmm0; add $1024,%rax; jne 1b */
    {"f20f5800f20f58800002000048050004000075ec", 0, 512},
    /* 1: @add (%rax),%ebx; add 72(%rax),%ebx; add 200(%rax),%ebx; add $256,%rax; jne 1b */
    {"03180358480398c800000048050001000075ed", 0, 256, true},
    /* 1: @incq (%rdi); dec %ecx; jne 1b */
    {"48ff07ffc975f9", 0, 0},
    /* 1: @mov (%rax),%rax; test %rax,%rax; jne 1b */
    {"488b004885c075f8", 0, UNKNOWN},
    /* 1: @add (%rax),%ebx; js 2f; add $8,%rax; 2: dec %ecx; jne 1b */
    {"031878044883c008ffc975f4", 0, UNKNOWN},
    /* 1: @add (%rax),%ebx; add %rcx,%rax; inc %rcx; jne 1b */
    {"03184801c848ffc175f6", 0, UNKNOWN},
    /* 1: @add (%rsi),%ebx; call *%r12; add $8,%rsi; jne 1b */
    {"031e41ffd44883c60875f5", 0, UNKNOWN},
    /* @add (%rax),%ebx; add $8,%rax; ret */
    {"03184883c008c3", 0, UNKNOWN},
};

static const struct stride_case aarch64_strides[] = {
    /* 1: @ldr d1,[x0]; add x0,x0,#8,lsl #12; cmp x0,x1; b.ne 1b */
    {"010040fd002040911f0001eba1ffff54", 0, 0x8000},
    /* 1: @ldr d1,[x0],#8; cmp x0,x1; b.ne 1b */
    {"018440fc1f0001ebc1ffff54", 0, 8},
    /* 1: @ldr d1,[x0,x2,lsl #3]; add x2,x2,x3; cmp x2,x1; b.lt 1b */
    {"017862fc4200038b5f0001ebabffff54", 0, 8 * (int32_t)R(3)},
    /* 1: sbfiz x3,x2,#12,#32; @ldr d1,[x0,x3]; add w2,w2,#1; cbnz w2,1b */
    {"437c7493016863fc42040011a2ffff35", 4, 4096},
    /* 1: @ldr x0,[x0]; cbnz x0,1b */
    {"000040f9e0ffffb5", 0, UNKNOWN},
};
/* clang-format on */

static void assemble(struct routine *routine, const struct arch *arch, const char *hex)
{
    uint8_t code[64];
    const size_t size = strlen(hex) / 2;
    for (size_t i = 0; i < size; i++)
        code[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
    routine_init(routine, arch, (struct bytes){code, size});
    assert_int_equal(routine->size, size);
}

static struct registers sampled_registers(void)
{
    struct registers registers = {0};
    for (size_t i = 0; i < REGISTER_LIMIT; i++)
        registers.values[i] = R(i);
    return registers;
}

static uint64_t address_of(const struct culprit *culprit)
{
    const struct registers registers = sampled_registers();
    if (culprit->gap || !culprit->access)
        return 0;
    return sum_evaluate(&culprit->address, &registers) + (culprit->is_relative ? PC : 0);
}

static void check_samples(const struct arch *arch, const struct sample_case *cases, size_t count)
{
    for (const struct sample_case *each = cases; each < cases + count; each++) {
        CLEANUP(routine_deinit) struct routine routine;
        assemble(&routine, arch, each->code);
        const struct culprit found = culprit_find(&routine, each->offset);
        if (found.access != each->access || found.access_bytes != each->size_bytes ||
            found.gap != each->gap || address_of(&found) != each->address)
            fail_msg("%s: access %u of %u bytes at %jx, gap %u", each->code, found.access,
                     found.access_bytes, (uintmax_t)address_of(&found), found.gap);
    }
}

static void samples_are_charged_to_the_access_that_held_them_up(UNUSED void **state)
{
    check_samples(&arch_x86_64, x86_64_samples, ARRAY_COUNT(x86_64_samples));
    check_samples(&arch_aarch64, aarch64_samples, ARRAY_COUNT(aarch64_samples));
}

static void a_precise_sample_names_its_own_instruction(UNUSED void **state)
{
    CLEANUP(routine_deinit) struct routine routine;
    assemble(&routine, &arch_x86_64,
             "488b0500010000"
             "488b00"); /* mov 0x100(%rip),%rax; mov (%rax),%rax */
    const struct culprit first = culprit_at_end_of(&routine, 0);
    assert_int_equal(address_of(&first), PC + 7 + 0x100);
    assert_int_equal(culprit_at_end_of(&routine, 7).gap, GAP_OVERWRITTEN);
}

static void check_strides(const struct arch *arch, const struct stride_case *cases, size_t count)
{
    const struct registers registers = sampled_registers();
    for (const struct stride_case *each = cases; each < cases + count; each++) {
        CLEANUP(routine_deinit) struct routine routine;
        assemble(&routine, arch, each->code);
        const struct stride found = stride_find(&routine, each->offset);
        const int64_t bytes = found.is_known ? stride_bytes(&found, &registers) : UNKNOWN;
        if (bytes != each->stride_bytes || (bytes >= 256 && found.is_filled != each->is_filled))
            fail_msg("%s: stride %jd, filled %d", each->code, (intmax_t)bytes, found.is_filled);
    }
}

static void strides_come_from_one_round_of_the_loop(UNUSED void **state)
{
    check_strides(&arch_x86_64, x86_64_strides, ARRAY_COUNT(x86_64_strides));
    check_strides(&arch_aarch64, aarch64_strides, ARRAY_COUNT(aarch64_strides));
}

static void the_kernels_data_sources_are_understood(UNUSED void **state)
{
#define SOURCE(field, name) ((uint64_t)PERF_MEM_##field##_##name << PERF_MEM_##field##_SHIFT)
    static const struct {
        uint64_t word;
        uint32_t flags;
        enum access_level level;
    } cases[] = {
        {SOURCE(OP, NA) | SOURCE(LVL, NA)},
        {SOURCE(OP, LOAD) | SOURCE(LVL, NA), LOADS},
        {SOURCE(OP, LOAD) | SOURCE(LVL, HIT) | SOURCE(LVL, L2), LOADS, ACCESS_LEVEL_2},
        {SOURCE(OP, STORE) | SOURCE(LVL, MISS) | SOURCE(LVL, L1), STORES, ACCESS_LEVEL_BEYOND_1},
        {SOURCE(OP, LOAD) | SOURCE(LVL, HIT) | SOURCE(LVL, L3) | SOURCE(SNOOP, HITM) |
             SOURCE(LOCK, LOCKED),
         LOADS | ACCESS_FOUND_MODIFIED | ACCESS_IS_ATOMIC, ACCESS_LEVEL_OTHER_CORE},
        {SOURCE(OP, LOAD) | SOURCE(LVL, HIT) | SOURCE(LVL, REM_RAM1) | SOURCE(TLB, WK),
         LOADS | ACCESS_IS_REMOTE | ACCESS_WALKED_TABLES, ACCESS_LEVEL_MEMORY},
        {SOURCE(OP, LOAD) | SOURCE(LVLNUM, RAM) | SOURCE(REMOTE, REMOTE), LOADS | ACCESS_IS_REMOTE,
         ACCESS_LEVEL_MEMORY},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        const struct access_row row = access_of_data_source(cases[i].word);
        assert_int_equal(row.flags, cases[i].flags);
        assert_int_equal(row.level, cases[i].level);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_are_charged_to_the_access_that_held_them_up),
        cmocka_unit_test(a_precise_sample_names_its_own_instruction),
        cmocka_unit_test(strides_come_from_one_round_of_the_loop),
        cmocka_unit_test(the_kernels_data_sources_are_understood),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
