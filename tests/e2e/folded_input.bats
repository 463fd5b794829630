#!/usr/bin/env bats
# Reading folded stacks.
load lib/common

CLEAN=$'main;parse;read file 30\nmain;parse 10\nmain;operator new(unsigned long) 60\n'

# assert_reads_clean FILE
assert_reads_clean() {
    run -0 --separate-stderr kreport folded -i "$1"
    assert_equal "$(sort <<<"$output")" "$(printf %s "$CLEAN" | sort)"
    assert_equal "${stderr?}" ""
}

@test "counts are samples, summed by function" {
    printf %s "$CLEAN" >stacks
    assert_reads_clean stacks
    assert_equal "$(of_function parse 'self_samples, .total_samples, .total_pct, .self_ns' -i stacks | xargs)" '10 40 40 null'
    assert_equal "$(query '.recording | [.samples, .complete, .stacks_complete_pct, .duration_ns] | tostring' info -i stacks)" \
        '[100,true,null,null]'
}

@test "every usual spelling gives the same result" {
    printf %s "$CLEAN" >clean
    sed 's/$/\r/' clean >crlf
    tr '\n' '\r' <clean >cr
    { printf '\xef\xbb\xbf' && cat crlf; } >marked
    sed 's/^/\xef\xbb\xbf/' clean >joined
    { printf '\n  \n' && sed G clean; } >blank
    { echo '# recorded on day 3' && echo '#comment' && cat clean; } >commented
    sed -E 's/ ([0-9]+)$/\t\1  /' clean >tabbed
    sed -E 's/;/ ; /g; s/^/  /' clean >spaced
    sed -E 's/ ([0-9]+)$/; \1/' clean >trailing
    sed 's/$/.00/' clean >decimal
    head -c -1 clean >unended
    { sed 's/ 60$/ 25/' clean && echo 'main;operator new(unsigned long) 35' && echo 'never 0'; } >repeated
    gzip -k clean
    for file in crlf cr marked joined blank commented tabbed spaced trailing decimal unended repeated clean.gz; do
        assert_reads_clean $file
    done
    assert_reads_clean - <marked
}

@test "marks of the kernel and of a JIT are not part of a name" {
    printf '%s\n' 'java;Main.run_[j];Main.step_[i] 3' 'java;Main.step_[j];sys_read_[k] 5' '#<Class:0x1>#call;a_[x] 2' >stacks
    assert_equal "$(of_function Main.step total_samples -i stacks)" 8
    assert_equal "$(of_function sys_read module -i stacks)" '[kernel]'
    assert_equal "$(of_function 'a_[x]' self_samples -i stacks)" 2
}

@test "huge counts and fractions keep their values" {
    printf '%s\n' 'a 3000000000000' 'b 1000000000000' >huge
    run -0 kreport folded -i huge
    assert_equal "$output" "$(cat huge)"
    printf '%s\n' 'a 0.003' 'b 1.5' >fractions
    run -0 --separate-stderr kreport folded -i fractions
    assert_equal "$output" $'b 1500\na 3'
    assert_contains "$stderr" 'multiplied by 1000'
}

@test "a cut file gives its whole lines, with a warning" {
    printf %s "${CLEAN}main;par" >part
    assert_equal "$(query '[.recording.samples, .recording.complete, .warnings[].code] | tostring' info -i part)" \
        '[100,false,"incomplete"]'
    seq -f 'main;f%g 1000' 3000 | gzip | head -c 3000 >cut.gz
    assert_equal "$(query '[.recording.complete, (.rows | map(.count) | unique)] | tostring' folded -i cut.gz)" '[false,[1000]]'
}

@test "a bad line is refused by its number" {
    local bad
    for bad in 'main;work:does not end in a count' 'main -5:the count '\''-5' 'main 1,234:commas' 'main 1e6:exponent' \
        'main 99999999999999999999:under 2^62' 'main 4611686018427387900:add up to over' \
        "$(printf 'f;%.0s' {1..32768})f 1:the limit is 32767"; do
        printf '%s\n' "$CLEAN" "${bad%:*}" 'main 1' >stacks
        run -1 kreport -i stacks
        assert_contains "$output" 'line 5 '
        assert_contains "$output" "${bad##*:}"
    done
    printf '%s\n' 'Tracing... Hit Ctrl-C to end.' "$CLEAN" >titled
    run -1 kreport -i titled
    assert_contains "$output" 'line 1 does not end in a count'
}

@test "two counts on every line get a warning" {
    printf '%s\n' 'main;a 10 20' 'main;b 30 5' >differential
    assert_equal "$(query '.warnings[].code' hotspots -i differential)" import-ambiguous
}

@test "a log whose lines end in numbers gets a warning" {
    seq -f 'GET /index.html took %g' 20 >log
    assert_equal "$(query '.warnings[].code' hotspots -i log)" import-ambiguous
}

@test "a packed or UTF-16 file is named, with the command that reads it" {
    printf %s "$CLEAN" >clean
    xz -k clean
    iconv -t UTF-16 clean >wide
    gzip <"$ROOT/tests/golden/1.0.0/x86_64-samples.data" >recording.gz
    for case in 'clean.xz:xzcat' 'wide:iconv -f UTF-16' 'recording.gz:gzip. Read it as in: zcat'; do
        run -1 kreport -i "${case%%:*}"
        assert_contains "$output" "${case#*:}"
    done
}

@test "our own folded stacks come back as they were" {
    kreport folded -i "$ROOT/tests/golden/1.0.0/x86_64-samples.data" -o first
    echo '[truncated];lost;work 7' >>first
    run -0 kreport folded -i first
    assert_equal "$(sort <<<"$output")" "$(sort first)"
}
