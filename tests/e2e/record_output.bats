#!/usr/bin/env bats
# Where krecord writes, and what it does when it cannot.
# shellcheck disable=SC2016,SC2154

load lib/record

@test "the file is private, holds no environment, and keeps its predecessor as FILE.old" {
    echo earlier >"it's.data"
    umask 0
    run -0 env SECRET=swordfish krecord -o "it's.data" ./split 50
    assert_contains "$output" "Next: kreport -i 'it'\\''s.data'"
    assert_equal "$(stat -c %a "it's.data")" 600
    assert_equal "$(cat "it's.data.old")" earlier
    assert_equal "$(lz4 -dc "it's.data" | grep -ac swordfish)" 0
}

@test "-o - streams, and sends the command's output to standard error" {
    krecord -o - sh -c 'echo words; ./split 200' 2>log | kreport hotspots -i - >report
    assert_contains "$(cat log)" words
    assert_contains "$(cat report)" hot
    [[ ! -e - && ! -e krecord.data ]]
}

@test "-o /dev/stdout is the same" {
    krecord -o /dev/stdout echo words 2>log | lz4 -qt
    assert_contains "$(cat log)" words
}

@test "devices and pipes are written in place" {
    krecord -o /dev/null true
    [[ -c /dev/null && ! -e /dev/null.old ]]
    krecord -o >(cat >copy) true
    wait $!
    assert_equal "$(query .recording.complete info -i copy)" true
}

@test "an unwritable output fails before the command starts" {
    local place
    for place in missing/file . /dev/full split/file; do
        run -125 krecord -o $place touch started
        assert_contains "$output" "cannot write $place"
    done
    enter_user_directory
    run -125 as_user krecord -o /file touch started
    assert_contains "$output" 'Permission denied'
    [[ ! -e started && ! -e ../started ]]
}

@test "our own symbolic links are followed" {
    mkdir real
    ln -s real directory
    ln -s directory/file link
    krecord -o link true
    [[ -L link && -s real/file ]]
    ln -s loop loop
    run -125 krecord -o loop true
}

@test "root never writes through another user's symbolic link" {
    need_root
    mkdir guarded
    echo precious >guarded/file
    ln -s guarded/file link
    ln -s guarded directory
    ln -s guarded/file plain.old
    chown -h 65534 link directory plain.old
    ln -s link ours
    local place
    for place in link directory/file ours; do
        run -125 krecord -o $place true
        assert_contains "$output" 'belongs to another user'
    done
    ln guarded/file plain
    krecord -o plain true
    assert_equal "$(ls guarded) $(cat guarded/file)" 'file precious'
}

# Runs until krecord has said something, and then shows that it was left alone.
OUTLASTS='until grep -qs krecord: log; do ./split 100; done; echo survived >result; exit 5'

@test "at --max-size the file is finished, and the command runs on" {
    local status=0
    may_fail timeout 60 krecord --max-size 6K --scope user sh -c "$OUTLASTS" 2>log || status=$?
    assert_equal "$status $(cat result)" '5 survived'
    assert_contains "$(cat log)" 'size limit of 6.00 KiB; the command runs on'
    assert_equal "$(query '"\(.recording.complete) \(.ended)"' info)" 'true size-limit'
    assert_between "$(stat -c %s krecord.data)" 5376 8192
}

@test "a write that fails stops the recording, with a readable file, and the command runs on" {
    local status=0
    may_fail timeout 60 prlimit --fsize=6000 krecord --embed names --scope user sh -c "$OUTLASTS" 2>log || status=$?
    assert_equal "$status $(cat result)" '125 survived'
    assert_contains "$(cat log)" 'cannot write krecord.data: File too large'
    lz4 -qt krecord.data
    assert_equal "$(query .recording.complete info)" false
}

@test "a full disk stops the recording, and an attached target never notices" {
    need_root
    mkdir small
    unshare -m mount -t tmpfs none small || skip "cannot mount in a namespace of our own"
    background ./split 60000
    run -125 timeout 60 unshare -m sh -c 'mount -t tmpfs -o size=4k none small
        krecord --scope user -o small/file -p $0; status=$?; cp small/file copy; exit $status' "$pid"
    assert_contains "$output" 'No space left on device'
    has_state "$pid" R
    assert_equal "$(query .recording.complete info -i copy)" false
}

@test "a closed pipe stops the recording with a message" {
    background ./split 60000
    may_fail timeout 60 krecord -o - -p "$pid" 2>log | head -c 20 >/dev/null
    assert_equal "${PIPESTATUS[0]}" 125
    assert_contains "$(cat log)" 'cannot write standard output: Broken pipe'
    has_state "$pid" R
}
