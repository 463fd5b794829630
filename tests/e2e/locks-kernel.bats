# What only the capture through BPF can do. locks-trace.bats and wait-evidence.bats test the rest of
# it, and under their second names the capture that it falls back to.
# shellcheck disable=SC2154 # background sets $pid
load lib/common
load lib/locks-kernel

setup_file() {
    export CAUSES=$BATS_FILE_TMPDIR/causes
    compile "$CAUSES" wait_causes.c
}

play() {
    need_bpf
    timeout 60 krecord --locks -- "$CAUSES" "$1" >truth.json
    read_facts
}

# The ids of the BPF programs that a process holds.
programs_of() {
    cat /proc/"$1"/fdinfo/* 2>/dev/null | awk '$1 == "prog_id:" { print $2 }' | sort -u
}

none_is_loaded() {
    local id
    for id in "$@"; do
        ! bpftool prog show id "$id" >/dev/null 2>&1 || return 1
    done
}

@test "--check says which capture is in use" {
    need_bpf
    need_lock_tracing
    run -0 krecord --check
    grep -Eq '^waits by BPF +yes +--locks=trace uses it' <<<"$output"
    KPROF_NO_BPF=1 run -0 krecord --check
    grep -Eq '^waits by BPF +no +KPROF_NO_BPF is set' <<<"$output"
    grep -Eq '^tracepoints +yes .*--locks=trace uses' <<<"$output"
    enter_user_directory
    run -0 as_user krecord --check
    grep -Eq '^waits by BPF +no .*CAP_BPF' <<<"$output"
}

@test "without BTF, the tracepoints serve" {
    need_bpf
    need_lock_tracing
    need_no_vmlinux
    # shellcheck disable=SC2016
    unshare -m sh -ec 'mount -t tmpfs none /sys/kernel/btf; krecord --check >check; "$@"' - \
        krecord --locks=trace -- "$CAUSES" timer >truth.json
    grep -Eq '^waits by BPF +no .*BTF' check
    read_facts
    check_timer by-length
}

@test "fsync and a major fault are ended by the disk, and differ in the kernel" {
    [[ $(stat -f -c %T .) =~ ^(ext2/ext3|xfs)$ ]] || skip "needs a test directory on ext4 or XFS"
    need_kernel_names
    play disk
    assert_equal "$(main_waker await_sync .kind) $(main_waker await_page .kind)" "disk disk"
    assert_contains "$(fact 'under("await_sync") | most(.kernel)')" fsync
    assert_contains "$(fact 'under("await_page") | most(.kernel)')" filemap_fault
}

@test "a packet from outside is the network's, though its sender's thread delivers it" {
    need_bpf
    timeout 60 krecord --locks -- "$CAUSES" receiver | "$CAUSES" sender
    read_facts
    check_network
}

@test "a process outside is a waker by pid and name only, and the queuing after it is right" {
    need_bpf
    cp "$CAUSES" outsider
    mkfifo requests
    exec 4<>requests
    background taskset -c "$(first_cpu)" ./outsider client >requests
    # What was sent while krecord started is read at once.
    timeout 60 krecord --locks -- taskset -c "$(first_cpu)" "$CAUSES" server <requests >truth.json
    read_facts
    assert_equal "$(main_waker serve '"\(.kind) \(.name) \(.pid) \(.stack)"')" "process outsider $pid "
    assert_near "$(fact '.waits | map(select(.stack | has_frame("serve"))) | total(.runqueue_ns)')" runqueue_ns
    assert_equal "$(fact "[.waits[], .spans[] | select(.pid == $pid)] | length")" 0
}

@test "from inside a pid namespace, a waker beyond it has a name and no pid" {
    need_bpf
    cp "$CAUSES" outsider
    ./outsider client | unshare --pid --fork --mount-proc krecord --locks -- "$CAUSES" server >truth.json
    read_facts
    assert_equal "$(main_waker serve '"\(.kind) \(.name) \(.pid)"')" "process outsider 0"
}

@test "an attach takes in later children, and no other process of the same program" {
    need_bpf
    mkfifo go
    # shellcheck disable=SC2016
    background sh -c 'read -r _ <go; "$0" timer >other & wait' "$CAUSES"
    # shellcheck disable=SC2016
    background sh -c 'read -r _ <go; "$0" child; true' "$CAUSES"
    background krecord --locks -p "$pid" 2>log
    wait_until grep -q recording log
    printf '\n\n' >go
    wait "$pid"
    read_facts
    check_child
    assert_equal "$(fact 'under("await_timer") | length')" 0
}

@test "a thread that runs on after its last switch is not left waiting" {
    need_bpf
    krecord --locks -d 0.5 -- sh -c 'sleep 0.1; while :; do :; done'
    read_facts
    assert_between "$(fact "(.spans | total(.running_ns)) / $(query .recording.samples)e6")" 0.8 \
        "1.2 + $(stolen_ns 400000000) / 2e8"
}

@test "both captures agree, also when there are too many waits for a stack each" {
    need_lock_tracing
    local each manner='most([.reason, .syscall, .timeout, .stack, (.wakers[0] | .kind, .stack)])'
    for each in '' 1; do
        export KPROF_NO_BPF=$each
        play child
        check_child
        fact "under(\"await_bytes\") | $manner" >"manners$each"
        play timer
        check_timer "${each:+by-length}"
        fact "under(\"await_timer\") | $manner" >>"manners$each"
        play wrapper
        check_wrapper
        fact "under(\"ask_seldom\") | $manner" >>"manners$each"
    done
    diff manners manners1
}

@test "a hot lock's lost races are gathered: a stopped recorder misses none" {
    need_bpf
    compile futex_lock futex_lock.c
    # shellcheck disable=SC2016
    krecord --locks -- sh -c 'kill -STOP $PPID; ./futex_lock chatter 200000; kill -CONT $PPID'
    assert_equal "$(query '"\(.lost_events) \(.rows[] | select(.lock == "gate").contended)"' locks)" "0 200000"
}

@test "a busy thread's short sleeps are summed: a stopped recorder misses none" {
    need_bpf
    # shellcheck disable=SC2016
    krecord --locks -- sh -c 'kill -STOP $PPID; "$@"; kill -CONT $PPID' - \
        taskset -c "$(first_cpu)" "$CAUSES" rally >truth.json
    assert_equal "$(query .lost_events waits)" 0
    read_facts
    check_rally
}

has_all_sleeps() {
    cp growing.data krecord.data && assert_all_sleeps \
        "$(query '[.rows[] | select(.function == "await_ball" and .reason == "io").count] | add' waits)"
}

@test "the sums of a thread that falls silent reach the file while it sleeps, and only once" {
    need_bpf
    background krecord --locks -o growing.data -- "$CAUSES" resting >truth.json
    wait_until test -s truth.json
    end_with_test "$(jq .pid truth.json)"
    wait_until has_all_sleeps
    kill -TERM "$pid"
    wait "$pid" || true
    cp growing.data krecord.data
    read_facts
    check_rally
    assert_equal "$(fact '[.waits[] | select(.syscall == "pause" or .syscall == "ppoll") |
        select(.reason != "runqueue")] | total(.count)')" 1
}

# sum_over_files FILTER
sum_over_files() {
    local file sum=0
    for file in files/*.data; do
        cp "$file" krecord.data
        read_facts
        sum=$(fact "$sum + ($1)")
    done
    echo "$sum"
}

# check_turns WRAPPER...
check_turns() {
    # shellcheck disable=SC2016
    "$@" krecord -q --locks --rotate 1s -o files -- taskset -c "$(first_cpu)" \
        sh -c 'for _ in $(seq 16); do "$0" turns & done; wait' "$CAUSES" >truth.json
    local sleeps='.waits | map(select(.thread == "causes" and .reason == "sleep" and (.open | not)))'
    assert_equal "$(sum_over_files "$sleeps"' | map(select(any(.wakers[]; .kind == "none"))) | length')" 0
    assert_all_sleeps "$(sum_over_files "$sleeps | total(.count)")"
}

@test "no batch of sleeps falls between two files, or is in both" {
    need_bpf
    # shellcheck disable=SC2016
    krecord -q --locks --rotate 1s -o files -- sh -c '"$0" rally; sleep 0.8; "$0" rally' "$CAUSES" >truth.json
    assert_all_sleeps "$(sum_over_files "[.waits[] | select(.reason == \"io\" and .syscall == \"read\" and
        (.open | not) and (.pid | IN($(jq -rs 'map(.pid) | join(",")' truth.json))))] | total(.count)")"
}

@test "a preemption that a cut splits is not taken for the sleep that follows it" {
    need_bpf
    check_turns env
}

@test "nor is it in a time namespace" {
    need_bpf
    unshare --time --fork true 2>/dev/null || skip "needs to make a time namespace"
    check_turns unshare --time --monotonic 100000 --fork
}

@test "a sleep that a cut splits is not lost to the races that follow it" {
    need_bpf
    krecord -q --locks --rotate 1s --max-size 1K -o files -- "$CAUSES" races >truth.json
    local counted
    counted=$(sum_over_files '.waits | map(select(.timeout == "expired" and (.open | not))) | total(.count)')
    assert_between "$counted" "$(($(jq .sleeps truth.json) - 10))" "$(jq .calls truth.json)"
    # Where the kernel leaves out a switch, both of these lack it.
    assert_between "$(sum_over_files '(.spans | total(.switches - .preemptions)) - (.waits |
        map(select(.reason != "runqueue" and .timeout != "none" and (.open | not))) | total(.count))')" -1e9 0
}

@test "a preemption that ended long before a cut does not last until then" {
    need_bpf
    krecord -q --locks --rotate 1s -o files -- "$CAUSES" compute >truth.json
    assert_between "$(sum_over_files '.waits | total(.runqueue_ns)')" \
        "$(jq '.runqueue_ns * 0.95 - 5e7' truth.json)" "$(jq '.runqueue_ns * 1.05 + 5e7' truth.json)"
}

@test "each file follows each thread to its end, also one whose sums were awaited at the cut" {
    need_bpf
    krecord -q --locks --rotate 1s -o files -- "$CAUSES" doze
    local file lives=0
    for file in files/*.data; do
        cp "$file" krecord.data
        read_facts
        fact '.spans | group_by(.tid) | map(select(all(.ended == 0)) | map(.to_ns) | max)' >ends
        assert_equal "$(jq "map(select(. < $(query .duration_ns info) - 1e6)) | length" ends)" 0
        lives=$(jq "$lives + length" ends)
    done
    ((lives >= 300))
}

@test "nothing stays in the kernel when krecord is killed, though its command lives on" {
    need_bpf
    PATH=$PATH:/usr/sbin
    command -v bpftool || skip "needs bpftool"
    background krecord --locks -- sleep 60
    local recorder=$pid ids
    wait_until pgrep -P "$recorder" -x sleep >child
    end_with_test "$(cat child)"
    mapfile -t ids < <(programs_of "$recorder")
    ((${#ids[@]} > 0))
    run -1 none_is_loaded "${ids[@]}"
    kill -KILL "$recorder"
    wait "$recorder" || true
    wait_until none_is_loaded "${ids[@]}"
    kill -0 "$(cat child)"
}
