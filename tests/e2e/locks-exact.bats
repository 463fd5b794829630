# Exact lock mode and the locks and waits views, against workloads that time themselves.
# shellcheck disable=SC2154 # background sets pid
load lib/common

setup_file() {
    export PROGRAMS=$BATS_FILE_TMPDIR
    compile "$PROGRAMS/scenes" locks_scenes.c
    compile "$PROGRAMS/manners" locks_manners.c -ldl
}

setup() {
    need_sampling
    cd "$BATS_TEST_TMPDIR" || return
}

# record [OPTION...] -- COMMAND...: leaves what the command printed in truth.json.
record() {
    timeout 60 krecord --locks=exact "$@" >truth.json
}

# line_of FILE MARK: the line that has the comment /* MARK */.
line_of() {
    grep -nF "/* $2 */" "$ROOT/tests/workloads/$1" | cut -d: -f1
}

# of_lock NAME FILTER [KREPORT_ARGUMENT...]
of_lock() {
    NAME=$1 query ".rows[] | select(.lock == env.NAME) | $2" locks "${@:3}"
}

# assert_near VALUE TRUTH PCT
assert_near() {
    assert_between "$1" $(($2 - $2 * $3 / 100)) $(($2 + $2 * $3 / 100))
}

# assert_scene SCENE LOCK KIND FUNCTION
assert_scene() {
    record -- "$PROGRAMS/scenes" "$1"
    assert_equal "$(of_lock "$2" '"\(.kind) \(.waiters[0].function):\(.waiters[0].line)"')" \
        "$3 $4:$(line_of locks_scenes.c "$4 waits")"
    assert_near "$(of_lock "$2" .wait_ns)" "$(jq .wait_ns truth.json)" 10
}

# assert_unchanged CASE
assert_unchanged() {
    timeout 60 "$PROGRAMS/manners" "$1" >alone
    record -- "$PROGRAMS/manners" "$1"
    [ -s alone ]
    diff alone truth.json
}

@test "a counter's mutex comes first, by name, with both call sites and exact counts" {
    record -- "$PROGRAMS/scenes" counter
    assert_equal "$(query '.rows[0] | "\(.lock) \(.kind) \(.acquisitions)"' locks)" \
        "counter_lock mutex $(jq .acquisitions truth.json)"
    assert_equal "$(query '[.rows[0].waiters[] | "\(.function):\(.line)"] | sort | join(" ")' locks)" \
        "count_too:$(line_of locks_scenes.c 'count_too waits') count_up:$(line_of locks_scenes.c 'count_up waits')"
    assert_equal "$(query '.rows[0] | ([.histogram[].count] | add) == .contended' locks)" true
    assert_equal "$(query '[.rows[] | select(.function | test("mutex")).calls] | join(" ")' locks --by function)" \
        "1000000 1000000"
    assert_equal "$(query '[.rows[].acquisitions] | join(" ")' locks --by thread)" "500000 500000"
}

@test "an atomic counter shows no contention" {
    record -- "$PROGRAMS/scenes" atomic
    assert_equal "$(query '"\(.wait_ns) \(.rows | length)"' locks)" "0 0"
    assert_contains "$(kreport locks)" "No lock contention"
    assert_contains "$(kreport locks)" "Exact mode does not see"
}

@test "the wait and the hold match the truth, and the long holder gets the blame" {
    record -- "$PROGRAMS/scenes" holders
    assert_equal "$(of_lock shared_lock .acquisitions)" 80
    assert_near "$(of_lock shared_lock .wait_ns)" "$(jq .wait_ns truth.json)" 10
    assert_near "$(of_lock shared_lock .hold_ns)" "$(jq .hold_ns truth.json)" 10
    assert_equal "$(of_lock shared_lock '.holders[0] | "\(.function):\(.line)"')" \
        "long_holder:$(line_of locks_scenes.c 'long_holder releases')"
    assert_between "$(of_lock shared_lock '100 * .holders[0].blame_ns / ([.holders[].blame_ns] | add)')" 85 100
    assert_equal "$(of_lock shared_lock '[.spin_ns, .runqueue_ns] | tojson')" "[null,null]"

    run -0 kreport locks
    assert_contains "$output" "length of a wait"
    assert_contains "$output" "long_holder  locks_scenes.c:"
    assert_contains "$(kreport folded --weight lock)" ";short_holder "
    assert_equal "$(query '.rows[0] | "\(.function) \(.lock)"' locks --by site)" "short_holder shared_lock"
}

@test "a holder that unlocks by a tail call still gets the blame" {
    record -- "$PROGRAMS/scenes" tail
    assert_equal "$(of_lock shared_lock '.holders[0].stack[-2:] | join(" ")')" "tail_caller hold_to_the_end"
}

@test "fifty sleeps of 10 ms show as that, on their line" {
    record -- "$PROGRAMS/scenes" sleep
    local row='.rows[] | select(.reason == "sleep")'
    assert_equal "$(query "$row"' | "\(.count) \(.function):\(.line)"' waits)" \
        "50 nap:$(line_of locks_scenes.c 'nap waits')"
    assert_between "$(query "$row | .wait_ns" waits)" 500000000 "$(jq .wait_ns truth.json)"
    assert_equal "$(query '.rows[] | select(.reason == "join") | .line' waits)" \
        "$(line_of locks_scenes.c 'play waits')"
}

@test "a preemption inside a wait is counted once" {
    record -- taskset -c "$(taskset -pc $$ | grep -oE '[0-9]+$')" "$PROGRAMS/scenes" crowd
    assert_between "$(query '[.rows[] | select(.tid != .pid).wait_ns] | add' waits --by thread)" 1 \
        $(($(query .recording.duration_ns waits) * 4))
}

@test "sampled holds are said to be, and --lock-holds all times every one" {
    record -- "$PROGRAMS/scenes" rwlock 2
    assert_equal "$(query .holds_sampled locks)" true
    record --lock-holds all -- "$PROGRAMS/scenes" rwlock 2
    assert_equal "$(query .holds_sampled locks)" false
}

@test "a few long holds among a million short ones are not missed, if another thread waited" {
    record -- "$PROGRAMS/scenes" counter
    # With two threads, the lock was held for at least as long as the other one waited for a holder.
    assert_between "$(of_lock counter_lock .blame_ns)" 10000000 1e12
    assert_between "$(of_lock counter_lock '.hold_ns / .blame_ns')" 0.9 1000
    assert_contains "$(kreport locks | xargs -d '\n')" "hold time is an estimate"
}

@test "each kind of lock gets its kind, its site and its wait" {
    assert_scene rwlock table_lock rwlock reader
    assert_equal "$(of_lock table_lock '.holders[0].function')" writer
    assert_scene semaphore tickets semaphore buyer
    assert_scene spinlock spin_lock spinlock spinner
    assert_equal "$(of_lock spin_lock '.spin_ns == .wait_ns')" true
    assert_scene barrier meeting barrier early_bird
}

@test "a condition variable is named inside its global, and is kept apart as idle" {
    record -- "$PROGRAMS/scenes" cond
    assert_equal "$(query '.rows[-1] | "\(.lock | test("^queue\\+0x3")) \(.kind) \(.waiters[0].function)"' locks)" \
        "true cond consumer"
    assert_equal "$(query '.rows[0].lock' locks)" "queue+0x8"
    assert_equal "$(query '.idle_ns == .rows[-1].wait_ns and .wait_ns == .rows[0].wait_ns' locks)" true
    assert_contains "$(kreport locks)" "Idle: waiting for work"
    assert_contains "$(kreport)" $'\n  locks '
    assert_lacks "$(kreport)" "$(query '.rows[-1].lock' locks)"
}

@test "std::mutex shows the program's own functions, inlined or not" {
    local level
    for level in -O2 -O0; do
        compile std locks_std.cc "$level"
        record -- ./std
        assert_equal "$(query '.rows[0] | "\(.lock) \(.kind) \(.acquisitions)"' locks)" "bank::ledger_mutex mutex 24"
        assert_equal "$(query '[.rows[0].waiters[] | "\(.function):\(.line)"] | sort | join(" ")' locks)" \
            "bank::deposit():$(line_of locks_std.cc 'deposit waits') bank::withdraw():$(line_of locks_std.cc 'withdraw waits')"
        assert_equal "$(of_lock bank::closing '.waiters[0] | "\(.function):\(.line)"')" \
            "bank::guard_door():$(line_of locks_std.cc 'guard_door waits')"
    done
}

@test "an OpenMP critical section is a mutex, also in a plug-in that brings libgomp with it" {
    compile omp locks_omp.c -fopenmp
    compile plugin.so locks_omp.c -fopenmp -shared -fPIC
    local command
    for command in ./omp "$PROGRAMS/manners plugin"; do
        # shellcheck disable=SC2086
        record -- $command
        assert_equal "$(query '.rows[0] | "\(.lock) \(.kind) \(.acquisitions) \(.waiters[0].function):\(.waiters[0].line)"' locks)" \
            "omp_critical mutex 16 update:$(line_of locks_omp.c 'update waits')"
    done
}

@test "a deadlock is a cycle, and its open waits count" {
    record -d 1.5s -- "$PROGRAMS/scenes" deadlock
    assert_equal "$(query '[.deadlocks[].threads[] | "\(.stack[-1]) \(.waits_for)"] | sort | join(", ")' locks)" \
        "left_handed right_fork, right_handed left_fork"
    assert_equal "$(of_lock left_fork '"\(.open_waits) \(.waiters[0].line)"')" \
        "1 $(line_of locks_scenes.c 'right_handed waits')"
    assert_between "$(of_lock left_fork .wait_ns)" 200000000 "$(query .recording.duration_ns locks)"
    assert_between "$(of_lock left_fork .hold_ns)" 200000000 "$(query .recording.duration_ns locks)"
    assert_contains "$(kreport locks)" "Deadlock: 2 threads"
}

@test "a million short-lived mutexes fold into one row, and none goes uncounted" {
    record -- "$PROGRAMS/scenes" many
    assert_equal "$(query '[.rows[].acquisitions] | add' locks)" 1000000
    assert_between "$(query '.rows | length' locks)" 1 2000
    assert_between "$(of_lock '[other locks]' .acquisitions)" 998000 1000000
    assert_contains "$(query '.rows[1].lock' locks)" "(use_many)"
    assert_between "$(stat -c %s krecord.data)" 1 200000
}

@test "every function is counted, and gives the results and errno that it gives alone" {
    assert_unchanged results
    assert_equal "$(query '[.rows[] | select(.calls > 0)] | length' locks --by function)" 35
    assert_equal "$(of_lock recursive '"\(.acquisitions) \(.contended)"')" "6 0"
    assert_equal "$(of_lock checked '"\(.acquisitions) \(.contended)"')" "2 0"
}

@test "cancellation works as before" {
    assert_unchanged cancel
    assert_equal "$(of_lock cond .open_waits)" 1
}

@test "old versions of the condition functions keep their layout" {
    [[ $(uname -m) == x86_64 ]] || skip "only x86-64 has old versions"
    assert_unchanged old
    assert_equal "$(query '.rows[] | select(.function == "pthread_cond_timedwait").calls' locks --by function)" 1
}

@test "counts and stacks survive fork and exec" {
    assert_unchanged fork
    assert_equal "$(of_lock mutex .acquisitions | sort -n | xargs)" "111 2000 30000"
    assert_equal "$(query '.rows[] | select(.reason == "sleep") | "\(.function) \(.count)"' waits)" "lock_times 4"
}

@test "counts survive the target being killed" {
    run -137 record -- "$PROGRAMS/manners" crash
    assert_equal "$(of_lock mutex .acquisitions)" 1234
}

@test "the slots of threads that have ended are used again" {
    record -- "$PROGRAMS/manners" threads
    assert_equal "$(of_lock mutex .acquisitions)" 2500
}

@test "the target outlives a killed krecord" {
    background krecord --locks=exact -- "$PROGRAMS/manners" outlive >printed 2>messages
    wait_until test -s printed
    end_with_test "$(head -1 printed)"
    kill -KILL "$pid"
    wait_until grep -q survived printed
    assert_contains "$(<printed)" "status = 0"
}

@test "a target that overwrites the shared memory harms neither tool" {
    record -- "$PROGRAMS/manners" scribble
    assert_contains "$(<truth.json)" scribbled
    assert_equal "$(query .recording.complete locks)" true
    kreport locks >/dev/null
    kreport waits >/dev/null
}

@test "--lock-functions narrows what is counted" {
    record --lock-functions 'pthread_mutex_*' -- "$PROGRAMS/scenes" cond 3
    assert_equal "$(query '[.rows[].function] | sort | join(" ")' locks --by function)" \
        "pthread_mutex_lock pthread_mutex_unlock"
    assert_equal "$(query '[.rows[].kind] | join(" ")' locks)" mutex
}

@test "a static target runs, and gets an explanation" {
    compile static locks_scenes.c -static
    run -0 record -- ./static atomic
    assert_contains "$output" "statically linked"
    run -3 kreport locks
    assert_contains "$output" "statically linked"
}

@test "a child that drops the library is reported" {
    run -0 record -- env -i "$PROGRAMS/scenes" atomic
    assert_contains "$output" "not counted in 1 of the 2 programs"
}

@test "nothing counts before a delay is over" {
    record --delay 300ms -- "$PROGRAMS/scenes" sleep 100
    assert_between "$(query '.rows[] | select(.function == "usleep").calls' locks --by function)" 1 90
    assert_between "$(query '.rows[] | select(.reason == "join").wait_ns' waits)" 1 \
        "$(query .recording.duration_ns waits)"
}

@test "it needs no privilege, and explains a setuid target" {
    enter_user_directory
    cp "$PROGRAMS/scenes" .
    as_user krecord --locks=exact -- ./scenes rwlock 3
    assert_equal "$(of_lock table_lock .acquisitions)" 6

    need_root
    chown 65533 scenes
    chmod u+s scenes
    run -0 as_user krecord --locks=exact -- ./scenes atomic
    assert_contains "$output" "is setuid"
}

@test "the library is found when installed under a path with spaces, or is asked for" {
    mkdir -p "my tools/bin" "my tools/lib/kprof"
    cp "$KPROF_BUILD/krecord" "my tools/bin"
    run -125 "my tools/bin/krecord" --locks=exact -- true
    assert_contains "$output" "cannot find libkrecord-locks.so"
    cp "$KPROF_BUILD/libkrecord-locks.so" "my tools/lib/kprof"
    "my tools/bin/krecord" --locks=exact -- "$PROGRAMS/scenes" rwlock 2
    assert_equal "$(of_lock table_lock .acquisitions)" 4
}

@test "the library needs nothing that glibc 2.17 lacks" {
    readelf --wide --dynamic --version-info "$KPROF_BUILD/libkrecord-locks.so" >needs
    sed -n '/Version needs/,$s/.*Name: \([^ ]*\).*/\1/p' needs >versions
    [ -s versions ]
    assert_equal "$(sort -V versions - <<<GLIBC_2.17 | tail -1)" GLIBC_2.17
    assert_contains "$(<needs)" "[libdl.so.2]"
    assert_contains "$(<needs)" "[libpthread.so.0]"
}

@test "a program built with AddressSanitizer still starts" {
    compile sanitized locks_scenes.c -fsanitize=address
    # There its search for leaks walks all of the address space, which takes an emulator minutes.
    [[ $(uname -m) != aarch64 ]] || export ASAN_OPTIONS=detect_leaks=0
    record -- ./sanitized rwlock 2
    assert_equal "$(of_lock table_lock .acquisitions)" 4
}

@test "filters and merged inputs apply to locks" {
    record -- "$PROGRAMS/scenes" holders 6
    local whole_ns tid
    whole_ns=$(of_lock shared_lock .wait_ns)
    assert_equal "$(of_lock shared_lock '"\(.acquisitions) \(.wait_ns)"' -i krecord.data -i krecord.data)" \
        "48 $((2 * whole_ns))"
    assert_near $(($(query .wait_ns locks --time 0..70ms) + $(query .wait_ns locks --time 70ms..100))) "$whole_ns" 1
    tid=$(query '.rows[0].tid' locks --by thread)
    assert_equal "$(of_lock shared_lock '"\(.acquisitions) \(.wait_ns)"' --tid "$tid")" \
        "6 $(query '.rows[0].wait_ns' locks --by thread)"
    assert_equal "$(of_lock shared_lock '"\(.acquisitions) \([.waiters[].function])"' --focus short_holder)" \
        'null ["short_holder"]'
    run -1 kreport locks --lock shared_lok
    assert_contains "$output" "Did you mean 'shared_lock'?"
}

@test "a recording without locks says how to get them" {
    krecord -- true
    run -3 kreport locks
    assert_contains "$output" "krecord --locks"
    run -3 kreport waits
    assert_contains "$output" "krecord --locks"
}
