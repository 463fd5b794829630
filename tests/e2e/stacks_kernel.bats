#!/usr/bin/env bats
# Stacks of samples that are taken in the kernel. A tracepoint takes them at known places, so each
# must be right, however long the kernel needs for exec and exit.
load lib/common
load lib/stacks

KERNEL_FRAMES='[^;]*(syscall|svc|sys_)'

setup_file() {
    compile "$BATS_FILE_TMPDIR/frames" frames.c
}

setup() {
    need_kernel_names
    need_tracepoints raw_syscalls/sys_enter sched/sched_process_exec
    cd "$BATS_TEST_TMPDIR" || return
    PATH=$BATS_FILE_TMPDIR:$PATH
}

# assert_clock_calls REGEX KRECORD_ARGUMENT...: whenever the workload asks the kernel for its CPU time,
# the stack starts with that, and ends in the kernel's entry code.
assert_clock_calls() {
    TOUCH_STACK=1 krecord --embed all -e raw_syscalls:sys_enter "${@:2}"
    kreport folded | grep -E 'clock_gettime|vdso' >calls
    ! grep -vE "^$1;(.*;)?$KERNEL_FRAMES" calls >wrong || fail "expected $1, got: $(cut -c-600 wrong)"
}

@test "a sample in the kernel has the callers of a signal handler, and no invented one across its own stack" {
    assert_clock_calls '_start;.*;main;in_handler;.*;handler;hot' frames handler 10
    assert_clock_calls '(\[truncated\];[^;]*;[^;]*|_start;.*;main;in_altstack;raise_on_own_stack;.*);handler;hot' frames altstack 5
}

@test "a sample in the kernel has the callers of a realigned frame, and of a thread" {
    assert_clock_calls '_start;.*;main;(in_realigned;hot|in_assembly|in_plt)' frames plt,realigned,assembly 5
    assert_clock_calls '[^;]*(clone|thread_start)[^;]*;(.*;)?worker;hot' frames thread 10
}

@test "a sample in the kernel has its callers however the program was built" {
    local flags
    for flags in -static '-O0 -no-pie' '-fno-asynchronous-unwind-tables -fno-unwind-tables -gz' -fuse-ld=lld; do
        # shellcheck disable=SC2086 # several flags
        compile other frames.c $flags
        assert_clock_calls '_start;.*;main;in_recursion;ping;pong;ping;hot' ./other recursion 10 2
    done
}

@test "a sample in the kernel is whole, stitched or marked as cut, as its depth demands" {
    assert_clock_calls '_start;.*;main;in_recursion;(ping;pong;){50}ping;hot' frames recursion 10 100
    assert_clock_calls '_start;.*;main;in_descent;descend' frames descent 20 40
    assert_clock_calls '\[truncated\];(p[io]ng;)+hot' frames recursion 10 10000
}

@test "--call-graph fp gives the kernel's frames and the program's, and none the kernel's leaf alone" {
    compile framed frames.c -O0 -fno-omit-frame-pointer
    assert_clock_calls '.*main;in_recursion;ping;pong;ping' --call-graph fp ./framed recursion 10 2
    krecord --embed all -e raw_syscalls:sys_enter --call-graph none ./framed recursion 10 2
    assert_stacks "^${KERNEL_FRAMES}[^;]*\$" 100
}

@test "a sample at the end of exec has no frame of the old program, and one of exit has its callers" {
    krecord --embed all -e sched:sched_process_exec sh -c 'exec frames none 0'
    assert_equal "$(query .recording.samples)" 2
    assert_stacks "^(_start;)?(entry_|el0|do_syscall)[^;]*;.*execve" 100
    krecord --embed all -e raw_syscalls:sys_enter frames none 0
    kreport folded | grep -qE "^_start;.*;exit;(.*;)?$KERNEL_FRAMES"
}

@test "neither a newborn thread nor an exec that has dropped the old memory counts as cut" {
    need_tracepoints raw_syscalls/sys_exit task/task_rename
    TOUCH_STACK=1 krecord --embed all -e raw_syscalls:sys_exit frames thread 1
    # On aarch64 a new thread does not pass this tracepoint.
    [[ $(uname -m) == aarch64 ]] || assert_stacks 'ret_from_fork' 0.001
    assert_stacks '\[truncated\].*ret_from_fork' 0 0
    krecord --embed all -e task:task_rename sh -c 'exec frames none 0'
    assert_stacks execve 100
    assert_whole 100
}
