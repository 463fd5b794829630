#!/usr/bin/env bats
# The stack at every instruction of each kind of call. KPROF_KEEP=DIR keeps the steps, for replays.
# shellcheck disable=SC2154 # start_java sets pid
load jdk
load steps

setup_file() {
    compile_java Calls.java
}

# step_through FLAG
step_through() {
    need_root # or a kernel without Yama, to trace what is no child
    start_java "${STEPPED_FLAGS[@]}" "$1" Calls
    tid=$(grep -l stepped /proc/"$pid"/task/*/comm | cut -d/ -f5)
    nm -D "$(grep -m1 -o '/.*/libjvm.so' "/proc/$pid/maps")" |
        java_steps "$pid" "$tid" 4000 ${KPROF_KEEP:+"$KPROF_KEEP/$BATS_TEST_NUMBER.steps"} >steps
    assert_true_steps steps
}

@test "between the interpreter and C1" {
    step_through -XX:TieredStopAtLevel=1
}

@test "between the interpreter and C2" {
    step_through -XX:-TieredCompilation
}
