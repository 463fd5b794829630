#!/usr/bin/env bats
# The profiles that a Go program writes of itself, against go tool pprof.
load ../e2e/lib/common

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    go build -o profiles "$BATS_TEST_DIRNAME/profiles.go"
    ./profiles
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

# assert_figures_of_pprof FILE TYPE UNIT FIELD: every function's own and total figure. A sample
# without a stack has a row only in ours.
assert_figures_of_pprof() {
    local theirs ours
    theirs=$(go tool pprof -top -nodefraction=0 -nodecount=0 -sample_index="$2" -unit="$3" "$1" |
        awk '$2 ~ /%$/ && $1 != "flat" && $4 + 0 {printf "%s %.0f %.0f\n", $6, $1, $4}' | sort)
    ours=$(query ".rows[] | select(.function != \"[unknown]\") | \"\(.function) \(.self_$4) \(.total_$4)\"" hotspots -i "$1" --weight "$2" | sort)
    assert_contains "$theirs" main.
    assert_equal "$ours" "$theirs"
}

@test "a CPU profile" {
    assert_figures_of_pprof cpu.pprof cpu ns ns
    assert_figures_of_pprof cpu.pprof samples minimum value
    assert_equal "$(of_function main.spin total_ns -i cpu.pprof)" "$(of_function main.spin total_ns -i cpu.pprof --weight cpu)"
}

@test "a heap profile, by each of its four types" {
    assert_figures_of_pprof heap.pprof inuse_space B value
    assert_figures_of_pprof heap.pprof alloc_space B value
    assert_figures_of_pprof heap.pprof inuse_objects minimum value
    assert_figures_of_pprof heap.pprof alloc_objects minimum value
    assert_equal "$(of_function main.keep self_value -i heap.pprof)" $((1000 * 4096))
    assert_equal "$(of_function main.churn self_value -i heap.pprof --weight alloc_space)" $((3000 * 8192))
}

@test "a mutex profile" {
    assert_figures_of_pprof mutex.pprof delay ns ns
    assert_figures_of_pprof mutex.pprof contentions minimum value
}

@test "source needs no binary, and machine code the build whose lines agree" {
    run -0 kannotate source main.spin -i cpu.pprof
    assert_contains "$output" 'hot line'
    run -3 kannotate asm main.spin -i cpu.pprof
    assert_contains "$output" --symbols
    assert_equal "$(of_function main.spin total_ns -i cpu.pprof --symbols profiles)" "$(of_function main.spin total_ns -i cpu.pprof)"
    run -0 kannotate asm main.spin -i cpu.pprof --symbols profiles
    assert_contains "$output" 'inlined main.mix'

    { echo && cat "$BATS_TEST_DIRNAME/profiles.go"; } >shifted.go
    go build -o shifted shifted.go
    run -3 kannotate asm main.spin -i cpu.pprof --symbols shifted
    assert_contains "$output" 'not those of the profile'
}

@test "every view and picture of each" {
    local file view
    for file in cpu heap mutex; do
        for view in summary hotspots tree info folded flamegraph pprof html; do
            kreport $view -i $file.pprof -o "$BATS_TEST_TMPDIR/$view"
            [[ -s $BATS_TEST_TMPDIR/$view ]]
        done
        assert_contains "$(kannotate callgraph -i $file.pprof)" main.
        assert_equal "$(query '.rows | map(.change_pct // 0) | unique | tostring' diff $file.pprof $file.pprof)" '[0]'
    done
}
