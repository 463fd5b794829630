#!/usr/bin/env bats
# shellcheck disable=SC2154 # background sets $pid
# Whole stacks from code without frame pointers.
# Short runs sample user code only: the kernel's work in exec and exit can reach 5% of them.
# stacks_kernel.bats has the same cases for samples in the kernel.
load lib/common
load lib/stacks

setup_file() {
    compile "$BATS_FILE_TMPDIR/frames" frames.c
}

setup() {
    need_sampling
    cd "$BATS_TEST_TMPDIR" || return
    PATH=$BATS_FILE_TMPDIR:$PATH
}

@test "stacks reach main from the vdso" {
    krecord -- frames vdso 300
    assert_stacks '_start;.*;main;in_vdso' 95
    assert_between "$(query '.rows[] | select(.module | test("vdso")) | .self_pct' hotspots --by module)" 1 100
}

@test "stacks reach main from a signal handler" {
    krecord --scope user -- frames handler 200
    assert_stacks '_start;.*;main;in_handler;.*;handler;hot' 95
}

@test "a handler on its own stack leads to the interrupted function, and to no invented caller" {
    krecord --scope user --embed names -- frames altstack 150
    assert_stacks '^(\[truncated\];[^;]*;[^;]*|_start;.*;main;in_altstack;raise_on_own_stack;.*);handler;hot' 95
}

@test "a 32-bit program has its names, and the callers that frame pointers give" {
    need_32_bit_x86
    compile narrow bare.c -m32 -nostdlib -static -fno-omit-frame-pointer
    run -0 krecord -- ./narrow
    assert_contains "$output" "is a 32-bit program"
    assert_stacks '^\[truncated\];_start;outer;hot' 80
}

@test "stacks reach main from a PLT entry, whichever linker made it" {
    krecord --scope user -- frames plt 200
    assert_stacks '_start;.*;main;in_plt' 95
    compile lld frames.c -fuse-ld=lld
    krecord --scope user -- ./lld plt 200
    assert_stacks '_start;.*;main;in_plt' 95
}

@test "a realigned frame and an assembly routine without frame information keep their callers" {
    krecord --scope user -- frames realigned,assembly 200
    assert_stacks '_start;.*;main;(in_realigned;hot|in_assembly)' 95
    assert_stacks 'main;in_assembly;bare_loop' 20
}

@test "a thread's stacks reach its own root" {
    krecord --scope user -- frames thread 200
    assert_stacks ';worker;hot' 95
    assert_whole 98
}

@test "static, unoptimised and .debug_frame builds give the same stacks" {
    local flags
    for flags in -static '-O0 -no-pie' '-fno-asynchronous-unwind-tables -fno-unwind-tables -gz'; do
        # shellcheck disable=SC2086 # several flags
        compile other frames.c $flags
        krecord --scope user -- ./other recursion 200 2
        assert_stacks '_start;.*;main;in_recursion;ping;pong;ping;hot' 95
    done
}

@test "code with neither frame information nor frame pointers loses no caller" {
    compile bare frames.c -g0 -fno-asynchronous-unwind-tables -fno-unwind-tables
    krecord --scope user -- ./bare recursion 100 2
    assert_stacks '_start;.*;main;in_recursion;ping;pong;ping;hot' 95
}

@test "a call that never returns, in such code, gives neither a false root nor a skipped caller" {
    local bytes
    for bytes in 64 224; do # on x86-64, the wrong frame ends at a zero, and at main's call
        compile bare no_return.c -g0 -fno-{asynchronous-,}unwind-tables -DLARGE_BYTES=$bytes
        krecord --scope user --embed names -- ./bare
        assert_stacks '^(\[truncated\]|_start;.*;main;middle);small;exit;.*;hot' 80
    done
}

@test "a frame that is read from the code is the one that the compiler describes" {
    local library compared answered different
    for library in $(gcc -print-file-name=libc.so.6) /usr/aarch64-linux-gnu/lib/libc.so.6; do
        [[ -e $library ]] || continue
        read -r compared answered different <<<"$(compare_epilogues "$library" 7)"
        assert_between "$compared" 500 100000
        assert_between "$answered" "$compared * 0.7" "$compared"
        assert_between "$different" 0 "$answered / 100"
    done
}

@test "a wait that began before the attach has its callers, also through frame pointers" {
    need_root
    compile waiter framed_wait.c -fno-omit-frame-pointer
    background ./waiter
    wait_until grep -q 'poll' "/proc/$pid/wchan"
    krecord --locks --scope user -p "$pid" -d 150ms
    if [[ $(uname -m) == aarch64 && $(kreport folded --weight wait) == "[truncated];"* ]]; then
        skip "this C library's epoll_wait keeps its return address in a register"
    fi
    assert_contains "$(kreport folded --weight wait)" ";main;serve;wait_for_events;epoll_"
    kill -0 "$pid" # its wait was not interrupted
}

@test "a program from gold, which puts the frames before their index, has whole stacks" {
    command -v ld.gold >/dev/null || skip "needs ld.gold"
    compile gold frames.c -fuse-ld=gold -s
    krecord --scope user -- ./gold recursion 200 2
    local frame=';gold[+]0x[0-9a-f]+' # mawk has no {6}
    assert_stacks "__libc_start_main.*$frame$frame$frame$frame$frame$frame" 95
    assert_whole 95
}

@test "the dynamic linker's start-up is a root" {
    # On a fast machine each process ends before its first sample is due at the default rate.
    # shellcheck disable=SC2016 # for the inner shell
    krecord --scope user -F 5000 -- sh -c 'for i in $(seq 150); do frames none 0; done'
    assert_between "$(query '.rows[] | select(.module | test("ld-")) | .self_pct' hotspots --by module)" 1 100
    assert_whole 90
}

@test "recursion counts once a sample" {
    krecord --scope user -- frames recursion 200 100
    assert_stacks '_start;.*;main;in_recursion;ping;pong;' 95
    assert_between "$(of_function ping total_pct)" 95 100
    assert_equal "$(kreport folded | grep -m1 ';hot' | tr ';' '\n' | grep -c '^pong$')" 50
}

@test "a stack 10,000 frames deep is cut, and marked so" {
    krecord --scope user -- frames recursion 200 10000
    assert_stacks '\[truncated\];p[io]ng;.*;hot' 90
    assert_between "$(of_function ping total_pct)" 90 100
    assert_between "$(query .recording.stacks_complete_pct)" 0 10
}

@test "stacks deeper than the copy are stitched to the right depth" {
    krecord --scope user -- frames descent 400 100
    assert_stacks '_start;.*;main;in_descent;descend' 95
    assert_between "$(kreport folded | awk -F 'descend' 'NF > most { most = NF } END { print most - 1 }')" 97 100
}

@test "--call-graph fp follows frame pointers, and none stores the leaf alone" {
    compile framed frames.c -O0 -fno-omit-frame-pointer
    krecord --scope user --call-graph fp -- ./framed recursion 200 2
    assert_stacks 'main;in_recursion;ping;pong;ping;hot' 90
    krecord --scope user --call-graph none -- ./framed recursion 200 2
    assert_between "$(of_function hot self_pct)" 80 100
    assert_stacks 'ping' 0 1
}

@test "Debian's python3 gives whole native stacks" {
    krecord --runtimes none -- /usr/bin/python3 -c '
import json, re, time
while time.process_time() < 1:
    re.sub("[0-9]+", "n", json.dumps(sorted(range(3000), key=str)))'
    assert_whole
}

@test "a compiler's short-lived processes give whole stacks" {
    [[ -x $(gcc -print-prog-name=cc1) ]] || skip "needs a compiler that runs on this machine"
    printf 'all: a.o b.o c.o\n%%.o:\n\tgcc -O2 -D_GNU_SOURCE -I%s -c -o $@ %s\n' \
        "$ROOT" "$ROOT/tests/workloads/frames.c" >Makefile
    MAKEFLAGS='' krecord --scope user -- make -rsj2
    assert_whole 98
    assert_between "$(query '.rows[] | select(.module | test("cc1")) | .self_pct' hotspots --by module)" 30 100
}

@test "frame information that names a huge register costs the recorder no memory" {
    [[ -z ${KPROF_SANITIZED:-} ]] || skip "AddressSanitizer has an allocator of its own"
    sed 's|BURN_MS(milliseconds); /. hot line|__asm__(".cfi_undefined 80000000"); &|' \
        "$ROOT/tests/workloads/split.c" >huge.c
    grep -q cfi_undefined huge.c
    gcc -O2 -I"$ROOT" -o huge huge.c
    local program
    compile plain split.c
    for program in huge plain; do
        # shellcheck disable=SC2016 # for the inner shell, whose parent is krecord
        PATH=$PWD:$PATH krecord -o "$program.data" -- \
            sh -c '$0 400; sleep 0.5; awk "/VmHWM/ { print \$2 }" /proc/$PPID/status >$0.kib' "$program"
    done
    assert_between "$(<huge.kib)" 1 "$(<plain.kib) + 100000"
    assert_between "$(of_function hot self_pct -i huge.data)" 50 90
}
