#!/usr/bin/env bats
# The rules of advice that need an Arm CPU or a cgroup, and those that read Arm instructions.
load ../e2e/lib/guest
load ../e2e/lib/advice

setup_file() {
    guest_compile exclusive advice_scenes.c -march=armv8-a -mno-outline-atomics
    guest_compile outlined advice_scenes.c -march=armv8-a -moutline-atomics
    guest_compile scalar annotate_multiply.c -fno-tree-vectorize
    guest_compile vector annotate_multiply.c -O3
    guest_compile burner split.c
    guest_job code <<'EOF'
record() { krecord -e cpu-clock --scope user "$@"; }
record -o exclusive exclusive count
record -o outlined outlined count
record -o spin outlined spin
record -o spinlock outlined spinlock
record -o recur outlined recur
record -d 0.4 -o scalar scalar 100000000
record -d 0.4 -o vector vector 100000000
EOF
    guest_job quota <<'EOF'
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/limited
for quota in 30000 400000; do
    echo "$quota 100000" >/sys/fs/cgroup/limited/cpu.max
    sh -c 'echo $$ >/sys/fs/cgroup/limited/cgroup.procs; exec burner 100000' &
    until grep -q . /sys/fs/cgroup/limited/cgroup.procs; do sleep 0.1; done
    krecord -e cpu-clock -F 200 --scope user --embed names -d 2 -o $quota -p $!
    kill $!
    wait
done
EOF
    # On the host's clock, a starved emulator would take too few samples for any rule to judge.
    guest_boot --cpus 2 --slow-icount
}

@test "no-lse-atomics, unless the build picks LSE at run time" {
    guest_result code
    assert_advice no-lse-atomics -i exclusive
    assert_advice_at count "$ROOT/tests/workloads/advice_scenes.c" "count adds"
    assert_healthy -i outlined
}

@test "busy waits and scalar loops are recognised in Arm code" {
    guest_result code
    assert_advice spinning -i spin
    assert_advice spinning -i spinlock
    assert_advice_at take_spinlock "$ROOT/tests/workloads/advice_scenes.c" "take_spinlock waits"
    assert_advice scalar-loop -i scalar
    assert_healthy -i vector
    assert_healthy -i recur
}

@test "cpu-throttled, until the quota is raised" {
    guest_result quota
    assert_advice cpu-throttled -i 30000
    assert_contains "$(field .finding)" "limit of 0.3 CPUs"
    assert_no_advice -i 400000
}
