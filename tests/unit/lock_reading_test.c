/* What trace mode reads from names, code, /proc and tracefs, on synthetic input. */
#include "tests/unit/support/unit.h"

#include "common/locks/functions.h"
#include "common/tracing/tracefs.h"
#include "record/locks/functions/exits.h"
#include "record/locks/functions/selection.h"
#include "record/locks/probes/calls.h"
#include "record/locks/trace/condition_layout.h"
#include "record/locks/trace/deadlock.h"
#include "record/locks/trace/procfs.h"
#include "record/locks/trace/rules.h"
#include "record/locks/trace/spin.h"

#include <pthread.h>
#include <sys/syscall.h>

TEST(tracepoint_fields_come_from_the_format)
{
    static const char format[] = "name: sys_exit_futex\nID: 521\nformat:\n"
                                 "\tfield:int common_pid;\toffset:0;\tsize:4;\tsigned:1;\n\n"
                                 "\tfield:char comm[4];\toffset:4;\tsize:3;\tsigned:0;\n"
                                 "\tfield:long ret;\toffset:8;\tsize:8;\tsigned:1;\n\n"
                                 "print fmt: \"%s\", __from_the_future(REC->ret)\n";
    const uint64_t words[] = {7, (uint64_t)-11};
    struct tracepoint point;
    assert_ok(tracepoint_parse(format, &(struct tracepoint_spec){"s", "n", {"ret", "common_pid"}},
                               &point));
    assert_int_equal(point.id, 521);
    assert_int_equal(tracepoint_field(&point, 0, (struct bytes){(const uint8_t *)words, 16}), -11);
    assert_int_equal(tracepoint_field(&point, 1, (struct bytes){(const uint8_t *)words, 16}), 7);
    assert_int_equal(tracepoint_field(&point, 0, (struct bytes){(const uint8_t *)words, 15}), 0);
    assert_error(tracepoint_parse(format, &(struct tracepoint_spec){"s", "n", {"comm"}}, &point),
                 "no number called comm");
}

TEST(patterns_are_split_checked_and_matched)
{
    CLEANUP(selection_deinit) struct selection selection = {0};
    assert_error(selection_add(&selection, "*"), "every function");
    assert_error(selection_add(&selection, "?*"), "every function");
    assert_error(selection_add(&selection, ",a"), "empty name");
    assert_ok(selection_add(&selection, "sem_*wait, db::take(int, char),db::give"));
    assert_int_equal(selection.patterns.count, 3);
    assert_true(selection_matches(&selection, "db::take(int, char)"));
    assert_true(selection_matches(&selection, "db::give(long)"));
    assert_false(selection_matches(&selection, "db::take(long)"));
    const uint64_t standard = selection_claim_standard(&selection);
    assert_true(standard >> CALL_sem_timedwait & 1);
    assert_false(standard >> CALL_sem_post & 1);
    assert_false(selection.patterns.items[1].matched);
}

static struct lock_ref lock_under(const char *function, uint64_t address, uint32_t command,
                                  uint32_t value)
{
    struct call_meaning meaning = meaning_of_library_call(function);
    return lock_of_futex_call(&meaning, futex_call_from(address, command, value, 0), 1, true);
}

static uint32_t words_offset(const char *arch, const char *code, size_t size)
{
    return condition_words_offset_in_code((struct bytes){(const uint8_t *)code, size}, arch);
}

TEST(the_c_library_shows_where_a_condition_keeps_its_words)
{
    assert_int_equal(words_offset("x86_64", "\x0f\x11\x47\x20\x83\x4f\x1c\x02", 8), 32);
    assert_int_equal(words_offset("x86_64", "\x74\x1c\xc7\x47\x24\x01\0\0\0", 9), 40);
    assert_int_equal(words_offset("x86_64", "\x83\x4f\x1c\x02\x83\x4f\x24\x02", 8), 0);
    assert_int_equal(words_offset("aarch64", "\x01\x1c\x00\xb9", 4), 32);
    assert_int_equal(words_offset("aarch64", "\x02\x24\x00\xb9", 4), 40);
    assert_int_equal(words_offset("aarch64", "\x01\x24\x40\xb9", 4), 0); /* a load */
    assert_int_equal(words_offset("x86_64", "\xc7\x47\x04\0\0\0\0\xc7\x47\x2c\0\0\0\0", 14), 4);
    assert_int_equal(words_offset("aarch64", "\x1f\x04\x00\xb9\x1f\x2c\x00\xb9", 8), 4);
}

TEST(the_function_and_the_call_give_the_lock)
{
    const uint64_t signals = 0x1000 + offsetof(pthread_cond_t, __data.__g_signals);
    assert_int_equal(
        lock_under("pthread_cond_wait@@GLIBC_2.3.2", signals + 4, FUTEX_WAIT_BITSET, 2).address,
        0x1000);
    assert_int_equal(lock_under("___pthread_cond_wait", 0x2000, FUTEX_WAIT, 2).kind, LOCK_MUTEX);
    assert_int_equal(lock_under("__pthread_cond_wait", 0x2004, FUTEX_WAIT, 2).kind, LOCK_COND);
    assert_int_equal(
        lock_under("__pthread_rwlock_wrlock_full64", 0x100c, FUTEX_WAIT_BITSET, 3).address, 0x1000);
    assert_int_equal(lock_under("__new_sem_wait_slow64.constprop.0", 8, FUTEX_WAIT_BITSET, 0).kind,
                     LOCK_SEMAPHORE);
    assert_int_equal(lock_under("pthread_join", 8, FUTEX_WAIT_BITSET, 77).address, 0);
    assert_int_equal(lock_under("malloc", 8, FUTEX_WAIT, 2).kind, LOCK_MUTEX);
    assert_int_equal(lock_under("pthread_once", 8, FUTEX_WAIT, 1).kind, LOCK_FUTEX);
}

TEST(names_tell_idling_from_contention)
{
    assert_int_equal(
        meaning_of_program_call("std::sys::sync::mutex::futex::Mutex::lock_contended").kind,
        LOCK_MUTEX);
    assert_int_equal(meaning_of_program_call("std::thread::park").reason, WAIT_COND);
    assert_int_equal(
        meaning_of_program_call(
            "void "
            "std::__atomic_wait_address_bare<std::__atomic_semaphore::_M_acquire()::{lambda()#1}>("
            "int const*, std::__atomic_semaphore::_M_acquire()::{lambda()#1})")
            .kind,
        LOCK_SEMAPHORE);
    assert_int_equal(meaning_of_program_call("ssux_lock_impl<true>::wait(unsigned)").reason,
                     WAIT_LOCK);
    assert_false(meaning_of_program_call("find_block(std::mutex&)").known);
}

TEST(only_a_spin_loop_is_spinning)
{
    /* pthread_spin_lock of glibc 2.36, on both architectures. */
    static const uint8_t x86[] = {0xf0, 0xff, 0x0f, 0x75, 0x0b, 0x31, 0xc0, 0xc3, 0,
                                  0,    0,    0,    0,    0,    0,    0,    0xf3, 0x90,
                                  0x83, 0x3f, 0x00, 0x7f, 0xe9, 0xeb, 0xf7};
    static const uint32_t arm[] = {0x35000120, 0xf9400bf3, 0x52800000, 0xa8c27bfd, 0xd65f03c0,
                                   0xaa1303e2, 0x52800021, 0x9402afc6, 0x34ffff20, 0xb9400260,
                                   0x34ffff60, 0xb9400260, 0x35ffffa0, 0x17fffff8};
    uint8_t code[4 * SPIN_WINDOW_BYTES] = {0};
    memcpy(code + SPIN_WINDOW_BEFORE, x86, sizeof(x86));
    assert_false(spin_loop_x86_64(code + 3).found);
    assert_true(spin_loop_x86_64(code + 18).found);
    memcpy(code + SPIN_WINDOW_BEFORE, arm, sizeof(arm));
    for (size_t word = 0; word < ARRAY_COUNT(arm); word++)
        assert_int_equal(spin_loop_aarch64(code + 4 * word).found, word >= 9 && word <= 12);
    assert_int_equal(spin_loop_aarch64(code + 40).lock_register, 19);
}

TEST(proc_tells_a_futex_wait)
{
    struct blocked_state blocked;
    AUTO_FREE char *text =
        string_format("%d 0x1000 0x80 0x2 0x0 0x0 0x0 0x7ff0 0x4010\n", SYS_futex);
    assert_int_equal(procfs_parse_syscall(text, &blocked), LOOK_BLOCKED);
    assert_true(blocked.in_futex_wait && !blocked.call.timed && blocked.pc == 0x4010);
    assert_int_equal(procfs_parse_syscall("-1 0x7ff0 0x4010\n", &blocked), LOOK_BLOCKED);
    assert_false(blocked.in_futex_wait);
    assert_int_equal(procfs_parse_syscall("-1 0x0 0x0\n", &blocked), LOOK_GONE);
    assert_int_equal(procfs_parse_syscall("running\n", &blocked), LOOK_RUNNING);
}

TEST(an_owner_is_believed_only_in_a_held_lock)
{
    struct lock_ref lock = {0};
    const struct futex_call call = futex_call_from(0x1000, FUTEX_WAIT_PRIVATE, 2, 0);
    const struct owner_window held = {{0, 0, 0, 2, 0, 77, 1}}, released = {{0, 0, 0, 0, 0, 77, 1}};
    assert_int_equal(deadlock_owner(call, &held, &lock), 77);
    assert_int_equal(deadlock_owner(call, &released, &lock), 0);
    assert_int_equal(deadlock_owner(futex_call_from(0x1000, FUTEX_WAIT, 2, 8), &held, &lock), 0);
    const struct owner_window written = {{3, 0, 1, 3, 0, 0, 78}};
    assert_int_equal(
        deadlock_owner(futex_call_from(0x100c, FUTEX_WAIT_BITSET, 3, 0), &written, &lock), 78);
    assert_int_equal(lock.address, 0x1000);
}

static uint64_t read_fixture(void *context, uint64_t address, uint8_t *bytes)
{
    const struct bytes *code = context;
    if (address >= code->size)
        return 0;
    memcpy(bytes, code->data + address, MIN(code->size - address, INSTRUCTION_LIMIT_BYTES));
    return code->size - address;
}

/* A bit for each exit's address; 0 if they cannot be found. */
static uint64_t exits_of(const char *arch, const void *bytes, size_t size)
{
    struct bytes fixture = {bytes, size};
    const struct code_reader code = {instruction_decoder_for(arch), &fixture, read_fixture};
    AUTO_VECTOR u64_vector exits = {0};
    uint64_t mask = 0;
    if (exits_find(&code, 0, &exits))
        VECTOR_EACH (exit, &exits)
            mask |= UINT64_C(1) << *exit;
    return mask;
}

TEST(exits_are_returns_that_control_reaches)
{
    /* mov $0xc3,%eax; je 9; ret; data; ret */
    assert_int_equal(exits_of("x86_64", "\xb8\xc3\0\0\0\x74\x02\xc3\xc3\xc3", 10), 1 << 7 | 1 << 9);
    /* je 3; ret; jmp *%rax */
    assert_int_equal(exits_of("x86_64", "\x74\x01\xc3\xff\xe0", 5), 0);
    /* je 3; ret; jmp to other code */
    assert_int_equal(exits_of("x86_64", "\x74\x01\xc3\xeb\x40", 5), 0);
    /* je 3; ret; a call that does not return */
    assert_int_equal(exits_of("x86_64", "\x74\x01\xc3\xe8\0\0\0\0", 8), 1 << 2);
    /* cbz x0, 8; ret; b 4 */
    assert_int_equal(exits_of("aarch64", (uint32_t[]){0xb4000040, 0xd65f03c0, 0x17ffffff}, 12),
                     1 << 4);
    /* cbz x0, 8; ret; br x17 */
    assert_int_equal(exits_of("aarch64", (uint32_t[]){0xb4000040, 0xd65f03c0, 0xd61f0220}, 12), 0);
}

TEST(a_return_finds_its_call_past_abandoned_ones)
{
    CLEANUP(open_calls_deinit) struct open_calls calls = {0};
    struct open_call call;
    open_calls_enter(&calls, (struct open_call){1, 10, 0x900, 5});
    open_calls_enter(&calls, (struct open_call){1, 11, 0x800, 6});
    open_calls_enter(&calls, (struct open_call){2, 12, 0x900, 7});
    assert_false(open_calls_leave(&calls, 1, 0x700, &call));
    assert_true(open_calls_leave(&calls, 1, 0x900, &call));
    assert_int_equal(call.stack, 10);
    assert_false(open_calls_leave(&calls, 1, 0x800, &call));
    open_calls_enter(&calls, (struct open_call){2, 13, 0x900, 8});
    assert_true(open_calls_leave(&calls, 2, 0x900, &call));
    assert_int_equal(call.start_ns, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tracepoint_fields_come_from_the_format),
        cmocka_unit_test(patterns_are_split_checked_and_matched),
        cmocka_unit_test(the_c_library_shows_where_a_condition_keeps_its_words),
        cmocka_unit_test(the_function_and_the_call_give_the_lock),
        cmocka_unit_test(names_tell_idling_from_contention),
        cmocka_unit_test(only_a_spin_loop_is_spinning),
        cmocka_unit_test(proc_tells_a_futex_wait),
        cmocka_unit_test(an_owner_is_believed_only_in_a_held_lock),
        cmocka_unit_test(exits_are_returns_that_control_reaches),
        cmocka_unit_test(a_return_finds_its_call_past_abandoned_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
