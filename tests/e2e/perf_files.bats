#!/usr/bin/env bats
# perf.data files, with perf itself as the oracle: those that it records here, and those from real
# PMUs in the folder that KPROF_PERF_DATA names (the test data of google/perf_data_converter).
load lib/common

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile split split.c -fPIE -pie
    compile framed split.c -fPIE -pie -fno-omit-frame-pointer
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export HOME=$PWD # for perf's cache
    unset PERF_BUILDID_DIR
    perf --version >/dev/null 2>&1 || skip "needs perf"
    cp "$BATS_FILE_TMPDIR"/{split,framed} .
}

perf_record() {
    need_sampling
    perf record -q --no-bpf-event "$@"
}

need_perf_with() {
    perf version --build-options | grep -qE " $1: \[ on" || skip "needs a perf with $1"
}

agree() {
    /usr/bin/python3 "$ROOT/tests/e2e/lib/perf_agree.py" "$@"
}

# need_real_file NAME: sets $file.
need_real_file() {
    file=${KPROF_PERF_DATA:-}/perf.data.$1
    [[ -n ${KPROF_PERF_DATA:-} ]] || skip "needs KPROF_PERF_DATA"
}

# assert_counts_of_perf FILE FUNCTION...
assert_counts_of_perf() {
    local names name count
    names=$(perf script -i "$1" -G -F ip,sym)
    for name in "${@:2}"; do
        count=$(of_function "$name" self_samples -i "$1" --no-inline)
        assert_equal "$count" "$(grep -c " $name\$" <<<"$names")"
    done
}

@test "DWARF stacks agree with perf's, and every view shows them" {
    need_perf_with dwarf
    perf_record -e cpu-clock -F 999 --call-graph dwarf ./split 300
    agree perf.data samples addresses unwinding
    assert_counts_of_perf perf.data hot warm
    run -0 kreport -i perf.data
    assert_contains "$output" "./split 300"
    run -0 --separate-stderr kreport folded -i perf.data
    assert_contains "$output" "main;run;hot"
    run -0 kreport flamegraph -i perf.data
    assert_contains "$output" warm
    run -0 kannotate source hot -i perf.data
    assert_contains "$output" "hot line"
    run -0 kannotate callgraph -i perf.data
    assert_contains "$output" warm
    run -0 kreport diff perf.data perf.data
    for view in tree timeline samples advice pprof trace html; do
        run -0 kreport $view -i perf.data -o out
    done
}

@test "call chains, several events, children and data addresses agree" {
    perf_record -g -e cpu-clock/freq=999/ -e page-faults/period=1/ -- sh -c './framed 60 & ./framed 60; wait'
    agree perf.data samples
    perf_record -g -e cpu-clock ./framed 60
    agree perf.data chains
    perf_record -d -e page-faults -c 1 ./framed 1
    agree perf.data data
}

@test "a group that its leader samples agrees" {
    perf_record -e '{cpu-clock,page-faults,task-clock}:S' -c 1000000 ./split 100
    agree perf.data samples addresses
}

@test "a running process agrees" {
    background ./split 20000
    perf_record -e cpu-clock -g -p $! -- sleep 0.3
    agree perf.data samples addresses
}

@test "a compressed file agrees" {
    need_perf_with zstd
    perf_record -z -e cpu-clock -F 999 --call-graph dwarf ./split 200
    agree perf.data samples unwinding
}

@test "a pipe agrees" {
    perf_record -e cpu-clock -g -o - ./framed 200 | cat >piped
    agree piped samples
    run -0 --separate-stderr of_function hot self_samples -i - < <(cat piped)
    assert_between "$output" 100 1000
    cat piped piped >joined
    run -1 kreport -i joined
    assert_contains "$output" "several perf.data files joined"
}

@test "build ids that are injected into a pipe vouch for its binaries" {
    perf_record -e cpu-clock:u -o - ./split 50 | perf inject -b >piped
    run -0 --separate-stderr of_function hot self_samples -i piped
    assert_between "$output" 20 1000
    run -0 --separate-stderr warning symbols-unverified -i piped
    assert_equal "$output" ""
}

@test "the kernel's functions have perf's names, from its cache and from the running kernel" {
    need_kernel_names
    perf_record -e cpu-clock:k -- dd if=/dev/zero of=/dev/null bs=512 count=300000 status=none
    name=$(query '.rows[0].function' hotspots -i perf.data --no-inline)
    names=$(perf script -F ip,sym)
    assert_contains "$names" " $name"
    cached=$(kreport folded -i perf.data)
    rm -r .debug
    run -0 --separate-stderr kreport folded -i perf.data
    assert_equal "$output" "$cached"
}

@test "without a build id, the running kernel names its own host's samples, with a warning" {
    need_kernel_names
    perf_record -B -e cpu-clock:k -- dd if=/dev/zero of=/dev/null bs=512 count=300000 status=none
    local name
    name=$(query '.rows[0].function' hotspots -i perf.data --no-inline)
    assert_contains "$(perf script -F ip,sym)" " $name"
    assert_contains "$(query '.warnings[].message' hotspots -i perf.data)" 'taken for the running one'
    python3 -c 'import os, sys
host = os.uname().nodename.encode() + bytes(1)
sys.stdout.buffer.write(open("perf.data", "rb").read().replace(host, b"?" + host[1:]))' >foreign
    assert_equal "$(query '.rows[0].function' hotspots -i foreign)" '[kernel]'
}

@test "a program that was rebuilt since is read from perf's cache, or not at all" {
    perf_record -e cpu-clock ./split 100
    count=$(of_function hot self_samples -i perf.data)
    assert_between "$count" 50 1000
    mv framed split
    run -0 --separate-stderr of_function hot self_samples -i perf.data
    assert_equal "$output" "$count"
    rm -r .debug
    run -0 --separate-stderr of_function hot self_samples -i perf.data
    assert_equal "$output" ""
}

@test "a sleep is a wait, with the stack of its switch" {
    need_kernel_samples
    perf_record -e context-switches -c 1 --call-graph dwarf --switch-events sleep 0.2
    row=$(query '[.rows[] | select(.reason == "other")] | max_by(.wait_ns) | .wait_ns' waits -i perf.data)
    assert_between "$row" 150e6 30e9
    run -0 kreport folded --weight wait -i perf.data
    assert_contains "$output" nanosleep
}

@test "switches are no data on locks, and their absence names perf's option" {
    perf_record -e cpu-clock --switch-events ./split 20
    assert_contains "$(query '.not_recorded | join(" ")' advice -i perf.data)" --locks
    perf_record -e cpu-clock ./split 20
    run -3 kreport waits -i perf.data
    assert_contains "$output" 'perf record --switch-events'
}

@test "with a clock named, the start is the time of day" {
    before=$(date +%s)
    perf_record -k mono -e cpu-clock ./split 20
    run -0 kreport info -i perf.data
    assert_between "$(date -d "$(awk '$1 == "Started" { print $2 }' <<<"$output")" +%s)" "$before" "$(date +%s)"
}

@test "real PMUs: samples and addresses agree" {
    for name in armv7-3.4 branch-4.14 busy.1-3.8 callgraph_and_branch-3.8 group_desc-4.14 intel_pt-4.14 \
        lost_samples-4.4 piped.no_attr_ids-4.14 piped.target.throttled-3.4 throttle-3.8; do
        need_real_file $name
        agree "$file" samples addresses
    done
    need_real_file hybrid_topology
    agree "$file" samples
}

@test "real PMUs: call chains and branches agree" {
    need_real_file callgraph_and_branch-3.8
    agree "$file" chains branches
    need_real_file branch-4.14
    agree "$file" branches
    run -0 --separate-stderr query '[.rows[].mispredicted] | add' branches -i "$file"
    assert_equal "$output" "$(perf script -f -i "$file" -F brstack | grep -o /M/ | wc -l)"
}

@test "real PMUs: losses, throttling and a hardware trace are told" {
    need_real_file lost_samples-4.4
    run -0 --separate-stderr query .recording.lost hotspots -i "$file"
    assert_equal "$output" 2
    need_real_file throttle-3.8
    run -0 --separate-stderr warning perf-throttled -i "$file"
    assert_contains "$output" "68 times"
    need_real_file intel_pt-4.14
    run -0 --separate-stderr warning import-unused -i "$file"
    assert_contains "$output" "hardware trace"
}
