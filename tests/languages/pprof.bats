#!/usr/bin/env bats
# The pprof export, read by Go's own pprof.
load ../e2e/lib/common

# pprof_value FUNCTION COLUMN ARGUMENT...: a number from that function's row of -top.
pprof_value() {
    go tool pprof -top -nodefraction=0 "${@:3}" profile.pb.gz |
        awk -v name="$1" -v column="$2" '$6 == name {printf "%.0f\n", $column}'
}

@test "go tool pprof shows our CPU totals, inlines, lines and threads" {
    need_sampling
    compile phases phases.c
    krecord -- ./phases 200 0 100
    kreport pprof -o profile.pb.gz
    rm phases
    for function in first inlined_part second main; do
        assert_equal "$(pprof_value $function 1 -sample_index=samples)" "$(of_function $function self_samples)"
        assert_equal "$(pprof_value $function 4 -unit=ns)" "$(of_function $function total_ns)"
    done
    assert_contains "$(go tool pprof -top -lines profile.pb.gz)" "phases.c:$(query '.rows[0].line' hotspots --by line)"
    assert_contains "$(go tool pprof -tags profile.pb.gz 2>&1)" thread
    assert_contains "$(go tool pprof -raw profile.pb.gz)" "$(query '.rows[] | select(.module == "phases").build_id' info)"
}

@test "go tool pprof shows our contention totals" {
    need_sampling
    compile scenes locks_scenes.c
    krecord --locks=exact -- ./scenes holders
    kreport pprof --weight lock -o profile.pb.gz
    assert_contains "$(go tool pprof -top profile.pb.gz)" 'Type: delay'
    assert_equal "$(pprof_value short_holder 4 -unit=ns)" "$(of_function short_holder total_ns --weight lock)"
}

@test "go tool pprof keeps awkward names" {
    need_sampling
    compile awkward awkward_names.c -fPIE -pie
    krecord -- ./awkward
    kreport pprof -o profile.pb.gz
    assert_contains "$(go tool pprof -raw -symbolize=none profile.pb.gz)" "=f<a&b>(x, 'y');]]></svg>"
}
