#!/usr/bin/env bats
# Allocations and live objects, and that asking for them does the JVM no harm.
# shellcheck disable=SC2154,SC2016,SC2030,SC2031 # start_java sets pid; Java's names have dollars
load jdk

setup_file() {
    need_sampling
    compile_java Churn.java
    chmod a+x "$BATS_RUN_TMPDIR" "$BATS_FILE_TMPDIR"
}

# JDK 8 reports all allocation only with the second. The JVMs' own files go with the test's.
FLAGS=(-XX:+IgnoreUnrecognizedVMOptions -XX:-FastTLABRefill -Djava.io.tmpdir=. -Xmn32m)

# record_until_started OPTION...: sets $recorder, and waits for Flight Recorder.
record_until_started() {
    jvm=$pid
    background krecord -F 99 "$@" 2>said
    recorder=$pid
    wait_until grep -q 'Flight Recorder had started' said
}

churn_and_stop() {
    touch go
    wait_until grep -q allocated out
    kill "$recorder"
    wait "$recorder"
}

assert_allocated() {
    local truth
    truth=$(sed -n 's/^allocated //p' out)
    assert_between "$(query "[.rows[] | select(.function | startswith(\"Churn.\")).alloc_bytes] | add / $truth" heap "$@")" 0.9 1.1
}

files_held_by() {
    find "/proc/$1/fd" -lname '/tmp/krecord-*' -exec readlink {} +
}

@test "allocation is counted by site and class, live objects grow, and the user's recording goes on" {
    KPROF_SECRET=hunter2-swordfish start_java "${FLAGS[@]}" -XX:StartFlightRecording=name=theirs Churn 150 1000
    cp out before
    record_until_started --heap --java-heap -p "$pid"
    ours=$(files_held_by "$recorder")
    churn_and_stop
    assert_allocated
    assert_equal "$(query '.rows[0] | "\(.function) \(.file) \(.line) \(.source) \(.live_bytes)"' heap)" \
        "Churn.buffers Churn.java $(grep -n 'void buffers' "$BATS_TEST_DIRNAME/Churn.java" | cut -d: -f1) java null"
    assert_equal "$(query '.rows[0].class' heap --by class)" 'byte[]'
    assert_equal "$(query '.rows[] | select(.class == "Churn$Order") | "\(.live_count) \(.growth_bytes)"' heap --by class)" \
        "150001 $((150001 * 48))" # the last is in `sink`
    assert_equal "$(grep -v ^allocated out)" "$(cat before)"
    assert_equal "$(lz4 -dc <krecord.data | grep -c swordfish)" 0
    jcmd "$jvm" JFR.check >recordings
    grep 'theirs.*running' recordings
    assert_lacks "$(cat recordings)" krecord
    [[ $ours && ! -e $ours ]]
}

@test "a launched JVM gives its allocations as it exits" {
    background krecord -F 99 --heap -- java "${FLAGS[@]}" -Dleave=true Churn 150 >out 2>said
    wait_until grep -q 'Flight Recorder had started' said
    touch go
    wait "$pid"
    assert_allocated
}

@test "a recording that ends before Flight Recorder has started has no heap, not an empty one" {
    start_java -Xint Churn 1
    krecord -F 99 --heap -p "$pid" -d 0.4 2>said
    assert_contains "$(cat said)" "still starting at the end"
    run -3 kreport heap
}

@test "another user's JVM, with pids and a /tmp of its own" {
    need_root
    unshare --pid --fork --mount true || skip "needs namespaces"
    chmod a+rx .
    [[ $(setpriv --reuid 65534 --regid 65534 --clear-groups java -version 2>&1) == *version* ]] ||
        skip "needs a JDK that other users can run"
    cp "$CLASSPATH"/*.class .
    background unshare --pid --fork --kill-child --mount --mount-proc sh -c 'mount -t tmpfs none /tmp &&
        mkdir /tmp/here && mount --no-canonicalize --bind . /tmp/here && cd /tmp/here &&
        exec setpriv --reuid 65534 --regid 65534 --clear-groups --pdeathsig KILL java -XX:+UseG1GC -Xmn32m -cp . Churn 150' >out
    wait_until grep -q ready out
    pid=$(xargs <"/proc/$pid/task/$pid/children")
    record_until_started --heap -p "$pid"
    churn_and_stop
    kill "$jvm"
    assert_allocated --comm main
}

@test "a JVM that takes no commands is not signalled" {
    start_java -Xrs -XX:+DisableAttachMechanism Churn 1
    krecord -F 99 --heap --java-heap -p "$pid" -d 0.5 2>said
    assert_contains "$(cat said)" DisableAttachMechanism
    kill -0 "$pid"
    assert_equal "$(cat out)" ready
    assert_equal "$(query .source heap)" page-faults
}

@test "nor is one whose socket was removed, which would print its threads" {
    start_java Churn 1
    jcmd "$pid" VM.version
    rm "/tmp/.java_pid$pid"
    krecord -F 99 --java-heap -p "$pid" -d 0.3 2>said
    assert_contains "$(cat said)" 'its socket has been removed'
    assert_equal "$(cat out)" ready
}

has_no_recording() {
    ! jcmd "$1" JFR.check | grep -q 'krecord.*running'
}

@test "rounds follow each other without loss, and the last ends by itself when krecord is killed" {
    [[ ${KPROF_JDK:-system} != system ]] || skip "needs half a minute, so only make test-java-all runs it"
    start_java "${FLAGS[@]}" Churn 400
    record_until_started --heap -o series --rotate 2s -p "$pid"
    sleep 4 # so that the second round begins amid the work
    churn_and_stop
    assert_allocated -i series
    pid=$jvm
    record_until_started --heap -p "$jvm"
    ours=$(files_held_by "$recorder")
    kill -KILL "$recorder"
    wait "$recorder" || (($? == 137))
    run -1 has_no_recording "$jvm"
    sleep 15
    wait_until has_no_recording "$jvm"
    rm "$ours"
}
