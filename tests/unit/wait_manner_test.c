/* What is read from system calls, kernel frames and bare code, on synthetic input. */
#include "tests/unit/support/unit.h"

#include "common/unwind/epilogue.h"
#include "record/locks/trace/syscalls.h"
#include "record/locks/trace/wakers.h"

#include <fcntl.h>
#include <sys/syscall.h>

#define READ(...)                                          \
    kernel_reading_of_names((const char *[]){__VA_ARGS__}, \
                            ARRAY_COUNT(((const char *[]){__VA_ARGS__})))

TEST(kernel_frames_tell_the_way_in)
{
    struct kernel_reading reading =
        READ("perf_trace_sched_switch", "__schedule", "pipe_read", "vfs_read", "ksys_read",
             "do_syscall_64", "entry_SYSCALL_64_after_hwframe");
    assert_int_equal(reading.tracer_frames, 1);
    assert_string_equal(reading.syscall, "read");

    reading = READ("__schedule", "io_schedule", "do_fsync", "__arm64_sys_fsync", "invoke_syscall",
                   "el0_svc_common.constprop.0", "do_el0_svc", "el0_svc", "el0t_64_sync_handler",
                   "el0t_64_sync");
    assert_string_equal(reading.syscall, "fsync");
    assert_true(reading.awaits_disk);

    reading = READ("__schedule", "handle_mm_fault", "exc_page_fault", "asm_exc_page_fault");
    assert_int_equal(reading.entry, ENTRY_PAGE_FAULT);
    assert_null(reading.syscall);

    reading = READ("__schedule", "asm_exc_page_fault", "__x64_sys_write", "x64_sys_call",
                   "do_syscall_64");
    assert_int_equal(reading.entry, ENTRY_SYSCALL);
    assert_string_equal(reading.syscall, "write");

    assert_null(READ("__schedule", "exit_to_user_mode_loop", "do_syscall_64").syscall);
    assert_int_equal(READ("", "").entry, ENTRY_UNKNOWN);
}

TEST(an_interrupt_is_not_the_thread_that_it_interrupts)
{
    const uint32_t hard = 0x08, soft = 0x10;
    const struct kernel_reading sent = READ("tcp_v4_rcv", "process_backlog", "net_rx_action",
                                            "do_softirq", "__local_bh_enable_ip", "tcp_sendmsg");
    const struct {
        struct waking_sample sample;
        enum waker_kind kind;
    } cases[] = {
        {{0, true}, WAKER_THREAD},
        {{0, false}, WAKER_PROCESS},
        {{hard, true}, WAKER_KERNEL},
        {{hard, true, READ("try_to_wake_up", "hrtimer_wakeup", "hrtimer_interrupt")}, WAKER_TIMER},
        {{soft, true, READ("folio_end_writeback", "blk_update_request")}, WAKER_DISK},
        {{0, false, READ("ext4_end_io"), true}, WAKER_DISK},
        {{soft, true, sent}, WAKER_THREAD},
        {{soft, false, sent}, WAKER_NETWORK},
        {{soft, true,
          READ("process_backlog", "net_rx_action", "irq_exit_rcu", "__local_bh_enable_ip")},
         WAKER_NETWORK},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        assert_int_equal(waker_kind_of(&cases[i].sample), cases[i].kind);
}

#define STACK_POINTER 0x7000

/* The stack holds a duration of 2 seconds and 5 parts, after one word. */
static struct wait_site describe(const char *name, size_t index, uint64_t value)
{
    static const uint64_t stack[] = {0, 2, 5};
    uint64_t arguments[SYSCALL_ARGUMENT_COUNT] = {0};
    arguments[index] = value;
    struct wait_site site = {0};
    syscall_describe(
        &(struct syscall_state){
            name, arguments, STACK_POINTER, {(const uint8_t *)stack, sizeof(stack)}},
        1, &site);
    return site;
}

TEST(arguments_tell_timeouts_and_locks)
{
    assert_int_equal(describe("epoll_wait", 3, UINT32_MAX).manner.timeout, TIMEOUT_NONE);
    assert_int_equal(describe("epoll_wait", 3, 7).timeout_ns, 7 * NS_PER_MS);
    assert_int_equal(describe("ppoll", 2, STACK_POINTER + 8).timeout_ns, 2 * NS_PER_S + 5);
    assert_int_equal(describe("select", 4, STACK_POINTER + 8).timeout_ns,
                     2 * NS_PER_S + 5 * NS_PER_US);
    for (uint64_t outside = STACK_POINTER - 8; outside < STACK_POINTER + 64; outside += 24) {
        assert_int_equal(describe("ppoll", 2, outside).manner.timeout, TIMEOUT_SET);
        assert_int_equal(describe("ppoll", 2, outside).timeout_ns, 0);
    }
    assert_int_equal(describe("recvfrom", 0, 0).manner.timeout, TIMEOUT_UNKNOWN);
    assert_int_equal(describe("recvfrom", 0, 0).reason, WAIT_IO);
    assert_int_equal(describe("fcntl", 1, F_SETLKW).reason, WAIT_LOCK);
    assert_int_equal(describe("fcntl", 1, F_GETFL).reason, WAIT_OTHER);

    assert_string_equal(syscall_name(SYS_fsync), "fsync");
    assert_string_equal(syscall_name(1000), "syscall_1000");
    assert_null(syscall_name(-1));
}

/* The size of the frame at a call that this code follows; 0 for a root, -1 for no rule. */
#define FRAME_AFTER(call, code) \
    frame_after("\x90\x90\x90\x90\x90\x90" call code, sizeof(call code) + 5, sizeof(call) + 4)
#define CALL "\xe8\x00\x00\x00\x00"

static int32_t frame_after(const char *code, size_t size, size_t position)
{
    CLEANUP(interner_deinit) struct interner store = {0};
    const struct unwind_rule *rule =
        epilogue_rule(&arch_x86_64, (struct bytes){(const uint8_t *)code, size}, position, &store);
    return rule ? rule->base_offset : -1;
}

TEST(an_epilogue_tells_the_size_of_its_frame)
{
    assert_int_equal(FRAME_AFTER(CALL, "\x48\x83\xc4\x18\x5b\x41\x5c\xc3"), 48); /* add; pop; pop */
    assert_int_equal(FRAME_AFTER(CALL, "\x74\x02\x0f\x0b\x5b\xeb\x01\xcc\xc3"), 16); /* je; jmp */
    assert_int_equal(FRAME_AFTER(CALL, "\x50\x50" CALL "\x58\x58\x5b\xc3"), 16);
    assert_int_equal(FRAME_AFTER(CALL, "\xc9\xc3"), -1);             /* leave */
    assert_int_equal(FRAME_AFTER(CALL, "\x48\x89\xec\x5d\xc3"), -1); /* mov %rbp, %rsp */
    assert_int_equal(FRAME_AFTER(CALL, "\x53" CALL "\x5b\xc3"), -1); /* the next function */
    assert_int_equal(FRAME_AFTER(CALL, "\xeb\xfe"), -1);
    assert_int_equal(FRAME_AFTER("\xff\xd0", "\x48\x89\xc7" CALL "\x53\x5b\xc3"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernel_frames_tell_the_way_in),
        cmocka_unit_test(an_interrupt_is_not_the_thread_that_it_interrupts),
        cmocka_unit_test(arguments_tell_timeouts_and_locks),
        cmocka_unit_test(an_epilogue_tells_the_size_of_its_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
