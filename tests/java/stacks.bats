#!/usr/bin/env bats
# Java's frames and threads, in JVMs that were started with no flags for us.
load jdk

WORKER='java.lang.Thread.run;.*Phases.work;Phases.turn'

setup_file() {
    need_sampling
    compile_java Phases.java
    cd "$BATS_FILE_TMPDIR" || return
    krecord -o phases.data -- java Phases 1500 >phases.truth
}

use_phases() {
    cp "$BATS_FILE_TMPDIR/phases.data" krecord.data
}

@test "shares are within 3 points of those that the workload timed" {
    use_phases
    while read -r phase share; do
        assert_between "$(of_function "Phases.$phase" total_pct --comm 'phases-worker*')" \
            "$share - 3" "$share + 3"
    done < <(grep -v ready "$BATS_FILE_TMPDIR/phases.truth")
    assert_equal "$(wc -l <"$BATS_FILE_TMPDIR/phases.truth")" 5
}

@test "one stack has the JVM's frames, Java's, and those of a library behind JNI" {
    use_phases
    assert_stacks "JavaCalls::call_helper.*;$WORKER;Phases.compress;.*Deflater.deflateBytes[A-Za-z]*;Java_java_util_zip_Deflater_deflate" 10 25
}
