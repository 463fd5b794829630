# The injected runtime's own system calls, clock and stack on an emulated aarch64 machine.
load ../e2e/lib/guest

setup_file() {
    local case
    guest_compile delicate delicate.c -Wl,-z,now -mbranch-protection=standard
    for case in stack signal-stack little-room; do
        guest_job "$case" user <<<"krecord -F 99 --locks=exact -- delicate $case"
    done
    guest_compile stack_use stack_use.c -Wl,-z,now -mbranch-protection=standard
    guest_job stack-use user <<<'krecord -F 99 --locks=exact --heap=exact --heap-guard=all -- stack_use >used'
    guest_boot --cpu max,pauth-impdef=on
}

# assert_counted JOB THREADS CALLER
assert_counted() {
    local answer
    guest_result "$1"
    answer=$(query ".rows[] | select(.lock == \"the_lock\") |
        \"\(.acquisitions) \(.waiters[0].stack | any(. == \"$3\") and .[0] != \"[truncated]\")\"" locks)
    assert_equal "$answer" "$(($2 + 1)) true"
}

@test "a thread with 1 KiB of stack left can wait, also on a signal stack, and its stack is whole" {
    assert_counted stack 2 wait_on_full_stack
    assert_counted signal-stack 1 wait_in_handler
}

@test "a thread's first call of any kind takes at most 512 bytes of its stack" {
    guest_result stack-use
    assert_equal "$(query '[.rows[].lock] | any(. == "the_lock")' locks)" true
    assert_equal "$(wc -l <used) $(awk '$2 > 512' used)" '9 '
}

@test "slots are mapped one by one under a limit on address space" {
    assert_counted little-room 40 wait_plainly
}

@test "the library needs no name that musl lacks, and calls no string function of the program's" {
    local names
    nm --dynamic --undefined-only "$GUEST_BUILD/libkrecord-locks.so" >imports
    names=$(sed -nE 's/^ +U ([^@]*).*/\1/p' imports | LC_ALL=C sort | xargs)
    assert_equal "$names" "__environ __errno_location abort dl_iterate_phdr dladdr dlerror dlopen dlsym\
 environ free malloc"
}
