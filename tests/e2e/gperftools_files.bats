#!/usr/bin/env bats
# Reading the profiles that gperftools' own library writes.
load lib/common

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile program gperftools_user.c -lprofiler
    CPUPROFILE_FREQUENCY=1000 ./program region program.prof
    compile fixed split.c -no-pie -Wl,--no-as-needed -lprofiler
    CPUPROFILE=fixed.prof ./fixed 400
    mkdir moved
    mv program fixed moved
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

# assert_counts_of_pprof PROGRAM FUNCTION...
assert_counts_of_pprof() {
    local text name
    command -v google-pprof >/dev/null || skip "needs google-pprof"
    text=$(google-pprof --text "$1" "$1.prof" 2>/dev/null)
    assert_contains "$text" "Total: $(query .recording.samples info -i "$1.prof") samples"
    for name in "${@:2}"; do
        assert_equal "$(of_function "$name" 'self_samples, .total_samples' -i "$1.prof" --symbols "$1")" \
            "$(awk -v name="$name" '$6 == name { print $1 "\n" $4 }' <<<"$text")"
        assert_contains "$text" " $name"
    done
}

@test "counts equal those of google-pprof" {
    cp moved/* .
    assert_counts_of_pprof program inside older_thread region main
    assert_counts_of_pprof fixed hot warm run main
    rm program fixed
}

@test "a program that has moved is found through --symbols, as a directory or under another name" {
    assert_equal "$(of_function inside self_samples -i program.prof)" ""
    cp moved/program renamed
    assert_between "$(of_function inside self_pct -i program.prof --symbols moved)" 20 80
    assert_between "$(of_function inside self_pct -i program.prof --symbols renamed)" 20 80
}

@test "so is one that the profile names without a path, or does not map at all" {
    for name in fixed:hot program:inside; do
        /usr/bin/python3 - "${name%:*}" <<'END'
import os, struct, sys
profile = open(sys.argv[1] + ".prof", "rb").read()
end = profile.rindex(struct.pack("<3Q", 0, 1, 0)) + 24
open("unmapped.prof", "wb").write(profile[:end])
open("bare.prof", "wb").write(profile[:end] + profile[end:].replace(os.getcwdb() + b"/", b""))
END
        expected=$(of_function "${name#*:}" self_samples -i "${name%:*}.prof" --symbols moved)
        assert_between "$expected" 1 10000
        for profile in bare.prof unmapped.prof; do
            assert_equal "$(of_function "${name#*:}" self_samples -i $profile --symbols "moved/${name%:*}")" "$expected"
        done
        assert_equal "$(of_function "${name#*:}" self_samples -i bare.prof --symbols moved)" "$expected"
    done
}

@test "a file with another layout gives no names" {
    compile other split.c -static
    assert_equal "$(of_function main total_samples -i program.prof --symbols other)" ""
    run -0 kreport info -i program.prof --symbols other
    assert_contains "$output" "other is not the build that was profiled"
}

@test "kannotate lists the source and draws the calls" {
    run -0 kannotate source hot -i fixed.prof --symbols moved/fixed
    assert_contains "$output" "hot line"
    run -0 kannotate callgraph -i - --symbols moved/fixed <fixed.prof
    assert_contains "$output" warm
}
