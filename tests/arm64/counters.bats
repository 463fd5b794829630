#!/usr/bin/env bats
# The counters on QEMU's PMU: seven counters, of which only cycles and instructions ever count.
# shellcheck disable=SC2154 # bats sets $stderr
load ../e2e/lib/guest
load ../e2e/lib/counters

setup_file() {
    guest_compile split split.c
    guest_job kunpeng <<'EOF'
krecord --topdown=3 --branches split 300
EOF
    guest_boot --midr 0x481fd010 --cpus 1 --icount

    guest_job launched user <<'EOF'
krecord --topdown split 150
EOF
    # Five of split's usual rounds are one sampling period here, so its system call can catch every sample.
    guest_compile steady split.c -DSPINS=20000000
    guest_job system <<'EOF'
steady 60000 &
krecord --topdown -a -d 0.3
kill $!
EOF
    guest_job cgroup <<'EOF'
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/service
cp /usr/local/bin/split other
./other 60000 & outsider=$!
split 60000 &
echo $! >/sys/fs/cgroup/service/cgroup.procs
krecord --topdown --cgroup /service -d 0.4
kill $! $outsider
EOF
    guest_job brief <<'EOF'
krecord sh -c 'split 100; for each in $(seq 30); do split 0; done'
EOF
    guest_job check <<'EOF'
krecord --check
EOF
    guest_job self-test <<'EOF'
for part in samples locks formulas; do krecord --self-test=$part; done
EOF
    guest_boot --cpu neoverse-n1 --cpus 1 --icount
}

@test "a Kunpeng whose vendor events are dead is refused" {
    guest_result kunpeng
    run -3 --separate-stderr kreport topdown
    assert_equal "$output" ""
    assert_contains "$stderr" "no top-down figures for Kunpeng 920"
    assert_contains "$stderr" "read zero"
    run -3 kreport branches
    assert_contains "${lines[-1]}" "no events for branches"
}

@test "groups that do not fit take turns on the counters" {
    guest_result kunpeng
    local groups
    groups=$(list_groups krecord.data)
    assert_between "$(wc -l <<<"$groups")" 7 12
    assert_between "$(cut -d' ' -f1 <<<"$groups" | sort -n | tail -1)" 5 5
    # Each got its turns, and with -icount a cycle is a nanosecond.
    assert_between "$(awk '{ print $3 / $2 }' <<<"$groups" | sort -n | head -1)" 0.03 0.3
    assert_between "$(awk '{ print $4 / $3 }' <<<"$groups" | sort -n | head -1)" 0.95 1.05
}

@test "an N1 gives its true IPC over time, and no figure from its dead stall counters" {
    guest_result launched
    assert_between "$(query .ipc topdown)" 0.99 1.01
    assert_equal "$(query '.rows[] | select(.metric == "backend_stall_share").value' topdown)" null
    assert_between "$(query '[.rows[].ipc] | min' topdown --by time)" 0.99 1.01
    assert_equal "$(query '.rows[0].thread' topdown --by thread)" split
}

@test "system-wide, groups are sampled on any kernel" {
    guest_result system
    assert_equal "$(query '.rows[0].function' topdown --by function)" hot
    assert_between "$(query '.rows[0].ipc' topdown --by function)" 0.99 1.01
    assert_between "$(query .ipc topdown --cpu 0)" 0.99 1.01
}

@test "of two programs on one CPU, only that in the cgroup is counted" {
    guest_result cgroup
    assert_equal "$(query '[.rows[].thread] | unique | join(",")' topdown --by thread)" split
    assert_between "$(query '.groups[0].running_ns' topdown)" 120e6 260e6
    assert_between "$(query .ipc topdown)" 0.99 1.01
}

@test "the bursts of samples with which cycles start in a process do not skew folded stacks" {
    guest_result brief
    local share
    share=$(of_function hot total_pct)
    assert_between "$(kreport folded | awk '{ all += $NF } /;hot[; ]/ { hot += $NF } END { print 100 * hot / all }')" \
        "$share - 2" "$share + 2"
}

@test "--check names the core and what it can give" {
    guest_result check
    assert_contains "$output" "only IPC and miss rates: no slot counters are known for Neoverse N1"
}

@test "the static krecord tests itself, with nothing but busybox beside it" {
    guest_result self-test
    assert_verdicts pass 'CPU shares' stacks 'CPU time' 'locks, trace' formulas
    assert_verdicts skip 'perf stat' 'locks, exact'
    assert_contains "$output" "by cycles"
}
