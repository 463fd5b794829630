#!/usr/bin/env bats
# A JVM that is already running: where it may be, whose it may be, and what is said if it cannot be read.
# shellcheck disable=SC2154 # start_java sets pid
load jdk

setup_file() {
    need_sampling
    compile_java org/shop/Till.java
    chmod a+x "$BATS_RUN_TMPDIR" "$BATS_FILE_TMPDIR"
}

# Of the thread of that whole name, the percentage of samples with all the frames of its recursion.
share_of_adding() {
    kreport folded --comm till-that-adds-up-the-prices | awk '{ all += $NF }
        /JavaCalls::call_helper.*;java.lang.Thread.run;/ && gsub(/Till.addUp/, "") == 101 { whole += $NF }
        END { print 100 * whole / all }'
}

@test "attaching needs no flag, and neither stops nor signals the JVM" {
    start_java -Xrs -XX:+DisableAttachMechanism -XX:-UsePerfData org.shop.Till
    krecord -p "$pid" -d 0.5
    assert_whole
    assert_between "$(share_of_adding)" 90 100
    kill -0 "$pid"
    assert_equal "$(cat out)" ready
}

@test "waits have Java's frames, and their threads' names" {
    need_lock_tracing
    start_java org.shop.Till
    krecord --locks -p "$pid" -d 0.5
    stacks=$(kreport folded --weight wait --comm 'till-that-dozes-at-its-desk-*')
    assert_lacks "$stacks" '[truncated]'
    grep -E 'java.lang.Thread.run;.*;org.shop.Till.doze;java.lang.Thread.sleep.*;JVM_Sleep' <<<"$stacks"
    grep -E 'java.lang.Thread.run;.*;org.shop.Till.doze;.*ObjectMonitor::enter' <<<"$stacks"
    kreport folded --weight wait --comm 'Reference Handler' | grep -F "java.lang.ref.Reference\$ReferenceHandler.run"
}

@test "kannotate finds the source by its package, and not a namesake" {
    start_java org.shop.Till
    krecord -p "$pid" -d 0.3
    mkdir -p project/{a-decoy/org/shop,till/src/main/java/org/shop}
    sed 's/^package .*/package org.bank;/; s/hot line/decoy/' "$BATS_TEST_DIRNAME/org/shop/Till.java" |
        tee project/Till.java >project/a-decoy/org/shop/Till.java
    run -0 kannotate source org.shop.Till.addUp --source project
    assert_contains "$output" "cannot find org/shop/Till.java"
    sed '1s/^/\xef\xbb\xbf/; s/$/\r/' "$BATS_TEST_DIRNAME/org/shop/Till.java" >project/till/src/main/java/org/shop/Till.java
    for place in project project/till/src/main/java{,/org/shop}; do
        run -0 kannotate source org.shop.Till.addUp --source "$place"
        assert_contains "$output" "// the hot line"
    done
}

@test "--runtimes none leaves the JVM unread" {
    start_java org.shop.Till
    krecord --runtimes none -p "$pid" -d 0.2
    assert_equal "$(query '.rows[0] | "\(.function) \(.language)"' hotspots)" "[jit] jit"
    assert_lacks "$(kreport hotspots --by thread)" till-that-adds-up
}

@test "without a copy of the stack, compiled methods still have their names" {
    start_java org.shop.Till
    krecord --call-graph none -p "$pid" -d 0.2
    assert_equal "$(query '.rows[0].function' hotspots)" org.shop.Till.addUp
    assert_equal "$(query .jvm)" null
}

@test "a JVM of another user, in its own pid and mount namespaces" {
    need_root
    unshare --mount --pid --fork true || skip "cannot make namespaces"
    setpriv --reuid 65534 test -x "$JAVA_HOME/bin/java" || skip "other users cannot run this JDK"
    background unshare --mount --pid --fork --kill-child --mount-proc \
        setpriv --reuid 65534 --regid 65534 --clear-groups --pdeathsig KILL java -XX:-UsePerfData org.shop.Till >out
    wait_until grep -q ready out
    krecord -p "$(xargs <"/proc/$pid/task/$pid/children")" -d 0.3
    assert_between "$(share_of_adding)" 90 100
}

@test "a user who may sample a JVM but not read it is told so, and gets the rest" {
    need_root
    need_linux 5.9 "for CAP_PERFMON"
    start_java org.shop.Till
    enter_user_directory
    setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps +perfmon,+sys_ptrace \
        --ambient-caps +perfmon,+sys_ptrace ./krecord -p "$pid" -d 0.2
    assert_contains "$(warning java-unreadable)" "cannot read its memory"
    assert_equal "$(query '.rows[0].function' hotspots)" "[jit]"
}

@test "threads have their names under each layout of the heap" {
    layouts=('-XX:-UseCompressedOops -XX:-UseCompressedClassPointers')
    (($(jdk_version) < 17)) || layouts+=(-XX:+UseZGC)
    (($(jdk_version) != 21)) || layouts+=('-XX:+UseZGC -XX:+ZGenerational')
    (($(jdk_version) < 25)) || layouts+=(-XX:+UseCompactObjectHeaders)
    for layout in "${layouts[@]}"; do
        # shellcheck disable=SC2086 # several flags
        start_java $layout org.shop.Till
        krecord -p "$pid" -d 0.2
        assert_between "$(share_of_adding)" 90 100
        stop_background
    done
}
