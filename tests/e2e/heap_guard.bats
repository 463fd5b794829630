# --heap-guard: what it catches and where, and that the program goes on as it would have.
# shellcheck disable=SC2154
load lib/common

SOURCE=$ROOT/tests/workloads/memory_errors.c

setup_file() {
    export PROGRAM=$BATS_FILE_TMPDIR/memory_errors
    compile "$PROGRAM" memory_errors.c
}

setup() {
    need_sampling
    cd "$BATS_TEST_TMPDIR" || return
}

guard() {
    timeout 60 krecord -q --heap-guard=all "$@"
}

# assert_errors FIELDS ROW...: in any order. `case` is the function that main() called.
assert_errors() {
    local rows
    rows=$(query ".rows[] | .case = (.access_stack // .alloc_stack | .[(index(\"main\") // -2) + 1]) |
        [$1] | map(tostring) | join(\" \")" memory-errors)
    assert_equal "$(sort <<<"$rows")" "$(printf '%s\n' "${@:2}" | sort)"
}

line_of() {
    grep -n "line: $1 " "$SOURCE" | cut -d: -f1
}

@test "each kind of error has its size, its offset, and the lines of its access, allocation and free" {
    local read write allocation free
    read=$(line_of read) write=$(line_of write) allocation=$(line_of allocation) free=$(line_of free)
    run -0 guard -- "$PROGRAM" overflow overread late_read double_free inner_free off_by_one
    assert_equal "$output" $'b\na'
    assert_errors '.case, .kind, .operation, .size_bytes, .offset_bytes, .line, .alloc_line, .free_line' \
        "overflow overflow write 32 32 $write $allocation null" \
        "overread overflow read 8192 8195 $read $allocation null" \
        "late_read use-after-free read 64 40 $read $allocation $free" \
        "double_free double-free free 24 0 $free $allocation $free" \
        "inner_free invalid-free free 80 16 $free $allocation null" \
        "off_by_one overflow write 13 13 $allocation $allocation $free"
    assert_equal "$(query '.rows[] | select(.kind == "use-after-free") | [.access_stack, .alloc_stack, .free_stack] |
        map(.[0] + ">" + (.[-3:] | join(">"))) | join(" ")' memory-errors)" \
        '_start>main>late_read>load _start>main>late_read>obtain _start>main>late_read>release'
}

@test "a write that stops short of a guard is found later, and the option that it names catches it" {
    guard -- "$PROGRAM" never_freed underflow
    assert_errors '.kind, .offset_bytes, .caught_at, .access_stack, (.remark | sub(".*="; ""))' \
        'overflow 6 exit null unaligned.' 'underflow -9 exit null start.'
    guard --heap-guard-side=unaligned -- "$PROGRAM" never_freed
    assert_errors '.kind, .offset_bytes, .function' 'overflow 6 store'
    guard --heap-guard-side=start -- "$PROGRAM" underflow
    assert_errors '.kind, .offset_bytes, .function' 'underflow -9 store'
}

@test "the program goes on as it would have: in threads, handlers, children and system calls" {
    local cases=(after_realloc system_calls in_thread in_handler in_child own_handler)
    run -0 guard -- "$PROGRAM" "${cases[@]}" long_overflow
    assert_equal "$output" "$("$PROGRAM" "${cases[@]}")"
    assert_errors '.function, .kind, .caught_at, .count' 'store use-after-free access 1' \
        'system_calls '{overflow,use-after-free,use-after-free}' system-call 1' 'store overflow access 3' \
        'load use-after-free access 3'
}

@test "a program that crashes still does, and a bad free is reported before the allocator ends it" {
    ulimit -c 0
    # shellcheck disable=SC2016
    local script='for case in crash killed stack_free global_free; do "$0" $case; echo $?; done 2>/dev/null'
    run -0 guard -- sh -c "$script" "$PROGRAM"
    assert_equal "$output" "$(sh -c "$script" "$PROGRAM")"
    assert_errors '.kind, .size_bytes, .count' 'invalid-free null 2'
}

@test "sampling guards few blocks, and finds an error that many have" {
    run -0 krecord --heap-guard -- "$PROGRAM" often
    assert_contains "$output" 'See: kreport memory-errors'
    assert_between "$(query '.guarded' memory-errors)" 10 20000
    assert_between "$(query '.allocations' memory-errors)" 700000 1000010
    assert_equal "$(query '[.rows[].kind] | unique | join(" ")' memory-errors)" overflow
    assert_between "$(query '.guarded - ([.rows[].count] | add)' memory-errors)" 0 9 # the loader's
}

@test "the summary, the advice and the filters have them" {
    local golden=(-i "$ROOT/tests/golden/1.1.0/x86_64-guards.data")
    assert_contains "$(kreport "${golden[@]}")" 'memory-errors  5 memory errors'
    assert_equal "$(query '.rows[0] | "\(.rule) \(.severity) \(.function) \(.view)"' advice "${golden[@]}")" \
        'memory-error critical store memory-errors'
    assert_equal "$(query '.rows[].kind' memory-errors --focus late_read "${golden[@]}")" use-after-free
}
