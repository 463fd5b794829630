#!/usr/bin/env bats
# Java's frames and threads, in JVMs that were started with no flags for us.
# shellcheck disable=SC2154 # start_java sets pid
load jdk

WORKER='java.lang.Thread.run;.*Phases.work;Phases.turn'

setup_file() {
    need_sampling
    compile_java Phases.java Reload.java Garbage.java Inlined.java Filling.java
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
    assert_stacks "$WORKER;Phases.dispatch;v?i?table " 1 20
}

@test "and the kernel's" {
    need_kernel_names
    use_phases
    assert_stacks "$WORKER;.*;(do_syscall_64|el0_svc|do_user_addr_fault|do_page_fault)" 0.05
    assert_equal "$(query '[.rows[] | select(.module == "[kernel]").language] | unique[]' hotspots)" kernel
}

@test "rows have their language, file and line" {
    use_phases
    assert_equal "$(of_function Phases.arithmetic 'language, .file, .line' | xargs)" "java Phases.java 22"
    assert_equal "$(of_function java.lang.Thread.run file)" java/lang/Thread.java
    assert_equal "$(query '[.rows[] | select(.module == "libjvm.so").language] | unique[]' hotspots)" native
    assert_equal "$(query '[.rows[] | select(.module == "[jvm stubs]").language] | unique[]' hotspots)" jit
    assert_equal "$(kreport hotspots --format csv | head -n 1 | sed 's/.*,//' | tr -d '\r')" language
}

@test "a loop does not pass for the method that is inlined after it, and the reader is told what is coarse" {
    use_phases
    assert_between "$(query '[.rows[] | select(.function == "java.lang.Long.valueOf").self_pct] | add // 0' hotspots)" 0 2
    assert_contains "$(warning java-inlining-coarse)" -XX:+DebugNonSafepoints
    assert_contains "$(kannotate source Phases.arithmetic --source "$BATS_TEST_DIRNAME" 2>&1)" DebugNonSafepoints
    assert_lacks "$(kreport timeline 2>&1)" DebugNonSafepoints
}

@test "a JVM that is only using its heap for the first time is not said to grow" {
    start_java -XX:+UseSerialGC -Xmn1g -Xms1100m Filling
    krecord -p "$pid" -d 2
    assert_between "$(query '[.rows[].target_rss_bytes | values] | max - min' timeline)" 32e6 1e9
    assert_lacks "$(query '.rows[].rule' advice)" memory-growth
}

@test "with DebugNonSafepoints, an inlined leaf has its share" {
    krecord -- java -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints Inlined
    assert_equal "$(warning java-inlining-coarse)" ""
    assert_between "$(of_function Inlined.leaf self_ns)" "$(of_function Inlined.loop total_ns) * 0.7" 1e12
    assert_between "$(of_function Inlined.loop self_pct --no-inline)" 30 100
}

@test "threads have their whole names" {
    use_phases
    threads=$(query '.rows[].thread' hotspots --by thread)
    assert_contains "$threads" phases-worker-with-a-long-name-π
    assert_contains "$threads" "C1 CompilerThread"
    assert_contains "$threads" main
    assert_lacks "$threads" DestroyJavaVM
}

@test "lambdas have the same names in each run, so diff pairs them" {
    use_phases
    krecord -o second.data -- java -Xshare:off Phases 300
    assert_equal "$(kreport folded -i second.data | grep -E 'Lambda(Form\$[A-Z]+)?[$+/]+[0-9]')" ""
    # shellcheck disable=SC2016 # a class's name
    row=$(query '[.rows[] | select(.function == "Phases$$Lambda.apply")]' diff krecord.data second.data)
    assert_equal "$(jq 'length == 1 and .[0].old_ns > 0 and .[0].new_ns > 0' <<<"$row")" true
}

@test "a class never has the name of one that was unloaded from its address" {
    krecord -- java -XX:+UseSerialGC -Xmx16m -XX:ReservedCodeCacheSize=3m Reload 40
    assert_stacks 'runA;Reload.Copy_A.run;Reload.Copy_A.spin' 1
    assert_stacks 'runB;Reload.Copy_B.run;Reload.Copy_B.spin' 5
    assert_stacks 'runA;.*Copy_B|runB;.*Copy_A|Copy_A.*Copy_B|Copy_B.*Copy_A' 0 0
}

@test "the summary splits CPU time into application, GC and JIT compiler" {
    collectors=(G1)
    [[ ${KPROF_JDK:-system} == system ]] || collectors+=(Serial Parallel)
    for collector in "${collectors[@]}"; do
        krecord -- java "-XX:+Use${collector}GC" -Xmn32m Garbage >own_ns
        split=$(query '.jvm | map({(.part): .}) | add')
        assert_between "$(jq .application.cpu_ns <<<"$split")" "$(<own_ns) * 0.85" "$(<own_ns) * 1.15 + 3e7"
        assert_between "$(jq .gc.pct <<<"$split")" 15 95
        assert_between "$(jq .jit.pct <<<"$split")" 0.1 30
        assert_between "$(jq .other.pct <<<"$split")" 0 10
    done
    assert_contains "$(kreport)" "JIT compiler"
}
