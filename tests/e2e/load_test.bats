#!/usr/bin/env bats
# --load-test with the real fio and iperf3, and with stand-ins whose figures are known.
# shellcheck disable=SC2154 # bats sets $stderr, make_network $here and $there, and background $pid
load lib/common
load lib/network

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir disk bin
}

need_room() {
    df -k --output=avail,size disk | awk 'NR == 2 {exit !($1 > 300000 && $1 > 0.06 * $2)}' ||
        skip "needs a disk that is not nearly full"
}

# stand_in PROGRAM: its script comes on standard input.
stand_in() {
    { echo '#!/bin/sh' && cat; } >"bin/$1"
    chmod +x "bin/$1"
    PATH=$PWD/bin:$PATH
}

# In 2 s, 1,000 requests move 100 MB.
stand_in_for_fio() {
    local latency='"lat_ns": {"percentile": {"50.000000": 5000, "99.000000": 9000}}'
    local work="{\"io_bytes\": 100000000, \"runtime\": 2000, \"total_ios\": 1000, $latency}"
    need_room
    stand_in fio <<EOF
echo 'note: a warning {comes first}'
echo '{"fio version": "fio-0", "jobs": [{"job options": {"read": "}"}, "read": $work, "write": $work,
    "sync": {${latency/5000/7000}}}]}'
${1:-}
EOF
}

# of_test TEST FILTER [KREPORT_ARGUMENT...]
of_test() {
    NAME=$1 query ".rows[] | select(.test == env.NAME) | $2" capacity "${@:3}"
}

# assert_refused MESSAGE KRECORD_ARGUMENT...: and an earlier recording stays.
assert_refused() {
    echo earlier >krecord.data
    run -125 --separate-stderr krecord "${@:2}"
    assert_contains "$stderr" "$1"
    assert_equal "$(cat krecord.data*)" earlier
}

@test "fio measures a disk, and the directory is left as it was" {
    need_program fio
    need_room
    echo mine >disk/krecord.0.0
    krecord -d 1.4 --load-test disk=disk
    assert_equal "$(ls -A disk) $(<disk/krecord.0.0)" "krecord.0.0 mine"
    assert_equal "$(query '[.rows[].test] | join(" ")' capacity)" \
        "sequential-read sequential-write random-read random-write single-read sync"
    assert_equal "$(query '.rows | all(.bytes_per_s > 0 and .p50_ns > 0 and .p99_ns >= .p50_ns)' capacity)" true
    assert_between "$(of_test random-read '.bytes_per_s / .operations_per_s')" 4000 4200
    assert_equal "$(of_test sync .target)" "$(realpath disk)"
}

@test "the figures are fio's, and the summary has them" {
    stand_in_for_fio
    krecord --load-test disk=disk
    assert_equal "$(of_test random-write '"\(.bytes_per_s) \(.operations_per_s) \(.p50_ns) \(.p99_ns) \(.used_pct)"')" \
        "50000000 500 5000 9000 null"
    assert_equal "$(of_test sync .p50_ns)" 7000
    assert_equal "$(query '.capacity | length')" 6
    assert_equal "$(query .ended info)" target-exited
    run -3 kreport capacity --comm nobody
    run -3 kreport capacity -i "$ROOT/tests/golden/1.0.0/x86_64-samples.data"
}

@test "what cannot or must not be tested is refused, before anything runs" {
    stand_in_for_fio "touch '$PWD/ran'"
    touch file
    assert_refused "is a device" --load-test disk=/dev/null
    assert_refused "is not a directory" --load-test disk=file
    assert_refused "No such file" --load-test disk=disk --load-test disk=missing
    assert_refused "is no load test" --load-test disk
    assert_refused "names no host" --load-test net=
    assert_refused "names no host" --load-test net=--help
    assert_refused "is no port" --load-test net=127.0.0.1:65536
    assert_refused "records no program" --load-test disk=disk -- true
    assert_refused "to 10 min" --load-test disk=disk -d 1h
    [[ ! -e ran ]]
    for test in disk=disk:fio net=127.0.0.1:iperf3; do
        run -125 env PATH=/nowhere "$KPROF_BUILD/krecord" --load-test "${test%:*}"
        assert_contains "$output" "Install the package ${test#*:}"
    done
}

@test "a nearly full disk is refused" {
    need_root
    unshare --mount mount -t tmpfs none disk || skip "needs to mount a tmpfs"
    run -125 unshare --mount sh -c 'mount -t tmpfs -o size=100m none disk && krecord --load-test disk=disk'
    assert_contains "$output" "nearly full"
}

@test "a program that fails or talks nonsense leaves no recording" {
    need_room
    stand_in fio <<<'echo "fio: out of order" >&2; exit 1'
    assert_refused "fio: out of order" --load-test disk=disk
    stand_in fio <<<"echo '{\"jobs\": [{\"write\": {\"io_bytes\": '"
    assert_refused "has no result" --load-test disk=disk
}

@test "an interruption ends the program, keeps the results so far, and leaves no file" {
    stand_in_for_fio "case \$* in *randread*) echo \$\$ >'$PWD/stuck'; exec sleep 60; esac"
    for signal in INT TERM HUP; do
        rm -f stuck
        background krecord --load-test disk=disk
        wait_until test -s stuck
        assert_equal "$(find . -name '.krecord*')" ""
        kill "-$signal" "$pid"
        wait "$pid"
        [[ ! -e /proc/$(<stuck) ]]
        assert_equal "$(query '"\(.rows | length) \(.warnings[-1].code)"' capacity)" "2 load-test-cut"
    done
}

# in_all FIELD TEST: that rate of the program's, times the length of its recording.
in_all() {
    of_test "$2" ".$1 * $(query .recording.duration_ns info -i program.data) / 1e9" -i krecord.data -i program.data
}

@test "a program's syncs are set beside the disk's limit" {
    need_bpf
    stand_in_for_fio
    krecord --load-test disk=disk
    krecord --io -o program.data -- dd if=/dev/zero of=disk/log bs=4k count=50 oflag=dsync
    assert_between "$(in_all used_operations_per_s sync)" 49.5 50.5
    assert_between "$(in_all used_pct sync)" 9.9 10.1
    assert_contains "$(kreport capacity -i krecord.data -i program.data)" "At its nearest limit, the program used"
    assert_lacks "$(kreport capacity -i krecord.data -i program.data)" "Without the calls"
}

@test "made-up bytes are set beside it, on average and by --time" {
    stand_in_for_fio
    krecord --load-test disk=disk
    /usr/bin/python3 -B "$ROOT/tests/e2e/lib/craft_load.py" sync >program.data
    for time in 0..10 0.3..1.7; do
        assert_equal "$(of_test sequential-write '"\(.used_bytes_per_s) \(.used_pct) \(.peak_pct) \(.used_source)"' \
            -i krecord.data -i program.data --time "$time")" "500000 1 1 any-disk"
    done
    assert_equal "$(of_test sync .used_pct -i krecord.data -i program.data)" null
    assert_contains "$(query '.warnings[].code' capacity -i krecord.data -i program.data)" hosts-differ
}

@test "iperf3 measures a shaped link, and a program's bytes are set beside that" {
    need_program iperf3
    need_bpf
    make_network here
    make_link
    shape_link rate 40mbit burst 32k limit 100k
    background "${there[@]}" iperf3 -s -p 5555 >server.log
    wait_until is_listening 5555 "${there[@]}"
    "${here[@]}" krecord -d 2 --load-test net=10.9.0.2:5555
    assert_equal "$(query '[.rows[] | .target, .test] | join(" ")' capacity)" "10.9.0.2:5555 send 10.9.0.2:5555 receive"
    assert_between "$(of_test send .bytes_per_s)" 1 5.5e6

    compile lose lose_packets.c
    background "${there[@]}" ./lose sink 10.9.0.2 1
    wait_until is_listening 7000 "${there[@]}"
    "${here[@]}" krecord --io -o program.data -- ./lose upload 10.9.0.2 1000
    assert_between "$(in_all used_bytes_per_s send)" 999000 1001000
    assert_between "$(in_all used_bytes_per_s receive)" 0 0
}

@test "a host without a server is told how to get one" {
    need_program iperf3
    make_network here
    run -125 "${here[@]}" krecord --load-test net=127.0.0.1
    assert_contains "$output" "iperf3 -s -p 5201"
    [[ ! -e krecord.data ]]
}

@test "an address may be IPv6, and a server that serves once gives one result" {
    stand_in iperf3 <<EOF
echo "\$*" >>'$PWD/calls'
case \$* in *--reverse*) echo '{"error": "the server has gone"}'; exit 1; esac
echo '{"intervals": [{"streams": [{"rtt": 30}]}, {"streams": [{"rtt": 10}]}, {"streams": [{"rtt": 20}]}],
    "end": {"sum_sent": {"bytes": 9000, "retransmits": 3}, "sum_received": {"bytes": 8000, "seconds": 2}}}'
EOF
    krecord --load-test 'net=[::1]:77' --load-test net=::1
    assert_equal "$(query '[.rows[] | .target, .bytes_per_s, .p50_ns, .p99_ns, .retransmissions] | join(" ")' capacity)" \
        "[::1]:77 4000 20000 30000 3 [::1]:5201 4000 20000 30000 3"
    assert_contains "$(head -n 1 calls)" "--client=::1 --port=77 --time=5"
    assert_contains "$(query '.warnings[].message' capacity)" "the server has gone"
}

@test "beside a program's recording, a load test changes neither its times nor the advice on it" {
    local golden=$ROOT/tests/golden/1.1.0 facts='"\(.duration_ns) \(.cpu_time_ns) \(.advice[0].finding)"' alone
    alone=$(query "$facts" -i "$golden/x86_64-gil.data")
    assert_contains "$alone" GIL
    assert_equal "$(query "$facts" -i "$golden/x86_64-capacity.data" -i "$golden/x86_64-gil.data")" "$alone"
}
