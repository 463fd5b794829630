#!/usr/bin/env bats
# krecord and a launched command: what passes through, how a recording ends, and the options.
# shellcheck disable=SC2016,SC2154

load lib/record

@test "a launched command is recorded in its true proportions, and the last line says what next" {
    run --separate-stderr -0 krecord -- ./split 600
    assert_equal "$output" ''
    [[ $stderr =~ ^krecord:\ [0-9,]+\ samples\ of\ (cycles|cpu-clock).*none\ lost.*Next:\ kreport$ ]]
    assert_between "$(of_function hot total_pct)" 70 80
    assert_between "$(of_function main total_pct)" 97 100
    assert_between "$(query .cpu_time_ns)" 590e6 900e6
    assert_equal "$(query '"\(.recording.complete) \(.ended) \(.exit_status)"' info)" 'true target-exited 0'
    lz4 -qt krecord.data
}

@test "an ordinary user records user code, and is told how to get the kernel's" {
    enter_user_directory_with_workloads
    run -0 as_user krecord -- ./split 300
    assert_between "$(of_function hot total_pct)" 68 82
    (($(cat /proc/sys/kernel/perf_event_paranoid) == 2)) || skip "perf_event_paranoid is not 2"
    assert_contains "$output" '(user code)'
    assert_equal "$(info scope)" user
    run -125 as_user krecord --scope all -- true
    assert_contains "$output" 'cannot record kernel code: kernel.perf_event_paranoid is 2'
    assert_contains "$output" 'sysctl kernel.perf_event_paranoid=1'
}

@test "--scope chooses between user and kernel code" {
    need_root
    local kernel_pct='[.rows[] | select(.module == "[kernel]") | .self_pct] | add // 0' scope
    for scope in all user kernel; do
        krecord --embed names --scope $scope -o $scope -- \
            sh -c './split 100; dd if=/dev/zero of=/dev/null bs=1M count=3000'
    done
    assert_between "$(query "$kernel_pct" hotspots --by module -i all)" 5 100
    assert_between "$(of_function hot self_ns -i all)" 40e6 150e6
    assert_between "$(query "$kernel_pct" hotspots --by module -i user)" 0 2
    assert_between "$(query "$kernel_pct" hotspots --by module -i kernel)" 98 100.1
}

@test "input, output and exit status pass through" {
    run --separate-stderr -7 krecord -q sh -c 'cat; echo noise >&2; exit 7' <<<words
    assert_equal "$output $stderr" 'words noise'
    assert_equal "$(info exit_status)" 7
    run -139 krecord sh -c 'ulimit -c 0; kill -SEGV $$'
    run -3 env --ignore-signal=CHLD krecord sh -c 'exit 3'
}

@test "a command that cannot be run gives 127 or 126, and disturbs no file" {
    echo earlier >krecord.data
    echo oldest >krecord.data.old
    run -127 krecord -- tasks
    assert_contains "$output" 'not in PATH. Did you mean ./tasks?'
    run -127 krecord -- ./missing
    run -126 krecord -- ./krecord.data
    assert_equal "$(cat krecord.data.old)" oldest
    run -126 krecord -- /tmp
    assert_equal "$(cat krecord.data)" earlier
    assert_equal "$(find . -name '.krecord-*')" ''
}

@test "the command inherits none of krecord's signals, limits, priority or descriptors" {
    local show=(grep -Eh '^(Sig(Blk|Ign)|Max|policy|prio|Cpus_allowed:)' /proc/self/{status,limits})
    ulimit -Sn 256
    ulimit -Sl 64
    local odd=(env --ignore-signal=CHLD --ignore-signal=HUP --block-signal=USR1)
    assert_equal "$("${odd[@]}" krecord -q "${show[@]}")" "$("${odd[@]}" "${show[@]}")"
    assert_equal "$(krecord -q "${show[@]}")" "$("${show[@]}")"
    assert_equal "$(krecord -q ls /proc/self/fd)" "$(ls /proc/self/fd)"
    assert_equal "$(krecord -q sh -c 'sleep 0.1; nice')" "$(nice)"
    assert_equal "$(env -i A=b "$KPROF_BUILD/krecord" -q /usr/bin/env)" A=b
}

@test "with standard error closed, messages do not end up in the file" {
    krecord --delay 1ms true <&- 2>&-
    assert_equal "$(query .recording.complete info)" true
}

@test "a command that leaves a daemon behind is told so" {
    run -0 krecord sh -c 'sleep 60 >/dev/null 2>&1 3>&- & echo $! >daemon'
    kill "$(cat daemon)"
    assert_contains "$output" 'what it left running is recorded no further'
    run -0 krecord sh -c './split 5 & wait'
    assert_lacks "$output" 'left running'
}

@test "-d ends the command with SIGTERM, and exits 0" {
    run -0 krecord -d 0.3 -- sh -c 'trap "echo >terminated; exit 9" TERM; while :; do :; done'
    [[ -e terminated ]]
    assert_equal "$(info ended)" duration
    assert_between "$(info duration_ns)" 300e6 3e9
}

@test "SIGTERM, SIGINT and SIGHUP finish the file, and leave the command running" {
    local signal
    for signal in TERM INT HUP; do
        rm -f ready go used
        background env --default-signal=HUP krecord ./tasks pool 1 >used 2>log
        wait_until test -e ready
        kill -$signal "$pid"
        assert_exits "$pid" 0
        assert_contains "$(cat log)" './tasks is still running, as pid'
        touch go
        wait_until test -s used
        assert_equal "$(query '"\(.recording.complete) \(.ended)"' info)" 'true signal'
    done
}

@test "on a terminal there is a status line, and Ctrl-C finishes the file with the command's status" {
    type_interrupt() {
        wait_until grep -qs 'samples,' screen
        printf '\003'
    }
    local status=0
    type_interrupt | TERM=xterm SHELL=/bin/sh may_fail timeout 60 script -qefc \
        'exec env --default-signal=INT krecord ./split 30000' screen >/dev/null || status=$?
    assert_equal $status 130
    assert_contains "$(cat screen)" '[recording 0:0'
    assert_contains "$(cat screen)" 'Next: kreport'
    assert_equal "$(query .recording.complete info)" true
}

@test "Ctrl-C after the size limit gives the command's status too" {
    type_interrupt() {
        wait_until grep -qs 'Next: kreport' screen
        printf '\003'
    }
    local status=0
    type_interrupt | SHELL=/bin/sh may_fail timeout 60 script -qefc \
        'exec env --default-signal=INT krecord --max-size 1K ./split 30000' screen >/dev/null || status=$?
    assert_equal $status 130
    assert_lacks "$(cat screen)" 'still running'
}

@test "after SIGKILL the file reads, with names, and the command runs on" {
    background krecord --scope user sh -c 'echo $$ >command; exec ./split 30000'
    is_named() { [[ $(of_function hot self_samples 2>/dev/null) -ge 100 ]]; }
    wait_until is_named
    kill -KILL "$pid"
    assert_exits "$pid" 137
    end_with_test "$(cat command)"
    has_state "$(cat command)" R
    assert_equal "$(query .recording.complete hotspots)" false
    assert_between "$(of_function hot self_pct)" 90 100
}

@test "--delay and --start-at leave out the beginning" {
    cp split early
    krecord --delay 1s -- sh -c 'timeout 0.1 ./early; sleep 1.1; ./split 200'
    assert_equal "$(query '.rows[].process | select(. == "early")' hotspots --by process)" ''
    assert_between "$(of_function hot self_samples)" 110 190
    local start=$(($(date +%s) + 2))
    run -0 krecord --start-at "$(date -d @$start '+%F %T')" -d 0.1 -- ./split 30000
    assert_contains "$output" 'starting in'
    (($(date +%s) >= start))
    assert_between "$(query '.cpu_time_ns / .duration_ns')" 0 1.1
}

@test "--paused records only between one SIGUSR2 and the next" {
    cp split before
    cp split after
    run -0 krecord --paused -- sh -c 'toggle() { kill -USR2 $PPID; sleep 0.2; }
        ./before 100; toggle; ./split 200; toggle; ./after 100'
    assert_contains "$output" resumed
    assert_equal "$(query '[.rows[].process | select(. == "before" or . == "after")]' hotspots --by process)" '[]'
    assert_between "$(of_function hot self_samples)" 110 190
    assert_between "$(query .cpu_time_ns)" 195e6 "350e6 + $(stolen_ns 200000000)"
    assert_between "$(query '.paused_ns / .duration_ns')" 0.1 0.9
}

@test "a time namespace changes nothing" {
    unshare --time --fork true 2>/dev/null || skip "needs to make a time namespace"
    for offset in 100000 -2; do
        unshare --time --monotonic "$offset" --fork krecord ./split 200
        assert_samples_cover_cpu_time
        assert_between "$(query .recording.stacks_complete_pct)" 95 100
        assert_between "$(query .recording.duration_ns)" 1e8 6e10
    done
}

@test "-F and --interval set the rate" {
    krecord -e cpu-clock -F 200 ./split 300
    assert_between "$(query .recording.samples)" 45 75
    krecord -e cpu-clock --interval 500us ./split 150
    assert_between "$(query .recording.samples)" 225 375
    assert_equal "$(info 'events[0].period')" 500000
    run -0 krecord -F 999999 true
    assert_contains "$output" perf_event_max_sample_rate
    assert_equal "$(query '.warnings[].code | select(. == "rate-limited")' info)" rate-limited
}

@test "--call-graph fp and none copy no stack" {
    compile framed split.c -fno-omit-frame-pointer -O0
    krecord --call-graph fp ./framed 150
    assert_between "$(of_function run total_pct)" 90 100
    assert_equal "$(info stack_copy_bytes)" null
    krecord -g --call-graph none ./split 150
    assert_between "$(hot_share)" 65 85
    assert_equal "$(of_function run total_pct)" ''
}

@test "-e takes several events, and counts each" {
    krecord -e task-clock -e page-faults,cpu-clock ./split 100
    assert_equal "$(info 'events | map(.event) | join(" ")')" 'task-clock page-faults cpu-clock'
    assert_between "$(info 'events[0].counted')" 99e6 300e6
    assert_between "$(info 'events[1].counted')" 10 5000
    run -125 krecord -e cpu-clok true
    assert_contains "$output" cpu-clock
}

@test "-e takes a tracepoint, and samples every hit" {
    need_tracepoints syscalls/sys_enter_write
    krecord -e syscalls:sys_enter_write --call-graph fp dd if=/dev/zero of=/dev/null count=200 status=none
    assert_equal "$(query .recording.samples)" 200
}

@test "a tracepoint that counts nanoseconds gives one sample a hit, with their number" {
    need_tracepoints sched/sched_stat_runtime
    krecord -e sched:sched_stat_runtime --call-graph none ./split 200
    assert_equal "$(query .recording.lost)" 0
    assert_between "$(query '[.rows[].sched_sched_stat_runtime] | add' hotspots -n 0)" 1e8 1e10
    assert_between "$(query .recording.samples)" 1 20000
}

@test "wrong usage is explained, with status 125" {
    refuses() {
        run -125 krecord "${@:2}"
        assert_contains "$output" "$1"
    }
    refuses 'nothing to record'
    refuses 'Did you mean --duration?' --duraton 1 true
    refuses 'use -d TIME' -p 1 sleep 1
    refuses '-C narrows' -C 0 true
    refuses 'different targets' -a -p 1
    refuses 'both set the rate' -F 9 --interval 1ms true
    refuses 'more than 0' -F 0 true
    refuses 'not a time of day' --start-at soon true
    refuses 'not a regular expression' --name '('
    refuses 'there is no cgroup' --cgroup "$PWD"
    [[ ! -e krecord.data ]]
    assert_contains "$(krecord --help | tr -s ' \n' ' ')" 'a launched command then gets SIGTERM'
    assert_contains "$(krecord --version)" 'krecord 1.'
}
