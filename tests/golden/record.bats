#!/usr/bin/env bats
# Makes this version's golden recordings; see README.md. It is no test, and only uses their helpers.
load ../e2e/lib/guest

# The programs are built and run as if in /srv, so that no path of this machine is recorded.
stage_programs() {
    local flags=("-ffile-prefix-map=$ROOT=/srv" "-ffile-prefix-map=$PWD=/srv")
    mkdir -p "$1/tests/workloads"
    cp "$ROOT"/tests/workloads/{burn.h,bare.c,golden.c,locks_scenes.c,sorted_branch.c} "$1/tests/workloads"
    # With --embed all, any other program would bring the C library's code into the tree.
    compile "$1/bare" bare.c -nostdlib -static "${flags[@]}"
    compile "$1/golden" golden.c "${flags[@]}"
    compile "$1/scenes" locks_scenes.c "${flags[@]}"
    compile "$1/sorted_branch" sorted_branch.c -O0 "${flags[@]}"
}

keep() {
    local directory name
    directory=$BATS_TEST_DIRNAME/$(krecord --version | cut -d' ' -f2)
    mkdir -p "$directory"
    for name; do
        [[ ! -e $directory/$name ]] || fail "$directory/$name is there already, and must stay" || return
        install -m 644 "$name" "$directory"
    done
}

@test "x86-64, on this machine" {
    need_root
    assert_equal "$(uname -m)" x86_64
    stage_programs stage
    cp "$KPROF_BUILD"/{krecord,libkrecord-locks.so} stage
    unshare --uts --mount env -i PATH=/srv:/usr/bin:/bin sh -e <<'END'
hostname golden
mount --bind stage /srv
cd /srv
krecord -o x86_64-samples.data --embed lines -e cpu-clock,page-faults ./golden
krecord -o x86_64-code.data --embed all --scope user --no-system --delay 5ms -d 30ms ./bare
krecord -o x86_64-exact.data --locks=exact --embed lines ./scenes holders 3
krecord -o x86_64-deadlock.data --locks=trace --embed lines -d 1 ./scenes deadlock
krecord -o x86_64-simulated.data --branches=simulate --embed names ./sorted_branch unsorted 5
END
    cd stage
    keep x86_64-*.data
}

@test "x86-64: Python" {
    need_bpf
    mkdir stage
    cp "$KPROF_BUILD/krecord" "$ROOT/tests/python/scenes.py" stage
    unshare --uts --mount env -i PATH=/srv:/usr/bin:/bin sh -e <<'END'
hostname golden
mount --bind stage /srv
cd /srv
krecord -o x86_64-python.data --embed lines --scope user -F 499 python3 -S scenes.py gil
krecord -o x86_64-gil.data --locks --embed lines --scope user python3 -S scenes.py hogged_gil
END
    cd stage
    keep x86_64-*.data
}

@test "x86-64: the heap" {
    need_root
    mkdir stage
    cp "$KPROF_BUILD"/{krecord,libkrecord-heap.so} stage
    compile stage/scenes heap_scenes.c "-ffile-prefix-map=$ROOT=/srv" "-ffile-prefix-map=$PWD=/srv"
    unshare --uts --mount env -i PATH=/srv:/usr/bin:/bin sh -e <<'END'
hostname golden
mount --bind stage /srv
cd /srv
krecord -o x86_64-heap.data --heap=exact --embed lines --scope user ./scenes server 1500 1
END
    cd stage
    keep x86_64-heap.data
}

@test "x86-64: a runtime whose locks are hidden" {
    need_root
    mkdir stage
    cp "$KPROF_BUILD/krecord" "$ROOT/tests/workloads/go_mutex.go" stage
    (cd stage && go build -trimpath go_mutex.go)
    unshare --uts --mount env -i PATH=/srv:/usr/bin:/bin sh -e <<'END'
hostname golden
mount --bind stage /srv
cd /srv
krecord -o x86_64-hidden.data --locks=trace --embed names ./go_mutex
END
    cd stage
    keep x86_64-hidden.data
}

@test "x86-64: data addresses" {
    need_root
    mkdir stage
    cp "$KPROF_BUILD"/{krecord,libkrecord-heap.so} stage
    compile stage/scenes data_scenes.c "-ffile-prefix-map=$ROOT=/srv" "-ffile-prefix-map=$PWD=/srv"
    unshare --uts --mount env -i PATH=/srv:/usr/bin:/bin sh -e <<'END'
hostname golden
mount --bind stage /srv
cd /srv
krecord -o x86_64-data.data --data --heap -F 299 --embed lines --scope user --no-system \
    sh -c 'scenes elements 200; scenes matrix 400'
END
    cd stage
    keep x86_64-data.data
}

@test "x86-64: memory errors" {
    need_root
    mkdir stage
    cp "$KPROF_BUILD"/{krecord,libkrecord-heap.so} stage
    compile stage/errors memory_errors.c "-ffile-prefix-map=$ROOT=/srv" "-ffile-prefix-map=$PWD=/srv"
    unshare --uts --mount env -i PATH=/srv:/usr/bin:/bin sh -e <<'END'
hostname golden
mount --bind stage /srv
cd /srv
krecord -o x86_64-guards.data --heap-guard=all -F 1 --embed lines --scope user --no-system \
    ./errors overflow underflow late_read double_free inner_free
END
    cd stage
    keep x86_64-guards.data
}

@test "x86-64: repeated runs, of which one set sleeps longer" {
    need_root
    mkdir stage
    cp "$KPROF_BUILD/krecord" stage
    compile stage/phases phases.c "-ffile-prefix-map=$ROOT=/srv" "-ffile-prefix-map=$PWD=/srv"
    unshare --uts --mount env -i PATH=/srv:/usr/bin:/bin sh -e <<'END'
hostname golden
mount --bind stage /srv
cd /srv
krecord -o x86_64-runs.data --repeat 5 --locks=trace --embed names --scope user --no-system ./phases 30 20 10 8
krecord -o x86_64-slow-runs.data --repeat 5 --locks=trace --embed names --scope user --no-system ./phases 30 200 10 8
END
    cd stage
    keep x86_64-runs.data x86_64-slow-runs.data
}

@test "x86-64: the first of those on a crowded machine" {
    need_root
    mkdir stage
    cp "$KPROF_BUILD/krecord" stage
    compile stage/phases phases.c "-ffile-prefix-map=$ROOT=/srv" "-ffile-prefix-map=$PWD=/srv"
    for _ in $(seq $((5 * $(nproc)))); do
        background stage/phases 60000 0 0
    done
    unshare --uts --mount env -i PATH=/srv:/usr/bin:/bin sh -e <<'END'
hostname golden
mount --bind stage /srv
cd /srv
krecord -o x86_64-crowded-runs.data --repeat 5 --embed names --scope user ./phases 30 20 10 8
END
    cd stage
    keep x86_64-crowded-runs.data
}

@test "a JVM, on this machine" {
    need_root
    mkdir stage
    javac -d stage "$ROOT/docs/examples/Shop.java"
    cp "$(type -P krecord)" stage
    unshare --uts --mount env -i PATH=/srv:/usr/bin:/bin sh -e <<'END'
hostname golden
mount --bind stage /srv
cd /srv
java -XX:+UseSerialGC -Xmn4m Shop &
trap "kill $!" EXIT
sleep 2
krecord -o x86_64-java.data --heap --java-heap -F 1 --embed names --scope user --no-system -p $! -d 5
END
    cd stage
    keep x86_64-java.data
}

@test "x86-64: input and output" {
    need_root
    mkdir stage
    cp "$KPROF_BUILD/krecord" stage
    compile stage/scenes io_scenes.c "-ffile-prefix-map=$ROOT=/srv" "-ffile-prefix-map=$PWD=/srv"
    unshare --uts --mount env -i PATH=/srv:/usr/bin:/bin sh -e <<'END'
hostname golden
mount --bind stage /srv
cd /srv
krecord -o x86_64-io.data --io --embed lines --scope user ./scenes kinds >ports
END
    cd stage
    keep x86_64-io.data
}

@test "x86-64: lost packets" {
    need_root
    mkdir stage
    cp "$KPROF_BUILD/krecord" stage
    compile stage/lose lose_packets.c "-ffile-prefix-map=$ROOT=/srv" "-ffile-prefix-map=$PWD=/srv"
    unshare --uts --mount --net env -i PATH=/srv:/usr/bin:/bin sh -e <<'END'
hostname golden
ip link set lo up
mount --bind stage /srv
cd /srv
krecord -o x86_64-drops.data --io --embed names sh -c 'lose burst 127.0.0.1 60; lose rush ::1 43'
END
    cd stage
    keep x86_64-drops.data
}

@test "x86-64: load tests" {
    need_root
    mkdir stage
    cp "$KPROF_BUILD/krecord" stage
    unshare --uts --mount --net env -i PATH=/srv:/usr/bin:/bin sh -e <<'END'
hostname golden
ip link set lo up
mount --bind stage /srv
cd /srv
timeout 20 iperf3 -s >/dev/null &
krecord -o x86_64-capacity.data -d 2 --load-test disk=. --load-test net=127.0.0.1
kill $!
END
    cd stage
    keep x86_64-capacity.data
}

@test "x86-64: sums, which krecord adds only to far larger files" {
    install -m 644 "$BATS_TEST_DIRNAME/1.0.0/x86_64-samples.data" x86_64-summed.data
    add_sums x86_64-summed.data
    keep x86_64-summed.data
}

@test "aarch64, in QEMU" {
    WORKLOAD_CC=aarch64-linux-gnu-gcc stage_programs "$GUEST_ROOT/srv"
    guest_job record <<'END'
hostname golden
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/golden
(sleep 0.5; exec /srv/golden) &
echo $! >/sys/fs/cgroup/golden/cgroup.procs
krecord -o aarch64-samples.data --embed lines --topdown --cgroup /golden -d 1
wait
krecord -o aarch64-code.data --embed all --scope user --no-system --delay 20ms -d 30ms /srv/bare
krecord -o aarch64-trace.data --locks=trace --embed lines /srv/scenes holders 3
END
    guest_boot --cpus 1 --icount
    guest_result record
    keep aarch64-*.data
}

@test "synthetic: made-up counts of a Zen 4, and made-up branch stacks" {
    write_counts >synthetic-counts.data <<'END'
pmu cpu amd=0x19 model=0x11 level=1
group 25 cycles=1000000 dispatched_ops=3000000 retired_ops=2400000
group 25 cycles=1000000 frontend_slots=1200000 backend_slots=1500000 sibling_slots=300000
group 50 cycles=2000000 instructions=4000000 branches=800000 branch_misses=40000
source 3
site 0x1010 1 400000 36000 400 100
site 0x1040 2 100000 1000 200 50
END
    keep synthetic-counts.data
}
