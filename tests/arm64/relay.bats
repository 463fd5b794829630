#!/usr/bin/env bats
# Before Linux 6.4 aarch64 has no fentry programs, so an attach learns of new code from system calls.

load ../e2e/lib/guest

setup_file() {
    guest_compile split split.c
    guest_compile new_code new_code.c
    guest_job later <<'EOF'
mkfifo go
sh -c 'read _ <go; split 100; for way in map protect memfd segment; do cp "$(which new_code)" $way; ./$way $way 100; done' &
krecord -e cpu-clock -F 500 --scope user --embed names -p $! 2>log &
until grep -q Ctrl-C log; do sleep 0.1; done
ls -l /proc/$!/fd | grep -c perf_event >events
echo >go
wait $!
rm go map protect memfd segment
krecord --check >check
EOF
    guest_boot --slow-icount
}

@test "a program that starts after the attach has whole stacks, with no event on its thread" {
    guest_result later
    grep -E '^tasks by BPF +yes .*every system call' check
    assert_between "$(<events)" 1 4
    assert_between "$(of_function main total_pct --comm split)" 80 100
    assert_between "$(of_function _start total_pct --comm split)" 80 100
}

@test "memory that is made executable in any way is generated code" {
    guest_result later
    local way
    for way in map protect memfd segment; do
        assert_contains "$way $(query '.rows[0].module' hotspots --by module --comm "$way")" "$way [jit"
    done
}
