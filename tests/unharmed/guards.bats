# --heap-guard against valgrind, other allocators, and the limits that programs set themselves.
# shellcheck disable=SC2016
load ../e2e/lib/unharmed

setup_file() {
    export PROGRAM=$BATS_FILE_TMPDIR/errors
    compile "$PROGRAM" memory_errors.c
}

guard() {
    timeout 60 krecord -q --heap-guard=all "$@"
}

@test "valgrind reports every error that we do, on the same lines" {
    need_program valgrind
    local cases=(overflow overread off_by_one never_freed underflow late_read after_realloc double_free
        inner_free system_calls in_thread in_handler correct) pattern count=0
    valgrind -q --vex-guest-chase=no --log-file=log "$PROGRAM" "${cases[@]}" stack_free >/dev/null
    sed -E 's/^==[0-9]+== *//' log | awk -v RS= '{ gsub("\n", " "); print }' >errors.txt
    guard -- sh -c '"$@"; "$1" stack_free; :' sh "$PROGRAM" "${cases[@]}" >/dev/null
    query '.rows[] |
        (if .operation == "free" then "Invalid free" elif .caught_at == "system-call" then "Syscall param"
         else "Invalid \(.operation)" end) +
        (if .access_stack then ".*memory_errors.c:\(.line)\\)" else "" end) +
        ({"use-after-free": "\(.offset_bytes) bytes inside", "double-free": "0 bytes inside",
          "invalid-free": "\(.offset_bytes) bytes inside", underflow: "\(0 - (.offset_bytes // 0)) bytes before",
          overflow: "\((.offset_bytes // 0) - (.size_bytes // 0)) bytes after"}[.kind] as $place |
         if .size_bytes then ".* is \($place) a block of size \(.size_bytes) .*memory_errors.c:\(.alloc_line)\\)"
         else ".* stack" end)' memory-errors >patterns
    while read -r pattern; do
        tr -d , <errors.txt | grep -qE "$pattern" || fail "valgrind has no '$pattern' in: $(cat errors.txt)"
        count=$((count + 1))
    done <patterns
    assert_equal $count 13
}

@test "new and delete are guarded over glibc, jemalloc and tcmalloc" {
    local library
    g++ -O1 -g -o objects "$BATS_TEST_DIRNAME/objects.cc"
    for library in libc.so.6 libjemalloc.so.2 libtcmalloc_minimal.so.4; do
        [[ -z $(LD_PRELOAD=$library env true 2>&1) ]] || skip "needs $library"
        run -0 guard -- env "LD_PRELOAD=$KPROF_BUILD/libkrecord-heap.so:$library" ./objects
        assert_equal "$output" '7 1'
        assert_equal "$(query '[.rows[] | "\(.kind) \(.size_bytes) \(.function)"] | sort | join(", ")' memory-errors)" \
            'overflow 64 main, use-after-free 128 main'
    done
}

@test "guards stand aside for a program that goes behind free()" {
    gcc -o sized -x c - -x none -l:libjemalloc.so.2 <<<'void *malloc(unsigned long), sdallocx(void *, unsigned long, int);
        int main(void) { sdallocx(malloc(8), 8, 0); }' || skip "needs libjemalloc.so.2"
    run -0 guard -- ./sized
    assert_contains "$output" 'nothing was guarded in 1 process handing blocks to jemalloc'
}

@test "small stacks, mlockall() and limits on address space do no harm" {
    local mode case
    [[ $(ulimit -Hl) == unlimited ]] || (($(ulimit -Hl) >= 8192)) || skip "needs 8 MiB of lockable memory"
    enter_user_directory
    compile delicate delicate.c -Wl,-z,now
    for mode in sample all; do
        for case in stack signal-stack mlock little-room no-room; do
            as_user krecord -q --heap-guard=$mode -- prlimit --memlock=$((8 << 20)) ./delicate $case
        done
    done
}

@test "a correct program gets no error, and --heap finds the same with guards as without" {
    local totals='[.rows[] | select(.function == "churn" or .function == "obtain") | .alloc_count, .alloc_bytes] | sort | join(" ")'
    local leaks='[.rows[] | "\(.function) \(.bytes)"] | sort | join(" ")' alone
    krecord -q --heap=exact -- "$PROGRAM" correct
    run -3 kreport memory-errors
    assert_contains "$output" --heap-guard
    guard --heap=exact -o both.data -- "$PROGRAM" correct
    run -0 kreport memory-errors -i both.data
    assert_contains "$output" 'No memory errors, with'
    assert_contains "$output" -fsanitize=address
    assert_between "$(query .guarded memory-errors -i both.data)" 7000 9100
    alone="$(query "$totals" heap) / $(query "$leaks" leaks)"
    assert_contains "$alone" 'obtain 16'
    assert_equal "$(query "$totals" heap -i both.data) / $(query "$leaks" leaks -i both.data)" "$alone"
}

@test "all stops in time to leave the program its mappings, and says so" {
    (($(</proc/sys/vm/max_map_count) >= 65530)) || skip "needs the usual limit on mappings"
    run -0 guard -- "$PROGRAM" many
    assert_equal "${lines[0]}" 30000
    assert_contains "$output" vm.max_map_count
    assert_between "$(query .without_room memory-errors)" 55000 70000
}

@test "where nothing can be guarded, that is said" {
    run -125 krecord --heap-guard -p $$
    assert_contains "$output" 'must be in a program from its start'
    compile static memory_errors.c -static
    run -0 guard -- ./static overflow
    assert_contains "$output" 'nothing is guarded: ./static is statically linked'
    run -3 kreport memory-errors
}
