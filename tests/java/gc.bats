#!/usr/bin/env bats
# Pauses, against the JVM's own log.
# shellcheck disable=SC2154 # start_java sets pid
load jdk

setup_file() {
    need_sampling
    compile_java Churn.java
}

# record_churn OPTION...: launches it with these options of java's, and leaves the log in ./gc.log.
record_churn() {
    local log=-Xlog:gc,gc+phases:file=gc.log
    (($(jdk_version) > 8)) || log=-Xloggc:gc.log
    touch go
    krecord -F 99 -- java -Dleave=true -Dhalt=true "$log" "$@" >out
}

# Of each pause in the log: its milliseconds, and the heap before and after in MiB. JDK 8 has no
# counters for G1's remark and cleanup.
logged_pauses() {
    sed -nE 's/.*GC\([0-9]+\).* Pause .* ([0-9]+)M->([0-9]+)M.* ([0-9.]+)ms$/\3 \1 \2/p
        s/.*GC\([0-9]+\).* Pause [A-Z][^>]* ([0-9.]+)ms$/\1 0 0/p
        /GC cleanup/d; s/.* ([0-9]+)[KM]->([0-9]+)[KM].*, ([0-9.]+) secs\]$/\3e3 \1e-3 \2e-3/p' gc.log
}

# assert_logged COLUMN FILTER SLACK: the figure is within a tenth, and the slack, of the log's.
assert_logged() {
    local low high
    read -r low high < <(logged_pauses | awk -v column="$1" -v slack="$3" '{ sum += $column }
        END { if (column > 1) sum /= NR; print 0.9 * sum - slack, 1.1 * sum + slack }')
    assert_between "$(query "$2" gc)" "$low" "$high"
}

@test "the pauses of G1, Parallel and Serial are those of the log" {
    for collector in G1 Parallel Serial; do
        record_churn "-XX:+Use${collector}GC" -Xms256m -Xmx256m -Xmn32m Churn 80 6000
        assert_equal "$(query .pauses gc)" "$(logged_pauses | wc -l)"
        assert_logged 1 '.pause_ns / 1e6' 2
        assert_logged 2 '[.rows[].before_bytes | values] | add / length / 1048576' 3
        assert_logged 3 '[.rows[].after_bytes | values] | add / length / 1048576' 3
        assert_equal "$(query '[.rows[].collector] | unique | join(",")' gc)" "$collector young"
        query '[.rows[].cause | values] | unique[]' gc >causes
        [[ -s causes ]]
        while read -r cause; do grep -qF "($cause)" gc.log; done <causes
        assert_equal "$(query '[.rows[].rule | select(. == "gc-heap-growth")] | length' advice)" 0
    done
}

@test "and so are ZGC's" {
    need_jdk 17 "whose ZGC counts its pauses"
    local options=(-XX:+UseZGC -Xmx128m)
    java "${options[@]}" -version 2>/dev/null || skip "needs a JDK with ZGC"
    record_churn "${options[@]}" Churn 80
    logged=$(logged_pauses | wc -l)
    ((logged > 3))
    assert_between "$(query .pauses gc)" $((logged - 2)) "$logged" # one cycle may be cut by the exit
    assert_contains "$(query '.rows[0].collector' gc)" ZGC
}

@test "a heap that fills up is advised on, and its pauses are on the timeline and in the trace" {
    record_churn -XX:+UseSerialGC -Xmx200m -Xmn8m -Dcollect=true Churn 60 21333
    assert_contains "$(query '[.rows[].rule] | join(" ")' advice)" gc-heap-growth
    assert_equal "$(query '[.rows[].rule] | any(. == "gc-pauses")' advice)" "$(query '.pause_pct >= 10' gc)"
    assert_between "$(query '[.rows[].gc_pause_ns] | add' timeline)" "$(query '.pause_ns * 0.99' gc)" "$(query .pause_ns gc)"
    assert_equal "$(kreport trace 2>/dev/null | jq '[.traceEvents[] | select(.cat == "gc") | .args.count] | add')" "$(query .pauses gc)"
    assert_contains "$(kreport)" 'GC pauses took'
}

@test "under --rotate each pause is in one file" {
    start_java -XX:+UseSerialGC -Xmn32m -Xloggc:gc.log -Dleave=true -Dhalt=true Churn 100
    background krecord -F 99 -o series --rotate 300ms -p "$pid"
    wait_until compgen -G 'series/*.data'
    wait_until kreport gc -i series 2>/dev/null
    touch go
    wait "$pid"
    assert_equal "$(query .pauses gc -i series)" "$(logged_pauses | wc -l)"
}

@test "without counters it says that pauses are missing" {
    record_churn -XX:-UsePerfData Churn 30 2>said
    assert_contains "$(cat said)" '-XX:-UsePerfData'
    run -3 kreport gc
}
