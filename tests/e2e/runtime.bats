# The injected runtime: it carries more than one client, and harms no program that it is put into.
load lib/common

setup_file() {
    export PROGRAMS=$BATS_FILE_TMPDIR
    compile "$PROGRAMS/delicate" delicate.c -Wl,-z,now
    compile "$PROGRAMS/two_clients" two_clients.c
}

setup() {
    need_sampling
    cd "$BATS_TEST_TMPDIR" || return
}

record() {
    timeout 60 krecord -q --locks=exact "$@"
}

record_with_tally() {
    timeout 60 "$KPROF_BUILD/tests/tally/krecord-tally" -q "$@"
}

# assert_query EXPECTED FILTER [KREPORT_ARGUMENT...]
assert_query() {
    local answer
    answer=$(query "${@:2}")
    assert_equal "$answer" "$1"
}

# assert_counted THREADS CALLER: each took the lock, as did the main thread, and stacks are whole.
assert_counted() {
    local row='.rows[] | select(.lock == "the_lock")'
    assert_query $(($1 + 1)) "$row | .acquisitions" locks
    assert_query true "$row | .waiters[0].stack | .[-1] == \"take_turn\" and any(. == \"$2\")" locks
    assert_query false "[$row | .waiters[].stack[]] | any(. == \"[truncated]\")" locks
}

# assert_tallied: the calls of two_clients.c, by the function that made them.
assert_tallied() {
    local text
    kreport folded --event tally >stacks
    text=$(sed -E 's/.*;([a-z_]+);allocate_times /\1 /' stacks | sort | xargs)
    assert_equal "$text" "before_constructors 3 in_child 700 in_thread 100 over_several_pages 4000"
}

@test "two clients share a process and a recording, from before the first constructor on" {
    run -0 record_with_tally --locks=exact -- "$PROGRAMS/two_clients"
    assert_lacks "$output" "not counted"
    assert_tallied
    assert_query "700 4103" \
        '[.rows[] | select(.lock == "heap_lock").acquisitions] | sort | join(" ")' locks
}

@test "a client needs no other, and brings only its own wrappers" {
    record_with_tally -- "$PROGRAMS/two_clients"
    assert_tallied
    run -0 record_with_tally -- printenv LD_PRELOAD
    assert_contains "$output" libkrecord-tally.so
    assert_lacks "$output" libkrecord-locks.so
}

@test "each client reports in its own words what it missed" {
    run -0 record_with_tally --locks=exact -- env -u KRECORD_TALLY "$PROGRAMS/delicate" plain
    assert_contains "$output" "allocations were not counted in 1 of the 2 programs"
    assert_lacks "$output" "locks were not counted"
    assert_query tally-partly-preloaded '.warnings[].code | select(test("preloaded"))' hotspots
}

@test "a thread with 1 KiB of stack left can wait, also on a signal stack" {
    record -- "$PROGRAMS/delicate" stack
    assert_counted 2 wait_on_full_stack
    record -- "$PROGRAMS/delicate" signal-stack
    assert_counted 1 wait_in_handler
}

@test "a thread's first call of any kind takes at most 512 bytes of its stack" {
    compile stack_use stack_use.c -fopenmp -Wl,-z,now
    record --heap=exact --heap-guard=all -- ./stack_use >used
    assert_query 'barrier cond mutex rwlock semaphore' '[.rows[].kind] | unique | join(" ")' locks
    assert_equal "$(wc -l <used) $(awk '$2 > 512' used)" '9 '
}

@test "the library calls no function of the C library but the loader's, and few others" {
    local names
    nm --dynamic --undefined-only "$KPROF_BUILD/libkrecord-locks.so" >imports
    names=$(sed -E 's/.* //; s/@.*//' imports | grep -vE '^(_|dl|Py)' | LC_ALL=C sort | xargs)
    # libgcc's unwinder names the first, and allocates only for tables that are registered with it.
    assert_equal "$names" "abort environ free gnu_get_libc_version malloc"
}

@test "a program's own clock, which locks and stands still, is not used" {
    compile own_clock delicate.c -rdynamic "$ROOT/tests/workloads/locking_clock.c"
    record -- ./own_clock plain
    assert_counted 2 wait_plainly
    assert_query true '.rows[0].wait_ns > 100000000' locks
}

@test "a program runs under faketime" {
    command -v faketime >/dev/null || skip "needs faketime"
    record -- faketime -m '2001-02-03 04:05:06' "$PROGRAMS/delicate" plain
    assert_counted 2 wait_plainly
}

@test "mlockall() fits in an ordinary user's limit" {
    [[ $(ulimit -Hl) == unlimited ]] || (($(ulimit -Hl) >= 8192)) ||
        skip "needs 8 MiB of lockable memory"
    enter_user_directory
    cp "$PROGRAMS/delicate" .
    as_user krecord -q --locks=exact -- prlimit --memlock=$((8 << 20)) ./delicate mlock
    assert_query 4 '.rows[] | select(.lock == "the_lock").acquisitions' locks
}

@test "under a limit on address space threads are counted while they fit, and then reported" {
    record -- "$PROGRAMS/delicate" little-room
    assert_counted 40 wait_plainly
    run -0 record -- "$PROGRAMS/delicate" no-room
    assert_contains "$output" "not counted in 1 thread that could not map"
}

@test "a server that gives up its descriptors, environment, root and user is still counted" {
    record -- "$PROGRAMS/delicate" server
    assert_counted 2 wait_plainly
}

@test "a filter that forbids System V shared memory kills neither the target nor krecord" {
    compile without_ipc without_ipc.c
    run ./without_ipc
    ((status != 77)) || skip "needs seccomp filters"
    record -- ./without_ipc "$PROGRAMS/delicate" plain
    assert_counted 2 wait_plainly
    ./without_ipc krecord -q --locks=exact -- "$PROGRAMS/delicate" plain
    assert_counted 2 wait_plainly
}

@test "System V shared memory serves where a memory file cannot" {
    # shellcheck disable=SC2016
    run -0 prlimit --fsize=$((1 << 20)) krecord -q --locks=exact -- \
        sh -c 'cat /proc/self/maps && exec "$0" plain' "$PROGRAMS/delicate"
    assert_contains "$output" /SYSV
    assert_counted 2 wait_plainly
}

@test "a krecord with file capabilities reaches a target that has none" {
    need_root
    setpriv --dump | grep -q "bounding set:.*perfmon" || skip "needs CAP_PERFMON"
    command -v setcap >/dev/null || skip "needs setcap"
    enter_user_directory
    cp "$PROGRAMS/delicate" .
    setcap cap_perfmon+ep krecord || skip "the file system keeps no capabilities"
    as_user krecord -q --locks=exact -- ./delicate plain
    assert_counted 2 wait_plainly
    setpriv --reuid 65534 --regid 65534 --clear-groups ./krecord -q --locks=exact -- ./delicate plain
    assert_counted 2 wait_plainly
}

@test "a child in a user namespace, or with fewer capabilities, is counted" {
    unshare --user true 2>/dev/null || skip "needs to make a user namespace"
    record -- unshare --user "$PROGRAMS/delicate" plain
    assert_counted 2 wait_plainly
    need_root
    record -- setpriv --bounding-set -all "$PROGRAMS/delicate" plain
    assert_counted 2 wait_plainly
}

@test "such a child asks only under the filters that krecord has too, and another user gets nothing" {
    need_root
    compile without_ipc without_ipc.c
    run ./without_ipc
    ((status != 77)) || skip "needs seccomp filters"
    need_linux 5.9 "to count seccomp filters"
    local child=(setpriv --bounding-set -all "$PROGRAMS/delicate" plain)
    ./without_ipc krecord -q --locks=exact -- "${child[@]}"
    assert_counted 2 wait_plainly
    run -0 record -- ./without_ipc "${child[@]}"
    assert_contains "$output" "not counted in 1 of the 3 programs"
    enter_user_directory
    cp "$PROGRAMS/delicate" .
    run -0 ./krecord -q --locks=exact -- setpriv --reuid 65534 ./delicate plain
    assert_contains "$output" "not counted in 1 of the 2 programs"
}

@test "a variable that outlived its recording leads nowhere" {
    local value
    value=$(record -- printenv KRECORD_LOCKS)
    head -c 1000000 /dev/zero >bystander
    KRECORD_LOCKS=${value%:*}:$PWD/bystander LD_PRELOAD=$KPROF_BUILD/libkrecord-locks.so \
        "$PROGRAMS/delicate" plain
    KRECORD_LOCKS=1:$(printf %x "$(stat -c %i bystander)"):bystander \
        LD_PRELOAD=$KPROF_BUILD/libkrecord-locks.so "$PROGRAMS/delicate" plain
    cmp -n 1000000 bystander /dev/zero
}

@test "a musl program runs, as the command or as a child, and is said not to be counted" {
    command -v musl-gcc >/dev/null || skip "needs musl-gcc"
    WORKLOAD_CC=musl-gcc compile musl delicate.c
    run -0 record -- ./musl plain
    assert_contains "$output" "it uses musl"
    run -0 record -- env ./musl plain
    assert_contains "$output" "not counted in 1 of the 2 programs"
}
