#!/usr/bin/env bats
# Programs in other languages have readable names and whole stacks.
load ../e2e/lib/symbols
load ../e2e/lib/stacks

# share_of REGEX: the percentage of samples whose folded stack matches.
share_of() {
    kreport folded | PATTERN=$1 awk '{ all += $NF } $0 ~ ENVIRON["PATTERN"] { some += $NF }
        END { print 100 * some / all }'
}

# record_jit COMMAND...: the command prints its pid, by which its map is removed afterwards.
record_jit() {
    record "$@" >pid
    rm "/tmp/perf-$(tail -n 1 pid).map"
}

@test "node" {
    record_jit node --perf-basic-prof --interpreted-frames-native-stack --no-turbo-inlining \
        "$BATS_TEST_DIRNAME/spin.js"
    assert_contains "$(hottest)" "inner $BATS_TEST_DIRNAME/spin.js:2"
    assert_between "$(share_of 'node::Start.*outer [^;]*spin.js.*inner [^;]*spin.js')" 60 100
}

@test "node's jitdump gives names, lines, code and whole stacks" {
    local script=$BATS_TEST_DIRNAME/spin.js
    record --embed all node --perf-prof --interpreted-frames-native-stack --no-turbo-inlining "$script"
    rm jit-*.dump
    assert_contains "$(hottest)" "inner $script:2"
    assert_equal "$(query '.rows[0] | "\(.file):\(.line) \(.language)"' hotspots)" "$script:2 jit"
    assert_between "$(share_of 'node::Start.*outer [^;]*spin.js.*inner [^;]*spin.js')" 60 100
    assert_whole 95
    assert_between "$(kannotate asm --format json |
        jq '.rows | 100 * (map(select(.line == 3 or .line == 4).self_samples) | add) / (map(.self_samples) | add)')" 90 100
    assert_contains "$(kannotate source)" 'seed = (seed * 31 + i) | 0;'
}

@test "functions that node compiles to one address in turn keep their own samples" {
    record node --expose-gc --perf-prof --interpreted-frames-native-stack "$BATS_TEST_DIRNAME/generations.js"
    kreport samples --format json | jq -r '.stack[] | capture("JS:.generation(?<number>[0-9]+)").number' | uniq >seen
    assert_between "$(wc -l <seen)" 15 30
    sort -cn seen
}

@test "without a flag, the warning is about node alone" {
    record node "$BATS_TEST_DIRNAME/spin.js"
    assert_contains "$(warning jit-map-missing)" 'Run node with --perf-prof'
    assert_lacks "$(warning jit-map-missing)" JVM
}

@test "Java, by its own map" {
    javac -d . "$BATS_TEST_DIRNAME/Spin.java"
    record_jit --runtimes none -- java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit \
        -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,Spin::inner Spin
    assert_equal "$(hottest)" "void Spin.inner()"
    assert_between "$(share_of 'Interpreter.*;void Spin.inner')" 50 100
    assert_between "$(query .recording.stacks_complete_pct hotspots)" 95 100
}

@test "Go" {
    GOCACHE=$BATS_FILE_TMPDIR/cache go build -o program "$BATS_TEST_DIRNAME/spin.go"
    record ./program
    assert_equal "$(hottest) $(of_function main.mix file)" "main.mix $BATS_TEST_DIRNAME/spin.go"
    assert_between "$(share_of 'runtime.main;main.main;main.outer;main...state..inner')" 90 100
    assert_between "$(query .recording.stacks_complete_pct hotspots)" 95 100
}

@test "Go, where its runtime changes stacks" {
    GOCACHE=$BATS_FILE_TMPDIR/cache go build -o program "$BATS_TEST_DIRNAME/garbage.go"
    krecord -- ./program
    assert_whole 97
    assert_stacks '^runtime.systemstack' 0 3
    assert_stacks '^runtime.goexit;runtime.systemstack' 0 0
    assert_stacks '^runtime.goexit;runtime.gcBgMarkWorker;runtime.mcall' 0 0
    assert_stacks 'runtime.main;main.main;main.hot' 30
}

@test "C under Go has all its callers, on both stacks" {
    GOCACHE=$BATS_FILE_TMPDIR/cache go build -o program "$BATS_TEST_DIRNAME/callback.go"
    record ./program
    assert_stacks '^runtime.goexit;runtime.main;main.main;.*_Cfunc_outer;runtime.cgocall;.*;outer;inner$' 85
}

@test "Fortran" {
    gfortran -O1 -g -fno-inline -o program "$BATS_TEST_DIRNAME/solver.f90"
    record ./program
    assert_stacks ';main;simulate;smooth;solver::relax$' 80
}

@test "Go, stripped" {
    GOCACHE=$BATS_FILE_TMPDIR/cache go build -ldflags '-s -w' -o program "$BATS_TEST_DIRNAME/spin.go"
    record ./program
    assert_equal "$(hottest)" "main.(*state).inner"
    assert_between "$(share_of 'runtime.main;main.main;main.outer;main...state..inner')" 90 100
}

@test "Rust, with either mangling" {
    for flags in "" -Csymbol-mangling-version=v0; do
        rustc -O -g $flags -o program "$BATS_TEST_DIRNAME/spin.rs"
        record ./program
        assert_equal "$(hottest)" spin::mix
        assert_between "$(share_of '^_start;.*;spin::main;spin::outer;<?spin::State>?::inner')" 90 100
    done
}
