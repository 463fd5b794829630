#!/usr/bin/env bats
# krecord --io and kreport io, against programs that know what they read and wrote.
# shellcheck disable=SC2154 # background sets $pid, and assert_kinds $tcp
load lib/common
load lib/advice
load lib/io

SOURCE=$ROOT/tests/workloads/io_scenes.c

setup_file() {
    need_sampling
    export SCENES=$BATS_FILE_TMPDIR/scenes
    compile "$SCENES" io_scenes.c
}

need_disk() {
    [[ $(stat -f -c %T .) =~ ^(ext2/ext3|xfs)$ ]] || skip "needs a test directory on ext4 or XFS"
    local device
    device=/sys/dev/block/$(stat -c '%Hd:%Ld' .)
    [[ -e $device/mq || -e $device/../mq ]] || skip "needs a test directory right on a disk"
}

@test "descriptors that were open before, duplicated or reused count exactly, and no stranger's" {
    need_bpf
    background sh -c 'while :; do echo >stranger; sleep 0.01; done'
    background "$SCENES" descriptors
    wait_until test -e ready
    background krecord --io -p "$pid" 2>said
    wait_until grep -q recording said
    touch go
    wait "$pid"
    assert_descriptors
    run -3 kreport io --target stranger
}

@test "each kind of target has its name, its bytes and its site, and no contents are kept" {
    need_bpf
    krecord --io -- "$SCENES" kinds >ports
    assert_kinds
    assert_equal "$(query '[.rows[].failed] | add' io --target "*:$tcp")" 1
    assert_equal "$(query '.rows[0].synchronous_calls' io --target journal)" 1
    assert_equal "$(query '.rows[] | select(.operation == "write") | [.size_histogram[] |
        select(.count > 0) | "\(.max_size_bytes):\(.count)"] + [[.latency_histogram[].count] | add] |
        map(tostring) | join(" ")' io --target file)" "16:10 4096:10 20"
    assert_equal "$(query '"\(.not_seen) \(.mapped_files)"' io)" "[\"mmap\"] [\"$(pwd -P)/journal\"]"
    assert_equal "$(of_function use_pipe total_value --weight io-bytes -n 0)" 128
    assert_equal "$(of_function use_pipe total_ns --weight io -n 0)" \
        "$(query '[.rows[].wait_ns] | add' io --target 'pipe:*')"
    for weight in io io-bytes; do
        assert_contains "$(kreport diff --weight "$weight" krecord.data krecord.data)" "I/O  "
    done
    run -1 grep -c SECRET <(lz4 -dc krecord.data)
}

@test "threads that share a file lose no call, across rotated files and beside --locks" {
    need_bpf
    krecord --io --locks=trace --rotate 1s -o files -- sh -c \
        "$SCENES threads; until grep -q finished said; do sleep 0.1; done; $SCENES threads" 2>said
    assert_between "$(find files -type f | wc -l)" 2 99
    assert_equal "$(moved shared -i files)" "write 400000 1200000"
    assert_equal "$(query '[.rows[] | "\(.function) \(.calls)"] | unique | join(", ")' \
        io --by thread --target shared -i files)" "write_often 50000"
}

@test "past the limit files share a name, and the sums hold" {
    need_bpf
    run -0 krecord --io -- "$SCENES" many_files
    assert_contains "$output" "more than 8192 files"
    assert_equal "$(query '"\(.write_calls) \(.write_bytes) \(.lost_calls)"' io -n 1)" "10000 20000 0"
    assert_contains "$(query '.rows[0].target' io --sort calls)" '/*'
}

@test "io_uring is said to be unseen" {
    need_bpf
    "$SCENES" uring || skip "needs io_uring"
    krecord --io -- "$SCENES" uring
    assert_contains "$(kreport io)" "Not seen: what the program moves through io_uring."
}

@test "so are the calls of a 32-bit program" {
    need_bpf
    need_32_bit_x86
    # shellcheck disable=SC2016 # the assembler's immediates
    gcc -m32 -nostdlib -static -o old -x assembler - \
        <<<'.globl _start; _start: mov $252, %eax; mov $0, %ebx; int $0x80'
    krecord --io -- ./old
    assert_equal "$(query '"\(.not_seen) \(.rows)"' io)" '["32-bit"] []'
}

@test "the disk has the program's direct reads, with their latency" {
    need_bpf
    need_disk
    krecord --io -- "$SCENES" direct
    disk=$(query '.rows[] | select(.operation == "read" and .direct_calls == 200).disk' io --target direct)
    query '.rows[] | select(.operation == "read")' io --by device --target "$disk" >row
    assert_between "$("$JQ" '.size_histogram[] | select(.max_size_bytes == 4096).count' row)" 20 1000
    assert_equal "$("$JQ" '.calls >= 200 and .p50_ns > 0 and .p50_ns <= .p99_ns' row)" true
    assert_contains "$(kreport io --by device | tr '\n' ' ')" "a few percent too low"
}

@test "without BPF there are the disks, and the reason" {
    KPROF_NO_BPF=1 run -0 krecord --io -- "$SCENES" threads
    assert_contains "$output" "needs BPF"
    run -3 kreport io
    assert_contains "$output" "--by device"
    run -3 kreport hotspots --weight io
    assert_equal "$(query '.watched_ns > 0 and all(.rows[]; .own_calls == null)' io --by device)" true
    assert_contains "$(query '[.not_checked[].rule] | join(" ")' advice)" small-writes
}

@test "so there are without privilege" {
    enter_user_directory
    ((EUID == 0)) || [[ $(sed -n 's/^CapEff:\s*0*//p' /proc/self/status) == '' ]] || skip "has capabilities"
    run -0 as_user krecord --io -- true
    assert_contains "$output" "as that needs BPF"
    kreport io --by device
}

# assert_silent: none of the rules on input and output speaks.
assert_silent() {
    assert_equal "$(query '[.rows[].rule | select(test("writes$|^disk-"))] | join(" ")' advice)" ""
}

@test "small-writes" {
    need_bpf
    krecord --io -- "$SCENES" small
    assert_advice small-writes
    assert_advice_at small "$SOURCE" "small waits"
    krecord --io -- "$SCENES" small mended
    assert_silent
}
