#!/usr/bin/env bats
# Debian's python3 for aarch64, in the emulated machine.
load ../python
load ../../e2e/lib/guest

add_python_to_guest() {
    local packages
    packages=$("$ROOT/scripts/debian-root" python python3.11-minimal libpython3.11-minimal libc6 libexpat1 zlib1g)
    mkdir -p "$GUEST_ROOT"/{lib,usr/{bin,lib}}
    cp "$packages/usr/bin/python3.11" "$GUEST_ROOT/usr/bin/python3"
    cp -r "$packages/usr/lib/python3.11" "$GUEST_ROOT/usr/lib"
    cp -L "$packages"/lib/aarch64-linux-gnu/{ld-linux-aarch64.so.1,lib{c.so.6,m.so.6,dl.so.2,pthread.so.0,expat.so.1,z.so.1}} "$GUEST_ROOT/lib"
    cp "$SCENES" "$GUEST_ROOT"
}

# scene_job NAME USER SCENE [KRECORD_OPTION...]
scene_job() {
    guest_job "$1" "$2" <<<"krecord -e cpu-clock ${*:4} -- /usr/bin/python3 -S /scenes.py $3 >truth"
}

setup_file() {
    add_python_to_guest
    scene_job exact root 'callers 3' -F 999
    scene_job guessed user 'shares 1.5' -F 299
    scene_job gil root hogged_gil -F 299 --locks
    scene_job files root files -F 99 --io
    guest_job check <<<'krecord --check'
    scene_job heap user heap -F 99 --heap=exact
    GUEST_TIMEOUT=900 guest_boot
}

@test "with BPF, callers are exact" {
    guest_result exact
    assert_true_shares left right
    assert_stacks '<module>;callers;timed;(left|right);spin' "0.9 * $(share_of_stacks ';callers')"
    assert_equal "$(warning python-callers-approximate)" ""
}

@test "without privilege, the running function is found" {
    guest_result guessed
    assert_stacks '(^|;)heavy$' 30
    assert_stacks '(^|;)light$' 8 30
    assert_contains "$(warning python-callers-approximate)" "callers are approximate"
}

@test "the GIL has its waiter and its holder" {
    guest_result gil
    query '.rows[] | select(.lock == "GIL")' locks >gil
    assert_contains "$(jq -r '[.waiters[].function] | join(" ")' gil)" answer
    assert_contains "$(jq -r '[.holders[].stack[]] | join(";")' gil)" "hog;burn"
}

@test "this kernel takes the programs that walk frames at waits and at writes" {
    guest_result check
    grep -E 'waits by BPF +yes' <<<"$output"
    guest_result files
    assert_equal "$(query '.rows[] | select(.function == "save").bytes' io --by site)" 204800
}

@test "the heap's blocks go to their lines" {
    guest_result heap
    assert_equal "$(query '.rows[] | select(.function == "keep").line' heap)" "$(line_marked kept)"
}
