#!/usr/bin/env bats
# Whole stacks on aarch64, on a processor that signs return addresses.
load ../e2e/lib/guest
load ../e2e/lib/stacks

setup_file() {
    guest_compile plain frames.c
    guest_compile signed frames.c -mbranch-protection=standard
    guest_compile framed frames.c -mbranch-protection=standard -O0 -fno-omit-frame-pointer
    guest_compile bare no_return.c -g0 -fno-{asynchronous-,}unwind-tables
    guest_job bare <<<'krecord -e cpu-clock --scope user --embed names -- bare'
    # By the clock, because the emulated PMU gets throttled, and then misses whole phases.
    guest_job plain <<<'krecord -e cpu-clock -F 499 -- plain vdso,plt,handler,realigned,assembly,recursion,thread 200 2'
    guest_job signed user <<<'krecord -e cpu-clock -F 499 -- signed vdso,plt,handler,realigned,assembly,recursion,thread 200 2'
    guest_job framed <<<'krecord -e cpu-clock -F 499 --call-graph fp -- framed recursion 400 2'
    guest_job lazy <<<'LD_BIND_NOT=1 krecord -e cpu-clock -F 499 --scope user -- plain plt 400 2'
    guest_boot --cpu max,pauth-impdef=on
}

assert_every_kind() {
    assert_whole 98
    assert_stacks '_start;.*;main;in_vdso;.*clock_gettime' 4
    assert_stacks '_start;.*;main;in_plt;pthread_getspecific' 2
    assert_stacks '_start;.*;main;in_handler;.*;handler;hot' 4
    assert_stacks '_start;.*;main;in_realigned;hot' 4
    assert_stacks '_start;.*;main;in_assembly;bare_loop' 4
    assert_stacks '_start;.*;main;in_recursion;ping;pong;ping;hot' 4
    assert_stacks ';worker;hot' 4
    assert_stacks 'main;(pthread_getspecific|clock_gettime|bare_loop|hot)' 0 0
}

@test "stacks are whole from the vdso, the PLT, signal handlers, assembly and threads" {
    guest_result plain
    assert_every_kind
}

@test "so they are with -mbranch-protection=standard" {
    guest_result signed
    assert_every_kind
}

@test "frame-pointer chains lose their signatures too" {
    guest_result framed
    assert_stacks 'main;in_recursion;ping;pong;ping;hot' 70
}

@test "code without frame information or pointers does not borrow a distant caller's frame" {
    guest_result bare
    assert_stacks '^(\[truncated\]|_start;.*;main;middle);small;exit;.*;hot' 5
    assert_stacks '__libc_start[^;]*;small' 0 0
}

@test "stacks are whole from the dynamic linker, while it binds a call" {
    guest_result lazy
    assert_stacks '_start;.*;main;in_plt;.*(ld-linux|_dl_)' 50
    assert_stacks 'in_plt;in_plt' 0 0
    assert_whole 90
}
