# What the tests share that step through Calls.java with java_steps, live or in a replay.

# No safepoint may come: its stub saves the processor's flags, and would restore that of stepping.
# shellcheck disable=SC2034 # for the tests
STEPPED_FLAGS=(-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions
    -XX:GuaranteedSafepointInterval=0 -XX:-PrintWarnings -XX:-UseBiasedLocking -Xbatch -XX:CompileThreshold=500 -XX:+UseSerialGC -XX:CompileCommand=quiet
    '-XX:CompileCommand=compileonly,Calls::compiled*' '-XX:CompileCommand=compileonly,Calls::inlined'
    '-XX:CompileCommand=compileonly,Calls$*::*' '-XX:CompileCommand=dontinline,Calls::compiled*'
    '-XX:CompileCommand=dontinline,Calls::interpreted*' '-XX:CompileCommand=dontinline,Calls$*::*')

# Each call of the program, as "caller:line>callee". Its run() calls compiledOuter().
TRUE_CALLS='Calls.run:62>Calls.compiledOuter
Calls.compiledOuter:57>Calls.interpretedMiddle
Calls.compiledOuter:57>Calls.SHAPE
Calls.interpretedMiddle:52>Calls.compiledMany
Calls.interpretedMiddle:52>Calls.interpretedLeaf
Calls.compiledMany:48>Calls.inlined
Calls.inlined:43>Calls.compiledLeaf
Calls.inlined:43>Calls.interpretedLeaf
Calls.interpretedLeaf:39>Calls.compiledLeaf'

# calls_in FILE: the calls between the program's own methods in java_steps's output.
calls_in() {
    sed -E 's/ 0x[0-9a-f]+$//; s/Calls\$[A-Za-z]+\.[a-z]+/Calls.SHAPE/' "$1" | awk -F';' '{
        for (i = 2; i < NF; i++) {
            callee = $(i + 1)
            sub(/:[0-9]+$/, "", callee)
            if (callee ~ /^Calls/ && $i !~ /^java.lang.Thread.run/) print $i ">" callee
        } }' | sort -u
}

# assert_true_steps FILE: at each instruction the stack is whole, and has just the true calls.
assert_true_steps() {
    assert_between "$(wc -l <"$1")" 500 100000
    assert_equal "$(grep -vE '^\[(root|searched)\];(java.lang.Thread.run[A-Za-z]*:[0-9]+;)+Calls.run:' "$1")" ""
    assert_equal "$(calls_in "$1")" "$(sort <<<"$TRUE_CALLS")"
}
