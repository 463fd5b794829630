#!/usr/bin/env bats
# What an attached target starts and maps is followed with no event on its threads.
# shellcheck disable=SC2016,SC2154
load lib/record
load lib/stacks

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile_namesakes
    compile new_code new_code.c
    compile tasks tasks.c
    compile execs execs.c
}

setup() {
    need_sampling
    need_bpf
    need_linux 5.17 "to look up mappings"
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/{alpha,omega,alpha.so,omega.so,loader,new_code,tasks,execs} .
}

# attach_to_shell SCRIPT [KRECORD_ARGUMENT...]: it runs the script once a line is written to ./gate.
attach_to_shell() {
    rm -f gate log
    mkfifo gate
    background sh -c "read _ <gate; $1"
    target=$pid
    start_attached krecord --embed names -e cpu-clock "${@:2}" -p "$target"
}

start_later() {
    attach_to_shell "$@"
    echo >gate
}

record_later() {
    start_later "$@"
    assert_exits "$target" 0
    assert_exits "$recorder" 0
}

# events_for PID: how many an attach to it opens.
events_for() {
    rm -f log
    start_attached krecord --embed names -e cpu-clock -p "$1"
    events=$(find "/proc/$recorder/fd" -lname '*perf_event*' | wc -l)
    kill -INT "$recorder"
    assert_exits "$recorder" 0
}

need_watched_calls() {
    grep -q 'may watch every system call' <(krecord --check) || skip "needs a kernel that refuses fentry programs"
}

need_mounts() {
    unshare --mount true || skip "needs mount namespaces"
}

@test "a target's threads get no events" {
    grep -Eq '^tasks by BPF +yes' <(krecord --check)
    background sleep 1000
    events_for "$pid"
    local of_one_thread=$events
    start_tasks pool 20 10
    events_for "$target"
    assert_equal "$events" "$of_one_thread"
}

@test "programs that live for a few milliseconds have names and whole stacks, and a stranger none" {
    cp omega stranger
    background ./stranger 60000
    record_later 'for run in $(seq 60); do ./alpha 5; done'
    assert_stacks '^_start;__libc_start_main;.*main;run;alpha' 50
    assert_stacks omega 0 0
    assert_between "$(query '[.rows[] | select(.module == "[unknown]") | .self_pct] | add // 0' hotspots --by module)" 0 3
    assert_equal "$(lz4 -dc krecord.data | grep -ac stranger)" 0
}

@test "each sample takes the library that was at its address at the time" {
    record_later './loader close 200 ./alpha.so ./omega.so ./alpha.so >addresses'
    assert_equal "$(sort -u addresses | wc -l)" 1
    assert_stacks 'main;run;alpha' 50 83
    assert_stacks 'main;run;omega' 17 50
    assert_equal "$(query '[.rows[] | select(.self_pct > 10) | .module] | sort | join(" ")' hotspots --by module)" \
        "alpha.so omega.so"
}

@test "memory that is made executable in any way is generated code" {
    local way
    for way in map protect memfd segment; do
        record_later "./new_code $way 100"
        assert_contains "$way $(query '.rows[0].module' hotspots --by module)" "$way [jit"
    done
}

@test "also while other threads hold the lock on the mappings" {
    start_later 'exec ./new_code crowded 100 >progress'
    wait_until test -s progress
    kill -INT "$recorder"
    assert_exits "$recorder" 0
    assert_between "$(query '.rows[] | select(.module | startswith("[jit")) | .self_samples' hotspots --by module)" 30 400
}

@test "a thread's new name is followed" {
    record_later 'printf renamed >/proc/$$/comm; i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done'
    assert_equal "$(query '.rows[0].thread' hotspots --by thread)" renamed
}

@test "a program in a chroot has its path in there" {
    mkdir -p jail/bin
    compile jail/bin/program namesake.c -DHOT=alpha -static
    record_later 'chroot jail /bin/program 200'
    assert_stacks ';run;alpha' 80
    grep -qx '  /bin/program' <(kreport info)
}

@test "programs on overlayfs have their paths there, from the lower layer and copied up" {
    need_mounts
    mkdir layers merged
    local overlay="mount -t tmpfs none layers && mkdir layers/lower layers/upper layers/work &&
        cp alpha omega layers/lower &&
        mount -t overlay none -o lowerdir=layers/lower,upperdir=layers/upper,workdir=layers/work merged"
    unshare --mount sh -c "$overlay" || skip "needs overlayfs"
    record_later "unshare --mount sh -c '$overlay && chmod 700 merged/omega && merged/alpha 200 && merged/omega 200'"
    assert_stacks ';run;alpha' 25 75
    assert_stacks ';run;omega' 25 75
    grep -qx "  $PWD/merged/alpha" <(kreport info)
}

@test "a program that gains privileges is followed" {
    enter_user_directory
    cp ../alpha privileged
    chmod u+s privileged
    record_later 'setpriv --reuid 65534 ./privileged 200'
    assert_stacks ';run;alpha' 80
}

@test "CPU time and page faults are those that events on the threads count" {
    local each
    local -A cpu_ns faults
    for each in relayed 1; do
        KPROF_NO_BPF=${each#relayed} record_later 'for run in $(seq 40); do ./alpha 10; done'
        cpu_ns[$each]=$(query .cpu_time_ns summary)
        faults[$each]=$(query '.recording.duration_ns / 1e9 *
            (.rows[] | select(.metric == "target_minor_faults_per_s") | .mean)' system)
    done
    assert_between "${cpu_ns[relayed]}" 400e6 "${cpu_ns[1]} * 1.25"
    assert_between "${faults[relayed]}" "${faults[1]} * 0.6" "${faults[1]} * 1.4"
}

@test "a short sleep just before an exec stays with the program that slept" {
    record_later './execs children ./alpha 0' --locks
    assert_contains "$(kreport folded --weight wait --comm execs)" poll
    assert_lacks "$(may_fail kreport folded --weight wait --comm alpha)" poll
}

@test "a thread that execs in its leader's place goes on as the new program" {
    need_lock_tracing
    local no_bpf
    for no_bpf in '' 1; do
        KPROF_NO_BPF=$no_bpf record_later './execs thread ./alpha 200' --locks=trace
        assert_stacks ';run;alpha' 50
        assert_between "$(query '.rows[] | select(.thread == "alpha").running_ns' threads)" 100e6 60e9
        assert_equal "$(query 'def running(name): [.rows[] | select(.thread == name).running_ns] | add;
            running("execs") < running("alpha")' threads)" true
    done
}

has_run_for() {
    (($(cut -d' ' -f1 "/proc/$1/schedstat") > $2))
}

@test "system calls are not watched for a target that seldom switches" {
    need_watched_calls
    background sleep 1000
    events_for "$pid"
    local relayed=$events
    background ./alpha 60000
    target=$pid
    wait_until has_run_for "$target" 300000000
    kill -STOP "$target"
    read -r running_ns _ turns <"/proc/$target/schedstat"
    events_for "$target"
    kill -CONT "$target"
    assert_equal "$((events > relayed))" "$((running_ns >= turns * 1000000))"
}

@test "watched system calls are in the estimate of the cost" {
    need_watched_calls
    record_later 'for run in $(seq 20); do dd if=/dev/zero of=/dev/null bs=1 count=100000 status=none; done
        ./alpha 250; sleep 0.1' -F 9
    assert_between "$(query ".cost_pct / 100 * $(query .cpu_time_ns summary) / 4e6" info)" 130 500 # ns a call
}

watches_calls() {
    grep -qs '^tp_name:.sys_exit$' /proc/"$recorder"/fdinfo/*
}

leaves_calls_alone() {
    ! watches_calls
}

# attach_until_calm SCRIPT: the recorder is then stopped, so that only its lookout sees the script.
attach_until_calm() {
    need_watched_calls
    need_linux 6.14 "for a cheap tracepoint on the mmap lock"
    attach_to_shell "$1" -F 199
    wait_until leaves_calls_alone
    kill -STOP "$recorder"
    echo >gate
}

@test "a calm target's calls are left alone, and the libraries that it then loads have their names" {
    attach_until_calm './loader close 200 ./alpha.so ./omega.so ./alpha.so >addresses; echo >loaded; read _ <gate'
    wait_until test -s loaded
    kill -CONT "$recorder"
    wait_until watches_calls
    echo >gate
    assert_exits "$recorder" 0
    assert_stacks 'run;alpha' 45 85
    assert_stacks 'run;omega' 15 55
}

@test "so has the code that it then generates" {
    attach_until_calm 'exec ./new_code crowded 300 >progress'
    wait_until test -s progress
    kill -CONT "$recorder"
    wait_until watches_calls
    kill -INT "$recorder"
    assert_exits "$recorder" 0
    assert_between "$(query '.rows[] | select(.module | startswith("[jit")) | .self_samples' hotspots --by module)" 20 240
}

@test "new code without an exec starts the watching again" {
    need_watched_calls
    need_linux 6.14 "for a cheap tracepoint on the mmap lock"
    mkfifo gate
    background /usr/bin/python3 -c 'import mmap, time
open("gate").read()
code = mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_EXEC)
time.sleep(1000)'
    start_attached krecord --embed names -e cpu-clock -p "$pid"
    wait_until leaves_calls_alone
    echo >gate
    wait_until watches_calls
    wait_until leaves_calls_alone
    kill -INT "$recorder"
    assert_exits "$recorder" 0
}
