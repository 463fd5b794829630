# Long recordings through what befalls them: triggers, restarts, kills, full disks and bad hooks.
# shellcheck disable=SC2154,SC2016,SC2030,SC2031

load ../e2e/lib/continuous

@test "a wait that outlasts a file is in each, with its lock and stack: BPF" {
    need_bpf
    assert_wait_is_split --locks=trace
}

@test "a wait that outlasts a file is in each, with its lock and stack: tracepoints" {
    need_lock_tracing
    KPROF_NO_BPF=1 assert_wait_is_split --locks=trace
}

@test "the flight recorder forgets what is older than --keep" {
    krecord -q --keep 100ms "${QUICK[@]}" sh -c './split 50; sleep 1.3; ./service churn 1 & sleep 0.1; kill $!'
    assert_lacks "$(kreport folded)" ";hot"
    assert_between "$(query .recording.duration_ns info)" 0.1e9 1.3e9
    assert_equal "$(info 'inputs[-1].ended')" target-exited
}

@test "cpu, rss and wait trigger on their conditions" {
    run -0 krecord --keep 1m -o d/ --trigger 'cpu>900%' --trigger 'rss>1G' --trigger 'wait>300ms' \
        --locks=exact "${QUICK[@]}" sh -c './service blocked 350; sleep 0.4'
    assert_equal "$(grep triggered <<<"$output")" "krecord: triggered by wait>300ms"
    start_service
    start_attached krecord -p "$target" --keep 1m -o e/ --trigger 'rss>32M' "${QUICK[@]}"
    local watching_memory=$recorder
    mv log rss-log
    start_attached krecord -p "$target" --keep 1m -o f/ --trigger 'cpu>5%' "${QUICK[@]}"
    touch grow burn
    wait_until has_files 1 e
    wait_until has_files 1 f
    assert_contains "$(note triggered -i e)" 'rss>32M'
    assert_contains "$(note triggered -i f)" 'cpu>5%'
    kill -0 "$watching_memory" "$recorder"
}

# assert_row_triggers KRECORD_ARGUMENT...
assert_row_triggers() {
    run -0 krecord --keep 100ms -o d/ --trigger 'wait>400ms' "$@" "${QUICK[@]}" ./service pool 600
    assert_equal "$(grep -E 'locked|triggered' <<<"$output")" $'row is locked\nkrecord: triggered by wait>400ms'
}

@test "a wait on a condition triggers amid work, and not for lack of it: BPF" {
    need_bpf
    assert_row_triggers --locks=trace
}

@test "a wait on a condition triggers amid work, and not for lack of it: exact" {
    assert_row_triggers --locks=exact
}

@test "a wait deep in a stack is never taken for idleness, even if that stack is cut" {
    need_lock_tracing
    local each row='.rows[] | select(.reason == "cond" and any(.stack[]; . == "handle_request"))'
    for each in '' 1; do
        KPROF_NO_BPF=$each krecord -q --locks=trace "${QUICK[@]}" ./service pool 30 2>/dev/null
        assert_equal "$(query "[$row | .role != \"idle\"] | unique | join(\",\")" waits)" true
    done
}

@test "a wait that never ends triggers once, and does not hide the next" {
    need_lock_tracing
    background ./service stuck
    wait_until test -e ready
    start_attached krecord -p "$pid" --keep 1s -o d/ --trigger 'wait>200ms' "${QUICK[@]}"
    wait_until has_files 1 d
    sleep 10
    touch stall
    wait_until has_files 2 d
    stop_recorder
}

@test "--name waits for a service that is not up yet" {
    cp service "s$$"
    background krecord --name "^s$$\$" --name '^never$' --rotate 1h -o d "${QUICK[@]}" 2>log
    recorder=$pid
    wait_until grep -q 'Waiting for one' log
    start_service "s$$"
    wait_until grep -q '^krecord: recording' log
    touch burn
    wait_until has_served 100 -i d
    stop_recorder
    run -125 krecord --name '^never$' --rotate 1h -d 100ms -o e
    assert_contains "$output" "no process has a name that matches"
    rm log
    background krecord --name '^never$' --rotate 1h -o e 2>log
    recorder=$pid
    wait_until grep -qs 'Waiting for one' log
    stop_recorder
    assert_contains "$(<log)" "nothing was recorded"
}

@test "--name follows a service across a restart, which --trigger exit marks" {
    cp service "s$$"
    start_service "s$$"
    start_attached krecord --name "^s$$\$" --rotate 1h --trigger exit -o d "${QUICK[@]}"
    kill "$target"
    wait_until has_files 1 d
    start_service "s$$"
    wait_until grep -q "following pid $target" log
    touch burn
    wait_until has_served 100 -i d --pid "$target"
    stop_recorder
    assert_contains "$(note triggered -i d)" exit
}

@test "probes that were placed late are closed with the lives of a service" {
    need_uprobes
    local name=p$BASHPID life counts=()
    mkdir first
    cp "$(type -P sleep)" "first/$name"
    cp service "$name"
    background "first/$name" 1000
    target=$pid
    background krecord --name "^$name\$" --rotate 1h --lock-functions await_ledger -o d "${QUICK[@]}" 2>log
    recorder=$pid
    wait_until grep -qs '^krecord: recording' log
    for life in 1 2 3 4; do
        kill "$target"
        wait "$target" || true
        start_service "$name"
        wait_until grep -q "following pid $target\$" log
        wait_until grep -q 'probing await_ledger' log
        counts[life]=$(find "/proc/$recorder/fd" -lname '*perf_event*' | wc -l)
    done
    assert_equal "${counts[4]}" "${counts[2]}"
    stop_recorder
}

@test "a kill leaves the file that was being written, with its names" {
    start_service
    start_attached krecord -p "$target" --rotate 1h -o d "${QUICK[@]}"
    touch burn
    wait_until has_served 100 -i d
    kill -KILL "$recorder"
    assert_exits "$recorder" 137
    has_served 100 -i d/*.part
}

# await_tick NAME: krecord finds a new process of that name at the end of a tick, and flushes nothing for it.
await_tick() {
    kill "$living" # so that it looks at every tick
    background "./$1" idle
    living=$pid
    wait_until grep -q "following pid $pid\$" log
}

is_asleep_or_gone() {
    ! grep -qs '^State:.[RD]' "$1/status"
}

# A slow machine only makes the second longer: it is counted up to a tick that the recorder has shown.
@test "a kill costs at most the last second of samples and waits" {
    local name=k$BASHPID step thread
    cp service "$name"
    start_service "$name"
    start_attached krecord --name "^$name\$" --rotate 1h --locks -o d "${QUICK[@]}"
    for step in burn stall grow; do
        touch "$step"
        wait_until test ! -e "$step"
    done
    sleep 1
    living=$target
    await_tick "$name"
    await_tick "$name" # the first may have begun too soon
    for thread in "/proc/$recorder/task"/*; do
        wait_until is_asleep_or_gone "$thread"
    done
    kill -KILL "$recorder"
    assert_exits "$recorder" 137
    assert_between "$(query .recording.samples hotspots -i d/*.part --pid "$target")" 150 1000
    assert_between "$(query '[.rows[].wait_ns] | max' locks -i d/*.part)" 0.1e9 60e9
}

@test "a write that fails, or an --on-file that does, is reported and outlived" {
    start_service
    start_attached krecord -p "$target" --rotate 200ms -o d --on-file false "${QUICK[@]}"
    wait_until grep -q 'false failed for d/.* with status 1' log
    local first=(d/*.data)
    mv d moved
    touch d
    wait_until grep -q 'Nothing is recorded until' log
    rm d
    wait_until has_files 1 d 2>/dev/null
    stop_recorder
    assert_contains "$(note recording-resumed -i d)" "Not a directory"
    assert_equal "$(query .recording.complete -i "moved/${first[0]#d/}")" true
}

@test "a full disk costs no finished file, and recording resumes when there is room" {
    unshare --mount true 2>/dev/null || skip "cannot make a mount namespace"
    start_service
    mkdir disk
    start_attached unshare --mount sh -c 'mount -t tmpfs -o size=1M none disk && exec "$@"' - \
        krecord -p "$target" --rotate 200ms -o disk "${QUICK[@]}"
    local disk=/proc/$recorder/root$PWD/disk
    wait_until has_files 1 "$disk"
    local first=("$disk"/*.data)
    run ! cp /dev/zero "$disk/.filler"
    wait_until grep -q 'No space left on device. Nothing is recorded' log
    rm "$disk/.filler"
    wait_until grep -q 'recording resumed' log
    touch burn
    wait_until has_served 100 -i "$disk"
    assert_equal "$(info recording.complete -i "${first[0]}")" true
    assert_equal "$(grep -c 'Nothing is recorded' log)" 1
    stop_recorder
}

has_triggered() {
    (($(grep -c 'triggered by' log) == $1))
}

@test "a disk that stalls holds up neither the recording nor its cuts" {
    compile stalled_disk.so stalled_disk.c -shared -fPIC -U_FORTIFY_SOURCE
    start_service
    start_attached env LD_PRELOAD="$PWD/stalled_disk.so" ASAN_OPTIONS=verify_asan_link_order=0 \
        krecord -p "$target" --rotate 1h -o d "${QUICK[@]}"
    touch burn
    wait_until has_served 1 -i d
    touch stalled
    wait_until test -e waiting
    local count
    for count in 1 2; do
        kill -USR1 "$recorder"
        wait_until has_triggered "$count"
    done
    touch burn
    wait_until test ! -e burn
    assert_equal "$(find d -type f | wc -l)" 1
    rm stalled
    wait_until has_served 400 -i d
    stop_recorder
    local files=(d/*.data)
    assert_equal "${#files[@]} $(query .recording.complete -i d)" "3 true"
}

@test "an --on-file that hangs holds nothing up, and --keep spares the files that it has not had" {
    printf '%s\n' '#!/bin/sh' 'echo "$1" >>seen' 'until [ -e release ]; do sleep 0.05; done' >hook
    chmod +x hook
    start_service
    start_attached krecord -p "$target" --rotate 200ms --keep 100ms -o d --on-file ./hook "${QUICK[@]}"
    wait_until has_files 9 d
    assert_equal "$(wc -l <seen)" 1
    local first
    first=$(<seen)
    [[ -e $first ]]
    touch release
    wait_until test ! -e "$first"
    stop_recorder
    assert_equal "$(<seen)" "$(sed -nE 's/^krecord: finished (.*) \(.*/\1/p' log)"
}

@test "a deleted program does not keep its room on the disk" {
    cp split old
    start_attached krecord --rotate 100ms -o d "${QUICK[@]}" sh -c 'echo krecord: recording >&2; ./old 20; touch ran; exec ./service idle'
    wait_until test -e ran
    grep -q '/old$' "/proc/$recorder/maps"
    rm old
    wait_until sh -c "! grep -q /old /proc/$recorder/maps"
    end_with_test "$(pgrep -P "$recorder" -x service)"
    stop_recorder
}

choose_cgroup() {
    need_root
    local top
    top=$(awk '$3 == "cgroup" && $4 ~ /perf_event/ { print $2; exit }' /proc/mounts)
    [[ $top ]] || top=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/mounts)
    [[ $top && -w $top ]] || skip "cannot make a cgroup"
    cgroup=$top/kprof-test-$$
}

# enter_cgroup: makes $cgroup, and starts the service in it.
enter_cgroup() {
    mkdir "$cgroup"
    start_service
    echo "$target" >"$cgroup/cgroup.procs"
}

leave_cgroup() {
    kill "$target"
    assert_exits "$target" 143
    wait_until rmdir "$cgroup"
}

teardown() {
    stop_background
    [[ ! -d ${cgroup:-} ]] || wait_until rmdir "$cgroup"
    finish_test
}

@test "a thread's time outside the cgroup is not watched, and so not taken for running" {
    need_bpf
    choose_cgroup
    mkdir "$cgroup"
    start_attached krecord --cgroup "$cgroup" --locks
    # shellcheck disable=SC2016
    sh -c 'for each in "$0" "$0/.." "$0"; do echo $$ >"$each/cgroup.procs"; sleep 0.01; sleep 0.7; done' "$cgroup"
    stop_recorder
    assert_between "$(query '[.rows[] | select(.thread == "sh").running_ns] | max' threads)" 0 0.4e9
}

@test "--cgroup follows a service whose cgroup is made anew" {
    choose_cgroup
    enter_cgroup
    start_attached krecord --cgroup "$cgroup" --rotate 1h --trigger exit --locks -o d "${QUICK[@]}"
    sleep 0.3
    leave_cgroup
    wait_until has_files 1 d
    enter_cgroup
    wait_until grep -q following log
    touch burn stall
    wait_until has_served 200 -i d --pid "$target"
    wait_until test ! -e stall
    sleep 0.5
    stop_recorder
    assert_between "$(query '.rows[] | select(.lock == "ledger_lock").wait_ns' locks -i d)" 0.3e9 10e9
    assert_between "$(query .cpu_time_ns -i d)" 0.25e9 1e9
}

@test "the systemd unit is valid, and its command records a cgroup" {
    command -v systemd-analyze >/dev/null || skip "needs systemd-analyze"
    choose_cgroup
    sed "s|/usr/bin/krecord|$KPROF_BUILD/krecord|" "$ROOT/scripts/service/krecord@.service" >krecord@db.service
    assert_equal "$(systemd-analyze verify --man=no ./krecord@db.service 2>&1 | grep krecord)" ""
    mkdir krecord
    sed -n "s|system.slice/%i.service|$cgroup|; s|%S|.|; s|%i|db|
        s/^Environment=/export /p; s/^ExecStart=/exec /p" krecord@db.service >start
    background bash start 2>log
    recorder=$pid
    wait_until grep -q 'Waiting for one' log
    enter_cgroup
    wait_until compgen -G 'krecord/db/*.part'
    sleep 0.5
    touch burn
    wait_until has_served 10 -i krecord/db
    stop_recorder
    assert_equal "$(query .recording.complete -i krecord/db)" true
}
