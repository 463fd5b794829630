#!/usr/bin/env bats
# Fails the tools' writes and allocations, one in each run. Where there are more calls than
# FAULT_RUNS, it takes that many, evenly spread from FAULT_SEED on.
# shellcheck disable=SC2154 # background sets $pid
load lib/common

RUNS=${FAULT_RUNS:-10}

setup_file() {
    need_sampling
    cd "$BATS_FILE_TMPDIR" || return
    compile failing.so failing.c -shared -fPIC -ldl
    compile split split.c
    compile scenes locks_scenes.c
    compile gperftools split.c -Wl,--no-as-needed -lprofiler
    krecord -o cpu.data ./split 100
    krecord -o locks.data --locks=exact ./scenes holders 2
    CPUPROFILE=split.prof ./gperftools 100
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR"/{split,scenes,*.data,*.prof} .
}

# fail_once CALL N COMMAND...: sets $status. Its output is in `out`, and its messages in `log`.
fail_once() {
    status=0
    rm -f krecord.data* calls began survived
    may_fail timeout 60 env FAIL_CALL="$1" FAIL_AT="$2" FAIL_LOG="$PWD/calls" \
        ASAN_OPTIONS="${ASAN_OPTIONS:-}:verify_asan_link_order=0" \
        LD_PRELOAD="$BATS_FILE_TMPDIR/failing.so" "${@:3}" >out 2>log || status=$?
}

# fail_each CALL CHECK COMMAND...: `expected` holds what a run without a failure printed.
fail_each() {
    local call=$1 check=$2 calls stride at stopped=0 wrong=0
    [[ $call == write || -z ${KPROF_SANITIZED:-} ]] || skip "AddressSanitizer has an allocator of its own"
    fail_once "$call" 0 "${@:3}"
    assert_equal "$status" 0
    mv out expected
    calls=$(<calls)
    stride=$(((calls + RUNS - 1) / RUNS))
    for ((at = 1 + ${FAULT_SEED:-7} % stride; at <= calls; at += stride)); do
        fail_once "$call" "$at" "${@:3}"
        ((status == 0)) || stopped=$((stopped + 1))
        "$check" || fail "${*:3}: $call $at of $calls: status $status: $(<log)" || wrong=1
    done
    ((!wrong))
    ((stopped)) || fail "${*:3}: no failed $call was noticed"
}

names_the_cause() {
    grep -qiE '^k[a-z]+: .*(out of memory|cannot allocate memory|no space left)' log
}

# The same report, one that says what it lacks, or an error.
reader_coped() {
    case $status in
    0) cmp -s out expected || grep -q 'warning: .* left out' log ;;
    1) names_the_cause ;;
    *) false ;;
    esac
}

# The command ran to its end or never began, and what was written can be read.
recorder_coped() {
    ((status == 0)) || { ((status == 125)) && names_the_cause; } || return
    [[ ! -e began ]] || wait_until test -e survived || return
    if ((status == 0)); then
        [[ $(query .recording.complete info) == true ]]
    elif [[ -s krecord.data ]]; then
        may_fail kreport info >/dev/null 2>>log || grep -q 'cut short before its first record' log
    fi
}

# record_each CALL COMMAND [OPTION...]
record_each() {
    fail_each "$1" recorder_coped krecord "${@:3}" sh -c ": >began; $2 && : >survived"
}

@test "krecord's writes" {
    record_each write './split 20'
    record_each write './scenes holders 1' --locks=exact --embed all
}

@test "krecord's allocations" {
    record_each allocation './split 20' --scope user
}

@test "krecord's allocations, with locks" {
    record_each allocation './scenes holders 1' --scope user --locks --embed names
}

target_runs_on() {
    recorder_coped && grep -q '^State:.[RS]' "/proc/$pid/status"
}

@test "krecord's allocations, attached" {
    background ./split 600000
    fail_each allocation target_runs_on krecord --scope user --embed names -d 20ms -p "$pid"
}

@test "the readers' writes" {
    fail_each write reader_coped kreport -i cpu.data
    fail_each write reader_coped kreport pprof -i cpu.data -o /dev/stdout
    fail_each write reader_coped kreport html -i locks.data --listings 1
    fail_each write reader_coped kreport hotspots -i split.prof
    fail_each write reader_coped kannotate -i cpu.data
}

@test "kreport's allocations" {
    fail_each allocation reader_coped kreport -i cpu.data -i locks.data
    fail_each allocation reader_coped kreport tree -i cpu.data --callers --focus 'h.t' --format json
    fail_each allocation reader_coped kreport locks -i locks.data
    fail_each allocation reader_coped kreport pprof -i cpu.data -o /dev/stdout
    fail_each allocation reader_coped kreport diff cpu.data cpu.data
}

@test "kannotate's allocations" {
    fail_each allocation reader_coped kannotate -i cpu.data
    fail_each allocation reader_coped kannotate callgraph -i cpu.data
}
