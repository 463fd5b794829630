#!/usr/bin/env bats
# An ordinary user's recorder, with little lockable memory, while it is held up.
# shellcheck disable=SC2016,SC2154
load lib/record
load lib/stacks

setup_file() {
    compile "$BATS_FILE_TMPDIR/hold_up" hold_up.c
    compile "$BATS_FILE_TMPDIR/tasks" tasks.c
}

setup() {
    need_root
    (($(</proc/sys/kernel/perf_event_paranoid) >= 0)) || skip "perf_event_paranoid -1 lifts the limit"
    (($(</proc/sys/kernel/perf_event_mlock_kb) == 516)) || skip "perf_event_mlock_kb is not the usual"
    enter_user_directory
    cp "$BATS_FILE_TMPDIR"/{hold_up,tasks} "$KPROF_BUILD/tests/tools/krecord-simulated" .
}

# confine_to_rings KIB: sets $confined, to go before a command. Its user is this test's own, as part
# of the allowance is shared by all of a user's recordings.
confine_to_rings() {
    confined=(prlimit --memlock=$((($1 - 512) * 1024 * $(getconf _NPROCESSORS_ONLN)))
        setpriv --reuid $((200000 + $$)) --regid 65534 --clear-groups)
}

# record_with_rings KIB STEP...: see hold_up.c. It runs on one CPU, and so has one ring of that size.
record_with_rings() {
    confine_to_rings "$1"
    "${confined[@]}" ./krecord --scope user --embed names taskset -c "$(first_cpu)" ./hold_up "${@:2}"
}

# Each step fits in the smallest ring, so no delay of the recorder loses a sample.
SETTLE=(shallow=12 sync shallow=12 sync shallow=12 sync shallow=12 sync)

@test "the smallest ring outlasts a stop of 45 ms, three times what full stack copies allow" {
    record_with_rings 512 "${SETTLE[@]}" stop shallow=45 cont
    assert_equal "$(query '"\(.stack_copy_bytes) \(.recording.lost)"' info)" '32768 0'
    assert_between "$(of_function shallow total_samples)" 70 120
    assert_stacks '^_start;.*;main;shallow' 90
}

@test "a ring of 2 MiB outlasts a stop of 100 ms, and a longer one's losses are counted once" {
    record_with_rings 2048 shallow=25 sync shallow=25 sync stop shallow=100 cont
    assert_equal "$(query .recording.lost)" 0
    record_with_rings 2048 shallow=25 sync shallow=25 sync stop shallow=300 cont
    assert_between "$(query .recording.lost)" 120 220
    assert_between "$(query '.recording.samples + .recording.lost')" 290 400
    assert_between "$(query ".events[0].counted / $(query .cpu_time_ns)" info)" 0.9 1.1
}

@test "a program that is deep from the start keeps full copies" {
    record_with_rings 2048 deep=25 sync deep=25 sync deep=25
    assert_between "$(of_function deep total_samples)" 55 100
    assert_stacks '^\[truncated\];deep' 0 0
}

@test "a stack that outgrows the short copies is marked as cut, and brings the full ones back" {
    record_with_rings 2048 shallow=25 sync shallow=25 sync stop deep=10 cont sync \
        deep=25 sync shallow=25 sync shallow=25 sync deep=25
    kreport folded >stacks
    # On aarch64 a frame's return address lies at its near end, so such a stack can be stitched.
    local stitched=0
    [[ $(uname -m) != aarch64 ]] || stitched=$(query '.recording | .samples * .stitched_pct / 100 | round')
    assert_between "$(awk -v sum="$stitched" '/^\[truncated\];deep/ { sum += $NF } END { print sum }' stacks)" 6 18
    assert_between "$(awk -v sum="-$stitched" '/^_start;.*;main;deep/ { sum += $NF } END { print sum }' stacks)" 38 70
}

@test "with short copies, a pause still stops the samples, and they go on after it" {
    confine_to_rings 4096
    cp hold_up paused
    cp hold_up resumed
    "${confined[@]}" ./krecord --scope user --embed names sh -c 'toggle() {
            kill -USR2 $PPID
            until grep -q "krecord: $1\$" log; do sleep 0.05; done
        }
        ./hold_up shallow=150; toggle paused; ./paused shallow=50; toggle resumed; ./resumed shallow=50' 2>log
    assert_equal "$(query '[.rows[] | select(.process == "paused")] | length' hotspots --by process)" 0
    assert_between "$(of_function shallow total_samples --comm resumed)" 38 65
}

@test "with short copies, threads born while attaching are sampled once (simulated slow kernel)" {
    confine_to_rings 4096
    background "${confined[@]}" ./tasks births 8 20 >used
    local target=$pid workers='[.rows[] | select(.thread == "worker") | .self_samples]'
    wait_until test -e ready
    KPROF_SIMULATED_KERNEL=slow start_attached "${confined[@]}" ./krecord-simulated --scope user -p "$target"
    sleep 0.5
    touch go
    assert_exits "$recorder" 0
    assert_between "$(query "$workers | max" hotspots --by thread)" 17 28
    assert_between "$(query '.recording.samples + .recording.lost')" 620 950
}
