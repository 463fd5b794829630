/* What advice reads from a loop's instructions, and from a synthetic machine's load. */
#include "common/format/system_records.h"
#include "common/format/writer.h"
#include "common/view/measures.h"
#include "report/advice/loop_shape.h"
#include "report/views/advice_rows.h"
#include "report/views/views.h"
#include "tests/unit/support/unit.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static struct loop_shape shape_of(const struct architecture *architecture, const char *listing)
{
    AUTO_FREE char *lines = string_copy(listing);
    AUTO_VECTOR instruction_vector body = {0};
    for (char *rest = lines; rest;) {
        struct instruction *instruction = vector_add(&body);
        instruction->text = strsep(&rest, ";");
        architecture->classify(instruction);
    }
    return loop_shape_of(&body, architecture == &aarch64_architecture);
}

#define X86(listing) shape_of(&x86_64_architecture, listing)
#define ARM(listing) shape_of(&aarch64_architecture, listing)

TEST(waiting_on_one_address_is_polling)
{
    assert_true(X86("mov 0x2e5a(%rip),%eax;test %eax,%eax;je 0x10").polls);
    assert_true(X86("pause;cmp %eax,(%rdi);jne 0x10").polls);
    assert_true(X86("mov %edx,%eax;xchg %eax,(%rdi);test %eax,%eax;jne 0x10").polls);
    assert_true(X86("mov (%rdi),%eax;and $0x1,%eax;cmp %r12,%rax;jne 0x10").polls);
    assert_true(ARM("ldar w0, [x1];cbz w0, 0x10").polls);
    assert_true(ARM("yield;ldr w0, [x19, #8];cmp w0, #0x1;b.ne 0x10").polls);
}

TEST(work_is_not_polling)
{
    assert_false(X86("mov (%rax),%rax;test %rax,%rax;jne 0x10").polls);
    assert_false(X86("mov (%rdx,%r8,4),%r8d;test %r8d,%r8d;jne 0x10").polls);
    assert_false(X86("lock addq $0x1,(%rdi);sub $0x1,%eax;jne 0x10").polls);
    assert_false(X86("mov (%rdi),%eax;call 0x99;test %eax,%eax;je 0x10").polls);
    assert_false(ARM("ldxr x0, [x1];and x0, x0, x3;stxr w2, x0, [x1];cbnz w2, 0x10").polls);
    assert_false(ARM("ldr x0, [x0];cbnz x0, 0x10").polls);
    assert_false(ARM("ldp x1, x0, [x0];cmp x1, x2;b.ne 0x10").polls);
    assert_false(ARM("ldrb w1, [x0], #1;cbnz w1, 0x10").polls);
    assert_false(ARM("ldrb w1, [x0, #1]!;cbnz w1, 0x10").polls);
    assert_false(ARM("ldxr x0, [x1];add x0, x0, #0x1;stxr w2, x0, [x1];cbnz w2, 0x10").polls);
}

TEST(arrays_are_told_from_a_variable_in_memory)
{
    const struct loop_shape scalar =
        X86("movss (%rsi,%rax,4),%xmm0;mulss (%rdx,%rax,4),%xmm0;add $0x1,%rax;jne 0x10");
    assert_true(scalar.walks_memory);
    assert_int_equal(scalar.scalar_arithmetic, 1);
    assert_int_equal(scalar.vector_arithmetic, 0);
    assert_int_equal(ARM("fmul v0.4s, v0.4s, v1.4s;b.ne 0x10").vector_arithmetic, 1);
    assert_int_equal(X86("comisd (%rax),%xmm0;add $0x8,%rax;ja 0x10").scalar_arithmetic, 0);
    assert_false(X86("mulsd 0x8(%rsp),%xmm0;sub $0x1,%eax;jne 0x10").walks_memory);
    assert_false(ARM("ldr d0, [sp, #8];fmul d0, d0, d1;subs w0, w0, #0x1;b.ne 0x10").walks_memory);
}

/* One second, in which the machine waits for its disk 80% of the time, and writes 100 MB. */
static void write_disk_load(int fd, uint64_t cpu_ms, uint64_t own_megabytes)
{
    CLEANUP(writer_destroyp) struct writer *writer = writer_create(fd, "synthetic");
    const uint64_t values[SYSTEM_VALUE_COUNT] = {
        [SYSTEM_IO_PRESSURE_US] = 800000,
        [SYSTEM_DISK_WRITTEN_BYTES] = 100 * MIB,
        [SYSTEM_TARGET_WRITTEN_BYTES] = own_megabytes * MIB,
    };
    writer_add(writer, &header_schema, &(struct header_record){"advice_test", "x86_64"});
    writer_add(writer, &system_layout_schema,
               &(struct system_layout_record){.allowed_cpus = 2, .quota_millicpus = NOT_MEASURED});
    writer_add(writer, &system_sample_schema,
               &(struct system_sample_record){1000000, 1000000, {values, SYSTEM_VALUE_COUNT}});
    writer_add(writer, &status_schema, &(struct status_record){NS_PER_S, cpu_ms * NS_PER_MS});
    writer_add(writer, &end_schema, &(struct end_record){0});
    assert_ok(writer_flush(writer));
}

static bool is_called_io_bound(uint64_t cpu_ms, uint64_t own_megabytes)
{
    const int fd = memfd_create("recording", 0);
    write_disk_load(fd, cpu_ms, own_megabytes);
    AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
    AUTO_VECTOR string_vector paths = {0};
    vector_push(&paths, path);
    const struct profile_options options = {0};
    CLEANUP(profile_destroyp) struct profile *profile = NULL;
    assert_ok(profile_open(&paths, &options, &profile));
    close(fd);
    const struct query_options unfiltered = {0};
    AUTO_QUERY struct query *query = NULL;
    assert_ok(view_query(profile, &unfiltered, &query));
    AUTO_DOCUMENT struct document advice;
    assert_ok(view_build(&advice_view, query, NULL, SIZE_MAX, &advice));
    return advice.rows->row_count &&
           !strcmp(TABLE_AT(advice.rows, advice_row, 0)->rule, "io-bound");
}

TEST(synthetic_disk_stalls_count_only_if_they_are_the_programs)
{
    assert_true(is_called_io_bound(100, 90));
    assert_false(is_called_io_bound(100, 1));
    assert_false(is_called_io_bound(900, 90));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waiting_on_one_address_is_polling),
        cmocka_unit_test(work_is_not_polling),
        cmocka_unit_test(arrays_are_told_from_a_variable_in_memory),
        cmocka_unit_test(synthetic_disk_stalls_count_only_if_they_are_the_programs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
