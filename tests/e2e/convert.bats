#!/usr/bin/env bats
# kreport convert, and what keeps -o from an input.
load lib/common

GOLDEN=$BATS_TEST_DIRNAME/../golden/1.0.0

# rows VIEW ARGUMENT...
rows() {
    query '.rows | tostring' "$@"
}

@test "a converted file gives what its source gives, and is private" {
    printf '%s\n' 'main;a 3' 'main;b 5' >stacks
    kreport pprof -i "$GOLDEN/x86_64-samples.data" -o profile
    for file in stacks profile; do
        kreport convert -i $file -o $file.data
        assert_equal "$(stat -c %a $file.data)" 600
        lz4 -qt $file.data
        for view in hotspots tree folded; do
            assert_equal "$(rows $view -i $file.data)" "$(rows $view -i $file)"
        done
    done
    assert_equal "$(kreport convert -i - <stacks | kreport folded -i -)" $'main;b 5\nmain;a 3'
}

@test "it needs no binary afterwards" {
    compile program split.c -no-pie -Wl,--no-as-needed -lprofiler
    CPUPROFILE=program.prof ./program 300
    run -0 kreport convert -i program.prof -o converted
    assert_contains "$output" 'warning: a gperftools profile holds no times'
    local before
    before=$(rows hotspots -i program.prof)
    rm program
    assert_equal "$(rows hotspots -i converted)" "$before"
    assert_contains "$(kannotate hot -i converted)" 'hot line'
}

@test "to a recording it adds what --symbols gives" {
    need_sampling
    compile program split.c
    krecord --embed names -- ./program 200
    assert_equal "$(of_function hot line)" null
    kreport convert --symbols program -o whole.data
    rm program
    assert_between "$(of_function hot line -i whole.data)" 1 100
    # With lines come the functions that were inlined into it.
    assert_equal "$(of_function hot self_samples --no-inline -i whole.data)" "$(of_function hot self_samples)"
    assert_equal "$(query .recording.complete info -i whole.data)" true
}

@test "several inputs, or a directory, become segments of one file" {
    mkdir all
    echo 'main;a 3' >all/first
    printf 'main;a 4\nmain;c' >all/second
    echo 'some text' >all/third
    run -0 kreport convert -i all -o both
    assert_contains "$output" 'all/second is cut short'
    assert_contains "$output" 'left out: all/third is not a recording'
    assert_equal "$(of_function a self_samples -i both)" 7
    run -1 kreport convert -i all/first -i all/third -o neither
    [[ ! -e neither ]]
}

@test "filters are refused, as they would not apply" {
    echo 'main;a 3' >stacks
    for filter in --pid=1 --focus=a --time=1s.. --no-inline; do
        run -2 kreport convert -i stacks -o converted $filter
        assert_contains "$output" 'Filter when reading'
    done
}

@test "-o overwrites no input, and no perf.data" {
    echo 'main;a 3' >stacks
    ln -s stacks link
    printf 'PERFILE2%64s' '' >perf.data
    run -2 kreport convert -i stacks -o link
    run -2 kreport folded -i stacks -o stacks
    run -2 kreport diff stacks link -o stacks
    run -2 kreport -i stacks -o perf.data
    assert_equal "$(cat stacks) $(stat -c %s perf.data)" 'main;a 3 72'
}
